// Arrays in host memory that are not row-major.
#pragma once

#include "runtime/core/shape.h"
#include "wire/pjrt/c_types.h"
#include "wire/pjrt/messages.h"

namespace eagerd::pjrt {

// The bytes between neighbours along each axis, for a valid shape in its own layout.
Dims ByteStridesOf(const pb::Shape& shape);

// The same shape in the layout that a caller has chosen, which must be dense and have no tiles.
StatusOr<pb::Shape> WithLayout(pb::Shape shape, const c::MemoryLayout& layout);

// Whether the two put each element in the same place.
bool StridesAgree(DimSpan dims, DimSpan a, DimSpan b);

// Fills `to` in the layout of `shape`. The strides of `from` may be zero or negative.
void CopyStrided(const pb::Shape& shape, const char* from, DimSpan from_strides, char* to);

}  // namespace eagerd::pjrt
