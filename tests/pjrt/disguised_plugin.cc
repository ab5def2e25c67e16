// XLA's CPU plugin, which PJRT_TEST_INNER names, describing itself as the CUDA plugin does. It
// shows what the worker asks of such a plugin, and passes on from it. It is no GPU.
#include <dlfcn.h>

#include <cstdlib>
#include <string>

#include "wire/pjrt/c_api.h"

namespace eagerd::pjrt::c {
namespace {

Api inner;
Api outer;
std::string options_seen;  // Given as the kind of each device.

EntryPoint& EntryOf(Api& api, Function function) {
  return api.functions[static_cast<size_t>(function)];
}

template <typename Arguments, typename Body>
void Replace(Body /*stateless*/) {
  EntryOf(outer, Arguments::kFunction) = [](void* arguments) -> Error* {
    Body()(*static_cast<Arguments*>(arguments));
    return nullptr;
  };
}

void Tell(std::string_view text, const char*& data, size_t& size) {
  data = text.data();
  size = text.size();
}

std::string Describe(const NamedValue& option) {
  const std::string name(option.name, option.name_size);
  if (option.type == NamedValue::kBool) return name + (option.bool_value ? ":true " : ":false ");
  if (option.type == NamedValue::kInt64) return name + ":int ";
  return name + (option.type == NamedValue::kFloat ? ":float " : ":string ");
}

const Api* Disguise() {
  const char* path = std::getenv("PJRT_TEST_INNER");
  if (path == nullptr) std::_Exit(7);
  void* library = dlopen(path, RTLD_LAZY);
  outer = inner = *reinterpret_cast<const Api* (*)()>(dlsym(library, "GetPjrtApi"))();
  EntryOf(outer, Function::Client_Create) = [](void* arguments) {
    auto& call = *static_cast<Client_Create*>(arguments);
    for (size_t i = 0; i < call.num_options; ++i) options_seen += Describe(call.create_options[i]);
    call.num_options = 0;
    return EntryOf(inner, Function::Client_Create)(arguments);
  };
  Replace<Client_PlatformName>(
      [](auto& call) { Tell("cuda", call.platform_name, call.platform_name_size); });
  Replace<Client_PlatformVersion>(
      [](auto& call) { Tell("cuda 12090", call.platform_version, call.platform_version_size); });
  Replace<DeviceDescription_Kind>(
      [](auto& call) { Tell(options_seen, call.device_kind, call.device_kind_size); });
  Replace<Device_MemoryStats>([](auto& call) {
    call.bytes_in_use = 123;
    call.figures[3] = {456, true};
  });
  return &outer;
}

}  // namespace
}  // namespace eagerd::pjrt::c

extern "C" [[gnu::visibility("default")]] const eagerd::pjrt::c::Api* GetPjrtApi() {
  return eagerd::pjrt::c::Disguise();
}
