// Sparse matrices in compressed rows, held in variants.
#include "runtime/core/tensor_group.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/sparse_inputs.h"
#include "runtime/ops/variant_inputs.h"

namespace eagerd {
namespace {

// Null if it is unknown.
StatusOr<const CsrMatrix*> RequireMatrix(InferenceContext& context, int input) {
  EAGERD_ASSIGN_OR_RETURN(const CsrMatrix* matrix, RequireVariant<CsrMatrix>(context, input));
  const auto dtype = context.attr<DType>("type");
  if (matrix == nullptr || matrix->values().dtype() == dtype) return matrix;
  return InvalidArgument(context.Describe(input), " is a matrix of ",
                         NameOf(matrix->values().dtype()), ", not of ", NameOf(dtype));
}

Status CompressShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const auto dims, RequireSparse(context, SparseInputs::From(0)));
  if (dims) EAGERD_RETURN_IF_ERROR(CsrMatrix::CheckDims(*dims));
  if (context.shape(1).dim(0) > INT32_MAX) {
    return InvalidArgument("a sparse matrix may have at most ", INT32_MAX, " entries");
  }
  return context.SetOutputDims(0, {});
}

Status ExpandShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const CsrMatrix* matrix, RequireMatrix(context, 0));
  if (matrix == nullptr) return OkStatus();
  const auto rank = static_cast<int64_t>(matrix->dims().size());
  context.SetOutput(1, matrix->values().shape());
  EAGERD_RETURN_IF_ERROR(context.SetOutputDims(0, {matrix->values().num_elements(), rank}));
  return context.SetOutputDims(2, {rank});
}

StatusOr<bool> IsTransposed(const InferenceContext& context, const char* operand) {
  const bool transpose = context.attr<bool>(Cat("transpose_", operand));
  const bool adjoint = context.attr<bool>(Cat("adjoint_", operand));
  if (!transpose || !adjoint) return transpose || adjoint;
  return InvalidArgument("only one of transpose_", operand, " and adjoint_", operand,
                         " may be set");
}

Status MatMulShape(InferenceContext& context) {
  context.DeferToKernel();
  context.SetOutput(0, Shape());
  EAGERD_ASSIGN_OR_RETURN(const bool transpose_a, IsTransposed(context, "a"));
  EAGERD_ASSIGN_OR_RETURN(const bool transpose_b, IsTransposed(context, "b"));
  EAGERD_ASSIGN_OR_RETURN(const CsrMatrix* a, RequireMatrix(context, 0));
  EAGERD_ASSIGN_OR_RETURN(const CsrMatrix* b, RequireMatrix(context, 1));
  if (a == nullptr || b == nullptr) return OkStatus();
  const auto mismatch = [&](const char* what) {
    return InvalidArgument("cannot multiply shapes ", DimsToString(a->dims()), " and ",
                           DimsToString(b->dims()), ": the ", what, " differ");
  };
  if (a->dims().size() != b->dims().size()) return mismatch("ranks");
  if (!BroadcastDims({a->matrices()}, {b->matrices()}).ok()) return mismatch("batch sizes");
  if ((transpose_a ? a->rows() : a->columns()) != (transpose_b ? b->columns() : b->rows())) {
    return mismatch("inner sizes");
  }
  return OkStatus();
}

}  // namespace

void RegisterSparseMatrixOps(OpRegistry& ops) {
  constexpr DType kInt64 = DType::kInt64, kVariant = DType::kVariant;
  ops.Add("SparseTensorToCSRSparseMatrix")
      .Input("indices", kInt64)
      .Input("values", "T")
      .Input("dense_shape", kInt64)
      .Output("sparse_matrix", kVariant)
      .TypeAttr("T", CsrMatrix::kTypes)
      .Infer(CompressShape);
  ops.Add("CSRSparseMatrixToSparseTensor")
      .Input("sparse_matrix", kVariant)
      .Output("indices", kInt64)
      .Output("values", "type")
      .Output("dense_shape", kInt64)
      .TypeAttr("type", CsrMatrix::kTypes)
      .Infer(ExpandShape);
  ops.Add("SparseMatrixSparseMatMul")
      .Input("a", kVariant)
      .Input("b", kVariant)
      .Output("c", kVariant)
      .TypeAttr("type", CsrMatrix::kTypes)
      .BoolAttr("transpose_a", false)
      .BoolAttr("transpose_b", false)
      .BoolAttr("adjoint_a", false)
      .BoolAttr("adjoint_b", false)
      .Infer(MatMulShape);
}

}  // namespace eagerd
