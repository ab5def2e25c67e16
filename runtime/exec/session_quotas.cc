#include "runtime/exec/session_quotas.h"

#include <algorithm>

namespace eagerd {
namespace {

constexpr size_t kHandleBlock = 256;
constexpr uint64_t kHighestExactLimit = 100'000;
constexpr size_t kMostRefusedFunctions = 1024;

size_t HashOf(std::string_view name) { return std::hash<std::string_view>()(name); }

}  // namespace

void RefusedIds::Add(uint64_t id, const Status& refusal) {
  lowest_ = std::min(lowest_, id);
  highest_ = std::max(highest_, id);
  refusal_ = refusal;
}

Status RefusedIds::RefusalOf(uint64_t id) const {
  return id >= lowest_ && id <= highest_ ? refusal_ : OkStatus();
}

HandleCount::HandleCount(Quota* quota)
    : share_(quota),
      rounding_(quota != nullptr && quota->limit() <= kHighestExactLimit ? SIZE_MAX
                                                                         : ~(kHandleBlock - 1)) {}

void HandleCount::Refuse(uint64_t id, const Status& refusal) {
  refused_.Add(id, refusal);
  unreported_.Update(refusal);
}

Status FunctionSizes::Add(const std::string& name, size_t bytes) {
  if (shares_.contains(name)) return OkStatus();
  ForgetRefusal(name);
  QuotaShare share(quota_);
  const Status taken = share.Set(bytes);
  if (taken.ok()) {
    shares_.emplace(name, std::move(share));
    return OkStatus();
  }
  if (refusals_.size() == kMostRefusedFunctions) refusals_.pop_front();
  refusals_.push_back({HashOf(name), taken});
  return Annotate(taken, Cat("function '", name, "'"));
}

void FunctionSizes::Remove(std::string_view name) {
  if (const auto found = shares_.find(name); found != shares_.end()) shares_.erase(found);
}

Status FunctionSizes::RefusalOf(std::string_view name) const {
  const auto found = std::ranges::find(refusals_, HashOf(name), &Refusal::hash_of_name);
  return found == refusals_.end() ? OkStatus() : found->status;
}

bool FunctionSizes::ForgetRefusal(std::string_view name) {
  const size_t hash = HashOf(name);
  return std::erase_if(refusals_, [&](const Refusal& each) { return each.hash_of_name == hash; }) >
         0;
}

}  // namespace eagerd
