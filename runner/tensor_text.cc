#include "runner/tensor_text.h"

#include "absl/strings/escaping.h"
#include "runtime/ops/element_text.h"

namespace eagerd {
namespace {

constexpr int64_t kMostElementsInFull = 1000;
constexpr int64_t kElementsAtEachEnd = 3;

std::string ValueText(const Tensor& tensor, int64_t index) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::kBool) return tensor.IntAt(index) != 0 ? "true" : "false";
  if (dtype == DType::kString) {
    return Cat("\"", absl::Utf8SafeCHexEscape(ElementText(tensor, index)), "\"");
  }
  if (!kComplexTypes.contains(dtype)) return ElementText(tensor, index);
  const Tensor parts(dtype == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64,
                     *Shape::Create({tensor.num_elements(), 2}), tensor.buffer());
  const std::string imaginary = ElementText(parts, 2 * index + 1);
  return Cat(ElementText(parts, 2 * index), imaginary.starts_with('-') ? "" : "+", imaginary, "j");
}

// `index` counts the slices that the axes before `axis` make.
std::string SliceText(const Tensor& tensor, int axis, int64_t index) {
  const Shape& shape = tensor.shape();
  if (axis == shape.rank()) return ValueText(tensor, index);
  const std::string separator =
      axis + 1 == shape.rank() ? ", " : ",\n" + std::string(axis + 1, ' ');
  const int64_t size = shape.dim(axis);
  const bool abridges = shape.num_elements() > kMostElementsInFull && size > 2 * kElementsAtEachEnd;
  std::string text = "[";
  for (int64_t i = 0; i < size; ++i) {
    if (i > 0) text += separator;
    if (abridges && i == kElementsAtEachEnd) {
      text += "..." + separator;
      i = size - kElementsAtEachEnd;
    }
    text += SliceText(tensor, axis + 1, index * size + i);
  }
  return text + "]";
}

}  // namespace

std::string TensorText(const Tensor& tensor) {
  return tensor.num_elements() == 0 ? "[]" : SliceText(tensor, 0, 0);
}

}  // namespace eagerd
