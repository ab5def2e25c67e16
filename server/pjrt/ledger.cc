#include "server/pjrt/ledger.h"

#include "wire/pjrt/launch.h"
#include "wire/pjrt/shapes.h"

namespace eagerd::pjrt {

Ledger::Ledger(pb::Platform platform, Account& account, Context::OtherHoldings& holdings)
    : platform_(std::move(platform)),
      account_(account),
      holdings_(holdings),
      handles_(&account.quota(Limited::kHandles)) {}

Ledger::~Ledger() {
  holdings_.handles = 0;
  holdings_.bytes = 0;
}

Status Ledger::CheckMemory(uint32_t memory) const {
  if (memory < platform_.memories_size()) return OkStatus();
  return InvalidArgument("there is no memory ", memory, " among ", platform_.memories_size());
}

Status Ledger::CountHandles(size_t more) {
  const size_t count = buffers_.size() + executables_.size() + more;
  Status taken = handles_.Set(count);
  if (taken.ok()) {
    holdings_.handles = count;
  } else {
    handle_refusal_ = taken;
  }
  return taken;
}

StatusOr<Ledger::Charged> Ledger::Charge(const Array& array) {
  EAGERD_ASSIGN_OR_RETURN(const size_t bytes, HostBytesOf(*array.shape));
  Charged charged = {array, bytes, MemoryCharge(account_.cpu().allocator())};
  const pb::Platform::Memory& memory = platform_.memories(array.memory);
  if (platform_.name() == "cpu" || memory.kind().ends_with("_host")) {
    EAGERD_RETURN_IF_ERROR(charged.on_host.Add(bytes, "an array in XLA"));
  } else if (GpuBudget* budget = account_.gpu_budget()) {
    EAGERD_ASSIGN_OR_RETURN(charged.on_gpu,
                            budget->Take(platform_.devices(memory.device()).hardware_id(), bytes));
  }
  return charged;
}

Status Ledger::AddBuffers(uint64_t first, absl::Span<const Array> arrays) {
  EAGERD_RETURN_IF_ERROR(CountHandles(arrays.size()));
  std::vector<Charged> all;
  all.reserve(arrays.size());
  for (const Array& array : arrays) {
    StatusOr<Charged> charged = Charge(array);
    if (!charged.ok()) {
      AddFailures(first, arrays.size(), charged.status());
      return charged.status();
    }
    all.push_back(*std::move(charged));
  }
  for (Charged& charged : all) {
    holdings_.bytes += charged.bytes;
    buffers_.emplace(first++, std::move(charged));
  }
  return OkStatus();
}

void Ledger::AddFailures(uint64_t first, size_t count, const Status& failure) {
  if (!CountHandles(count).ok()) return;
  for (size_t i = 0; i < count; ++i) buffers_.emplace(first + i, failure);
}

Status Ledger::AddExecutable(uint64_t id, const pb::Executable& executable, QuotaShare bytes) {
  EAGERD_RETURN_IF_ERROR(CheckExecutable(platform_, executable));
  EAGERD_RETURN_IF_ERROR(CountHandles(1));
  executables_.emplace(id, Loaded{std::make_shared<pb::Executable>(executable), std::move(bytes)});
  return OkStatus();
}

StatusOr<Ledger::Array> Ledger::FindBuffer(uint64_t id) const {
  const auto found = buffers_.find(id);
  if (found == buffers_.end()) {
    if (!handle_refusal_.ok()) return handle_refusal_;
    return NotFound("there is no buffer ", id, ": it may have been deleted or donated");
  }
  EAGERD_RETURN_IF_ERROR(found->second.status());
  return found->second->array;
}

StatusOr<std::shared_ptr<const pb::Executable>> Ledger::FindExecutable(uint64_t id) const {
  const auto found = executables_.find(id);
  if (found == executables_.end()) return NotFound("there is no executable ", id);
  return found->second.executable;
}

bool Ledger::Release(uint64_t id) {
  bool is_in_plugin = executables_.erase(id) > 0;
  if (const auto buffer = buffers_.extract(id); !buffer.empty() && buffer.mapped().ok()) {
    holdings_.bytes -= buffer.mapped()->bytes;
    is_in_plugin = true;
  }
  CountHandles(0).IgnoreError();  // Only growing can fail.
  return is_in_plugin;
}

}  // namespace eagerd::pjrt
