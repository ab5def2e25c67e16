// Where a worker listens.
#pragma once

#include <sys/un.h>

#include <optional>
#include <string>
#include <string_view>

#include "runtime/core/status.h"

namespace eagerd {

struct Address {
  // Takes "HOST:PORT", "[IPV6]:PORT" and "unix:PATH", with or without "grpc://" and outer spaces.
  static StatusOr<Address> Parse(std::string_view text);

  bool is_unix() const { return !path.empty(); }
  // Whether only this machine can reach it. A host name is looked up.
  bool IsLocalOnly() const;
  // Whether it is a Unix socket, "localhost" or a loopback number. Unlike the answer to a look-up,
  // that cannot change before it is dialled.
  bool NamesThisHost() const;
  // The form that Parse and gRPC's listener take.
  std::string ToString() const;

  bool operator==(const Address&) const = default;

  std::string host;
  int port = 0;
  std::string path;
};

// For bind and connect. Empty if the path is too long.
std::optional<sockaddr_un> UnixSocketName(const std::string& path);

}  // namespace eagerd
