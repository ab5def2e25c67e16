// Ops that see each row of values as a set or a multiset, and give a sparse result.
#include "runtime/ops/registry.h"
#include "runtime/ops/set_operation.h"
#include "runtime/ops/shape_inputs.h"
#include "runtime/ops/sparse_inputs.h"

namespace eagerd {
namespace {

// The sizes of all axes but the last, along which the members of a set lie.
StatusOr<std::optional<Dims>> RequireSets(InferenceContext& context, int first_input) {
  const IndexOrder order =
      context.attr<bool>("validate_indices") ? IndexOrder::kStrictlyAscending : IndexOrder::kAny;
  EAGERD_ASSIGN_OR_RETURN(auto dims,
                          RequireSparse(context, SparseInputs::From(first_input), order));
  EAGERD_RETURN_IF_ERROR(RequireSparseRankAtLeast(context, first_input, 2));
  if (dims) dims->pop_back();
  return dims;
}

Status SetOperationShape(InferenceContext& context) {
  context.DeferToKernel();
  EAGERD_RETURN_IF_ERROR(SetOperation::Of(context.op()).status());
  EAGERD_ASSIGN_OR_RETURN(const auto first, RequireSets(context, 0));
  EAGERD_ASSIGN_OR_RETURN(const auto second, RequireSets(context, 3));
  context.SetOutput(2, context.shape(2));
  if (!first || !second || first == second) return OkStatus();
  return InvalidArgument("the operands must have the same sets, but have ", DimsToString(*first),
                         " and ", DimsToString(*second), " of them");
}

// The weights are the last input.
Status CheckCounted(InferenceContext& context, int values, int64_t rows) {
  context.DeferToKernel();
  if (rows == 0) return InvalidArgument("there are no rows to count in");
  if (const int weights = context.num_inputs() - 1; context.shape(weights).num_elements() > 0) {
    EAGERD_RETURN_IF_ERROR(context.RequireSameShape(values, weights));
  }
  return context.RequireIndicesBelow(values, INT64_MAX);
}

Status DenseCountShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(0, 1));
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtMost(0, 2));
  return CheckCounted(context, 0, context.shape(0).rank() == 2 ? context.shape(0).dim(0) : 1);
}

Status SparseCountShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const auto dims, RequireSparse(context, SparseInputs::From(0)));
  EAGERD_RETURN_IF_ERROR(RequireSparseRankAtLeast(context, 0, 1));
  return CheckCounted(context, 1, dims && dims->size() > 1 ? dims->front() : 1);
}

SchemaBuilder AddCounting(SchemaBuilder op) {
  return op.Input("weights", "output_type")
      .Output("output_indices", DType::kInt64)
      .Output("output_values", "output_type")
      .Output("output_dense_shape", DType::kInt64)
      .TypeAttr("T", kIndexTypes)
      .IntAttr("minlength", -1)
      .AtLeast(-1)
      .IntAttr("maxlength", -1)
      .AtLeast(-1)
      .BoolAttr("binary_output")
      .TypeAttr("output_type", kIndexTypes | DTypeSet{DType::kFloat32, DType::kFloat64});
}

}  // namespace

void RegisterSparseSetOps(OpRegistry& ops) {
  const SchemaBuilder operation = ops.Add("SparseToSparseSetOperation");
  AddSparseOutput(AddSparseInput(AddSparseInput(operation, "set1_"), "set2_"), "result_")
      .StringAttr("set_operation")
      .BoolAttr("validate_indices", true)
      .TypeAttr("T", kSignedTypes | DTypeSet{DType::kUint8, DType::kUint16, DType::kString})
      .Infer(SetOperationShape);
  AddCounting(ops.Add("DenseCountSparseOutput").Input("values", "T")).Infer(DenseCountShape);
  AddCounting(ops.Add("SparseCountSparseOutput")
                  .Input("indices", DType::kInt64)
                  .Input("values", "T")
                  .Input("dense_shape", DType::kInt64))
      .Infer(SparseCountShape);
}

}  // namespace eagerd
