#include "server/private_files.h"

#include <filesystem>

namespace eagerd {

std::string FindPrivateFile(std::string_view name) {
  std::error_code error;
  const std::filesystem::path bin =
      std::filesystem::read_symlink("/proc/self/exe", error).parent_path();
  for (const char* lib : {EAGERD_LIB_FROM_BIN, "../lib"}) {
    const std::filesystem::path file = bin / lib / "eagerd" / name;
    if (std::filesystem::exists(file, error)) return file;
  }
  return "";
}

}  // namespace eagerd
