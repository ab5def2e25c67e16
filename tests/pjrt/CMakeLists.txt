add_library(disguised_plugin MODULE disguised_plugin.cc)
target_link_libraries(disguised_plugin PRIVATE ${CMAKE_DL_LIBS})
add_library(foreign_protobuf MODULE foreign_protobuf.cc)
set_target_properties(foreign_protobuf PROPERTIES CXX_VISIBILITY_PRESET default)
set_target_properties(disguised_plugin foreign_protobuf PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)

add_executable(pjrt_test c_api_test.cc fixture.cc protocol_test.cc worker_test.cc
               ../access/authority.cc ../faults/cutting_proxy.cc ../operation/scrape.cc)
find_package(OpenSSL REQUIRED)
target_link_libraries(pjrt_test PRIVATE eagerd_test_support eagerd_pjrt eagerd_wire PkgConfig::GRPC
                                        OpenSSL::Crypto GTest::gmock GTest::gtest_main)
target_compile_options(pjrt_test PRIVATE -O0)
target_compile_definitions(pjrt_test PRIVATE DISGUISED_PLUGIN="$<TARGET_FILE:disguised_plugin>")
add_dependencies(pjrt_test disguised_plugin)
set_target_properties(pjrt_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
# XLA's plugin lies in the Python that scripts/test names. Without that, it is reported as skipped.
add_test(NAME pjrt_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMAND sh -c
  [[test -n "$EAGERD_JAX_PYTHON" || exit 77
    EAGERD_TEST_XLA_PLUGIN=$("$EAGERD_JAX_PYTHON" -B -m tests.pjrt.workers) exec "$0" "$@"]]
  $<TARGET_FILE:pjrt_test> --gtest_brief=1)
set_tests_properties(pjrt_test PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)

foreach(module abi_test other_workers_test)
  eagerd_python_test(pjrt_${module} tests.pjrt.${module} EAGERD_TENSORFLOW_PYTHON)
endforeach()
foreach(module foreign_protobuf_test jax_test programs_test package_test)
  eagerd_python_test(pjrt_${module} tests.pjrt.${module} EAGERD_JAX_PYTHON)
endforeach()
set_property(TEST pjrt_foreign_protobuf_test APPEND PROPERTY ENVIRONMENT
             FOREIGN_PROTOBUF=$<TARGET_FILE:foreign_protobuf>)
