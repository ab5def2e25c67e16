#include "server/access.h"

#include <grpcpp/security/auth_context.h>
#include <grpcpp/server_context.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "server/server_tls.h"
#include "server/token_table.h"

namespace eagerd {
namespace {

std::optional<absl::string_view> Header(const grpc::ServerContext& call, const char* name) {
  const auto found = call.client_metadata().find(name);
  if (found == call.client_metadata().end()) return std::nullopt;
  return absl::string_view(found->second.data(), found->second.size());
}

// gRPC lists these properties only for a certificate that it has verified.
StatusOr<std::string> CertificateNameOf(const grpc::ServerContext& call) {
  const std::shared_ptr<const grpc::AuthContext> peer = call.auth_context();
  if (peer == nullptr || peer->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME).empty()) {
    return absl::UnauthenticatedError(
        "this worker requires a client certificate: set EAGERD_TLS_CERT and EAGERD_TLS_KEY");
  }
  for (const char* property : {GRPC_X509_CN_PROPERTY_NAME, GRPC_X509_SAN_PROPERTY_NAME}) {
    const std::vector<grpc::string_ref> names = peer->FindPropertyValues(property);
    if (!names.empty() && !names.front().empty())
      return absl::CEscape({names.front().data(), names.front().size()});
  }
  return absl::UnauthenticatedError("the client certificate has no common or alternative name");
}

StatusOr<std::string> TokenNameOf(const grpc::ServerContext& call, TokenTable& tokens) {
  constexpr absl::string_view kScheme = "Bearer ";
  const absl::string_view header = Header(call, kTokenHeader).value_or("");
  if (!absl::StartsWithIgnoreCase(header, kScheme)) {
    return absl::UnauthenticatedError(
        "this worker requires a token: set EAGERD_TOKEN or EAGERD_TOKEN_FILE");
  }
  std::optional<std::string> name =
      tokens.NameOf(ToStd(absl::StripAsciiWhitespace(header.substr(kScheme.size()))));
  if (!name) return absl::UnauthenticatedError("the token is not in this worker's --token-file");
  return *std::move(name);
}

Status CheckOptions(const AccessOptions& options, const Address& listen, bool is_local_only) {
  const bool has_tls = !options.tls_cert.empty();
  if (has_tls == options.tls_key.empty())
    return InvalidArgument("--tls-cert and --tls-key must be given together");
  if (!has_tls && !options.tls_client_ca.empty())
    return InvalidArgument("--tls-client-ca needs --tls-cert and --tls-key");
  if (has_tls && listen.is_unix())
    return InvalidArgument("a Unix socket takes no TLS: leave out --tls-cert, or listen on a port");
  if (!has_tls && !options.token_file.empty() && !is_local_only) {
    return FailedPrecondition("tokens would reach ", listen.ToString(),
                              " in clear text: --token-file needs --tls-cert beyond loopback");
  }
  const TlsPaths peers = {.ca = options.tls_ca};
  const StatusOr<TlsFiles> files = TlsFiles::Read(peers);
  return Annotate(files.ok() ? files->Check(peers) : files.status(), "--tls-ca");
}

}  // namespace

StatusOr<std::unique_ptr<Access>> Access::Create(const AccessOptions& options,
                                                 const Address& listen,
                                                 const std::optional<ClusterSpec>& cluster) {
  const bool is_local_only = listen.IsLocalOnly();
  EAGERD_RETURN_IF_ERROR(CheckOptions(options, listen, is_local_only));
  StatusOr<AllowedPeers> peers =
      AllowedPeers::Create(options.allowed_peers, cluster, is_local_only);
  if (!peers.ok()) return Annotate(peers.status(), "--allow-peer");
  std::unique_ptr<Access> access(new Access(options, *std::move(peers)));
  if (!options.tls_cert.empty()) {
    EAGERD_ASSIGN_OR_RETURN(access->tls_, ServerTls::Open({.ca = options.tls_client_ca,
                                                           .cert = options.tls_cert,
                                                           .key = options.tls_key}));
  }
  if (!options.token_file.empty()) {
    StatusOr<std::unique_ptr<TokenTable>> tokens = TokenTable::Open(options.token_file);
    if (!tokens.ok()) return Annotate(tokens.status(), "--token-file");
    access->tokens_ = *std::move(tokens);
  }
  return access;
}

