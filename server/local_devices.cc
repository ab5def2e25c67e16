#include "server/local_devices.h"

#include <spdlog/spdlog.h>

#include "server/private_files.h"
#include "server/worker.h"

namespace eagerd {
namespace {

StatusOr<DeviceList> LoadCudaDevices(const ModuleOptions& options) {
  const std::string module = FindPrivateFile("libeagerd_cuda.so");
  if (!module.empty()) return LoadDeviceModule(module, options);
  return Unavailable("eagerd was built without the CUDA toolkit");
}

void LogFailure(const Status& failure) { spdlog::error("{}", ToStd(failure.message())); }

}  // namespace

StatusOr<PluginConfig> ReadPluginConfig(const WorkerOptions& options) {
  EAGERD_ASSIGN_OR_RETURN(PluginConfig config, PluginConfig::Parse(options.plugins));
  for (const std::string& path : options.plugin_libraries) {
    if (!path.empty()) EAGERD_RETURN_IF_ERROR(config.AddLibrary(path));
  }
  return config;
}

StatusOr<DeviceList> OpenPlatform(std::string_view platform, const WorkerOptions& options,
                                  const PluginConfig& plugins) {
  if (platform == "cuda") {
    return LoadCudaDevices({.plugins = plugins,
                            .memory_limit = options.gpu_memory_limit,
                            .allows_tf32 = options.tf32,
                            .replays_calls = !options.no_cuda_graphs,
                            .report_failure = LogFailure});
  }
  DeviceList devices;
  EAGERD_ASSIGN_OR_RETURN(devices.emplace_back(), CreateCpuDevice(options.cpu, plugins));
  return devices;
}

StatusOr<DeviceList> OpenDevices(const WorkerOptions& options, const PluginConfig& plugins) {
  EAGERD_ASSIGN_OR_RETURN(DeviceList devices, OpenPlatform("cpu", options, plugins));
  StatusOr<DeviceList> gpus = OpenPlatform("cuda", options, plugins);
  if (gpus.ok()) {
    std::move(gpus->begin(), gpus->end(), std::back_inserter(devices));
  } else if (!absl::IsUnavailable(gpus.status())) {
    return gpus.status();
  } else if (plugins.Mentions("cuda")) {
    return Annotate(gpus.status(), "a cuda plugin is chosen, but there is no CUDA device");
  } else {
    spdlog::info("no GPU, serving the CPU only: {}", ToStd(gpus.status().message()));
  }
  return devices;
}

}  // namespace eagerd
