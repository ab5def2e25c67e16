// What the schemas and the kernels of ragged ops both work out.
#pragma once

#include <vector>

#include "runtime/ops/bound_op.h"

namespace eagerd {

// The inputs of RaggedTensorToTensor from this one on say how the values fall into rows.
inline constexpr int kFirstPartitionInput = 3;

// How the items of one ragged axis fall into rows.
struct RowPartition {
  int input;
  bool is_row_ids;  // The input names each item's row. Otherwise it holds row splits.
};

// Outermost first. If the first is not kFirstPartitionInput, that input is the number of rows.
StatusOr<std::vector<RowPartition>> RowPartitionsOf(const BoundOp& op);

// The rows of a RaggedRange, from host scalars and vectors of one length.
class RangeRows {
 public:
  RangeRows(const Tensor& starts, const Tensor& limits, const Tensor& deltas)
      : starts_(starts), limits_(limits), deltas_(deltas) {}

  // Where a row's number is in one of those tensors.
  static int64_t Position(const Tensor& tensor, int64_t row) {
    return tensor.shape().rank() == 0 ? 0 : row;
  }
  StatusOr<int64_t> Length(int64_t row) const;

 private:
  const Tensor& starts_;
  const Tensor& limits_;
  const Tensor& deltas_;
};

}  // namespace eagerd
