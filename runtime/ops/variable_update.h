// The check of an op that updates whole variables, element by element.
#pragma once

#include "runtime/ops/inference.h"

namespace eagerd {

// Every variable has the type and shape of input `kChange`, and all other inputs are scalars.
template <int kChange>
Status UpdateShape(InferenceContext& context) {
  for (int i = 0; i < context.num_inputs(); ++i) {
    if (context.dtype(i) != DType::kResource) {
      if (i != kChange) EAGERD_RETURN_IF_ERROR(context.RequireRank(i, 0));
      continue;
    }
    EAGERD_ASSIGN_OR_RETURN(const Shape* shape, context.RequireVariable(i, context.dtype(kChange)));
    if (shape != nullptr && *shape != context.shape(kChange)) {
      return InvalidArgument("the variable in ", context.Describe(i), " has shape ",
                             shape->ToString(), ", but ", context.Describe(kChange), " has shape ",
                             context.shape(kChange).ToString());
    }
  }
  return OkStatus();
}

}  // namespace eagerd
