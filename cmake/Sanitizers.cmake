# The builds that scripts/sanitize makes. See docs/sanitizers.md.
set(EAGERD_SANITIZE "" CACHE STRING
    "With Clang: 'address' (and undefined behaviour, and coverage for libFuzzer) or 'thread'")
if(NOT EAGERD_SANITIZE)
  return()
elseif(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang OR NOT CMAKE_C_COMPILER_ID STREQUAL Clang)
  message(FATAL_ERROR "EAGERD_SANITIZE needs Clang, for both C and C++")
endif()

if(EAGERD_SANITIZE STREQUAL address)
  set(sanitizers -fsanitize=address,undefined)
  add_compile_options(-O1 -fsanitize=fuzzer-no-link)
  # As a shared library, the runtime can be preloaded into Python.
  execute_process(
    COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
    OUTPUT_VARIABLE EAGERD_ASAN_RUNTIME OUTPUT_STRIP_TRAILING_WHITESPACE)
  cmake_path(GET EAGERD_ASAN_RUNTIME PARENT_PATH runtime_folder)
  add_link_options(-shared-libsan LINKER:-rpath,${runtime_folder})
elseif(EAGERD_SANITIZE STREQUAL thread)
  set(sanitizers -fsanitize=thread)
  add_compile_options(-O0)
else()
  message(FATAL_ERROR "EAGERD_SANITIZE is '${EAGERD_SANITIZE}', not 'address' or 'thread'")
endif()
# The containers' own checks see an index that strays within one allocation.
add_compile_options(${sanitizers} -UNDEBUG -D_GLIBCXX_ASSERTIONS -gline-tables-only
                    -fno-omit-frame-pointer "SHELL:-Xclang -fno-pch-timestamp")
add_link_options(${sanitizers} -fuse-ld=lld)

function(eagerd_precompile target)
  list(TRANSFORM ARGN REPLACE "^<(.*)>$" "<\\1$<ANGLE-R>")
  list(TRANSFORM ARGN REPLACE "^[^<].*" "${PROJECT_SOURCE_DIR}/\\0")
  target_precompile_headers(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${ARGN}>")
endfunction()

# Runs once all targets exist. Precompiled headers halve the time of an instrumented build.
function(eagerd_adapt_sanitized_targets)
  set(standard <algorithm> <chrono> <complex> <filesystem> <functional> <map> <mutex> <thread>)
  eagerd_list_targets(${PROJECT_SOURCE_DIR} targets)
  foreach(target ${targets})
    get_target_property(sources ${target} SOURCES)
    list(LENGTH sources count)
    get_target_property(folder ${target} SOURCE_DIR)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    get_target_property(type ${target} TYPE)
    if(type STREQUAL EXECUTABLE AND TARGET hidden_order)
      target_sources(${target} PRIVATE $<TARGET_OBJECTS:hidden_order>)
      target_link_options(${target} PRIVATE LINKER:--export-dynamic-symbol=*grpc_*
                          LINKER:--export-dynamic-symbol=*UnrefNonInlined*)
    endif()
    # Optimised as usual, the first two would take longer to build than all the rest.
    if(target STREQUAL eagerd_linalg)
      target_compile_options(${target} PRIVATE -O0 -DEIGEN_NO_DEBUG -fno-sanitize=fuzzer-no-link)
    elseif(target MATCHES "^eagerd_cpu_loops_")
      target_compile_options(${target} PRIVATE -O1 -fno-sanitize=fuzzer-no-link)
    elseif(target STREQUAL conformance_recordings)
      target_compile_options(${target} PRIVATE -O1 -fno-sanitize=all) # Else loading takes 25 s.
    elseif(count LESS 4 OR folder MATCHES "^(tests/(bench|cuda/double|gpu_check)|runner)")
      # Too few of its sources are alike.
    elseif(folder STREQUAL tests/parsers)
      eagerd_precompile(${target} ${standard} runtime/core/tensor_encoding.h)
    elseif(folder MATCHES "^tests/")
      target_compile_options(${target} PRIVATE -fno-sanitize=fuzzer-no-link)
      eagerd_precompile(${target} ${standard} <gmock/gmock.h> runtime/core/status.h)
    elseif(folder MATCHES "^(client|server|wire)$")
      eagerd_precompile(${target} ${standard} <grpcpp/generic/generic_stub.h> runtime/core/tensor.h)
    elseif(folder MATCHES "^runtime/(cpu|cuda|data|exec|kernels|selftest)$")
      eagerd_precompile(${target} ${standard} runtime/device/kernel.h)
    elseif(folder MATCHES "^runtime/(device|ops)$")
      eagerd_precompile(${target} ${standard} runtime/ops/inference.h)
    elseif(folder MATCHES "^runtime/")
      eagerd_precompile(${target} ${standard} runtime/core/status.h)
    endif()
  endforeach()
endfunction()
cmake_language(DEFER CALL eagerd_adapt_sanitized_targets)
