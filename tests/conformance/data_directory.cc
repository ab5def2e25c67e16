// Gives every worker of this program one temporary folder for the cases' relative paths: eagerd by
// its variable, and a stock server as its working directory.
#include <gtest/gtest.h>

#include <optional>

#include "tests/support/process.h"
#include "tests/support/temp_folder.h"

namespace eagerd::conformance {
namespace {

class DataDirectory : public ::testing::Environment {
 public:
  void SetUp() override {
    folder_.emplace();
    variable_.emplace("EAGERD_DATA_DIR", folder_->path().c_str());
    start_ = std::filesystem::current_path();
    std::filesystem::current_path(folder_->path());
  }
  void TearDown() override {
    std::filesystem::current_path(start_);
    variable_.reset();
    folder_.reset();
  }

 private:
  std::optional<testing::TempFolder> folder_;
  std::optional<testing::ScopedEnvironment> variable_;
  std::filesystem::path start_;
};

[[maybe_unused]] const auto* const kInstalled =
    ::testing::AddGlobalTestEnvironment(new (std::nothrow) DataDirectory);

}  // namespace
}  // namespace eagerd::conformance