Access::Access(AccessOptions options, AllowedPeers peers)
    : options_(std::move(options)), peers_(std::move(peers)) {}

Access::~Access() = default;

std::shared_ptr<grpc::ServerCredentials> Access::ListenerCredentials() const {
  return tls_ != nullptr ? tls_->ListenerCredentials() : grpc::InsecureServerCredentials();
}

StatusOr<Caller> Access::Identify(const grpc::ServerContext& call) const {
  if (!options_.authenticates()) return Caller{kAnyone};
  EAGERD_ASSIGN_OR_RETURN(Caller caller, Authenticate(call));
  const std::optional<absl::string_view> acts_for = Header(call, kActsForHeader);
  if (!acts_for || *acts_for == caller.identity) return caller;
  if (!caller.is_worker) {
    return absl::PermissionDeniedError(
        Cat("identity '", caller.identity,
            "' may not act for another, since --worker-identity does not list it"));
  }
  if (acts_for->empty() || !std::ranges::all_of(*acts_for, absl::ascii_isprint))
    return absl::PermissionDeniedError("the identity to act for is not printable ASCII");
  caller.identity = std::string(*acts_for);
  return caller;
}

StatusOr<Caller> Access::Authenticate(const grpc::ServerContext& call) const {
  Caller caller = {kAnyone};
  if (!options_.tls_client_ca.empty()) {
    EAGERD_ASSIGN_OR_RETURN(caller.identity, CertificateNameOf(call));
    caller.is_worker =
        IsWorkerName(caller.identity) || caller.identity == absl::CEscape(tls_->name());
  }
  if (tokens_ != nullptr) {
    EAGERD_ASSIGN_OR_RETURN(const std::string name, TokenNameOf(call, *tokens_));
    if (!name.empty()) caller = {name, IsWorkerName(name)};
  }
  return caller;
}

bool Access::IsWorkerName(const std::string& name) const {
  return std::ranges::any_of(options_.worker_identities, [&](const std::string& listed) {
    return !name.empty() && absl::StripAsciiWhitespace(listed) == name;
  });
}

StatusOr<Credentials> Access::ForPeer(const std::string& identity, const Address& peer) const {
  EAGERD_RETURN_IF_ERROR(peers_.Check(peer));
  const std::string& ca = options_.tls_ca.empty() ? options_.tls_client_ca : options_.tls_ca;
  const bool has_tls = !peer.is_unix() && !ca.empty();
  const bool needs_tls = !peer.is_unix() && (tls_ != nullptr ||  //
                                             (tokens_ != nullptr && !peer.NamesThisHost()));
  if (needs_tls && !has_tls)
    return FailedPrecondition("a worker needs --tls-ca to dial ", peer.ToString());
  Credentials credentials;
  if (has_tls) credentials.tls = {.ca = ca, .cert = options_.tls_cert, .key = options_.tls_key};
  if (tokens_ != nullptr) credentials.token = TokenForPeer(identity, has_tls);
  if (options_.authenticates()) credentials.acts_for = identity;
  return credentials;
}

// Without TLS nothing shows who listens at the address that a client has named. So the worker's own
// token, which opens every identity, stays behind, and the client's goes in its place.
TokenSource Access::TokenForPeer(const std::string& identity, bool has_tls) const {
  return [this, identity, has_tls]() -> StatusOr<std::string> {
    std::optional<std::string> token;
    if (has_tls) token = tokens_->Find([&](const std::string& name) { return IsWorkerName(name); });
    if (!token) {
      token =
          tokens_->Find([&](const std::string& name) { return name.empty() || name == identity; });
    }
    if (token) return *std::move(token);
    return InvalidArgument("the worker's --token-file has no token to show for '", identity, "'");
  };
}

}  // namespace eagerd
