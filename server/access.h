// Who may call a worker, and how it proves itself to its peers. See docs/security.md.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/access_options.h"
#include "server/allowed_peers.h"
#include "wire/credentials.h"

namespace grpc {
class ServerContext;
class ServerCredentials;
}  // namespace grpc

namespace eagerd {

class ServerTls;
class TokenTable;

struct Caller {
  std::string identity;  // Whose things the call reaches. Printable ASCII.
  bool is_worker = false;
};

// Thread-safe.
class Access {
 public:
  // Fails if a file is faulty, or if the options do not suit the address that the worker is to
  // listen on.
  static StatusOr<std::unique_ptr<Access>> Create(const AccessOptions& options,
                                                  const Address& listen,
                                                  const std::optional<ClusterSpec>& cluster);
  ~Access();

  // This must outlive the listener.
  std::shared_ptr<grpc::ServerCredentials> ListenerCredentials() const;
  // Fails with UNAUTHENTICATED or PERMISSION_DENIED. No error quotes what the call carries.
  StatusOr<Caller> Identify(const grpc::ServerContext& call) const;
  // Null without --token-file.
  TokenTable* tokens() const { return tokens_.get(); }
  // For calls in a context of `identity`. Fails if the worker may not dial the peer.
  StatusOr<Credentials> ForPeer(const std::string& identity, const Address& peer) const;

 private:
  Access(AccessOptions options, AllowedPeers peers);

  StatusOr<Caller> Authenticate(const grpc::ServerContext& call) const;
  bool IsWorkerName(const std::string& name) const;
  TokenSource TokenForPeer(const std::string& identity, bool has_tls) const;

  const AccessOptions options_;
  const AllowedPeers peers_;
  std::unique_ptr<ServerTls> tls_;      // May be null.
  std::unique_ptr<TokenTable> tokens_;  // May be null.
};

}  // namespace eagerd
