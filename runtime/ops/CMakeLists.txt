eagerd_library(eagerd_ops DEPS eagerd_core absl::flat_hash_map)
# The public header is the one place that names XLA's frontend attributes.
set_source_files_properties(frontend_attributes.cc PROPERTIES INCLUDE_DIRECTORIES
                            ${PROJECT_SOURCE_DIR}/client/include)
