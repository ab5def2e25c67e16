// The checkpoint format, on files in memory. That it is TensorFlow's is checked in tests/interop.
#include <gmock/gmock.h>
#include <snappy.h>

#include <numeric>
#include <random>

#include "runtime/checkpoint/coding.h"
#include "runtime/checkpoint/reader.h"
#include "runtime/checkpoint/table.h"
#include "runtime/checkpoint/writer.h"

namespace eagerd::checkpoint {
namespace {

using ::testing::AnyOf;
using ::testing::HasSubstr;
using Code = absl::StatusCode;
using Files = std::map<std::string, std::string>;  // By suffix.

constexpr size_t kMemory = size_t{16} << 20;
constexpr size_t kFooterBytes = 48;
const std::string kDataSuffix = DataSuffix(0, 1);

class MemoryFile final : public InputFile, public OutputFile {
 public:
  explicit MemoryFile(std::string name = "", std::string bytes = "")
      : bytes(std::move(bytes)), name_(std::move(name)) {}

  const std::string& name() const override { return name_; }
  uint64_t size() const override { return bytes.size(); }
  Status Read(uint64_t offset, size_t count, char* target) const override {
    return bytes.copy(target, count, offset) == count ? OkStatus() : Internal("a read is too long");
  }
  Status Append(std::string_view more) override {
    bytes += more;
    return OkStatus();
  }

  std::string bytes;

 private:
  std::string name_;
};

class MemorySource final : public FileSource, public Allocator {
 public:
  explicit MemorySource(const Files& files) : files_(files) {}

  StatusOr<std::shared_ptr<InputFile>> Open(const std::string& suffix) override {
    if (!files_.contains(suffix)) return NotFound("model", suffix);
    return std::make_shared<MemoryFile>("model" + suffix, files_.at(suffix));
  }
  StatusOr<std::shared_ptr<Buffer>> Allocate(size_t bytes) override {
    if (bytes > kMemory) return ResourceExhausted(bytes, " bytes");
    return HeapAllocator().Allocate(bytes);
  }

