# Only gRPC's headers are used here: the daemon links its shared libraries, the client its archives.
eagerd_library(eagerd_wire DEPS eagerd_core absl::cleanup absl::synchronization)
find_package(OpenSSL REQUIRED)
target_link_libraries(eagerd_wire PRIVATE OpenSSL::Crypto ${CMAKE_DL_LIBS})
eagerd_allow_abseil_false_alarms(eagerd_wire)

add_subdirectory(pjrt)
add_subdirectory(text)
