// The little integer arithmetic that graphs do on shapes, so that a Reshape after it has a shape.
#pragma once

#include "client/graph/static_value.h"
#include "runtime/ops/bound_op.h"

namespace eagerd {

// Gives `outputs`, whose shapes are set, the elements that follow from those of `inputs`. Slicing
// and joining are not here, since shape functions do them.
void FoldShapeArithmetic(const BoundOp& op, const StaticValues& inputs, StaticValues& outputs);

}  // namespace eagerd
