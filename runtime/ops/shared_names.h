// The attributes `container` and `shared_name`, under which ops share a resource.
#pragma once

#include "runtime/ops/bound_op.h"

namespace eagerd {

// The default one, if the attribute is empty.
std::string ContainerOf(const BoundOp& op);

// TensorFlow's rules for tables and reference variables.
Status CheckSharedNames(const BoundOp& op);

}  // namespace eagerd
