// A tensor as TensorFlow writes it into a graph or a string.
#pragma once

#include "eagerd/tf/tensor.pb.h"
#include "runtime/device/kernel.h"

namespace eagerd::data {

// For a host tensor that holds no resource. Strings go in the proto's content, as numbers do.
Status EncodeConstant(const KernelContext& context, const Tensor& value, tf::TensorProto& proto);

}  // namespace eagerd::data
