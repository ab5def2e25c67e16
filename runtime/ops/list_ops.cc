// Tensor lists: making them, and reading or changing one element at a time.
#include "runtime/ops/list_inputs.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/shape_inputs.h"

namespace eagerd {
namespace {

Status EmptyShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRank(1, 0));
  EAGERD_RETURN_IF_ERROR(ElementShapeInput(context, 0).status());
  return context.SetOutputDims(0, {});
}

Status RequireSizeInput(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRank(1, 0));
  const Tensor* size = context.value(1);
  return size != nullptr ? RequireListSize(size->IntAt(0)) : OkStatus();
}

Status ReserveShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireSizeInput(context));
  return EmptyShape(context);
}

Status ResizeShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireList(context).status());
  EAGERD_RETURN_IF_ERROR(RequireSizeInput(context));
  return context.SetOutputDims(0, {});
}

Status SetInts(InferenceContext& context, DimSpan dims, DimSpan values) {
  EAGERD_ASSIGN_OR_RETURN(Tensor result, Tensor::FromInts(context.output_dtype(0), dims, values));
  context.SetOutputValue(0, std::move(result));
  return OkStatus();
}

Status LengthShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const TensorList* list, RequireList(context));
  if (list == nullptr) return context.SetOutputDims(0, {});
  return SetInts(context, {}, {list->elements.size()});
}

Status ElementShapeShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const TensorList* list, RequireList(context));
  if (list == nullptr) return OkStatus();
  const std::optional<Dims>& dims = list->element_shape.dims;
  if (!dims) return SetInts(context, {}, {-1});
  return SetInts(context, {static_cast<int64_t>(dims->size())}, *dims);
}

Status PushShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const TensorList* list, RequireList(context));
  if (list != nullptr) {
    EAGERD_RETURN_IF_ERROR(RequireGrowth(*list, context.shape(1).dims()));
    if (list->max_size != TensorList::kUnbounded && list->elements.size() >= list->max_size) {
      return InvalidArgument("the list is full: it may hold ", list->max_size, " elements");
    }
  }
  return context.SetOutputDims(0, {});
}

// Sets the last output to the shape of an element. If that is unset, the last input and the list
// say what shape its zeros have; with `may_ask_others`, so do the elements that are set.
Status SetElementOutput(InferenceContext& context, const TensorList& list, int64_t index,
                        bool may_ask_others) {
  const int output = context.num_outputs() - 1;
  if (const Tensor* element = list.elements.Get(index)) {
    context.SetOutput(output, element->shape());
    return OkStatus();
  }
  EAGERD_ASSIGN_OR_RETURN(std::optional<PartialShape> shape,
                          ElementShapeInput(context, context.num_inputs() - 1));
  if (!shape) return OkStatus();
  EAGERD_RETURN_IF_ERROR(Refine(*shape, list.element_shape));
  if (may_ask_others && !IsKnown(*shape)) {
    for (const Shape* sample : list.elements.SampleShapes()) {
      EAGERD_RETURN_IF_ERROR(Refine(*shape, {sample->dims()}));
    }
  }
  EAGERD_ASSIGN_OR_RETURN(const Dims dims, KnownDims(*shape));
  return context.SetOutputDims(output, dims);
}

Status PopShape(InferenceContext& context) {
  context.SetOutput(0, Shape());
  EAGERD_ASSIGN_OR_RETURN(const TensorList* list, RequireList(context));
  if (list == nullptr) return OkStatus();
  if (list->elements.size() == 0) return InvalidArgument("the list is empty");
  return SetElementOutput(context, *list, list->elements.size() - 1, /*may_ask_others=*/false);
}

Status GetItemShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(RequireOneElement(context, 1));
  EAGERD_ASSIGN_OR_RETURN(const TensorList* list, RequireList(context));
  const Tensor* index = context.value(1);
  if (list == nullptr || index == nullptr) return OkStatus();
  EAGERD_RETURN_IF_ERROR(context.RequireIndicesBelow(1, list->elements.size()));
  return SetElementOutput(context, *list, index->IntAt(0), /*may_ask_others=*/true);
}

Status SetItemShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRank(1, 0));
  EAGERD_ASSIGN_OR_RETURN(const TensorList* list, RequireList(context));
  if (list != nullptr) {
    const bool grows = context.attr<bool>("resize_if_index_out_of_bounds");
    EAGERD_RETURN_IF_ERROR(
        context.RequireIndicesBelow(1, grows ? TensorSlots::kMaxSize : list->elements.size()));
    EAGERD_RETURN_IF_ERROR(RequireElementShape(list->element_shape, context.shape(2).dims()));
  }
  return context.SetOutputDims(0, {});
}

