cmake_minimum_required(VERSION 3.25)

file(STRINGS runtime/core/version.h version_line REGEX "EAGERD_VERSION")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(eagerd VERSION ${version} DESCRIPTION "A remote execution server for tensors"
        LANGUAGES C CXX)

include(CMakeDependentOption)
option(EAGERD_BUILD_DAEMON "Build the daemon as well as the client" ${PROJECT_IS_TOP_LEVEL})
cmake_dependent_option(EAGERD_BUILD_TESTS "Build the examples, tests and benchmarks"
                       ${PROJECT_IS_TOP_LEVEL} EAGERD_BUILD_DAEMON OFF)
option(EAGERD_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Settings.cmake)
include(cmake/Helpers.cmake)
include(cmake/Sanitizers.cmake)
include(cmake/PrecompiledHeaders.cmake)

find_package(absl REQUIRED)
find_package(Protobuf REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++)

add_subdirectory(proto)
add_subdirectory(runtime)
add_subdirectory(wire)
add_subdirectory(client)

if(EAGERD_BUILD_DAEMON)
  add_subdirectory(server)
  add_subdirectory(runner)
endif()
if(EAGERD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/DebianPackages.cmake)
endif()
