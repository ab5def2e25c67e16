// Ops that cut a tensor into the elements of a list, or join those into a tensor.
#include "runtime/ops/list_inputs.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/shape_inputs.h"

namespace eagerd {
namespace {

// What the last input and the list say of the elements; empty if that input is unknown.
StatusOr<std::optional<PartialShape>> StatedShape(InferenceContext& context,
                                                  const TensorList& list) {
  EAGERD_ASSIGN_OR_RETURN(std::optional<PartialShape> shape,
                          ElementShapeInput(context, context.num_inputs() - 1));
  if (shape) EAGERD_RETURN_IF_ERROR(Refine(*shape, list.element_shape));
  return shape;
}

Status SetStacked(InferenceContext& context, int64_t count, const PartialShape& element_shape) {
  EAGERD_ASSIGN_OR_RETURN(const Dims dims, KnownDims(element_shape));
  return context.SetOutputDims(0, JoinDims({{count}, dims}));
}

Status StackShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const TensorList* list, RequireList(context));
  if (list == nullptr) return OkStatus();
  const int64_t size = list->elements.size();
  if (const auto expected = context.attr<int64_t>("num_elements");
      expected != -1 && expected != size) {
    return InvalidArgument("the list has ", size, " elements, but 'num_elements' is ", expected);
  }
  EAGERD_ASSIGN_OR_RETURN(std::optional<PartialShape> shape, StatedShape(context, *list));
  if (!shape) return OkStatus();
  for (const Shape* sample : list->elements.SampleShapes()) {
    EAGERD_RETURN_IF_ERROR(Refine(*shape, {sample->dims()}));
  }
  return SetStacked(context, size, *shape);
}

Status GatherShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const TensorList* list, RequireList(context));
  const Tensor* indices = context.value(1);
  if (list == nullptr || indices == nullptr) return OkStatus();
  EAGERD_RETURN_IF_ERROR(context.RequireIndicesBelow(1, list->elements.size()));
  EAGERD_ASSIGN_OR_RETURN(std::optional<PartialShape> shape, StatedShape(context, *list));
  if (!shape) return OkStatus();
  for (int32_t index : indices->elements<int32_t>()) {
    if (const Tensor* element = list->elements.Get(index)) {
      EAGERD_RETURN_IF_ERROR(Refine(*shape, {element->shape().dims()}));
    }
  }
  return SetStacked(context, indices->num_elements(), *shape);
}

Status ConcatShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const TensorList* list, RequireList(context));
  const bool has_inputs = context.num_inputs() > 1;
  const Tensor* element_shape = has_inputs ? context.value(1) : nullptr;
  const Tensor* leading_dims = has_inputs ? context.value(2) : nullptr;
  if (list == nullptr || (has_inputs && (element_shape == nullptr || leading_dims == nullptr))) {
    return OkStatus();
  }
  EAGERD_ASSIGN_OR_RETURN(const ListConcatenation joined,
                          ListConcatenation::Of(context.op(), *list, element_shape, leading_dims));
  EAGERD_RETURN_IF_ERROR(context.SetOutputDims(0, joined.dims));
  return context.SetOutputDims(1, {list->elements.size()});
}

// For an op that makes a new list of the rows of its first input.
Status RequireRowsFit(InferenceContext& context, int element_shape_input) {
  DeferIfVariant(context, 0);
  context.SetOutput(0, Shape());
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(0, 1));
  EAGERD_ASSIGN_OR_RETURN(const std::optional<PartialShape> shape,
                          ElementShapeInput(context, element_shape_input));
  return shape ? RequireElementShape(*shape, DimsOf(context.shape(0), 1)) : OkStatus();
}

Status FromTensorShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireRowsFit(context, 1));
  return RequireListSize(context.shape(0).dim(0));
}

Status ScatterShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireRowsFit(context, 2));
  if (context.shape(1).num_elements() != context.shape(0).dim(0)) {
    return InvalidArgument("there are ", context.shape(1).num_elements(), " indices for ",
                           context.shape(0).dim(0), " rows");
  }
  int64_t limit = TensorSlots::kMaxSize;
  if (context.num_inputs() > 3) {
    EAGERD_RETURN_IF_ERROR(context.RequireRank(3, 0));
    if (const Tensor* size = context.value(3); size != nullptr && size->IntAt(0) != -1) {
      limit = size->IntAt(0);
      EAGERD_RETURN_IF_ERROR(RequireListSize(limit));
    }
  }
  return context.RequireIndicesBelow(1, limit);
}

