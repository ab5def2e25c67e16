// Partial shapes from the shape functions of runtime/ops, which take only known ones.
#pragma once

#include "client/graph/static_value.h"
#include "runtime/ops/bound_op.h"

namespace eagerd {

// Runs the op's shape function with many stand-ins for what is unknown, and keeps what all the runs
// that succeed agree on. The rank of every input must be known.
//
// It fails only if no inputs of these shapes could fit: when the function fails without having met
// a stand-in, or with `stand_ins_are_complete`, when it fails for all of them. That is right for an
// op which, if it takes any sizes, takes all the unknown ones as 1 or as one of the known ones.
StatusOr<StaticValues> ProbeShapes(const BoundOp& op, const StaticValues& inputs,
                                   bool stand_ins_are_complete);

}  // namespace eagerd
