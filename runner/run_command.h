// What `eagerd run` does.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "runtime/core/status.h"

namespace eagerd {

// Where one is empty, the model's usual or only choice is taken.
struct RunOptions {
  std::string model_folder;
  std::vector<std::string> inputs;  // "NAME=FILE", or "FILE" for a signature with one input.
  std::vector<std::string> tags;
  std::string signature;
  std::string output_folder;  // If empty, the outputs are printed.
  std::string target;
};

// Runs the model if it is given inputs, or a signature that takes none. Otherwise describes it.
Status RunCommand(const RunOptions& options, std::ostream& out);

}  // namespace eagerd
