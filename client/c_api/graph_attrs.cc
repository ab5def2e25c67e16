// Reading the attributes of a graph's operations.
#include <algorithm>

#include "client/c_api/graph_objects.h"
#include "client/c_api/objects.h"
#include "client/graph/node_types.h"

namespace eagerd {
namespace {

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
constexpr auto kNotFound = absl::StatusCode::kNotFound;

// Calls `read` with the attribute, under the graph's lock. TensorFlow's code for one that is
// missing differs from function to function.
template <typename Reader>
void ReadAttr(TF_Operation* oper, const char* attr_name, std::optional<AttrType> type,
              absl::StatusCode if_missing, TF_Status* status, Reader read) noexcept {
  Guard(status, [&]() -> Status {
    EAGERD_REQUIRE_ARGUMENT(oper);
    EAGERD_REQUIRE_ARGUMENT(attr_name);
    const Node& node = *Unwrap(oper);
    const auto lock = node.graph().Lock();
    const tf::AttrValue* attr = node.FindAttr(attr_name);
    if (attr == nullptr) {
      return AtNode({if_missing, Cat("it has no attribute '", attr_name, "'")}, node.def());
    }
    if (type) EAGERD_RETURN_IF_ERROR(AtNode(RequireAttrType(attr_name, *attr, *type), node.def()));
    return AtNode(read(*attr), node.def());
  });
}

template <typename T, typename Field>
void ReadScalar(TF_Operation* oper, const char* attr_name, AttrKind kind, T* value,
                TF_Status* status, Field field) noexcept {
  ReadAttr(oper, attr_name, AttrType{kind}, kNotFound, status, [&](const tf::AttrValue& attr) {
    EAGERD_REQUIRE_ARGUMENT(value);
    *value = static_cast<T>(field(attr));
    return OkStatus();
  });
}

// The part of an output array that `count` values fill.
template <typename T>
StatusOr<absl::Span<T>> Room(T* values, int64_t capacity, int64_t count) {
  return ArrayArgument(values, std::min(capacity, count));
}

template <typename T, typename Field>
void ReadList(TF_Operation* oper, const char* attr_name, AttrKind kind, T* values, int capacity,
              TF_Status* status, Field field) noexcept {
  ReadAttr(oper, attr_name, AttrType{kind, true}, kInvalid, status,
           [&](const tf::AttrValue& attr) -> Status {
             const auto list = absl::MakeConstSpan(field(attr.list()));
             EAGERD_ASSIGN_OR_RETURN(const auto room, Room(values, capacity, list.size()));
             for (size_t i = 0; i < room.size(); ++i) room[i] = static_cast<T>(list[i]);
             return OkStatus();
           });
}

// Gives the caller an object for each of `protos`, or on failure none.
template <typename T, typename Protos, typename Make>
Status GiveAll(const Protos& protos, T** values, int capacity, void (*destroy)(T*), Make make) {
  EAGERD_ASSIGN_OR_RETURN(const auto room, Room(values, capacity, protos.size()));
  std::vector<std::unique_ptr<T, void (*)(T*)>> made;
  made.reserve(room.size());
  for (size_t i = 0; i < room.size(); ++i) {
    EAGERD_ASSIGN_OR_RETURN(T * object, make(protos[i]));
    made.emplace_back(object, destroy);
  }
  for (size_t i = 0; i < room.size(); ++i) room[i] = made[i].release();
  return OkStatus();
}

StatusOr<TF_AttrMetadata> MetadataOf(const Node& node, const char* name,
                                     const tf::AttrValue& attr) {
  if (attr.has_placeholder()) return TF_AttrMetadata{0, -1, TF_ATTR_PLACEHOLDER, -1};
  std::optional<AttrType> type = TypeOfAttr(attr);
  if (const AttrSchema* declared = node.schema() ? node.schema()->FindAttr(name) : nullptr) {
    type = declared->type;
  }
  if (!type) return InvalidArgument("attribute '", name, "' has no value to tell its type by");
  const bool is_function = type->kind == AttrKind::kFunction;
  TF_AttrMetadata metadata = {
      type->is_list, -1, is_function ? TF_ATTR_FUNC : static_cast<TF_AttrType>(type->kind), -1};
  if (attr.has_s()) metadata.total_size = std::ssize(attr.s());
  if (attr.has_shape() && !attr.shape().unknown_rank()) {
    metadata.total_size = attr.shape().dim_size();
  }
  if (!type->is_list) return metadata;
  const tf::AttrValue::ListValue& list = attr.list();
  metadata.list_size = ListSize(list, type->kind);
  if (type->kind == AttrKind::kString || type->kind == AttrKind::kShape) metadata.total_size = 0;
  for (const std::string& text : list.s()) metadata.total_size += std::ssize(text);
  for (const tf::TensorShapeProto& shape : list.shape()) metadata.total_size += shape.dim_size();
  return metadata;
}

StatusOr<std::string> AttrNameAt(TF_Operation* oper, int index) {
  EAGERD_REQUIRE_ARGUMENT(oper);
  const Node& node = *Unwrap(oper);
  const auto lock = node.graph().Lock();
  std::vector<std::string_view> names;
  for (const auto& [name, value] : node.def().attr()) names.push_back(name);
  if (index < 0 || index >= names.size()) {
    return AtNode(OutOfRange("there is no attribute ", index, " among its ", names.size()),
                  node.def());
  }
  std::ranges::nth_element(names, names.begin() + index);
  return std::string(names[index]);
}

Status TooLittleStorage(const char* attr_name) {
  return InvalidArgument("the storage is too small for attribute '", attr_name, "'");
}

}  // namespace

extern "C" {

TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* oper, const char* attr_name,
                                            TF_Status* status) {
  TF_AttrMetadata metadata = {0, -1, TF_ATTR_STRING, -1};
  ReadAttr(oper, attr_name, {}, kInvalid, status, [&](const tf::AttrValue& attr) -> Status {
    EAGERD_ASSIGN_OR_RETURN(metadata, MetadataOf(*Unwrap(oper), attr_name, attr));
    return OkStatus();
  });
  return metadata;
}

int TF_OperationGetNumAttrs(TF_Operation* oper) {
  if (oper == nullptr) return 0;
  const auto lock = Unwrap(oper)->graph().Lock();
  return Unwrap(oper)->def().attr_size();
}

int TF_OperationGetAttrNameLength(TF_Operation* oper, int index) {
  return Guard(nullptr, -1, [&]() -> StatusOr<int> {
    EAGERD_ASSIGN_OR_RETURN(const std::string name, AttrNameAt(oper, index));
    return static_cast<int>(name.size());
  });
}

void TF_OperationGetAttrName(TF_Operation* oper, int index, char* output, TF_Status* status) {
  Guard(status, [&]() -> Status {
    EAGERD_REQUIRE_ARGUMENT(output);
    EAGERD_ASSIGN_OR_RETURN(const std::string name, AttrNameAt(oper, index));
    std::ranges::copy(name, output);
    return OkStatus();
  });
}

void TF_OperationGetAttrString(TF_Operation* oper, const char* attr_name, void* value,
                               size_t capacity, TF_Status* status) {
  ReadAttr(oper, attr_name, AttrType{AttrKind::kString}, kInvalid, status,
           [&](const tf::AttrValue& attr) {
             if (capacity == 0 || attr.s().empty()) return OkStatus();
             EAGERD_REQUIRE_ARGUMENT(value);
             attr.s().copy(static_cast<char*>(value), capacity);
             return OkStatus();
           });
}

void TF_OperationGetAttrStringList(TF_Operation* oper, const char* attr_name, void** values,
                                   size_t* lengths, int capacity, void* storage,
                                   size_t storage_size, TF_Status* status) {
  ReadAttr(oper, attr_name, AttrType{AttrKind::kString, true}, kInvalid, status,
           [&](const tf::AttrValue& attr) -> Status {
             const auto& list = attr.list().s();
             EAGERD_ASSIGN_OR_RETURN(const auto room, Room(values, capacity, list.size()));
             EAGERD_RETURN_IF_ERROR(Room(lengths, capacity, list.size()).status());
             absl::Span<char> spare(static_cast<char*>(storage), storage ? storage_size : 0);
             for (size_t i = 0; i < room.size(); ++i) {
               if (list[i].size() > spare.size()) return TooLittleStorage(attr_name);
               room[i] = spare.data();
               lengths[i] = list[i].copy(spare.data(), spare.size());
               spare.remove_prefix(lengths[i]);
             }
             return OkStatus();
           });
}

void TF_OperationGetAttrInt(TF_Operation* oper, const char* attr_name, int64_t* value,
                            TF_Status* status) {
  ReadScalar(oper, attr_name, AttrKind::kInt, value, status, [](auto& attr) { return attr.i(); });
}

void TF_OperationGetAttrIntList(TF_Operation* oper, const char* attr_name, int64_t* values,
                                int capacity, TF_Status* status) {
  ReadList(
      oper, attr_name, AttrKind::kInt, values, capacity, status,
      [](auto& list) -> auto& { return list.i(); });
}

void TF_OperationGetAttrFloat(TF_Operation* oper, const char* attr_name, float* value,
                              TF_Status* status) {
  ReadScalar(oper, attr_name, AttrKind::kFloat, value, status, [](auto& attr) { return attr.f(); });
}

void TF_OperationGetAttrFloatList(TF_Operation* oper, const char* attr_name, float* values,
                                  int capacity, TF_Status* status) {
  ReadList(
      oper, attr_name, AttrKind::kFloat, values, capacity, status,
      [](auto& list) -> auto& { return list.f(); });
}

void TF_OperationGetAttrBool(TF_Operation* oper, const char* attr_name, unsigned char* value,
                             TF_Status* status) {
  ReadScalar(oper, attr_name, AttrKind::kBool, value, status, [](auto& attr) { return attr.b(); });
}

void TF_OperationGetAttrBoolList(TF_Operation* oper, const char* attr_name, unsigned char* values,
                                 int capacity, TF_Status* status) {
  ReadList(
      oper, attr_name, AttrKind::kBool, values, capacity, status,
      [](auto& list) -> auto& { return list.b(); });
}

void TF_OperationGetAttrType(TF_Operation* oper, const char* attr_name, TF_DataType* value,
                             TF_Status* status) {
  ReadScalar(oper, attr_name, AttrKind::kType, value, status,
             [](auto& attr) { return attr.type(); });
}

void TF_OperationGetAttrTypeList(TF_Operation* oper, const char* attr_name, TF_DataType* values,
                                 int capacity, TF_Status* status) {
  ReadList(
      oper, attr_name, AttrKind::kType, values, capacity, status,
      [](auto& list) -> auto& { return list.type(); });
}

void TF_OperationGetAttrShape(TF_Operation* oper, const char* attr_name, int64_t* dims,
                              int capacity, TF_Status* status) {
  ReadAttr(oper, attr_name, AttrType{AttrKind::kShape}, kNotFound, status,
           [&](const tf::AttrValue& attr) -> Status {
             // A program passes on the metadata's -1 for an unknown rank.
             EAGERD_ASSIGN_OR_RETURN(const auto room,
                                     Room(dims, std::max(capacity, 0), attr.shape().dim_size()));
             for (size_t i = 0; i < room.size(); ++i) room[i] = attr.shape().dim(i).size();
             return OkStatus();
           });
}

void TF_OperationGetAttrShapeList(TF_Operation* oper, const char* attr_name, int64_t** dims,
                                  int* num_dims, int capacity, int64_t* storage, int storage_size,
                                  TF_Status* status) {
  ReadAttr(oper, attr_name, AttrType{AttrKind::kShape, true}, kNotFound, status,
           [&](const tf::AttrValue& attr) -> Status {
             const auto& list = attr.list().shape();
             EAGERD_ASSIGN_OR_RETURN(const auto room, Room(dims, capacity, list.size()));
             EAGERD_RETURN_IF_ERROR(Room(num_dims, capacity, list.size()).status());
             absl::Span<int64_t> spare(storage, storage ? std::max(storage_size, 0) : 0);
             for (size_t i = 0; i < room.size(); ++i) {
               const int rank = list[i].dim_size();
               if (rank > spare.size()) return TooLittleStorage(attr_name);
               room[i] = spare.data();
               num_dims[i] = list[i].unknown_rank() ? -1 : rank;
               for (int axis = 0; axis < rank; ++axis) spare[axis] = list[i].dim(axis).size();
               spare.remove_prefix(rank);
             }
             return OkStatus();
           });
}

void TF_OperationGetAttrTensorShapeProto(TF_Operation* oper, const char* attr_name,
                                         TF_Buffer* value, TF_Status* status) {
  ReadAttr(oper, attr_name, AttrType{AttrKind::kShape}, kInvalid, status,
           [&](const tf::AttrValue& attr) { return FillBuffer(attr.shape(), value); });
}

void TF_OperationGetAttrTensorShapeProtoList(TF_Operation* oper, const char* attr_name,
                                             TF_Buffer** values, int capacity, TF_Status* status) {
  ReadAttr(oper, attr_name, AttrType{AttrKind::kShape, true}, kInvalid, status,
           [&](const tf::AttrValue& attr) {
             return GiveAll(attr.list().shape(), values, capacity, TF_DeleteBuffer, NewBuffer);
           });
}

void TF_OperationGetAttrTensor(TF_Operation* oper, const char* attr_name, TF_Tensor** value,
                               TF_Status* status) {
  if (value != nullptr) *value = nullptr;
  ReadAttr(oper, attr_name, AttrType{AttrKind::kTensor}, kNotFound, status,
           [&](const tf::AttrValue& attr) -> Status {
             EAGERD_REQUIRE_ARGUMENT(value);
             EAGERD_ASSIGN_OR_RETURN(*value, ExportTensor(attr.tensor()));
             return OkStatus();
           });
}

void TF_OperationGetAttrTensorList(TF_Operation* oper, const char* attr_name, TF_Tensor** values,
                                   int capacity, TF_Status* status) {
  ReadAttr(oper, attr_name, AttrType{AttrKind::kTensor, true}, kNotFound, status,
           [&](const tf::AttrValue& attr) {
             return GiveAll(attr.list().tensor(), values, capacity, TF_DeleteTensor,
                            [](const tf::TensorProto& proto) { return ExportTensor(proto); });
           });
}

void TF_OperationGetAttrValueProto(TF_Operation* oper, const char* attr_name, TF_Buffer* output,
                                   TF_Status* status) {
  ReadAttr(oper, attr_name, {}, kInvalid, status,
           [&](const tf::AttrValue& attr) { return FillBuffer(attr, output); });
}

}  // extern "C"
}  // namespace eagerd
