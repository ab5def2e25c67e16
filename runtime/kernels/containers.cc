#include "runtime/kernels/containers.h"

#include <algorithm>
#include <cstring>

#include "runtime/core/optional.h"
#include "runtime/core/tensor_group.h"
#include "runtime/kernels/formula.h"
#include "runtime/ops/list_inputs.h"

namespace eagerd {
namespace {

StatusOr<VariantElement> WithValues(const KernelContext& context, const RaggedTensor& ragged,
                                    const Tensor& values) {
  Tensors parts = ragged.tensors();
  EAGERD_ASSIGN_OR_RETURN(parts.back(), context.ToHost(values));
  return RaggedTensor::Create(std::move(parts));
}

bool HaveSameSplits(const RaggedTensor& a, const RaggedTensor& b) {
  const auto are_same = [](const Tensor& x, const Tensor& y) {
    return x.dtype() == y.dtype() && x.shape() == y.shape() &&
           std::memcmp(x.data(), y.data(), x.byte_size()) == 0;
  };
  return std::equal(a.tensors().begin(), a.tensors().end() - 1, b.tensors().begin(),
                    b.tensors().end() - 1, are_same);
}

// The recursion below is as deep as containers nest.

StatusOr<Tensor> ZerosLike(const KernelContext& context, const Tensor& tensor);

StatusOr<VariantElement> ZerosLike(const KernelContext& context, const VariantElement& variant) {
  if (variant == nullptr) return variant;
  if (const auto* list = dynamic_cast<const TensorList*>(variant.get())) {
    TensorList zeros = *list;
    zeros.max_size = TensorList::kUnbounded;
    EAGERD_RETURN_IF_ERROR(list->elements.ForEach([&](int64_t index, const Tensor& element) {
      EAGERD_ASSIGN_OR_RETURN(Tensor zero, ZerosLike(context, element));
      zeros.elements.Set(index, std::move(zero));
      return OkStatus();
    }));
    return Seal(std::move(zeros));
  }
  if (const auto* ragged = dynamic_cast<const RaggedTensor*>(variant.get())) {
    EAGERD_ASSIGN_OR_RETURN(const Tensor zeros, ZerosLike(context, ragged->values()));
    return WithValues(context, *ragged, zeros);
  }
  const auto* optional = dynamic_cast<const Optional*>(variant.get());
  if (optional == nullptr) return InvalidArgument("there is no zero ", variant->kind());
  if (!optional->value()) return variant;
  Tensors zeros;
  for (const Tensor& tensor : *optional->value()) {
    EAGERD_ASSIGN_OR_RETURN(zeros.emplace_back(), ZerosLike(context, tensor));
  }
  return Seal(std::make_shared<Optional>(std::move(zeros)));
}

Status SetZerosLike(const KernelContext& context, const Tensor& variants, const Tensor& zeros) {
  for (int64_t i = 0; i < zeros.num_elements(); ++i) {
    EAGERD_ASSIGN_OR_RETURN(zeros.elements<VariantElement>()[i],
                            ZerosLike(context, variants.elements<VariantElement>()[i]));
  }
  return OkStatus();
}

StatusOr<Tensor> ZerosLike(const KernelContext& context, const Tensor& tensor) {
  if (tensor.dtype() == DType::kResource) return InvalidArgument("there is no zero resource");
  EAGERD_ASSIGN_OR_RETURN(Tensor zeros, NewZeros(context, tensor.dtype(), tensor.shape().dims()));
  if (tensor.dtype() == DType::kVariant) {
    EAGERD_RETURN_IF_ERROR(SetZerosLike(context, tensor, zeros));
  }
  return zeros;
}

StatusOr<Tensor> Sum(const KernelContext& context, const Tensor& a, const Tensor& b);

// Visits only the list that holds less, since a loop's gradient adds one element in each step.
StatusOr<VariantElement> Sum(const KernelContext& context, const TensorList& a,
                             const TensorList& b) {
  if (a.element_dtype != b.element_dtype || a.elements.size() != b.elements.size()) {
    return InvalidArgument("cannot add a list of ", a.elements.size(), " ", NameOf(a.element_dtype),
                           " tensors to one of ", b.elements.size(), " ", NameOf(b.element_dtype),
                           " tensors");
  }
  const bool a_is_fuller = a.contents().tensors >= b.contents().tensors;
  const TensorList &fuller = a_is_fuller ? a : b, &sparser = a_is_fuller ? b : a;
  EAGERD_RETURN_IF_ERROR(RequireRoomFor(context, sparser.contents().tensors));
  TensorList sum = fuller;
  sum.max_size = TensorList::kUnbounded;
  EAGERD_RETURN_IF_ERROR(Refine(sum.element_shape, sparser.element_shape));
  EAGERD_RETURN_IF_ERROR(sparser.elements.ForEach([&](int64_t index, Tensor element) {
    if (const Tensor* other = fuller.elements.Get(index)) {
      EAGERD_ASSIGN_OR_RETURN(element, Sum(context, *other, element));
    }
    sum.elements.Set(index, std::move(element));
    return OkStatus();
  }));
  return Seal(std::move(sum));
}

StatusOr<VariantElement> Sum(const KernelContext& context, const Optional& a, const Optional& b) {
  const auto size = [](const Optional& x) { return x.value() ? x.value()->size() : 0; };
  if (size(a) != size(b)) {
    return InvalidArgument("cannot add optionals of ", size(a), " and ", size(b), " tensors");
  }
  EAGERD_RETURN_IF_ERROR(
      RequireRoomFor(context, std::min(a.contents().tensors, b.contents().tensors)));
  std::optional<Tensors> sum = a.value();
  for (size_t i = 0; i < size(a); ++i) {
    EAGERD_ASSIGN_OR_RETURN((*sum)[i], Sum(context, (*a.value())[i], (*b.value())[i]));
  }
  return Seal(std::make_shared<Optional>(std::move(sum)));
}

StatusOr<VariantElement> Sum(const KernelContext& context, const RaggedTensor& a,
                             const RaggedTensor& b) {
  if (!HaveSameSplits(a, b)) return InvalidArgument("cannot add ragged tensors whose rows differ");
  EAGERD_ASSIGN_OR_RETURN(const Tensor sum, Sum(context, a.values(), b.values()));
  return WithValues(context, a, sum);
}

// An empty variant, which is what an unset element of a list of lists reads as, counts as zero.
StatusOr<VariantElement> Sum(const KernelContext& context, const VariantElement& a,
                             const VariantElement& b) {
  if (a == nullptr || b == nullptr) return a == nullptr ? b : a;
  if (a->kind() == b->kind() && a->kind() == TensorList::kKind) {
    return Sum(context, static_cast<const TensorList&>(*a), static_cast<const TensorList&>(*b));
  }
  if (a->kind() == b->kind() && a->kind() == Optional::kKind) {
    return Sum(context, static_cast<const Optional&>(*a), static_cast<const Optional&>(*b));
  }
  if (a->kind() == b->kind() && a->kind() == RaggedTensor::kKind) {
    return Sum(context, static_cast<const RaggedTensor&>(*a), static_cast<const RaggedTensor&>(*b));
  }
  return InvalidArgument("cannot add these variants: ", a->kind(), " and ", b->kind());
}

// `sum` may be `a`.
Status SetSum(const KernelContext& context, const Tensor& a, const Tensor& b, const Tensor& sum) {
  for (int64_t i = 0; i < sum.num_elements(); ++i) {
    EAGERD_ASSIGN_OR_RETURN(
        sum.elements<VariantElement>()[i],
        Sum(context, a.elements<VariantElement>()[i], b.elements<VariantElement>()[i]));
  }
  return OkStatus();
}

StatusOr<Tensor> Sum(const KernelContext& context, const Tensor& a, const Tensor& b) {
  const bool are_variants = a.dtype() == DType::kVariant;
  if (a.dtype() != b.dtype() || a.shape() != b.shape() ||
      !(are_variants || kNumberTypes.contains(a.dtype()))) {
    return InvalidArgument("cannot add ", NameOf(a.dtype()), a.shape().ToString(), " and ",
                           NameOf(b.dtype()), b.shape().ToString());
  }
  EAGERD_ASSIGN_OR_RETURN(Tensor sum, context.Allocate(a.dtype(), a.shape().dims()));
  if (are_variants) {
    EAGERD_RETURN_IF_ERROR(SetSum(context, a, b, sum));
    return sum;
  }
  EAGERD_ASSIGN_OR_RETURN(const Tensor x, context.ToDevice(a));
  EAGERD_ASSIGN_OR_RETURN(const Tensor y, context.ToDevice(b));
  EAGERD_RETURN_IF_ERROR(context.Map(sum, {x, y}, [](Value p, Value q) { return p + q; }));
  return sum;
}

}  // namespace

Status OutputList(KernelContext& context, TensorList list) {
  EAGERD_ASSIGN_OR_RETURN(VariantElement sealed, Seal(std::move(list)));
  EAGERD_ASSIGN_OR_RETURN(Tensor output, VariantScalar(std::move(sealed)));
  context.SetOutput(0, std::move(output));
  return OkStatus();
}

Status RequireRoomFor(const KernelContext& context, int64_t tensors) {
  constexpr size_t kBytesPerTensor = 512;  // Its shape, its buffer, and its place in a container.
  const size_t free = context.FreeHostBytes();
  if (static_cast<size_t>(tensors) <= free / kBytesPerTensor) return OkStatus();
  return ResourceExhausted(tensors, " separate tensors do not fit in the ", free,
                           " bytes of host memory that are free");
}

StatusOr<Tensor> NewZeros(const KernelContext& context, DType dtype, DimSpan dims) {
  EAGERD_ASSIGN_OR_RETURN(Tensor zeros, context.Allocate(dtype, dims));
  if (kPlainTypes.contains(dtype)) EAGERD_RETURN_IF_ERROR(context.FillZero(zeros));
  return zeros;
}

Status CopyElements(const KernelContext& context, const Tensor& from, int64_t from_start,
                    const Tensor& to, int64_t to_start, int64_t count) {
  if (count == 0) return OkStatus();
  EAGERD_ASSIGN_OR_RETURN(const Tensor source, context.ToDevice(from));
  Device& owner = kPlainTypes.contains(to.dtype()) ? context.device() : context.host();
  return owner.stream().Copy(View(source, {source.num_elements()}).Slice(0, from_start, count),
                             View(to, {to.num_elements()}).Slice(0, to_start, count));
}

StatusOr<Tensor> CopyPart(const KernelContext& context, const Tensor& whole, int64_t start,
                          DimSpan dims) {
  EAGERD_ASSIGN_OR_RETURN(Tensor part, context.Allocate(whole.dtype(), dims));
  EAGERD_RETURN_IF_ERROR(CopyElements(context, whole, start, part, 0, part.num_elements()));
  return part;
}

Status ZerosLikeVariants(KernelContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireRoomFor(context, Extent::Of(context.input(0)).tensors));
  return SetZerosLike(context, context.input(0), context.output(0));
}

Status AddVariants(KernelContext& context) {
  const Tensor& sum = context.output(0);
  // Each pair would pass the check alone, however often the tensors repeat it.
  for (int i = 1; sum.num_elements() > 1 && i < context.num_inputs(); ++i) {
    EAGERD_RETURN_IF_ERROR(RequireRoomFor(context, Extent::Of(context.input(i)).tensors));
  }
  for (int i = 0; i < context.num_inputs(); ++i) {
    EAGERD_RETURN_IF_ERROR(SetSum(context, sum, context.input(i), sum));
  }
  return OkStatus();
}

Status ConjugateSparseMatrix(KernelContext& context) {
  const CsrMatrix& matrix = *AsVariant<CsrMatrix>(context.input(0));
  const Tensor& values = matrix.values();
  Tensors parts = matrix.tensors();
  EAGERD_ASSIGN_OR_RETURN(parts.back(), context.Allocate(values.dtype(), values.shape().dims()));
  EAGERD_RETURN_IF_ERROR(context.Map(parts.back(), {values}, ConjIfComplex));
  EAGERD_ASSIGN_OR_RETURN(context.output(0).elements<VariantElement>()[0],
                          CsrMatrix::Create(std::move(parts)));
  return OkStatus();
}

}  // namespace eagerd
