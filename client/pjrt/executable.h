// A program that the worker has compiled and loaded.
#pragma once

#include "client/pjrt/array.h"

namespace eagerd::pjrt {

// Thread-safe.
class Executable {
 public:
  // The outputs of one device, in the forms that PJRT asks for.
  struct Outputs {
    std::vector<int> types;
    std::vector<int64_t> dims;  // Of one after another.
    std::vector<size_t> ranks;
    std::vector<const char*> memory_kinds;
    std::vector<size_t> memory_kind_sizes;
  };
  struct Call {
    std::vector<Array*> arguments;  // Device by device.
    const c::Device* device;        // Null for those that it was compiled for.
    DimSpan kept;                   // Parameters that are not donated this time.
    int launch_id;
  };
  struct Results {
    std::vector<std::unique_ptr<c::Buffer>> outputs;  // Device by device.
    std::shared_ptr<Completion> done;
  };

  static StatusOr<std::shared_ptr<Executable>> Compile(const std::shared_ptr<Client>& client,
                                                       std::string_view format,
                                                       std::string_view code,
                                                       std::string_view options);
  Executable(std::shared_ptr<Client> client, uint64_t id, pb::Executable info, Tensor optimized);
  Executable(const Executable&) = delete;
  ~Executable() { Delete(); }

  Client& client() const { return *client_; }
  const pb::Executable& info() const { return *info_; }
  const std::vector<c::Device*>& devices() const { return devices_; }
  const Outputs& outputs() const { return outputs_; }
  // An HloModuleProtoWithConfig.
  const Tensor& optimized() const { return optimized_; }

  bool is_deleted() const { return is_deleted_; }
  void Delete() noexcept;

  // Does not wait for the worker.
  StatusOr<Results> Execute(const Call& call) const;

  // These two ask the worker. The costs last as long as this does.
  StatusOr<std::vector<int64_t>> MemoryStats() const;
  StatusOr<absl::Span<const c::NamedValue>> Costs();

 private:
  Status CheckNotDeleted() const;

  const std::shared_ptr<Client> client_;
  const uint64_t id_;
  const std::shared_ptr<const pb::Executable> info_;  // The outputs' shapes point into it.
  const Tensor optimized_;
  std::vector<c::Device*> devices_;
  Outputs outputs_;
  std::atomic<bool> is_deleted_ = false;

  std::mutex costs_mutex_;  // Guards these two.
  std::optional<NamedValues> costs_;
  std::vector<c::NamedValue> cost_views_;
};

}  // namespace eagerd::pjrt
