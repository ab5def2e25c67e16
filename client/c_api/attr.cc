#include "client/c_api/objects.h"
#include "runtime/core/tensor_encoding.h"

namespace eagerd {
namespace {

// Sets an attribute to the result of `make`. With no status to fill, a failure spoils the op.
template <typename Make>
void SetAttr(TFE_Op* op, const char* attr_name, TF_Status* status, Make make) noexcept {
  const auto set = [&]() -> Status {
    EAGERD_REQUIRE_ARGUMENT(op);
    EAGERD_REQUIRE_ARGUMENT(attr_name);
    StatusOr<AttrValue> value = make();
    if (!value.ok()) return Annotate(value.status(), Cat("attribute '", attr_name, "'"));
    op->operation.SetAttr(attr_name, *std::move(value));
    return OkStatus();
  };
  Status outcome;
  try {
    outcome = set();
  } catch (...) {
    outcome = CurrentException();
  }
  Report(outcome, status);
  if (status == nullptr && op != nullptr) op->operation.Spoil(outcome);
}

// Sets a list whose element i is `make(i)`, a T or a StatusOr<T>.
template <typename T, typename Make>
void SetListAttr(TFE_Op* op, const char* attr_name, const void* values, int count,
                 TF_Status* status, Make make) noexcept {
  SetAttr(op, attr_name, status, [&]() -> StatusOr<AttrValue> {
    EAGERD_RETURN_IF_ERROR(ArrayArgument(static_cast<const char*>(values), count).status());
    std::vector<T> list(count);
    for (int i = 0; i < count; ++i) {
      EAGERD_ASSIGN_OR_RETURN(list[i], StatusOr<T>(make(i)));
    }
    return list;
  });
}

StatusOr<FunctionRef> FunctionArgument(TFE_Op& op, const TFE_Op* value) {
  EAGERD_REQUIRE_ARGUMENT(value);
  constexpr int kMaxDepth = 16;
  const int depth = value->operation.attr_depth() + 1;
  if (depth > kMaxDepth) return InvalidArgument("functions nest more than ", kMaxDepth, " deep");
  op.operation.DeepenAttrs(depth);
  return FunctionRef{value->operation.schema()->name,
                     std::make_shared<AttrMap>(value->operation.attrs())};
}

// A copy, since the program may change its tensor while the op's plan lives on.
StatusOr<Tensor> TensorArgument(const TF_Tensor* tensor) {
  EAGERD_REQUIRE_ARGUMENT(tensor);
  EAGERD_ASSIGN_OR_RETURN(const Tensor shared, ImportTensor(*tensor));
  return shared.Clone();
}

StatusOr<TF_AttrType> AttrTypeOf(const OpSchema& schema, const char* attr_name,
                                 unsigned char* is_list) {
  EAGERD_REQUIRE_ARGUMENT(attr_name);
  const AttrSchema* attr = schema.FindAttr(attr_name);
  // Every function takes these two, and ignores them.
  const std::string_view name = attr_name;
  const bool is_call_option =
      schema.shape_function == nullptr && (name == "executor_type" || name == "config_proto");
  if (attr == nullptr && !is_call_option)
    return InvalidArgument(schema.name, " has no attribute '", name, "'");
  const AttrType type = attr != nullptr ? attr->type : AttrType{AttrKind::kString};
  if (is_list != nullptr) *is_list = type.is_list;
  return type.kind == AttrKind::kFunction ? TF_ATTR_FUNC : static_cast<TF_AttrType>(type.kind);
}

}  // namespace

extern "C" {

TF_AttrType TFE_OpGetAttrType(TFE_Op* op, const char* attr_name, unsigned char* is_list,
                              TF_Status* status) {
  return Guard(status, TF_ATTR_INT, [&]() -> StatusOr<TF_AttrType> {
    EAGERD_REQUIRE_ARGUMENT(op);
    return AttrTypeOf(*op->operation.schema(), attr_name, is_list);
  });
}

TF_AttrType TFE_OpNameGetAttrType(TFE_Context* context, const char* op_name, const char* attr_name,
                                  unsigned char* is_list, TF_Status* status) {
  const std::unique_ptr<TFE_Op> op(TFE_NewOp(context, op_name, status));
  return op != nullptr ? TFE_OpGetAttrType(op.get(), attr_name, is_list, status) : TF_ATTR_INT;
}

void TFE_OpSetAttrString(TFE_Op* op, const char* attr_name, const void* value, size_t length) {
  SetAttr(op, attr_name, nullptr, [&] { return StringArgument(value, length); });
}

void TFE_OpSetAttrInt(TFE_Op* op, const char* attr_name, int64_t value) {
  SetAttr(op, attr_name, nullptr, [&] { return AttrValue(value); });
}

void TFE_OpSetAttrFloat(TFE_Op* op, const char* attr_name, float value) {
  SetAttr(op, attr_name, nullptr, [&] { return AttrValue(value); });
}

void TFE_OpSetAttrBool(TFE_Op* op, const char* attr_name, unsigned char value) {
  SetAttr(op, attr_name, nullptr, [&] { return AttrValue(value != 0); });
}

void TFE_OpSetAttrType(TFE_Op* op, const char* attr_name, TF_DataType value) {
  SetAttr(op, attr_name, nullptr, [&] { return AttrValue(static_cast<DType>(value)); });
}

void TFE_OpSetAttrShape(TFE_Op* op, const char* attr_name, const int64_t* dims, int num_dims,
                        TF_Status* status) {
  SetAttr(op, attr_name, status, [&] { return PartialShapeArgument(dims, num_dims); });
}

void TFE_OpSetAttrTensor(TFE_Op* op, const char* attr_name, TF_Tensor* tensor, TF_Status* status) {
  SetAttr(op, attr_name, status, [&] { return TensorArgument(tensor); });
}

void TFE_OpSetAttrFunction(TFE_Op* op, const char* attr_name, const TFE_Op* value) {
  SetAttr(op, attr_name, nullptr, [&] { return FunctionArgument(*op, value); });
}

void TFE_OpSetAttrFunctionName(TFE_Op* op, const char* attr_name, const char* name, size_t length) {
  SetAttr(op, attr_name, nullptr, [&]() -> StatusOr<AttrValue> {
    EAGERD_ASSIGN_OR_RETURN(std::string function, StringArgument(name, length));
    return FunctionRef{std::move(function)};
  });
}

void TFE_OpSetAttrStringList(TFE_Op* op, const char* attr_name, const void* const* values,
                             const size_t* lengths, int num_values) {
  SetListAttr<std::string>(op, attr_name, lengths != nullptr ? values : nullptr, num_values,
                           nullptr, [&](int i) { return StringArgument(values[i], lengths[i]); });
}

void TFE_OpSetAttrIntList(TFE_Op* op, const char* attr_name, const int64_t* values,
                          int num_values) {
  SetListAttr<int64_t>(op, attr_name, values, num_values, nullptr,
                       [&](int i) { return values[i]; });
}

void TFE_OpSetAttrFloatList(TFE_Op* op, const char* attr_name, const float* values,
                            int num_values) {
  SetListAttr<float>(op, attr_name, values, num_values, nullptr, [&](int i) { return values[i]; });
}

void TFE_OpSetAttrBoolList(TFE_Op* op, const char* attr_name, const unsigned char* values,
                           int num_values) {
  SetListAttr<bool>(op, attr_name, values, num_values, nullptr,
                    [&](int i) { return values[i] != 0; });
}

void TFE_OpSetAttrTypeList(TFE_Op* op, const char* attr_name, const TF_DataType* values,
                           int num_values) {
  SetListAttr<DType>(op, attr_name, values, num_values, nullptr,
                     [&](int i) { return static_cast<DType>(values[i]); });
}

void TFE_OpSetAttrShapeList(TFE_Op* op, const char* attr_name, const int64_t** dims,
                            const int* num_dims, int num_values, TF_Status* status) {
  SetListAttr<PartialShape>(op, attr_name, num_dims != nullptr ? dims : nullptr, num_values, status,
                            [&](int i) { return PartialShapeArgument(dims[i], num_dims[i]); });
}

void TFE_OpSetAttrFunctionList(TFE_Op* op, const char* attr_name, const TFE_Op** values,
                               int num_values) {
  SetListAttr<FunctionRef>(op, attr_name, values, num_values, nullptr,
                           [&](int i) { return FunctionArgument(*op, values[i]); });
}

}  // extern "C"
}  // namespace eagerd