 private:
  const Files& files_;
};

struct Item {
  std::string name;
  Tensor tensor;
  std::string slice;
};

Files Write(const std::vector<Item>& items, const std::function<void(Index&)>& tamper = nullptr) {
  MemoryFile data;
  Writer writer(data);
  for (const Item& item : items) {
    EXPECT_EQ(writer.Add(item.name, *TensorSlice::Parse(item.slice), item.tensor,
                         [](const Tensor& tensor) { return tensor; }),
              OkStatus());
  }
  Index index = std::move(writer).Finish();
  if (tamper) tamper(index);
  return {{kIndexSuffix, index.Serialize()}, {kDataSuffix, data.bytes}};
}

// The tensor as a message, which compares easily.
StatusOr<std::string> Message(const Tensor& tensor) {
  tf::TensorProto proto;
  TensorToProto(tensor, proto);
  return proto.SerializeAsString();
}

StatusOr<std::string> Read(const Files& files, const std::string& name, DType dtype,
                           const std::string& slice = "") {
  MemorySource source(files);
  const Cancellation never;
  ReadBudget budget(source, kMemory, never);
  EAGERD_ASSIGN_OR_RETURN(Reader reader, Reader::Open(source, budget));
  EAGERD_ASSIGN_OR_RETURN(const Tensor tensor,
                          reader.Read(name, dtype, *TensorSlice::Parse(slice)));
  return Message(tensor);
}

Tensor Ints(DimSpan dims, int64_t first = 0) {
  Dims values(Shape::Create(dims)->num_elements());
  std::iota(values.begin(), values.end(), first);
  return *Tensor::FromInts(DType::kInt32, dims, values);
}

Tensor Words() {
  Tensor words = *Tensor::Allocate(DType::kString, *Shape::Create({3}));
  words.elements<StringElement>()[0] = StringElement("first");
  words.elements<StringElement>()[2] = StringElement(std::string(130, 'z'));
  return words;
}

std::vector<Item> Model() {
  return {{"words", Words()},
          {"weights", Ints({2, 3})},
          {"split", Ints({1, 2}), "3 2 0,1:-"},
          {"split", Ints({2, 2}, 2), "3 2 1,2:-"}};
}

std::vector<Item> ModelAsRestored() {
  return {{"words", Words()}, {"weights", Ints({2, 3})}, {"split", Ints({3, 2})}};
}

// The size of the first block of an index that has only one of entries.
size_t EntriesBlockSize(const std::string& index) {
  constexpr size_t kTrailerBytes = 5;
  return *Scanner(std::string_view(index).substr(index.size() - kFooterBytes)).TakeVarint() -
         kTrailerBytes;
}

// An index whose one block of entries is `block`, with the right checksums.
std::string IndexAround(const std::string& block, char compression = 0) {
  std::string file;
  const auto append = [&](const std::string& bytes, char type) {
    const std::string place = Varint(file.size()) + Varint(bytes.size());
    file += bytes + type + Fixed(Checksum().Add(bytes + type).masked());
    return place;
  };
  const std::string restarts = Fixed<uint32_t>(0) + Fixed<uint32_t>(1);
  const std::string place = append(block, compression);
  std::string footer = append(restarts, 0);
  footer += append(Varint(0) + Varint(1) + Varint(place.size()) + "\xff" + place + restarts, 0);
  footer.resize(kFooterBytes - sizeof(uint64_t));
  return file + footer + Fixed<uint64_t>(0xdb4775248b80fb57);
}

TEST(Format, ChecksumIsCrc32c) {
  constexpr uint32_t kStandardCheckValue = 0xe3069283;
  EXPECT_EQ(Checksum().Add("1234").Add("").Add("56789").masked(),
            std::rotr(kStandardCheckValue, 15) + 0xa282ead8);
}

TEST(Format, ReadsABlockThatSnappyCompressed) {
  Files files = Write(Model());
  std::string& index = files[kIndexSuffix];
  std::string compressed;
  snappy::Compress(index.data(), EntriesBlockSize(index), &compressed);
  index = IndexAround(compressed, 1);
  for (const Item& item : ModelAsRestored()) {
    EXPECT_EQ(Read(files, item.name, item.tensor.dtype()), Message(item.tensor));
  }
  // It claims to grow to 4 GB.
  index = IndexAround(Varint(UINT32_MAX) + compressed.substr(2), 1);
  EXPECT_EQ(Read(files, "words", DType::kString).status().code(), Code::kDataLoss);
}

TEST(Format, AnySliceComesBackFromAnyGridOfSlices) {
  std::mt19937_64 random(1);
  const Dims dims = {4, 3, 5};
  const auto cut = [&](const std::vector<std::pair<int64_t, int64_t>>& box) {
    Item item = {"x", {}, "4 3 5 "};
    Dims values;
    for (int64_t i = box[0].first; i < box[0].second; ++i) {
      for (int64_t j = box[1].first; j < box[1].second; ++j) {
        for (int64_t k = box[2].first; k < box[2].second; ++k) values.push_back(i * 15 + j * 5 + k);
      }
    }
    Dims sizes;
    for (const auto& [begin, end] : box) {
      sizes.push_back(end - begin);
      item.slice += Cat(begin, ",", end - begin, ":");
    }
    item.tensor = *Tensor::FromInts(DType::kInt32, sizes, values);
    return item;
  };
  for (int round = 0; round < 200; ++round) {
    std::vector<std::pair<int64_t, int64_t>> spans[3];
    std::vector<std::pair<int64_t, int64_t>> wanted;
    for (int axis = 0; axis < 3; ++axis) {
      for (int64_t begin = 0; begin < dims[axis]; begin = spans[axis].back().second) {
        spans[axis].emplace_back(begin, std::min<int64_t>(begin + 1 + random() % 6, dims[axis]));
      }
      const int64_t begin = random() % 2 == 0 ? 0 : random() % dims[axis];
      wanted.emplace_back(begin, std::min<int64_t>(begin + 1 + random() % 8, dims[axis]));
    }
    std::vector<Item> items;
    for (const auto& a : spans[0]) {
      for (const auto& b : spans[1]) {
        for (const auto& c : spans[2]) items.push_back(cut({a, b, c}));
      }
    }
    std::ranges::shuffle(items, random);
    const Item expected = cut(wanted);
    ASSERT_EQ(Read(Write(items), "x", DType::kInt32, expected.slice), Message(expected.tensor))
        << "round " << round;
  }
}

void Harm(std::string& bytes, std::mt19937_64& random) {
  const size_t place = random() % bytes.size();
  const size_t count = 1 + random() % 9;
  switch (random() % 4) {
    case 0:
      bytes[place] = static_cast<char>(bytes[place] ^ (1 << random() % 8));
      break;
    case 1:
      bytes.replace(place, count, count, random() % 2 == 0 ? '\0' : '\xff');
      break;
    case 2:
      bytes.erase(place, count);
      break;
    default:
      bytes.resize(place);
  }
}

TEST(Damage, IsDataLossThatNamesTheFileOrElseHarmless) {
  std::mt19937_64 random(2);
  const Files sound = Write(Model());
  int noticed = 0;
  for (int round = 0; round < 4000; ++round) {
    Files files = sound;
    const std::string suffix = round % 2 == 0 ? kIndexSuffix : kDataSuffix;
    Harm(files[suffix], random);
    for (const Item& item : ModelAsRestored()) {
      const StatusOr<std::string> read = Read(files, item.name, item.tensor.dtype());
      if (read == Message(item.tensor)) continue;
      ++noticed;
      ASSERT_EQ(read.status().code(), Code::kDataLoss)
          << "round " << round << ": " << read.status();
      ASSERT_THAT(read.status().ToString(), HasSubstr("model" + suffix));
    }
  }
  EXPECT_GT(noticed, 4000);
}

// As a faulty writer would leave it. A name or a type that has changed is not there to be found.
TEST(Damage, UnderTheRightChecksumsGivesAStatusToo) {
  std::mt19937_64 random(3);
  Files files = Write(Model());
  const std::string sound = files[kIndexSuffix].substr(0, EntriesBlockSize(files[kIndexSuffix]));
  int losses = 0;
  for (int round = 0; round < 4000; ++round) {
    std::string block = sound;
    Harm(block, random);
    files[kIndexSuffix] = IndexAround(block);
    for (const Item& item : ModelAsRestored()) {
      const Status status = Read(files, item.name, item.tensor.dtype()).status();
      if (status.ok()) continue;
      losses += absl::IsDataLoss(status) ? 1 : 0;
      ASSERT_THAT(status.code(), AnyOf(Code::kDataLoss, Code::kNotFound, Code::kInvalidArgument,
                                       Code::kUnimplemented))
          << "round " << round << ": " << status;
      ASSERT_THAT(status.ToString(), HasSubstr("model."));
    }
  }
  EXPECT_GT(losses, 4000);
}

TEST(Damage, SizesThatTheFileCannotHoldAreNotAllocated) {
  constexpr int64_t kHuge = int64_t{1} << 40;
  const Files files = Write(Model(), [](Index& index) {
    index.entries["words"].mutable_shape()->mutable_dim(0)->set_size(kHuge);
    index.entries["weights"].mutable_shape()->mutable_dim(0)->set_size(kHuge);
    index.entries["weights"].set_size(kHuge * 3 * 4);
    index.entries["split"].mutable_shape()->mutable_dim(0)->set_size(kHuge);
  });
  EXPECT_EQ(Read(files, "words", DType::kString).status().code(), Code::kDataLoss);
  EXPECT_EQ(Read(files, "weights", DType::kInt32).status().code(), Code::kDataLoss);
  EXPECT_THAT(Read(files, "split", DType::kInt32).status().ToString(), HasSubstr("hold only 6 of"));
}

TEST(Damage, KeysThatRepeatALongPrefixMustFitInMemory) {
  Files files = Write({});
  std::string& index = files[kIndexSuffix];
  std::string block = index.substr(0, EntriesBlockSize(index) - 2 * sizeof(uint32_t));
  constexpr size_t kLong = 100000;
  block += Varint(0) + Varint(kLong) + Varint(0) + std::string(kLong, 'k');
  for (size_t i = 0; i < kLong; ++i) block += Varint(kLong + i) + Varint(1) + Varint(0) + "k";
  index = IndexAround(block + Fixed<uint32_t>(0) + Fixed<uint32_t>(1));
  EXPECT_EQ(Read(files, "k", DType::kInt32).status().code(), Code::kResourceExhausted);
}

TEST(Damage, SlicesThatOverlapCannotHideAGap) {
  const Files files = Write({{"x", Ints({2}), "4 0,2"}, {"x", Ints({2}), "4 1,2"}});
  EXPECT_THAT(Read(files, "x", DType::kInt32).status().ToString(), HasSubstr("slices overlap"));
}

TEST(Format, RefusesWhatItWouldMisread) {
  const auto read_with = [](const tf::BundleHeaderProto& header) {
    TableBuilder table;
    table.Add("", header.SerializeAsString());
    return Read({{kIndexSuffix, std::move(table).Finish()}}, "x", DType::kInt32)
        .status()
        .ToString();
  };
  tf::BundleHeaderProto header;
  header.set_num_shards(1);
  EXPECT_THAT(read_with(header), HasSubstr("has no tensor 'x'"));
  header.set_endianness(tf::BundleHeaderProto::BIG);
  EXPECT_THAT(read_with(header), HasSubstr("big-endian"));
  header.mutable_version()->set_min_consumer(2);
  EXPECT_THAT(read_with(header), HasSubstr("version"));
}

}  // namespace
}  // namespace eagerd::checkpoint
