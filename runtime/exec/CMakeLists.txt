eagerd_library(eagerd_exec DEPS eagerd_kernels)
eagerd_allow_abseil_false_alarms(eagerd_exec)
# The public header is the one place that names XLA's frontend attributes.
set_source_files_properties(embedding_graph.cc PROPERTIES INCLUDE_DIRECTORIES
                            ${PROJECT_SOURCE_DIR}/client/include)
# It must round as the ops that it fuses do.
set_source_files_properties(row_sums.cc PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
