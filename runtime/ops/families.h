// The op families. Each has its schemas in ops/ and its lowerings in kernels/, in a file named
// after it: Basic is basic_ops.cc, with RegisterBasicOps, and basic_kernels.cc, with
// RegisterBasicKernels. Those of Dataset and Iterator are in data/.
#pragma once

// clang-format off
#define EAGERD_FOR_EACH_OP_FAMILY(X) \
  X(Basic) \
  X(ControlFlow) \
  X(HostTransfer) \
  X(Shape) \
  X(Creation) \
  X(Layout) \
  X(Rearrange) \
  X(Diagonal) \
  X(Slice) \
  X(Gather) \
  X(Scatter) \
  X(Segment) \
  X(Search) \
  X(Counting) \
  X(Random) \
  X(Dataset) \
  X(Iterator) \
  X(Elementwise) \
  X(Vector) \
  X(Reduction) \
  X(Linalg) \
  X(Decomposition) \
  X(Spectral) \
  X(Nn) \
  X(Variable) \
  X(Reference) \
  X(Checkpoint) \
  X(Table) \
  X(Optimizer) \
  X(Embedding) \
  X(Debug) \
  X(String) \
  X(Resize) \
  X(Image) \
  X(Suppression) \
  X(Decode) \
  X(Optional) \
  X(List) \
  X(ListConversion) \
  X(Ragged) \
  X(Sparse) \
  X(SparseMath) \
  X(SparseSet) \
  X(SparseSerialization) \
  X(SparseMatrix) \
  X(Ctc) \
  X(Window) \
  X(Normalization) \
  X(Recurrent) \
  X(Fused) \
  X(Renamed)
// clang-format on
