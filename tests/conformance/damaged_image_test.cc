// The recorded image files, damaged: the worker answers each, within its memory and in silence.
// Each repetition takes the next seed, so --gtest_repeat=N makes a longer run.
#include <zlib.h>

#include <random>

#include "tests/conformance/player.h"
#include "tests/support/process.h"

namespace eagerd::conformance {
namespace {

using ::testing::HasSubstr;

// How the files of each format start.
constexpr std::string_view kPng = "\x89PNG\r\n\x1a\n";
constexpr std::string_view kJpeg = "\xff\xd8\xff";
constexpr std::string_view kGif = "GIF8";
constexpr std::string_view kBmp = "BM";
constexpr std::string_view kProgressiveFrame = "\xff\xc2";

std::string FileOf(const Step& step) {
  return std::string(step.args[0].inputs[0].tensor.elements<StringElement>()[0].view());
}

// The calls that succeed on a file of that format.
std::vector<Step> CallsOn(std::string_view format) {
  std::vector<Step> calls;
  for (const Case& steps : Recordings().at("decode").cases) {
    const Step& step = steps.front();
    if (step.code == absl::StatusCode::kOk && FileOf(step).starts_with(format))
      calls.push_back(step);
  }
  return calls;
}

std::string FileWith(std::string_view format, std::string_view part) {
  for (const Step& step : CallsOn(format)) {
    if (FileOf(step).find(part) != std::string::npos) return FileOf(step);
  }
  throw std::runtime_error("no recorded file has that part");
}

void PutBigEndian(std::string& file, size_t offset, int bytes, uint32_t value) {
  for (int i = bytes - 1; i >= 0; --i, value >>= 8) file.at(offset + i) = static_cast<char>(value);
}

// Without this, libpng would notice nearly all damage before it looked any further.
void RepairChecksums(std::string& png) {
  const auto* bytes = reinterpret_cast<const Bytef*>(png.data());
  for (size_t chunk = kPng.size(); chunk + 12 <= png.size();) {
    const size_t length = bytes[chunk + 2] << 8 | bytes[chunk + 3];
    if (chunk + 12 + length > png.size()) return;
    PutBigEndian(png, chunk + 8 + length, 4, crc32(0, bytes + chunk + 4, length + 4));
    chunk += 12 + length;
  }
}

// Leaves the first `kept` bytes.
void Damage(std::string& file, size_t kept, std::mt19937_64& random) {
  if (file.size() == kept) return;
  const auto place = [&] { return kept + random() % (file.size() - kept); };
  const size_t at = place();
  const size_t length = std::min<size_t>(1 + random() % 16, file.size() - at);
  switch (random() % 8) {
    case 0:
      file.resize(at);
      break;
    case 1:
      file.erase(at, length);
      break;
    case 2:
      file.insert(place(), file.substr(at, 4 * length));
      break;
    case 3:
      file.replace(at, length, length, "\0\x7f\x80\xff"[random() % 4]);
      break;
    case 4:
      file[at] = static_cast<char>(random() % 18);
      break;
    case 5:
      file[at] = static_cast<char>(random());
      break;
    default:
      file[at] = static_cast<char>(file[at] ^ 1 << random() % 8);
  }
}

class DamagedImage : public ::testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(worker_.process().Output(), greeting_); }

  Status Decode(Step call, const std::string& file) {
    const Tensor contents = Tensor::Allocate(DType::kString, Shape()).value();
    contents.elements<StringElement>()[0] = StringElement(file);
    call.args = {{.inputs = {{contents}}}};
    return player_.Play(call, {}).status();
  }

  testing::WorkerProcess worker_{{"--cpu-memory-limit", "32MiB"}, {"CUDA_VISIBLE_DEVICES="}};
  Player player_{worker_.address(), kWorkerCpu, Mode::kSyncFromHost};
  const std::string greeting_ = worker_.process().Output();
};

TEST_F(DamagedImage, IsDecodedOrRefused) {
  constexpr int kFilesPerFormat = 2000;
  static uint64_t repetitions = 0;
  std::mt19937_64 random(repetitions++);
  for (const std::string_view format : {kPng, kJpeg, kGif, kBmp}) {
    const std::vector<Step> calls = CallsOn(format);
    int decoded = 0;
    for (int i = 0; i < kFilesPerFormat; ++i) {
      const Step& call = calls.at(random() % calls.size());
      std::string file = FileOf(call);
      for (size_t n = 1 + random() % 3; n > 0; --n) Damage(file, format.size(), random);
      if (format == kPng && random() % 8 != 0) RepairChecksums(file);
      const Status status = Decode(call, file);
      ASSERT_TRUE(status.ok() || absl::IsInvalidArgument(status) ||
                  absl::IsResourceExhausted(status))
          << status << " for " << ::testing::PrintToString(file) << " in " << ToString(call);
      decoded += status.ok() ? 1 : 0;
    }
    // Some of the damage gets past the headers, and some does not.
    EXPECT_GT(decoded, 0) << format;
    EXPECT_LT(decoded, kFilesPerFormat) << format;
  }
}

TEST_F(DamagedImage, IsRefusedWhereverItIsCut) {
  for (const std::string& file :
       {FileWith(kPng, "tRNS"), FileWith(kJpeg, "JFIF"), FileWith(kJpeg, kProgressiveFrame),
        FileWith(kGif, ""), FileWith(kBmp, "")}) {
    ASSERT_EQ(Decode({.op = "DecodeImage"}, file), OkStatus());
    for (size_t length = 0; length < file.size(); ++length) {
      const Status status = Decode({.op = "DecodeImage"}, file.substr(0, length));
      ASSERT_TRUE(absl::IsInvalidArgument(status)) << status << " at " << length << " bytes";
    }
  }
}

// None of these files has the data, so any attempt to decode one would end in another way.
TEST_F(DamagedImage, ThatClaimsToBeHugeMeetsTheMemoryLimitFirst) {
  std::string png = FileWith(kPng, "IHDR");
  for (const size_t field : {4, 8}) PutBigEndian(png, png.find("IHDR") + field, 4, 20'000);
  RepairChecksums(png);
  std::string jpeg = FileWith(kJpeg, kProgressiveFrame);
  for (const size_t field : {5, 7})
    PutBigEndian(jpeg, jpeg.find(kProgressiveFrame) + field, 2, 8000);
  std::string gif = FileWith(kGif, ",");
  gif.replace(gif.find(',') + 5, 4, 4, '\xff');
  for (const std::string& file : {png, jpeg, gif}) {
    EXPECT_EQ(Decode({.op = "DecodeImage"}, file).code(), absl::StatusCode::kResourceExhausted);
  }

  // The result would fit, but not the coefficients.
  Step shrink = {.op = "DecodeJpeg"};
  shrink.attrs.Set("ratio", int64_t{8});
  EXPECT_EQ(Decode(shrink, jpeg).code(), absl::StatusCode::kResourceExhausted);
}

TEST_F(DamagedImage, CannotKeepTheWorkerBusyWithScans) {
  std::string jpeg = FileWith(kJpeg, kProgressiveFrame);
  const size_t start = jpeg.rfind("\xff\xda");
  const std::string scan = jpeg.substr(start, jpeg.size() - 2 - start);
  for (int i = 0; i < 1000; ++i) jpeg.insert(start, scan);
  EXPECT_THAT(Decode({.op = "DecodeJpeg"}, jpeg).ToString(), HasSubstr("too many scans"));
}

}  // namespace
}  // namespace eagerd::conformance
