// Describing and adding operations.
#include "client/c_api/graph_objects.h"
#include "client/c_api/objects.h"
#include "client/graph/node_builder.h"
#include "runtime/core/tensor_encoding.h"

struct TF_OperationDescription {
  eagerd::NodeBuilder builder;
};

namespace eagerd {
namespace {

// A failure also spoils the operation, since most of these calls have no status.
template <typename Body>
void Describe(TF_OperationDescription* desc, TF_Status* status, Body body) noexcept {
  const auto describe = [&]() -> Status {
    EAGERD_REQUIRE_ARGUMENT(desc);
    return body(desc->builder);
  };
  Status outcome;
  try {
    outcome = describe();
  } catch (...) {
    outcome = CurrentException();
  }
  Report(outcome, status);
  if (desc != nullptr) desc->builder.Spoil(outcome);
}

// `fill` returns a Status, or nothing if it cannot fail.
template <typename Fill, typename... Arguments>
Status Call(Fill& fill, Arguments&&... arguments) {
  if constexpr (std::is_void_v<decltype(fill(arguments...))>) {
    fill(arguments...);
    return OkStatus();
  } else {
    return fill(arguments...);
  }
}

template <typename Fill>
void SetAttr(TF_OperationDescription* desc, const char* attr_name, TF_Status* status,
             Fill fill) noexcept {
  Describe(desc, status, [&](NodeBuilder& builder) -> Status {
    EAGERD_REQUIRE_ARGUMENT(attr_name);
    tf::AttrValue value;
    EAGERD_RETURN_IF_ERROR(Annotate(Call(fill, value), Cat("attribute '", attr_name, "'")));
    builder.SetAttr(attr_name, std::move(value));
    return OkStatus();
  });
}

// Calls `add(list, i)` for each element.
template <typename Add>
void SetListAttr(TF_OperationDescription* desc, const char* attr_name, const void* values,
                 int count, TF_Status* status, Add add) noexcept {
  SetAttr(desc, attr_name, status, [&](tf::AttrValue& value) -> Status {
    EAGERD_RETURN_IF_ERROR(ArrayArgument(static_cast<const char*>(values), count).status());
    tf::AttrValue::ListValue& list = *value.mutable_list();
    for (int i = 0; i < count; ++i) EAGERD_RETURN_IF_ERROR(Call(add, list, i));
    return OkStatus();
  });
}

Status ReadString(const void* bytes, size_t length, std::string& text) {
  EAGERD_ASSIGN_OR_RETURN(text, StringArgument(bytes, length));
  return OkStatus();
}

Status ReadShape(const int64_t* dims, int num_dims, tf::TensorShapeProto& proto) {
  EAGERD_ASSIGN_OR_RETURN(const PartialShape shape, PartialShapeArgument(dims, num_dims));
  ShapeToProto(shape, proto);
  return OkStatus();
}

Status ReadTensor(const TF_Tensor* tensor, tf::TensorProto& proto) {
  EAGERD_REQUIRE_ARGUMENT(tensor);
  EAGERD_ASSIGN_OR_RETURN(const Tensor value, ImportTensor(*tensor));
  TensorToProto(value, proto);
  return OkStatus();
}

}  // namespace

extern "C" {

TF_OperationDescription* TF_NewOperation(TF_Graph* graph, const char* op_type,
                                         const char* oper_name) {
  if (graph == nullptr) return nullptr;
  return GuardPointer<TF_OperationDescription>(nullptr, [&] {
    return new TF_OperationDescription{
        {*graph, op_type != nullptr ? op_type : "", oper_name != nullptr ? oper_name : ""}};
  });
}

TF_Operation* TF_FinishOperation(TF_OperationDescription* desc, TF_Status* status) {
  const std::unique_ptr<TF_OperationDescription> owned(desc);
  return Wrap(GuardPointer<Node>(status, [&]() -> StatusOr<Node*> {
    EAGERD_REQUIRE_ARGUMENT(desc);
    const auto lock = desc->builder.graph().Lock();
    return std::move(desc->builder).Finish();
  }));
}

// A program cannot take the lock that these expect it to hold.
TF_OperationDescription* TF_NewOperationLocked(TF_Graph* graph, const char* op_type,
                                               const char* oper_name) {
  return TF_NewOperation(graph, op_type, oper_name);
}

TF_Operation* TF_FinishOperationLocked(TF_OperationDescription* desc, TF_Status* status) {
  return TF_FinishOperation(desc, status);
}

void TF_AddInput(TF_OperationDescription* desc, TF_Output input) {
  Describe(desc, nullptr, [&](NodeBuilder& builder) {
    builder.AddInput(Unwrap(input));
    return OkStatus();
  });
}

void TF_AddInputList(TF_OperationDescription* desc, const TF_Output* inputs, int num_inputs) {
  Describe(desc, nullptr, [&](NodeBuilder& builder) -> Status {
    EAGERD_ASSIGN_OR_RETURN(const auto array, ArrayArgument(inputs, num_inputs));
    std::vector<Output> list;
    for (const TF_Output input : array) list.push_back(Unwrap(input));
    builder.AddInputList(list);
    return OkStatus();
  });
}

void TF_AddControlInput(TF_OperationDescription* desc, TF_Operation* input) {
  Describe(desc, nullptr, [&](NodeBuilder& builder) {
    builder.AddControlInput(Unwrap(input));
    return OkStatus();
  });
}

void TF_SetDevice(TF_OperationDescription* desc, const char* device) {
  Describe(desc, nullptr, [&](NodeBuilder& builder) {
    EAGERD_REQUIRE_ARGUMENT(device);
    builder.SetDevice(device);
    return OkStatus();
  });
}

void TF_ColocateWith(TF_OperationDescription* desc, TF_Operation* oper) {
  Describe(desc, nullptr, [&](NodeBuilder& builder) {
    builder.ColocateWith(Unwrap(oper));
    return OkStatus();
  });
}

void TF_SetAttrString(TF_OperationDescription* desc, const char* attr_name, const void* value,
                      size_t length) {
  SetAttr(desc, attr_name, nullptr,
          [&](auto& attr) { return ReadString(value, length, *attr.mutable_s()); });
}

void TF_SetAttrStringList(TF_OperationDescription* desc, const char* attr_name,
                          const void* const* values, const size_t* lengths, int num_values) {
  SetListAttr(desc, attr_name, lengths != nullptr ? values : nullptr, num_values, nullptr,
              [&](auto& list, int i) { return ReadString(values[i], lengths[i], *list.add_s()); });
}

void TF_SetAttrInt(TF_OperationDescription* desc, const char* attr_name, int64_t value) {
  SetAttr(desc, attr_name, nullptr, [&](auto& attr) { attr.set_i(value); });
}

void TF_SetAttrIntList(TF_OperationDescription* desc, const char* attr_name, const int64_t* values,
                       int num_values) {
  SetListAttr(desc, attr_name, values, num_values, nullptr,
              [&](auto& list, int i) { list.add_i(values[i]); });
}

void TF_SetAttrFloat(TF_OperationDescription* desc, const char* attr_name, float value) {
  SetAttr(desc, attr_name, nullptr, [&](auto& attr) { attr.set_f(value); });
}

void TF_SetAttrFloatList(TF_OperationDescription* desc, const char* attr_name, const float* values,
                         int num_values) {
  SetListAttr(desc, attr_name, values, num_values, nullptr,
              [&](auto& list, int i) { list.add_f(values[i]); });
}

void TF_SetAttrBool(TF_OperationDescription* desc, const char* attr_name, unsigned char value) {
  SetAttr(desc, attr_name, nullptr, [&](auto& attr) { attr.set_b(value != 0); });
}

void TF_SetAttrBoolList(TF_OperationDescription* desc, const char* attr_name,
                        const unsigned char* values, int num_values) {
  SetListAttr(desc, attr_name, values, num_values, nullptr,
              [&](auto& list, int i) { list.add_b(values[i] != 0); });
}

void TF_SetAttrType(TF_OperationDescription* desc, const char* attr_name, TF_DataType value) {
  SetAttr(desc, attr_name, nullptr,
          [&](auto& attr) { attr.set_type(static_cast<tf::DataType>(value)); });
}

void TF_SetAttrTypeList(TF_OperationDescription* desc, const char* attr_name,
                        const TF_DataType* values, int num_values) {
  SetListAttr(desc, attr_name, values, num_values, nullptr,
              [&](auto& list, int i) { list.add_type(static_cast<tf::DataType>(values[i])); });
}

void TF_SetAttrPlaceholder(TF_OperationDescription* desc, const char* attr_name,
                           const char* placeholder) {
  SetAttr(desc, attr_name, nullptr, [&](tf::AttrValue& attr) {
    EAGERD_REQUIRE_ARGUMENT(placeholder);
    attr.set_placeholder(placeholder);
    return OkStatus();
  });
}

void TF_SetAttrFuncName(TF_OperationDescription* desc, const char* attr_name, const char* name,
                        size_t length) {
  SetAttr(desc, attr_name, nullptr, [&](auto& attr) {
    return ReadString(name, length, *attr.mutable_func()->mutable_name());
  });
}

void TF_SetAttrShape(TF_OperationDescription* desc, const char* attr_name, const int64_t* dims,
                     int num_dims) {
  SetAttr(desc, attr_name, nullptr,
          [&](auto& attr) { return ReadShape(dims, num_dims, *attr.mutable_shape()); });
}

void TF_SetAttrShapeList(TF_OperationDescription* desc, const char* attr_name,
                         const int64_t* const* dims, const int* num_dims, int num_shapes) {
  SetListAttr(
      desc, attr_name, num_dims != nullptr ? dims : nullptr, num_shapes, nullptr,
      [&](auto& list, int i) { return ReadShape(dims[i], num_dims[i], *list.add_shape()); });
}

void TF_SetAttrTensor(TF_OperationDescription* desc, const char* attr_name, TF_Tensor* value,
                      TF_Status* status) {
  SetAttr(desc, attr_name, status,
          [&](auto& attr) { return ReadTensor(value, *attr.mutable_tensor()); });
}

void TF_SetAttrTensorList(TF_OperationDescription* desc, const char* attr_name,
                          TF_Tensor* const* values, int num_values, TF_Status* status) {
  SetListAttr(desc, attr_name, values, num_values, status,
              [&](auto& list, int i) { return ReadTensor(values[i], *list.add_tensor()); });
}

void TF_SetAttrTensorShapeProto(TF_OperationDescription* desc, const char* attr_name,
                                const void* proto, size_t length, TF_Status* status) {
  SetAttr(desc, attr_name, status, [&](auto& attr) {
    return ParseMessage(proto, length, "TensorShapeProto", *attr.mutable_shape());
  });
}

void TF_SetAttrTensorShapeProtoList(TF_OperationDescription* desc, const char* attr_name,
                                    const void* const* protos, const size_t* lengths,
                                    int num_shapes, TF_Status* status) {
  SetListAttr(desc, attr_name, lengths != nullptr ? protos : nullptr, num_shapes, status,
              [&](auto& list, int i) {
                return ParseMessage(protos[i], lengths[i], "TensorShapeProto", *list.add_shape());
              });
}

void TF_SetAttrValueProto(TF_OperationDescription* desc, const char* attr_name, const void* proto,
                          size_t length, TF_Status* status) {
  SetAttr(desc, attr_name, status,
          [&](auto& attr) { return ParseMessage(proto, length, "AttrValue", attr); });
}

}  // extern "C"
}  // namespace eagerd
