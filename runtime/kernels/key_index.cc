#include "runtime/kernels/key_index.h"

#include <algorithm>
#include <bit>

#include "absl/hash/hash.h"

namespace eagerd {
namespace {

// Abseil's hash differs from process to process, so a client cannot choose keys that collide.
template <typename KeyAt>
int64_t& Probe(absl::Span<int64_t> slots, const Tensor& keys, const Tensor& probes, int64_t element,
               KeyAt key_at) {
  const auto key = key_at(probes, element);
  for (size_t place = absl::HashOf(key);; ++place) {
    int64_t& slot = slots[place & (slots.size() - 1)];
    if (slot == KeyIndex::kAbsent || key_at(keys, slot) == key) return slot;
  }
}

}  // namespace

StatusOr<KeyIndex> KeyIndex::For(const Tensor& keys, Allocator& allocator) {
  const auto count = static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * keys.num_elements()));
  EAGERD_ASSIGN_OR_RETURN(const Shape shape, Shape::Create({count}));
  EAGERD_ASSIGN_OR_RETURN(Tensor slots, Tensor::Allocate(DType::kInt64, shape, allocator));
  std::ranges::fill(slots.elements<int64_t>(), kAbsent);
  return KeyIndex(keys, std::move(slots));
}

int64_t KeyIndex::Add(int64_t position) {
  int64_t& slot = SlotOf(keys_, position);
  if (slot == kAbsent) {
    slot = position;
    ++size_;
  }
  return slot;
}

int64_t& KeyIndex::SlotOf(const Tensor& probes, int64_t element) const {
  const absl::Span<int64_t> slots = slots_.elements<int64_t>();
  if (keys_.dtype() == DType::kString) {
    return Probe(slots, keys_, probes, element, [](const Tensor& tensor, int64_t i) {
      return ToAbsl(tensor.elements<StringElement>()[i].view());
    });
  }
  return Probe(slots, keys_, probes, element,
               [](const Tensor& tensor, int64_t i) { return tensor.IntAt(i); });
}

}  // namespace eagerd
