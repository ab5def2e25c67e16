// Where in the data directory an identity keeps its files.
#pragma once

#include <memory>
#include <string>

#include "runtime/files/data_directory.h"

namespace eagerd {

// `whole` may be null, and the result then is too. The names are for ever: see docs/checkpoints.md.
std::shared_ptr<const DataDirectory> FolderOf(const std::string& identity,
                                              const std::shared_ptr<const DataDirectory>& whole);

}  // namespace eagerd
