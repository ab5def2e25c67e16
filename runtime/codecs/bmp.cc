// Uncompressed bitmaps, as TensorFlow reads them: 8 bits are a grey, whatever the palette says.
#include <algorithm>
#include <cstdlib>

#include "runtime/codecs/decoders.h"

namespace eagerd::codecs {
namespace {

constexpr size_t kHeaderBytes = 32;  // That hold the fields below.
constexpr int kPixelsOffsetField = 10;
constexpr int kWidthField = 18;
constexpr int kHeightField = 22;  // Negative if the top row comes first.
constexpr int kBitsField = 28;

// A signed little-endian number.
template <typename T>
int64_t Field(std::string_view file, int offset) {
  uint32_t bits = 0;
  for (int i = sizeof(T) - 1; i >= 0; --i)
    bits = bits << 8 | static_cast<uint8_t>(file[offset + i]);
  return static_cast<T>(bits);
}

// From grey, BGR or BGRA.
void ConvertRow(const char* from, int64_t stored, uint8_t* to, int64_t channels, int64_t width) {
  for (int64_t x = 0; x < width; ++x, from += stored) {
    for (int64_t i = 0; i < std::min<int64_t>(channels, 3); ++i)
      *to++ = from[stored == 1 ? 0 : 2 - i];
    if (channels == 4) *to++ = stored == 4 ? from[3] : 255;
  }
}

}  // namespace

StatusOr<Tensor> DecodeBmp(const Request& request) {
  const std::string_view file = request.file;
  if (request.channels == 1) return InvalidArgument("a BMP cannot be made to give 1 channel");
  if (file.size() < kHeaderBytes) return InvalidArgument("invalid BMP: the file is cut short");
  const int64_t bits = Field<int16_t>(file, kBitsField);
  if (bits != 8 && bits != 24 && bits != 32) {
    return InvalidArgument("a BMP must have 8, 24 or 32 bits a pixel, but this has ", bits);
  }
  const int64_t stored = bits / 8;
  const int64_t offset = Field<int32_t>(file, kPixelsOffsetField);
  const int64_t width = Field<int32_t>(file, kWidthField);
  const bool is_top_down = Field<int32_t>(file, kHeightField) < 0;
  const int64_t height = std::abs(Field<int32_t>(file, kHeightField));
  const int64_t row_bytes = (width * stored + 3) / 4 * 4;
  const int64_t pixel_bytes = static_cast<int64_t>(file.size()) - offset;
  if (offset < 0 || width <= 0 || height == 0 || pixel_bytes % row_bytes != 0 ||
      pixel_bytes / row_bytes != height) {
    return InvalidArgument("invalid BMP: its ", file.size(), " bytes are not ", height, " by ",
                           width, " pixels of ", bits, " bits from byte ", offset);
  }
  const int64_t channels = request.channels != 0 ? request.channels : stored;
  EAGERD_ASSIGN_OR_RETURN(Tensor image,
                          request.AllocateImage(DType::kUint8, height, width, channels));
  for (int64_t y = 0; y < height; ++y) {
    ConvertRow(&file[offset + (is_top_down ? y : height - 1 - y) * row_bytes], stored,
               &image.elements<uint8_t>()[y * width * channels], channels, width);
  }
  return image;
}

}  // namespace eagerd::codecs
