// Each of these ops goes by what the file is, whichever format the op is named after.
#include "runtime/codecs/decoders.h"
#include "runtime/device/kernel_registry.h"

namespace eagerd {
namespace {

using codecs::Format;

// What an op does about the formats that it has no attributes for.
struct Policy {
  codecs::JpegOptions jpeg;
  codecs::GifFrames frames = codecs::GifFrames::kOnlyOne;
  bool takes_bmp = false;
};

StatusOr<Tensor> Decode(const codecs::Request& request, Format format, DType dtype,
                        const Policy& policy) {
  switch (format) {
    case Format::kPng:
      return codecs::DecodePng(request, /*keep_16_bits=*/dtype != DType::kUint8);
    case Format::kJpeg:
      return codecs::DecodeJpeg(request, policy.jpeg);
    case Format::kGif:
      return codecs::DecodeGif(request, policy.frames);
    default:
      if (!policy.takes_bmp) return InvalidArgument("the file is a BMP, which needs DecodeImage");
      return codecs::DecodeBmp(request);
  }
}

// From 8 or 16 bits to a wider type. In TensorFlow only a PNG's white fills 16 bits.
Value Widened(Value sample, Format format, DType dtype) {
  const bool is_png = format == Format::kPng;
  if (sample.dtype() == DType::kUint8 && (is_png || dtype == DType::kUint16)) {
    sample = Cast(sample, DType::kUint16) * (is_png ? 257 : 256);
  }
  if (dtype == DType::kUint16) return sample;
  return Cast(sample, dtype) * (1.0 / (is_png ? 65535 : 255));
}

Status DecodeWith(KernelContext& context, const Policy& policy) {
  const codecs::Request request = {
      .file = context.input(0).elements<const StringElement>()[0].view(),
      .channels = static_cast<int>(context.attr<int64_t>("channels")),
      .allocator = context.host().allocator(),
      .cancellation = context.caller().cancellation};
  const DType dtype = context.output_dtype(0);
  EAGERD_ASSIGN_OR_RETURN(const Format format, codecs::FormatOf(request.file));
  EAGERD_ASSIGN_OR_RETURN(const Tensor image, Decode(request, format, dtype, policy));
  if (image.dtype() == dtype) {
    context.SetOutput(0, image);
    return OkStatus();
  }
  EAGERD_ASSIGN_OR_RETURN(const Tensor wide, context.Allocate(dtype, image.shape().dims()));
  context.SetOutput(0, wide);
  return context.Map(wide, {image}, [&](Value sample) { return Widened(sample, format, dtype); });
}

Status DecodePng(KernelContext& context) { return DecodeWith(context, {}); }

Status DecodeJpeg(KernelContext& context) {
  const codecs::JpegOptions options = {
      .ratio = static_cast<int>(context.attr<int64_t>("ratio")),
      .fancy_upscaling = context.attr<bool>("fancy_upscaling"),
      .accurate_dct = context.attr<std::string>("dct_method") == "INTEGER_ACCURATE",
      .recover_truncated = context.attr<bool>("try_recover_truncated"),
      .acceptable_fraction = context.attr<float>("acceptable_fraction")};
  return DecodeWith(context, {.jpeg = options});
}

Status DecodeImage(KernelContext& context) {
  using enum codecs::GifFrames;
  return DecodeWith(context, {.frames = context.attr<bool>("expand_animations") ? kAll : kFirst,
                              .takes_bmp = true});
}

}  // namespace

void RegisterDecodeKernels(KernelRegistry& kernels) {
  kernels.Add("DecodePng", DecodePng).SetsOwnOutputs().HostOnly();
  kernels.Add("DecodeJpeg", DecodeJpeg).SetsOwnOutputs().HostOnly();
  kernels.Add("DecodeImage", DecodeImage).SetsOwnOutputs().HostOnly();
}

}  // namespace eagerd
