find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(spdlog REQUIRED)
pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET prometheus-cpp-pull prometheus-cpp-core)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc monitoring/*.cc
     pjrt/*.cc)
list(REMOVE_ITEM sources flags.cc main.cc)
add_library(eagerd_server STATIC ${sources})
target_link_libraries(eagerd_server
  PUBLIC eagerd_cpu eagerd_exec eagerd_pjrt eagerd_proto_text eagerd_wire PkgConfig::GRPC
         absl::random_random absl::str_format spdlog::spdlog
  PRIVATE eagerd_selftest nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::PROMETHEUS)

add_executable(eagerd_daemon flags.cc main.cc)
target_link_libraries(eagerd_daemon PRIVATE eagerd_server CLI11::CLI11)
# Parsing the command line needs no speed, and optimising it is the slowest step of the build.
target_compile_options(eagerd_daemon PRIVATE -O0)
set_target_properties(eagerd_daemon PROPERTIES OUTPUT_NAME eagerd)

file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(private_files.cc PROPERTIES COMPILE_DEFINITIONS
                            EAGERD_LIB_FROM_BIN="${lib_from_bin}")
install(TARGETS eagerd_daemon COMPONENT daemon)
eagerd_allow_abseil_false_alarms(eagerd_server)
add_subdirectory(pjrt/host)
add_dependencies(eagerd_daemon eagerd_pjrt_host)
if(TARGET eagerd_cuda)
  add_dependencies(eagerd_daemon eagerd_cuda)
endif()
