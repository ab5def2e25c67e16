// What all the ops of one session share.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "runtime/core/device_name.h"
#include "runtime/data/pipelines.h"
#include "runtime/device/callable.h"
#include "runtime/device/device.h"
#include "runtime/device/memory_owner.h"
#include "runtime/device/variable.h"
#include "runtime/exec/peers.h"
#include "runtime/exec/remote_value.h"
#include "runtime/exec/spare_threads.h"
#include "runtime/exec/tracer.h"

namespace eagerd {

class DataDirectory;
class HostExchange;
class Quota;
class SharedResources;

// What it points to is the worker's, and outlives the session.
struct SessionOptions {
  std::vector<Device*> devices;  // The CPU first.
  RendezvousTable* rendezvous = nullptr;
  SpareThreads* spare_threads = nullptr;
  std::shared_ptr<const DataDirectory> data_directory;  // Null if ops may reach no file.
  bool fuses = true;                                    // The elementwise nodes of functions.
  DeviceName task;  // The job, replica and task of the devices' names.
  bool allow_soft_placement = false;
  // A client that cannot be dialled has the function nodes of its task run here.
  DeviceName client_task;
  uint32_t client_cpus = 0;  // How many CPU devices that task has.
  Quota* handles = nullptr;  // Any may be null, for no limit.
  Quota* function_bytes = nullptr;
  Quota* definition_bytes = nullptr;
  int max_call_depth = kMaxCallDepth;  // No more than that.
  GpuBudget* gpu_budget = nullptr;
};

// Thread-safe.
class Environment {
 public:
  explicit Environment(SessionOptions options)
      : options_(std::move(options)), resource_names_(options_.task) {}

  const SessionOptions& options() const { return options_; }
  Device& host() const { return *options_.devices.front(); }
  DeviceName NameOf(const Device& device) const;

  MemoryOwner& memory_owner() const { return memory_owner_; }
  Tracer& tracer() { return tracer_; }
  const Tracer& tracer() const { return tracer_; }
  ResourceNames& resource_names() { return resource_names_; }
  data::Pipelines& pipelines() { return *pipelines_; }

  SharedVariables& shared_variables(const DeviceName& device);
  SharedResources& shared_resources(const DeviceName& device);
  // Drops the variables too.
  void DropSharedResources();

  // Null while the session is in no cluster.
  std::shared_ptr<Peers> peers() const;
  void SetPeers(std::shared_ptr<Peers> peers);

  // Null until the client has started host transfers.
  std::shared_ptr<HostExchange> host_exchange() const;
  void SetHostExchange(std::shared_ptr<HostExchange> exchange);

 private:
  const SessionOptions options_;
  mutable MemoryOwner memory_owner_{options_.gpu_budget};
  Tracer tracer_;
  ResourceNames resource_names_;
  const std::shared_ptr<data::Pipelines> pipelines_ = std::make_shared<data::Pipelines>();

  mutable std::mutex mutex_;
  std::map<std::string, SharedVariables> shared_variables_;  // By device name. It only grows.
  std::map<std::string, std::shared_ptr<SharedResources>> shared_resources_;  // The same.
  std::shared_ptr<Peers> peers_;
  std::shared_ptr<HostExchange> host_exchange_;
};

}  // namespace eagerd
