// Matrix products.
#include "runtime/ops/einsum_equation.h"
#include "runtime/ops/inference.h"
#include "runtime/ops/registry.h"

namespace eagerd {
namespace {

constexpr DTypeSet kProductTypes = kFloatTypes | kComplexTypes | kIndexTypes;
constexpr DTypeSet kBatchProductTypes = kProductTypes | DTypeSet{DType::kInt16};
constexpr DTypeSet kByteTypes = {DType::kInt8, DType::kUint8};

DimSpan BatchDims(const Shape& shape) { return DimSpan(shape.dims()).first(shape.rank() - 2); }

// The attributes say whether each operand's last two axes are swapped.
Status ProductShape(InferenceContext& context, const char* swap_a, const char* swap_b) {
  for (int i : {0, 1}) EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(i, 2));
  const Shape &a = context.shape(0), &b = context.shape(1);
  const auto rows_and_columns = [&](const Shape& shape, const char* swap) {
    const int64_t rows = shape.dim(shape.rank() - 2), columns = shape.dim(shape.rank() - 1);
    return context.attr<bool>(swap) ? std::pair(columns, rows) : std::pair(rows, columns);
  };
  const auto [a_rows, a_columns] = rows_and_columns(a, swap_a);
  const auto [b_rows, b_columns] = rows_and_columns(b, swap_b);
  if (a_columns != b_rows) {
    return InvalidArgument("cannot multiply shapes ", a.ToString(), " and ", b.ToString(),
                           ": the inner sizes are ", a_columns, " and ", b_rows);
  }
  StatusOr<Dims> dims = BroadcastDims(BatchDims(a), BatchDims(b));
  if (!dims.ok()) return Annotate(dims.status(), "the batch axes");
  dims->insert(dims->end(), {a_rows, b_columns});
  return context.SetOutputDims(0, *dims);
}

Status MatMulShape(InferenceContext& context) {
  for (int i : {0, 1}) EAGERD_RETURN_IF_ERROR(context.RequireRank(i, 2));
  return ProductShape(context, "transpose_a", "transpose_b");
}

Status BroadcastProductShape(InferenceContext& context) {
  return ProductShape(context, "adj_x", "adj_y");
}

Status SameBatchProductShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(BroadcastProductShape(context));
  if (BatchDims(context.shape(0)) == BatchDims(context.shape(1))) return OkStatus();
  return InvalidArgument("shapes ", context.shape(0).ToString(), " and ",
                         context.shape(1).ToString(),
                         " differ in their batch axes, which only BatchMatMulV2 broadcasts");
}

Status MixedProductShape(InferenceContext& context) {
  const DType result = context.output_dtype(0);
  for (int i : {0, 1}) {
    const bool widens = kByteTypes.contains(context.dtype(i)) &&
                        (result == DType::kInt32 || result == DType::kBfloat16);
    // NOT_FOUND, because TensorFlow lacks a kernel for these.
    if (context.dtype(i) != result && !widens) {
      return NotFound(context.Describe(i), " is ", NameOf(context.dtype(i)), ", but 'Tout' is ",
                      NameOf(result), ": only 8-bit integers widen, to int32 or bfloat16");
    }
  }
  return BroadcastProductShape(context);
}

Status EinsumShape(InferenceContext& context) {
  absl::InlinedVector<const Shape*, 2> shapes;
  for (int i = 0; i < context.num_inputs(); ++i) shapes.push_back(&context.shape(i));
  EAGERD_ASSIGN_OR_RETURN(const EinsumEquation equation,
                          EinsumEquation::Resolve(context.attr<std::string>("equation"), shapes));
  return context.SetOutputDims(0, equation.SizesOf(equation.output));
}

// The grad_* attributes, like MatMul's, are hints that change no result.
void AddAdjointAttrs(SchemaBuilder op) {
  for (const char* name : {"adj_x", "adj_y", "grad_x", "grad_y"}) op.BoolAttr(name, false);
}

void AddBatchMatMul(OpRegistry& ops, const char* name, DTypeSet types, ShapeFunction shape) {
  AddAdjointAttrs(ops.Add(name)
                      .Input("x", "T")
                      .Input("y", "T")
                      .Output("output", "T")
                      .TypeAttr("T", types)
                      .Infer(shape));
}

}  // namespace

void RegisterLinalgOps(OpRegistry& ops) {
  ops.Add("MatMul")
      .Input("a", "T")
      .Input("b", "T")
      .Output("product", "T")
      .BoolAttr("transpose_a", false)
      .BoolAttr("transpose_b", false)
      .TypeAttr("T", kProductTypes)
      .BoolAttr("grad_a", false)
      .BoolAttr("grad_b", false)
      .Infer(MatMulShape);
  AddBatchMatMul(ops, "BatchMatMul", kProductTypes, SameBatchProductShape);
  AddBatchMatMul(ops, "BatchMatMulV2", kBatchProductTypes, BroadcastProductShape);
  AddAdjointAttrs(ops.Add("BatchMatMulV3")
                      .Input("x", "Ta")
                      .Input("y", "Tb")
                      .Output("output", "Tout")
                      .TypeAttr("Ta", kBatchProductTypes | kByteTypes)
                      .TypeAttr("Tb", kBatchProductTypes | kByteTypes)
                      .TypeAttr("Tout", kBatchProductTypes)
                      .Infer(MixedProductShape));
  ops.Add("Einsum")
      .Input("inputs", "T", "N")
      .Output("output", "T")
      .StringAttr("equation")
      .IntAttr("N")
      .AtLeast(1)
      .TypeAttr("T", kProductTypes)
      .Infer(EinsumShape);
}

}  // namespace eagerd
