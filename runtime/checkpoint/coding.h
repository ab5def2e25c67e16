// The numbers and checksums that checkpoint files are made of.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/checkpoint/file.h"

namespace eagerd::checkpoint {

// A running CRC-32C.
class Checksum {
 public:
  Checksum& Add(std::string_view bytes);
  // Files hold it scrambled, so that a checksum of bytes that hold checksums stays strong.
  uint32_t masked() const;

 private:
  uint32_t state_ = UINT32_MAX;
};

// Little-endian, like the machine.
template <typename Integer>
std::string Fixed(Integer value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}
std::string Varint(uint64_t value);

// Takes values off the front of some bytes. Each gives nothing if the bytes run out.
class Scanner {
 public:
  explicit Scanner(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }
  std::optional<std::string_view> TakeBytes(uint64_t count);
  std::optional<uint64_t> TakeVarint();
  template <typename Integer>
  std::optional<Integer> TakeFixed() {
    const std::optional<std::string_view> bytes = TakeBytes(sizeof(Integer));
    if (!bytes) return std::nullopt;
    Integer value = 0;
    std::memcpy(&value, bytes->data(), bytes->size());
    return value;
  }

 private:
  std::string_view rest_;
};

// A part of a file, in a buffer of the budget's. It must lie within the file, which is checked
// before anything is allocated.
StatusOr<std::shared_ptr<Buffer>> ReadRange(const InputFile& file, uint64_t offset, uint64_t size,
                                            const ReadBudget& budget);

// An allocator may give more than it was asked for, so the size is not the buffer's own.
inline std::string_view BytesOf(const Buffer& buffer, size_t size) {
  return {static_cast<const char*>(buffer.data()), size};
}

}  // namespace eagerd::checkpoint
