#include "runtime/ops/schema.h"

namespace eagerd {

const AttrSchema* OpSchema::FindAttr(std::string_view attr_name) const {
  for (const AttrSchema& attr : attrs) {
    if (attr.name == attr_name) return &attr;
  }
  return nullptr;
}

bool OpSchema::HasTypeList(const ArgSchema& arg) const {
  const AttrSchema* attr = FindAttr(arg.type.attr);
  return attr != nullptr && attr->type.is_list;
}

SchemaBuilder& SchemaBuilder::Input(const char* name, const ArgType& type,
                                    const char* length_attr) {
  schema_.inputs.push_back({name, type, length_attr});
  return *this;
}

SchemaBuilder& SchemaBuilder::HostInput(const char* name, const ArgType& type,
                                        const char* length_attr) {
  schema_.inputs.push_back({name, type, length_attr, /*on_host=*/true});
  return *this;
}

SchemaBuilder& SchemaBuilder::Output(const char* name, const ArgType& type,
                                     const char* length_attr) {
  schema_.outputs.push_back({name, type, length_attr});
  return *this;
}

SchemaBuilder& SchemaBuilder::RefInput(const char* name, const ArgType& type,
                                       const char* length_attr) {
  schema_.inputs.push_back({name, type, length_attr, /*on_host=*/false, /*is_ref=*/true});
  return *this;
}

SchemaBuilder& SchemaBuilder::RefOutput(const char* name, const ArgType& type) {
  schema_.outputs.push_back({name, type, "", /*on_host=*/false, /*is_ref=*/true});
  return *this;
}

SchemaBuilder& SchemaBuilder::Attr(const char* name, AttrType type) {
  AttrSchema& attr = schema_.attrs.emplace_back();
  attr.name = name;
  attr.type = type;
  return *this;
}

template <typename T>
SchemaBuilder& SchemaBuilder::AttrWithDefault(const char* name, AttrType type,
                                              std::optional<T> value) {
  Attr(name, type);
  return value ? Default(*std::move(value)) : *this;
}

SchemaBuilder& SchemaBuilder::TypeAttr(const char* name, DTypeSet allowed,
                                       std::optional<DType> value) {
  AttrWithDefault(name, {AttrKind::kType}, value);
  schema_.attrs.back().allowed_types = allowed;
  return *this;
}

SchemaBuilder& SchemaBuilder::TypeListAttr(const char* name, int64_t minimum_length) {
  return Attr(name, {AttrKind::kType, true}).AtLeast(minimum_length);
}

SchemaBuilder& SchemaBuilder::BoolAttr(const char* name, std::optional<bool> value) {
  return AttrWithDefault(name, {AttrKind::kBool}, value);
}

SchemaBuilder& SchemaBuilder::IntAttr(const char* name, std::optional<int64_t> value) {
  return AttrWithDefault(name, {AttrKind::kInt}, value);
}

SchemaBuilder& SchemaBuilder::FloatAttr(const char* name, std::optional<float> value) {
  return AttrWithDefault(name, {AttrKind::kFloat}, value);
}

SchemaBuilder& SchemaBuilder::StringAttr(const char* name, const char* value) {
  Attr(name, {AttrKind::kString});
  return value != nullptr ? Default(std::string(value)) : *this;
}

SchemaBuilder& SchemaBuilder::IntListAttr(const char* name,
                                          std::optional<std::vector<int64_t>> value) {
  return AttrWithDefault(name, {AttrKind::kInt, true}, std::move(value));
}

SchemaBuilder& SchemaBuilder::Default(AttrValue value) {
  schema_.attrs.back().default_value = std::move(value);
  return *this;
}

SchemaBuilder& SchemaBuilder::AtLeast(int64_t minimum) {
  schema_.attrs.back().minimum = minimum;
  return *this;
}

SchemaBuilder& SchemaBuilder::OneOf(std::initializer_list<const char*> choices) {
  schema_.attrs.back().allowed_strings.assign(choices.begin(), choices.end());
  return *this;
}

SchemaBuilder& SchemaBuilder::Stateful() {
  schema_.is_stateful = true;
  return *this;
}

SchemaBuilder& SchemaBuilder::Extension() {
  schema_.is_extension = true;
  return *this;
}

SchemaBuilder& SchemaBuilder::SpansDevices() {
  schema_.spans_devices = true;
  return *this;
}

SchemaBuilder& SchemaBuilder::Infer(ShapeFunction function) {
  schema_.shape_function = function;
  return *this;
}

}  // namespace eagerd
