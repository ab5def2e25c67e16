// Arithmetic on sparse tensors.
#include "runtime/core/reals.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/shape_inputs.h"
#include "runtime/ops/sparse_inputs.h"

namespace eagerd {
namespace {

// The sparse tensor in the first three inputs, which may be no scalar.
StatusOr<std::optional<Dims>> RequireFirstOperand(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(auto dims, RequireSparse(context, SparseInputs::From(0)));
  EAGERD_RETURN_IF_ERROR(RequireSparseRankAtLeast(context, 0, 1));
  return dims;
}

Status UnionShape(InferenceContext& context) {
  context.DeferToKernel();
  EAGERD_ASSIGN_OR_RETURN(const auto a, RequireFirstOperand(context));
  EAGERD_ASSIGN_OR_RETURN(const auto b, RequireSparse(context, SparseInputs::From(3)));
  if (!a || !b || a == b) return OkStatus();
  return InvalidArgument("the dense shapes must be the same, but are ", DimsToString(*a), " and ",
                         DimsToString(*b));
}

Status AddShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRank(6, 0));
  context.SetOutput(2, context.shape(2));
  return UnionShape(context);
}

Status DenseAddShape(InferenceContext& context) {
  context.SetOutput(0, context.shape(3));
  EAGERD_ASSIGN_OR_RETURN(const auto dims, RequireFirstOperand(context));
  return dims ? RequireDims(context, 3, *dims) : OkStatus();
}

Status CwiseShape(InferenceContext& context) {
  context.SetOutput(0, context.shape(1));
  EAGERD_ASSIGN_OR_RETURN(const auto dims, RequireFirstOperand(context));
  if (!dims || BroadcastDims(*dims, context.shape(3).dims()).value_or(Dims()) == *dims) {
    return OkStatus();
  }
  return InvalidArgument(context.Describe(3), " of shape ", context.shape(3).ToString(),
                         " cannot be broadcast to the dense shape ", DimsToString(*dims));
}

// TensorFlow refuses a divisor of zero for floats too.
Status CwiseDivShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(CwiseShape(context));
  const Tensor *indices = context.value(0), *divisors = context.value(3);
  if (indices == nullptr || context.value(2) == nullptr || divisors == nullptr) return OkStatus();
  const IndexRows rows(*indices);
  for (int64_t i = 0; i < rows.count(); ++i) {
    const int64_t at = BroadcastPosition(divisors->shape(), rows[i]);
    if (kFloatTypes.contains(divisors->dtype()) ? RealAt(*divisors, at) == 0
                                                : divisors->IntAt(at) == 0) {
      return InvalidArgument("division by zero at index ", DimsToString(rows[i]));
    }
  }
  return OkStatus();
}

Status MatMulShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireDims(context, 2, {2}));
  EAGERD_RETURN_IF_ERROR(context.RequireRank(3, 2));
  EAGERD_ASSIGN_OR_RETURN(const auto a, RequireSparse(context, SparseInputs::From(0)));
  if (!a) return OkStatus();
  const Shape& b = context.shape(3);
  const int a_inner = context.attr<bool>("adjoint_a") ? 0 : 1;
  const int b_inner = context.attr<bool>("adjoint_b") ? 1 : 0;
  if ((*a)[a_inner] != b.dim(b_inner)) {
    return InvalidArgument("cannot multiply shapes ", DimsToString(*a), " and ", b.ToString(),
                           ": the inner sizes are ", (*a)[a_inner], " and ", b.dim(b_inner));
  }
  return context.SetOutputDims(0, {(*a)[1 - a_inner], b.dim(1 - b_inner)});
}

Status ReduceShape(InferenceContext& context) {
  context.DeferToKernel();
  EAGERD_RETURN_IF_ERROR(RequireSparse(context, SparseInputs::From(0)).status());
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtMost(3, 1));
  const int rank = static_cast<int>(context.shape(0).dim(1));
  const Tensor* axes = context.value(3);
  for (int64_t i = 0; axes != nullptr && i < axes->num_elements(); ++i) {
    EAGERD_RETURN_IF_ERROR(NormalizeAxis(axes->IntAt(i), rank).status());
  }
  return OkStatus();
}

SchemaBuilder AddBinary(OpRegistry& ops, const char* name) {
  return AddSparseInput(AddSparseInput(ops.Add(name), "a_"), "b_");
}

void AddReduction(OpRegistry& ops, const char* name, DTypeSet types) {
  AddSparseOutput(AddSparseInput(ops.Add(name), "input_"), "output_")
      .Input("reduction_axes", DType::kInt32)
      .BoolAttr("keep_dims", false)
      .TypeAttr("T", types)
      .Infer(ReduceShape);
}

void AddCwise(OpRegistry& ops, const char* name, ShapeFunction shape_function) {
  AddSparseInput(ops.Add(name), "sp_")
      .Input("dense", "T")
      .Output("output", "T")
      .TypeAttr("T", kRealTypes)
      .Infer(shape_function);
}

}  // namespace

void RegisterSparseMathOps(OpRegistry& ops) {
  AddSparseOutput(AddBinary(ops, "SparseAdd"), "sum_")
      .Input("thresh", "Treal")
      .TypeAttr("T", kNumberTypes - kHalfTypes - kUnsignedTypes)
      .TypeAttr("Treal", kRealTypes)
      .Infer(AddShape);
  for (const char* name : {"SparseSparseMaximum", "SparseSparseMinimum"}) {
    AddBinary(ops, name)
        .Output("output_indices", DType::kInt64)
        .Output("output_values", "T")
        .TypeAttr("T", kRealTypes)
        .Infer(UnionShape);
  }
  AddReduction(ops, "SparseReduceSumSparse", kNumberTypes);
  AddReduction(ops, "SparseReduceMaxSparse", kRealTypes);
  AddCwise(ops, "SparseDenseCwiseAdd", CwiseShape);
  AddCwise(ops, "SparseDenseCwiseMul", CwiseShape);
  AddCwise(ops, "SparseDenseCwiseDiv", CwiseDivShape);
  ops.Add("SparseTensorDenseAdd")
      .Input("a_indices", "Tindices")
      .Input("a_values", "T")
      .HostInput("a_shape", "Tindices")
      .Input("b", "T")
      .Output("output", "T")
      .TypeAttr("T", kNumberTypes)
      .TypeAttr("Tindices", kIndexTypes)
      .Infer(DenseAddShape);
  ops.Add("SparseTensorDenseMatMul")
      .Input("a_indices", "Tindices")
      .Input("a_values", "T")
      .HostInput("a_shape", DType::kInt64)
      .Input("b", "T")
      .Output("product", "T")
      .TypeAttr("T", kFloatTypes | kComplexTypes | DTypeSet{DType::kInt32})
      .TypeAttr("Tindices", kIndexTypes, DType::kInt64)
      .BoolAttr("adjoint_a", false)
      .BoolAttr("adjoint_b", false)
      .Infer(MatMulShape);
}

}  // namespace eagerd
