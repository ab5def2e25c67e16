#include "runtime/kernels/first_occurrences.h"

#include "absl/container/flat_hash_set.h"
#include "runtime/kernels/formula.h"

namespace eagerd {
namespace {

// At the moment when the table grows.
constexpr size_t kMostBytesPerEntry = 32;

std::string_view ValueOf(const StringElement& element) { return element.view(); }
double ValueOf(double element) { return element; }
int64_t ValueOf(int64_t element) { return element; }

size_t WorkOf(std::string_view text) { return text.size() + 1; }
size_t WorkOf(auto /*number*/) { return 1; }

// Hashes and compares positions by their slices.
template <typename Element>
struct BySlice {
  auto At(int64_t outer, int64_t position, int64_t inner) const {
    return ValueOf(elements[(outer * layout.length + position) * layout.inner + inner]);
  }

  size_t operator()(int64_t position) const {
    size_t hash = 0;
    for (int64_t outer = 0; outer < layout.outer; ++outer) {
      for (int64_t inner = 0; inner < layout.inner; ++inner) {
        const auto value = At(outer, position, inner);
        hash = absl::HashOf(hash, value);
        *work += WorkOf(value);
      }
    }
    return hash;
  }

  bool operator()(int64_t a, int64_t b) const {
    for (int64_t outer = 0; outer < layout.outer; ++outer) {
      for (int64_t inner = 0; inner < layout.inner; ++inner) {
        if (At(outer, a, inner) != At(outer, b, inner)) return false;
      }
    }
    return true;
  }

  const Element* elements;
  AxisLayout layout;
  size_t* work;  // Counts what is hashed.
};

template <typename Element>
StatusOr<Tensor> FindAs(const KernelContext& context, DType dtype, const Tensor& tensor,
                        AxisLayout layout) {
  EAGERD_ASSIGN_OR_RETURN(const Tensor wide, Converted(context, tensor, dtype));
  EAGERD_ASSIGN_OR_RETURN(Tensor result, context.AllocateOnHost(DType::kInt64, {layout.length}));
  const absl::Span<int64_t> firsts = result.elements<int64_t>();
  size_t work = 0;
  const BySlice<Element> slices = {wide.elements<Element>().data(), layout, &work};
  absl::flat_hash_set<int64_t, BySlice<Element>, BySlice<Element>> seen(0, slices, slices);
  PeriodicCheck check(context.caller().cancellation);
  MemoryCharge charge(context.host().allocator());
  for (int64_t i = 0; i < layout.length; ++i) {
    EAGERD_RETURN_IF_ERROR(check.After(std::exchange(work, 0) + 1));
    EAGERD_RETURN_IF_ERROR(
        charge.SetRoughly(seen.size() * kMostBytesPerEntry, "the distinct values"));
    // Slices with NaNs would all collide in the table, and never match.
    const bool has_nan = std::is_floating_point_v<Element> && !slices(i, i);
    firsts[i] = has_nan ? i : *seen.insert(i).first;
  }
  return result;
}

}  // namespace

StatusOr<Tensor> FirstOccurrences(const KernelContext& context, const Tensor& tensor, int axis) {
  AxisLayout layout = AxisLayout::Of(tensor.shape(), axis);
  if (layout.inner == 0) layout.outer = 0;
  if (tensor.dtype() == DType::kString) {
    return FindAs<StringElement>(context, DType::kString, tensor, layout);
  }
  return kFloatTypes.contains(tensor.dtype())
             ? FindAs<double>(context, DType::kFloat64, tensor, layout)
             : FindAs<int64_t>(context, DType::kInt64, tensor, layout);
}

}  // namespace eagerd
