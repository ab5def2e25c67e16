#include "client/foreign_protobuf.h"

#include <dlfcn.h>

namespace eagerd {
namespace {

// Every protobuf has the first. Only those with the interface that we were built for have the
// second, which is ArenaStringPtr::Set(const std::string&, Arena*).
constexpr char kOfAnyVersion[] = "_ZN6google8protobuf23ShutdownProtobufLibraryEv";
constexpr char kOfOurVersion[] =
    "_ZN6google8protobuf8internal14ArenaStringPtr3SetERKNSt7__cxx1112basic_stringIcSt11char_"
    "traitsIcESaIcEEEPNS0_5ArenaE";

// The file that our calls of `symbol` go to. Empty if there is none.
std::string_view ProviderOf(const char* symbol) {
  Dl_info found = {};
  const void* address = dlsym(RTLD_DEFAULT, symbol);
  return address != nullptr && dladdr(address, &found) != 0 ? found.dli_fname : "";
}

bool AreProvidersMixed() {
  const std::string_view ours = ProviderOf(kOfOurVersion);
  return !ours.empty() && ours != ProviderOf(kOfAnyVersion);
}

}  // namespace

const bool kHasForeignProtobuf = AreProvidersMixed();

Status ForeignProtobufError() {
  return FailedPrecondition("libeagerd cannot work, since another version of protobuf, in ",
                            ProviderOf(kOfAnyVersion),
                            ", has taken the place of its own. Load libeagerd before that, or "
                            "with RTLD_DEEPBIND");
}

}  // namespace eagerd
