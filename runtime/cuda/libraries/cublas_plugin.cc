// The BLAS plugin "cublas": cuBLASLt, then cuBLAS, then a kernel of our own.
#include <algorithm>
#include <limits>

#include "runtime/cuda/libraries/cublas_lt.h"
#include "runtime/cuda/libraries/direct_kernels.h"
#include "runtime/cuda/libraries/plugins.h"

namespace eagerd::cuda {
namespace {

// Some of cuBLAS's kernels lay the batch along a grid axis that ends at 65535. A round number
// keeps the later chunks aligned.
constexpr int64_t kBatchChunk = 63 * 1024;
// Without one of ours, cuBLAS would take memory that no limit counts.
constexpr size_t kWorkspaceBytes = size_t{4} << 20;

class CublasPlugin final : public BlasPlugin {
 public:
  using Handle = LibraryObject<cublasHandle_t, cublasStatus_t>;

  CublasPlugin(const PluginHost& host, const CublasApi& api, Handle handle,
               CublasLt::Handle lt_handle)
      : host_(host), api_(api), handle_(std::move(handle)), lt_(host, api, std::move(lt_handle)) {}
  ~CublasPlugin() override { host_.gpu.Synchronize().IgnoreError(); }

  DTypeSet dtypes() const override { return kNumberTypes; }

  Status Gemm(const GemmLayout& layout, const Tensor& a, const Tensor& b,
              const Tensor& c) override {
    if (SuitsLibraries(layout, c.dtype())) {
      if (layout.batch <= kBatchChunk) {
        Status status = lt_.Multiply({layout, a, b, c});
        if (!absl::IsUnimplemented(status)) return status;
      }
      Status status = MultiplyInChunks(layout, a, b, c);
      if (!absl::IsUnimplemented(status)) return status;
    }
    // A thread's running sum of so many floats would lose the later ones.
    if (layout.k > std::numeric_limits<int>::max() && !kIntegerTypes.contains(c.dtype())) {
      return Unimplemented("a GPU cannot multiply [", layout.m, ",", layout.k, "] by [", layout.k,
                           ",", layout.n, "]: the inner size is above 2^31 - 1");
    }
    return MultiplyInTiles(host_, layout, a, b, c);
  }

  StatusOr<bool> GemmWithEpilogue(const GemmLayout& layout, const Tensor& a, const Tensor& b,
                                  const Epilogue& epilogue, const Tensor& c) override {
    const DType dtype = c.dtype();
    if (layout.batch > 1 || !kFloatTypes.contains(dtype) || !SuitsLibraries(layout, dtype)) {
      return false;
    }
    const auto multiply = [&](cublasLtEpilogue_t kind) {
      return WasTaken(lt_.Multiply({layout, a, b, c, kind, epilogue.bias.data()}));
    };
    switch (epilogue.activation) {
      case Activation::kNone:
        return multiply(CUBLASLT_EPILOGUE_BIAS);
      case Activation::kGeluApproximate:
        // Nothing promises that its tanh is better than the GPU's instruction, which has 11 bits.
        if (kHalfTypes.contains(dtype) || (dtype == DType::kFloat32 && host_.allows_tf32)) {
          return multiply(CUBLASLT_EPILOGUE_GELU_BIAS);
        }
        break;
      case Activation::kRelu:  // cuBLASLt's turns a NaN into 0.
        break;
    }
    return false;
  }

 private:
  bool SuitsLibraries(const GemmLayout& layout, DType dtype) const {
    return !kIntegerTypes.contains(dtype) &&
           (dtype != DType::kBfloat16 || host_.gpu.properties().architecture >= 80) &&
           std::max({layout.m, layout.n, layout.k}) <= std::numeric_limits<int>::max();
  }

  Status MultiplyInChunks(const GemmLayout& layout, const Tensor& a, const Tensor& b,
                          const Tensor& c) {
    const ColumnMajorProduct product(layout, c.dtype(), host_.allows_tf32);
    const auto& [left, right, result, type, compute_type] = product;
    EAGERD_ASSIGN_OR_RETURN(const Workspace workspace, Workspace::Allocate(host_, kWorkspaceBytes));
    EAGERD_RETURN_IF_ERROR(host_.gpu.MakeCurrent());
    const absl::MutexLock lock(&mutex_);
    // Setting the stream resets the workspace.
    EAGERD_RETURN_IF_ERROR(api_.Check(api_.cublasSetStream(handle_.get(), host_.gpu.stream())));
    EAGERD_RETURN_IF_ERROR(
        api_.Check(api_.cublasSetWorkspace(handle_.get(), workspace.data(), kWorkspaceBytes)));
    for (int64_t first = 0; first < layout.batch; first += kBatchChunk) {
      const auto start = [&](const Tensor& tensor, int64_t stride) {
        return static_cast<char*>(tensor.data()) + first * stride * SizeOf(c.dtype());
      };
      // clang-format off
      EAGERD_RETURN_IF_ERROR(api_.Check(api_.cublasGemmStridedBatchedEx(
          handle_.get(), left.operation, right.operation, layout.n, layout.m, layout.k,
          OneFor(c.dtype()), start(b, left.stride), type, left.rows, left.stride,
          start(a, right.stride), type, right.rows, right.stride,
          kZeroFactor, start(c, result.stride), type, result.rows, result.stride,
          std::min(kBatchChunk, layout.batch - first), compute_type, CUBLAS_GEMM_DEFAULT)));
      // clang-format on
    }
    return OkStatus();
  }

  const PluginHost host_;
  const CublasApi api_;
  absl::Mutex mutex_;
  const Handle handle_ ABSL_GUARDED_BY(mutex_);
  CublasLt lt_;
};

}  // namespace

StatusOr<std::unique_ptr<Plugin>> CreateCublasPlugin(const PluginHost& host) {
  EAGERD_ASSIGN_OR_RETURN(const CublasApi api, CublasApi::Load(host.gpu.driver().major_version));
  EAGERD_RETURN_IF_ERROR(host.gpu.MakeCurrent());
  EAGERD_ASSIGN_OR_RETURN(auto handle, MakeLibraryObject(api, api.cublasDestroy, api.cublasCreate));
  EAGERD_ASSIGN_OR_RETURN(auto lt_handle,
                          MakeLibraryObject(api, api.cublasLtDestroy, api.cublasLtCreate));
  // Otherwise partial sums of half types may be rounded to the output type.
  EAGERD_RETURN_IF_ERROR(api.Check(
      api.cublasSetMathMode(handle.get(), CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION)));
  return std::make_unique<CublasPlugin>(host, api, std::move(handle), std::move(lt_handle));
}

}  // namespace eagerd::cuda
