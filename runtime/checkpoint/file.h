// All that the checkpoint format needs of files and of memory.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "runtime/core/buffer.h"
#include "runtime/core/cancellation.h"

namespace eagerd::checkpoint {

// Its errors need not name it.
class InputFile {
 public:
  virtual ~InputFile() = default;
  virtual const std::string& name() const = 0;
  virtual uint64_t size() const = 0;
  // Fails unless it can read them all.
  virtual Status Read(uint64_t offset, size_t count, char* bytes) const = 0;
};

class OutputFile {
 public:
  virtual ~OutputFile() = default;
  virtual Status Append(std::string_view bytes) = 0;
};

// The files of one checkpoint.
class FileSource {
 public:
  virtual ~FileSource() = default;
  // The file whose name is the checkpoint's prefix and then `suffix`.
  virtual StatusOr<std::shared_ptr<InputFile>> Open(const std::string& suffix) = 0;
};

// What reading may use. No file, whatever it holds, makes a reader take more.
class ReadBudget {
 public:
  // `spare_bytes` is for what lies outside the allocator's buffers: the index, and strings.
  ReadBudget(Allocator& allocator, size_t spare_bytes, const Cancellation& cancellation)
      : allocator_(allocator), spare_bytes_(spare_bytes), cancellation_(cancellation) {}

  Allocator& allocator() const { return allocator_; }
  const Cancellation& cancellation() const { return cancellation_; }
  Status Spend(size_t bytes) {
    if (bytes > spare_bytes_)
      return ResourceExhausted("the checkpoint needs more memory than is free");
    spare_bytes_ -= bytes;
    return OkStatus();
  }

 private:
  Allocator& allocator_;
  size_t spare_bytes_;
  const Cancellation& cancellation_;
};

template <typename... Pieces>
[[gnu::cold]] Status DataLoss(const Pieces&... text) {
  return absl::DataLossError(Cat(text...));
}

}  // namespace eagerd::checkpoint
