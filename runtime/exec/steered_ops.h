// Ops whose frontend attributes send each run, or its results, to where some tensor lies.
#pragma once

#include "runtime/exec/module.h"

namespace eagerd {

// For an op of this task that FrontendAttributes::SteersEachRun.
StatusOr<std::unique_ptr<PreparedOp>> PrepareSteered(Module& module, const BoundOp& op,
                                                     const Placement& placement);

}  // namespace eagerd
