// The RNG plugin "curand".
#include <curand.h>

#include "absl/synchronization/mutex.h"
#include "runtime/cuda/libraries/library_object.h"
#include "runtime/cuda/libraries/plugins.h"
#include "runtime/cuda/sampler.h"
#include "runtime/device/rng_plugin.h"
#include "runtime/kernels/philox.h"

// clang-format off
#define EAGERD_FOR_EACH_CURAND_FUNCTION(X) \
  X(curandCreateGenerator) X(curandDestroyGenerator) X(curandSetStream) \
  X(curandSetPseudoRandomGeneratorSeed) X(curandSetGeneratorOffset) X(curandGenerate)
// clang-format on

namespace eagerd::cuda {
namespace {

struct CurandApi {
  static Status Check(curandStatus_t result) {
    if (result == CURAND_STATUS_SUCCESS) return OkStatus();
    if (result == CURAND_STATUS_ALLOCATION_FAILED) {
      return ResourceExhausted("cuRAND is out of memory");
    }
    return Internal("cuRAND gave error ", static_cast<int>(result));
  }

  EAGERD_FOR_EACH_CURAND_FUNCTION(EAGERD_DECLARE_SYMBOL)
};

// A position has 192 bits, and cuRAND's has a seed and an offset in words. So the offset takes the
// counter's low bits, and the seed is a hash of all the others.
constexpr int kOffsetBits = 56;

uint64_t SeedOf(const RandomPosition& position) {
  const auto hash =
      functors::Philox(position.key, position.counter_low >> kOffsetBits, position.counter_high, 0);
  return uint64_t{hash.words[0]} << 32 | hash.words[1];
}

uint64_t OffsetOf(const RandomPosition& position) {
  return 4 * (position.counter_low % (uint64_t{1} << kOffsetBits));
}

// cuRAND has no rejection samplers, so those stay Philox's.
class CurandPlugin final : public RngPlugin, public GpuSampler {
 public:
  using Generator = LibraryObject<curandGenerator_t, curandStatus_t>;

  CurandPlugin(const PluginHost& host, const CurandApi& api, Generator generator)
      : GpuSampler(host.launcher), gpu_(host.gpu), api_(api), generator_(std::move(generator)) {}
  ~CurandPlugin() override { gpu_.Synchronize().IgnoreError(); }

  Status FillBits(const RandomPosition& start, const Tensor& output) override {
    EAGERD_RETURN_IF_ERROR(gpu_.RefuseRecording("cuRAND"));
    EAGERD_RETURN_IF_ERROR(gpu_.MakeCurrent());
    const absl::MutexLock lock(&mutex_);
    const curandGenerator_t generator = generator_.get();
    constexpr auto kCheck = CurandApi::Check;
    EAGERD_RETURN_IF_ERROR(kCheck(api_.curandSetStream(generator, gpu_.stream())));
    EAGERD_RETURN_IF_ERROR(
        kCheck(api_.curandSetPseudoRandomGeneratorSeed(generator, SeedOf(start))));
    EAGERD_RETURN_IF_ERROR(kCheck(api_.curandSetGeneratorOffset(generator, OffsetOf(start))));
    return kCheck(api_.curandGenerate(generator, static_cast<unsigned*>(output.data()),
                                      output.num_elements()));
  }

 private:
  const Gpu& gpu_;
  const CurandApi api_;
  absl::Mutex mutex_;
  const Generator generator_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

StatusOr<std::unique_ptr<Plugin>> CreateCurandPlugin(const PluginHost& host) {
  EAGERD_ASSIGN_OR_RETURN(const SharedLibrary library, SharedLibrary::Open("libcurand.so.10"));
  CurandApi table;
  EAGERD_FOR_EACH_CURAND_FUNCTION(EAGERD_RESOLVE_SYMBOL)
  EAGERD_RETURN_IF_ERROR(host.gpu.MakeCurrent());
  EAGERD_ASSIGN_OR_RETURN(auto generator, MakeLibraryObject(table, table.curandDestroyGenerator,
                                                            table.curandCreateGenerator,
                                                            CURAND_RNG_PSEUDO_PHILOX4_32_10));
  return std::make_unique<CurandPlugin>(host, table, std::move(generator));
}

}  // namespace eagerd::cuda
