#include "runtime/checkpoint/table.h"

#include <snappy.h>

#include <algorithm>

#include "runtime/checkpoint/coding.h"

namespace eagerd::checkpoint {
namespace {

constexpr uint64_t kMagic = 0xdb4775248b80fb57;
constexpr size_t kFooterBytes = 48;  // Two places, padding, and the magic number.
constexpr size_t kTrailerBytes = 5;  // After each block: its compression and its checksum.
constexpr char kUncompressed = 0;
constexpr char kSnappy = 1;

constexpr size_t kBlockBytes = size_t{256} << 10;
constexpr int kEntriesPerRestart = 16;

struct Place {
  uint64_t offset;
  uint64_t size;  // Less the trailer.
};

StatusOr<Place> TakePlace(Scanner& scanner, const InputFile& file) {
  const std::optional<uint64_t> offset = scanner.TakeVarint();
  const std::optional<uint64_t> size = scanner.TakeVarint();
  if (!offset || !size || *offset > file.size() || *size > file.size()) {
    return DataLoss("the place of a block is not within the file");
  }
  return Place{*offset, *size};
}

// An entry's key is a part of the key before it, and then bytes of its own.
Status VisitEntries(std::string_view block, EntryVisitor visit) {
  constexpr size_t kWord = sizeof(uint32_t);
  if (block.size() < kWord) return DataLoss("a block is too short");
  const uint64_t restarts = *Scanner(block.substr(block.size() - kWord)).TakeFixed<uint32_t>();
  if ((restarts + 1) * kWord > block.size()) return DataLoss("a block is too short");

  Scanner scanner(block.substr(0, block.size() - (restarts + 1) * kWord));
  std::string key;
  while (!scanner.empty()) {
    const uint64_t shared = scanner.TakeVarint().value_or(UINT64_MAX);
    const uint64_t own_size = scanner.TakeVarint().value_or(UINT64_MAX);
    const uint64_t value_size = scanner.TakeVarint().value_or(UINT64_MAX);
    const std::optional<std::string_view> own = scanner.TakeBytes(own_size);
    const std::optional<std::string_view> value = scanner.TakeBytes(value_size);
    if (shared > key.size() || !own || !value) return DataLoss("a block has a malformed entry");
    key.resize(shared);
    key += *own;
    EAGERD_RETURN_IF_ERROR(visit(key, *value));
  }
  return OkStatus();
}

Status VisitBlock(const InputFile& file, Place place, const ReadBudget& budget,
                  EntryVisitor visit) {
  EAGERD_ASSIGN_OR_RETURN(const std::shared_ptr<Buffer> stored,
                          ReadRange(file, place.offset, place.size + kTrailerBytes, budget));
  Scanner scanner(BytesOf(*stored, place.size + kTrailerBytes));
  const std::string_view checked = *scanner.TakeBytes(place.size + 1);
  if (scanner.TakeFixed<uint32_t>() != Checksum().Add(checked).masked()) {
    return DataLoss("the block at ", place.offset, " does not match its checksum");
  }
  const std::string_view block = checked.substr(0, place.size);
  if (checked.back() == kUncompressed) return VisitEntries(block, visit);

  size_t size = 0;
  if (checked.back() != kSnappy || !snappy::IsValidCompressedBuffer(block.data(), block.size()) ||
      !snappy::GetUncompressedLength(block.data(), block.size(), &size)) {
    return DataLoss("the block at ", place.offset, " cannot be decompressed");
  }
  EAGERD_ASSIGN_OR_RETURN(const std::shared_ptr<Buffer> plain, budget.allocator().Allocate(size));
  snappy::RawUncompress(block.data(), block.size(), static_cast<char*>(plain->data()));
  return VisitEntries(BytesOf(*plain, size), visit);
}

StatusOr<Place> ReadFooter(const InputFile& file) {
  std::string footer(kFooterBytes, '\0');
  if (file.size() < footer.size()) return DataLoss("it is too short to be an index");
  EAGERD_RETURN_IF_ERROR(file.Read(file.size() - footer.size(), footer.size(), footer.data()));
  if (!footer.ends_with(Fixed(kMagic))) return DataLoss("it is cut short, or is not an index");
  Scanner scanner(footer);
  EAGERD_RETURN_IF_ERROR(TakePlace(scanner, file).status());  // That of the empty block.
  return TakePlace(scanner, file);
}

}  // namespace

Status ReadTable(const InputFile& file, const ReadBudget& budget, EntryVisitor visit) {
  EAGERD_ASSIGN_OR_RETURN(const Place places, ReadFooter(file));
  std::optional<std::string> last_key;
  const auto visit_in_order = [&](std::string_view key, std::string_view value) {
    if (last_key && key <= *last_key) return DataLoss("its keys are out of order");
    last_key = key;
    return visit(key, value);
  };
  uint64_t unread = 0;  // No byte is read twice, which bounds the work.
  return VisitBlock(file, places, budget, [&](std::string_view /*key*/, std::string_view value) {
    Scanner scanner(value);
    const StatusOr<Place> place = TakePlace(scanner, file);
    if (!place.ok()) return place.status();
    if (place->offset < unread) return DataLoss("its blocks overlap");
    unread = place->offset + place->size + kTrailerBytes;
    return VisitBlock(file, *place, budget, visit_in_order);
  });
}

void TableBuilder::Block::Add(std::string_view key, std::string_view value) {
  size_t shared = 0;
  if (count++ % kEntriesPerRestart == 0) {
    restarts += Fixed<uint32_t>(entries.size());
  } else {
    shared = std::ranges::mismatch(key, last_key).in1 - key.begin();
  }
  entries += Cat(Varint(shared), Varint(key.size() - shared), Varint(value.size()),
                 key.substr(shared), value);
  last_key = key;
}

std::string TableBuilder::Write(Block& block) {
  if (block.restarts.empty()) block.restarts = Fixed<uint32_t>(0);
  const std::string bytes =
      Cat(block.entries, block.restarts, Fixed<uint32_t>(block.restarts.size() / sizeof(uint32_t)),
          Fixed(kUncompressed));
  std::string place = Varint(file_.size()) + Varint(bytes.size() - 1);
  file_ += bytes + Fixed(Checksum().Add(bytes).masked());
  block = {};
  return place;
}

void TableBuilder::FlushEntries() {
  const std::string last_key = entries_.last_key;
  places_.Add(last_key, Write(entries_));
}

void TableBuilder::Add(std::string_view key, std::string_view value) {
  entries_.Add(key, value);
  if (entries_.entries.size() >= kBlockBytes) FlushEntries();
}

std::string TableBuilder::Finish() && {
  if (entries_.count > 0) FlushEntries();
  std::string footer = Write(entries_);
  footer += Write(places_);
  footer.resize(kFooterBytes - sizeof(kMagic));
  return std::move(file_) + footer + Fixed(kMagic);
}

}  // namespace eagerd::checkpoint
