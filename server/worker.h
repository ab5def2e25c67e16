// The machine's devices, which all sessions share.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "runtime/cpu/cpu_device.h"
#include "runtime/device/device_module.h"
#include "runtime/exec/environment.h"
#include "server/account.h"
#include "server/peer_network.h"
#include "server/session_registry.h"
#include "wire/cluster_spec.h"
#include "wire/protocol.h"

namespace eagerd {

class WeightCache;
namespace pjrt {
struct HostConfig;
}

using DeviceAttributesList = google::protobuf::RepeatedPtrField<tf::DeviceAttributes>;

struct WorkerOptions {
  std::string plugins;  // As PluginConfig::Parse takes them.
  std::vector<std::string> plugin_libraries;
  CpuOptions cpu;
  std::string data_directory;                // Empty if ops may reach no file.
  bool shares_data_directory = false;        // Among identities.
  std::optional<size_t> weight_cache_limit;  // Unset: a quarter of the CPU's memory limit.
  bool no_fusion = false;
  size_t gpu_memory_limit = 0;  // 0 for nearly all that is free.
  bool tf32 = false;
  bool no_cuda_graphs = false;
  std::string pjrt_plugin;                // Empty if the worker hosts none.
  std::vector<std::string> pjrt_options;  // Each is NAME=VALUE.
  ClientLimits limits;
};

// Thread-safe.
class Worker {
 public:
  // A machine with no usable GPU gets one line in the log, and a worker with the CPU alone.
  static StatusOr<std::unique_ptr<Worker>> Create(const WorkerOptions& options,
                                                  std::optional<TaskId> task);

  // `threads` is how many of a function's nodes may run at once. The first device is the CPU.
  Worker(DeviceList devices, std::optional<TaskId> task, int threads,
         std::optional<size_t> weight_cache_limit, const ClientLimits& limits);
  ~Worker();

  std::vector<Device*> devices() const;
  Accounts& accounts() { return accounts_; }
  PeerNetwork& network() { return network_; }
  WeightCache& weight_cache() { return *weight_cache_; }
  // Null if the worker hosts no PJRT plugin.
  const pjrt::HostConfig* pjrt_config() const { return pjrt_config_.get(); }
  SessionRegistry& sessions() { return sessions_; }
  std::chrono::steady_clock::time_point started() const { return started_; }
  // The worker's and the account's part of them.
  SessionOptions NewSessionOptions(Account& account);
  // What the operator's cluster calls this worker, if it was given one.
  const std::optional<TaskId>& task() const { return task_; }
  v1::WorkerInfo Describe() const;
  // The devices as TensorFlow describes them, named after `task`.
  DeviceAttributesList DeviceAttributes(const DeviceName& task) const;
  // Of the device that has this type and index, if there is one.
  std::optional<uint64_t> IncarnationOf(const DeviceName& device) const;

  StatusOr<Tensor> ToHost(const Tensor& tensor) const;

  // Returns a number for the session, for the log.
  uint64_t SessionOpened();
  // Call once the session's tensors are freed.
  void SessionClosed();

 private:
  DeviceList devices_;
  Accounts accounts_;  // Before all that holds buffers.
  std::unique_ptr<WeightCache> weight_cache_;
  std::shared_ptr<const DataDirectory> data_directory_;
  std::shared_ptr<const pjrt::HostConfig> pjrt_config_;
  bool shares_data_directory_ = false;
  bool fuses_ = true;
  std::optional<TaskId> task_;
  SpareThreads spare_threads_;
  PeerNetwork network_;
  v1::WorkerInfo fixed_info_;
  SessionRegistry sessions_;
  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::atomic<uint64_t> sessions_opened_ = 0;
  std::atomic<uint32_t> open_sessions_ = 0;
  std::atomic<uint32_t> sessions_with_tensors_ = 0;  // Falls before memory is given back.
};

}  // namespace eagerd
