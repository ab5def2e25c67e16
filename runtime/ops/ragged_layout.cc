#include "runtime/ops/ragged_layout.h"

#include <cmath>

namespace eagerd {
namespace {

Status TooLong(int64_t row) {
  return InvalidArgument("the length of row ", row, " is not a number that fits int64");
}

template <typename T>
StatusOr<int64_t> LengthOfRange(T start, T limit, T delta, int64_t row) {
  if (delta == 0) return InvalidArgument("the delta of row ", row, " is 0");
  if ((delta > 0 && limit < start) || (delta < 0 && limit > start)) return 0;
  if constexpr (std::is_integral_v<T>) {
    // The distance between two int64 fits only an unsigned number.
    const auto distance = [](T a, T b) {
      return static_cast<uint64_t>(std::max(a, b)) - static_cast<uint64_t>(std::min(a, b));
    };
    const uint64_t length =
        start == limit ? 0 : (distance(start, limit) - 1) / distance(delta, 0) + 1;
    if (length > INT64_MAX) return TooLong(row);
    return static_cast<int64_t>(length);
  } else {
    const T length = std::ceil(std::abs((limit - start) / delta));
    if (!(length < 0x1p63)) return TooLong(row);
    return static_cast<int64_t>(length);
  }
}

}  // namespace

StatusOr<std::vector<RowPartition>> RowPartitionsOf(const BoundOp& op) {
  const auto& types = op.attr<std::vector<std::string>>("row_partition_types");
  const size_t tensors = op.inputs().size() - kFirstPartitionInput;
  if (types.size() != tensors) {
    return InvalidArgument("there are ", tensors, " row partitions, but ", types.size(), " types");
  }
  std::vector<RowPartition> partitions;
  for (int i = types.front() == "FIRST_DIM_SIZE" ? 1 : 0; i < types.size(); ++i) {
    const bool is_row_ids = i > 0 && types[i] == "VALUE_ROWIDS";
    if (!is_row_ids && types[i] != "ROW_SPLITS") {
      return InvalidArgument("row partition ", i, " is \"", types[i], "\", not ROW_SPLITS or ",
                             i == 0 ? "FIRST_DIM_SIZE" : "VALUE_ROWIDS");
    }
    partitions.push_back({kFirstPartitionInput + i, is_row_ids});
  }
  return partitions;
}

StatusOr<int64_t> RangeRows::Length(int64_t row) const {
  const auto length = [&]<typename T>(T /*type*/) {
    const auto at = [&](const Tensor& tensor) {
      return tensor.elements<T>()[Position(tensor, row)];
    };
    return LengthOfRange(at(starts_), at(limits_), at(deltas_), row);
  };
  switch (starts_.dtype()) {
    case DType::kFloat32:
      return length(float());
    case DType::kFloat64:
      return length(double());
    case DType::kInt32:
      return length(int32_t());
    default:
      return length(int64_t());
  }
}

}  // namespace eagerd
