// Convolution and pooling of images and volumes, and their gradients.
#include <array>

#include "runtime/ops/inference.h"
#include "runtime/ops/nn_format.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/rewrite_attrs.h"
#include "runtime/ops/window_geometry.h"

namespace eagerd {
namespace {

// The sizes that an input lists; empty if they are unknown.
StatusOr<std::optional<Dims>> ListedDims(InferenceContext& context, int input) {
  EAGERD_RETURN_IF_ERROR(context.RequireRank(input, 1));
  const int rank = ImageRank(context.op());
  if (const int64_t count = context.shape(input).dim(0); count > rank) {
    return InvalidArgument(context.Describe(input), " must list ", rank, " sizes, not ", count);
  }
  const Tensor* sizes = context.value(input);
  return sizes != nullptr ? std::optional(sizes->ToInts()) : std::nullopt;
}

Status RequireForwardShape(const InferenceContext& context, int input, const WindowLayout& layout) {
  const Dims expected = OutputDims(context.op(), layout);
  if (context.shape(input).dims() == expected) return OkStatus();
  return InvalidArgument(context.Describe(input), " has shape ", context.shape(input).ToString(),
                         ", but the forward op gives ", DimsToString(expected));
}

template <ConvolutionGeometry kGeometry>
Status ConvolutionShape(InferenceContext& context) {
  const Shape& filter = context.shape(1);
  EAGERD_ASSIGN_OR_RETURN(const WindowLayout layout,
                          kGeometry(context.op(), context.shape(0).dims(), filter.dims()));
  if (kGeometry == GroupedLayout && layout.taps() == 0) {
    return InvalidArgument("a filter of shape ", filter.ToString(), " has an empty window");
  }
  if (filter.rank() == 5 && layout.out_channels == 0) {
    return InvalidArgument("a filter of shape ", filter.ToString(), " has no output channels");
  }
  return context.SetOutputDims(0, OutputDims(context.op(), layout));
}

template <ConvolutionGeometry kGeometry>
Status InputGradientShape(InferenceContext& context) {
  const int rank = ImageRank(context.op());
  for (int i : {1, 2}) EAGERD_RETURN_IF_ERROR(context.RequireRank(i, rank));
  EAGERD_ASSIGN_OR_RETURN(std::optional<Dims> image, ListedDims(context, 0));
  if (!image) return OkStatus();
  const Shape& filter = context.shape(1);
  // It may list just the height and the width.
  if (kGeometry == GroupedLayout && rank == 4 && image->size() == 2) {
    image =
        ImageDims(context.op(), context.shape(2).dim(0), (*image)[0], (*image)[1], filter.dim(2));
  }
  EAGERD_ASSIGN_OR_RETURN(const WindowLayout layout,
                          kGeometry(context.op(), *image, filter.dims()));
  EAGERD_RETURN_IF_ERROR(RequireForwardShape(context, 2, layout));
  return context.SetOutputDims(0, *image);
}

template <ConvolutionGeometry kGeometry>
Status FilterGradientShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const std::optional<Dims> filter, ListedDims(context, 1));
  if (!filter) return OkStatus();
  EAGERD_ASSIGN_OR_RETURN(const WindowLayout layout,
                          kGeometry(context.op(), context.shape(0).dims(), *filter));
  EAGERD_RETURN_IF_ERROR(RequireForwardShape(context, 2, layout));
  return context.SetOutputDims(0, *filter);
}

// Empty if it depends on values that are unknown.
StatusOr<std::optional<WindowLayout>> PoolingOf(InferenceContext& context, DimSpan image) {
  std::array<const Tensor*, 2> lists = {};
  for (int i = 0; i < 2 && HasWindowInputs(context.op()); ++i) {
    const int input = context.num_inputs() - 2 + i;
    if (const int64_t count = context.shape(input).num_elements(); count != 4) {
      return InvalidArgument(context.Describe(input), " must list 4 numbers, not ", count);
    }
    lists[i] = context.value(input);
    if (lists[i] == nullptr) return std::nullopt;
  }
  return PoolingLayout(context.op(), image, lists[0], lists[1]);
}

