// What an op is: its signature, and how to check a call of it. Client and worker share these.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/core/attr.h"

namespace eagerd {

class InferenceContext;

// Checks a call and sets the output shapes. Kernels rely on it for all their checks.
using ShapeFunction = Status (*)(InferenceContext&);

// An argument's type: a fixed one, or the name of the attribute that holds it. An attribute that
// is a list of types makes the argument a list.
struct ArgType {
  ArgType(DType fixed) : fixed(fixed) {}
  ArgType(const char* attr) : attr(attr) {}
  ArgType(std::string attr) : attr(std::move(attr)) {}

  DType fixed = DType::kInvalid;
  std::string attr;
};

struct ArgSchema {
  std::string name;
  ArgType type;
  std::string length_attr;  // Set for a list whose tensors have one type.
  bool on_host = false;     // The kernel reads its value on the host, whatever the device.
  bool is_ref = false;      // It is a reference variable itself, rather than its value.
};

struct AttrSchema {
  std::string name;
  AttrType type;
  std::optional<AttrValue> default_value;
  DTypeSet allowed_types = kAllTypes;
  std::vector<std::string> allowed_strings;  // Empty allows any.
  std::optional<int64_t> minimum;            // Of an int, or of a list's length.
};

// Names, order and defaults follow TensorFlow's op of the same name.
struct OpSchema {
  std::string name;
  std::vector<ArgSchema> inputs;
  std::vector<ArgSchema> outputs;
  std::vector<AttrSchema> attrs;
  bool is_stateful = false;
  // Null for a call of a function, which only running it can check.
  ShapeFunction shape_function = nullptr;
  bool is_extension = false;  // TensorFlow has no such op.
  // Its resources may lie on different devices and tasks, so it is placed as a call is.
  bool spans_devices = false;

  const AttrSchema* FindAttr(std::string_view attr_name) const;
  // Whether `arg` takes its length and types from a list of types.
  bool HasTypeList(const ArgSchema& arg) const;
};

// Fills in a schema that it does not own.
class SchemaBuilder {
 public:
  explicit SchemaBuilder(OpSchema& schema) : schema_(schema) {}

  SchemaBuilder& Input(const char* name, const ArgType& type, const char* length_attr = "");
  // An input that steers the op, such as a shape or an axis, and so stays in host memory.
  SchemaBuilder& HostInput(const char* name, const ArgType& type, const char* length_attr = "");
  SchemaBuilder& Output(const char* name, const ArgType& type, const char* length_attr = "");
  // An op with one of these runs only in a function.
  SchemaBuilder& RefInput(const char* name, const ArgType& type, const char* length_attr = "");
  SchemaBuilder& RefOutput(const char* name, const ArgType& type);

  // An attribute with no default value is required.
  SchemaBuilder& Attr(const char* name, AttrType type);
  SchemaBuilder& TypeAttr(const char* name, DTypeSet allowed, std::optional<DType> value = {});
  SchemaBuilder& TypeListAttr(const char* name, int64_t minimum_length);
  SchemaBuilder& BoolAttr(const char* name, std::optional<bool> value = {});
  SchemaBuilder& IntAttr(const char* name, std::optional<int64_t> value = {});
  SchemaBuilder& FloatAttr(const char* name, std::optional<float> value = {});
  SchemaBuilder& StringAttr(const char* name, const char* value = nullptr);
  SchemaBuilder& IntListAttr(const char* name, std::optional<std::vector<int64_t>> value = {});

  // These refine the attribute that was added last.
  SchemaBuilder& Default(AttrValue value);
  SchemaBuilder& AtLeast(int64_t minimum);
  SchemaBuilder& OneOf(std::initializer_list<const char*> choices);

  SchemaBuilder& Stateful();
  SchemaBuilder& Extension();
  SchemaBuilder& SpansDevices();
  SchemaBuilder& Infer(ShapeFunction function);

 private:
  template <typename T>
  SchemaBuilder& AttrWithDefault(const char* name, AttrType type, std::optional<T> value);

  OpSchema& schema_;
};

}  // namespace eagerd
