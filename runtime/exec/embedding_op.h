// The ShardedEmbedding ops.
#pragma once

#include "runtime/exec/module.h"

namespace eagerd {

// The op plans on this task's CPU, and combines at `placement`, which is on this task.
std::unique_ptr<PreparedOp> PrepareEmbeddingOp(Module& module, const BoundOp& op,
                                               const Placement& placement);

}  // namespace eagerd
