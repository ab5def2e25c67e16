// A TCP proxy on loopback that counts what passes.
#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/listener.h"

namespace eagerd::testing {

class Proxy {
 public:
  // `upstream` is "127.0.0.1:PORT". Wherever a read holds one of `from`, it is passed on as `to`.
  explicit Proxy(const std::string& upstream, std::vector<std::string> from = {},
                 std::string to = "");
  ~Proxy();

  std::string address() const { return listener_.address(); }
  // In both directions, on the connections that this process has made, and on those of others.
  size_t own_bytes() const { return own_bytes_; }
  size_t other_bytes() const { return other_bytes_; }
  void CutOwnConnections() { Cut(/*own=*/true); }
  void CutOtherConnections() { Cut(/*own=*/false); }

 private:
  struct Link {
    int near;
    int far;
    bool is_own;
    std::thread forward;
    std::thread backward;
  };

  void Cut(bool own);
  void AcceptAll();
  void Pump(int from, int to, std::atomic<size_t>& count) const;

  const int upstream_port_;
  const std::vector<std::string> from_;
  const std::string to_;
  Listener listener_;
  std::atomic<size_t> own_bytes_ = 0;
  std::atomic<size_t> other_bytes_ = 0;
  std::mutex mutex_;
  std::list<Link> links_;
  std::thread acceptor_{[this] { AcceptAll(); }};
};

}  // namespace eagerd::testing
