#include "runtime/ops/op_def.h"

#include "runtime/core/attr_encoding.h"

namespace eagerd {
namespace {

void ArgToProto(const OpSchema& schema, const ArgSchema& arg, tf::OpDef::ArgDef& def) {
  def.set_name(arg.name);
  def.set_type(static_cast<tf::DataType>(arg.type.fixed));
  def.set_number_attr(arg.length_attr);
  def.set_is_ref(arg.is_ref);
  *(schema.HasTypeList(arg) ? def.mutable_type_list_attr() : def.mutable_type_attr()) =
      arg.type.attr;
}

void AttrToProto(const AttrSchema& attr, tf::OpDef::AttrDef& def) {
  def.set_name(attr.name);
  def.set_type(attr.type.ToString());
  if (attr.default_value) EncodeAttr(*attr.default_value, *def.mutable_default_value());
  def.set_has_minimum(attr.minimum.has_value());
  def.set_minimum(attr.minimum.value_or(0));
  if (attr.allowed_types != kAllTypes) {
    EncodeAttr(attr.allowed_types.ToVector(), *def.mutable_allowed_values());
  } else if (!attr.allowed_strings.empty()) {
    EncodeAttr(attr.allowed_strings, *def.mutable_allowed_values());
  }
}

StatusOr<AttrType> ParseAttrType(const std::string& text) {
  for (int kind = 0; kind < kAttrKindCount; ++kind) {
    for (bool is_list : {false, true}) {
      const AttrType type = {static_cast<AttrKind>(kind), is_list};
      if (type.ToString() == text) return type;
    }
  }
  return InvalidArgument("'", text, "' is not an attribute type");
}

StatusOr<AttrSchema> AttrFromProto(const tf::OpDef::AttrDef& def, Allocator& allocator) {
  AttrSchema attr;
  attr.name = def.name();
  EAGERD_ASSIGN_OR_RETURN(attr.type, ParseAttrType(def.type()));
  if (def.has_default_value()) {
    EAGERD_ASSIGN_OR_RETURN(attr.default_value, AttrDecoder{allocator}.Decode(def.default_value()));
  }
  if (def.has_minimum()) attr.minimum = def.minimum();
  const tf::AttrValue::ListValue& allowed = def.allowed_values().list();
  attr.allowed_strings.assign(allowed.s().begin(), allowed.s().end());
  if (allowed.type_size() > 0) {
    DTypeSet types;
    for (int type : allowed.type()) types = types | DTypeSet{static_cast<DType>(type)};
    attr.allowed_types = types & kAllTypes;
  }
  return attr;
}

StatusOr<ArgSchema> ArgFromProto(const OpSchema& schema, const tf::OpDef::ArgDef& def) {
  const auto require = [&](const std::string& name, AttrType type) {
    const AttrSchema* attr = schema.FindAttr(name);
    if (name.empty() || (attr != nullptr && attr->type == type)) return OkStatus();
    return InvalidArgument("argument '", def.name(), "' needs an attribute '", name, "' of type ",
                           type.ToString());
  };
  EAGERD_RETURN_IF_ERROR(require(def.type_attr(), {AttrKind::kType}));
  EAGERD_RETURN_IF_ERROR(require(def.type_list_attr(), {AttrKind::kType, true}));
  EAGERD_RETURN_IF_ERROR(require(def.number_attr(), {AttrKind::kInt}));
  if (!def.type_list_attr().empty()) return ArgSchema{def.name(), def.type_list_attr()};
  if (!def.type_attr().empty()) return ArgSchema{def.name(), def.type_attr(), def.number_attr()};
  if (def.type() == tf::DT_INVALID)
    return InvalidArgument("argument '", def.name(), "' has no type");
  return ArgSchema{def.name(), static_cast<DType>(def.type()), def.number_attr()};
}

}  // namespace

void SchemaToOpDef(const OpSchema& schema, tf::OpDef& def) {
  def.set_name(schema.name);
  for (const ArgSchema& arg : schema.inputs) ArgToProto(schema, arg, *def.add_input_arg());
  for (const ArgSchema& arg : schema.outputs) ArgToProto(schema, arg, *def.add_output_arg());
  for (const AttrSchema& attr : schema.attrs) AttrToProto(attr, *def.add_attr());
  def.set_is_stateful(schema.is_stateful);
}

void SchemaToKernelDef(const OpSchema& schema, const std::string& device_type,
                       absl::FunctionRef<DTypeSet(const AttrSchema&)> types, tf::KernelDef& def) {
  def.set_op(schema.name);
  def.set_device_type(device_type);
  for (const AttrSchema& attr : schema.attrs) {
    if (attr.type != AttrType{AttrKind::kType}) continue;
    tf::KernelDef::AttrConstraint& constraint = *def.add_constraint();
    constraint.set_name(attr.name);
    EncodeAttr(types(attr).ToVector(), *constraint.mutable_allowed_values());
  }
  for (const ArgSchema& input : schema.inputs) {
    if (input.on_host) def.add_host_memory_arg(input.name);
  }
}

StatusOr<OpSchema> SchemaFromOpDef(const tf::OpDef& def, Allocator& allocator) {
  OpSchema schema;
  schema.name = def.name();
  schema.is_stateful = def.is_stateful();
  if (def.attr_size() > kMaxAttrs) return InvalidArgument("more than ", kMaxAttrs, " attributes");
  for (const tf::OpDef::AttrDef& attr_def : def.attr()) {
    if (attr_def.name().empty() || schema.FindAttr(attr_def.name()) != nullptr) {
      return InvalidArgument("attribute name '", attr_def.name(), "' is empty or used twice");
    }
    EAGERD_ASSIGN_OR_RETURN(AttrSchema attr, AttrFromProto(attr_def, allocator));
    schema.attrs.push_back(std::move(attr));
  }
  for (auto [defs, args] : {std::pair(&def.input_arg(), &schema.inputs),
                            std::pair(&def.output_arg(), &schema.outputs)}) {
    for (const tf::OpDef::ArgDef& arg_def : *defs) {
      EAGERD_ASSIGN_OR_RETURN(ArgSchema arg, ArgFromProto(schema, arg_def));
      args->push_back(std::move(arg));
    }
  }
  return schema;
}

}  // namespace eagerd
