// What has run where.
#pragma once

#include <map>
#include <set>

#include "eagerd/tf/run_metadata.pb.h"
#include "tests/support/c_api.h"

namespace eagerd::testing {

// The names of the ops that each device has run since the last call.
inline std::map<std::string, std::set<std::string>> TakeTrace(TFE_Context* context) {
  const Buffer buffer(TF_NewBuffer());
  const CStatus status;
  TFE_ContextExportRunMetadata(context, buffer.get(), status);
  status.ThrowIfError();
  tf::RunMetadata metadata;
  EXPECT_TRUE(metadata.ParseFromArray(buffer->data, static_cast<int>(buffer->length)));
  std::map<std::string, std::set<std::string>> trace;
  for (const tf::DeviceStepStats& device : metadata.step_stats().dev_stats()) {
    for (const auto& node : device.node_stats()) trace[device.device()].insert(node.node_name());
  }
  return trace;
}

}  // namespace eagerd::testing
