// Owners of the driver's objects. Their GPU must outlive them.
#pragma once

#include "runtime/cuda/gpu.h"

namespace eagerd::cuda {

struct Destroyer {
  // These fail only after a fatal error, which every later call reports.
  void operator()(CUstream stream) const;  // Waits for it first.
  void operator()(CUevent event) const;
  void operator()(CUgraph graph) const;
  void operator()(CUgraphExec graph) const;
  void operator()(char* pinned) const;

  const Gpu* gpu = nullptr;
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer>;

StatusOr<Owned<CUstream>> NewStream(const Gpu& gpu);
// Until it is recorded, it counts as complete.
StatusOr<Owned<CUevent>> NewEvent(const Gpu& gpu);
// Page-locked host memory, which alone any GPU can copy without the host.
StatusOr<Owned<char*>> NewPinnedMemory(const Gpu& gpu, size_t bytes);

}  // namespace eagerd::cuda
