#include "runtime/cuda/owned.h"

namespace eagerd::cuda {

void Destroyer::operator()(CUstream stream) const {
  if (!gpu->MakeCurrent().ok()) return;
  gpu->driver().cuStreamSynchronize(stream);
  gpu->driver().cuStreamDestroy(stream);
}

void Destroyer::operator()(CUevent event) const {
  if (gpu->MakeCurrent().ok()) gpu->driver().cuEventDestroy(event);
}

void Destroyer::operator()(CUgraph graph) const {
  if (gpu->MakeCurrent().ok()) gpu->driver().cuGraphDestroy(graph);
}

void Destroyer::operator()(CUgraphExec graph) const {
  if (gpu->MakeCurrent().ok()) gpu->driver().cuGraphExecDestroy(graph);
}

void Destroyer::operator()(char* pinned) const {
  if (gpu->MakeCurrent().ok()) gpu->driver().cuMemFreeHost(pinned);
}

StatusOr<Owned<CUstream>> NewStream(const Gpu& gpu) {
  EAGERD_RETURN_IF_ERROR(gpu.MakeCurrent());
  CUstream stream = nullptr;
  EAGERD_RETURN_IF_ERROR(
      EAGERD_CUDA_CALL(gpu.driver(), cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
  return Owned<CUstream>(stream, {&gpu});
}

StatusOr<Owned<CUevent>> NewEvent(const Gpu& gpu) {
  EAGERD_RETURN_IF_ERROR(gpu.MakeCurrent());
  CUevent event = nullptr;
  EAGERD_RETURN_IF_ERROR(
      EAGERD_CUDA_CALL(gpu.driver(), cuEventCreate, &event, CU_EVENT_DISABLE_TIMING));
  return Owned<CUevent>(event, {&gpu});
}

StatusOr<Owned<char*>> NewPinnedMemory(const Gpu& gpu, size_t bytes) {
  EAGERD_RETURN_IF_ERROR(gpu.MakeCurrent());
  void* memory = nullptr;
  EAGERD_RETURN_IF_ERROR(
      EAGERD_CUDA_CALL(gpu.driver(), cuMemHostAlloc, &memory, bytes, CU_MEMHOSTALLOC_PORTABLE));
  return Owned<char*>(static_cast<char*>(memory), {&gpu});
}

}  // namespace eagerd::cuda
