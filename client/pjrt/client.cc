#include "client/pjrt/client.h"

#include "absl/strings/match.h"
#include "runtime/core/version.h"

namespace eagerd::pjrt {
namespace {

struct Attributes {
  NamedValues values;
  std::vector<c::NamedValue> views;
};

// PJRT asks for them with no client at hand, and never gives them back.
std::atomic<const Attributes*> newest_attributes = nullptr;

// The others claim features of the plugin's own API.
bool DescribesPrograms(const pb::NamedValue& attribute) {
  return absl::StrContains(attribute.name(), "version") || attribute.name() == "serialize_with_sdy";
}

void PublishAttributes(const pb::Platform& platform) {
  static auto* const mutex = new std::mutex;
  static auto* const known = new std::map<std::string, Attributes>;
  pb::Reply key;
  for (const pb::NamedValue& attribute : platform.attributes()) {
    if (DescribesPrograms(attribute)) *key.add_values() = attribute;
  }
  const std::lock_guard lock(*mutex);
  const auto [entry, is_new] = known->try_emplace(key.SerializeAsString());
  Attributes& attributes = entry->second;
  if (is_new) {
    attributes.values = key.values();
    attributes.views = ViewValues(attributes.values);
  }
  newest_attributes = &attributes;
}

// A GPU plugin's version is such as "cuda 12090", and the CPU's just "cpu".
std::string VersionOf(const pb::Platform& platform) {
  const bool is_named = absl::StartsWith(platform.version(), platform.name());
  return Cat("eagerd " EAGERD_VERSION " on ", is_named ? "" : platform.name() + " ",
             platform.version());
}

}  // namespace

StatusOr<std::shared_ptr<Client>> Client::Connect() {
  EAGERD_ASSIGN_OR_RETURN(std::shared_ptr<Link> link, Link::Open());
  EAGERD_ASSIGN_OR_RETURN(pb::Platform platform, link->Start());
  PublishAttributes(platform);
  auto client = std::make_shared<Client>(std::move(link), std::move(platform));
  client->events_->Start();
  return client;
}

Client::Client(std::shared_ptr<Link> link, pb::Platform platform)
    : link_(std::move(link)),
      events_(std::make_shared<EventQueue>(link_)),
      platform_(std::move(platform)),
      version_(VersionOf(platform_)) {
  for (const pb::Platform::Device& info : platform_.devices()) {
    devices_.push_back(&owned_devices_.emplace_back(
        c::Device{*this,
                  static_cast<uint32_t>(devices_.size()),
                  {info, ViewValues(info.attributes()), Cat("EagerdDevice(id=", info.id(), ")"),
                   Cat("eagerd:", info.id())}}));
  }
  for (const pb::Platform::Memory& info : platform_.memories()) {
    c::Device* const device = devices_[info.device()];
    memories_.push_back(&owned_memories_.emplace_back(
        c::Memory{info, static_cast<uint32_t>(memories_.size()), device,
                  Cat("EagerdMemory(id=", info.id(), ", kind=", info.kind(), ")")}));
    device->memories.push_back(memories_.back());
  }
}

StatusOr<c::Memory*> Client::ChooseMemory(c::Memory* memory, const c::Device* device) const {
  if (memory != nullptr) device = memory->device;
  if (device == nullptr) return InvalidArgument("a buffer needs a device or a memory");
  if (&device->client != this) return InvalidArgument("the device belongs to another client");
  return memory != nullptr ? memory : memories_[device->description.info.default_memory()];
}

absl::Span<const c::NamedValue> PluginAttributes() {
  const Attributes* attributes = newest_attributes;
  return attributes != nullptr ? absl::MakeConstSpan(attributes->views)
                               : absl::Span<const c::NamedValue>();
}

}  // namespace eagerd::pjrt
