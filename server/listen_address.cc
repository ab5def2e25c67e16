#include "server/listen_address.h"

#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace eagerd {
namespace {

// These return 0 or an errno.
int ProbeUnixSocket(const std::string& path) {
  std::optional<sockaddr_un> name = UnixSocketName(path);
  if (!name) return ENAMETOOLONG;
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  const bool live =
      connect(probe, reinterpret_cast<sockaddr*>(&*name), sizeof(*name)) == 0 || errno == EAGAIN;
  close(probe);
  return live ? EADDRINUSE : 0;
}

int ProbeTcpPort(const addrinfo& info) {
  const int probe = socket(info.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (probe < 0) return errno;
  const int yes = 1;
  setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
  const int error = bind(probe, info.ai_addr, info.ai_addrlen) == 0 ? 0 : errno;
  close(probe);
  return error;
}

}  // namespace

StatusOr<Address> ChooseListenAddress(const std::string& listen,
                                      const std::optional<ClusterSpec>& cluster,
                                      bool may_be_public) {
  const bool from_cluster = listen.empty() && cluster.has_value();
  EAGERD_ASSIGN_OR_RETURN(Address address,
                          from_cluster
                              ? cluster->self.address
                              : Address::Parse(listen.empty() ? kDefaultListenAddress : listen));
  if (address.IsLocalOnly()) return address;
  if (!may_be_public) {
    return FailedPrecondition(address.ToString(),
                              " is not a loopback address, and anyone who reaches a worker can "
                              "use it. Pass --tls-cert with --token-file or --tls-client-ca, or "
                              "--insecure if the network is private");
  }
  // A cluster lists the name that others dial, which behind a service or NAT is not an interface.
  if (from_cluster) address.host = "::";
  return address;
}

Status CheckAddressIsFree(const Address& address) {
  const auto failure = [&](const char* reason) {
    return Unavailable("cannot listen on ", address.ToString(), ": ", reason);
  };
  if (address.is_unix()) {
    const int error = ProbeUnixSocket(address.path);
    return error == 0 ? OkStatus() : failure(std::strerror(error));
  }

  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(address.host.c_str(), Cat(address.port).c_str(), &hints, &found)) {
    return failure(gai_strerror(error));
  }
  int error = 0;
  for (const addrinfo* info = found; info != nullptr && error == 0; info = info->ai_next) {
    error = ProbeTcpPort(*info);
    // A machine without IPv6 can still serve "localhost" and "[::]" over IPv4.
    if (info->ai_family == AF_INET6 && (error == EAFNOSUPPORT || error == EADDRNOTAVAIL)) error = 0;
  }
  freeaddrinfo(found);
  return error == 0 ? OkStatus() : failure(std::strerror(error));
}

}  // namespace eagerd
