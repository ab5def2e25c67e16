add_library(bench_measure STATIC measure.c)
target_link_libraries(bench_measure PUBLIC example_eager m)

# scripts/bench builds the same sources against TensorFlow.
add_executable(workloads workloads.c kernels.c training.c)
add_executable(scaling scaling.c)
add_executable(embedding embedding.c)
target_link_libraries(embedding PRIVATE bench_measure)
target_link_libraries(workloads PRIVATE bench_measure)
target_link_libraries(scaling PRIVATE bench_measure)
add_executable(floors floors.cc)
target_link_libraries(floors PRIVATE eagerd_wire PkgConfig::GRPC)
set_target_properties(workloads scaling embedding floors PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

# With no address it uses a private worker. This checks its results, and times nothing.
foreach(mode sync transfers kernels training)
  add_test(NAME benchmark_results_${mode} COMMAND workloads ${mode})
  set_tests_properties(benchmark_results_${mode} PROPERTIES ENVIRONMENT EAGERD_TARGET=)
endforeach()
