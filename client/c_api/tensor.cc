#include <cstring>

#include "client/c_api/objects.h"
#include "runtime/core/tensor_encoding.h"

namespace eagerd {
namespace {

using Deallocator = void (*)(void*, size_t, void*);

// Memory that the program gave us.
class ForeignBuffer final : public Buffer {
 public:
  ForeignBuffer(void* data, size_t size, Deallocator deallocator, void* argument)
      : Buffer(data, size), deallocator_(deallocator), argument_(argument) {}
  ~ForeignBuffer() override {
    if (deallocator_ != nullptr) deallocator_(data(), size(), argument_);
  }

 private:
  Deallocator deallocator_;
  void* argument_;
};

class TStringBuffer final : public Buffer {
 public:
  explicit TStringBuffer(std::shared_ptr<Buffer> storage)
      : Buffer(storage->data(), storage->size()), storage_(std::move(storage)) {
    for (TF_TString& string : strings()) TF_StringInit(&string);
  }
  ~TStringBuffer() override {
    for (TF_TString& string : strings()) TF_StringDealloc(&string);
  }
  absl::Span<TF_TString> strings() const {
    return {static_cast<TF_TString*>(data()), size() / sizeof(TF_TString)};
  }

 private:
  std::shared_ptr<Buffer> storage_;
};

class ResourceBuffer final : public Buffer {
 public:
  explicit ResourceBuffer(HandlePtr handle) : Buffer(nullptr, 0), handle_(std::move(handle)) {}
  TensorHandle* handle() const { return handle_.get(); }

