#include "runtime/checkpoint/coding.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <bit>

namespace eagerd::checkpoint {
namespace {

constexpr uint32_t kMaskOffset = 0xa282ead8;
// Small enough for an int, and for a read to notice soon that it is cancelled.
constexpr size_t kChunkBytes = size_t{16} << 20;

}  // namespace

Checksum& Checksum::Add(std::string_view bytes) {
  for (size_t done = 0; done < bytes.size(); done += kChunkBytes) {
    const std::string_view chunk = bytes.substr(done, kChunkBytes);
    auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(chunk.data()));
    state_ = crc32_iscsi(data, static_cast<int>(chunk.size()), state_);
  }
  return *this;
}

uint32_t Checksum::masked() const { return std::rotr(~state_, 15) + kMaskOffset; }

std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes += static_cast<char>(value);
}

std::optional<std::string_view> Scanner::TakeBytes(uint64_t count) {
  if (count > rest_.size()) return std::nullopt;
  const std::string_view bytes = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return bytes;
}

std::optional<uint64_t> Scanner::TakeVarint() {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

StatusOr<std::shared_ptr<Buffer>> ReadRange(const InputFile& file, uint64_t offset, uint64_t size,
                                            const ReadBudget& budget) {
  if (offset > file.size() || size > file.size() - offset) {
    return DataLoss("it is cut short: ", size, " bytes from ", offset, " are not within its ",
                    file.size());
  }
  EAGERD_ASSIGN_OR_RETURN(std::shared_ptr<Buffer> buffer, budget.allocator().Allocate(size));
  for (size_t done = 0; done < size; done += kChunkBytes) {
    EAGERD_RETURN_IF_ERROR(budget.cancellation().Check());
    EAGERD_RETURN_IF_ERROR(file.Read(offset + done, std::min<size_t>(size - done, kChunkBytes),
                                     static_cast<char*>(buffer->data()) + done));
  }
  return buffer;
}

}  // namespace eagerd::checkpoint
