#include <algorithm>
#include <cstdio>

// It needs <cstdio> first.
#include <jpeglib.h>

#include "runtime/codecs/decoders.h"
#include "runtime/codecs/error_trap.h"

namespace eagerd::codecs {
namespace {

// Each scan of a few bytes can cost a pass over the whole image. Encoders write about ten.
constexpr int kMostScans = 500;
constexpr char kCutShort[] = "the file is cut short";

class JpegReader {
 public:
  JpegReader(const Request& request, const JpegOptions& options)
      : request_(request), options_(options) {}
  JpegReader(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&jpeg_); }

  StatusOr<Tensor> Read() {
    int channels = 0;
    size_t working_bytes = 0;
    EAGERD_RETURN_IF_ERROR(trap_.Run([&] {
      ReadHeader();
      channels = ChooseOutput();
      working_bytes = WorkingBytes();
    }));
    const int64_t height = jpeg_.output_height;
    EAGERD_ASSIGN_OR_RETURN(
        Tensor image, request_.AllocateImage(DType::kUint8, height, jpeg_.output_width, channels));
    // libjpeg takes its memory from malloc, so as much is set aside, and never touched.
    EAGERD_ASSIGN_OR_RETURN(const auto reserve, request_.allocator.Allocate(working_bytes));

    const auto pixels = image.elements<uint8_t>();
    const size_t row_bytes = pixels.size() / height;
    bool is_whole = false;
    EAGERD_RETURN_IF_ERROR(trap_.Run([&] { is_whole = ReadRows(pixels.data(), row_bytes); }));
    if (is_whole) return image;
    const int64_t rows = jpeg_.output_scanline;
    const float needed = options_.acceptable_fraction;
    if (!(needed < 1) || static_cast<float>(rows) / static_cast<float>(height) < needed) {
      return InvalidArgument("invalid JPEG: ", kCutShort, ", after ", rows, " of ", height,
                             " rows");
    }
    std::fill(pixels.begin() + rows * row_bytes, pixels.end(), 0);
    return image;
  }

 private:
  template <typename Jpeg>
  static JpegReader& Of(Jpeg* jpeg) {
    return *static_cast<JpegReader*>(jpeg->client_data);
  }

  static void Fail(j_common_ptr jpeg) {
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    Of(jpeg).trap_.Fail(message);
  }

  // libjpeg has had the whole file. Told that there is no more, it returns from its call early.
  static boolean SupplyMore(j_decompress_ptr jpeg) {
    static constexpr JOCTET kEndOfImage[] = {0xff, JPEG_EOI};
    JpegReader& reader = Of(jpeg);
    if (!reader.options_.recover_truncated) return FALSE;
    if (reader.has_made_up_end_) reader.trap_.Fail(kCutShort);
    reader.has_made_up_end_ = true;
    reader.source_.next_input_byte = kEndOfImage;
    reader.source_.bytes_in_buffer = sizeof(kEndOfImage);
    return TRUE;
  }

  static void Skip(j_decompress_ptr jpeg, long count) {
    const size_t skipped = std::min<size_t>(std::max(count, 0L), jpeg->src->bytes_in_buffer);
    jpeg->src->next_input_byte += skipped;
    jpeg->src->bytes_in_buffer -= skipped;
  }

  static void CheckProgress(j_common_ptr jpeg) {
    JpegReader& reader = Of(jpeg);
    if (reader.jpeg_.input_scan_number > kMostScans) reader.trap_.Fail("it has too many scans");
    if (!reader.trap_.Try([&] { return reader.request_.cancellation.Check(); })) {
      reader.trap_.Fail("");
    }
  }

  void ReadHeader() {
    jpeg_.err = jpeg_std_error(&errors_);
    errors_.error_exit = Fail;
    errors_.output_message = [](j_common_ptr) {};
    jpeg_.client_data = this;
    jpeg_create_decompress(&jpeg_);
    source_ = {.next_input_byte = reinterpret_cast<const JOCTET*>(request_.file.data()),
               .bytes_in_buffer = request_.file.size(),
               .init_source = [](j_decompress_ptr) {},
               .fill_input_buffer = SupplyMore,
               .skip_input_data = Skip,
               .resync_to_restart = jpeg_resync_to_restart,
               .term_source = [](j_decompress_ptr) {}};
    jpeg_.src = &source_;
    jpeg_.progress = &progress_;
    if (jpeg_read_header(&jpeg_, TRUE) != JPEG_HEADER_OK) trap_.Fail(kCutShort);
  }

