# A third of the time to compile a source goes into the same headers of our dependencies. So they
# are compiled once for the client, once for tests and once for the rest. Sources still include
# what they use.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  return()
endif()

function(eagerd_shared_headers name)
  set(source ${PROJECT_BINARY_DIR}/precompiled/empty.cc)
  file(CONFIGURE OUTPUT ${source} CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${source})
  target_precompile_headers(${name} PRIVATE
    <algorithm> <atomic> <chrono> <condition_variable> <deque> <functional> <map> <memory> <mutex>
    <optional> <set> <string> <thread> <variant> <vector>
    <absl/container/flat_hash_map.h> <absl/container/inlined_vector.h> <absl/status/statusor.h>
    <absl/strings/str_cat.h> <absl/strings/str_join.h> <absl/types/span.h>
    <google/protobuf/extension_set.h> <google/protobuf/generated_message_util.h>
    <google/protobuf/map_field_lite.h> ${ARGN})
endfunction()

function(eagerd_reuse_headers target headers)
  target_precompile_headers(${target} REUSE_FROM ${headers})
  get_target_property(type ${target} TYPE)
  if(type STREQUAL EXECUTABLE)
    # With -fPIE in its place, GCC would refuse the headers.
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
    target_compile_options(${target} PRIVATE -fPIC)
  endif()
endfunction()

function(eagerd_reuse_shared_headers)
  eagerd_list_targets(${PROJECT_SOURCE_DIR} targets)
  eagerd_shared_headers(eagerd_headers)
  eagerd_shared_headers(eagerd_visible_headers)
  set_target_properties(eagerd_visible_headers PROPERTIES CXX_VISIBILITY_PRESET default)
  if(EAGERD_BUILD_TESTS)
    find_package(GTest REQUIRED)
    eagerd_shared_headers(eagerd_test_headers <gmock/gmock.h>)
    target_compile_options(eagerd_test_headers PRIVATE -O0)
    target_link_libraries(eagerd_test_headers PRIVATE GTest::gmock)
  endif()
  foreach(target ${targets})
    get_target_property(sources ${target} SOURCES)
    get_target_property(options ${target} COMPILE_OPTIONS)
    get_target_property(libraries ${target} LINK_LIBRARIES)
    get_target_property(folder ${target} SOURCE_DIR)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    # These use few of the headers, or set their optimisation for each source.
    if(NOT sources MATCHES "\\.cc(;|$)" OR sources MATCHES "\\.c(;|$)" OR
       folder MATCHES "^(examples|runner|runtime/linalg|tests/cuda/double)$")
      continue()
    elseif(NOT options MATCHES ";-O")
      get_target_property(visibility ${target} CXX_VISIBILITY_PRESET)
      if(visibility STREQUAL hidden)
        eagerd_reuse_headers(${target} eagerd_headers)
      else()
        eagerd_reuse_headers(${target} eagerd_visible_headers)
      endif()
      # GCC 12 would merge the headers' functions with those for other types, and then take
      # their accesses to be out of bounds.
      target_compile_options(${target} PRIVATE -fno-ipa-icf)
    elseif(options MATCHES ";-O0" AND libraries MATCHES "GTest::gmock|eagerd_test_support")
      eagerd_reuse_headers(${target} eagerd_test_headers)
    endif()
  endforeach()
endfunction()
cmake_language(DEFER CALL eagerd_reuse_shared_headers)
