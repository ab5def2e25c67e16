#include "runtime/data/element.h"

#include <algorithm>
#include <cstring>

#include "runtime/ops/dataset_signature.h"
#include "runtime/ops/shape_inputs.h"

namespace eagerd::data {
namespace {

bool AreCompatible(const PartialShape& a, const PartialShape& b) {
  if (!a.dims || !b.dims) return true;
  return std::ranges::equal(*a.dims, *b.dims,
                            [](int64_t x, int64_t y) { return x < 0 || y < 0 || x == y; });
}

Status Mismatch(const ElementSpec& expected, const Element& element) {
  ElementSpec actual;
  for (const Tensor& component : element) {
    actual.types.push_back(component.dtype());
    actual.shapes.push_back({component.shape().dims()});
  }
  return InvalidArgument("expected an element of ", expected.ToString(), ", but got ",
                         actual.ToString());
}

template <typename T>
void CopyObjects(const Tensor& from, int64_t from_index, const Tensor& to, int64_t to_index,
                 int64_t count) {
  std::copy_n(from.elements<T>().data() + from_index, count, to.elements<T>().data() + to_index);
}

}  // namespace

ElementSpec ElementSpec::Of(const BoundOp& op) {
  return {*ElementTypesOf(op), op.attr<std::vector<PartialShape>>("output_shapes")};
}

Status ElementSpec::CheckTypes(const Element& element) const {
  return std::ranges::equal(types, element, {}, {}, &Tensor::dtype) ? OkStatus()
                                                                    : Mismatch(*this, element);
}

Status ElementSpec::CheckTypesAndShapes(const Element& element) const {
  EAGERD_RETURN_IF_ERROR(CheckTypes(element));
  for (size_t i = 0; i < shapes.size(); ++i) {
    if (!shapes[i].Matches(element[i].shape())) return Mismatch(*this, element);
  }
  return OkStatus();
}

Status ElementSpec::CheckCompatible(const ElementSpec& other) const {
  if (types == other.types && std::ranges::equal(shapes, other.shapes, AreCompatible)) {
    return OkStatus();
  }
  return InvalidArgument("expected elements of ", ToString(), ", but got ", other.ToString());
}

std::string ElementSpec::ToString() const {
  constexpr size_t kMostShown = 32;
  std::string text = "(";
  for (size_t i = 0; i < std::min(types.size(), kMostShown); ++i) {
    absl::StrAppend(&text, i == 0 ? "" : ", ", NameOf(types[i]), " ", shapes[i].ToString());
  }
  return Cat(text, types.size() > kMostShown ? Cat(", ... ", types.size(), " in all") : "", ")");
}

Status ElementQueue::Push(Element element) {
  const size_t overhead = overhead_ + OverheadOf(element);
  EAGERD_RETURN_IF_ERROR(charge_.SetRoughly(overhead, kTooManyElements));
  elements_.push_back(std::move(element));
  overhead_ = overhead;
  return OkStatus();
}

Element ElementQueue::Pop() {
  Element element = std::move(elements_.front());
  elements_.pop_front();
  overhead_ -= OverheadOf(element);
  return element;
}

size_t OverheadOf(const Element& element) {
  constexpr size_t kPerBuffer = 192;
  size_t bytes = sizeof(Element);
  for (const Tensor& component : element) {
    bytes += sizeof(Tensor) + kPerBuffer + component.shape().rank() * sizeof(int64_t);
  }
  return bytes;
}

void CopyValues(const Tensor& from, int64_t from_index, const Tensor& to, int64_t to_index,
                int64_t count) {
  if (count == 0) return;
  switch (from.dtype()) {
    case DType::kString:
      return CopyObjects<StringElement>(from, from_index, to, to_index, count);
    case DType::kResource:
      return CopyObjects<ResourceElement>(from, from_index, to, to_index, count);
    case DType::kVariant:
      return CopyObjects<VariantElement>(from, from_index, to, to_index, count);
    default:
      const size_t size = SizeOf(from.dtype());
      std::memcpy(static_cast<char*>(to.data()) + to_index * size,
                  static_cast<const char*>(from.data()) + from_index * size, count * size);
  }
}

StatusOr<int64_t> RowCountOf(const Element& element) {
  for (const Tensor& component : element) {
    if (component.shape().rank() == 0) {
      return InvalidArgument("a batch cannot have a scalar component");
    }
    if (component.shape().dim(0) != element[0].shape().dim(0)) {
      return InvalidArgument("the components of a batch must have the same first size, but have ",
                             element[0].shape().dim(0), " and ", component.shape().dim(0));
    }
  }
  return element[0].shape().dim(0);
}

StatusOr<Element> RowOf(const Element& element, int64_t row, Allocator& allocator) {
  Element slices;
  for (const Tensor& component : element) {
    EAGERD_ASSIGN_OR_RETURN(Shape shape, Shape::Create(DimsOf(component.shape(), 1)));
    const int64_t size = shape.num_elements();
    EAGERD_ASSIGN_OR_RETURN(slices.emplace_back(),
                            Tensor::Allocate(component.dtype(), std::move(shape), allocator));
    CopyValues(component, row * size, slices.back(), 0, size);
  }
  return slices;
}

}  // namespace eagerd::data
