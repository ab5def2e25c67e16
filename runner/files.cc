#include "runner/files.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

namespace eagerd {
namespace {

using File = std::unique_ptr<std::FILE, decltype([](std::FILE* file) { std::fclose(file); })>;

Status FileError(const char* action, const std::filesystem::path& path) {
  const char* reason = std::strerror(errno);
  return FailedPrecondition("cannot ", action, " ", path.string(), ": ", reason);
}

}  // namespace

StatusOr<std::string> ReadFile(const std::filesystem::path& path) {
  const File file(std::fopen(path.c_str(), "rb"));
  if (file == nullptr) return FileError("read", path);
  std::string bytes;
  std::array<char, 1 << 16> block;
  while (const size_t size = std::fread(block.data(), 1, block.size(), file.get())) {
    bytes.append(block.data(), size);
  }
  if (std::ferror(file.get()) != 0) return FileError("read", path);
  return bytes;
}

Status WriteFile(const std::filesystem::path& path, std::initializer_list<std::string_view> parts) {
  const File file(std::fopen(path.c_str(), "wb"));
  if (file == nullptr) return FileError("write", path);
  for (const std::string_view part : parts) {
    if (!part.empty() && std::fwrite(part.data(), part.size(), 1, file.get()) != 1) {
      return FileError("write", path);
    }
  }
  return std::fflush(file.get()) == 0 ? OkStatus() : FileError("write", path);
}

}  // namespace eagerd
