#include "runtime/ops/host_transfer.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "runtime/ops/frontend_attributes.h"

namespace eagerd {
namespace {

std::string_view InfixOf(TransferDirection direction) {
  return direction == TransferDirection::kToHost ? "_dtoh_" : "_htod_";
}

Status CheckKey(std::string_view key) {
  if (!key.empty() && key.size() <= kMaxTransferKeyBytes) return OkStatus();
  return InvalidArgument("a key must have 1 to ", kMaxTransferKeyBytes, " bytes, but has ",
                         key.size());
}

StatusOr<std::vector<std::string>> KeysOfList(const std::string& key, TransferDirection direction,
                                              size_t count) {
  if (count > 0) EAGERD_RETURN_IF_ERROR(CheckKey(key));
  std::vector<std::string> keys;
  keys.reserve(count);
  for (size_t i = 0; i < count; ++i) keys.push_back(Cat(key, InfixOf(direction), i));
  return keys;
}

Status DescribeHostCompute(const BoundOp& op, bool is_renamed, HostTransfer& transfer) {
  const auto key_in = [&](const char* attr) {
    const auto& own = op.attr<std::string>(attr);
    return is_renamed || own.empty() ? transfer.key : own;
  };
  EAGERD_ASSIGN_OR_RETURN(transfer.sent, KeysOfList(key_in("send_key"), TransferDirection::kToHost,
                                                    op.inputs().size()));
  EAGERD_ASSIGN_OR_RETURN(
      transfer.received,
      KeysOfList(key_in("recv_key"), TransferDirection::kFromHost, op.outputs().size()));
  const auto& shapes = op.attr<std::vector<PartialShape>>("shapes");
  if (shapes.empty()) return OkStatus();
  if (shapes.size() != op.outputs().size()) {
    return InvalidArgument("attribute 'shapes' has ", shapes.size(),
                           " shapes, but must have none, ", "or one for each of the ",
                           op.outputs().size(), " outputs");
  }
  transfer.shapes = shapes;
  return OkStatus();
}

Status DescribeHostSide(const BoundOp& op, HostTransfer& transfer) {
  if (transfer.handler) {
    return InvalidArgument("attribute '_xla_host_transfer_handler_name' is \"", *transfer.handler,
                           "\", but for the host's side of a transfer must be tf_rendezvous");
  }
  transfer.is_host_side = true;
  const auto is_sent = [](const Operand& input) { return input.arg->name == "inputs"; };
  EAGERD_ASSIGN_OR_RETURN(transfer.sent, KeysOfList(transfer.key, TransferDirection::kFromHost,
                                                    std::ranges::count_if(op.inputs(), is_sent)));
  EAGERD_ASSIGN_OR_RETURN(
      transfer.received, KeysOfList(transfer.key, TransferDirection::kToHost, op.outputs().size()));
  return OkStatus();
}

Status CheckTypes(const std::vector<Operand>& operands) {
  for (const Operand& operand : operands) {
    if (kValueTypes.contains(operand.dtype)) continue;
    return InvalidArgument("'", operand.arg->name, "' has type ", NameOf(operand.dtype),
                           ", but only numbers, bools and strings can be transferred");
  }
  return OkStatus();
}

}  // namespace

bool IsHostTransfer(std::string_view op) {
  return op == "XlaSendToHost" || op == "XlaRecvFromHost" || op == "XlaHostCompute" ||
         op == "_XlaRecvAtHost" || op == "_XlaRecvAtHostV2" || op == "_XlaSendFromHost" ||
         op == "_XlaSendFromHostV2";
}

std::string QuoteKey(const std::string& name) { return Cat("'", absl::CHexEscape(name), "'"); }

StatusOr<std::string> FullTransferKey(std::string_view key, TransferDirection direction) {
  std::string_view stem = key;
  while (!stem.empty() && absl::ascii_isdigit(stem.back())) stem.remove_suffix(1);
  const std::string_view infix = InfixOf(direction);
  constexpr size_t kMostDigits = 6;  // Those of kMaxListLength.
  const size_t digits = key.size() - stem.size();
  const bool is_full = digits > 0 && digits <= kMostDigits && stem.ends_with(infix);
  EAGERD_RETURN_IF_ERROR(CheckKey(is_full ? stem.substr(0, stem.size() - infix.size()) : key));
  return is_full ? std::string(key) : Cat(key, infix, 0);
}

StatusOr<HostTransfer> HostTransfer::Of(const BoundOp& op) {
  EAGERD_RETURN_IF_ERROR(CheckTypes(op.inputs()));
  EAGERD_RETURN_IF_ERROR(CheckTypes(op.outputs()));
  const FrontendAttributes attributes = FrontendAttributes::Of(op);
  HostTransfer transfer = {.handler = attributes.handler,
                           .key = attributes.rendezvous.value_or(op.attr<std::string>("key"))};
  transfer.shapes.resize(op.outputs().size());
  if (op.name() == "XlaSendToHost") {
    EAGERD_ASSIGN_OR_RETURN(transfer.sent.emplace_back(),
                            FullTransferKey(transfer.key, TransferDirection::kToHost));
  } else if (op.name() == "XlaRecvFromHost") {
    EAGERD_ASSIGN_OR_RETURN(transfer.received.emplace_back(),
                            FullTransferKey(transfer.key, TransferDirection::kFromHost));
    transfer.shapes[0] = op.attr<PartialShape>("shape");
  } else if (op.name() == "XlaHostCompute") {
    EAGERD_RETURN_IF_ERROR(DescribeHostCompute(op, attributes.rendezvous.has_value(), transfer));
  } else {
    EAGERD_RETURN_IF_ERROR(DescribeHostSide(op, transfer));
  }
  return transfer;
}

}  // namespace eagerd
