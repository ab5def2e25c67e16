// What is known of one node's outputs, given what is known of its inputs.
#pragma once

#include "client/graph/node.h"
#include "client/graph/static_value.h"

namespace eagerd {

// Most ops are left to ProbeShapes. The rules here are for what no shape function can tell:
// sources, control flow, inputs of unknown rank, and sizes that only a kernel knows. Fails if the
// attributes are not allowed or the shapes cannot fit.
StatusOr<StaticValues> InferOutputs(const Node& node, StaticValues inputs);

}  // namespace eagerd
