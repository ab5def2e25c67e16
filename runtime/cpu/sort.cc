#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "runtime/cpu/cpu_stream.h"
#include "runtime/cpu/element_types.h"

namespace eagerd::cpu {
namespace {

constexpr double kNanosecondsPerComparison = 3;
// When less than one in this many is wanted, most elements cost one comparison with a heap's top.
constexpr int64_t kHeapRatio = 32;

// Every type sorts as these, and their positions make any sort a stable one.
struct Entry {
  bool operator<(const Entry& other) const {
    return key != other.key ? key < other.key : position < other.position;
  }

  uint64_t key;
  int64_t position;
};

template <typename T>
uint64_t KeyOf(T x) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (functors::FloatType<T>) {
    if (std::isnan(x)) return std::numeric_limits<uint64_t>::max();
    const auto bits = std::bit_cast<uint64_t>(x == 0 ? 0.0 : static_cast<double>(x));
    return (bits & kSign) != 0 ? ~bits : bits | kSign;
  } else if constexpr (functors::SignedType<T>) {
    return static_cast<uint64_t>(int64_t{x}) ^ kSign;
  } else {
    return x;
  }
}

using Loader = void (*)(const void* line, int64_t stride, uint64_t flip, absl::Span<Entry> entries);

template <typename T>
void Load(const void* line, int64_t stride, uint64_t flip, absl::Span<Entry> entries) {
  for (int64_t i = 0; i < entries.size(); ++i) {
    entries[i] = {KeyOf(static_cast<const T*>(line)[i * stride]) ^ flip, i};
  }
}

void SortFirst(absl::Span<Entry> entries, int64_t count) {
  const auto middle = entries.begin() + count;
  if (count < entries.size() / kHeapRatio) {
    std::partial_sort(entries.begin(), middle, entries.end());
  } else {
    std::nth_element(entries.begin(), middle, entries.end());
    std::sort(entries.begin(), middle);
  }
}

}  // namespace

Status CpuStream::Sort(SortOrder order, AxisLayout layout, int64_t count, const Tensor& input,
                       const Tensor& output) {
  const DType dtype = ComputeType(input.dtype());
  Loader load = nullptr;
  ForEachComputeType([&]<typename T>(DType each) {
    if constexpr (functors::RealType<T>) load = each == dtype ? Load<T> : load;
  });
  if (load == nullptr) return Unimplemented("cannot sort ", NameOf(dtype), " elements");
  if (output.num_elements() == 0) return OkStatus();
  EAGERD_ASSIGN_OR_RETURN(const Tensor values, Converted(input, dtype));

  const uint64_t flip = order == SortOrder::kDescending ? ~uint64_t{0} : 0;
  const int64_t inner = layout.inner;
  const int64_t lines = layout.outer * inner;
  const double nanoseconds = kNanosecondsPerComparison * static_cast<double>(lines) *
                             (layout.length + count * std::log2(layout.length));
  return pool_.TryFor(lines, nanoseconds, [&](int64_t begin, int64_t end) -> Status {
    EAGERD_ASSIGN_OR_RETURN(const Tensor scratch,
                            Scratch(DType::kUint8, {layout.length, sizeof(Entry)}));
    const absl::Span<Entry> entries(static_cast<Entry*>(scratch.data()), layout.length);
    for (int64_t line = begin; line < end; ++line) {
      const int64_t outer = line / inner;
      const int64_t column = line % inner;
      load(ElementAt(values, outer * layout.length * inner + column), inner, flip, entries);
      SortFirst(entries, count);
      int64_t* const positions = &output.elements<int64_t>()[outer * count * inner + column];
      for (int64_t i = 0; i < count; ++i) positions[i * inner] = entries[i].position;
    }
    return OkStatus();
  });
}

}  // namespace eagerd::cpu
