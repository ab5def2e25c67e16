# eagerd_library(NAME [DEPS target...]): a static library of every .cc file in this folder.
function(eagerd_library name)
  cmake_parse_arguments(ARG "" "" "DEPS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARG_DEPS})
endfunction()

# eagerd_embed(TARGET FUNCTION FILE): defines `std::string_view eagerd::FUNCTION()`, which returns
# the bytes of FILE, followed by a NUL that the view leaves out.
function(eagerd_embed target function file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cc)
  set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedFile.cmake)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} -DINPUT=${file} -DOUTPUT=${source} -P ${script}
    DEPENDS ${file} ${script}
    VERBATIM)
  target_sources(${target} PRIVATE ${source})
endfunction()

# eagerd_test(NAME SOURCES file... DEPS target...): a GoogleTest program that CTest runs.
function(eagerd_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;DEPS" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_DEPS} GTest::gmock GTest::gtest_main)
  # Tests spend their time in the product, so their own code is built for a short compile.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 900)
endfunction()

# eagerd_list_targets(FOLDER RESULT): those of FOLDER and of the folders below it.
function(eagerd_list_targets folder result)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  get_directory_property(subfolders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(subfolder ${subfolders})
    eagerd_list_targets(${subfolder} inner)
    list(APPEND targets ${inner})
  endforeach()
  set(${result} ${targets} PARENT_SCOPE)
endfunction()

# GCC 12 takes the spare room in Abseil's containers for uninitialised values when it inlines a move.
function(eagerd_allow_abseil_false_alarms target)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endfunction()