StatusOr<const TensorList*> RequireListAt(const InferenceContext& context, int input,
                                          const Tensor& lists, int64_t index) {
  EAGERD_ASSIGN_OR_RETURN(const TensorList* list,
                          RequireVariantAt<TensorList>(context, input, lists, index));
  EAGERD_RETURN_IF_ERROR(RequireElementType(context.op(), *list));
  return list;
}

Status PushBatchShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(1, 1));
  EAGERD_RETURN_IF_ERROR(RequireDims(context, 0, {context.shape(1).dim(0)}));
  const Tensor* lists = context.value(0);
  for (int64_t i = 0; lists != nullptr && i < lists->num_elements(); ++i) {
    EAGERD_ASSIGN_OR_RETURN(const TensorList* list, RequireListAt(context, 0, *lists, i));
    EAGERD_RETURN_IF_ERROR(RequireGrowth(*list, DimsOf(context.shape(1), 1)));
  }
  return UnchangedShape(context);
}

Status ConcatListsShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(CommonShape(context));
  const Tensor *firsts = context.value(0), *seconds = context.value(1);
  for (int64_t i = 0; firsts != nullptr && seconds != nullptr && i < firsts->num_elements(); ++i) {
    EAGERD_ASSIGN_OR_RETURN(const TensorList* first, RequireListAt(context, 0, *firsts, i));
    EAGERD_ASSIGN_OR_RETURN(const TensorList* second, RequireListAt(context, 1, *seconds, i));
    if (first->element_shape.dims != second->element_shape.dims) {
      return InvalidArgument("element shapes ", first->element_shape.ToString(), " and ",
                             second->element_shape.ToString(), " are not identical");
    }
    EAGERD_RETURN_IF_ERROR(RequireListSize(first->elements.size() + second->elements.size()));
  }
  return OkStatus();
}

}  // namespace

void RegisterListOps(OpRegistry& ops) {
  constexpr DType kVariant = DType::kVariant, kInt32 = DType::kInt32;
  const auto add_new = [&](const char* name, const char* size) {
    return ops.Add(name)
        .HostInput("element_shape", "shape_type")
        .HostInput(size, kInt32)
        .Output("handle", kVariant)
        .TypeAttr("element_dtype", kAllTypes)
        .TypeAttr("shape_type", kIndexTypes);
  };
  add_new("EmptyTensorList", "max_num_elements").Infer(EmptyShape);
  add_new("TensorListReserve", "num_elements").Infer(ReserveShape);

  const auto add = [&](const char* name) { return ops.Add(name).Input("input_handle", kVariant); };
  add("TensorListResize")
      .HostInput("size", kInt32)
      .Output("output_handle", kVariant)
      .Infer(ResizeShape);
  add("TensorListLength").Output("length", kInt32).Infer(LengthShape);
  add("TensorListElementShape")
      .Output("element_shape", "shape_type")
      .TypeAttr("shape_type", kIndexTypes)
      .Infer(ElementShapeShape);
  add("TensorListPushBack")
      .Input("tensor", "element_dtype")
      .Output("output_handle", kVariant)
      .TypeAttr("element_dtype", kAllTypes)
      .Infer(PushShape);
  add("TensorListPopBack")
      .HostInput("element_shape", kInt32)
      .Output("output_handle", kVariant)
      .Output("tensor", "element_dtype")
      .TypeAttr("element_dtype", kAllTypes)
      .Infer(PopShape);
  add("TensorListGetItem")
      .HostInput("index", kInt32)
      .HostInput("element_shape", "Tshape")
      .Output("item", "element_dtype")
      .TypeAttr("element_dtype", kAllTypes)
      .TypeAttr("Tshape", kIndexTypes, kInt32)
      .Infer(GetItemShape);
  add("TensorListSetItem")
      .HostInput("index", kInt32)
      .Input("item", "element_dtype")
      .Output("output_handle", kVariant)
      .TypeAttr("element_dtype", kAllTypes)
      .BoolAttr("resize_if_index_out_of_bounds", false)
      .Infer(SetItemShape);

  ops.Add("TensorListPushBackBatch")
      .Input("input_handles", kVariant)
      .Input("tensor", "element_dtype")
      .Output("output_handles", kVariant)
      .TypeAttr("element_dtype", kStorableTypes)
      .Infer(PushBatchShape);
  ops.Add("TensorListConcatLists")
      .Input("input_a", kVariant)
      .Input("input_b", kVariant)
      .Output("output", kVariant)
      .TypeAttr("element_dtype", kAllTypes)
      .Infer(ConcatListsShape);
}

}  // namespace eagerd
