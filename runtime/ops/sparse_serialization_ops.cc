// A sparse tensor as three strings or variants, which is how it passes through a dataset.
#include "runtime/ops/registry.h"
#include "runtime/ops/sparse_inputs.h"
#include "runtime/ops/variant_inputs.h"

namespace eagerd {
namespace {

// It only wraps the parts. They are checked against each other when they are read back.
Status SerializeShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRank(0, 2));
  EAGERD_RETURN_IF_ERROR(context.RequireRank(1, 1));
  EAGERD_RETURN_IF_ERROR(context.RequireRank(2, 1));
  DeferIfVariant(context, 1);
  return context.SetOutputDims(0, {3});
}

Status SerializeManyShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const auto dims, RequireSparse(context, SparseInputs::From(0),
                                                         IndexOrder::kStrictlyAscending));
  EAGERD_RETURN_IF_ERROR(RequireSparseRankAtLeast(context, 0, 2));
  DeferIfVariant(context, 1);
  return dims ? context.SetOutputDims(0, {dims->front(), 3}) : OkStatus();
}

Status DeserializeShape(InferenceContext& context) {
  context.DeferToKernel();
  const Shape& shape = context.shape(0);
  if (shape.rank() > 0 && shape.dims().back() == 3 && shape.num_elements() > 0) return OkStatus();
  return InvalidArgument(context.Describe(0), " must hold one or more rows of 3 parts, but has ",
                         "shape ", shape.ToString());
}

}  // namespace

void RegisterSparseSerializationOps(OpRegistry& ops) {
  constexpr DTypeSet kSerializedTypes = {DType::kString, DType::kVariant};
  const auto add_serialize = [&](const char* name) {
    return AddSparseInput(ops.Add(name), "sparse_")
        .Output("serialized_sparse", "out_type")
        .TypeAttr("T", kStorableTypes)
        .TypeAttr("out_type", kSerializedTypes, DType::kString);
  };
  add_serialize("SerializeSparse").Infer(SerializeShape);
  add_serialize("SerializeManySparse").Infer(SerializeManyShape);
  ops.Add("DeserializeSparse")
      .Input("serialized_sparse", "Tserialized")
      .Output("sparse_indices", DType::kInt64)
      .Output("sparse_values", "dtype")
      .Output("sparse_shape", DType::kInt64)
      .TypeAttr("dtype", kStorableTypes)
      .TypeAttr("Tserialized", kSerializedTypes, DType::kString)
      .Infer(DeserializeShape);
}

}  // namespace eagerd
