#include "wire/address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"

namespace eagerd {
namespace {

bool IsLoopback(const addrinfo& info) {
  if (info.ai_family == AF_INET) {
    const in_addr address = reinterpret_cast<const sockaddr_in*>(info.ai_addr)->sin_addr;
    return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  return info.ai_family == AF_INET6 &&
         IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6*>(info.ai_addr)->sin6_addr);
}

bool IsHostCharacter(char c) {
  return absl::ascii_isalnum(c) || std::string_view(".-_:%").find(c) != std::string_view::npos;
}

}  // namespace

StatusOr<Address> Address::Parse(std::string_view text) {
  const auto malformed = [text](const auto&... why) {
    return InvalidArgument("malformed address '", text, "': ", why...);
  };
  absl::string_view rest = absl::StripAsciiWhitespace(ToAbsl(text));
  constexpr absl::string_view kScheme = "grpc://";
  if (absl::StartsWithIgnoreCase(rest, kScheme))
    rest = absl::StripAsciiWhitespace(absl::StripSuffix(rest.substr(kScheme.size()), "/"));
  Address address;
  if (absl::ConsumePrefix(&rest, "unix://") || absl::ConsumePrefix(&rest, "unix:")) {
    // After "unix:", two slashes would be read as part of the scheme.
    while (absl::StartsWith(rest, "//")) rest.remove_prefix(1);
    constexpr size_t kMaxPath = sizeof(sockaddr_un::sun_path) - 1;
    if (rest.empty() || rest.size() > kMaxPath)
      return malformed("the path must have 1 to ", kMaxPath, " bytes");
    address.path = std::string(rest);
    return address;
  }
  const size_t colon = rest.rfind(':');
  if (colon == absl::string_view::npos || colon == 0)
    return malformed("expected HOST:PORT, [IPV6]:PORT or unix:PATH");
  if (!absl::SimpleAtoi(rest.substr(colon + 1), &address.port) || address.port < 0 ||
      address.port > UINT16_MAX) {
    return malformed("it must end in a port from 0 to 65535");
  }
  absl::string_view host = rest.substr(0, colon);
  if (host.front() == '[' && host.back() == ']') {
    host = host.substr(1, host.size() - 2);
  } else if (absl::StrContains(host, ':') && !absl::StrContains(host, '/')) {
    return malformed("an IPv6 address goes in brackets, as in [::1]:2222");
  }
  // gRPC would take "unix:PORT" for a socket's path.
  if (host.empty() || host == "unix" || !std::all_of(host.begin(), host.end(), IsHostCharacter)) {
    return malformed("'", host, "' is no host name");
  }
  address.host = std::string(host);
  return address;
}

bool Address::IsLocalOnly() const {
  if (is_unix()) return true;
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, nullptr, &found) != 0) return false;
  bool all_loopback = true;
  for (const addrinfo* info = found; info != nullptr; info = info->ai_next)
    all_loopback &= IsLoopback(*info);
  freeaddrinfo(found);
  return all_loopback;
}

bool Address::NamesThisHost() const {
  if (is_unix() || absl::EqualsIgnoreCase(host, "localhost")) return true;
  if (in_addr v4 = {}; inet_pton(AF_INET, host.c_str(), &v4) == 1)
    return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  in6_addr v6 = {};
  return inet_pton(AF_INET6, host.c_str(), &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6);
}

std::string Address::ToString() const {
  if (is_unix()) return Cat("unix:", path);
  return host.find(':') == std::string::npos ? Cat(host, ":", port) : Cat("[", host, "]:", port);
}

std::optional<sockaddr_un> UnixSocketName(const std::string& path) {
  sockaddr_un name = {.sun_family = AF_UNIX};
  if (path.size() >= sizeof(name.sun_path)) return std::nullopt;
  path.copy(name.sun_path, path.size());
  return name;
}

}  // namespace eagerd
