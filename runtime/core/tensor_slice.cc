#include "runtime/core/tensor_slice.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace eagerd {
namespace {

// Room for the longest numbers on every axis.
constexpr size_t kLongestText = size_t{64} * (kMaxRank + 1);

StatusOr<TensorSlice::Extent> ParseExtent(absl::string_view text) {
  if (text == "-") return TensorSlice::Extent();
  const std::vector<absl::string_view> numbers = absl::StrSplit(text, ',', absl::SkipEmpty());
  int64_t start = 0;
  int64_t length = 0;
  if (numbers.size() != 2 || !absl::SimpleAtoi(numbers[0], &start) ||
      !absl::SimpleAtoi(numbers[1], &length) || length <= 0) {
    return InvalidArgument("'", text, "' is neither '-' nor a start and a positive length");
  }
  return TensorSlice::Extent{start, length};
}

StatusOr<TensorSlice> ParseSlice(absl::string_view text) {
  const std::vector<absl::string_view> words = absl::StrSplit(text, ' ');
  if (words.size() < 2) return InvalidArgument("it needs a shape and then a slice");
  Dims dims(words.size() - 1);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (!absl::SimpleAtoi(words[axis], &dims[axis])) {
      return InvalidArgument("'", words[axis], "' is not a size");
    }
  }
  EAGERD_ASSIGN_OR_RETURN(const Shape whole, Shape::Create(dims));
  std::vector<TensorSlice::Extent> extents;
  for (const absl::string_view extent : absl::StrSplit(words.back(), ':', absl::SkipEmpty())) {
    EAGERD_ASSIGN_OR_RETURN(extents.emplace_back(), ParseExtent(extent));
  }
  return TensorSlice::Create(whole, std::move(extents));
}

}  // namespace

StatusOr<TensorSlice> TensorSlice::Create(const Shape& whole, std::vector<Extent> extents) {
  if (extents.size() != whole.rank()) {
    return InvalidArgument("a slice of ", extents.size(), " axes does not fit shape ",
                           whole.ToString());
  }
  Dims dims = whole.dims();
  for (int axis = 0; axis < whole.rank(); ++axis) {
    const int64_t start = extents[axis].start;
    dims[axis] = extents[axis].length.value_or(whole.dim(axis));
    if (start < 0 || dims[axis] < 0 || start > whole.dim(axis) - dims[axis]) {
      return InvalidArgument(dims[axis], " elements from ", start, " are not within axis ", axis,
                             " of shape ", whole.ToString());
    }
  }
  TensorSlice slice(whole);
  EAGERD_ASSIGN_OR_RETURN(slice.shape_, Shape::Create(dims));
  slice.extents_ = std::move(extents);
  return slice;
}

StatusOr<std::optional<TensorSlice>> TensorSlice::Parse(std::string_view shape_and_slice) {
  if (shape_and_slice.empty()) return std::nullopt;
  if (shape_and_slice.size() > kLongestText) {
    return InvalidArgument("a shape and slice has ", shape_and_slice.size(), " characters");
  }
  StatusOr<TensorSlice> slice = ParseSlice(ToAbsl(shape_and_slice));
  if (!slice.ok()) return Annotate(slice.status(), Cat("shape and slice '", shape_and_slice, "'"));
  return *std::move(slice);
}

std::optional<TensorSlice> TensorSlice::Intersect(const TensorSlice& other) const {
  std::vector<Extent> common;
  for (int axis = 0; axis < whole_.rank(); ++axis) {
    const int64_t start = std::max(begin(axis), other.begin(axis));
    const int64_t length = std::min(end(axis), other.end(axis)) - start;
    if (length <= 0) return std::nullopt;
    common.push_back({start, length});
  }
  return *Create(whole_, std::move(common));
}

}  // namespace eagerd
