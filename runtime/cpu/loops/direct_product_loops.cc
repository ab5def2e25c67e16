// A float32 matrix product that reads its left operand where it lies.
//
// The right operand is taken a block at a time, packed into panels that stay in the second-level
// cache. A tile of the result, some rows by one panel, is summed in registers. Weights mostly come
// from main memory, so the tiles of one block fetch the next block as they go.
#include <algorithm>
#include <array>
#include <utility>

#include "runtime/cpu/loops/vector.h"

namespace eagerd::cpu {
namespace {

constexpr int kTileRows = 6;
// The sums leave a register for each vector of the panel, and one for an element of a row.
constexpr int kPanelVectors = (kVectorRegisters - 1) / (kTileRows + 1);
constexpr int64_t kBlockFloats = 32 << 10;
constexpr int64_t kDeepestBlock = 256;
constexpr int64_t kWidestBlock = 1024;
constexpr size_t kFewestRowsToPack = 4;
constexpr int64_t kLineFloats = 64 / sizeof(float);

struct Stretch {
  int64_t start;  // From the start of a row.
  int64_t length;
};

struct Panel {
  int64_t column;  // Within the block.
  int64_t vectors;
  int64_t last_lanes;  // How much of the last vector is within the matrix.
  float* packed;       // [depth, vectors]
};

struct TileWork {
  const float* a;
  const int64_t* row_starts;
  absl::Span<const Stretch> stretches;
  const Panel* panel;
  float* c;
  int64_t c_stride;
  bool accumulate;
  const float* ahead;  // A cache line to fetch for each step in depth, `ahead_stride` apart.
  int64_t ahead_stride;
};

template <int kRows, int kVectors>
void SumTile(const TileWork& work) {
  Floats sums[kRows][kVectors] = {};
  const float* b = work.panel->packed;
  const float* ahead = work.ahead;
  const int64_t ahead_stride = work.ahead_stride;
  const float* rows[kRows];
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
    rows[i] = work.a + work.row_starts[i];
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; ++j) {
      __builtin_prefetch(work.c + i * work.c_stride + j * kFloatLanes, /*rw=*/1);
    }
  }
  for (const auto [start, length] : work.stretches) {
    for (int64_t k = start; k < start + length; ++k) {
      __builtin_prefetch(ahead, /*rw=*/0, /*locality=*/2);
      ahead += ahead_stride;
      Floats weights[kVectors];
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j, b += kFloatLanes) weights[j] = LoadFloats(b);
#pragma GCC unroll 8
      for (int i = 0; i < kRows; ++i) {
        const Floats x = Repeat(rows[i][k]);
#pragma GCC unroll 4
        for (int j = 0; j < kVectors; ++j) sums[i][j] = MultiplyAdd(x, weights[j], sums[i][j]);
      }
    }
  }
  const FirstLanes last(work.panel->last_lanes);
  const bool accumulate = work.accumulate;
  const int64_t c_stride = work.c_stride;
  float* c = work.c;
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i, c += c_stride) {
#pragma GCC unroll 4
    for (int j = 0; j < kVectors; ++j) {
      float* const to = c + j * kFloatLanes;
      if (j + 1 < kVectors) {
        StoreFloats(to, accumulate ? sums[i][j] + LoadFloats(to) : sums[i][j]);
      } else {
        last.Store(to, accumulate ? sums[i][j] + last.Load(to) : sums[i][j]);
      }
    }
  }
}

// By (rows - 1) * kPanelVectors + vectors - 1.
constexpr auto kTileLoops = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
  return std::array{SumTile<kIndex / kPanelVectors + 1, kIndex % kPanelVectors + 1>...};
}
(std::make_integer_sequence<int, kTileRows * kPanelVectors>());

// Some rows and columns of the right operand. A depth of 0 is no block.
struct Block {
  int64_t row, depth;
  int64_t column, width;
};

class Multiplication {
 public:
  explicit Multiplication(const DirectProduct& product)
      : product_(product),
        k_(static_cast<int64_t>(product.a.run_starts.size()) * product.a.run_length),
        depth_(EvenPart(k_, kDeepestBlock)),
        width_(EvenPart(CeilDiv(product.n, kFloatLanes),
                        std::min(kBlockFloats / depth_, kWidestBlock) / kFloatLanes) *
               kFloatLanes) {}

  void Run() {
    for (Block block = BlockAt(0, 0); block.depth > 0;) {
      const Block next = block.row + block.depth < k_ ? BlockAt(block.row + depth_, block.column)
                                                      : BlockAt(0, block.column + width_);
      Multiply(block, Pack(block), next);
      block = next;
    }
  }

 private:
  static int64_t EvenPart(int64_t size, int64_t most) { return CeilDiv(size, CeilDiv(size, most)); }

  Block BlockAt(int64_t row, int64_t column) const {
    if (column >= product_.n) return {};
    return {row, std::min(depth_, k_ - row), column, std::min(width_, product_.n - column)};
  }

  const float* StartOf(const Block& block) const {
    return product_.b + block.row * product_.b_stride + block.column;
  }

