#include "client/pjrt/array.h"

#include "client/pjrt/strides.h"
#include "runtime/core/tensor_encoding.h"
#include "wire/pjrt/shapes.h"

namespace eagerd::pjrt {

StatusOr<Array::Parts> Array::Upload(const std::shared_ptr<Client>& client, pb::Shape shape,
                                     const void* data, DimSpan byte_strides, c::Memory* memory) {
  EAGERD_ASSIGN_OR_RETURN(const size_t bytes, HostBytesOf(shape));
  if (data == nullptr && bytes > 0) return InvalidArgument(ShapeText(shape), " has no data");
  if (!byte_strides.empty() && byte_strides.size() != shape.dims_size())
    return InvalidArgument(ShapeText(shape), " cannot have ", byte_strides.size(), " strides");
  const auto* content = static_cast<const char*>(data);
  Tensor dense;
  if (!byte_strides.empty() && !StridesAgree(shape.dims(), byte_strides, ByteStridesOf(shape))) {
    EAGERD_ASSIGN_OR_RETURN(dense, AllocateBytes(bytes, HeapAllocator()));
    CopyStrided(shape, content, byte_strides, static_cast<char*>(dense.data()));
    content = static_cast<const char*>(dense.data());
  }
  Parts parts = {client, client->link().NewIds(), std::make_shared<pb::Shape>(std::move(shape)),
                 memory};
  pb::Command command;
  pb::Put& put = *command.mutable_put();
  put.set_id(parts.id);
  put.set_memory(memory->index);
  *put.mutable_shape() = *parts.shape;
  EAGERD_ASSIGN_OR_RETURN(parts.made,
                          client->events()->Submit(parts.id, command, {content, bytes}));
  return parts;
}

Status Array::CheckNotDeleted() const {
  return is_deleted_ ? InvalidArgument("the buffer has been deleted or donated") : OkStatus();
}

void Array::Delete() noexcept {
  if (!is_deleted_.exchange(true)) client().link().Release(id());
}

StatusOr<Array::Parts> Array::CopyTo(c::Memory* memory) const {
  EAGERD_RETURN_IF_ERROR(CheckNotDeleted());
  Parts parts = {parts_.client, client().link().NewIds(), parts_.shape, memory};
  pb::Command command;
  pb::Copy& copy = *command.mutable_copy();
  copy.set_id(parts.id);
  copy.set_source(id());
  copy.set_memory(memory->index);
  EAGERD_ASSIGN_OR_RETURN(parts.made, client().events()->Submit(parts.id, command));
  return parts;
}

StatusOr<std::shared_ptr<Completion>> Array::Read(pb::Shape wanted, void* to) const {
  EAGERD_RETURN_IF_ERROR(CheckNotDeleted());
  EAGERD_ASSIGN_OR_RETURN(const size_t bytes, HostBytesOf(shape()));
  pb::Command command;
  pb::Read& read = *command.mutable_read();
  read.set_id(client().link().NewIds());
  read.set_buffer(id());
  read.set_bytes(bytes);
  auto reader = [wanted = std::move(wanted), strides = ByteStridesOf(shape()), bytes,
                 to](std::string_view content) {
    if (content.size() != bytes)
      return Internal("the worker sent ", content.size(), " bytes for ", ShapeText(wanted));
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the shape gives its size.
    CopyStrided(wanted, content.data(), strides, static_cast<char*>(to));
    return OkStatus();
  };
  return client().events()->Submit(read.id(), command, {}, std::move(reader));
}

}  // namespace eagerd::pjrt
