// Short programs that use every op, made from TensorFlow's recorded answers.
#pragma once

#include <string>
#include <vector>

#include "eagerd/tf/op.pb.h"
#include "runtime/core/tensor.h"

namespace eagerd::parsers {

struct Program {
  // A tensor or, if that is not valid(), an output of an earlier call.
  struct Input {
    DType dtype;
    Tensor tensor;
    int call = 0;
    int output = 0;
  };
  struct Output {
    DType dtype;
    std::string name;  // As a function's body refers to it, less the node: "output:0".
  };
  struct OpCall {
    tf::NodeDef node;  // With no inputs.
    std::vector<Input> inputs;
    std::vector<Output> outputs;
  };

  std::vector<tf::FunctionDef> functions;
  std::vector<OpCall> calls;
};

// A few for each op. All succeed, and none reaches a file.
const std::vector<Program>& Programs();

// With the common types' elements listed as numbers, which the mutator can then see. Such a tensor
// also stays valid if its shape grows.
tf::TensorProto Listed(const Tensor& tensor);

}  // namespace eagerd::parsers
