// The bound on each queue of host transfers.
#pragma once

#include <deque>

#include "runtime/core/tensor.h"

namespace eagerd {

// How many keys a host, or one worker's session, may have in use.
inline constexpr size_t kMaxTransferKeys = 4096;

// Counts the entries of a queue, wherever they lie. An entry of any size fits an empty one. Not
// thread-safe.
class TransferWindow {
 public:
  static constexpr size_t kMaxEntries = 64;
  static constexpr size_t kMaxBytes = size_t{16} << 20;

  size_t size() const { return sizes_.size(); }
  bool has_room() const { return size() < kMaxEntries && bytes_ < kMaxBytes; }

  // The tensors are in host memory.
  void Push(absl::Span<const Tensor> entry) {
    size_t bytes = 0;
    for (const Tensor& tensor : entry) {
      bytes += tensor.byte_size();
      if (tensor.dtype() != DType::kString) continue;
      for (const StringElement& text : tensor.elements<StringElement>())
        bytes += text.view().size();
    }
    sizes_.push_back(bytes);
    bytes_ += bytes;
  }

  void Pop() {
    bytes_ -= sizes_.front();
    sizes_.pop_front();
  }

 private:
  std::deque<size_t> sizes_;
  size_t bytes_ = 0;
};

}  // namespace eagerd
