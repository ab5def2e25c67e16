// Resources that a session's ops find by name, such as lookup tables.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "runtime/core/tensor.h"

namespace eagerd {

struct ResourceName {
  auto operator<=>(const ResourceName&) const = default;

  std::string container;
  std::string name;
};

// Those of one device. Each lives until it is erased or its session ends. Thread-safe.
class SharedResources : public std::enable_shared_from_this<SharedResources> {
 public:
  // Returns what has the name now, which is `fresh` if nothing had it.
  ResourceElement FindOrAdd(const ResourceName& name, const ResourceElement& fresh) {
    const std::lock_guard lock(mutex_);
    return resources_.try_emplace(name, fresh).first->second;
  }
  // Null if there is none.
  ResourceElement Find(const ResourceName& name) const {
    const std::lock_guard lock(mutex_);
    const auto found = resources_.find(name);
    return found == resources_.end() ? nullptr : found->second;
  }
  // Returns whether there was one.
  bool Erase(const ResourceName& name) {
    decltype(resources_)::node_type dropped;
    const std::lock_guard lock(mutex_);
    dropped = resources_.extract(name);
    return !dropped.empty();
  }
  void Clear() {
    decltype(resources_) dropped;
    const std::lock_guard lock(mutex_);
    dropped.swap(resources_);
  }

 private:
  mutable std::mutex mutex_;
  std::map<ResourceName, ResourceElement> resources_;
};

// What a resource tensor holds for one of those. It finds whichever has the name at the time, and
// does not keep that alive.
class SharedHandle final : public Resource {
 public:
  SharedHandle(SharedResources& owner, ResourceName name)
      : owner_(owner.weak_from_this()), name_(std::move(name)) {}

  const std::string& name() const { return name_.name; }
  ResourceElement Find() const {
    const std::shared_ptr<SharedResources> owner = owner_.lock();
    return owner == nullptr ? nullptr : owner->Find(name_);
  }
  bool Erase() const {
    const std::shared_ptr<SharedResources> owner = owner_.lock();
    return owner != nullptr && owner->Erase(name_);
  }

 private:
  const std::weak_ptr<SharedResources> owner_;
  const ResourceName name_;
};

}  // namespace eagerd
