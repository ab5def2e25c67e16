# See docs/sanitizers.md.
set(descriptors ${CMAKE_CURRENT_BINARY_DIR}/descriptors.pb)
add_custom_command(
  OUTPUT inputs.pb.cc inputs.pb.h ${descriptors}
  COMMAND protobuf::protoc -I. -I${PROJECT_SOURCE_DIR}/proto
          --cpp_out=lite:${CMAKE_CURRENT_BINARY_DIR} --descriptor_set_out=${descriptors}
          --include_imports inputs.proto
  DEPENDS inputs.proto ${PROJECT_BINARY_DIR}/proto/descriptors.pb
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  VERBATIM)
add_library(parser_support STATIC inputs.pb.cc kept.cc mutator.cc sample_tensors.cc target.cc)
eagerd_embed(parser_support ParserInputDescriptors ${descriptors})
target_include_directories(parser_support SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(parser_support PRIVATE
                           EAGERD_KEPT_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/kept")
target_link_libraries(parser_support PUBLIC eagerd_core)

# Object libraries, so that the linker keeps the targets. The first needs little of the product.
add_library(light_parser_targets OBJECT checkpoint_target.cc name_targets.cc tensor_target.cc)
target_link_libraries(light_parser_targets PUBLIC
                      parser_support eagerd_checkpoint eagerd_proto_text eagerd_wire PkgConfig::GRPC)
add_library(heavy_parser_targets OBJECT
  confined_worker.cc door_seeds.cc door_targets.cc file_targets.cc function_target.cc
  graph_target.cc pjrt_target.cc programs.cc scripted_host.cc ../../runner/files.cc
  ../../runner/npy.cc ../../server/pjrt/host/compile_options.cc)
target_link_libraries(heavy_parser_targets PUBLIC
                      parser_support conformance_recordings eagerd eagerd_codecs eagerd_server)

eagerd_test(parsers_test SOURCES replay_test.cc DEPS light_parser_targets heavy_parser_targets)

if(NOT EAGERD_SANITIZE STREQUAL address)
  foreach(target parser_support light_parser_targets heavy_parser_targets)
    target_compile_options(${target} PRIVATE -O0)
  endforeach()
  return()
endif()

# The fuzzer is to follow the product's branches, not these.
target_compile_options(parser_support PRIVATE -fno-sanitize=fuzzer-no-link)
add_executable(parser_fuzzer fuzzer.cc)
target_link_libraries(parser_fuzzer PRIVATE light_parser_targets heavy_parser_targets)
add_executable(light_parser_fuzzer fuzzer.cc ../../runtime/cpu/host_allocator.cc
               ../../server/allowed_peers.cc ../../server/cluster_config.cc
               ../../server/read_file.cc)
target_link_libraries(light_parser_fuzzer PRIVATE light_parser_targets)
string(REGEX REPLACE "asan(-[^/]*)\\.so$" "fuzzer\\1.a" libfuzzer ${EAGERD_ASAN_RUNTIME})
foreach(target parser_fuzzer light_parser_fuzzer)
  # -fsanitize=fuzzer would load libstdc++ before the shared runtime, which must come first.
  target_link_libraries(${target} PRIVATE ${libfuzzer})
  set_target_properties(${target} PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endforeach()
