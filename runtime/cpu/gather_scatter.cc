#include <algorithm>
#include <array>

#include "runtime/cpu/cpu_stream.h"
#include "runtime/cpu/element_types.h"

namespace eagerd::cpu {
namespace {

constexpr double kNanosecondsPerRow = 2;

class Indices {
 public:
  explicit Indices(const Tensor& tensor)
      : data_(tensor.data()), is_wide_(tensor.dtype() == DType::kInt64) {}

  int64_t operator[](int64_t i) const {
    return is_wide_ ? static_cast<const int64_t*>(data_)[i] : static_cast<const int32_t*>(data_)[i];
  }

 private:
  const void* data_;
  bool is_wide_;
};

// Fills rows [begin, end) of the output. `layout.inner` counts Units, and is 1 if kSingle.
template <typename Unit, bool kSingle>
void GatherRows(GatherLayout layout, const void* table, Indices indices, void* output,
                int64_t begin, int64_t end) {
  const int64_t inner = kSingle ? 1 : layout.inner;
  for (int64_t row = begin; row < end;) {
    const int64_t matrix = row / layout.count;
    const Unit* const source = static_cast<const Unit*>(table) + matrix * layout.length * inner;
    const int64_t row_to_index = (matrix / layout.outer - matrix) * layout.count;
    for (const int64_t stop = std::min(end, (matrix + 1) * layout.count); row < stop; ++row) {
      const int64_t index = indices[row + row_to_index];
      Unit* const target = static_cast<Unit*>(output) + row * inner;
      if (index >= 0 && index < layout.length) {
        std::copy_n(source + index * inner, inner, target);
      } else {
        std::fill_n(target, inner, Unit{});
      }
    }
  }
}

// The units of a plain type are bytes.
auto GatherLoopFor(DType dtype, int64_t units_per_row) {
  if (dtype == DType::kString) return GatherRows<StringElement, false>;
  if (dtype == DType::kResource) return GatherRows<ResourceElement, false>;
  if (dtype == DType::kVariant) return GatherRows<VariantElement, false>;
  switch (units_per_row) {
    case 1:
      return GatherRows<std::byte, true>;
    case 2:
      return GatherRows<std::array<std::byte, 2>, true>;
    case 4:
      return GatherRows<std::array<std::byte, 4>, true>;
    case 8:
      return GatherRows<std::array<std::byte, 8>, true>;
    default:
      return GatherRows<std::byte, false>;
  }
}

// Applies a scatter's mode to one row.
class RowUpdater {
 public:
  RowUpdater(const Loops& loops, ScatterMode mode, DType dtype) : dtype_(dtype) {
    static constexpr std::array kFunctions = {Opcode::kCount, Opcode::kAdd, Opcode::kSub,
                                              Opcode::kMul,   Opcode::kMax, Opcode::kMin};
    if (mode == ScatterMode::kAssign) {
      assign_ = loops.copy[dtype];
      return;
    }
    combine_ = loops.function[kFunctions[static_cast<int>(mode)]][ComputeType(dtype)];
    if (kHalfTypes.contains(dtype)) {
      widen_ = loops.cast[dtype][DType::kFloat32];
      narrow_ = loops.cast[DType::kFloat32][dtype];
    }
  }

  bool is_defined() const { return assign_ != nullptr || combine_ != nullptr; }

  void Update(void* target, const void* update, int64_t size) const {
    if (assign_ != nullptr) return assign_(target, {0, 1}, update, {0, 1}, 1, size);
    if (widen_ == nullptr) return combine_(target, target, update, nullptr, size);
    constexpr int64_t kChunk = 512;
    float wide_target[kChunk];
    float wide_update[kChunk];
    for (int64_t first = 0; first < size; first += kChunk) {
      const int64_t count = std::min(kChunk, size - first);
      widen_(wide_target, Advance(target, first, dtype_), nullptr, nullptr, count);
      widen_(wide_update, Advance(update, first, dtype_), nullptr, nullptr, count);
      combine_(wide_target, wide_target, wide_update, nullptr, count);
      narrow_(Advance(target, first, dtype_), wide_target, nullptr, nullptr, count);
    }
  }

 private:
  DType dtype_;
  CopyLoop assign_ = nullptr;
  ElementLoop combine_ = nullptr;
  ElementLoop widen_ = nullptr;
  ElementLoop narrow_ = nullptr;
};

}  // namespace

Status CpuStream::Gather(GatherLayout layout, const Tensor& table, const Tensor& indices,
                         const Tensor& output) {
  const DType dtype = table.dtype();
  if (output.num_elements() == 0) return OkStatus();
  if (kPlainTypes.contains(dtype)) layout.inner *= static_cast<int64_t>(SizeOf(dtype));
  const auto loop = GatherLoopFor(dtype, layout.inner);
  const int64_t rows = layout.batch * layout.outer * layout.count;
  const double nanoseconds = kNanosecondsPerRow * static_cast<double>(rows) +
                             2 * NanosecondsToStream(output.num_elements(), dtype);
  pool_.For(rows, nanoseconds, [&](int64_t begin, int64_t end) {
    loop(layout, table.data(), Indices(indices), output.data(), begin, end);
  });
  return OkStatus();
}

Status CpuStream::Scatter(ScatterMode mode, int64_t length, int64_t inner, const Tensor& indices,
                          const Tensor& updates, const Tensor& target) {
  const RowUpdater updater(loops_, mode, target.dtype());
  if (!updater.is_defined()) {
    return Unimplemented("this scatter is not defined for ", NameOf(target.dtype()));
  }
  if (length == 0 || inner == 0) return OkStatus();
  const Indices rows(indices);
  const int64_t count = indices.num_elements();
  // Each thread owns some rows of the target and reads all the indices, which keeps their order.
  const double nanoseconds = 3 * NanosecondsToStream(count * inner, target.dtype());
  const int64_t parts = inner < 16 ? 1 : pool_.PartsFor(nanoseconds);
  const int64_t rows_per_part = CeilDiv(length, parts);
  pool_.For(parts, nanoseconds, [&](int64_t begin, int64_t end) {
    const int64_t first = begin * rows_per_part;
    const int64_t stop = std::min(length, end * rows_per_part);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t row = rows[i];
      if (row < first || row >= stop) continue;
      updater.Update(ElementAt(target, row * inner), ElementAt(updates, i * inner), inner);
    }
  });
  return OkStatus();
}

}  // namespace eagerd::cpu
