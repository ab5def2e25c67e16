find_library(EAGERD_FARMHASH_LIBRARY farmhash REQUIRED)
find_library(EAGERD_RE2_LIBRARY re2 REQUIRED)

eagerd_library(eagerd_kernels DEPS eagerd_data eagerd_device eagerd_files)
target_link_libraries(eagerd_kernels PRIVATE ${EAGERD_FARMHASH_LIBRARY} ${EAGERD_RE2_LIBRARY}
                                             absl::str_format eagerd_codecs)
# The public header is the one place that names XLA's frontend attributes.
set_source_files_properties(embedding_plan.cc PROPERTIES INCLUDE_DIRECTORIES
                            ${PROJECT_SOURCE_DIR}/client/include)
