// What the host-only kernels over batches of matrices share. They compute in double precision.
#pragma once

#include <complex>

#include "absl/functional/function_ref.h"
#include "runtime/device/kernel_registry.h"

namespace eagerd {

// float64, or complex128 for a complex type.
DType DoubleType(DType dtype);

inline int64_t Rows(const Tensor& matrices) {
  return matrices.shape().dim(matrices.shape().rank() - 2);
}
inline int64_t Columns(const Tensor& matrices) { return matrices.shape().dims().back(); }
inline int64_t BatchSize(const Tensor& matrices) {
  return matrices.shape().Product(0, matrices.shape().rank() - 2);
}

template <typename T>
T* MatrixAt(const Tensor& matrices, int64_t index) {
  return matrices.elements<T>().data() + index * Rows(matrices) * Columns(matrices);
}

Status SetIdentity(const KernelContext& context, const Tensor& matrices);

// Calls visit(i) for each of `matrices`, until one fails or the op is cancelled. First checks that
// the heap has room for `elements` of their type, which `visit` may use as it works.
Status ForEachMatrix(const KernelContext& context, const Tensor& matrices, int64_t elements,
                     absl::FunctionRef<Status(int64_t)> visit);

// Sets `results`, which stand for the outputs, but have their DoubleType if they are not integers.
using MatrixKernel = Status (*)(const KernelContext& context, const Tensors& results);
// Runs the one that suits the first input.
Status RunInDoubles(const KernelContext& context, MatrixKernel real, MatrixKernel complex);

// `Algorithm<T>::Run` is a MatrixKernel.
template <template <typename> class Algorithm>
void AddMatrixKernel(KernelRegistry& kernels, const char* op) {
  const Lowering lowering = [](KernelContext& context) {
    return RunInDoubles(context, Algorithm<double>::Run, Algorithm<std::complex<double>>::Run);
  };
  kernels.Add(op, lowering).HostOnly();
}

}  // namespace eagerd
