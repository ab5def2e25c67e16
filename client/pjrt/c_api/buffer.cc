#include "client/c_api/boundary.h"
#include "client/pjrt/array.h"
#include "client/pjrt/c_api/table.h"
#include "client/pjrt/strides.h"
#include "wire/pjrt/shapes.h"

namespace eagerd::pjrt {

struct c::LayoutText {
  std::string text;
};

namespace {

StatusOr<pb::Shape> ShapeArgument(int type, const int64_t* dims, size_t num_dims) {
  EAGERD_ASSIGN_OR_RETURN(const DimSpan sizes, ArrayArgument(dims, num_dims));
  if (sizes.size() > kMaxRank) return InvalidArgument("an array cannot have ", num_dims, " axes");
  pb::Shape shape = RowMajorShape(type, sizes);
  EAGERD_RETURN_IF_ERROR(HostBytesOf(shape).status());
  return shape;
}

// XLA leaves the size of a layout's struct unset, so it cannot be checked.
StatusOr<pb::Shape> LayoutArgument(const pb::Shape& shape, const c::MemoryLayout* layout) {
  return layout != nullptr ? WithLayout(shape, *layout) : shape;
}

Status FromHost(c::Client_BufferFromHostBuffer& call) {
  const std::shared_ptr<Client>& client = call.client->client;
  EAGERD_ASSIGN_OR_RETURN(c::Memory* const memory, client->ChooseMemory(call.memory, call.device));
  EAGERD_ASSIGN_OR_RETURN(pb::Shape shape, ShapeArgument(call.type, call.dims, call.num_dims));
  EAGERD_ASSIGN_OR_RETURN(shape, LayoutArgument(shape, call.device_layout));
  if (!IsRowMajor(shape)) return Unimplemented("eagerd uploads only into the default layout");
  EAGERD_ASSIGN_OR_RETURN(const DimSpan strides,
                          ArrayArgument(call.byte_strides, call.num_byte_strides));
  auto copied = std::make_unique<c::Event>();
  EAGERD_ASSIGN_OR_RETURN(Array::Parts parts,
                          Array::Upload(client, std::move(shape), call.data, strides, memory));
  call.buffer = new c::Buffer(std::move(parts));
  call.done_with_host_buffer = copied.release();
  return OkStatus();
}

Status ToHost(c::Buffer_ToHostBuffer& call) {
  const Array& array = *call.src;
  EAGERD_ASSIGN_OR_RETURN(pb::Shape wanted, LayoutArgument(array.shape(), call.host_layout));
  EAGERD_ASSIGN_OR_RETURN(const size_t bytes, HostBytesOf(wanted));
  auto event = std::make_unique<c::Event>();
  if (call.dst == nullptr) {
    call.dst_size = bytes;
    // Some callers pass null for an empty array, and still expect an event.
    call.event = bytes == 0 ? event.release() : nullptr;
    return OkStatus();
  }
  if (call.dst_size < bytes)
    return InvalidArgument(ShapeText(wanted), " takes ", bytes, " bytes, not ", call.dst_size);
  EAGERD_ASSIGN_OR_RETURN(event->completion, array.Read(std::move(wanted), call.dst));
  event->queue = array.client().events();
  call.event = event.release();
  return OkStatus();
}

Status Copy(const Array& array, c::Memory* memory, const c::Device* device, c::Buffer*& copy) {
  EAGERD_ASSIGN_OR_RETURN(memory, array.client().ChooseMemory(memory, device));
  EAGERD_ASSIGN_OR_RETURN(Array::Parts parts, array.CopyTo(memory));
  copy = new c::Buffer(std::move(parts));
  return OkStatus();
}

c::Event* NewReadyEvent(const Array& array) {
  if (Status gone = array.CheckNotDeleted(); !gone.ok())
    return new c::Event{.known = std::move(gone)};
  return new c::Event{array.client().events(), array.made()};
}

// Types of fewer than 8 bits are packed on a device.
size_t DeviceBytesOf(const pb::Shape& shape) {
  const size_t bytes = HostBytesOf(shape).value_or(0);
  return (bytes * std::min(FindElementType(shape.type())->bits, 8) + 7) / 8;
}

c::MemoryLayout LayoutOf(const pb::Shape& shape) {
  c::MemoryLayout layout = {.struct_size = offsetof(c::MemoryLayout, type) + sizeof(layout.type)};
  layout.type = c::MemoryLayout::kTiled;
  layout.tiled = {.struct_size = sizeof(c::TiledLayout)};
  Expose(shape.minor_to_major(), layout.tiled.minor_to_major, layout.tiled.minor_to_major_size);
  return layout;
}

// Without these, JAX would take every buffer for row-major.
void DefineLayoutFunctions(Table& table) {
  table.DefineWithoutObject<c::Layouts_MemoryLayout_Destroy>(
      [](auto& call) { delete call.layout; });
  table.Define<c::Layouts_MemoryLayout_Serialize>([](auto& call) {
    call.serialized_layout = new c::LayoutText(*call.layout);
    call.serialized_layout_deleter = [](c::LayoutText* text) { delete text; };
    Expose(call.serialized_layout->text, call.serialized_bytes, call.serialized_bytes_size);
  });
  table.Define<c::Layouts_PJRT_Client_GetDefaultLayout>([](auto& call) -> Status {
    EAGERD_ASSIGN_OR_RETURN(const DimSpan dims, ArrayArgument(call.dims, call.num_dims));
    call.layout = new c::LayoutText{LayoutText(RowMajorShape(call.type, dims))};
    return OkStatus();
  });
  table.Define<c::Layouts_PJRT_Buffer_MemoryLayout>(
      [](auto& call) { call.layout = new c::LayoutText{LayoutText(call.buffer->shape())}; });
}

}  // namespace

void DefineBufferFunctions(Table& table) {
  DefineLayoutFunctions(table);
  table.Define<c::Client_BufferFromHostBuffer>([](auto& call) { return FromHost(call); });
  table.Define<c::Buffer_ToHostBuffer>([](auto& call) { return ToHost(call); });
  table.Define<c::Buffer_CopyToMemory>(
      [](auto& call) { return Copy(*call.buffer, call.dst_memory, nullptr, call.dst_buffer); });
  table.Define<c::Buffer_CopyToDevice>(
      [](auto& call) { return Copy(*call.buffer, nullptr, call.dst_device, call.dst_buffer); });
  table.Define<c::Buffer_ReadyEvent>([](auto& call) { call.event = NewReadyEvent(*call.buffer); });
  table.DefineWithoutObject<c::Buffer_Destroy>([](auto& call) { delete call.buffer; });
  table.Define<c::Buffer_Delete>([](auto& call) { call.buffer->Delete(); });
  table.Define<c::Buffer_IsDeleted>(
      [](auto& call) { call.is_deleted = call.buffer->is_deleted(); });

  table.Define<c::Buffer_ElementType>([](auto& call) { call.type = call.buffer->shape().type(); });
  table.Define<c::Buffer_Dimensions>(
      [](auto& call) { Expose(call.buffer->shape().dims(), call.dims, call.num_dims); });
  table.Define<c::Buffer_UnpaddedDimensions>(
      [](auto& call) { Expose(call.buffer->shape().dims(), call.unpadded_dims, call.num_dims); });
  table.Define<c::Buffer_DynamicDimensionIndices>([](auto& call) {
    call.dynamic_dim_indices = nullptr;
    call.num_dynamic_dims = 0;
  });
  table.Define<c::Buffer_GetMemoryLayout>([](auto& call) {
    // The caller's struct may end before our padding does.
    const c::MemoryLayout layout = LayoutOf(call.buffer->shape());
    std::memcpy(&call.layout, &layout, layout.struct_size);
  });
  table.Define<c::Buffer_OnDeviceSizeInBytes>(
      [](auto& call) { call.on_device_size_in_bytes = DeviceBytesOf(call.buffer->shape()); });
  table.Define<c::Buffer_Device>([](auto& call) { call.device = call.buffer->memory()->device; });
  table.Define<c::Buffer_Memory>([](auto& call) { call.memory = call.buffer->memory(); });
  // Even for a worker's CPU, or JAX would ask for a pointer to the memory.
  table.Define<c::Buffer_IsOnCpu>([](auto& call) { call.is_on_cpu = false; });
}

}  // namespace eagerd::pjrt
