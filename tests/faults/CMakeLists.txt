set(deps eagerd_test_support eagerd_wire PkgConfig::GRPC)
eagerd_test(faults_test DEPS ${deps} SOURCES
  cutting_proxy.cc fork_test.cc long_cut_test.cc presence_test.cc resume_protocol_test.cc
  resume_test.cc)
target_compile_definitions(faults_test PRIVATE HOLDING_CLIENT="$<TARGET_FILE:holding_client>")
add_dependencies(faults_test holding_client)
# It sleeps for half a minute, so it runs beside the others.
eagerd_test(out_of_reach_test DEPS ${deps} SOURCES cutting_proxy.cc out_of_reach_test.cc)
# It measures resident memory, which a sanitizer's own would drown.
eagerd_test(resident_memory_test DEPS ${deps} SOURCES resident_memory_test.cc)

# For scripts/huge-tensors.
add_executable(huge_tensor_test cutting_proxy.cc huge_tensor_test.cc)
target_link_libraries(huge_tensor_test PRIVATE ${deps} GTest::gmock GTest::gtest_main)
set_target_properties(huge_tensor_test PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
