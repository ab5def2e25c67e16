// Decoding of image files. Only the kernels read the files, since the client links no codec.
#include "runtime/ops/element_text.h"
#include "runtime/ops/inference.h"
#include "runtime/ops/registry.h"

namespace eagerd {
namespace {

Status DecodeShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRank(0, 0));
  const auto channels = context.attr<int64_t>("channels");
  if (channels < 0 || channels == 2 || channels > 4) {
    return InvalidArgument("channels must be 0, 1, 3 or 4, but is ", channels);
  }
  context.DeferToKernel();
  return OkStatus();
}

Status JpegShape(InferenceContext& context) {
  const auto ratio = context.attr<int64_t>("ratio");
  if (ratio != 1 && ratio != 2 && ratio != 4 && ratio != 8) {
    return InvalidArgument("ratio must be 1, 2, 4 or 8, but is ", ratio);
  }
  const auto& method = context.attr<std::string>("dct_method");
  if (!method.empty() && method != "INTEGER_FAST" && method != "INTEGER_ACCURATE") {
    return InvalidArgument("dct_method must be empty, INTEGER_FAST or INTEGER_ACCURATE, but is ",
                           Quoted(method));
  }
  return DecodeShape(context);
}

SchemaBuilder AddDecoder(OpRegistry& ops, const char* name, const ArgType& pixels) {
  return ops.Add(name)
      .Input("contents", DType::kString)
      .Output("image", pixels)
      .IntAttr("channels", 0);
}

}  // namespace

void RegisterDecodeOps(OpRegistry& ops) {
  AddDecoder(ops, "DecodePng", "dtype")
      .TypeAttr("dtype", {DType::kUint8, DType::kUint16}, DType::kUint8)
      .Infer(DecodeShape);
  AddDecoder(ops, "DecodeJpeg", DType::kUint8)
      .IntAttr("ratio", 1)
      .BoolAttr("fancy_upscaling", true)
      .BoolAttr("try_recover_truncated", false)
      .FloatAttr("acceptable_fraction", 1)
      .StringAttr("dct_method", "")
      .Infer(JpegShape);
  AddDecoder(ops, "DecodeImage", "dtype")
      .TypeAttr("dtype", {DType::kUint8, DType::kUint16, DType::kFloat32}, DType::kUint8)
      .BoolAttr("expand_animations", true)
      .Infer(DecodeShape);
}

}  // namespace eagerd
