// Counting one session's handles and functions against its client's quotas.
#pragma once

#include <deque>
#include <map>
#include <string>

#include "runtime/exec/quota.h"

namespace eagerd {

// What is refused takes no memory, so it cannot hold its own error. This remembers the error in its
// place. Not thread-safe.
class RefusedIds {
 public:
  void Add(uint64_t id, const Status& refusal);
  // The error, if the missing `id` may have been refused. Otherwise OK.
  Status RefusalOf(uint64_t id) const;

 private:
  uint64_t lowest_ = UINT64_MAX;
  uint64_t highest_ = 0;
  Status refusal_;
};

// Not thread-safe.
class HandleCount {
 public:
  // `quota` may be null.
  explicit HandleCount(Quota* quota);

  // As QuotaShare::Set.
  Status Set(size_t count) { return share_.Set(count & rounding_); }

  void Refuse(uint64_t id, const Status& refusal);
  Status RefusalOf(uint64_t id) const { return refused_.RefusalOf(id); }
  // The first refusal since the last call.
  Status TakeRefusal() { return std::exchange(unreported_, OkStatus()); }

 private:
  QuotaShare share_;
  // Under a high limit handles count in blocks, so that few ops touch what sessions share.
  const size_t rounding_;
  RefusedIds refused_;
  Status unreported_;
};

// The sizes of the functions that a session has. Not thread-safe.
class FunctionSizes {
 public:
  // `quota` may be null.
  explicit FunctionSizes(Quota* quota) : quota_(quota) {}

  // Does nothing for a name that it has.
  Status Add(const std::string& name, size_t bytes);
  void Remove(std::string_view name);

  // A client does not wait to hear that a function was refused, and goes on to call it. This gives
  // the error of one of the last refusals, or OK.
  Status RefusalOf(std::string_view name) const;
  // Returns whether there was one.
  bool ForgetRefusal(std::string_view name);

 private:
  struct Refusal {
    size_t hash_of_name;  // A name may be as large as what was refused.
    Status status;
  };

  Quota* const quota_;
  std::map<std::string, QuotaShare, std::less<>> shares_;
  std::deque<Refusal> refusals_;
};

}  // namespace eagerd
