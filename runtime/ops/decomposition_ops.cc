// Factorisations of batches of matrices, and what they solve. The last two axes are the matrix.
#include <algorithm>

#include "runtime/ops/registry.h"
#include "runtime/ops/shape_inputs.h"

namespace eagerd {
namespace {

constexpr DTypeSet kMatrixTypes = (kFloatTypes | kComplexTypes) - kHalfTypes;
constexpr DTypeSet kMatrixTypesAndHalf = kMatrixTypes | DTypeSet{DType::kFloat16};

struct Matrices {
  DimSpan batch;
  int64_t rows, columns;
};

StatusOr<Matrices> MatricesOf(const InferenceContext& context, int input) {
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(input, 2));
  const Shape& shape = context.shape(input);
  const int rank = shape.rank();
  return Matrices{DimsOf(shape, 0, rank - 2), shape.dim(rank - 2), shape.dim(rank - 1)};
}

// The first input.
StatusOr<Matrices> SquareMatricesOf(const InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const Matrices matrices, MatricesOf(context, 0));
  if (matrices.rows == matrices.columns) return matrices;
  return InvalidArgument(context.Describe(0), " has shape ", context.shape(0).ToString(),
                         ", but its matrices must be square");
}

Status CholeskyShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(SquareMatricesOf(context).status());
  return UnchangedShape(context);
}

Status InverseShape(InferenceContext& context) {
  context.DeferToKernel();
  return CholeskyShape(context);
}

Status LuShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(InverseShape(context));
  return context.SetOutputDims(1, DimsOf(context.shape(0), 0, context.shape(0).rank() - 1));
}

Status DeterminantShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const Matrices matrices, SquareMatricesOf(context));
  for (int i = 0; i < context.num_outputs(); ++i)
    EAGERD_RETURN_IF_ERROR(context.SetOutputDims(i, matrices.batch));
  return OkStatus();
}

Status SetSolutionShape(InferenceContext& context, bool broadcasts) {
  EAGERD_ASSIGN_OR_RETURN(const Matrices matrices, SquareMatricesOf(context));
  EAGERD_ASSIGN_OR_RETURN(const Matrices sides, MatricesOf(context, 1));
  if (matrices.rows != sides.rows || (!broadcasts && matrices.batch != sides.batch)) {
    return InvalidArgument("shapes ", context.shape(0).ToString(), " and ",
                           context.shape(1).ToString(), " differ in their ",
                           matrices.rows != sides.rows ? "numbers of rows" : "batch axes");
  }
  const StatusOr<Dims> batch = BroadcastDims(matrices.batch, sides.batch);
  if (!batch.ok()) return Annotate(batch.status(), "the batch axes");
  return context.SetOutputDims(0, JoinDims({*batch, {sides.rows, sides.columns}}));
}

Status SolveShape(InferenceContext& context) {
  context.DeferToKernel();
  return SetSolutionShape(context, /*broadcasts=*/false);
}

Status TriangularSolveShape(InferenceContext& context) {
  return SetSolutionShape(context, /*broadcasts=*/true);
}

Status QrShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const Matrices matrices, MatricesOf(context, 0));
  const auto [batch, rows, columns] = matrices;
  const int64_t inner = context.attr<bool>("full_matrices") ? rows : std::min(rows, columns);
  EAGERD_RETURN_IF_ERROR(context.SetOutputDims(0, JoinDims({batch, {rows, inner}})));
  return context.SetOutputDims(1, JoinDims({batch, {inner, columns}}));
}

// Here and for eigenvectors, an output that is not asked for is a scalar.
Status SvdShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const Matrices matrices, MatricesOf(context, 0));
  const int64_t count = std::min(matrices.rows, matrices.columns);
  for (const auto& [output, length] : {std::pair(1, matrices.rows), {2, matrices.columns}}) {
    const Dims dims =
        JoinDims({matrices.batch, {length, context.attr<bool>("full_matrices") ? length : count}});
    EAGERD_RETURN_IF_ERROR(
        context.SetOutputDims(output, context.attr<bool>("compute_uv") ? dims : Dims()));
  }
  return context.SetOutputDims(0, JoinDims({matrices.batch, {count}}));
}

Status SelfAdjointEigShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const Matrices matrices, SquareMatricesOf(context));
  context.DeferToKernel();
  context.SetOutput(1, context.attr<bool>("compute_v") ? context.shape(0) : Shape());
  return context.SetOutputDims(0, JoinDims({matrices.batch, {matrices.rows}}));
}

Status EigShape(InferenceContext& context) {
  const DType given = context.dtype(0);
  const bool is_single = given == DType::kFloat32 || given == DType::kComplex64;
  const DType wanted = is_single ? DType::kComplex64 : DType::kComplex128;
  if (context.output_dtype(0) != wanted) {
    return InvalidArgument("attribute 'Tout' must be ", NameOf(wanted), " for ", NameOf(given),
                           " matrices");
  }
  return SelfAdjointEigShape(context);
}

}  // namespace

void RegisterDecompositionOps(OpRegistry& ops) {
  const auto add = [&](const char* name, ShapeFunction shape,
                       std::initializer_list<const char*> outputs) {
    SchemaBuilder op = ops.Add(name).Input("input", "T").Infer(shape);
    for (const char* output : outputs) op.Output(output, "T");
    return op;
  };
  add("Cholesky", CholeskyShape, {"output"}).TypeAttr("T", kMatrixTypes);
  add("MatrixInverse", InverseShape, {"output"})
      .BoolAttr("adjoint", false)
      .TypeAttr("T", kMatrixTypesAndHalf);
  add("MatrixDeterminant", DeterminantShape, {"output"}).TypeAttr("T", kMatrixTypes);
  add("LogMatrixDeterminant", DeterminantShape, {"sign", "log_abs_determinant"})
      .TypeAttr("T", kMatrixTypes);
  add("Lu", LuShape, {"lu"})
      .Output("p", "output_idx_type")
      .TypeAttr("T", kMatrixTypes)
      .TypeAttr("output_idx_type", kIndexTypes, DType::kInt32);
  add("Qr", QrShape, {"q", "r"})
      .BoolAttr("full_matrices", false)
      .TypeAttr("T", kMatrixTypesAndHalf);
  add("Svd", SvdShape, {"s", "u", "v"})
      .BoolAttr("compute_uv", true)
      .BoolAttr("full_matrices", false)
      .TypeAttr("T", kMatrixTypes);
  add("SelfAdjointEigV2", SelfAdjointEigShape, {"e", "v"})
      .BoolAttr("compute_v", true)
      .TypeAttr("T", kMatrixTypes);
  add("Eig", EigShape, {})
      .Output("e", "Tout")
      .Output("v", "Tout")
      .BoolAttr("compute_v", true)
      .TypeAttr("T", kMatrixTypes)
      .TypeAttr("Tout", kComplexTypes);

  for (SchemaBuilder op :
       {ops.Add("MatrixSolve").Infer(SolveShape),
        ops.Add("MatrixTriangularSolve").BoolAttr("lower", true).Infer(TriangularSolveShape)}) {
    op.Input("matrix", "T")
        .Input("rhs", "T")
        .Output("output", "T")
        .BoolAttr("adjoint", false)
        .TypeAttr("T", kMatrixTypes);
  }
}

}  // namespace eagerd
