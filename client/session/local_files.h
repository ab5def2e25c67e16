// Files on the program's own machine.
#pragma once

#include <memory>
#include <string>

#include "runtime/files/local_file.h"

namespace eagerd {

// By the names alone, so a link in the absolute `folder` counts as inside it. False for "".
bool LiesInside(const std::string& path, const std::string& folder);

// What reading one model may take: no file can make it more than the machine has.
checkpoint::ReadBudget LocalReadBudget();

class LocalCheckpoint final : public checkpoint::FileSource {
 public:
  explicit LocalCheckpoint(std::string prefix) : prefix_(std::move(prefix)) {}

  StatusOr<std::shared_ptr<checkpoint::InputFile>> Open(const std::string& suffix) override {
    return OpenLocalFile(prefix_ + suffix);
  }

 private:
  std::string prefix_;
};

}  // namespace eagerd
