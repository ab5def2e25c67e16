#include "wire/pjrt/shapes.h"

#include <algorithm>
#include <bitset>

#include "absl/strings/str_join.h"

namespace eagerd::pjrt {
namespace {

constexpr int kMaxAxes = 256;
// Beyond any machine, and so far below int64's range that XLA can count the bits.
constexpr int64_t kMaxBytes = int64_t{1} << 56;

// From PJRT_Buffer_Type 1.
constexpr auto kElementTypes = std::to_array<ElementType>({
    {"pred", 1, 8},        {"s8", 2, 8},          {"s16", 3, 16},
    {"s32", 4, 32},        {"s64", 5, 64},        {"u8", 6, 8},
    {"u16", 7, 16},        {"u32", 8, 32},        {"u64", 9, 64},
    {"f16", 10, 16},       {"f32", 11, 32},       {"f64", 12, 64},
    {"bf16", 16, 16},      {"c64", 15, 64},       {"c128", 18, 128},
    {"f8e5m2", 19, 8},     {"f8e4m3fn", 20, 8},   {"f8e4m3b11fnuz", 23, 8},
    {"f8e5m2fnuz", 24, 8}, {"f8e4m3fnuz", 25, 8}, {"s4", 21, 4},
    {"u4", 22, 4},         {"token", 17, 0},      {"s2", 26, 2},
    {"u2", 27, 2},         {"f8e4m3", 28, 8},     {"f8e3m4", 29, 8},
    {"f8e8m0fnu", 33, 8},  {"f4e2m1fn", 32, 4},
});

bool OrdersEachAxisOnce(const pb::Shape& shape) {
  std::bitset<kMaxAxes> seen;
  for (const int64_t axis : shape.minor_to_major()) {
    if (axis < 0 || axis >= shape.dims_size() || seen[axis]) return false;
    seen[axis] = true;
  }
  return shape.minor_to_major_size() == shape.dims_size();
}

}  // namespace

const ElementType* FindElementType(int type) {
  return type >= 1 && type <= kElementTypes.size() ? &kElementTypes[type - 1] : nullptr;
}

int TypeOfPrimitive(int primitive_type) {
  const auto* found =
      std::ranges::find(kElementTypes, primitive_type, &ElementType::primitive_type);
  return found == kElementTypes.end() ? 0 : static_cast<int>(found - kElementTypes.begin()) + 1;
}

pb::Shape RowMajorShape(int type, absl::Span<const int64_t> dims) {
  pb::Shape shape;
  shape.set_type(type);
  shape.mutable_dims()->Add(dims.begin(), dims.end());
  for (int axis = shape.dims_size() - 1; axis >= 0; --axis) shape.add_minor_to_major(axis);
  return shape;
}

bool IsRowMajor(const pb::Shape& shape) {
  return std::ranges::is_sorted(shape.minor_to_major(), std::greater());
}

StatusOr<size_t> HostBytesOf(const pb::Shape& shape) {
  const ElementType* type = FindElementType(shape.type());
  if (type == nullptr) return InvalidArgument("eagerd knows no PJRT_Buffer_Type ", shape.type());
  const int most_axes = type->bits == 0 ? 0 : kMaxAxes;
  if (shape.dims_size() > most_axes) {
    return InvalidArgument("an array of ", type->name, " has ", shape.dims_size(),
                           " axes; the most is ", most_axes);
  }
  if (!OrdersEachAxisOnce(shape))
    return InvalidArgument("the layout of ", ShapeText(shape), " must list each axis once");
  // XLA multiplies sizes in any order, so those beside a 0 must fit too.
  auto bytes = static_cast<int64_t>(type->bytes());
  for (const int64_t size : shape.dims()) {
    if (size < 0) return InvalidArgument(ShapeText(shape), " has a negative size");
    if (size > 0 && (__builtin_mul_overflow(bytes, size, &bytes) || bytes > kMaxBytes))
      return InvalidArgument(ShapeText(shape), " is too large");
  }
  return std::ranges::count(shape.dims(), 0) > 0 ? 0 : bytes;
}

std::string LayoutText(const pb::Shape& shape) {
  return Cat("{", absl::StrJoin(shape.minor_to_major(), ","), "}");
}

std::string ShapeText(const pb::Shape& shape) {
  const ElementType* type = FindElementType(shape.type());
  return Cat(type != nullptr ? type->name : "?", "[", absl::StrJoin(shape.dims(), ","), "]",
             LayoutText(shape));
}

}  // namespace eagerd::pjrt
