#include "runtime/cuda/cuda_device.h"

#include "runtime/cuda/cuda_stream.h"
#include "runtime/cuda/graph_cache.h"
#include "runtime/cuda/libraries/plugins.h"
#include "runtime/cuda/philox_plugin.h"
#include "runtime/cuda/pinned_pool.h"
#include "runtime/cuda/pool_allocator.h"
#include "runtime/cuda/solver/cusolver_plugin.h"
#include "runtime/device/copy_engine.h"
#include "runtime/device/plugin_adapters.h"

namespace eagerd::cuda {
namespace {

DeviceInfo Describe(const Gpu& gpu, int index) {
  const Gpu::Properties& properties = gpu.properties();
  return {.type = "GPU",
          .index = index,
          .description = Cat(properties.name, ", compute capability ", properties.architecture / 10,
                             ".", properties.architecture % 10),
          .dtypes = kPlainTypes};
}

class CudaDevice final : public Device, public CopyEngine {
 public:
  // A device without plugins.
  static StatusOr<std::unique_ptr<CudaDevice>> Open(const Driver& driver, int ordinal, int index,
                                                    const ModuleOptions& options) {
    EAGERD_ASSIGN_OR_RETURN(std::unique_ptr<Gpu> gpu, Gpu::Open(driver, ordinal));
    auto device = std::make_unique<CudaDevice>(std::move(gpu), index);
    EAGERD_RETURN_IF_ERROR(device->Initialize(options));
    return device;
  }

  CudaDevice(std::unique_ptr<Gpu> gpu, int index)
      : Device(Describe(*gpu, index)), gpu_(std::move(gpu)) {}

  Status LoadPlugins(const ModuleOptions& options) {
    PluginRegistry registry("cuda");
    registry.Add(PluginKind::kRng, "philox", [this]() -> std::unique_ptr<Plugin> {
      return std::make_unique<PhiloxPlugin>(*launcher_);
    });
    AddNvidiaPlugins(registry, {*gpu_, *this, *launcher_, options.allows_tf32});
#ifndef EAGERD_WITHOUT_CUSOLVER
    registry.Add(PluginKind::kSolver, "cusolver",
                 [this] { return CreateCusolverPlugin(*gpu_, *this); });
#endif
    const auto enter = [this]() -> StatusOr<void*> {
      EAGERD_RETURN_IF_ERROR(gpu_->RefuseRecording("a plugin from a library"));
      EAGERD_RETURN_IF_ERROR(gpu_->MakeCurrent());
      return gpu_->stream();
    };
    EAGERD_RETURN_IF_ERROR(registry.AddLibraryPlugins(
        options.plugins, {*this, gpu_->ordinal(), options.allows_tf32, enter}));
    EAGERD_ASSIGN_OR_RETURN(plugins_, registry.Instantiate(options.plugins));
    return OkStatus();
  }

  DeviceAllocator& allocator() override { return *allocator_; }
  Stream& stream() override { return *stream_; }
  const PluginSlots& plugins() const override { return plugins_; }
  Status Health() override { return gpu_->Health(); }
  WorkRecorder* recorder() override { return graphs_ ? &*graphs_ : nullptr; }

  StatusOr<std::shared_ptr<Buffer>> UploadNew(const void* host, size_t bytes) override {
    return transfers_->UploadNew(host, bytes, HostMemory::kPageable);
  }
  void Seal(Buffer& buffer) override {
    if (auto* own = dynamic_cast<PoolBuffer*>(&buffer)) own->sealed_at = timeline_->Now();
  }
  Status DownloadSealed(const Buffer& buffer, void* host, size_t bytes) override {
    const auto* own = dynamic_cast<const PoolBuffer*>(&buffer);
    return transfers_->Download(buffer.data(), host, bytes,
                                own != nullptr ? own->sealed_at.load() : Timeline::kEnd);
  }
  StatusOr<std::shared_ptr<Buffer>> AllocatePinned(size_t bytes) override {
    return pinned_.Allocate(bytes);
  }
  StatusOr<std::shared_ptr<Buffer>> UploadPinned(const void* pinned, size_t bytes) override {
    return transfers_->UploadNew(pinned, bytes, HostMemory::kPinned);
  }
  Status DownloadPinned(const void* device, void* pinned, size_t bytes) override {
    return transfers_->Download(device, pinned, bytes, Timeline::kEnd, HostMemory::kPinned);
  }

 private:
  Status Initialize(const ModuleOptions& options) {
    gpu_->OnFailure(Cat("GPU:", info().index), options.report_failure);
    EAGERD_ASSIGN_OR_RETURN(Compiler compiler, Compiler::Load(gpu_->driver().major_version,
                                                              gpu_->properties().architecture));
    launcher_.emplace(*gpu_, std::move(compiler), DiskCache::FromEnvironment());
    EAGERD_ASSIGN_OR_RETURN(timeline_, Timeline::Create(*gpu_, gpu_->live_stream()));
    EAGERD_ASSIGN_OR_RETURN(allocator_, PoolAllocator::Create(*gpu_, *this, *timeline_, options));
    EAGERD_ASSIGN_OR_RETURN(transfers_, Transfers::Create(*gpu_, *timeline_, *allocator_));
    stream_.emplace(*gpu_, *allocator_, *transfers_, *launcher_);
    if (options.replays_calls) {
      graphs_.emplace(*gpu_, *this, *timeline_, *allocator_);
      allocator_->SetReclaimer([this] { graphs_->Clear(); });
    }
    return OkStatus();
  }

  // Each may use those above it.
  std::unique_ptr<Gpu> gpu_;
  PinnedPool pinned_{*gpu_};
  std::optional<Launcher> launcher_;
  std::unique_ptr<Timeline> timeline_;
  std::unique_ptr<PoolAllocator> allocator_;
  std::unique_ptr<Transfers> transfers_;
  std::optional<CudaStream> stream_;
  PluginSlots plugins_;
  std::optional<GraphCache> graphs_;
};

}  // namespace

StatusOr<DeviceList> CreateDevices(const ModuleOptions& options) {
  EAGERD_ASSIGN_OR_RETURN(const Driver driver, Driver::Load());
  int count = 0;
  Status first_failure = EAGERD_CUDA_CALL(driver, cuDeviceGetCount, &count);
  DeviceList devices;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    auto device = CudaDevice::Open(driver, ordinal, static_cast<int>(devices.size()), options);
    if (!device.ok()) {
      // It may be too old, full, or held by another process. The others can still serve.
      first_failure.Update(Annotate(device.status(), Cat("cannot use CUDA device ", ordinal)));
      continue;
    }
    // The operator asked for a plugin that does not work. That must not read as "no GPU here".
    if (const Status status = (*device)->LoadPlugins(options); !status.ok()) {
      return absl::IsUnavailable(status) ? FailedPrecondition(status.message()) : status;
    }
    devices.push_back(*std::move(device));
  }
  if (!devices.empty()) return devices;
  return Unavailable(first_failure.ok() ? "the CUDA driver sees no GPU" : first_failure.message());
}

}  // namespace eagerd::cuda
