#include "server/allowed_peers.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"

namespace eagerd {
namespace {

struct IpAddress {
  static std::optional<IpAddress> Parse(const std::string& host) {
    IpAddress ip;
    if (inet_pton(AF_INET, host.c_str(), ip.bytes.data()) == 1) return ip;
    ip.bits = 128;
    if (inet_pton(AF_INET6, host.c_str(), ip.bytes.data()) == 1) return ip;
    return std::nullopt;
  }

  bool SharesPrefix(const IpAddress& other, int prefix_bits) const {
    for (int bit = 0; bit < prefix_bits; ++bit) {
      if (((bytes[bit / 8] ^ other.bytes[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
    }
    return bits == other.bits;
  }

  std::array<uint8_t, 16> bytes = {};
  int bits = 32;
};

// Cuts "/BITS" out of "10.0.0.0/8:1" or "[fd00::/8]:1".
std::optional<std::string> TakeNetworkBits(std::string& text) {
  const size_t slash = text.find('/');
  if (slash == std::string::npos) return std::nullopt;
  const size_t size = std::min(text.find_first_of("]:", slash), text.size()) - slash;
  std::string bits = text.substr(slash + 1, size - 1);
  text.erase(slash, size);
  return bits;
}

}  // namespace

StatusOr<AllowedPeers::Pattern> AllowedPeers::Pattern::Parse(std::string_view text) {
  Status malformed = InvalidArgument(
      "'", text, "' is not HOST:PORT, *.DOMAIN:PORT, NETWORK/BITS:PORT, unix:PATH or *, where ",
      "PORT may be * and IPv6 goes in brackets");
  Pattern pattern;
  absl::string_view rest = ToAbsl(text);
  if (absl::ConsumePrefix(&rest, "grpc://")) absl::ConsumeSuffix(&rest, "/");
  std::string plain(rest);
  std::optional<std::string> bits;
  bool any_host = false;
  if (!absl::StartsWith(rest, "unix:")) {
    pattern.any_port = absl::ConsumeSuffix(&rest, ":*");
    plain = Cat(rest, pattern.any_port ? ":0" : "");
    any_host = plain.starts_with("*:");
    pattern.any_subdomain = any_host || plain.starts_with("*.");
    if (pattern.any_subdomain) plain.replace(0, 1, any_host ? "any" : "");
    bits = TakeNetworkBits(plain);
  }
  const StatusOr<Address> address = Address::Parse(plain);
  if (!address.ok()) return malformed;
  pattern.address = *address;
  if (any_host) pattern.address.host.clear();
  if (!bits) return pattern;
  const std::optional<IpAddress> network = IpAddress::Parse(address->host);
  int count = 0;
  if (!network || !absl::SimpleAtoi(*bits, &count) || count < 0 || count > network->bits)
    return malformed;
  pattern.network_bits = count;
  return pattern;
}

bool AllowedPeers::Pattern::Matches(const Address& peer) const {
  if (peer.is_unix() || address.is_unix()) return peer.path == address.path;
  return (any_port || peer.port == address.port) && MatchesHost(peer.host);
}

bool AllowedPeers::Pattern::MatchesHost(const std::string& host) const {
  if (any_subdomain) {
    // gRPC decodes % escapes, by which a name could end sooner than it seems to.
    return !absl::StrContains(host, '%') && absl::EndsWithIgnoreCase(host, address.host);
  }
  const std::optional<IpAddress> network = IpAddress::Parse(address.host);
  if (!network) return absl::EqualsIgnoreCase(host, address.host);
  const std::optional<IpAddress> ip = IpAddress::Parse(host);
  return ip && ip->SharesPrefix(*network, network_bits.value_or(network->bits));
}

StatusOr<AllowedPeers> AllowedPeers::Create(const std::vector<std::string>& patterns,
                                            const std::optional<ClusterSpec>& cluster,
                                            bool is_local_only) {
  AllowedPeers peers;
  for (const std::string& given : patterns) {
    const absl::string_view text = absl::StripAsciiWhitespace(given);
    if (text == "*") {
      peers.allows_all_ = true;
    } else if (!text.empty()) {
      EAGERD_ASSIGN_OR_RETURN(peers.patterns_.emplace_back(), Pattern::Parse(ToStd(text)));
    }
  }
  peers.allows_this_host_ = is_local_only && peers.patterns_.empty();
  if (cluster) {
    peers.patterns_.push_back({cluster->self.address});
    for (const ClusterSpec::Task& task : cluster->others) peers.patterns_.push_back({task.address});
  }
  return peers;
}

Status AllowedPeers::Check(const Address& address) const {
  if (allows_all_ || (allows_this_host_ && address.NamesThisHost()) ||
      std::ranges::any_of(patterns_, [&](const Pattern& each) { return each.Matches(address); })) {
    return OkStatus();
  }
  return absl::PermissionDeniedError(
      Cat("a worker may not dial ", address.ToString(), ": its --allow-peer does not list that"));
}

}  // namespace eagerd
