#include "runtime/checkpoint/slices.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "runtime/checkpoint/file.h"

namespace eagerd::checkpoint {
namespace {

int MostDividedAxis(const std::vector<TensorSlice>& slices) {
  std::vector<size_t> divisions;
  for (int axis = 0; axis < slices.front().whole().rank(); ++axis) {
    std::set<int64_t> starts;
    for (const TensorSlice& slice : slices) starts.insert(slice.begin(axis));
    divisions.push_back(starts.size());
  }
  return static_cast<int>(std::ranges::max_element(divisions) - divisions.begin());
}

// Sorted along one axis, a slice can overlap only the few that follow it closely.
Status RequireDisjoint(std::vector<TensorSlice>& slices, const Cancellation& cancellation) {
  if (slices.size() < 2) return OkStatus();
  if (slices.front().whole().rank() == 0) return DataLoss("its slices overlap");
  const int axis = MostDividedAxis(slices);
  std::ranges::sort(slices, {}, [axis](const TensorSlice& slice) { return slice.begin(axis); });
  for (size_t i = 0; i < slices.size(); ++i) {
    EAGERD_RETURN_IF_ERROR(cancellation.Check());
    for (size_t j = i + 1; j < slices.size() && slices[j].begin(axis) < slices[i].end(axis); ++j) {
      if (slices[i].Intersect(slices[j])) return DataLoss("its slices overlap");
    }
  }
  return OkStatus();
}

// Where an element of the whole lies in a tensor that holds `slice`.
int64_t OffsetIn(const TensorSlice& slice, const Dims& position) {
  int64_t offset = 0;
  for (int axis = 0; axis < position.size(); ++axis) {
    offset = offset * slice.shape().dim(axis) + (position[axis] - slice.begin(axis));
  }
  return offset;
}

void CopyRun(const Tensor& source, int64_t from, const Tensor& target, int64_t to, int64_t count) {
  if (source.dtype() == DType::kString) {
    std::copy_n(&source.elements<StringElement>()[from], count,
                &target.elements<StringElement>()[to]);
  } else if (source.dtype() == DType::kVariant) {
    std::copy_n(&source.elements<VariantElement>()[from], count,
                &target.elements<VariantElement>()[to]);
  } else {
    const size_t size = SizeOf(source.dtype());
    std::memcpy(static_cast<char*>(target.data()) + to * size,
                static_cast<const char*>(source.data()) + from * size, count * size);
  }
}

}  // namespace

StatusOr<std::vector<TensorSlice>> PiecesOf(const TensorSlice& wanted,
                                            std::vector<TensorSlice> saved,
                                            const Cancellation& cancellation) {
  std::erase_if(saved, [&](const TensorSlice& slice) { return !slice.Intersect(wanted); });
  EAGERD_RETURN_IF_ERROR(RequireDisjoint(saved, cancellation));
  int64_t covered = 0;
  for (const TensorSlice& slice : saved) covered += slice.Intersect(wanted)->shape().num_elements();
  if (covered != wanted.shape().num_elements()) {
    return InvalidArgument("the slices that were saved hold only ", covered, " of the ",
                           wanted.shape().num_elements(), " elements to restore");
  }
  return saved;
}

void CopyOverlap(const Tensor& source, const TensorSlice& source_slice, const Tensor& target,
                 const TensorSlice& target_slice) {
  const TensorSlice common = *source_slice.Intersect(target_slice);
  // Each run is of the axes from `inner` on, which lie together in both tensors.
  const int rank = common.shape().rank();
  int inner = std::max(rank - 1, 0);
  while (inner > 0 && common.shape().dim(inner) == source.shape().dim(inner) &&
         common.shape().dim(inner) == target.shape().dim(inner)) {
    --inner;
  }
  const int64_t run = common.shape().Product(inner, rank);
  Dims position;
  for (int axis = 0; axis < rank; ++axis) position.push_back(common.begin(axis));
  for (int64_t runs = common.shape().Product(0, inner); runs > 0; --runs) {
    CopyRun(source, OffsetIn(source_slice, position), target, OffsetIn(target_slice, position),
            run);
    for (int axis = inner - 1; axis >= 0 && ++position[axis] == common.end(axis); --axis) {
      position[axis] = common.begin(axis);
    }
  }
}

}  // namespace eagerd::checkpoint
