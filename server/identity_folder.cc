#include "server/identity_folder.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "server/access_options.h"

namespace eagerd {
namespace {

// No two identities get one name, and no name has a slash or is "." or "..".
std::string FolderName(const std::string& identity) {
  std::string name;
  for (const char c : identity) {
    const bool is_plain =
        absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '@' || (c == '.' && !name.empty());
    name += is_plain ? std::string(1, c) : absl::StrFormat("%%%02X", static_cast<uint8_t>(c));
  }
  return name;
}

}  // namespace

std::shared_ptr<const DataDirectory> FolderOf(const std::string& identity,
                                              const std::shared_ptr<const DataDirectory>& whole) {
  if (whole == nullptr || identity == kAnyone) return whole;
  return whole->Within(Cat("identities/", FolderName(identity)));
}

}  // namespace eagerd
