// Decoders of image files, which nobody vouches for. A damaged file is INVALID_ARGUMENT, and
// nothing is printed. Thread-safe.
#pragma once

#include <string_view>

#include "runtime/core/cancellation.h"
#include "runtime/core/tensor.h"

namespace eagerd::codecs {

enum class Format { kPng, kJpeg, kGif, kBmp };

// By the first few bytes.
StatusOr<Format> FormatOf(std::string_view file);

struct Request {
  // Fails for a size that TensorFlow too would refuse, or that the allocator does.
  StatusOr<Tensor> AllocateImage(DType dtype, int64_t height, int64_t width, int64_t depth) const;

  std::string_view file;
  int channels;  // 1 for grey, 3 for RGB, 4 for RGBA, or 0 for what the file has.
  // Of host memory. It is asked before any decoding, for the result and for a library's own needs.
  Allocator& allocator;
  const Cancellation& cancellation;
};

// Unless they say otherwise, these give uint8 [height, width, channels].

// With `keep_16_bits`, a file of that depth gives uint16.
StatusOr<Tensor> DecodePng(const Request& request, bool keep_16_bits);

struct JpegOptions {
  int ratio = 1;  // 1, 2, 4 or 8: by how much to shrink the image.
  bool fancy_upscaling = true;
  bool accurate_dct = false;
  // A file that is cut short is decoded as if its data ended there.
  bool recover_truncated = false;
  // Or else it must hold this share of the rows. The rest are black.
  float acceptable_fraction = 1;
};
StatusOr<Tensor> DecodeJpeg(const Request& request, const JpegOptions& options);

enum class GifFrames {
  kAll,  // As [frames, height, width, 3].
  kFirst,
  kOnlyOne,  // An animation is an error.
};
StatusOr<Tensor> DecodeGif(const Request& request, GifFrames frames);

StatusOr<Tensor> DecodeBmp(const Request& request);

}  // namespace eagerd::codecs
