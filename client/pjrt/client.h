// A PJRT client: one session on a worker, and the devices of that worker's plugin.
#pragma once

#include <deque>

#include "client/pjrt/events.h"

namespace eagerd::pjrt {

class Client;

// Devices and memories belong to their client, and never change.
struct c::DeviceDescription {
  const pb::Platform::Device& info;
  std::vector<NamedValue> attributes;
  std::string text;
  std::string debug_text;
};

struct c::Device {
  pjrt::Client& client;
  uint32_t index;  // In the platform.
  DeviceDescription description;
  std::vector<Memory*> memories;
};

struct c::Memory {
  const pb::Platform::Memory& info;
  uint32_t index;
  Device* device;
  std::string text;
};

// Thread-safe. Arrays and programs share it, so they may outlive Close.
class Client {
 public:
  static StatusOr<std::shared_ptr<Client>> Connect();
  Client(std::shared_ptr<Link> link, pb::Platform platform);
  Client(const Client&) = delete;

  // Call it once. Work that is under way fails, and so does any that follows.
  void Close() { events_->Stop(); }

  Link& link() const { return *link_; }
  const std::shared_ptr<EventQueue>& events() const { return events_; }
  const pb::Platform& platform() const { return platform_; }
  // Ours and the worker's.
  const std::string& version() const { return version_; }
  const std::vector<c::Device*>& devices() const { return devices_; }
  const std::vector<c::Memory*>& memories() const { return memories_; }

  // `memory` if that is not null, and otherwise the default one of `device`. It must be this
  // client's.
  StatusOr<c::Memory*> ChooseMemory(c::Memory* memory, const c::Device* device) const;

 private:
  const std::shared_ptr<Link> link_;
  const std::shared_ptr<EventQueue> events_;
  const pb::Platform platform_;
  const std::string version_;
  std::deque<c::Device> owned_devices_;
  std::deque<c::Memory> owned_memories_;
  std::vector<c::Device*> devices_;
  std::vector<c::Memory*> memories_;
};

// What the newest client's plugin says about the programs that it can read; nothing before the
// first. The result lasts as long as the process. Thread-safe.
absl::Span<const c::NamedValue> PluginAttributes();

}  // namespace eagerd::pjrt