  absl::Span<const Panel> Pack(const Block& block) {
    const int64_t vectors = CeilDiv(block.width, kFloatLanes);
    const absl::Span<Panel> panels(panels_, CeilDiv(vectors, kPanelVectors));
    for (int64_t i = 0, done = 0; i < panels.size(); ++i) {
      const int64_t count = CeilDiv(vectors - done, static_cast<int64_t>(panels.size()) - i);
      const int64_t column = done * kFloatLanes;
      done += count;
      panels[i] = {column, count, std::min(kFloatLanes, block.width - (done - 1) * kFloatLanes),
                   packed_ + column * block.depth};
    }
    const float* row = StartOf(block);
    for (int64_t k = 0; k < block.depth; ++k, row += product_.b_stride) {
      for (const auto [column, count, last_lanes, packed] : panels) {
        const float* const from = row + column;
        float* const to = packed + k * count * kFloatLanes;
        const int64_t last = (count - 1) * kFloatLanes;
#pragma GCC unroll 4
        for (int64_t i = 0; i < (kPanelVectors - 1) * kFloatLanes; i += kFloatLanes) {
          if (i < last) StoreFloats(to + i, LoadFloats(from + i));
        }
        StoreFloats(to + last, FirstLanes(last_lanes).Load(from + last));
      }
    }
    return panels;
  }

  // The parts of each row of the left operand that meet a block.
  absl::Span<const Stretch> StretchesOf(const Block& block) {
    const ScatteredRows& a = product_.a;
    size_t count = 0;
    int64_t run = block.row / a.run_length;
    int64_t skipped = block.row % a.run_length;
    for (int64_t left = block.depth; left > 0; skipped = 0) {
      const int64_t length = std::min(left, a.run_length - skipped);
      stretches_[count++] = {a.run_starts[run++] + skipped, length};
      left -= length;
    }
    return {stretches_, count};
  }

  void Multiply(const Block& block, absl::Span<const Panel> panels, const Block& next) {
    const auto m = static_cast<int64_t>(product_.a.row_starts.size());
    TileWork work = {.a = product_.a.data,
                     .stretches = StretchesOf(block),
                     .c_stride = product_.c_stride,
                     .accumulate = product_.accumulate || block.row > 0};
    // Tiles differ in height by one row at most, since a low one is slow.
    const int64_t tiles = CeilDiv(m, kTileRows);
    const int64_t low = m / tiles;
    // The last tiles do the fetching, each of one column of cache lines.
    int64_t fetched = next.width - tiles * static_cast<int64_t>(panels.size()) * kLineFloats;
    fetched = std::min<int64_t>(fetched, 0);
    for (int64_t tile = 0, row = 0; tile < tiles; ++tile) {
      const int64_t height = low + (tile < m % tiles ? 1 : 0);
      work.row_starts = &product_.a.row_starts[row];
      for (const Panel& panel : panels) {
        const bool fetches = fetched >= 0 && fetched < next.width;
        work.ahead = fetches ? StartOf(next) + fetched : packed_;
        work.ahead_stride = fetches ? product_.b_stride : 0;
        fetched += kLineFloats;
        work.panel = &panel;
        work.c = product_.c + row * product_.c_stride + block.column + panel.column;
        kTileLoops[(height - 1) * kPanelVectors + panel.vectors - 1](work);
      }
      row += height;
    }
  }

  const DirectProduct& product_;
  const int64_t k_;
  const int64_t depth_;  // Of a whole block, as is the next.
  const int64_t width_;
  Stretch stretches_[kDeepestBlock];
  Panel panels_[kWidestBlock / kFloatLanes / kPanelVectors];
  alignas(64) float packed_[kBlockFloats];
};

// Adds kRows rows of the right operand to a row of the result, each times its factor.
template <int kRows>
void AddRows(const DirectProduct& product, const float* factors, const float* b, float* c) {
  const int64_t n = product.n;
  const int64_t stride = product.b_stride;
  Floats x[kRows];
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) x[i] = Repeat(factors[i]);
  for (int64_t column = 0; column < n; column += kFloatLanes) {
    const FirstLanes lanes(std::min(kFloatLanes, n - column));
    Floats sum = {};
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) {
      const float* const weights = b + i * stride + column;
      // The processor is slow to follow so many short streams.
      __builtin_prefetch(weights + 2 * kRows * stride, /*rw=*/0, /*locality=*/2);
      sum = MultiplyAdd(x[i], lanes.Load(weights), sum);
    }
    lanes.Store(c + column, lanes.Load(c + column) + sum);
  }
}

// Reads the right operand once, in its own order.
void MultiplyUnpacked(const DirectProduct& product) {
  constexpr int kRowsAtOnce = 8;
  const ScatteredRows& a = product.a;
  for (size_t row = 0; !product.accumulate && row < a.row_starts.size(); ++row) {
    std::fill_n(product.c + row * product.c_stride, product.n, 0);
  }
  const float* b = product.b;
  for (const int64_t run : a.run_starts) {
    for (int64_t k = 0, step = 0; k < a.run_length; k += step, b += step * product.b_stride) {
      step = k + kRowsAtOnce <= a.run_length ? kRowsAtOnce : 1;
      for (size_t row = 0; row < a.row_starts.size(); ++row) {
        (step > 1 ? AddRows<kRowsAtOnce> : AddRows<1>)(product,
                                                       a.data + a.row_starts[row] + run + k, b,
                                                       product.c + row * product.c_stride);
      }
    }
  }
}

void MultiplyDirectly(const DirectProduct& product) {
  if (product.a.row_starts.size() < kFewestRowsToPack) return MultiplyUnpacked(product);
  // On the stack, the panels need no allocation and stay in this core's cache.
  Multiplication(product).Run();
}

}  // namespace

void InstallDirectProductLoops(Loops& loops) { loops.direct_product = MultiplyDirectly; }

}  // namespace eagerd::cpu
