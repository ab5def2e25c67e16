// Names and configuration. What is accepted and can be printed must read back the same.
#include "runtime/core/device_name.h"
#include "server/allowed_peers.h"
#include "server/cluster_config.h"
#include "tests/parsers/target.h"
#include "wire/token_file.h"

namespace eagerd::parsers {
namespace {

Status RunDeviceName(std::string_view text) {
  EAGERD_ASSIGN_OR_RETURN(const DeviceName name, DeviceName::Parse(text));
  const StatusOr<DeviceName> again = DeviceName::Parse(name.ToString());
  Require(again.ok() && again->Matches(name) && name.Matches(*again), "a device name reads back");
  return OkStatus();
}

// Nothing here looks a name up.
Status RunAddress(std::string_view text) {
  const StatusOr<Address> address = Address::Parse(text);
  const StatusOr<AllowedPeers> peers =
      AllowedPeers::Create({std::string(text)}, std::nullopt, /*is_local_only=*/false);
  if (address.ok())
    Require(Address::Parse(address->ToString()) == address, "an address reads back");
  EAGERD_RETURN_IF_ERROR(peers.status());
  return address.ok() ? peers->Check(*address) : peers->Check({.host = "10.1.2.3", .port = 1});
}

Status RunServerDef(std::string_view text) { return ParseServerDef(std::string(text)).status(); }

Status RunTfConfig(std::string_view text) { return ParseTfConfig(std::string(text)).status(); }

Status RunTokenFile(std::string_view text) {
  EAGERD_ASSIGN_OR_RETURN(const std::vector<NamedToken> tokens, ParseTokenFile(text));
  for (const NamedToken& each : tokens) {
    Require(IsPrintableWord(each.token) && (IsPrintableWord(each.name) || tokens.size() == 1),
            "tokens are printable, and named if there are several");
  }
  return OkStatus();
}

const Registration kDeviceName("device_name", {RunDeviceName});
const Registration kAddress("address", {RunAddress});
const Registration kServerDef("server_def", {RunServerDef});
const Registration kTfConfig("tf_config", {RunTfConfig});
const Registration kTokenFile("token_file", {RunTokenFile});

}  // namespace
}  // namespace eagerd::parsers
