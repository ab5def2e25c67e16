// How the result of a matrix product is cut into blocks for threads.
#pragma once

#include <cstdint>

namespace eagerd::cpu {

// Each block reads its own share of both operands, so blocks are few, and near to square.
class Blocking {
 public:
  struct Block {
    int64_t row, height;
    int64_t column, width;
  };

  // Bounds the memory into which a block's operands are packed.
  static constexpr int64_t kLongestSide = 2048;

  // Cuts [m, n] for `threads` threads.
  Blocking(int64_t m, int64_t n, int64_t threads);

  int64_t count() const { return count_; }
  Block operator[](int64_t index) const;

 private:
  int64_t m_, n_;
  int64_t height_, width_, per_row_, count_;
};

}  // namespace eagerd::cpu
