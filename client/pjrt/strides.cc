#include "client/pjrt/strides.h"

#include <algorithm>
#include <cstring>

#include "wire/pjrt/shapes.h"

namespace eagerd::pjrt {
namespace {

struct Axis {
  int64_t size;
  int64_t stride;  // In the source.
};

// A size that is known lets the compiler make each copy one move.
template <size_t kBytes>
char* CopyRow(const char* from, Axis axis, size_t bytes, char* to) {
  const size_t step = kBytes != 0 ? kBytes : bytes;
  for (int64_t i = 0; i < axis.size; ++i, to += step) std::memcpy(to, from + i * axis.stride, step);
  return to;
}

// `axes` go from the innermost of `to`. Returns the end of what it has written.
char* CopyAxes(const char* from, absl::Span<const Axis> axes, size_t bytes, char* to) {
  const Axis outer = axes.back();
  if (axes.size() > 1) {
    for (int64_t i = 0; i < outer.size; ++i)
      to = CopyAxes(from + i * outer.stride, axes.first(axes.size() - 1), bytes, to);
    return to;
  }
  switch (bytes) {
    case 1:
      return CopyRow<1>(from, outer, bytes, to);
    case 2:
      return CopyRow<2>(from, outer, bytes, to);
    case 4:
      return CopyRow<4>(from, outer, bytes, to);
    case 8:
      return CopyRow<8>(from, outer, bytes, to);
    default:
      return CopyRow<0>(from, outer, bytes, to);
  }
}

}  // namespace

Dims ByteStridesOf(const pb::Shape& shape) {
  Dims strides(shape.dims_size());
  auto stride = static_cast<int64_t>(FindElementType(shape.type())->bytes());
  for (const int64_t axis : shape.minor_to_major()) {
    strides[axis] = stride;
    stride *= shape.dims(static_cast<int>(axis));
  }
  return strides;
}

StatusOr<pb::Shape> WithLayout(pb::Shape shape, const c::MemoryLayout& layout) {
  if (layout.type != c::MemoryLayout::kTiled || layout.tiled.num_tiles != 0)
    return Unimplemented("eagerd takes a layout only as an order of axes, with no tiles");
  const int64_t* const order = layout.tiled.minor_to_major;
  if (layout.tiled.minor_to_major_size != shape.dims_size() ||
      (order == nullptr && shape.dims_size() > 0)) {
    return InvalidArgument("a layout of ", ShapeText(shape), " must list each axis once");
  }
  std::copy_n(order, shape.dims_size(), shape.mutable_minor_to_major()->begin());
  EAGERD_RETURN_IF_ERROR(HostBytesOf(shape).status());
  return shape;
}

bool StridesAgree(DimSpan dims, DimSpan a, DimSpan b) {
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] > 1 && a[axis] != b[axis]) return false;
  }
  return true;
}

void CopyStrided(const pb::Shape& shape, const char* from, DimSpan from_strides, char* to) {
  if (std::ranges::count(shape.dims(), 0) > 0) return;
  // Inner axes that are dense in the source too become part of the element.
  size_t bytes = FindElementType(shape.type())->bytes();
  absl::InlinedVector<Axis, 5> axes;
  for (const int64_t index : shape.minor_to_major()) {
    const Axis axis = {shape.dims(static_cast<int>(index)), from_strides[index]};
    if (axis.size == 1) continue;
    if (axes.empty() && axis.stride == static_cast<int64_t>(bytes)) {
      bytes *= axis.size;
    } else {
      axes.push_back(axis);
    }
  }
  if (axes.empty()) axes.push_back({1, 0});
  if (bytes > 0) CopyAxes(from, axes, bytes, to);
}

}  // namespace eagerd::pjrt
