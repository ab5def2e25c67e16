// A hash index over the elements of a tensor.
#pragma once

#include "runtime/core/tensor.h"

namespace eagerd {

// It shares the keys' buffer, and its slots are a tensor too, so an allocator counts all its
// memory. Keys are integers or strings, on the host. Only Add is not thread-safe.
class KeyIndex {
 public:
  static constexpr int64_t kAbsent = -1;

  // Empty, with room for every element of `keys`.
  static StatusOr<KeyIndex> For(const Tensor& keys, Allocator& allocator);

  // Adds that element of the keys unless an equal one is there, and returns whichever is.
  int64_t Add(int64_t position);
  // The position among the keys of an element of `probes`, which have their type; or kAbsent.
  int64_t Find(const Tensor& probes, int64_t element) const { return SlotOf(probes, element); }

  const Tensor& keys() const { return keys_; }
  int64_t size() const { return size_; }

 private:
  KeyIndex(Tensor keys, Tensor slots) : keys_(std::move(keys)), slots_(std::move(slots)) {}

  // The slot that has the key, or the free one where it would go.
  int64_t& SlotOf(const Tensor& probes, int64_t element) const;

  Tensor keys_;
  Tensor slots_;  // A power of two of them, at most half in use.
  int64_t size_ = 0;
};

}  // namespace eagerd
