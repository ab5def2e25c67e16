// A GIF is read twice: to learn the result's size, and then line by line into it. giflib thus holds
// no pixels of its own.
//
// As in TensorFlow, the canvas is as large as the largest frame, starts black, and is never
// cleared.
#include <gif_lib.h>

#include <algorithm>
#include <vector>

#include "absl/functional/function_ref.h"
#include "runtime/codecs/decoders.h"

namespace eagerd::codecs {
namespace {

constexpr int kChannels = 3;

Status Invalid(const char* reason) {
  return InvalidArgument("invalid GIF: ", reason != nullptr ? reason : "giflib gives no reason");
}

// One pass over a file.
class GifReader {
 public:
  explicit GifReader(const Request& request) : request_(request), unread_(request.file) {}
  GifReader(const GifReader&) = delete;
  ~GifReader() { DGifCloseFile(gif_, nullptr); }

  // `visit` must skip or paint each frame.
  Status ForEachFrame(absl::FunctionRef<Status(const GifImageDesc&)> visit) {
    int error = 0;
    gif_ = DGifOpen(&unread_, Supply, &error);
    if (gif_ == nullptr) return Invalid(GifErrorString(error));
    while (true) {
      GifRecordType record = UNDEFINED_RECORD_TYPE;
      EAGERD_RETURN_IF_ERROR(Check(DGifGetRecordType(gif_, &record)));
      if (record == TERMINATE_RECORD_TYPE) return OkStatus();
      if (record == EXTENSION_RECORD_TYPE) {
        EAGERD_RETURN_IF_ERROR(ReadExtension());
        continue;
      }
      EAGERD_RETURN_IF_ERROR(Check(DGifGetImageHeader(gif_)));
      if (gif_->Image.Width == 0 || gif_->Image.Height == 0) return Invalid("a frame is empty");
      EAGERD_RETURN_IF_ERROR(visit(gif_->Image));
      transparent_ = NO_TRANSPARENT_COLOR;
    }
  }

  Status SkipFrame() {
    int code_size = 0;
    GifByteType* block = nullptr;
    EAGERD_RETURN_IF_ERROR(Check(DGifGetCode(gif_, &code_size, &block)));
    while (block != nullptr) EAGERD_RETURN_IF_ERROR(Check(DGifGetCodeNext(gif_, &block)));
    return OkStatus();
  }

  // What lies beyond the canvas is dropped.
  Status PaintFrame(uint8_t* canvas, int64_t height, int64_t width) {
    struct Pass {
      int first_row;
      int step;
    };
    static constexpr Pass kInOrder[] = {{0, 1}};
    static constexpr Pass kInterlaced[] = {{0, 8}, {4, 8}, {2, 4}, {1, 2}};
    const GifImageDesc& frame = gif_->Image;
    const int64_t visible = std::min<int64_t>(frame.Width, width - frame.Left);
    std::vector<GifPixelType> line(frame.Width);
    using Passes = absl::Span<const Pass>;
    for (const Pass pass : frame.Interlace ? Passes(kInterlaced) : Passes(kInOrder)) {
      for (int row = frame.Top + pass.first_row; row < frame.Top + frame.Height; row += pass.step) {
        EAGERD_RETURN_IF_ERROR(request_.cancellation.Check());
        EAGERD_RETURN_IF_ERROR(Check(DGifGetLine(gif_, line.data(), frame.Width)));
        if (row >= height || visible <= 0) continue;
        EAGERD_RETURN_IF_ERROR(PaintLine(absl::MakeSpan(line).first(visible),
                                         canvas + (row * width + frame.Left) * kChannels));
      }
    }
    return OkStatus();
  }

 private:
  static int Supply(GifFileType* gif, GifByteType* target, int size) {
    auto& unread = *static_cast<std::string_view*>(gif->UserData);
    const size_t copied = unread.copy(reinterpret_cast<char*>(target), size);
    unread.remove_prefix(copied);
    return static_cast<int>(copied);
  }

