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
  ResourceElement FindOrAdd(const ResourceName& name, ResourceElement fresh) {
    const std::lock_guard lock(mutex_);
    return resources_.try_emplace(name, std::move(fresh)).first->second;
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

}  // namespace eagerd
