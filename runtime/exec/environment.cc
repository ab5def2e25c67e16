#include "runtime/exec/environment.h"

#include "runtime/device/shared_resources.h"

namespace eagerd {

DeviceName Environment::NameOf(const Device& device) const {
  DeviceName name = options_.task;
  name.type = device.info().type;
  name.index = device.info().index;
  return name;
}

SharedVariables& Environment::shared_variables(const DeviceName& device) {
  const std::lock_guard lock(mutex_);
  return shared_variables_[device.ToString()];
}

SharedResources& Environment::shared_resources(const DeviceName& device) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<SharedResources>& resources = shared_resources_[device.ToString()];
  if (resources == nullptr) resources = std::make_shared<SharedResources>();
  return *resources;
}

void Environment::DropSharedResources() {
  std::vector<SharedVariables*> all_variables;
  std::vector<SharedResources*> all_resources;
  {
    const std::lock_guard lock(mutex_);
    for (auto& [name, variables] : shared_variables_) all_variables.push_back(&variables);
    for (auto& [name, resources] : shared_resources_) all_resources.push_back(resources.get());
  }
  for (SharedVariables* variables : all_variables) variables->Clear();
  for (SharedResources* resources : all_resources) resources->Clear();
}

std::shared_ptr<Peers> Environment::peers() const {
  const std::lock_guard lock(mutex_);
  return peers_;
}

void Environment::SetPeers(std::shared_ptr<Peers> peers) {
  const std::lock_guard lock(mutex_);
  peers_.swap(peers);
}

std::shared_ptr<HostExchange> Environment::host_exchange() const {
  const std::lock_guard lock(mutex_);
  return host_exchange_;
}

void Environment::SetHostExchange(std::shared_ptr<HostExchange> exchange) {
  const std::lock_guard lock(mutex_);
  host_exchange_.swap(exchange);
}

}  // namespace eagerd
