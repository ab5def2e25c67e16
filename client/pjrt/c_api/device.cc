#include "client/pjrt/c_api/table.h"
#include "client/pjrt/client.h"

namespace eagerd::pjrt {
namespace {

Status GetMemoryStats(c::Device_MemoryStats& call) {
  pb::Command command;
  command.set_device_memory_stats(call.device->index);
  EAGERD_ASSIGN_OR_RETURN(const pb::Reply reply, call.device->client.link().Call(command));
  const auto figure = [&](int i) { return i < reply.figures_size() ? reply.figures(i) : -1; };
  call.bytes_in_use = figure(0);
  for (int i = 0; i < call.figures.size(); ++i) {
    call.figures[i].value = figure(i + 1);
    call.figures[i].is_set = figure(i + 1) >= 0;
  }
  ClearNewerFields(call);
  return OkStatus();
}

void DefineDescriptionFunctions(Table& table) {
  table.Define<c::DeviceDescription_Id>(
      [](auto& call) { call.id = call.device_description->info.id(); });
  table.Define<c::DeviceDescription_ProcessIndex>([](auto& call) { call.process_index = 0; });
  table.Define<c::DeviceDescription_Attributes>([](auto& call) {
    Expose(call.device_description->attributes, call.attributes, call.num_attributes);
  });
  table.Define<c::DeviceDescription_Kind>([](auto& call) {
    Expose(call.device_description->info.kind(), call.device_kind, call.device_kind_size);
  });
  table.Define<c::DeviceDescription_DebugString>([](auto& call) {
    Expose(call.device_description->debug_text, call.debug_string, call.debug_string_size);
  });
  table.Define<c::DeviceDescription_ToString>([](auto& call) {
    Expose(call.device_description->text, call.to_string, call.to_string_size);
  });
}

void DefineMemoryFunctions(Table& table) {
  table.Define<c::Memory_Id>([](auto& call) { call.id = call.memory->info.id(); });
  table.Define<c::Memory_Kind>(
      [](auto& call) { Expose(call.memory->info.kind(), call.kind, call.kind_size); });
  table.Define<c::Memory_Kind_Id>([](auto& call) { call.kind_id = call.memory->info.kind_id(); });
  table.Define<c::Memory_DebugString>(
      [](auto& call) { Expose(call.memory->text, call.debug_string, call.debug_string_size); });
  table.Define<c::Memory_ToString>(
      [](auto& call) { Expose(call.memory->text, call.to_string, call.to_string_size); });
  table.Define<c::Memory_AddressableByDevices>([](auto& call) {
    call.devices = &call.memory->device;
    call.num_devices = 1;
  });
}

}  // namespace

void DefineDeviceFunctions(Table& table) {
  DefineDescriptionFunctions(table);
  DefineMemoryFunctions(table);
  table.Define<c::Device_GetDescription>(
      [](auto& call) { call.device_description = &call.device->description; });
  table.Define<c::Device_IsAddressable>([](auto& call) { call.is_addressable = true; });
  table.Define<c::Device_LocalHardwareId>(
      [](auto& call) { call.local_hardware_id = call.device->description.info.hardware_id(); });
  table.Define<c::Device_AddressableMemories>(
      [](auto& call) { Expose(call.device->memories, call.memories, call.num_memories); });
  table.Define<c::Device_DefaultMemory>([](auto& call) {
    call.memory = call.device->client.memories()[call.device->description.info.default_memory()];
  });
  table.Define<c::Device_MemoryStats>([](auto& call) { return GetMemoryStats(call); });
}

}  // namespace eagerd::pjrt
