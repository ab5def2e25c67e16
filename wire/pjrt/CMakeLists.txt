# Only the messages' headers are used here, since the plugin's host has a protobuf of its own.
eagerd_library(eagerd_pjrt DEPS absl::inlined_vector absl::statusor absl::strings)
target_include_directories(eagerd_pjrt SYSTEM PUBLIC
  $<TARGET_PROPERTY:eagerd_proto,INTERFACE_INCLUDE_DIRECTORIES> ${Protobuf_INCLUDE_DIRS})
add_dependencies(eagerd_pjrt eagerd_proto)
