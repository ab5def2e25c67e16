# `eagerd run` executes this program, so that the daemon need not load the client library.
find_package(CLI11 REQUIRED)
find_library(EAGERD_RE2_LIBRARY re2 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(eagerd_run ${sources})
target_link_libraries(eagerd_run PRIVATE eagerd eagerd_files eagerd_ops CLI11::CLI11
                                         ${EAGERD_RE2_LIBRARY})
# Only reordering an array's elements needs any speed.
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(npy.cc PROPERTIES COMPILE_OPTIONS -O1)

file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(eagerd_run PROPERTIES OUTPUT_NAME eagerd-run
                                            INSTALL_RPATH "$ORIGIN/${lib_from_bin}")
install(TARGETS eagerd_run COMPONENT daemon)
