#pragma once

#include <string>
#include <utility>

#include "runtime/core/attr.h"

namespace eagerd {

// An op's name and its type attributes, as in "Cast with DstT=int32, SrcT=bool". For errors.
inline std::string DescribeTypes(std::string_view op, const AttrMap& attrs) {
  std::string text(op);
  const char* separator = " with ";
  for (const auto& [name, value] : attrs) {
    if (const auto* dtype = std::get_if<DType>(&value)) {
      text += Cat(std::exchange(separator, ", "), name, "=", NameOf(*dtype));
    }
  }
  return text;
}

}  // namespace eagerd
