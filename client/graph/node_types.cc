#include "client/graph/node_types.h"

#include <algorithm>

#include "runtime/ops/bound_op.h"

namespace eagerd {
namespace {

std::optional<AttrType> TypeOfList(const tf::AttrValue::ListValue& list) {
  for (int number = 0; number < kAttrKindCount; ++number) {
    const auto kind = static_cast<AttrKind>(number);
    if (ListSize(list, kind) > 0) return AttrType{kind, true};
  }
  return std::nullopt;
}

// One that gives a type or a length, and so cannot wait for a function's caller.
StatusOr<const tf::AttrValue*> TypingAttr(const AttrProtoMap& attrs, const std::string& name) {
  const tf::AttrValue& value = attrs.at(name);
  if (!value.has_placeholder()) return &value;
  return InvalidArgument("attribute '", name, "' gives a type or a length, and so may not be the ",
                         "placeholder $", value.placeholder());
}

}  // namespace

int ListSize(const tf::AttrValue::ListValue& list, AttrKind kind) {
  const int sizes[kAttrKindCount] = {list.s_size(),      list.i_size(),    list.f_size(),
                                     list.b_size(),      list.type_size(), list.shape_size(),
                                     list.tensor_size(), list.func_size()};
  return sizes[static_cast<int>(kind)];
}

const std::string* FindPlaceholder(const AttrProtoMap& attrs) {
  for (const auto& [name, value] : attrs) {
    const auto is_open = [](const tf::NameAttrList& function) {
      return FindPlaceholder(function.attr()) != nullptr;
    };
    if (value.has_placeholder() || is_open(value.func()) ||
        std::ranges::any_of(value.list().func(), is_open)) {
      return &name;
    }
  }
  return nullptr;
}

std::optional<AttrType> TypeOfAttr(const tf::AttrValue& value) {
  switch (value.value_case()) {
    case tf::AttrValue::kS:
      return AttrType{AttrKind::kString};
    case tf::AttrValue::kI:
      return AttrType{AttrKind::kInt};
    case tf::AttrValue::kF:
      return AttrType{AttrKind::kFloat};
    case tf::AttrValue::kB:
      return AttrType{AttrKind::kBool};
    case tf::AttrValue::kType:
      return AttrType{AttrKind::kType};
    case tf::AttrValue::kShape:
      return AttrType{AttrKind::kShape};
    case tf::AttrValue::kTensor:
      return AttrType{AttrKind::kTensor};
    case tf::AttrValue::kFunc:
      return AttrType{AttrKind::kFunction};
    default:
      return TypeOfList(value.list());
  }
}

Status RequireAttrType(const std::string& name, const tf::AttrValue& value, AttrType type) {
  const std::optional<AttrType> actual = TypeOfAttr(value);
  if (actual ? *actual == type : type.is_list && value.has_list()) return OkStatus();
  return InvalidArgument("attribute '", name, "' is not of type ", type.ToString(),
                         actual ? ", but " + actual->ToString() : "");
}

Status CompleteAttrs(const OpSchema& schema, AttrProtoMap& attrs) {
  for (const AttrSchema& attr : schema.attrs) {
    if (!attrs.contains(attr.name)) {
      if (!attr.default_value) return InvalidArgument("attribute '", attr.name, "' is missing");
      EncodeAttr(*attr.default_value, attrs[attr.name]);  // A function's may have any type.
    }
    tf::AttrValue& value = attrs[attr.name];
    if (value.has_placeholder()) continue;
    // Early releases wrote an empty list as no value at all.
    if (attr.type.is_list && value.value_case() == tf::AttrValue::VALUE_NOT_SET) {
      value.mutable_list();
    }
    EAGERD_RETURN_IF_ERROR(RequireAttrType(attr.name, value, attr.type));
  }
  return OkStatus();
}

StatusOr<int> ArgLength(const OpSchema& schema, const ArgSchema& arg, const AttrProtoMap& attrs) {
  const bool has_type_list = schema.HasTypeList(arg);
  const std::string& name = has_type_list ? arg.type.attr : arg.length_attr;
  if (name.empty()) return 1;
  EAGERD_ASSIGN_OR_RETURN(const tf::AttrValue* value, TypingAttr(attrs, name));
  const int64_t length = has_type_list ? value->list().type_size() : value->i();
  if (length >= 0 && length <= kMaxListLength) return static_cast<int>(length);
  return InvalidArgument("attribute '", name, "' gives a list the length ", length,
                         ", which is not in [0, ", kMaxListLength, "]");
}

StatusOr<std::vector<ValueType>> ArgTypes(const OpSchema& schema,
                                          const std::vector<ArgSchema>& args,
                                          const AttrProtoMap& attrs) {
  std::vector<ValueType> types;
  for (const ArgSchema& arg : args) {
    EAGERD_ASSIGN_OR_RETURN(const int length, ArgLength(schema, arg, attrs));
    if (types.size() + length > kMaxListLength) {
      return InvalidArgument("an op may have at most ", kMaxListLength, " inputs or outputs");
    }
    if (arg.type.attr.empty()) {
      types.insert(types.end(), length, {arg.type.fixed, arg.is_ref});
      continue;
    }
    EAGERD_ASSIGN_OR_RETURN(const tf::AttrValue* type, TypingAttr(attrs, arg.type.attr));
    for (int i = 0; i < length; ++i) {
      const int number = type->has_list() ? type->list().type(i) : type->type();
      if (number <= 0 || number >= kRefTypeOffset) {
        return InvalidArgument("attribute '", arg.type.attr, "' holds ", number,
                               ", which is no type of element");
      }
      types.push_back({static_cast<DType>(number), arg.is_ref});
    }
  }
  return types;
}

std::string NameOf(ValueType type) {
  return Cat(type.is_ref ? "a reference to " : "", NameOf(type.dtype));
}

}  // namespace eagerd
