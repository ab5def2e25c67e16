// A file that a program names for itself. A worker's ops use a DataDirectory instead.
#pragma once

#include <memory>
#include <string>

#include "runtime/checkpoint/file.h"

namespace eagerd {

// Follows links, and refuses all but a regular file. Errors name it.
StatusOr<std::shared_ptr<checkpoint::InputFile>> OpenLocalFile(const std::string& path);
// False only if it is certain that there is nothing of that name.
bool MayExist(const std::string& path);

}  // namespace eagerd
