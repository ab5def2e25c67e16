#include "server/pjrt/host/plugin.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/types/span.h"

namespace eagerd::pjrt {
namespace {

// By default a GPU plugin takes most of the memory, which other clients need too.
constexpr char kPreallocate[] = "preallocate";

// A value has the first type that it can be read as.
pb::NamedValue ParseOption(const std::string& option) {
  const size_t equals = option.find('=');
  const std::string text = option.substr(equals + 1);
  pb::NamedValue value;
  value.set_name(option.substr(0, equals));
  int64_t integer = 0;
  float real = 0;
  if (text == "true" || text == "false") {
    value.set_flag(text == "true");
  } else if (absl::SimpleAtoi(text, &integer)) {
    value.set_integer(integer);
  } else if (absl::SimpleAtof(text, &real)) {
    value.set_real(real);
  } else {
    value.set_text(text);
  }
  return value;
}

}  // namespace

StatusOr<std::unique_ptr<Plugin>> Plugin::Load(const std::string& path,
                                               const std::vector<std::string>& options) {
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return FailedPrecondition(dlerror());
  const auto get_api = reinterpret_cast<const c::Api* (*)()>(dlsym(library, "GetPjrtApi"));
  const c::Api* api = get_api != nullptr ? get_api() : nullptr;
  if (api == nullptr) return FailedPrecondition(path, " is no PJRT plugin: it lacks GetPjrtApi");
  const c::ApiVersion& version = api->pjrt_api_version;
  if (version.major_version != c::kMajorVersion || version.minor_version < c::kMinorVersion) {
    return FailedPrecondition(path, " has PJRT version ", version.major_version, ".",
                              version.minor_version, ", and eagerd needs ", c::kMajorVersion, ".",
                              c::kMinorVersion, " or a later ", c::kMajorVersion, ".x");
  }
  std::unique_ptr<Plugin> plugin(new Plugin(*api));
  EAGERD_RETURN_IF_ERROR(plugin->Call(c::Plugin_Initialize{}).status());
  EAGERD_RETURN_IF_ERROR(plugin->CreateClient(options));
  EAGERD_RETURN_IF_ERROR(plugin->Describe());
  return plugin;
}

Status Plugin::Invoke(c::Function function, void* arguments) const {
  const auto index = static_cast<size_t>(function);
  const c::EntryPoint entry = api_.functions[index];
  if (entry == nullptr) return Unimplemented("the plugin lacks ", c::kFunctions[index].name);
  return TakeError(entry(arguments));
}

Status Plugin::TakeError(c::Error* error) const {
  if (error == nullptr) return OkStatus();
  const auto call_void = [this](c::Function function, void* arguments) {
    const auto entry = reinterpret_cast<void*>(api_.functions[static_cast<size_t>(function)]);
    reinterpret_cast<void (*)(void*)>(entry)(arguments);
  };
  const StatusOr<c::Error_GetCode> code = Call(c::Error_GetCode{.error = error});
  Padded message(c::Error_Message{.error = error});
  call_void(c::Function::Error_Message, &message);
  Status status(code.ok() && code->code != 0 ? static_cast<absl::StatusCode>(code->code)
                                             : absl::StatusCode::kUnknown,
                {message.fields.message, message.fields.message_size});
  Padded destroy(c::Error_Destroy{.error = error});
  call_void(c::Function::Error_Destroy, &destroy);
  return status;
}

void Plugin::WhenReady(c::Event* event, std::function<void(const Status&)> done) const {
  struct Waiter {
    const Plugin& plugin;
    c::Event* event;
    std::function<void(const Status&)> done;
    // The plugin orders its callback after the registration. This shows that to ThreadSanitizer.
    std::atomic<bool> is_published = false;

    void End(const Status& status) {
      done(status);
      plugin.Call(c::Event_Destroy{.event = event}).IgnoreError();
      delete this;
    }
  };
  auto* waiter = new Waiter{*this, event, std::move(done)};
  waiter->is_published.store(true, std::memory_order_release);
  const auto callback = [](c::Error* error, void* argument) {
    auto* waiter = static_cast<Waiter*>(argument);
    waiter->is_published.load(std::memory_order_acquire);
    waiter->End(waiter->plugin.TakeError(error));
  };
  const Status registered =
      Call(c::Event_OnReady{.event = event, .callback = callback, .user_arg = waiter}).status();
  if (!registered.ok()) waiter->End(registered);
}

Status Plugin::CreateClient(const std::vector<std::string>& options) {
  NamedValues values;
  for (const std::string& option : options) values.Add(ParseOption(option));
  const auto create = [&] {
    const std::vector<c::NamedValue> views = ViewValues(values);
    return Call(c::Client_Create{.create_options = views.data(), .num_options = views.size()});
  };
  const bool is_chosen = std::ranges::count(values, kPreallocate, &pb::NamedValue::name) > 0;
  if (!is_chosen) values.Add(ParseOption(Cat(kPreallocate, "=false")));
  StatusOr<c::Client_Create> created = create();
  // Only its refusal tells that a plugin has no such option.
  if (!is_chosen && absl::StrContains(created.status().message(), kPreallocate)) {
    values.RemoveLast();
    created = create();
  }
  EAGERD_RETURN_IF_ERROR(created.status());
  client_ = created->client;
  return OkStatus();
}

Status Plugin::Describe() {
  EAGERD_ASSIGN_OR_RETURN(const auto name, Call(c::Client_PlatformName{.client = client_}));
  platform_.set_name(name.platform_name, name.platform_name_size);
  EAGERD_ASSIGN_OR_RETURN(const auto version, Call(c::Client_PlatformVersion{.client = client_}));
  platform_.set_version(version.platform_version, version.platform_version_size);
  EAGERD_ASSIGN_OR_RETURN(const auto own, Call(c::Plugin_Attributes{}));
  EncodeValues(own.attributes, own.num_attributes, *platform_.mutable_attributes());
  EAGERD_ASSIGN_OR_RETURN(const auto all, Call(c::Client_AddressableDevices{.client = client_}));
  for (c::Device* device : absl::MakeSpan(all.addressable_devices, all.num_addressable_devices))
    EAGERD_RETURN_IF_ERROR(DescribeDevice(device));
  return OkStatus();
}

Status Plugin::DescribeDevice(c::Device* device) {
  devices_.push_back(device);
  pb::Platform::Device& out = *platform_.add_devices();
  EAGERD_ASSIGN_OR_RETURN(const auto described, Call(c::Device_GetDescription{.device = device}));
  c::DeviceDescription* const description = described.device_description;
  EAGERD_ASSIGN_OR_RETURN(const auto id,
                          Call(c::DeviceDescription_Id{.device_description = description}));
  out.set_id(id.id);
  EAGERD_ASSIGN_OR_RETURN(const auto hardware, Call(c::Device_LocalHardwareId{.device = device}));
  out.set_hardware_id(hardware.local_hardware_id);
  EAGERD_ASSIGN_OR_RETURN(const auto kind,
                          Call(c::DeviceDescription_Kind{.device_description = description}));
  out.set_kind(kind.device_kind, kind.device_kind_size);
  EAGERD_ASSIGN_OR_RETURN(const auto own,
                          Call(c::DeviceDescription_Attributes{.device_description = description}));
  EncodeValues(own.attributes, own.num_attributes, *out.mutable_attributes());

  EAGERD_ASSIGN_OR_RETURN(const auto usual, Call(c::Device_DefaultMemory{.device = device}));
  EAGERD_ASSIGN_OR_RETURN(const auto all, Call(c::Device_AddressableMemories{.device = device}));
  out.set_default_memory(memories_.size());
  for (c::Memory* memory : absl::MakeSpan(all.memories, all.num_memories)) {
    if (memory == usual.memory) out.set_default_memory(memories_.size());
    EAGERD_RETURN_IF_ERROR(DescribeMemory(memory));
  }
  return OkStatus();
}

Status Plugin::DescribeMemory(c::Memory* memory) {
  memories_.push_back(memory);
  pb::Platform::Memory& out = *platform_.add_memories();
  out.set_device(devices_.size() - 1);
  EAGERD_ASSIGN_OR_RETURN(const auto id, Call(c::Memory_Id{.memory = memory}));
  out.set_id(id.id);
  EAGERD_ASSIGN_OR_RETURN(const auto kind, Call(c::Memory_Kind{.memory = memory}));
  out.set_kind(kind.kind, kind.kind_size);
  EAGERD_ASSIGN_OR_RETURN(const auto kind_id, Call(c::Memory_Kind_Id{.memory = memory}));
  out.set_kind_id(kind_id.kind_id);
  return OkStatus();
}

}  // namespace eagerd::pjrt
