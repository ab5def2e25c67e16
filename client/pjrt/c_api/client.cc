#include "client/pjrt/client.h"

#include "client/c_api/boundary.h"
#include "client/pjrt/c_api/table.h"

namespace eagerd::pjrt {
namespace {

constexpr std::string_view kPlatformName = "eagerd";

Status Create(c::Client_Create& call) {
  if (kHasForeignProtobuf) return ForeignProtobufError();
  EAGERD_ASSIGN_OR_RETURN(const auto options, ArrayArgument(call.create_options, call.num_options));
  if (!options.empty()) {
    return InvalidArgument(
        "eagerd takes no create options, such as '",
        std::string_view(options[0].name, options[0].name_size),
        "'. It serves one process; the plugin's options are set by `eagerd serve --pjrt-option`");
  }
  auto handle = std::make_unique<c::Client>();
  EAGERD_ASSIGN_OR_RETURN(handle->client, Client::Connect());
  call.client = handle.release();
  return OkStatus();
}

Status Lookup(const c::Client& handle, int32_t (pb::Platform::Device::*key)() const, int value,
              c::Device*& found) {
  for (c::Device* device : handle.client->devices()) {
    if ((device->description.info.*key)() != value) continue;
    found = device;
    return OkStatus();
  }
  return InvalidArgument("the worker has no device ", value);
}

Status AssignDevices(c::Client_DefaultDeviceAssignment& call) {
  const std::vector<c::Device*>& devices = call.client->client->devices();
  const int64_t count = int64_t{call.num_replicas} * call.num_partitions;
  if (call.num_replicas < 1 || call.num_partitions < 1 || count > devices.size()) {
    return InvalidArgument("cannot run ", call.num_replicas, " replicas of ", call.num_partitions,
                           " partitions on ", devices.size(), " devices");
  }
  if (call.default_assignment == nullptr || call.default_assignment_size < count)
    return InvalidArgument("the assignment needs room for ", count, " devices");
  for (int64_t i = 0; i < count; ++i)
    call.default_assignment[i] = devices[i]->description.info.id();
  return OkStatus();
}

}  // namespace

void DefineClientFunctions(Table& table) {
  table.DefineWithoutObject<c::Plugin_Initialize>([](auto&) {});
  // Version 0.67 leaves `num_attributes` out of the size by mistake. Every caller has room for it.
  table.DefineWithoutObject<c::Plugin_Attributes>(
      [](auto& call) { Expose(PluginAttributes(), call.attributes, call.num_attributes); });

  table.DefineWithoutObject<c::Client_Create>([](auto& call) { return Create(call); });
  table.DefineWithoutObject<c::Client_Destroy>([](auto& call) {
    const std::unique_ptr<c::Client> handle(call.client);
    if (handle != nullptr) GuardQuietly([&] { handle->client->Close(); });
  });
  table.Define<c::Client_PlatformName>(
      [](auto& call) { Expose(kPlatformName, call.platform_name, call.platform_name_size); });
  table.Define<c::Client_ProcessIndex>([](auto& call) { call.process_index = 0; });
  table.Define<c::Client_PlatformVersion>([](auto& call) {
    Expose(call.client->client->version(), call.platform_version, call.platform_version_size);
  });
  table.Define<c::Client_Devices>(
      [](auto& call) { Expose(call.client->client->devices(), call.devices, call.num_devices); });
  table.Define<c::Client_AddressableDevices>([](auto& call) {
    Expose(call.client->client->devices(), call.addressable_devices, call.num_addressable_devices);
  });
  table.Define<c::Client_AddressableMemories>([](auto& call) {
    Expose(call.client->client->memories(), call.addressable_memories,
           call.num_addressable_memories);
  });
  table.Define<c::Client_LookupDevice>([](auto& call) {
    return Lookup(*call.client, &pb::Platform::Device::id, call.id, call.device);
  });
  table.Define<c::Client_LookupAddressableDevice>([](auto& call) {
    return Lookup(*call.client, &pb::Platform::Device::hardware_id, call.local_hardware_id,
                  call.addressable_device);
  });
  table.Define<c::Client_DefaultDeviceAssignment>([](auto& call) { return AssignDevices(call); });
}

}  // namespace eagerd::pjrt
