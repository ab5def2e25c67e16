// What lowerings do with lists, optionals, and the tensors in them.
#pragma once

#include "runtime/core/tensor_list.h"
#include "runtime/device/kernel.h"

namespace eagerd {

// The list in the first input, which the shape function has vetted.
inline const TensorList& InputList(const KernelContext& context) {
  return *AsVariant<TensorList>(context.input(0));
}
// Makes it the first output.
Status OutputList(KernelContext& context, TensorList list);

// Fails if the host has no memory to keep track of that many tensors.
Status RequireRoomFor(const KernelContext& context, int64_t tensors);

// These take tensors of any type. Plain ones that they write to are on the device.
StatusOr<Tensor> NewZeros(const KernelContext& context, DType dtype, DimSpan dims);
// Copies `count` elements, counted in row-major order. `from` may lie anywhere.
Status CopyElements(const KernelContext& context, const Tensor& from, int64_t from_start,
                    const Tensor& to, int64_t to_start, int64_t count);
// A new tensor of `dims` with the elements of `whole` from `start` on.
StatusOr<Tensor> CopyPart(const KernelContext& context, const Tensor& whole, int64_t start,
                          DimSpan dims);

// The lowerings of ZerosLike and AddN for variants, whose tensors they work on.
Status ZerosLikeVariants(KernelContext& context);
Status AddVariants(KernelContext& context);
// That of Conj, for the one kind of variant that has a conjugate. Only for the CPU.
Status ConjugateSparseMatrix(KernelContext& context);

}  // namespace eagerd
