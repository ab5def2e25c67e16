add_library(host_transfer_fixture STATIC fixture.cc)
target_link_libraries(host_transfer_fixture PUBLIC eagerd_test_support)
target_compile_options(host_transfer_fixture PRIVATE -O0)

eagerd_test(host_transfers_test DEPS host_transfer_fixture eagerd_wire PkgConfig::GRPC SOURCES
  callback_test.cc fault_test.cc function_test.cc key_test.cc protocol_test.cc
  ../cluster/proxy.cc ../faults/cutting_proxy.cc)