 private:
  HandlePtr handle_;
};

bool IsAligned(const void* data) { return reinterpret_cast<uintptr_t>(data) % kHostAlignment == 0; }

StatusOr<Shape> ShapeArgument(const int64_t* dims, int num_dims) {
  EAGERD_ASSIGN_OR_RETURN(const DimSpan sizes, ArrayArgument(dims, num_dims));
  return Shape::Create(sizes);
}

bool Holds(size_t bytes, const Shape& shape, size_t element_size) {
  return element_size == 0 || static_cast<size_t>(shape.num_elements()) <= bytes / element_size;
}

StatusOr<TF_Tensor*> NewTensor(TF_DataType dtype, const int64_t* dims, int num_dims,
                               std::shared_ptr<Buffer> buffer) {
  EAGERD_ASSIGN_OR_RETURN(Shape shape, ShapeArgument(dims, num_dims));
  const size_t length = buffer->size();
  if (!Holds(length, shape, TF_DataTypeSize(dtype)))
    return InvalidArgument("too few bytes for the shape");
  return new TF_Tensor{dtype, std::move(shape), std::move(buffer), length};
}

}  // namespace

StatusOr<Tensor> ImportTensor(const TF_Tensor& tensor) {
  const auto dtype = static_cast<DType>(tensor.dtype);
  if (kPlainTypes.contains(dtype)) return Tensor(dtype, tensor.shape, tensor.buffer);
  if (dtype == DType::kResource)
    return InvalidArgument(
        "a resource tensor must come from TFE_TensorHandleResolve, and is no constant");
  if (dtype != DType::kString) return Unimplemented(NameOf(dtype), " is not supported");
  if (!Holds(tensor.byte_size, tensor.shape, sizeof(TF_TString))) {
    return InvalidArgument("a string tensor of shape ", tensor.shape.ToString(), " needs ",
                           sizeof(TF_TString), " bytes per element, but has ", tensor.byte_size,
                           " in all");
  }
  EAGERD_ASSIGN_OR_RETURN(Tensor imported, Tensor::Allocate(dtype, tensor.shape));
  const auto* string = static_cast<const TF_TString*>(tensor.buffer->data());
  for (StringElement& element : imported.elements<StringElement>()) {
    element = StringElement({TF_StringGetDataPointer(string), TF_StringGetSize(string)});
    ++string;
  }
  return imported;
}

StatusOr<TF_Tensor*> ExportTensor(const Tensor& tensor) {
  const auto dtype = static_cast<TF_DataType>(tensor.dtype());
  if (dtype != TF_STRING)
    return new TF_Tensor{dtype, tensor.shape(), tensor.buffer(), tensor.byte_size()};
  EAGERD_ASSIGN_OR_RETURN(auto storage,
                          HeapAllocator().Allocate(tensor.num_elements() * sizeof(TF_TString)));
  const auto buffer = std::make_shared<TStringBuffer>(std::move(storage));
  TF_TString* string = buffer->strings().data();
  for (const StringElement& element : tensor.elements<StringElement>()) {
    TF_StringCopy(string, element.view().data(), element.view().size());
    if (TF_StringGetSize(string++) != element.view().size()) throw std::bad_alloc();
  }
  return new TF_Tensor{dtype, tensor.shape(), buffer, buffer->size()};
}

StatusOr<TF_Tensor*> ExportTensor(const tf::TensorProto& proto) {
  if (const auto dtype = static_cast<DType>(proto.dtype()); !kValueTypes.contains(dtype)) {
    return Unimplemented("a TensorProto of ", NameOf(dtype), " cannot become a TF_Tensor");
  }
  EAGERD_ASSIGN_OR_RETURN(const Tensor tensor, TensorFromProto(proto, HeapAllocator()));
  return ExportTensor(tensor);
}

TF_Tensor* ExportResource(HandlePtr handle, const Shape& shape) {
  return new TF_Tensor{TF_RESOURCE, shape, std::make_shared<ResourceBuffer>(std::move(handle)), 0};
}

TensorHandle* ResourceOf(const TF_Tensor& tensor) {
  if (tensor.dtype != TF_RESOURCE) return nullptr;
  const auto* buffer = dynamic_cast<const ResourceBuffer*>(tensor.buffer.get());
  return buffer != nullptr ? buffer->handle() : nullptr;
}

extern "C" {

size_t TF_DataTypeSize(TF_DataType dtype) {
  switch (dtype) {
    case TF_STRING:
    case TF_RESOURCE:
    case TF_VARIANT:
      return 0;
    case TF_QINT32:
      return 4;
    case TF_QINT16:
    case TF_QUINT16:
      return 2;
    case TF_QINT8:
    case TF_QUINT8:
      return 1;
    default:
      return dtype >= TF_FLOAT8_E5M2 && dtype <= TF_UINT4 ? 1 : SizeOf(static_cast<DType>(dtype));
  }
}

TF_Tensor* TF_NewTensor(TF_DataType dtype, const int64_t* dims, int num_dims, void* data,
                        size_t length, Deallocator deallocator, void* deallocator_argument) {
  return GuardPointer<TF_Tensor>(nullptr, [&]() -> StatusOr<TF_Tensor*> {
    std::shared_ptr<Buffer> buffer =
        std::make_shared<ForeignBuffer>(data, length, deallocator, deallocator_argument);
    if (data == nullptr && length > 0) return InvalidArgument("no data");
    if (!IsAligned(data) && TF_DataTypeSize(dtype) > 0) {
      EAGERD_ASSIGN_OR_RETURN(std::shared_ptr<Buffer> aligned, HeapAllocator().Allocate(length));
      std::memcpy(aligned->data(), data, length);
      buffer = std::move(aligned);
    }
    return NewTensor(dtype, dims, num_dims, std::move(buffer));
  });
}

TF_Tensor* TF_AllocateTensor(TF_DataType dtype, const int64_t* dims, int num_dims, size_t length) {
  return GuardPointer<TF_Tensor>(nullptr, [&]() -> StatusOr<TF_Tensor*> {
    EAGERD_ASSIGN_OR_RETURN(std::shared_ptr<Buffer> buffer, HeapAllocator().Allocate(length));
    // Strings that the program leaves alone are then empty, not wild pointers.
    if (dtype == TF_STRING) std::memset(buffer->data(), 0, length);
    return NewTensor(dtype, dims, num_dims, std::move(buffer));
  });
}

TF_Tensor* TF_TensorMaybeMove(TF_Tensor* tensor) {
  const bool movable = tensor != nullptr && tensor->buffer.use_count() == 1 &&
                       dynamic_cast<ForeignBuffer*>(tensor->buffer.get()) == nullptr;
  return movable ? tensor : nullptr;
}

void TF_DeleteTensor(TF_Tensor* tensor) { delete tensor; }

TF_DataType TF_TensorType(const TF_Tensor* tensor) {
  return tensor != nullptr ? tensor->dtype : static_cast<TF_DataType>(DType::kInvalid);
}

int TF_NumDims(const TF_Tensor* tensor) { return tensor != nullptr ? tensor->shape.rank() : -1; }

int64_t TF_Dim(const TF_Tensor* tensor, int index) {
  return index >= 0 && index < TF_NumDims(tensor) ? tensor->shape.dim(index) : -1;
}

size_t TF_TensorByteSize(const TF_Tensor* tensor) {
  return tensor != nullptr ? tensor->byte_size : 0;
}

void* TF_TensorData(const TF_Tensor* tensor) {
  return tensor != nullptr ? tensor->buffer->data() : nullptr;
}

int64_t TF_TensorElementCount(const TF_Tensor* tensor) {
  return tensor != nullptr ? tensor->shape.num_elements() : -1;
}

bool TF_TensorIsAligned(const TF_Tensor* tensor) {
  return tensor != nullptr && (tensor->dtype == TF_STRING || IsAligned(tensor->buffer->data()));
}

void TF_TensorBitcastFrom(const TF_Tensor* from, TF_DataType dtype, TF_Tensor* to,
                          const int64_t* dims, int num_dims, TF_Status* status) {
  Guard(status, [&]() -> Status {
    EAGERD_REQUIRE_ARGUMENT(from);
    EAGERD_REQUIRE_ARGUMENT(to);
    EAGERD_ASSIGN_OR_RETURN(Shape shape, ShapeArgument(dims, num_dims));
    const size_t size = TF_DataTypeSize(dtype);
    const size_t bytes = TF_DataTypeSize(from->dtype) * from->shape.num_elements();
    if (size == 0 || TF_DataTypeSize(from->dtype) == 0)
      return InvalidArgument("only types of a fixed size can be bitcast");
    if (bytes % size != 0 || bytes / size != shape.num_elements()) {
      return InvalidArgument("cannot bitcast ", bytes, " bytes to ",
                             NameOf(static_cast<DType>(dtype)), " of shape ", shape.ToString());
    }
    *to = {dtype, std::move(shape), from->buffer, from->byte_size};
    return OkStatus();
  });
}

size_t TF_TensorDefaultAlignment() { return kHostAlignment; }

void TF_SetShape(TF_Tensor* tensor, const int64_t* dims, int num_dims) {
  Guard(nullptr, [&]() -> Status {
    EAGERD_REQUIRE_ARGUMENT(tensor);
    EAGERD_ASSIGN_OR_RETURN(Shape shape, ShapeArgument(dims, num_dims));
    const size_t size = TF_DataTypeSize(tensor->dtype);
    if (size > 0 ? Holds(tensor->byte_size, shape, size)
                 : shape.num_elements() <= tensor->shape.num_elements()) {
      tensor->shape = std::move(shape);
    }
    return OkStatus();
  });
}

void TF_TensorFromProto(const TF_Buffer* from, TF_Tensor* to, TF_Status* status) {
  Guard(status, [&]() -> Status {
    EAGERD_REQUIRE_ARGUMENT(from);
    EAGERD_REQUIRE_ARGUMENT(to);
    tf::TensorProto proto;
    EAGERD_RETURN_IF_ERROR(ParseMessage(from->data, from->length, "TensorProto", proto));
    EAGERD_ASSIGN_OR_RETURN(TF_Tensor * parsed, ExportTensor(proto));
    *to = *std::unique_ptr<TF_Tensor>(parsed);
    return OkStatus();
  });
}

}  // extern "C"
}  // namespace eagerd
