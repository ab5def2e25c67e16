// Whole files. Errors name the file.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>

#include "runtime/core/status.h"

namespace eagerd {

// The file may be a pipe.
StatusOr<std::string> ReadFile(const std::filesystem::path& path);
Status WriteFile(const std::filesystem::path& path, std::initializer_list<std::string_view> parts);

}  // namespace eagerd
