// A function that a session has made, as its worker knows it.
#pragma once

#include <memory>
#include <vector>

#include "client/tensor_handle.h"

namespace eagerd {

using HandleList = std::vector<HandlePtr>;

// The worker forgets it when this goes. Thread-safe.
class RemoteFunction {
 public:
  // Where calls run, and the CPU of the same worker.
  struct Site {
    DevicePtr device;
    DevicePtr cpu;
  };

  // `callees` are for this function alone, and are named by content.
  static StatusOr<std::shared_ptr<const RemoteFunction>> Create(
      const Site& site, tf::FunctionDef def, absl::Span<const tf::FunctionDef> callees = {});
  RemoteFunction(const RemoteFunction&) = delete;
  ~RemoteFunction();

  // Queues a call, and returns what Finish needs.
  StatusOr<HandleList> Start(absl::Span<const HandlePtr> arguments, uint64_t cancel_token) const;
  // Waits for the call, in one round trip. Results come to the host, but for resources.
  StatusOr<HandleList> Finish(HandleList started) const;
  // Both, for a function with no results.
  Status Run(absl::Span<const HandlePtr> arguments) const;

 private:
  explicit RemoteFunction(DevicePtr device) : device_(std::move(device)) {}

  const DevicePtr device_;
  std::vector<std::string> names_;  // Of all that it has added.
  uint64_t op_ = 0;
  std::vector<DType> result_types_;
  bool has_receipt_ = false;  // A last result that is there only to be waited for.
};

}  // namespace eagerd