Status PoolShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const auto layout, PoolingOf(context, context.shape(0).dims()));
  return layout ? context.SetOutputDims(0, OutputDims(context.op(), *layout)) : OkStatus();
}

// The inputs in `pooled` have the shape of the pooled image.
Status SetPoolGradient(InferenceContext& context, DimSpan image,
                       std::initializer_list<int> pooled) {
  EAGERD_ASSIGN_OR_RETURN(const auto layout, PoolingOf(context, image));
  if (layout) {
    for (int input : pooled) EAGERD_RETURN_IF_ERROR(RequireForwardShape(context, input, *layout));
  }
  return context.SetOutputDims(0, image);
}

Status MaxPoolGradShape(InferenceContext& context) {
  // NOT_FOUND, because TensorFlow lacks a kernel for these.
  if (context.dtype(0) != context.dtype(2)) {
    return NotFound("the images are ", NameOf(context.dtype(0)), ", but the gradient is ",
                    NameOf(context.dtype(2)));
  }
  return SetPoolGradient(context, context.shape(0).dims(), {1, 2});
}

Status AvgPoolGradShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const std::optional<Dims> image, ListedDims(context, 0));
  return image ? SetPoolGradient(context, *image, {1}) : OkStatus();
}

Status PatchesShape(InferenceContext& context) {
  EAGERD_ASSIGN_OR_RETURN(const WindowLayout layout,
                          PatchLayout(context.op(), context.shape(0).dims()));
  return context.SetOutputDims(0, OutputDims(context.op(), layout));
}

SchemaBuilder AddPaddingAndFormat(SchemaBuilder op) {
  op.StringAttr("padding").OneOf({"SAME", "VALID", "EXPLICIT"});
  return AddDataFormat(op.IntListAttr("explicit_paddings", std::vector<int64_t>()));
}

// A convolution and its two gradients.
template <ConvolutionGeometry kGeometry>
void AddConvolutions(OpRegistry& ops, const std::string& name, DTypeSet types) {
  SchemaBuilder forward = ops.Add(name.c_str());
  forward.Input("input", "T").Input("filter", "T").Infer(ConvolutionShape<kGeometry>);
  SchemaBuilder to_input = ops.Add((name + "BackpropInput").c_str());
  to_input.HostInput("input_sizes", DType::kInt32).Input("filter", "T");
  to_input.Input("out_backprop", "T").Infer(InputGradientShape<kGeometry>);
  SchemaBuilder to_filter = ops.Add((name + "BackpropFilter").c_str());
  to_filter.Input("input", "T").HostInput("filter_sizes", DType::kInt32);
  to_filter.Input("out_backprop", "T").Infer(FilterGradientShape<kGeometry>);

  forward.TypeAttr("T", types);
  to_input.TypeAttr("T", types);
  to_filter.TypeAttr("T", kFloatTypes);
  for (SchemaBuilder op : {forward, to_input, to_filter}) {
    op.Output("output", "T").IntListAttr("strides");
    if (kGeometry == GroupedLayout) op.BoolAttr("use_cudnn_on_gpu", true);  // Ignored.
    AddPaddingAndFormat(op).IntListAttr("dilations", std::vector<int64_t>{1, 1, 1, 1});
  }
}

SchemaBuilder AddPoolWindow(SchemaBuilder op) {
  return op.Output("output", "T").IntListAttr("ksize").AtLeast(4).IntListAttr("strides").AtLeast(4);
}

void AddAveragePoolAttrs(SchemaBuilder op) {
  AddDataFormat(AddPoolWindow(op).StringAttr("padding").OneOf({"SAME", "VALID"}))
      .TypeAttr("T", kFloatTypes);
}

