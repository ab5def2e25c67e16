// Matrix products by cuBLASLt.
#pragma once

#include <array>

#include "absl/synchronization/mutex.h"
#include "runtime/cuda/libraries/cublas_api.h"
#include "runtime/cuda/libraries/library_object.h"
#include "runtime/cuda/libraries/plan_cache.h"
#include "runtime/cuda/libraries/plugin_host.h"

namespace eagerd::cuda {

// Thread-safe.
class CublasLt {
 public:
  using Handle = LibraryObject<cublasLtHandle_t, cublasStatus_t>;

  struct Call {
    const GemmLayout& layout;
    const Tensor &a, &b, &c;
    cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
    const void* bias = nullptr;
  };

  CublasLt(const PluginHost& host, const CublasApi& api, Handle handle)
      : host_(host), api_(api), handle_(std::move(handle)) {}

  // UNIMPLEMENTED if the library has no algorithm for the call.
  Status Multiply(const Call& call);

 private:
  struct Plan;
  using Key = std::array<int64_t, 14>;

  static Key KeyOf(const Call& call);
  StatusOr<std::shared_ptr<Plan>> MakePlan(const Call& call) const;
  Status ChooseAlgorithm(const Call& call, Plan& plan) const;
  Status Run(const Call& call, const Plan& plan) const;

  const PluginHost host_;
  const CublasApi api_;
  const Handle handle_;
  absl::Mutex mutex_;  // Also covers the plans, each of which holds the bias of its current call.
  PlanCache<Key, Plan> plans_ ABSL_GUARDED_BY(mutex_){1024};
};

}  // namespace eagerd::cuda