// As in TensorFlow, the rows need not match the list's element shape.
Status ScatterIntoShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireList(context).status());
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(1, 1));
  EAGERD_RETURN_IF_ERROR(RequireDims(context, 2, {context.shape(1).dim(0)}));
  context.SetOutput(0, Shape());
  return context.RequireIndicesBelow(2, TensorSlots::kMaxSize);
}

Status RequireLengthsAddUp(const Tensor& lengths, int64_t rows) {
  int64_t total = 0;
  for (int64_t length : lengths.elements<int64_t>()) {
    if (length < 0) return InvalidArgument("input 'lengths' holds ", length);
    EAGERD_ASSIGN_OR_RETURN(total, AddSizes(total, length));
  }
  if (total == rows) return OkStatus();
  return InvalidArgument("the lengths add up to ", total, ", but the tensor has ", rows, " rows");
}

Status SplitShape(InferenceContext& context) {
  DeferIfVariant(context, 0);
  context.SetOutput(0, Shape());
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(0, 1));
  EAGERD_RETURN_IF_ERROR(context.RequireRank(2, 1));
  EAGERD_RETURN_IF_ERROR(RequireListSize(context.shape(2).dim(0)));
  EAGERD_ASSIGN_OR_RETURN(std::optional<PartialShape> shape, ElementShapeInput(context, 1));
  if (shape) {
    if (shape->dims && !shape->dims->empty()) shape->dims->front() = -1;
    EAGERD_RETURN_IF_ERROR(RequireElementShape(*shape, context.shape(0).dims()));
  }
  const Tensor* lengths = context.value(2);
  return lengths != nullptr ? RequireLengthsAddUp(*lengths, context.shape(0).dim(0)) : OkStatus();
}

SchemaBuilder AddConversion(OpRegistry& ops, const char* name, ShapeFunction shape) {
  return ops.Add(name).TypeAttr("element_dtype", kStorableTypes).Infer(shape);
}

SchemaBuilder AddJoin(OpRegistry& ops, const char* name, ShapeFunction shape,
                      const char* output = "tensor") {
  return AddConversion(ops, name, shape)
      .Input("input_handle", DType::kVariant)
      .Output(output, "element_dtype");
}

SchemaBuilder AddCut(OpRegistry& ops, const char* name, ShapeFunction shape) {
  return AddConversion(ops, name, shape)
      .Input("tensor", "element_dtype")
      .Output("output_handle", DType::kVariant)
      .TypeAttr("shape_type", kIndexTypes);
}

}  // namespace

void RegisterListConversionOps(OpRegistry& ops) {
  constexpr DType kInt32 = DType::kInt32, kInt64 = DType::kInt64;
  AddJoin(ops, "TensorListStack", StackShape)
      .HostInput("element_shape", kInt32)
      .IntAttr("num_elements", -1);
  AddJoin(ops, "TensorListGather", GatherShape, "values")
      .HostInput("indices", kInt32)
      .HostInput("element_shape", kInt32);
  AddJoin(ops, "TensorListConcat", ConcatShape)
      .Output("lengths", kInt64)
      .Attr("element_shape", {AttrKind::kShape})
      .Default(PartialShape());
  AddJoin(ops, "TensorListConcatV2", ConcatShape)
      .HostInput("element_shape", "shape_type")
      .HostInput("leading_dims", kInt64)
      .Output("lengths", kInt64)
      .TypeAttr("shape_type", kIndexTypes);

  AddCut(ops, "TensorListFromTensor", FromTensorShape).HostInput("element_shape", "shape_type");
  AddCut(ops, "TensorListSplit", SplitShape)
      .HostInput("element_shape", "shape_type")
      .HostInput("lengths", kInt64);
  const auto add_scatter = [&](const char* name) {
    return AddCut(ops, name, ScatterShape)
        .HostInput("indices", kInt32)
        .HostInput("element_shape", "shape_type");
  };
  add_scatter("TensorListScatter");
  add_scatter("TensorListScatterV2").HostInput("num_elements", kInt32);
  AddConversion(ops, "TensorListScatterIntoExistingList", ScatterIntoShape)
      .Input("input_handle", DType::kVariant)
      .Input("tensor", "element_dtype")
      .HostInput("indices", kInt32)
      .Output("output_handle", DType::kVariant);
}

}  // namespace eagerd
