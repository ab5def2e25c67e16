set(deps eagerd_test_support eagerd_wire PkgConfig::GRPC)
eagerd_test(cluster_test DEPS ${deps} SOURCES
  cancellation_test.cc copy_test.cc fault_test.cc fixture.cc handle_array_test.cc proxy.cc
  random_function_test.cc spanning_test.cc update_test.cc)
# It sleeps for half a minute, so it runs beside the others.
eagerd_test(frozen_peer_test DEPS ${deps} SOURCES fixture.cc frozen_peer_test.cc)
