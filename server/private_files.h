// The modules and programs that come with the daemon.
#pragma once

#include <string>
#include <string_view>

namespace eagerd {

// They lie in lib/eagerd beside the daemon, both in the build tree and once installed. Empty if
// there is none of that name.
std::string FindPrivateFile(std::string_view name);

}  // namespace eagerd
