#include "runtime/checkpoint/index.h"

#include <algorithm>
#include <bit>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "runtime/checkpoint/table.h"

namespace eagerd::checkpoint {
namespace {

constexpr int kFormatVersion = 1;

// What an entry may take in memory, beside its key: a message of two bytes becomes an object.
constexpr size_t kBytesPerEntry = 256;
constexpr size_t kBytesPerEncodedByte = 32;

std::string BigEndian(int64_t value, int size) {
  std::string bytes(size, '\0');
  for (int i = size - 1; i >= 0; --i, value >>= 8) bytes[i] = static_cast<char>(value);
  return bytes;
}

// The next three give bytes that sort as their values do.
std::string OrderedCount(uint8_t count) {
  return count == 0 ? std::string(1, '\0') : std::string{'\1', static_cast<char>(count)};
}

std::string OrderedText(std::string_view text) {
  std::string bytes;
  for (const char c : text) {
    bytes += c;
    if (c == '\0' || c == '\xff') bytes += static_cast<char>(~c);
  }
  return bytes + '\0' + '\1';
}

// As many leading bits as there are bytes differ from the sign.
std::string OrderedNumber(int64_t value) {
  const int bits = std::bit_width(static_cast<uint64_t>(value < 0 ? ~value : value));
  const int size = bits / 7 + 1;
  std::string bytes = BigEndian(value, size);
  for (int bit = 0; bit < size; ++bit) {
    bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ (0x80 >> bit % 8));
  }
  return bytes;
}

StatusOr<int> ReadHeader(std::string_view key, std::string_view value) {
  tf::BundleHeaderProto header;
  if (!key.empty() || !header.ParseFromArray(value.data(), value.size()) ||
      header.num_shards() < 1 || header.num_shards() > kMaxShards) {
    return DataLoss("it has no valid header");
  }
  if (header.version().min_consumer() > kFormatVersion ||
      std::ranges::count(header.version().bad_consumers(), kFormatVersion) > 0) {
    return InvalidArgument("it is in version ", header.version().producer(),
                           " of the format, which a reader of version ", kFormatVersion,
                           " may not read");
  }
  if (header.endianness() != tf::BundleHeaderProto::LITTLE) {
    return Unimplemented("it was written on a big-endian machine");
  }
  return header.num_shards();
}

bool HaveOneShape(const tf::BundleEntryProto& a, const tf::BundleEntryProto& b) {
  const auto size = &tf::TensorShapeProto::Dim::size;
  return std::ranges::equal(a.shape().dim(), b.shape().dim(), {}, size, size);
}

}  // namespace

std::string DataSuffix(int shard, int num_shards) {
  return absl::StrFormat(".data-%05d-of-%05d", shard, num_shards);
}

std::optional<int> ShardCountOf(std::string_view suffix) {
  constexpr size_t kDigits = 5;
  int shard = 0;
  int count = 0;
  if (suffix.size() != DataSuffix(0, 0).size() ||
      !absl::SimpleAtoi(ToAbsl(suffix.substr(suffix.find('-') + 1, kDigits)), &shard) ||
      !absl::SimpleAtoi(ToAbsl(suffix.substr(suffix.size() - kDigits)), &count) ||
      suffix != DataSuffix(shard, count)) {
    return std::nullopt;
  }
  return count;
}

std::string DescribeKey(std::string_view key) {
  constexpr size_t kLongestShown = 500;
  return Cat("tensor '", absl::Utf8SafeCHexEscape(ToAbsl(key.substr(0, kLongestShown))), "'");
}

std::string SliceKey(std::string_view name, const TensorSlice& slice) {
  static_assert(kMaxRank <= UINT8_MAX);
  std::string key = OrderedCount(0) + OrderedText(name) + OrderedCount(slice.whole().rank());
  for (const auto& [start, length] : slice.extents()) {
    key += OrderedNumber(start) + OrderedNumber(length.value_or(-1));
  }
  return key;
}

StatusOr<Index> Index::Read(const InputFile& file, ReadBudget& budget) {
  Index index = {.num_shards = 0};
  const auto add = [&](std::string_view key, std::string_view value) -> Status {
    EAGERD_RETURN_IF_ERROR(
        budget.Spend(kBytesPerEntry + key.size() + value.size() * kBytesPerEncodedByte));
    if (value.size() > INT32_MAX) return DataLoss("an entry has ", value.size(), " bytes");
    if (index.num_shards == 0) {
      EAGERD_ASSIGN_OR_RETURN(index.num_shards, ReadHeader(key, value));
      return OkStatus();
    }
    tf::BundleEntryProto& entry = index.entries[std::string(key)];
    if (!entry.ParseFromArray(value.data(), value.size()) ||
        (entry.slices().empty() &&
         (entry.shard_id() < 0 || entry.shard_id() >= index.num_shards))) {
      return DataLoss("the entry of ", DescribeKey(key), " is malformed");
    }
    return OkStatus();
  };
  Status status = ReadTable(file, budget, add);
  if (index.num_shards == 0) status.Update(DataLoss("it has no header"));
  if (!status.ok()) return Annotate(status, file.name());
  return index;
}

std::string Index::Serialize() const {
  tf::BundleHeaderProto header;
  header.set_num_shards(num_shards);
  header.mutable_version()->set_producer(kFormatVersion);
  TableBuilder table;
  table.Add("", header.SerializeAsString());
  for (const auto& [key, entry] : entries) table.Add(key, entry.SerializeAsString());
  return std::move(table).Finish();
}

Status Index::Add(const std::string& key, tf::BundleEntryProto entry) {
  if (key.empty()) return InvalidArgument("a tensor's name may not be empty");
  const auto found = entries.find(key);
  if (found == entries.end()) {
    entries.emplace(key, std::move(entry));
    return OkStatus();
  }
  tf::BundleEntryProto& known = found->second;
  if (known.slices().empty() || entry.slices().empty()) {
    return InvalidArgument(DescribeKey(key), " is given twice");
  }
  if (known.dtype() != entry.dtype() || !HaveOneShape(known, entry)) {
    return InvalidArgument("the slices of ", DescribeKey(key), " disagree on its type or shape");
  }
  known.mutable_slices()->MergeFrom(entry.slices());
  return OkStatus();
}

}  // namespace eagerd::checkpoint
