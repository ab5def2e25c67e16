// A folder for one test, which goes with all that it holds.
#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace eagerd::testing {

class TempFolder {
 public:
  TempFolder() {
    if (mkdtemp(path_.data()) == nullptr) throw std::system_error(errno, std::generic_category());
  }
  TempFolder(const TempFolder&) = delete;
  ~TempFolder() { std::filesystem::remove_all(path_); }

  const std::string& path() const { return path_; }
  std::string Write(const std::string& name, const std::string& content) const {
    std::ofstream(path_ + "/" + name, std::ios::binary) << content;
    return path_ + "/" + name;
  }
  std::string Read(const std::string& name) const {
    return (std::ostringstream() << std::ifstream(path_ + "/" + name, std::ios::binary).rdbuf())
        .str();
  }
  // All that is under it, as sorted relative paths.
  std::vector<std::string> List() const {
    std::vector<std::string> paths;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path_)) {
      paths.push_back(entry.path().lexically_relative(path_));
    }
    std::ranges::sort(paths);
    return paths;
  }

 private:
  std::string path_ = "/tmp/eagerd-test-XXXXXX";
};

}  // namespace eagerd::testing
