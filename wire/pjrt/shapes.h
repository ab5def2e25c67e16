// The element types and shapes of PJRT's buffers.
#pragma once

#include "absl/types/span.h"
#include "wire/pjrt/messages.h"

namespace eagerd::pjrt {

struct ElementType {
  const char* name;    // As XLA prints it.
  int primitive_type;  // Its number in XLA's messages.
  int bits;            // 0 for a token.

  // In host memory.
  size_t bytes() const { return (bits + 7) / 8; }
};

// By its PJRT_Buffer_Type. Null if there is no such type.
const ElementType* FindElementType(int type);
// 0, which is no type, if PJRT has none for it.
int TypeOfPrimitive(int primitive_type);

pb::Shape RowMajorShape(int type, absl::Span<const int64_t> dims);
bool IsRowMajor(const pb::Shape& shape);

// What an array takes in host memory. Fails unless the type, sizes and layout are all valid.
StatusOr<size_t> HostBytesOf(const pb::Shape& shape);

// "{1,0}"
std::string LayoutText(const pb::Shape& shape);
// "f32[2,3]{1,0}"
std::string ShapeText(const pb::Shape& shape);

}  // namespace eagerd::pjrt
