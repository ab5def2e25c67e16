// Partial shapes from the shape functions of runtime/ops, which take only known ones.
#pragma once

#include "client/graph/static_value.h"
#include "runtime/ops/bound_op.h"

namespace eagerd {

// How an op ties the sizes of its inputs to each other, as far as that is known.
enum class SizeTies {
  kAny,
  // A size is free, or must equal another.
  kEqualities,
  // Besides, if any sizes fit, then all the unknown ones do as 1, or as one of the known ones.
  kSimpleEqualities,
};

// Runs the op's shape function with many stand-ins for what is unknown, and keeps what all the runs
// that succeed agree on. The rank of every input must be known.
//
// It fails only if no inputs of these shapes could fit: when the function fails without having met
// a stand-in, or with kSimpleEqualities, when it fails for all of them.
StatusOr<StaticValues> ProbeShapes(const BoundOp& op, const StaticValues& inputs, SizeTies ties);

}  // namespace eagerd
