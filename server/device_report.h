// `eagerd devices`
#pragma once

#include <string>

#include "server/worker.h"

namespace eagerd {

// Describes the worker at `address`, or with none, what a worker with `options` would serve.
StatusOr<v1::WorkerInfo> FindWorkerInfo(const std::string& address, const WorkerOptions& options);
// The same, as text about its devices.
StatusOr<std::string> ReportDevices(const std::string& address, const WorkerOptions& options);

}  // namespace eagerd
