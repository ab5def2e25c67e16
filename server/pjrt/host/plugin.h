// A PJRT plugin in this process, with its one client.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "wire/pjrt/c_api.h"
#include "wire/pjrt/messages.h"

namespace eagerd::pjrt {

// A plugin refuses a struct that is shorter than its own version's. So ours is followed by zeros,
// which are the defaults of newer fields.
template <typename Struct>
struct Padded {
  explicit Padded(const Struct& known) : fields(known) { fields.struct_size = sizeof(*this); }

  Struct fields;
  std::array<int64_t, 32> newer_fields = {};
};

// Thread-safe. It is never unloaded.
class Plugin {
 public:
  // Each option is NAME=VALUE, for PJRT_Client_Create.
  static StatusOr<std::unique_ptr<Plugin>> Load(const std::string& path,
                                                const std::vector<std::string>& options);

  c::Client* client() const { return client_; }
  const pb::Platform& platform() const { return platform_; }
  // In the order of platform().
  const std::vector<c::Device*>& devices() const { return devices_; }
  const std::vector<c::Memory*>& memories() const { return memories_; }

  Status Invoke(c::Function function, void* arguments) const;
  // Returns the struct as the plugin leaves it.
  template <typename Arguments>
  StatusOr<Arguments> Call(const Arguments& arguments) const {
    Padded<Arguments> padded(arguments);
    EAGERD_RETURN_IF_ERROR(Invoke(Arguments::kFunction, &padded));
    return padded.fields;
  }

  // Takes the event. `done` runs once, on any thread.
  void WhenReady(c::Event* event, std::function<void(const Status&)> done) const;

 private:
  explicit Plugin(const c::Api& api) : api_(api) {}

  // Destroys the error, which may be null.
  Status TakeError(c::Error* error) const;
  Status CreateClient(const std::vector<std::string>& options);
  Status Describe();
  Status DescribeDevice(c::Device* device);
  Status DescribeMemory(c::Memory* memory);

  const c::Api& api_;
  c::Client* client_ = nullptr;
  pb::Platform platform_;
  std::vector<c::Device*> devices_;
  std::vector<c::Memory*> memories_;
};

}  // namespace eagerd::pjrt
