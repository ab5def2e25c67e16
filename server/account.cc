#include "server/account.h"

#include "server/metered_cpu.h"

namespace eagerd {
namespace {

std::string Rule(std::string_view holder, uint64_t limit, const char* what, std::string_view flag) {
  return Cat(holder, " may have at most ", limit, " ", what, " (", flag, ")");
}

class GpuQuotas final : public GpuBudget {
 public:
  GpuQuotas(uint64_t limit, std::string rule) : limit_(limit), rule_(std::move(rule)) {}

  StatusOr<Share> Take(int gpu, size_t bytes) override {
    auto held = std::make_shared<Held>(QuotaOf(gpu));
    EAGERD_RETURN_IF_ERROR(held->share.Set(bytes));
    return held;
  }

 private:
  struct Held {
    explicit Held(std::shared_ptr<Quota> of_gpu) : quota(std::move(of_gpu)) {}

    std::shared_ptr<Quota> quota;
    QuotaShare share{quota.get()};
  };

  std::shared_ptr<Quota> QuotaOf(int gpu) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Quota>& quota = quotas_[gpu];
    if (quota == nullptr) {
      quota = std::make_shared<Quota>(limit_, Cat("out of memory on GPU:", gpu, ": ", rule_));
    }
    return quota;
  }

  const uint64_t limit_;
  const std::string rule_;
  std::mutex mutex_;
  std::map<int, std::shared_ptr<Quota>> quotas_;
};

}  // namespace

Account::Account(std::string identity, Accounts& all)
    : identity_(std::move(identity)), cpu_(&all.cpu_) {
  const std::string holder = Cat("identity '", identity_, "'");
  for (size_t i = 0; i < kLimitKinds.size(); ++i) {
    const uint64_t limit = all.limits_.per_identity[i];
    quotas_.emplace_back(
        limit != 0 ? limit : Quota::kUnlimited,
        Rule(holder, limit, kLimitKinds[i].what, Cat(kLimitKinds[i].flag, kPerIdentity)),
        &all.overall_[i]);
  }
  if (const uint64_t limit = all.limits_.gpu_memory_per_identity; limit != 0) {
    gpu_budget_ = std::make_unique<GpuQuotas>(
        limit, Rule(holder, limit, "bytes", Cat("--gpu-memory-limit", kPerIdentity)));
  }
  const uint64_t memory = all.limits_.cpu_memory_per_identity;
  if (memory == 0) return;
  Quota& quota = quotas_.emplace_back(
      memory, Cat("out of CPU memory: ",
                  Rule(holder, memory, "bytes", Cat("--cpu-memory-limit", kPerIdentity))));
  metered_cpu_ = MeterCpu(*cpu_, quota, [this, &all] { return all.reclaim_(identity_); });
  cpu_ = metered_cpu_.get();
}

Accounts::Accounts(const ClientLimits& limits, Device& cpu, Reclaimer reclaim)
    : limits_(limits), cpu_(cpu), reclaim_(std::move(reclaim)) {
  for (size_t i = 0; i < kLimitKinds.size(); ++i) {
    const LimitKind& kind = kLimitKinds[i];
    const uint64_t limit = limits.overall[i] != 0 ? limits.overall[i] : kind.default_overall;
    overall_.emplace_back(limit, Rule("the worker", limit, kind.what, kind.flag));
  }
}

Account& Accounts::Of(const std::string& identity) {
  const std::lock_guard lock(mutex_);
  return accounts_.try_emplace(identity, identity, *this).first->second;
}

}  // namespace eagerd
