# Eigen's decompositions are slow to compile, so they include nothing else of the runtime.
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
eagerd_library(eagerd_linalg)
target_link_libraries(eagerd_linalg PRIVATE Eigen3::Eigen)
