// What a NodeDef's attributes say of its inputs and outputs. Unlike BoundOp this decodes no
// tensors, and takes types that eagerd lacks.
#pragma once

#include <optional>
#include <vector>

#include "client/graph/node.h"

namespace eagerd {

// What TensorFlow adds to the number of a type for a reference to it.
inline constexpr int kRefTypeOffset = 100;

// A malformed list may hold elements of other kinds too.
int ListSize(const tf::AttrValue::ListValue& list, AttrKind kind);
// The name of an attribute that is a placeholder or holds one; null if there is none.
const std::string* FindPlaceholder(const AttrProtoMap& attrs);

// None for a placeholder, an empty list, or no value at all.
std::optional<AttrType> TypeOfAttr(const tf::AttrValue& value);
// Fails unless `value` has that type. An empty list has any type of list.
Status RequireAttrType(const std::string& name, const tf::AttrValue& value, AttrType type);

// Fills in defaults, and checks that each declared attribute is there with its type. Others are
// left alone, since newer and older releases of TensorFlow declare others.
Status CompleteAttrs(const OpSchema& schema, AttrProtoMap& attrs);

// These need complete attributes.
StatusOr<int> ArgLength(const OpSchema& schema, const ArgSchema& arg, const AttrProtoMap& attrs);
StatusOr<std::vector<ValueType>> ArgTypes(const OpSchema& schema,
                                          const std::vector<ArgSchema>& args,
                                          const AttrProtoMap& attrs);

// "float32", or "a reference to float32".
std::string NameOf(ValueType type);

}  // namespace eagerd
