eagerd_test(embedding_test DEPS eagerd_test_support eagerd_wire PkgConfig::GRPC SOURCES
  errors_test.cc gpu_test.cc results_test.cc table.cc worker_test.cc
  ../cluster/fixture.cc ../cluster/proxy.cc ../operation/scrape.cc)
set_source_files_properties(worker_test.cc PROPERTIES COMPILE_DEFINITIONS
  "EXAMPLE=\"$<TARGET_FILE:train_recommender>\";BENCHMARK=\"$<TARGET_FILE:embedding>\"")
add_dependencies(embedding_test train_recommender embedding)
set_tests_properties(embedding_test PROPERTIES ENVIRONMENT GTEST_FILTER=-OnGpus.*)

if(TARGET eagerd_cuda)
  add_dependencies(embedding_test eagerd_cuda cuda_double)
  add_test(NAME cuda_embedding_test COMMAND embedding_test --gtest_brief=1 --gtest_filter=OnGpus.*)
  # The folders are those that the tests in ../cuda use.
  set(machines ${PROJECT_BINARY_DIR}/tests/cuda/double)
  set(own_cache EAGERD_CUDA_CACHE_DIR=set:${PROJECT_BINARY_DIR}/tests/cuda/kernel-cache)
  use_double(cuda_embedding_test)
  set_tests_properties(cuda_embedding_test PROPERTIES FAIL_REGULAR_EXPRESSION SKIPPED)
  add_hardware_test(cuda_embedding_test embedding_test --gtest_filter=OnGpus.*)
endif()

eagerd_python_test(embedding_tensorflow_test tests.embedding.tensorflow_test
                   EAGERD_TENSORFLOW_PYTHON)
set_property(TEST embedding_tensorflow_test APPEND PROPERTY ENVIRONMENT
             PYTHONPATH=tests/conformance)
