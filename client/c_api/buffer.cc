#include <climits>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "client/c_api/boundary.h"

namespace eagerd {
namespace {

// Returns the bytes to fill, or null.
void* Allocate(TF_Buffer& buffer, size_t length) {
  void* data = std::malloc(std::max<size_t>(length, 1));
  if (data != nullptr) buffer = {data, length, [](void* bytes, size_t) { std::free(bytes); }};
  return data;
}

}  // namespace

Status ParseMessage(const void* bytes, size_t length, const char* name,
                    google::protobuf::MessageLite& message) {
  if (length > INT_MAX || (bytes == nullptr && length > 0) ||
      !message.ParseFromArray(bytes, static_cast<int>(length))) {
    return InvalidArgument("the ", length, " bytes given are no serialised ", name);
  }
  return OkStatus();
}

Status RequireEmpty(const TF_Buffer* buffer) {
  EAGERD_REQUIRE_ARGUMENT(buffer);
  return buffer->data == nullptr ? OkStatus()
                                 : InvalidArgument("the output TF_Buffer must be empty");
}

StatusOr<void*> AllocateInto(TF_Buffer* buffer, size_t length) {
  EAGERD_RETURN_IF_ERROR(RequireEmpty(buffer));
  void* data = length <= INT_MAX ? Allocate(*buffer, length) : nullptr;
  if (data == nullptr) return ResourceExhausted("cannot serialise a message of ", length, " bytes");
  return data;
}

Status FillBuffer(const google::protobuf::MessageLite& message, TF_Buffer* buffer) {
  EAGERD_ASSIGN_OR_RETURN(void* data, AllocateInto(buffer, message.ByteSizeLong()));
  message.SerializeWithCachedSizesToArray(static_cast<uint8_t*>(data));
  return OkStatus();
}

StatusOr<TF_Buffer*> NewBuffer(const google::protobuf::MessageLite& message) {
  auto buffer = std::make_unique<TF_Buffer>();
  EAGERD_RETURN_IF_ERROR(FillBuffer(message, buffer.get()));
  return buffer.release();
}

}  // namespace eagerd

TF_Buffer* TF_NewBuffer() { return new (std::nothrow) TF_Buffer(); }

TF_Buffer* TF_NewBufferFromString(const void* bytes, size_t length) {
  std::unique_ptr<TF_Buffer> buffer(bytes != nullptr || length == 0 ? TF_NewBuffer() : nullptr);
  void* data = buffer != nullptr ? eagerd::Allocate(*buffer, length) : nullptr;
  if (data == nullptr) return nullptr;
  if (length > 0) std::memcpy(data, bytes, length);
  return buffer.release();
}

void TF_DeleteBuffer(TF_Buffer* buffer) {
  if (buffer != nullptr && buffer->data_deallocator != nullptr) {
    buffer->data_deallocator(const_cast<void*>(buffer->data), buffer->length);
  }
  delete buffer;
}

TF_Buffer TF_GetBuffer(TF_Buffer* buffer) { return buffer != nullptr ? *buffer : TF_Buffer(); }