  // Returns the number of channels.
  int ChooseOutput() {
    const int channels =
        request_.channels != 0 ? request_.channels : std::min(jpeg_.num_components, 3);
    if (channels == 2) trap_.Fail("it has two components");
    // For four components, libjpeg's own choice is CMYK, which it cannot turn into RGB.
    if (channels == 1) jpeg_.out_color_space = JCS_GRAYSCALE;
    if (channels == 3 && jpeg_.out_color_space != JCS_CMYK) jpeg_.out_color_space = JCS_RGB;
    jpeg_.scale_num = 1;
    jpeg_.scale_denom = options_.ratio;
    jpeg_.do_fancy_upsampling = options_.fancy_upscaling ? TRUE : FALSE;
    jpeg_.dct_method = options_.accurate_dct ? JDCT_ISLOW : JDCT_IFAST;
    jpeg_calc_output_dimensions(&jpeg_);
    return channels;
  }

  // A few rows of blocks; and with several scans, all the coefficients, whatever the ratio.
  size_t WorkingBytes() {
    const bool keeps_all = jpeg_has_multiple_scans(&jpeg_) != FALSE;
    size_t blocks = 0;
    for (int i = 0; i < jpeg_.num_components; ++i) {
      const jpeg_component_info& component = jpeg_.comp_info[i];
      const size_t rows = (keeps_all ? component.height_in_blocks : 0) + 2 * MAX_SAMP_FACTOR;
      blocks += rows * (component.width_in_blocks + MAX_SAMP_FACTOR);
    }
    return blocks * sizeof(JBLOCK);
  }

  // Returns whether the file was whole.
  bool ReadRows(uint8_t* pixels, size_t row_bytes) {
    if (jpeg_start_decompress(&jpeg_) == FALSE) trap_.Fail(kCutShort);
    JSAMPARRAY inks = nullptr;
    if (jpeg_.out_color_space == JCS_CMYK) {
      inks = jpeg_.mem->alloc_sarray(reinterpret_cast<j_common_ptr>(&jpeg_), JPOOL_IMAGE,
                                     4 * jpeg_.output_width, 1);
    }
    while (jpeg_.output_scanline < jpeg_.output_height) {
      uint8_t* row = pixels + jpeg_.output_scanline * row_bytes;
      if (jpeg_read_scanlines(&jpeg_, inks != nullptr ? inks : &row, 1) == 0) return false;
      if (inks != nullptr) InksToRgb(inks[0], row);
    }
    return jpeg_finish_decompress(&jpeg_) != FALSE;
  }

  // Adobe's files store how much light each ink leaves, and others how much it takes.
  void InksToRgb(const uint8_t* inks, uint8_t* rgb) const {
    const auto light = [&](int ink) { return jpeg_.saw_Adobe_marker ? ink : 255 - ink; };
    for (JDIMENSION x = 0; x < jpeg_.output_width; ++x, inks += 4) {
      for (int i = 0; i < 3; ++i) *rgb++ = light(inks[i]) * light(inks[3]) / 255;
    }
  }

  const Request& request_;
  const JpegOptions& options_;
  ErrorTrap trap_{"JPEG"};
  jpeg_error_mgr errors_ = {};
  jpeg_source_mgr source_ = {};
  jpeg_progress_mgr progress_ = {.progress_monitor = CheckProgress};
  jpeg_decompress_struct jpeg_ = {};
  bool has_made_up_end_ = false;
};

}  // namespace

StatusOr<Tensor> DecodeJpeg(const Request& request, const JpegOptions& options) {
  if (request.channels == 4) return InvalidArgument("a JPEG cannot give 4 channels");
  return JpegReader(request, options).Read();
}

}  // namespace eagerd::codecs
