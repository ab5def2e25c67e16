// Checks of inputs that hold variants.
#pragma once

#include "runtime/core/container.h"
#include "runtime/ops/inference.h"

namespace eagerd {

// What a variable, a constant or a serialised tensor may hold.
inline constexpr DTypeSet kStorableTypes = kValueTypes | DTypeSet{DType::kVariant};

// An element of an input whose value is `tensor`. T names itself in T::kKind.
template <typename T>
StatusOr<const T*> RequireVariantAt(const InferenceContext& context, int input,
                                    const Tensor& tensor, int64_t index) {
  const Variant* variant = tensor.elements<VariantElement>()[index].get();
  if (const auto* wanted = dynamic_cast<const T*>(variant)) return wanted;
  return InvalidArgument(context.Describe(input), " holds no ", T::kKind,
                         ", but: ", KindOf(variant));
}

// The T in a scalar input; null if it is unknown.
template <typename T>
StatusOr<const T*> RequireVariant(InferenceContext& context, int input) {
  EAGERD_RETURN_IF_ERROR(context.RequireRank(input, 0));
  const Tensor* tensor = context.value(input);
  if (tensor == nullptr) return nullptr;
  return RequireVariantAt<T>(context, input, *tensor, 0);
}

// For an op whose kernel looks into an input's variants, or nests them deeper, and so may fail.
inline void DeferIfVariant(InferenceContext& context, int input) {
  if (context.dtype(input) == DType::kVariant) context.DeferToKernel();
}

}  // namespace eagerd
