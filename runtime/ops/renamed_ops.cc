// Plain ops under the names that a stock client gives them when it has oneDNN switched on.
#include "runtime/ops/inference.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/rewrite_attrs.h"

namespace eagerd {
namespace {

// oneDNN notes in the workspace where each maximum was. Our gradient looks again, so ours is empty.
Status MaxPoolShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(InferAs("MaxPool", context));
  return context.SetOutputDims(1, {0});
}

void AddPools(OpRegistry& ops) {
  const auto add_window = [](SchemaBuilder op, const char* attrs) {
    return AddRewriteAttrs(op.IntListAttr("ksize").AtLeast(4).IntListAttr("strides").AtLeast(4),
                           attrs);
  };
  add_window(ops.AddLike("_MklNativeAvgPool", "AvgPool"), "padding data_format T");
  add_window(ops.AddLike("_MklNativeAvgPoolGrad", "AvgPoolGrad"), "padding data_format T");
  add_window(
      ops.AddLike("_MklNativeMaxPool", "MaxPool").TypeAttr("T", kFloatTypes, DType::kFloat32),
      "padding data_format explicit_paddings workspace_enabled")
      .Output("workspace", DType::kUint8)
      .Infer(MaxPoolShape);
  add_window(ops.AddLike("_MklNativeMaxPoolGrad", "MaxPoolGrad")
                 .TypeAttr("T", kFloatTypes, DType::kFloat32),
             "workspace_enabled padding data_format explicit_paddings")
      .Input("workspace", DType::kUint8);
}

void AddVolumeOps(OpRegistry& ops) {
  const auto add = [&](const char* plain_op, const char* attrs) {
    return AddRewriteAttrs(ops.AddLike(Cat("_MklNative", plain_op).c_str(), plain_op), attrs, 5);
  };
  add("Conv3D", "T strides is_filter_const padding data_format dilations");
  add("Conv3DBackpropInputV2", "T strides dilations Tshape padding data_format");
  AddRewriteAttrs(add("Conv3DBackpropFilterV2", "T").IntListAttr("strides"),
                  "padding data_format dilations", 5);

  constexpr const char* kPools = "ksize strides padding data_format T";
  // Its input has the name that AvgPool's has, and its shape function is the same.
  AddRewriteAttrs(ops.AddLike("_MklNativeAvgPool3D", "AvgPool"), kPools, 5);
  add("AvgPool3DGrad", kPools);
  add("MaxPool3D", kPools)
      .BoolAttr("workspace_enabled", false)
      .Output("workspace", DType::kUint8)
      .Infer(MaxPoolShape);
  add("MaxPool3DGrad", "ksize strides padding data_format")
      .TypeAttr("T", kFloatTypes, DType::kFloat32)
      .TypeAttr("TInput", kFloatTypes, DType::kFloat32)
      .BoolAttr("workspace_enabled", false)
      .Input("workspace", DType::kUint8);
}

}  // namespace

void RegisterRenamedOps(OpRegistry& ops) {
  const auto add = [&](const char* prefix, const char* plain_op, const char* attrs) {
    return AddRewriteAttrs(ops.AddLike(Cat(prefix, plain_op).c_str(), plain_op), attrs);
  };
  add("_Mkl", "MatMul", "transpose_a transpose_b T grad_a grad_b");
  for (const char* op : {"BatchMatMul", "BatchMatMulV2"})
    add("_Mkl", op, "T adj_x adj_y grad_x grad_y");
  add("_Mkl", "Einsum", "")
      .StringAttr("equation")
      .IntAttr("N")
      .AtLeast(1)
      .TypeAttr("T", kFloatTypes);
  add("_Mkl", "Softmax", "").TypeAttr("T", kFloatTypes, DType::kFloat32);
  for (const char* op : {"Transpose", "ConjugateTranspose"}) {
    add("_Mkl", op, "").TypeAttr("T", kValueTypes).TypeAttr("Tperm", kIndexTypes, DType::kInt32);
  }

  add("_MklNative", "Conv2D",
      "T strides use_cudnn_on_gpu is_filter_const padding explicit_paddings data_format dilations");
  for (const char* op : {"Conv2DBackpropInput", "Conv2DBackpropFilter"}) {
    add("_MklNative", op,
        "T strides use_cudnn_on_gpu padding explicit_paddings data_format dilations");
  }
  add("_MklNative", "DepthwiseConv2dNative",
      "T strides is_filter_const padding data_format explicit_paddings dilations");
  for (const char* op :
       {"DepthwiseConv2dNativeBackpropInput", "DepthwiseConv2dNativeBackpropFilter"}) {
    add("_MklNative", op, "T strides padding data_format explicit_paddings dilations");
  }
  AddPools(ops);
  AddVolumeOps(ops);
}

}  // namespace eagerd
