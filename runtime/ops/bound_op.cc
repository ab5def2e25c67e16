#include "runtime/ops/bound_op.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "runtime/ops/frontend_attributes.h"
#include "runtime/ops/type_text.h"

namespace eagerd {
namespace {

// The attribute that gives the length of `arg`; empty for a single tensor.
std::string_view LengthAttr(const OpSchema& schema, const ArgSchema& arg) {
  return schema.HasTypeList(arg) ? arg.type.attr : arg.length_attr;
}

// Lists of unknown length share the inputs that the other arguments leave.
StatusOr<size_t> LengthOfOpenLists(const OpSchema& schema, const AttrMap& attrs, size_t inputs) {
  size_t taken = 0;
  size_t open_lists = 0;
  for (const ArgSchema& arg : schema.inputs) {
    const std::string_view length_attr = LengthAttr(schema, arg);
    if (!length_attr.empty() && attrs.Find(length_attr) == nullptr) {
      ++open_lists;
    } else {
      EAGERD_ASSIGN_OR_RETURN(const int length, ArgLength(schema, arg, attrs));
      taken += length;
    }
  }
  if (open_lists == 0 ? inputs != taken : inputs < taken || (inputs - taken) % open_lists != 0) {
    return InvalidArgument("expected ", open_lists == 0 ? "" : "at least ", taken,
                           " inputs, but got ", inputs);
  }
  return open_lists == 0 ? 0 : (inputs - taken) / open_lists;
}

Status InferAttrs(const OpSchema& schema, absl::Span<const DType> types, AttrMap& attrs) {
  EAGERD_ASSIGN_OR_RETURN(const size_t open_length, LengthOfOpenLists(schema, attrs, types.size()));
  for (const ArgSchema& arg : schema.inputs) {
    if (!arg.length_attr.empty() && attrs.Find(arg.length_attr) == nullptr) {
      attrs.Set(arg.length_attr, static_cast<int64_t>(open_length));
    }
    if (!arg.type.attr.empty() && attrs.Find(arg.type.attr) == nullptr) {
      if (schema.HasTypeList(arg)) {
        const auto list = types.subspan(0, open_length);
        attrs.Set(arg.type.attr, std::vector<DType>(list.begin(), list.end()));
      } else if (!types.empty() && ArgLength(schema, arg, attrs).value_or(0) > 0) {
        attrs.Set(arg.type.attr, types.front());
      }
    }
    EAGERD_ASSIGN_OR_RETURN(const int length, ArgLength(schema, arg, attrs));
    types.remove_prefix(std::min<size_t>(length, types.size()));
  }
  return OkStatus();
}

Status CheckAllowed(const AttrSchema& attr, DType dtype) {
  if (attr.allowed_types.contains(dtype)) return OkStatus();
  return InvalidArgument("attribute '", attr.name, "' is ", NameOf(dtype),
                         ", which is not one of: ", attr.allowed_types.ToString());
}

Status CheckAttr(const AttrSchema& attr, const AttrValue& value) {
  if (TypeOf(value) != attr.type) {
    return InvalidArgument("attribute '", attr.name, "' must have type ", attr.type.ToString(),
                           ", not ", TypeOf(value).ToString());
  }
  if (const auto* dtype = std::get_if<DType>(&value)) return CheckAllowed(attr, *dtype);
  if (const auto* dtypes = std::get_if<std::vector<DType>>(&value)) {
    for (DType dtype : *dtypes) EAGERD_RETURN_IF_ERROR(CheckAllowed(attr, dtype));
  }
  const std::vector<std::string>& choices = attr.allowed_strings;
  if (const auto* text = std::get_if<std::string>(&value);
      text != nullptr && !choices.empty() &&
      std::count(choices.begin(), choices.end(), *text) == 0) {
    return InvalidArgument("attribute '", attr.name, "' is \"", *text,
                           "\", which is not one of: ", absl::StrJoin(choices, ", "));
  }
  if (attr.minimum) {
    const auto* number = std::get_if<int64_t>(&value);
    const int64_t actual = number != nullptr ? *number : static_cast<int64_t>(LengthOf(value));
    if (actual < *attr.minimum) {
      return InvalidArgument(number != nullptr ? "" : "the length of ", "attribute '", attr.name,
                             "' is ", actual, ", but must be at least ", *attr.minimum);
    }
  }
  return OkStatus();
}

// TensorFlow's code depends on whether an argument's type or length needs the attribute.
Status MissingAttr(const OpSchema& schema, std::string_view name) {
  const auto needs_it = [name](const ArgSchema& arg) {
    return arg.type.attr == name || arg.length_attr == name;
  };
  const bool shapes_signature = std::any_of(schema.inputs.begin(), schema.inputs.end(), needs_it) ||
                                std::any_of(schema.outputs.begin(), schema.outputs.end(), needs_it);
  return {shapes_signature ? absl::StatusCode::kNotFound : absl::StatusCode::kInvalidArgument,
          Cat("attribute '", name, "' is missing")};
}

Status CompleteAttrs(const OpSchema& schema, AttrMap& attrs) {
  for (const AttrSchema& attr : schema.attrs) {
    const AttrValue* value = attrs.Find(attr.name);
    if (value == nullptr) {
      if (!attr.default_value) return MissingAttr(schema, attr.name);
      attrs.Set(attr.name, *attr.default_value);
    } else if (attr.type.is_list && LengthOf(*value) == 0) {
      // An empty list has no element type on the wire.
      attrs.Set(attr.name, EmptyList(attr.type.kind));
    }
    EAGERD_RETURN_IF_ERROR(CheckAttr(attr, *attrs.Find(attr.name)));
  }
  return OkStatus();
}

StatusOr<std::vector<Operand>> Flatten(const OpSchema& schema, const std::vector<ArgSchema>& args,
                                       const AttrMap& attrs) {
  std::vector<Operand> operands;
  for (const ArgSchema& arg : args) {
    EAGERD_ASSIGN_OR_RETURN(const int length, ArgLength(schema, arg, attrs));
    if (operands.size() + length > kMaxListLength) {
      return InvalidArgument("an op may have at most ", kMaxListLength, " inputs or outputs");
    }
    const AttrValue* type = arg.type.attr.empty() ? nullptr : attrs.Find(arg.type.attr);
    if (const auto* list = std::get_if<std::vector<DType>>(type)) {
      for (DType dtype : *list) operands.push_back({dtype, &arg});
    } else {
      const DType dtype = type != nullptr ? std::get<DType>(*type) : arg.type.fixed;
      operands.insert(operands.end(), length, {dtype, &arg});
    }
  }
  return operands;
}

Status CheckInputTypes(const std::vector<Operand>& inputs, absl::Span<const DType> types) {
  if (inputs.size() != types.size()) {
    return InvalidArgument("expected ", inputs.size(), " inputs, but got ", types.size());
  }
  for (size_t i = 0; i < types.size(); ++i) {
    if (types[i] != inputs[i].dtype) {
      return InvalidArgument("input ", i, " ('", inputs[i].arg->name, "') must be ",
                             NameOf(inputs[i].dtype), ", but is ", NameOf(types[i]));
    }
  }
  return OkStatus();
}

}  // namespace

StatusOr<int> ArgLength(const OpSchema& schema, const ArgSchema& arg, const AttrMap& attrs) {
  const std::string_view name = LengthAttr(schema, arg);
  if (name.empty()) return 1;
  const AttrValue* value = attrs.Find(name);
  if (value == nullptr) return MissingAttr(schema, name);
  if (schema.HasTypeList(arg)) return static_cast<int>(LengthOf(*value));
  const auto* length = std::get_if<int64_t>(value);
  if (length == nullptr || *length < 0 || *length > kMaxListLength) {
    return InvalidArgument("attribute '", name, "' must be an int in [0, ", kMaxListLength, "]");
  }
  return static_cast<int>(*length);
}

std::string BoundOp::DescribeTypes() const { return eagerd::DescribeTypes(name(), attrs_); }

StatusOr<BoundOp> BoundOp::Bind(const OpSchema& schema, AttrMap attrs,
                                absl::Span<const DType> input_types) {
  BoundOp op(schema, std::move(attrs));
  const Status status = [&]() -> Status {
    EAGERD_RETURN_IF_ERROR(InferAttrs(schema, input_types, op.attrs_));
    EAGERD_RETURN_IF_ERROR(CompleteAttrs(schema, op.attrs_));
    EAGERD_ASSIGN_OR_RETURN(op.inputs_, Flatten(schema, schema.inputs, op.attrs_));
    EAGERD_ASSIGN_OR_RETURN(op.outputs_, Flatten(schema, schema.outputs, op.attrs_));
    EAGERD_RETURN_IF_ERROR(CheckFrontendAttributes(op));
    return CheckInputTypes(op.inputs_, input_types);
  }();
  if (!status.ok()) return Annotate(status, schema.name);
  return op;
}

}  // namespace eagerd
