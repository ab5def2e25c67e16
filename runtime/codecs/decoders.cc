#include "runtime/codecs/decoders.h"

namespace eagerd::codecs {

StatusOr<Format> FormatOf(std::string_view file) {
  if (file.starts_with("\x89PNG\r\n\x1a\n")) return Format::kPng;
  if (file.starts_with("\xff\xd8\xff")) return Format::kJpeg;
  if (file.starts_with("GIF8")) return Format::kGif;
  if (file.starts_with("BM")) return Format::kBmp;
  if (file.empty()) return InvalidArgument("the file is empty");
  return InvalidArgument("the file is not a PNG, JPEG, GIF or BMP image");
}

StatusOr<Tensor> Request::AllocateImage(DType dtype, int64_t height, int64_t width,
                                        int64_t depth) const {
  constexpr int64_t kPixelLimit = 1 << 29;
  EAGERD_ASSIGN_OR_RETURN(Shape shape, Shape::Create({height, width, depth}));
  if (shape.Product(0, 2) >= kPixelLimit) {
    return InvalidArgument("an image must have fewer than ", kPixelLimit, " pixels, but this has ",
                           height, " by ", width);
  }
  return Tensor::Allocate(dtype, std::move(shape), allocator);
}

}  // namespace eagerd::codecs
