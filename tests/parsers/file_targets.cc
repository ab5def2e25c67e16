// Images, vocabularies and NumPy's arrays.
#include <array>
#include <set>

#include "inputs.pb.h"
#include "runner/npy.h"
#include "runtime/codecs/decoders.h"
#include "runtime/core/attr_encoding.h"
#include "runtime/files/text_table.h"
#include "runtime/ops/bound_op.h"
#include "runtime/ops/registry.h"
#include "tests/conformance/recording.h"
#include "tests/parsers/bounded_memory.h"
#include "tests/parsers/memory_file.h"
#include "tests/parsers/sample_tensors.h"
#include "tests/support/temp_folder.h"

namespace eagerd::parsers {
namespace {

StatusOr<Tensor> DecodeImage(const codecs::Request& request, uint8_t options) {
  EAGERD_ASSIGN_OR_RETURN(const codecs::Format format, codecs::FormatOf(request.file));
  const auto bit = [&](int place) { return (options >> place & 1) != 0; };
  if (format == codecs::Format::kPng) return codecs::DecodePng(request, bit(0));
  if (format == codecs::Format::kBmp) return codecs::DecodeBmp(request);
  if (format == codecs::Format::kGif)
    return codecs::DecodeGif(request, static_cast<codecs::GifFrames>(options % 3));
  return codecs::DecodeJpeg(request, {1 << options % 4, bit(2), bit(3), bit(4), bit(5) ? 0.F : 1});
}

// The first byte holds the options.
Status RunImage(std::string_view input) {
  if (input.empty()) return InvalidArgument("no options");
  const auto options = static_cast<uint8_t>(input.front());
  return WithBoundedMemory([&](Allocator& allocator) {
    constexpr std::array kChannels = {0, 1, 3, 4};
    const Cancellation never;
    return DecodeImage({input.substr(1), kChannels[options >> 6], allocator, never}, options % 64)
        .status();
  });
}

Inputs ImageSeeds() {
  std::set<std::string> seeds;
  for (const conformance::Case& steps : conformance::Recordings().at("decode").cases) {
    const conformance::Step& step = steps.front();
    if (step.op != "DecodeImage" || step.code != absl::StatusCode::kOk) continue;
    const Tensor& file = step.args.at(0).inputs.at(0).tensor;
    seeds.insert(Cat(std::string(1, '\0'), file.elements<StringElement>()[0].view()));
  }
  return {seeds.begin(), seeds.end()};
}

Status RunVocabulary(const Vocabulary& input) {
  return WithBoundedMemory([&](Allocator& allocator) -> Status {
    EAGERD_ASSIGN_OR_RETURN(AttrMap attrs, AttrDecoder{allocator}.Decode(input.attr()));
    EAGERD_ASSIGN_OR_RETURN(
        const BoundOp op, BoundOp::Bind(*OpRegistry::Global().Find("InitializeTableFromTextFileV2"),
                                        std::move(attrs), {DType::kResource, DType::kString}));
    if (op.attr<std::string>("delimiter").size() != 1)
      return InvalidArgument("the shape function refuses that delimiter");
    const Cancellation never;
    checkpoint::ReadBudget budget(allocator, kMemoryLimit, never);
    EAGERD_ASSIGN_OR_RETURN(
        const TextTable table,
        ReadTextTable(MemoryFile(input.text()), op.attrs(), static_cast<DType>(input.key_type()),
                      static_cast<DType>(input.value_type()), budget));
    Require(table.keys.shape() == table.values.shape(), "each key has a value");
    return OkStatus();
  });
}

const testing::TempFolder& NpyFolder() {
  static const testing::TempFolder folder;
  return folder;
}

Status RunNpy(std::string_view input) {
  return ReadNpy(NpyFolder().Write("array.npy", std::string(input))).status();
}

Inputs NpySeeds() {
  Inputs seeds;
  for (const Tensor& tensor : SampleTensors()) {
    if (WriteNpy(tensor, NpyFolder().path() + "/seed.npy").ok())
      seeds.push_back(NpyFolder().Read("seed.npy"));
  }
  return seeds;
}

const Registration kImage("image", {RunImage, nullptr, ImageSeeds});
const Registration kVocabulary("vocabulary", {Parsed<Vocabulary, RunVocabulary>, "Vocabulary"});
const Registration kNpy("npy", {RunNpy, nullptr, NpySeeds});

}  // namespace
}  // namespace eagerd::parsers
