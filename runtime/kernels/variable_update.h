// Lowerings that update whole variables, element by element.
#pragma once

#include "absl/functional/function_ref.h"
#include "runtime/device/kernel.h"

namespace eagerd {

// The element of each input of an update. Assigning to that of a variable updates the variable.
using UpdateElements = absl::InlinedVector<Value, 10>;

// Updates the variables among the inputs in one pass. One whose buffer is shared gets a new
// buffer, and none changes unless all the memory could be had.
Status UpdateVariables(KernelContext& context, absl::FunctionRef<void(UpdateElements&)> rule);

}  // namespace eagerd
