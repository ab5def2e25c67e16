#include "server/worker.h"

#include "absl/random/random.h"
#include "runtime/core/version.h"
#include "runtime/cpu/machine.h"
#include "runtime/files/data_directory.h"
#include "runtime/kernels/builtin_kernels.h"
#include "runtime/ops/op_def.h"
#include "runtime/ops/registry.h"
#include "server/identity_folder.h"
#include "server/local_devices.h"
#include "server/pjrt/host_config.h"
#include "server/weight_cache.h"

namespace eagerd {
namespace {

void ListKernels(const Device& device, tf::KernelList& list) {
  for (const OpSchema& schema : OpRegistry::Global().schemas()) {
    const Kernel* kernel = BuiltinKernels().Find(schema.name);
    if (kernel == nullptr || !kernel->RunsOn(device)) continue;
    SchemaToKernelDef(
        schema, device.info().type,
        [&](const AttrSchema& attr) { return kernel->TypesOn(device, attr); }, *list.add_kernel());
  }
}

void DescribeDevice(Device& device, v1::DeviceInfo& info) {
  info.set_type(device.info().type);
  info.set_index(device.info().index);
  info.set_description(device.info().description);
  info.set_memory_limit(device.allocator().byte_limit());
  info.set_incarnation(absl::Uniform<uint64_t>(absl::BitGen(), 1, UINT64_MAX));
  for (PluginKind kind : kPluginKinds) {
    const PluginSlot& slot = device.plugins()[static_cast<int>(kind)];
    v1::PluginInfo& plugin = *info.add_plugins();
    plugin.set_kind(NameOf(kind));
    plugin.set_id(slot.id);
    for (const std::string& id : slot.offered_ids) plugin.add_offered_ids(id);
  }
  ListKernels(device, *info.mutable_kernels());
}

}  // namespace

StatusOr<std::unique_ptr<Worker>> Worker::Create(const WorkerOptions& options,
                                                 std::optional<TaskId> task) {
  EAGERD_ASSIGN_OR_RETURN(const PluginConfig config, ReadPluginConfig(options));
  StatusOr<std::unique_ptr<DataDirectory>> data_directory = std::unique_ptr<DataDirectory>();
  if (!options.data_directory.empty()) data_directory = DataDirectory::Open(options.data_directory);
  if (!data_directory.ok()) return Annotate(data_directory.status(), "--data-dir");
  EAGERD_ASSIGN_OR_RETURN(auto pjrt_config,
                          pjrt::HostConfig::Create(options.pjrt_plugin, options.pjrt_options));
  EAGERD_ASSIGN_OR_RETURN(DeviceList devices, OpenDevices(options, config));
  auto worker = std::make_unique<Worker>(
      std::move(devices), std::move(task),
      options.cpu.threads > 0 ? options.cpu.threads : cpu::UsableProcessors(),
      options.weight_cache_limit, options.limits);
  worker->data_directory_ = *std::move(data_directory);
  worker->shares_data_directory_ = options.shares_data_directory;
  worker->pjrt_config_ = std::move(pjrt_config);
  worker->fuses_ = !options.no_fusion;
  return worker;
}

Worker::Worker(DeviceList devices, std::optional<TaskId> task, int threads,
               std::optional<size_t> weight_cache_limit, const ClientLimits& limits)
    : devices_(std::move(devices)),
      accounts_(limits, *devices_.front(),
                [this](const std::string& identity) { return weight_cache_->DropAllOf(identity); }),
      weight_cache_(std::make_unique<WeightCache>(
          dynamic_cast<cpu::HostAllocator&>(devices_.front()->allocator()), weight_cache_limit)),
      task_(std::move(task)),
      spare_threads_(threads - 1) {
  fixed_info_.set_version(EAGERD_VERSION);
  if (task_) {
    fixed_info_.mutable_task()->set_job(task_->job);
    fixed_info_.mutable_task()->set_index(task_->index);
  }
  for (const auto& device : devices_) DescribeDevice(*device, *fixed_info_.add_devices());
}

Worker::~Worker() = default;

std::vector<Device*> Worker::devices() const {
  std::vector<Device*> devices;
  devices.reserve(devices_.size());
  for (const auto& device : devices_) devices.push_back(device.get());
  return devices;
}

SessionOptions Worker::NewSessionOptions(Account& account) {
  std::vector<Device*> seen = devices();
  seen.front() = &account.cpu();
  return {.devices = std::move(seen),
          .rendezvous = &account.rendezvous(),
          .spare_threads = &spare_threads_,
          .data_directory = shares_data_directory_ ? data_directory_
                                                   : FolderOf(account.identity(), data_directory_),
          .fuses = fuses_,
          .handles = &account.quota(Limited::kHandles),
          .function_bytes = &account.quota(Limited::kFunctionBytes),
          .definition_bytes = &account.quota(Limited::kDefinitionBytes),
          .max_call_depth = accounts_.limits().call_depth,
          .gpu_budget = account.gpu_budget()};
}

v1::WorkerInfo Worker::Describe() const {
  v1::WorkerInfo info = fixed_info_;
  info.set_open_sessions(open_sessions_);
  for (int i = 0; i < info.devices_size(); ++i) {
    info.mutable_devices(i)->set_memory_in_use(devices_[i]->allocator().bytes_in_use());
    info.mutable_devices(i)->set_failure(std::string(devices_[i]->Health().message()));
  }
  return info;
}

DeviceAttributesList Worker::DeviceAttributes(const DeviceName& task) const {
  DeviceAttributesList list;
  for (const v1::DeviceInfo& info : fixed_info_.devices()) {
    DeviceName name = task;
    name.type = info.type();
    name.index = info.index();
    tf::DeviceAttributes& device = *list.Add();
    device.set_name(name.ToString());
    device.set_device_type(info.type());
    device.set_memory_limit(static_cast<int64_t>(info.memory_limit()));
    device.mutable_locality();
    device.set_incarnation(info.incarnation());
    device.set_physical_device_desc(info.description());
    device.set_xla_global_id(-1);
  }
  return list;
}

std::optional<uint64_t> Worker::IncarnationOf(const DeviceName& device) const {
  for (const v1::DeviceInfo& info : fixed_info_.devices()) {
    if (device.type == info.type() && device.index == info.index()) return info.incarnation();
  }
  return std::nullopt;
}

StatusOr<Tensor> Worker::ToHost(const Tensor& tensor) const {
  return MoveTo(*devices_.front(), tensor, *devices_.front());
}

uint64_t Worker::SessionOpened() {
  ++open_sessions_;
  ++sessions_with_tensors_;
  return ++sessions_opened_;
}

void Worker::SessionClosed() {
  weight_cache_->CountIdle();
  // Trimming a GPU waits for it, and would take the other sessions' cached blocks.
  const bool was_last = --sessions_with_tensors_ == 0;
  for (const auto& device : devices_) {
    if (device->is_host() || was_last) device->allocator().Trim();
  }
  --open_sessions_;
}

}  // namespace eagerd
