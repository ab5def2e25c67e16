#include "client/cluster.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_join.h"
#include "client/fork.h"
#include "client/reach.h"

namespace eagerd {
namespace {

constexpr int kMaxVirtualCpus = 1024;

TaskId LocalTask() { return {"localhost", 0}; }

struct NewestCluster {
  static NewestCluster& Get() {
    static auto* const newest = new NewestCluster;
    return *newest;
  }
  std::mutex mutex;
  std::weak_ptr<const Cluster> cluster;
};

int DeviceCount(const tf::ConfigProto& config, const std::string& type, int if_unset) {
  const auto found = config.device_count().find(type);
  return found == config.device_count().end() ? if_unset : found->second;
}

int CpuCount(const tf::ConfigProto& config) {
  return std::clamp(DeviceCount(config, "CPU", 1), 1, kMaxVirtualCpus);
}

RemoteWorker::Options SessionOptions(const Cluster::Options& options) {
  return {.client_task = options.spec ? options.spec->self.id : LocalTask(),
          .keep_alive_secs = options.keep_alive_secs,
          .allow_soft_placement = options.config.allow_soft_placement(),
          .client_cpus = CpuCount(options.config),
          .patience = options.patience,
          .credentials = options.credentials};
}

std::shared_ptr<const Cluster> MakeNewest(Roster roster, const Cluster::Options& options) {
  auto cluster = std::make_shared<const Cluster>(std::move(roster), options);
  NewestCluster& newest = NewestCluster::Get();
  const std::lock_guard lock(newest.mutex);
  newest.cluster = cluster;
  return cluster;
}

}  // namespace

const DevicePtr& LogicalDevice::HostMemory() {
  static const auto* const device = [] {
    DeviceName name = LocalTask().Name();
    name.type = "CPU";
    name.index = 0;
    return new DevicePtr(
        new LogicalDevice{.name = name, .full_name = name.ToString(), .is_client_cpu = true});
  }();
  return *device;
}

DevicePtr LogicalDevice::InHostMemory() const {
  auto device = std::make_shared<LogicalDevice>(*this);
  device->worker = nullptr;
  return device;
}

StatusOr<std::shared_ptr<const Cluster>> Cluster::Connect(const Options& options) {
  EAGERD_RETURN_IF_ERROR(CheckNotCutOff());
  WatchForForks();
  std::vector<ClusterSpec::Task> tasks;
  if (options.spec) tasks = options.spec->others;
  EAGERD_ASSIGN_OR_RETURN(Roster roster,
                          Roster::Open(std::move(tasks), SessionOptions(options), options.target));
  return MakeNewest(std::move(roster), options);
}

StatusOr<std::shared_ptr<const Cluster>> Cluster::Updated(const Options& options) const {
  if (options.spec->self.id != roster_.own_task()) {
    return InvalidArgument("an update cannot change the program's own task from ",
                           roster_.own_task().Name().ToString(), " to ",
                           options.spec->self.id.Name().ToString());
  }
  EAGERD_ASSIGN_OR_RETURN(Roster roster,
                          roster_.Updated(options.spec->others, SessionOptions(options)));
  return MakeNewest(std::move(roster), {options.spec, options.keep_alive_secs, options_.config});
}

Cluster::Cluster(Roster roster, Options options)
    : roster_(std::move(roster)), options_(std::move(options)) {
  AddOwnDevices();
  for (const std::shared_ptr<RemoteWorker>& worker : workers()) {
    if (worker->task() == roster_.own_task()) continue;
    for (int index = 0; index < worker->info().devices_size(); ++index)
      AddDevice(worker->task(), worker, index, worker->info().devices(index).index());
  }
  RankDevices();
}

LogicalDevice& Cluster::AddDevice(const TaskId& task, const std::shared_ptr<RemoteWorker>& worker,
                                  int index, int number) {
  const auto device = std::make_shared<LogicalDevice>(
      LogicalDevice{.name = task.Name(), .worker = worker, .index = index});
  device->name.type = device->info().type();
  device->name.index = number;
  device->full_name = device->name.ToString();
  device->incarnation = device->info().incarnation();
  devices_.push_back(device);
  return *device;
}

void Cluster::AddOwnDevices() {
  const TaskId& task = roster_.own_task();
  const tf::ConfigProto& config = options_.config;
  const std::shared_ptr<RemoteWorker>& worker = workers().front();
  const bool served_by_default_worker = worker->task() == task;
  for (int number = 0; number < CpuCount(config); ++number) {
    LogicalDevice& cpu = AddDevice(task, worker, 0, number);
    cpu.is_client_cpu = number == 0;
    cpu.only_stands_in = !served_by_default_worker;
    // Programs expect each device to have its own.
    cpu.incarnation += number + (cpu.only_stands_in ? 1 : 0);
  }
  for (int index = 1; served_by_default_worker && index < worker->info().devices_size(); ++index) {
    const v1::DeviceInfo& device = worker->info().devices(index);
    if (device.index() < DeviceCount(config, device.type(), INT32_MAX))
      AddDevice(task, worker, index, device.index());
  }
}

void Cluster::RankDevices() {
  std::multimap<std::tuple<bool, bool, bool>, DevicePtr> ranked;  // Ties keep their order.
  for (const DevicePtr& device : devices_) {
    ranked.emplace(
        std::tuple(device->only_stands_in, device->worker != workers().front(), device->is_cpu()),
        device);
  }
  for (const auto& [rank, device] : ranked) preferred_devices_.push_back(device);
}

StatusOr<DevicePtr> Cluster::FindDevice(const DeviceName& name) const {
  for (const DevicePtr& device : devices_) {
    if (name.Matches(device->name)) return device;
  }
  return UnknownDeviceError(name);
}

Status Cluster::UnknownDeviceError(const DeviceName& name) const {
  return InvalidArgument(
      "unknown device ", name.ToString(), "; the devices are: ",
      absl::StrJoin(devices_, ", ", [](std::string* out, const DevicePtr& device) {
        out->append(device->full_name);
      }));
}

StatusOr<bool> Cluster::CheckAlive(const DeviceName& task) const {
  if (task.job && task.task && !task.type) {
    for (const std::shared_ptr<RemoteWorker>& worker : workers()) {
      if (task.MatchesTask(worker->task().Name())) return worker->CheckAlive();
    }
    if (task.MatchesTask(roster_.own_task().Name())) return true;
  }
  return InvalidArgument("'", task.ToString(), "' is no task of the ServerDef");
}

StatusOr<tf::KernelList> DefaultWorkerKernels() {
  EAGERD_RETURN_IF_ERROR(CheckNotCutOff());
  std::shared_ptr<const Cluster> cluster;
  {
    NewestCluster& newest = NewestCluster::Get();
    const std::lock_guard lock(newest.mutex);
    cluster = newest.cluster.lock();
  }
  if (cluster == nullptr) {
    EAGERD_ASSIGN_OR_RETURN(cluster, Cluster::Connect({}));
  }
  tf::KernelList kernels;
  std::set<std::string> device_types;
  for (const v1::DeviceInfo& device : cluster->workers().front()->info().devices()) {
    if (device_types.insert(device.type()).second) kernels.MergeFrom(device.kernels());
  }
  return kernels;
}

}  // namespace eagerd
