#include "client/c_api/boundary.h"

namespace eagerd {

StatusOr<std::string> StringArgument(const void* bytes, size_t length) {
  EAGERD_ASSIGN_OR_RETURN(const auto text, ArrayArgument(static_cast<const char*>(bytes),
                                                         static_cast<int64_t>(length)));
  return std::string(text.begin(), text.end());
}

StatusOr<PartialShape> PartialShapeArgument(const int64_t* dims, int num_dims) {
  if (num_dims < 0) return PartialShape();
  EAGERD_ASSIGN_OR_RETURN(const DimSpan sizes, ArrayArgument(dims, num_dims));
  return PartialShape::Create(sizes);
}

}  // namespace eagerd
