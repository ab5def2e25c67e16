#include "runtime/ops/element_text.h"

#include <charconv>
#include <cmath>
#include <limits>

#include "absl/strings/escaping.h"
#include "runtime/core/reals.h"

namespace eagerd {
namespace {

template <typename Real>
std::string RealText(Real value) {
  if (std::isnan(value)) return "nan";
  char text[32];
  const auto print = [&](int digits) {
    return std::to_chars(text, std::end(text), value, std::chars_format::general, digits).ptr;
  };
  char* end = print(std::numeric_limits<Real>::digits10);
  Real parsed = 0;
  std::from_chars(text, end, parsed);
  if (parsed != value) end = print(std::numeric_limits<Real>::max_digits10);
  return {text, end};
}

}  // namespace

std::string ElementText(const Tensor& tensor, int64_t index) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::kString) return std::string(tensor.elements<StringElement>()[index].view());
  if (dtype == DType::kFloat64) return RealText(RealAt(tensor, index));
  if (kFloatTypes.contains(dtype)) return RealText(static_cast<float>(RealAt(tensor, index)));
  if (dtype == DType::kUint64) return Cat(tensor.elements<uint64_t>()[index]);
  if (dtype == DType::kResource) return "<resource>";
  if (dtype == DType::kVariant) {
    const VariantElement& variant = tensor.elements<VariantElement>()[index];
    return Cat("<", variant != nullptr ? variant->kind() : "empty variant", ">");
  }
  return kComplexTypes.contains(dtype) ? "?" : Cat(tensor.IntAt(index));
}

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 100;
  return Cat("\"", absl::CHexEscape(ToAbsl(text.substr(0, kLongest))),
             text.size() > kLongest ? "\"..." : "\"");
}

}  // namespace eagerd
