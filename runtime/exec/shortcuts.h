// Quick ways through the nodes that only hand out a model's weights, which are most of its nodes.
#pragma once

#include "runtime/exec/environment.h"
#include "runtime/exec/prepared_op.h"

namespace eagerd {

// `op` itself, or an op with the same results that leaves all errors and traces to it. `op` runs
// on this task.
std::unique_ptr<PreparedOp> WithShortcut(std::unique_ptr<PreparedOp> op, Environment& environment);

}  // namespace eagerd
