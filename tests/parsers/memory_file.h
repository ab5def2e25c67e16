// A file for the readers of checkpoints and vocabularies.
#pragma once

#include "runtime/checkpoint/file.h"

namespace eagerd::parsers {

class MemoryFile final : public checkpoint::InputFile, public checkpoint::OutputFile {
 public:
  explicit MemoryFile(std::string bytes = "") : bytes_(std::move(bytes)) {}

  const std::string& bytes() const { return bytes_; }
  const std::string& name() const override { return name_; }
  uint64_t size() const override { return bytes_.size(); }
  Status Read(uint64_t offset, size_t count, char* bytes) const override {
    return offset <= size() && bytes_.copy(bytes, count, offset) == count
               ? OkStatus()
               : Internal("a read past the end of a file");
  }
  Status Append(std::string_view bytes) override {
    bytes_ += bytes;
    return OkStatus();
  }

 private:
  const std::string name_ = "file";
  std::string bytes_;
};

}  // namespace eagerd::parsers
