#include "tests/cluster/proxy.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>

namespace eagerd::testing {
namespace {

// An IPv6 address has its port in the same place.
int PortOf(int socket, decltype(&getsockname) get_name) {
  sockaddr_in6 name = {};
  socklen_t size = sizeof(name);
  const bool is_ip = get_name(socket, reinterpret_cast<sockaddr*>(&name), &size) == 0 &&
                     (name.sin6_family == AF_INET || name.sin6_family == AF_INET6);
  return is_ip ? ntohs(name.sin6_port) : -1;
}

bool HoldsOtherEndOf(int socket) {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int fd = std::stoi(entry.path().filename());
    if (PortOf(fd, getsockname) == PortOf(socket, getpeername) &&
        PortOf(fd, getpeername) == PortOf(socket, getsockname))
      return true;
  }
  return false;
}

// If it cannot connect, reading the result fails.
int Dial(int port) {
  const int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in name = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  std::ignore = connect(connection, reinterpret_cast<const sockaddr*>(&name), sizeof(name));
  return connection;
}

}  // namespace

Proxy::Proxy(const std::string& upstream, std::vector<std::string> from, std::string to)
    : upstream_port_(std::stoi(upstream.substr(upstream.rfind(':') + 1))),
      from_(std::move(from)),
      to_(std::move(to)) {}

Proxy::~Proxy() {
  shutdown(listener_.socket(), SHUT_RDWR);
  acceptor_.join();
  for (Link& link : links_) {
    shutdown(link.near, SHUT_RDWR);
    shutdown(link.far, SHUT_RDWR);
    link.forward.join();
    link.backward.join();
    close(link.near);
    close(link.far);
  }
}

void Proxy::Cut(bool own) {
  const std::lock_guard lock(mutex_);
  for (const Link& link : links_) {
    if (link.is_own == own) shutdown(link.near, SHUT_RDWR);
  }
}

void Proxy::AcceptAll() {
  for (int near = 0; (near = accept4(listener_.socket(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    const std::lock_guard lock(mutex_);
    Link& link = links_.emplace_back(Link{near, Dial(upstream_port_), HoldsOtherEndOf(near)});
    std::atomic<size_t>& count = link.is_own ? own_bytes_ : other_bytes_;
    link.forward = std::thread([this, &link, &count] { Pump(link.near, link.far, count); });
    link.backward = std::thread([this, &link, &count] { Pump(link.far, link.near, count); });
  }
}

void Proxy::Pump(int from, int to, std::atomic<size_t>& count) const {
  const int on = 1;
  setsockopt(to, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  std::string block(1 << 16, 0);
  for (ssize_t size = 0; (size = recv(from, block.data(), block.size(), 0)) > 0;) {
    std::string bytes = block.substr(0, size);
    for (const std::string& text : from_) {
      if (const size_t place = bytes.find(text); place != std::string::npos)
        bytes.replace(place, text.size(), to_);
    }
    count += bytes.size();
    if (send(to, bytes.data(), bytes.size(), MSG_NOSIGNAL) < 0) break;
  }
  shutdown(to, SHUT_RDWR);
}

}  // namespace eagerd::testing
