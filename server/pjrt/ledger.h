// What a PJRT session has in its plugin, counted against its identity's limits.
#pragma once

#include "absl/container/flat_hash_map.h"
#include "runtime/core/memory_charge.h"
#include "server/context.h"
#include "wire/pjrt/messages.h"

namespace eagerd::pjrt {

// Buffers and executables share one space of ids, and each is a handle. For one thread.
class Ledger {
 public:
  struct Array {
    std::shared_ptr<const pb::Shape> shape;  // Valid.
    uint32_t memory;
  };

  // It keeps `holdings` up to date. Both must outlive it.
  Ledger(pb::Platform platform, Account& account, Context::OtherHoldings& holdings);
  ~Ledger();

  const pb::Platform& platform() const { return platform_; }
  Status CheckMemory(uint32_t memory) const;
  bool Has(uint64_t id) const { return buffers_.contains(id) || executables_.contains(id); }

  // These two store from `first` on, in ids that must be unused. If there is no room for all the
  // arrays, they hold that error instead. Past the limit on handles, nothing is stored.
  Status AddBuffers(uint64_t first, absl::Span<const Array> arrays);
  void AddFailures(uint64_t first, size_t count, const Status& failure);
  Status AddExecutable(uint64_t id, const pb::Executable& executable, QuotaShare bytes);

  // The array, or the error that the buffer holds.
  StatusOr<Array> FindBuffer(uint64_t id) const;
  StatusOr<std::shared_ptr<const pb::Executable>> FindExecutable(uint64_t id) const;
  // Returns whether the plugin has it.
  bool Release(uint64_t id);

 private:
  struct Charged {
    Array array;
    size_t bytes;
    MemoryCharge on_host;
    GpuBudget::Share on_gpu;
  };
  struct Loaded {
    std::shared_ptr<const pb::Executable> executable;
    QuotaShare bytes;
  };

  // Counts what is stored, and `more`.
  Status CountHandles(size_t more);
  StatusOr<Charged> Charge(const Array& array);

  const pb::Platform platform_;
  Account& account_;
  Context::OtherHoldings& holdings_;
  QuotaShare handles_;
  Status handle_refusal_;  // The latest, which explains an id that is missing.
  absl::flat_hash_map<uint64_t, StatusOr<Charged>> buffers_;
  absl::flat_hash_map<uint64_t, Loaded> executables_;
};

}  // namespace eagerd::pjrt
