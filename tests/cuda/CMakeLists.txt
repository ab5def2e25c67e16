if(NOT TARGET eagerd_cuda)
  return()
endif()

# The double compiles kernels with GCC, whichever compiler builds the project.
find_program(EAGERD_KERNEL_HOST_COMPILER g++ REQUIRED)
add_subdirectory(double)
add_subdirectory(library_doubles)
set(machines ${CMAKE_CURRENT_BINARY_DIR}/double)
set(own_cache EAGERD_CUDA_CACHE_DIR=set:${CMAKE_CURRENT_BINARY_DIR}/kernel-cache)

add_library(cuda_test_support STATIC support.cc)
target_link_libraries(cuda_test_support PUBLIC eagerd_device GTest::gmock)
target_compile_definitions(cuda_test_support PUBLIC CUDA_MODULE="$<TARGET_FILE:eagerd_cuda>")
target_compile_options(cuda_test_support PRIVATE -O0)
add_dependencies(cuda_test_support eagerd_cuda cuda_double)

add_executable(run_if_gpu run_if_gpu.cc)
target_link_libraries(run_if_gpu PRIVATE cuda_test_support)

function(use_double test)
  set_tests_properties(${test} PROPERTIES LABELS cuda TIMEOUT 1800 ENVIRONMENT_MODIFICATION
                       "LD_LIBRARY_PATH=path_list_prepend:${machines}/complete;CUDA_VISIBLE_DEVICES=unset:;${own_cache}")
endfunction()

# Runs a test program on the machine's own GPU, or reports it as skipped.
function(add_hardware_test name program)
  add_test(NAME ${name}_on_gpu COMMAND run_if_gpu $<TARGET_FILE:${program}> --gtest_brief=1 ${ARGN})
  set_tests_properties(${name}_on_gpu PROPERTIES LABELS "cuda;gpu" TIMEOUT 1800 SKIP_RETURN_CODE 77
                       ENVIRONMENT_MODIFICATION ${own_cache})
endfunction()

eagerd_test(cuda_compile_test SOURCES compile_test.cc library_compile_test.cc
            DEPS cuda_test_support eagerd_cuda_device)
set_tests_properties(cuda_compile_test PROPERTIES LABELS cuda)
if(EAGERD_NVRTC_LIBRARY)
  cmake_path(GET EAGERD_NVRTC_LIBRARY PARENT_PATH libraries)
  set_property(TARGET cuda_compile_test APPEND PROPERTY BUILD_RPATH ${libraries})
  # As on a machine whose loader has not been told of the toolkit.
  add_test(NAME cuda_unregistered_toolkit_test
           COMMAND ld.so --inhibit-cache $<TARGET_FILE:cuda_compile_test> --gtest_filter=CompilerTest.*)
  set_tests_properties(cuda_unregistered_toolkit_test PROPERTIES
                       LABELS cuda ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=unset:)
else()
  set_tests_properties(cuda_compile_test PROPERTIES DISABLED TRUE)
endif()

eagerd_test(cuda_device_test SOURCES memory_test.cc large_layout_test.cc suite_test.cc
            DEPS cuda_test_support eagerd_device_suite)
use_double(cuda_device_test)
add_hardware_test(cuda_device_test cuda_device_test)

eagerd_test(cuda_double_test SOURCES cache_test.cc double_checks_test.cc lifecycle_test.cc
            overlap_test.cc recorder_test.cc
            DEPS cuda_test_support eagerd_cuda_device)
target_compile_definitions(cuda_double_test PRIVATE CUDA_MACHINES="${machines}")
use_double(cuda_double_test)

eagerd_test(cuda_libraries_test SOURCES libraries_test.cc DEPS cuda_test_support)
target_compile_definitions(cuda_libraries_test PRIVATE CUDA_MACHINES="${machines}")
use_double(cuda_libraries_test)

eagerd_test(cuda_other_plugins_test SOURCES other_plugins_test.cc
            DEPS cuda_test_support eagerd_device_suite)
