// `eagerd ops`
#pragma once

#include <string>

#include "eagerd/v1/worker.pb.h"

namespace eagerd {

// A Markdown table of the worker's ops, with the types that each kind of device takes.
std::string FormatOps(const v1::WorkerInfo& info);

}  // namespace eagerd
