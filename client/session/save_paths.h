// Keeps a save on the worker from being hidden by an older checkpoint on the program's machine,
// which a restore would read in its place.
#pragma once

#include <sys/stat.h>

#include <string>
#include <variant>
#include <vector>

#include "client/tensor_handle.h"
#include "runtime/ops/function_library.h"

namespace eagerd {

// A constant, or the number of the feed that gives it.
using SavePath = std::variant<Tensor, int>;

// Where a step writes checkpoints. Leaves out paths that are computed, or in a branch or loop.
std::vector<SavePath> SavePathsOf(const tf::FunctionDef& step, const FunctionLibrary& library);

// What the program's machine has at those paths before a run.
class OlderCheckpoints {
 public:
  OlderCheckpoints(absl::Span<const SavePath> paths, absl::Span<const HandlePtr> feeds);

  // For after the run. Passes if there were none, or the worker shares the disk.
  Status RequireReplaced() const;

 private:
  std::vector<std::pair<std::string, struct stat>> indexes_;
};

}  // namespace eagerd