use_double(cuda_other_plugins_test)
add_hardware_test(cuda_other_plugins_test cuda_other_plugins_test)
set_tests_properties(cuda_other_plugins_test cuda_other_plugins_test_on_gpu PROPERTIES
                     ENVIRONMENT "GTEST_FILTER=*.Dnn*:*.Rng*")

eagerd_test(cuda_threads_test SOURCES threads_test.cc DEPS cuda_test_support eagerd_cuda_device)
use_double(cuda_threads_test)

eagerd_test(cuda_worker_test SOURCES worker_test.cc placement_test.cc unchecked_data_test.cc
            DEPS eagerd_test_support)
target_compile_definitions(cuda_worker_test PRIVATE CUDA_MACHINES="${machines}")
add_dependencies(cuda_worker_test eagerd_cuda cuda_double)
use_double(cuda_worker_test)
add_hardware_test(cuda_worker_test cuda_worker_test)

eagerd_test(cuda_traffic_test SOURCES traffic_test.cc DEPS eagerd_test_support)
add_dependencies(cuda_traffic_test eagerd_cuda cuda_double)
use_double(cuda_traffic_test)

eagerd_python_test(cuda_models_test tests.cuda.models_test EAGERD_TENSORFLOW_PYTHON)
set_tests_properties(cuda_models_test PROPERTIES LABELS cuda ENVIRONMENT_MODIFICATION
                     "CUDA_DOUBLE_FOLDER=set:${machines}/complete;${own_cache}")

# These reach into the double through its panel.
eagerd_test(cuda_sessions_test SOURCES sessions_test.cc DEPS eagerd_test_support)
add_dependencies(cuda_sessions_test eagerd_cuda cuda_double)
use_double(cuda_sessions_test)
eagerd_test(cuda_host_transfer_test SOURCES host_transfer_test.cc DEPS host_transfer_fixture)
add_dependencies(cuda_host_transfer_test eagerd_cuda cuda_double)
use_double(cuda_host_transfer_test)
eagerd_python_test(cuda_replay_test tests.cuda.replay_test EAGERD_TENSORFLOW_PYTHON)
set_tests_properties(cuda_replay_test PROPERTIES LABELS cuda ENVIRONMENT_MODIFICATION
                     "CUDA_DOUBLE_FOLDER=set:${machines}/complete;${own_cache}")

eagerd_test(cuda_solver_test SOURCES solver_test.cc DEPS cuda_test_support eagerd_cuda_device)
use_double(cuda_solver_test)

eagerd_test(cuda_data_dependent_test SOURCES data_dependent_test.cc DEPS eagerd_test_support)
add_dependencies(cuda_data_dependent_test eagerd_cuda cuda_double)
use_double(cuda_data_dependent_test)
add_hardware_test(cuda_data_dependent_test cuda_data_dependent_test)

add_test(NAME cuda_coverage_test COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_gpu_coverage.sh
                                         $<TARGET_FILE:eagerd_daemon> ${machines})
set_tests_properties(cuda_coverage_test PROPERTIES LABELS cuda)

# The table in the docs is that of a worker with a GPU.
set(print_op_table ${CMAKE_CURRENT_SOURCE_DIR}/print_op_table.sh)
set(op_table ${PROJECT_SOURCE_DIR}/docs/op-table.md)
add_custom_target(op_table VERBATIM DEPENDS eagerd_daemon cuda_double
                  COMMAND ${print_op_table} $<TARGET_FILE:eagerd_daemon> ${machines} > ${op_table})
add_test(NAME cuda_op_table_test COMMAND sh -c "\"$0\" \"$1\" \"$2\" | diff \"$3\" -"
         ${print_op_table} $<TARGET_FILE:eagerd_daemon> ${machines} ${op_table})
set_tests_properties(cuda_op_table_test PROPERTIES LABELS cuda)

# On a machine with a GPU, conformance_test itself uses it.
add_test(NAME cuda_conformance_test COMMAND conformance_test --gtest_brief=1 --gtest_filter=*OnEachGpu*)
use_double(cuda_conformance_test)
# On the double nothing is lacking, so a skip means that the module did not load.
set_tests_properties(cuda_worker_test cuda_conformance_test PROPERTIES
                     FAIL_REGULAR_EXPRESSION "SKIPPED;0 tests from 0")