void AddMaxPools(OpRegistry& ops) {
  constexpr DTypeSet kForwardTypes = kRealTypes - DTypeSet{DType::kUint32, DType::kUint64};
  const auto forward = [&](const char* name) {
    return ops.Add(name)
        .Input("input", "T")
        .TypeAttr("T", kForwardTypes, DType::kFloat32)
        .Infer(PoolShape);
  };
  const auto gradient = [&](const char* name) {
    return ops.Add(name)
        .Input("orig_input", "T")
        .Input("orig_output", "T")
        .Input("grad", "T")
        .Infer(MaxPoolGradShape);
  };
  const auto add_window_inputs = [](SchemaBuilder op) {
    op.HostInput("ksize", DType::kInt32).HostInput("strides", DType::kInt32).Output("output", "T");
    return AddRewriteAttrs(op, "padding data_format");
  };
  AddPaddingAndFormat(AddPoolWindow(forward("MaxPool")));
  AddPaddingAndFormat(AddPoolWindow(gradient("MaxPoolGrad")))
      .TypeAttr("T", kRealTypes, DType::kFloat32);
  add_window_inputs(forward("MaxPoolV2"));
  add_window_inputs(gradient("MaxPoolGradV2")).TypeAttr("T", kRealTypes, DType::kFloat32);
}

void AddVolumeOps(OpRegistry& ops) {
  const auto add = [&](const char* name, ShapeFunction shape, const char* attrs) {
    return AddRewriteAttrs(ops.Add(name), attrs, 5).Output("output", "T").Infer(shape);
  };
  constexpr const char* kConvolves = "T strides padding data_format dilations";
  add("Conv3D", ConvolutionShape<GroupedLayout>, kConvolves)
      .Input("input", "T")
      .Input("filter", "T");
  add("Conv3DBackpropInputV2", InputGradientShape<GroupedLayout>, kConvolves)
      .HostInput("input_sizes", "Tshape")
      .Input("filter", "T")
      .Input("out_backprop", "T")
      .TypeAttr("Tshape", kIndexTypes, DType::kInt32);
  add("Conv3DBackpropFilterV2", FilterGradientShape<GroupedLayout>, kConvolves)
      .Input("input", "T")
      .HostInput("filter_sizes", DType::kInt32)
      .Input("out_backprop", "T");

  constexpr const char* kPools = "ksize strides padding data_format T";
  for (const char* name : {"AvgPool3D", "MaxPool3D"})
    add(name, PoolShape, kPools).Input("input", "T");
  add("AvgPool3DGrad", AvgPoolGradShape, kPools)
      .HostInput("orig_input_shape", DType::kInt32)
      .Input("grad", "T");
  add("MaxPool3DGrad", MaxPoolGradShape, "ksize strides padding data_format")
      .Input("orig_input", "TInput")
      .Input("orig_output", "TInput")
      .Input("grad", "T")
      .TypeAttr("T", kFloatTypes, DType::kFloat32)
      .TypeAttr("TInput", kFloatTypes, DType::kFloat32);
}

}  // namespace

void RegisterWindowOps(OpRegistry& ops) {
  AddConvolutions<GroupedLayout>(ops, "Conv2D", kFloatTypes | DTypeSet{DType::kInt32});
  AddConvolutions<DepthwiseLayout>(ops, "DepthwiseConv2dNative", kFloatTypes);

  AddMaxPools(ops);
  AddAveragePoolAttrs(ops.Add("AvgPool").Input("value", "T").Infer(PoolShape));
  AddAveragePoolAttrs(ops.Add("AvgPoolGrad")
                          .HostInput("orig_input_shape", DType::kInt32)
                          .Input("grad", "T")
                          .Infer(AvgPoolGradShape));
  AddVolumeOps(ops);

  SchemaBuilder patches = ops.Add("ExtractImagePatches").Infer(PatchesShape);
  patches.Input("images", "T").Output("patches", "T");
  for (const char* name : {"ksizes", "strides", "rates"}) patches.IntListAttr(name).AtLeast(4);
  patches.TypeAttr("T", kPlainTypes).StringAttr("padding").OneOf({"SAME", "VALID"});
}

}  // namespace eagerd
