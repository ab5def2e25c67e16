// One run of a SavedModel through the public C API.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "runtime/core/tensor.h"

namespace eagerd {

// Tensors are named as in the graph: "operation:index".
struct ModelRun {
  std::string folder;
  std::vector<std::string> tags;
  std::string target;  // Empty for the default worker.
  std::vector<std::pair<std::string, Tensor>> feeds;
  std::vector<std::string> fetches;
};

// Loads the model, and gives a tensor for each fetch.
StatusOr<std::vector<Tensor>> Execute(const ModelRun& run);

}  // namespace eagerd
