// What the ops that exchange tensors with the client's program send and receive.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/ops/bound_op.h"

namespace eagerd {

inline constexpr size_t kMaxTransferKeyBytes = 1024;

bool IsHostTransfer(std::string_view op);

enum class TransferDirection { kToHost, kFromHost };

// Tensors meet under full keys, such as "loss_dtoh_0" and "batch_htod_1". A key that does not end
// like that stands for the first tensor.
StatusOr<std::string> FullTransferKey(std::string_view key, TransferDirection direction);

// A key or a callback's name, for a message. Either may hold any bytes.
std::string QuoteKey(const std::string& name);

struct HostTransfer {
  // For an op that IsHostTransfer.
  static StatusOr<HostTransfer> Of(const BoundOp& op);

  bool is_host_side = false;           // It takes the program's part.
  std::optional<std::string> handler;  // A callback, which is told `key`.
  std::string key;
  std::vector<std::string> sent;      // A full key for each of the first inputs.
  std::vector<std::string> received;  // The same for each output.
  std::vector<PartialShape> shapes;   // Of the outputs.
};

}  // namespace eagerd
