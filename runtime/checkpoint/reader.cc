#include "runtime/checkpoint/reader.h"

#include <algorithm>

#include "runtime/checkpoint/content.h"
#include "runtime/checkpoint/slices.h"

namespace eagerd::checkpoint {
namespace {

constexpr int kMostOpenFiles = 64;

StatusOr<Shape> ShapeOf(const tf::BundleEntryProto& entry) {
  Dims dims;
  for (const tf::TensorShapeProto::Dim& dim : entry.shape().dim()) dims.push_back(dim.size());
  StatusOr<Shape> shape = Shape::Create(dims);
  if (!shape.ok()) return DataLoss(shape.status().message());
  return shape;
}

// The slices that `entry` is saved as.
StatusOr<std::vector<TensorSlice>> SlicesOf(const tf::BundleEntryProto& entry, const Shape& whole) {
  std::vector<TensorSlice> slices;
  if (entry.slices().empty()) slices.emplace_back(whole);
  for (const tf::TensorSliceProto& listed : entry.slices()) {
    std::vector<TensorSlice::Extent> extents;
    for (const tf::TensorSliceProto::Extent& extent : listed.extent()) {
      const bool has_length = extent.has_length_case() == tf::TensorSliceProto::Extent::kLength;
      extents.push_back(
          {extent.start(), has_length ? std::optional(extent.length()) : std::nullopt});
    }
    StatusOr<TensorSlice> slice = TensorSlice::Create(whole, std::move(extents));
    if (!slice.ok()) return DataLoss(slice.status().message());
    slices.push_back(*std::move(slice));
  }
  return slices;
}

}  // namespace

StatusOr<Reader> Reader::Open(FileSource& files, ReadBudget& budget) {
  Reader reader(files, budget);
  EAGERD_ASSIGN_OR_RETURN(const std::shared_ptr<InputFile> index, files.Open(kIndexSuffix));
  reader.index_name_ = index->name();
  EAGERD_ASSIGN_OR_RETURN(reader.index_, Index::Read(*index, budget));
  const int num_shards = reader.index_.num_shards;
  for (int shard = 0; shard < std::min(num_shards, kMostOpenFiles); ++shard) {
    reader.data_files_.push_back(files.Open(DataSuffix(shard, num_shards)));
  }
  return reader;
}

StatusOr<Tensor> Reader::Read(std::string_view name, DType dtype,
                              const std::optional<TensorSlice>& slice) {
  const auto found = index_.entries.find(name);
  if (found == index_.entries.end()) return NotFound(index_name_, " has no ", DescribeKey(name));
  const tf::BundleEntryProto& entry = found->second;
  if (const auto saved = static_cast<DType>(entry.dtype()); saved != dtype) {
    return InIndex(InvalidArgument("it is ", NameOf(saved), ", not ", NameOf(dtype)), name);
  }
  const StatusOr<Shape> whole = ShapeOf(entry);
  if (!whole.ok()) return InIndex(whole.status(), name);
  if (slice && slice->whole() != *whole) {
    return InIndex(
        InvalidArgument("it has shape ", whole->ToString(), ", not ", slice->whole().ToString()),
        name);
  }

  const TensorSlice wanted = slice.value_or(TensorSlice(*whole));
  if (entry.slices().empty() && wanted.shape() == *whole) return ReadSlice(name, entry, wanted);
  StatusOr<std::vector<TensorSlice>> pieces = SlicesOf(entry, *whole);
  if (pieces.ok()) pieces = PiecesOf(wanted, *std::move(pieces), budget_.cancellation());
  if (!pieces.ok()) return InIndex(pieces.status(), name);
  if (pieces->size() == 1 && pieces->front().shape() == wanted.shape()) {
    return ReadSlice(name, entry, pieces->front());
  }
  StatusOr<Tensor> result = Tensor::Allocate(dtype, wanted.shape(), budget_.allocator());
  if (!result.ok()) return InIndex(result.status(), name);
  for (const TensorSlice& piece : *pieces) {
    EAGERD_ASSIGN_OR_RETURN(const Tensor values, ReadSlice(name, entry, piece));
    CopyOverlap(values, piece, *result, wanted);
  }
  return result;
}

StatusOr<Tensor> Reader::ReadSlice(std::string_view name, const tf::BundleEntryProto& entry,
                                   const TensorSlice& slice) {
  const tf::BundleEntryProto* stored = &entry;
  if (!entry.slices().empty()) {
    const auto found = index_.entries.find(SliceKey(name, slice));
    stored = found == index_.entries.end() ? nullptr : &found->second;
    if (stored == nullptr || !stored->slices().empty() || stored->dtype() != entry.dtype() ||
        ShapeOf(*stored) != StatusOr<Shape>(slice.shape())) {
      return InIndex(DataLoss("one of its slices has no entry that fits"), name);
    }
  }
  const int shard = stored->shard_id();
  EAGERD_ASSIGN_OR_RETURN(const std::shared_ptr<InputFile> file,
                          shard < data_files_.size()
                              ? data_files_[shard]
                              : files_.Open(DataSuffix(shard, index_.num_shards)));
  StatusOr<Tensor> tensor =
      ReadContent(static_cast<DType>(entry.dtype()), slice.shape(), *stored, *file, budget_);
  if (!tensor.ok()) return Annotate(tensor.status(), Cat(file->name(), ", ", DescribeKey(name)));
  return tensor;
}

Status Reader::InIndex(const Status& status, std::string_view name) const {
  return Annotate(status, Cat(index_name_, ", ", DescribeKey(name)));
}

}  // namespace eagerd::checkpoint