  Status Check(int result) const {
    if (result != GIF_ERROR) return OkStatus();
    return Invalid(unread_.empty() ? "the file is cut short" : GifErrorString(gif_->Error));
  }

  Status ReadExtension() {
    int code = 0;
    GifByteType* block = nullptr;  // Its length, and then its bytes.
    EAGERD_RETURN_IF_ERROR(Check(DGifGetExtension(gif_, &code, &block)));
    GraphicsControlBlock control;
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
        DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
      transparent_ = control.TransparentColor;
    }
    while (block != nullptr) EAGERD_RETURN_IF_ERROR(Check(DGifGetExtensionNext(gif_, &block)));
    return OkStatus();
  }

  Status PaintLine(absl::Span<const GifPixelType> line, uint8_t* rgb) const {
    const ColorMapObject* palette =
        gif_->Image.ColorMap != nullptr ? gif_->Image.ColorMap : gif_->SColorMap;
    if (palette == nullptr) return Invalid("a frame has no palette");
    for (const GifPixelType index : line) {
      if (index >= palette->ColorCount) return Invalid("a pixel's colour is not in the palette");
      if (index != transparent_) {
        rgb[0] = palette->Colors[index].Red;
        rgb[1] = palette->Colors[index].Green;
        rgb[2] = palette->Colors[index].Blue;
      }
      rgb += kChannels;
    }
    return OkStatus();
  }

  const Request& request_;
  std::string_view unread_;
  GifFileType* gif_ = nullptr;
  int transparent_ = NO_TRANSPARENT_COLOR;  // In the next frame.
};

struct Extent {
  int64_t frames = 0;
  int64_t height = 0;
  int64_t width = 0;
};

StatusOr<Extent> Measure(const Request& request) {
  Extent extent;
  GifReader reader(request);
  EAGERD_RETURN_IF_ERROR(reader.ForEachFrame([&](const GifImageDesc& frame) {
    ++extent.frames;
    extent.height = std::max<int64_t>(extent.height, frame.Height);
    extent.width = std::max<int64_t>(extent.width, frame.Width);
    return reader.SkipFrame();
  }));
  if (extent.frames == 0) return Invalid("it has no frame");
  return extent;
}

}  // namespace

StatusOr<Tensor> DecodeGif(const Request& request, GifFrames frames) {
  if (request.channels != 0 && request.channels != kChannels) {
    return InvalidArgument("a GIF gives 3 channels, not ", request.channels);
  }
  EAGERD_ASSIGN_OR_RETURN(const Extent extent, Measure(request));
  if (frames == GifFrames::kOnlyOne && extent.frames > 1) {
    return InvalidArgument("the file is a GIF of ", extent.frames,
                           " frames, which needs DecodeImage");
  }
  Dims dims = {extent.height, extent.width, kChannels};
  if (frames == GifFrames::kAll) dims.insert(dims.begin(), extent.frames);
  EAGERD_ASSIGN_OR_RETURN(Shape shape, Shape::Create(dims));
  EAGERD_ASSIGN_OR_RETURN(Tensor image,
                          Tensor::Allocate(DType::kUint8, std::move(shape), request.allocator));

  const auto pixels = image.elements<uint8_t>();
  const int64_t canvas_bytes = extent.height * extent.width * kChannels;
  uint8_t* next = pixels.begin();
  GifReader reader(request);
  EAGERD_RETURN_IF_ERROR(reader.ForEachFrame([&](const GifImageDesc&) {
    if (next == pixels.end()) return reader.SkipFrame();
    uint8_t* const canvas = next;
    next = canvas == pixels.begin() ? std::fill_n(canvas, canvas_bytes, 0)
                                    : std::copy(canvas - canvas_bytes, canvas, canvas);
    return reader.PaintFrame(canvas, extent.height, extent.width);
  }));
  return image;
}

}  // namespace eagerd::codecs
