#include "runtime/checkpoint/writer.h"

#include "runtime/checkpoint/content.h"

namespace eagerd::checkpoint {
namespace {

tf::BundleEntryProto EntryFor(DType dtype, const Shape& shape) {
  tf::BundleEntryProto entry;
  entry.set_dtype(static_cast<tf::DataType>(dtype));
  ShapeToProto({shape.dims()}, *entry.mutable_shape());
  return entry;
}

tf::BundleEntryProto EntryThatLists(DType dtype, const TensorSlice& slice) {
  tf::BundleEntryProto entry = EntryFor(dtype, slice.whole());
  tf::TensorSliceProto& listed = *entry.add_slices();
  for (const auto& [start, length] : slice.extents()) {
    tf::TensorSliceProto::Extent& extent = *listed.add_extent();
    extent.set_start(start);
    if (length) extent.set_length(*length);
  }
  return entry;
}

}  // namespace

Status Writer::Add(const std::string& name, const std::optional<TensorSlice>& slice,
                   const Tensor& tensor, ToHost to_host) {
  std::string key = name;
  if (slice && slice->shape() != slice->whole()) {
    EAGERD_RETURN_IF_ERROR(index_.Add(name, EntryThatLists(tensor.dtype(), *slice)));
    key = SliceKey(name, *slice);
  }
  tf::BundleEntryProto entry = EntryFor(tensor.dtype(), tensor.shape());
  entry.set_offset(size_);
  EAGERD_RETURN_IF_ERROR(
      Annotate(WriteContent(tensor, to_host, allocator_, data_, entry), DescribeKey(name)));
  size_ += entry.size();
  return index_.Add(key, std::move(entry));
}

}  // namespace eagerd::checkpoint
