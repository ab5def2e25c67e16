# Text and JSON forms of our messages.
eagerd_library(eagerd_proto_text DEPS eagerd_core)
eagerd_embed(eagerd_proto_text ProtoDescriptors ${PROJECT_BINARY_DIR}/proto/descriptors.pb)
