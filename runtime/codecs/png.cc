#include <png.h>

#include <bit>
#include <map>

#include "runtime/codecs/decoders.h"
#include "runtime/codecs/error_trap.h"

namespace eagerd::codecs {
namespace {

class PngReader {
 public:
  explicit PngReader(const Request& request) : request_(request), unread_(request.file) {}
  PngReader(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  StatusOr<Tensor> Read(bool keep_16_bits) {
    EAGERD_RETURN_IF_ERROR(trap_.Run([&] { ReadHeader(); }));
    const bool is_wide = keep_16_bits && png_get_bit_depth(png_, info_) == 16;
    const int channels = request_.channels != 0 ? request_.channels : OwnChannels();
    const int64_t height = png_get_image_height(png_, info_);
    EAGERD_ASSIGN_OR_RETURN(Tensor image,
                            request_.AllocateImage(is_wide ? DType::kUint16 : DType::kUint8, height,
                                                   png_get_image_width(png_, info_), channels));
    EAGERD_RETURN_IF_ERROR(trap_.Run([&] {
      ConvertTo(channels, is_wide);
      ReadRows(static_cast<png_bytep>(image.data()), height, image.byte_size() / height);
    }));
    return image;
  }

 private:
  static PngReader& Of(png_structp png) { return *static_cast<PngReader*>(png_get_error_ptr(png)); }

  static void Fail(png_structp png, const char* message) { Of(png).trap_.Fail(message); }

  static void Supply(png_structp png, png_bytep target, size_t size) {
    std::string_view& unread = Of(png).unread_;
    if (size > unread.size()) Fail(png, "the file is cut short");
    unread.remove_prefix(unread.copy(reinterpret_cast<char*>(target), size));
  }

  static void* Allocate(png_structp png, png_alloc_size_t size) {
    auto& reader = *static_cast<PngReader*>(png_get_mem_ptr(png));
    void* block = nullptr;
    reader.trap_.Try([&]() -> Status {
      EAGERD_ASSIGN_OR_RETURN(const auto buffer, reader.request_.allocator.Allocate(size));
      block = reader.blocks_.emplace(buffer->data(), buffer).first->first;
      return OkStatus();
    });
    return block;
  }

  static void Free(png_structp png, void* block) {
    static_cast<PngReader*>(png_get_mem_ptr(png))->blocks_.erase(block);
  }

  void ReadHeader() {
    const auto ignore_warning = [](png_structp, const char*) {};
    png_ = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, this, Fail, ignore_warning, this,
                                    Allocate, Free);
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) trap_.Fail("libpng did not start");
    png_set_read_fn(png_, nullptr, Supply);
    // These say nothing about pixels, and a few bytes of them can inflate to megabytes.
    constexpr png_byte kSkipped[] = "tEXt\0zTXt\0iTXt\0sPLT";
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, kSkipped, sizeof(kSkipped) / 5);
    png_read_info(png_, info_);
  }

  bool HasColorKey() const { return png_get_valid(png_, info_, PNG_INFO_tRNS) != 0; }

  int OwnChannels() const {
    if (png_get_color_type(png_, info_) != PNG_COLOR_TYPE_PALETTE) {
      return png_get_channels(png_, info_);
    }
    return HasColorKey() ? 4 : 3;
  }

  // As in TensorFlow, an added alpha is the largest sample of the file's depth, even if that is
  // less than 8 bits.
  void ConvertTo(int channels, bool is_wide) {
    const int type = png_get_color_type(png_, info_);
    const int depth = png_get_bit_depth(png_, info_);
    if (channels % 2 != 0) {
      png_set_strip_alpha(png_);
    } else if (HasColorKey()) {
      png_set_tRNS_to_alpha(png_);
    } else if ((type & PNG_COLOR_MASK_ALPHA) == 0) {
      png_set_add_alpha(png_, (1 << depth) - 1, PNG_FILLER_AFTER);
    }

    if (type == PNG_COLOR_TYPE_PALETTE) png_set_palette_to_rgb(png_);
    if ((type & PNG_COLOR_MASK_COLOR) == 0) {
      if (depth < 8) png_set_expand_gray_1_2_4_to_8(png_);
      if (channels >= 3) png_set_gray_to_rgb(png_);
    } else if (channels < 3) {
      png_set_rgb_to_gray(png_, PNG_ERROR_ACTION_NONE, 0.299, 0.587);  // As in ITU-R BT.601.
    }

    png_set_packing(png_);
    if (!is_wide) png_set_strip_16(png_);
    if (is_wide && std::endian::native == std::endian::little) png_set_swap(png_);
  }

  void ReadRows(png_bytep pixels, int64_t height, size_t row_bytes) {
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    if (png_get_rowbytes(png_, info_) != row_bytes) trap_.Fail("it cannot have these channels");
    for (int64_t row = 0; row < passes * height; ++row) {
      if (!trap_.Try([&] { return request_.cancellation.Check(); })) trap_.Fail("");
      png_read_row(png_, pixels + row % height * row_bytes, nullptr);
    }
    png_read_end(png_, info_);
  }

  const Request& request_;
  std::string_view unread_;
  ErrorTrap trap_{"PNG"};
  std::map<void*, std::shared_ptr<Buffer>> blocks_;  // What libpng holds.
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
};

}  // namespace

StatusOr<Tensor> DecodePng(const Request& request, bool keep_16_bits) {
  return PngReader(request).Read(keep_16_bits);
}

}  // namespace eagerd::codecs
