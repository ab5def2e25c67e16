// The flags that say who may call a worker, and whom it may call.
#pragma once

#include <string>
#include <vector>

namespace eagerd {

// With no authentication, or by a token that has no name, all clients are one.
inline constexpr char kAnyone[] = "anyone";

struct AccessOptions {
  bool authenticates() const { return !token_file.empty() || !tls_client_ca.empty(); }
  // Whether other machines may reach the worker without --insecure.
  bool is_secure() const { return !tls_cert.empty() && authenticates(); }

  // Paths. Any may be empty.
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string tls_ca;  // For peers. If it is empty, `tls_client_ca` serves.
  std::string token_file;

  std::vector<std::string> worker_identities = {"worker"};
  std::vector<std::string> allowed_peers;
};

}  // namespace eagerd
