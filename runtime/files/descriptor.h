// Open files.
#pragma once

#include <sys/stat.h>

#include <string>
#include <utility>

#include "runtime/checkpoint/file.h"

namespace eagerd {

// The status for `errno`, as "path: reason".
Status SystemError(std::string_view path);

inline bool IsSameFile(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

// Owns a file descriptor, or holds a negative number.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  bool valid() const { return number_ >= 0; }
  int get() const { return number_; }

 private:
  int number_;
};

class RegularFile final : public checkpoint::InputFile {
 public:
  RegularFile(Descriptor descriptor, std::string name, const struct stat& facts)
      : descriptor_(std::move(descriptor)), name_(std::move(name)), facts_(facts) {}

  const std::string& name() const override { return name_; }
  uint64_t size() const override { return facts_.st_size; }
  Status Read(uint64_t offset, size_t count, char* bytes) const override;
  // Returns once its bytes are on the disk, whoever wrote them.
  Status Sync() const;
  // As it was when opened.
  const struct stat& facts() const { return facts_; }

 private:
  Descriptor descriptor_;
  std::string name_;
  struct stat facts_;
};

// A file that is being written, through a buffer. Its errors name it.
class NewFile final : public checkpoint::OutputFile {
 public:
  NewFile(Descriptor descriptor, std::string name, const Cancellation& cancellation)
      : descriptor_(std::move(descriptor)), name_(std::move(name)), cancellation_(cancellation) {}

  Status Append(std::string_view bytes) override;
  Status AppendAllOf(const RegularFile& source);
  // Returns once all that was appended is on the disk.
  Status Finish();

 private:
  Status Write(std::string_view bytes);

  Descriptor descriptor_;
  std::string name_;
  const Cancellation& cancellation_;
  std::string pending_;
};

}  // namespace eagerd
