#include "client/graph/static_value.h"

#include <algorithm>
#include <atomic>

namespace eagerd {

Size Size::Unknown() {
  static std::atomic<uint64_t> last_symbol = 0;
  return {0, ++last_symbol};
}

Sizes KnownSizes(DimSpan values) {
  Sizes sizes;
  for (const int64_t value : values) sizes.push_back({value});
  return sizes;
}

Sizes UnknownSizes(size_t count) {
  Sizes sizes(count);
  std::ranges::generate(sizes, Size::Unknown);
  return sizes;
}

std::optional<Dims> ValuesOf(const Sizes& sizes) {
  Dims values;
  for (const Size size : sizes) {
    if (!size.known()) return std::nullopt;
    values.push_back(size.value);
  }
  return values;
}

StaticValue StaticValue::OfShape(const PartialShape& shape) {
  if (!shape.dims) return {};
  Sizes dims;
  for (const int64_t size : *shape.dims) dims.push_back(size < 0 ? Size::Unknown() : Size{size});
  return {.dims = std::move(dims)};
}

StaticValue StaticValue::OfTensor(const Tensor& tensor) {
  StaticValue value = {.dims = KnownSizes(tensor.shape().dims())};
  if (tensor.num_elements() > kMaxConstantElements) return value;
  if (kIndexTypes.contains(tensor.dtype())) {
    value.elements = KnownSizes(tensor.ToInts());
  } else {
    value.constant = tensor;
  }
  return value;
}

PartialShape StaticValue::partial_shape() const {
  if (!dims) return {};
  Dims sizes;
  for (const Size size : *dims) sizes.push_back(size.known() ? size.value : -1);
  return {std::move(sizes)};
}

std::optional<Shape> StaticValue::shape() const {
  const std::optional<Dims> sizes = dims ? ValuesOf(*dims) : std::nullopt;
  if (!sizes) return std::nullopt;
  StatusOr<Shape> shape = Shape::Create(*sizes);
  return shape.ok() ? std::optional(*std::move(shape)) : std::nullopt;
}

Tensor StaticValue::ToTensor(DType dtype) const {
  const std::optional<Dims> values = elements ? ValuesOf(*elements) : std::nullopt;
  if (!values) return constant;
  return Tensor::FromInts(dtype, shape()->dims(), *values).value_or(Tensor());
}

Status StaticValue::Refine(const StaticValue& other) {
  if (!other.dims) return OkStatus();
  if (!dims) dims = other.dims;
  const auto fit = [](Size a, Size b) { return !a.known() || !b.known() || a == b; };
  if (!std::ranges::equal(*dims, *other.dims, fit)) {
    return InvalidArgument("shapes ", partial_shape().ToString(), " and ",
                           other.partial_shape().ToString(), " cannot be the same");
  }
  for (size_t axis = 0; axis < dims->size(); ++axis) {
    if ((*other.dims)[axis].known()) (*dims)[axis] = (*other.dims)[axis];
  }
  return OkStatus();
}

}  // namespace eagerd
