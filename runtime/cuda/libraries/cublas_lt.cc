#include "runtime/cuda/libraries/cublas_lt.h"

namespace eagerd::cuda {
namespace {

// What NVIDIA advises for Hopper, and more than it does for older GPUs. A call takes only what its
// algorithm asks for.
constexpr uint64_t kMostWorkspaceBytes = uint64_t{32} << 20;
constexpr uint32_t kBestAlignment = 256;

using MatrixLayout = LibraryObject<cublasLtMatrixLayout_t, cublasStatus_t>;

// The library checks the size of each value, so its type must be the documented one.
template <typename Setter, typename Object, typename Attribute, typename T>
Status Set(const CublasApi& api, Setter setter, const Object& object, Attribute name, T value) {
  return api.Check(setter(object.get(), name, &value, sizeof(value)));
}

StatusOr<MatrixLayout> Describe(const CublasApi& api, const ColumnMajorProduct::Matrix& matrix,
                                cudaDataType type, int64_t batch) {
  EAGERD_ASSIGN_OR_RETURN(
      MatrixLayout layout,
      MakeLibraryObject(api, api.cublasLtMatrixLayoutDestroy, api.cublasLtMatrixLayoutCreate, type,
                        matrix.rows, matrix.columns, matrix.rows));
  if (batch == 1) return layout;
  const auto set = api.cublasLtMatrixLayoutSetAttribute;
  EAGERD_RETURN_IF_ERROR(
      Set(api, set, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int32_t>(batch)));
  EAGERD_RETURN_IF_ERROR(
      Set(api, set, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.stride));
  return layout;
}

uint32_t Alignment(const void* data) { return AlignmentOf(data, kBestAlignment); }

}  // namespace

// Host memory only: queued work does not refer to it.
struct CublasLt::Plan {
  Status SetBias(const CublasApi& api, const void* bias) const {
    if (bias == nullptr) return OkStatus();
    return Set(api, api.cublasLtMatmulDescSetAttribute, operation,
               CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  }

  LibraryObject<cublasLtMatmulDesc_t, cublasStatus_t> operation;
  MatrixLayout left, right, result;
  cublasLtMatmulHeuristicResult_t choice = {};
};

Status CublasLt::Multiply(const Call& call) {
  EAGERD_RETURN_IF_ERROR(host_.gpu.MakeCurrent());
  const absl::MutexLock lock(&mutex_);
  EAGERD_ASSIGN_OR_RETURN(const auto plan,
                          plans_.FindOrMake(KeyOf(call), [&] { return MakePlan(call); }));
  return Run(call, *plan);
}

CublasLt::Key CublasLt::KeyOf(const Call& call) {
  const auto& [batch, m, n, k, transpose_a, transpose_b, broadcast_a, broadcast_b] = call.layout;
  return {batch,
          m,
          n,
          k,
          transpose_a,
          transpose_b,
          broadcast_a,
          broadcast_b,
          static_cast<int64_t>(call.c.dtype()),
          call.epilogue,
          Alignment(call.a.data()),
          Alignment(call.b.data()),
          Alignment(call.c.data()),
          Alignment(call.bias)};
}

StatusOr<std::shared_ptr<CublasLt::Plan>> CublasLt::MakePlan(const Call& call) const {
  const DType dtype = call.c.dtype();
  const ColumnMajorProduct product(call.layout, dtype, host_.allows_tf32);
  const cudaDataType factor_type = kHalfTypes.contains(dtype) ? CUDA_R_32F : product.type;
  EAGERD_ASSIGN_OR_RETURN(auto operation, MakeLibraryObject(api_, api_.cublasLtMatmulDescDestroy,
                                                            api_.cublasLtMatmulDescCreate,
                                                            product.compute_type, factor_type));
  const auto set = [&](cublasLtMatmulDescAttributes_t name, int32_t value) {
    return Set(api_, api_.cublasLtMatmulDescSetAttribute, operation, name, value);
  };
  EAGERD_RETURN_IF_ERROR(set(CUBLASLT_MATMUL_DESC_TRANSA, product.left.operation));
  EAGERD_RETURN_IF_ERROR(set(CUBLASLT_MATMUL_DESC_TRANSB, product.right.operation));
  EAGERD_RETURN_IF_ERROR(set(CUBLASLT_MATMUL_DESC_EPILOGUE, call.epilogue));
  const int64_t batch = call.layout.batch;
  EAGERD_ASSIGN_OR_RETURN(MatrixLayout left, Describe(api_, product.left, product.type, batch));
  EAGERD_ASSIGN_OR_RETURN(MatrixLayout right, Describe(api_, product.right, product.type, batch));
  EAGERD_ASSIGN_OR_RETURN(MatrixLayout result, Describe(api_, product.result, product.type, batch));
  auto plan = std::make_shared<Plan>(
      Plan{std::move(operation), std::move(left), std::move(right), std::move(result)});
  EAGERD_RETURN_IF_ERROR(ChooseAlgorithm(call, *plan));
  return plan;
}

Status CublasLt::ChooseAlgorithm(const Call& call, Plan& plan) const {
  EAGERD_ASSIGN_OR_RETURN(const auto preference,
                          MakeLibraryObject(api_, api_.cublasLtMatmulPreferenceDestroy,
                                            api_.cublasLtMatmulPreferenceCreate));
  const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t name, auto value) {
    return Set(api_, api_.cublasLtMatmulPreferenceSetAttribute, preference, name, value);
  };
  EAGERD_RETURN_IF_ERROR(prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMostWorkspaceBytes));
  for (const auto& [name, tensor] : {std::pair(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, &call.b),
                                     {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, &call.a},
                                     {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, &call.c},
                                     {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, &call.c}}) {
    EAGERD_RETURN_IF_ERROR(prefer(name, Alignment(tensor->data())));
  }
  // Otherwise partial sums may be rounded to the half type.
  if (kHalfTypes.contains(call.c.dtype())) {
    EAGERD_RETURN_IF_ERROR(prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                                  uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE}));
  }
  EAGERD_RETURN_IF_ERROR(plan.SetBias(api_, call.bias));  // The choice depends on its alignment.
  int count = 0;
  EAGERD_RETURN_IF_ERROR(api_.Check(api_.cublasLtMatmulAlgoGetHeuristic(
      handle_.get(), plan.operation.get(), plan.left.get(), plan.right.get(), plan.result.get(),
      plan.result.get(), preference.get(), 1, &plan.choice, &count)));
  return count > 0 ? api_.Check(plan.choice.state) : Unimplemented("cuBLASLt has no algorithm");
}

Status CublasLt::Run(const Call& call, const Plan& plan) const {
  const size_t bytes = plan.choice.workspaceSize;
  EAGERD_ASSIGN_OR_RETURN(const Workspace workspace, Workspace::Allocate(host_, bytes));
  EAGERD_RETURN_IF_ERROR(plan.SetBias(api_, call.bias));
  return api_.Check(api_.cublasLtMatmul(
      handle_.get(), plan.operation.get(), OneFor(call.c.dtype()), call.b.data(), plan.left.get(),
      call.a.data(), plan.right.get(), kZeroFactor, call.c.data(), plan.result.get(), call.c.data(),
      plan.result.get(), &plan.choice.algo, workspace.data(), bytes, host_.gpu.stream()));
}

}  // namespace eagerd::cuda
