// Tensors that wait on the worker for function bodies to read them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "client/session/remote_function.h"

namespace eagerd {

// Offering a tensor costs some 60 bytes, so smaller ones travel in a function, which is offered.
inline constexpr size_t kSmallestStashed = size_t{16} << 10;

// Each lies in a variable, which a node at any depth of calls and loops can reach by its name.
// They go in batches, so the client never holds them all. Not thread-safe.
class Stash {
 public:
  // The variables' `container` must be this stash's alone.
  Stash(DevicePtr cpu, std::string container)
      : cpu_(std::move(cpu)), container_(std::move(container)) {}

  bool Has(const std::string& name) const { return slots_.contains(name); }
  // `device` is a full name. The tensor is on the worker after the next Flush at the latest.
  Status Put(const std::string& name, Tensor value, std::string device);
  // Makes `node`, which may have only control inputs, a read of what was Put. Its output is
  // "value".
  void Read(const std::string& name, tf::NodeDef& node, tf::FunctionDef& function) const;

  // What fails to arrive has to be Put again.
  Status Flush();
  // Frees the tensors.
  Status Clear();
  // Leaves them where they are, but lets each be Put again.
  void Forget();

 private:
  struct Slot {
    DType dtype;
    std::string device;
  };

  tf::NodeDef& AddHandle(const std::string& name, std::string node,
                         tf::FunctionDef& function) const;
  // Adds a node that always runs, and takes the variable as its first input.
  tf::NodeDef& AddEffectOn(const std::string& name, const char* op,
                           tf::FunctionDef& function) const;
  Status Send(absl::Span<const std::string> names, absl::Span<const Tensor> values) const;

  const DevicePtr cpu_;
  const std::string container_;
  std::map<std::string, Slot> slots_;
  std::vector<std::string> pending_names_;
  std::vector<Tensor> pending_values_;
  size_t pending_bytes_ = 0;
};

// With the text of its strings.
size_t MemoryOf(const Tensor& tensor);

}  // namespace eagerd
