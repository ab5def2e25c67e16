// Sends large things to a worker, unless it has kept them from an earlier upload.
#pragma once

#include <vector>

#include "client/tensor_handle.h"

namespace eagerd {

// Puts host tensors on `cpu`, a worker's CPU. One round trip finds out which of them must be sent.
StatusOr<std::vector<HandlePtr>> OfferTensors(const DevicePtr& cpu,
                                              absl::Span<const Tensor> tensors);

// Adds functions to the session on the worker of `cpu`. Each must have passed FunctionLibrary::Add.
Status OfferFunctions(const DevicePtr& cpu, absl::Span<const tf::FunctionDef* const> functions);

}  // namespace eagerd
