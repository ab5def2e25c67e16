find_package(ZLIB REQUIRED)

add_library(example_eager STATIC eager.c)
target_include_directories(example_eager PUBLIC .)
target_link_libraries(example_eager PUBLIC eagerd)

add_executable(train_fashion_mnist train_fashion_mnist.c dataset.c)
target_link_libraries(train_fashion_mnist PRIVATE example_eager ZLIB::ZLIB m)

add_executable(train_recommender train_recommender.c function.c)
target_link_libraries(train_recommender PRIVATE example_eager)

add_executable(saved_model saved_model.cc)
target_link_libraries(saved_model PRIVATE eagerd_libtensorflow)

add_library(example_blas_plugin MODULE blas_plugin.c)
target_link_libraries(example_blas_plugin PRIVATE eagerd_plugin_header)

add_executable(hello standalone/hello.c)
target_link_libraries(hello PRIVATE eagerd::eagerd)
