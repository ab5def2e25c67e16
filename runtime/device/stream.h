// The primitives that every device implements, and that ops are lowered onto.
#pragma once

#include "absl/functional/function_ref.h"
#include "runtime/device/expression.h"
#include "runtime/device/view.h"

namespace eagerd {

// A dense tensor seen as [outer, length, inner], to work along the middle axis.
struct AxisLayout {
  static AxisLayout Of(const Shape& shape, int axis) {
    return {shape.Product(0, axis), shape.dim(axis), shape.Product(axis + 1, shape.rank())};
  }

  int64_t outer;
  int64_t length;
  int64_t inner;
};

// An array whose last `row_rank` axes make up a row.
struct RowLayout {
  DimSpan dims;
  int row_rank;
};

// table: [batch, outer, length, inner]; indices: [batch, count]; result: [batch, outer, count,
// inner].
struct GatherLayout {
  int64_t batch;
  int64_t outer;
  int64_t length;
  int64_t count;
  int64_t inner;
};

enum class SortOrder { kAscending, kDescending };

enum class ScatterMode { kAssign, kAdd, kSub, kMul, kMax, kMin };

// A device's queue of work. Work runs in the order of the calls, perhaps after they return. A
// buffer may be dropped as soon as its last use is queued. Thread-safe.
//
// Arguments are vetted, lie in this device's memory, and may be empty. Tensor arguments are dense,
// and only their layout argument says how to index them. Strings, which only the CPU holds, can be
// copied, gathered and scattered by assignment.
class Stream {
 public:
  virtual ~Stream() = default;

  // The host memory may be reused on return.
  virtual Status Upload(const void* host, void* device, size_t bytes) = 0;
  // Waits for the bytes.
  virtual Status Download(const void* device, void* host, size_t bytes) = 0;
  // Copies from the memory of `peer`, a stream of the same platform, after the work that it has
  // queued. `from` may be dropped on return. False, with nothing done, if there is no direct way.
  virtual StatusOr<bool> CopyFromPeer(Stream& /*peer*/, const void* /*from*/, void* /*to*/,
                                      size_t /*bytes*/) {
    return false;
  }
  // Waits for all queued work.
  virtual Status Synchronize() = 0;

  // Runs `expression` for each element of the outputs, to whose dims the inputs are broadcast.
  // An output may be the very same view as an input, but must not overlap one otherwise.
  virtual Status Map(const Expression& expression, ViewSpan inputs, ViewSpan outputs) = 0;

  // As Map over `layout.dims`, for an expression that may use Column and ReduceRow. Rows are not
  // empty. An output may have 1 for each of the row's axes instead, if its value is the same all
  // along a row: it is made of reductions, constants and inputs that are broadcast along the row.
  virtual Status MapRows(const Expression& expression, RowLayout layout, ViewSpan inputs,
                         ViewSpan outputs) = 0;

  // Copies bits, broadcasting `from` to the dims of `to`. The two do not overlap.
  virtual Status Copy(const View& from, const View& to) = 0;

  // output: [outer, inner], of the input's dtype or its compute type. A length of 0 gives the
  // identity: 0, 1, the lowest or the highest value, which for floats are infinite.
  virtual Status Reduce(Reduction reduction, AxisLayout layout, const Tensor& input,
                        const Tensor& output) = 0;

  // For kMax or kMin and a length above 0: the first position of the extreme, as int64
  // [outer, inner]. NaNs never win; if there is nothing else, the result is 0.
  virtual Status ArgReduce(Reduction reduction, AxisLayout layout, const Tensor& input,
                           const Tensor& output) = 0;

  // Running kSum or kProd along the axis.
  virtual Status Scan(Reduction reduction, AxisLayout layout, bool exclusive, bool reverse,
                      const Tensor& input, const Tensor& output) = 0;

  // The positions along the axis of the `count` elements that come first in `order`, as int64
  // [outer, count, inner]. For real types. Equal elements keep their order; the two zeros
  // are equal, and NaNs are equal and greater than any number.
  virtual Status Sort(SortOrder order, AxisLayout layout, int64_t count, const Tensor& input,
                      const Tensor& output) = 0;

  // Indices are int32 or int64. One that is out of range gives zeros.
  virtual Status Gather(GatherLayout layout, const Tensor& table, const Tensor& indices,
                        const Tensor& output) = 0;

  // Combines row i of updates [count, inner] into row indices[i] of target [length, inner], with
  // the result of doing so in order of i. An index that is out of range is skipped.
  virtual Status Scatter(ScatterMode mode, int64_t length, int64_t inner, const Tensor& indices,
                         const Tensor& updates, const Tensor& target) = 0;

  // For a kernel's own loop over host memory: calls body(begin, end) on ranges that cover
  // [0, count), perhaps on several threads, and waits. `nanoseconds` is roughly what all of it
  // takes on one. The body must not throw.
  virtual void LoopOnHost(int64_t count, double /*nanoseconds*/,
                          absl::FunctionRef<void(int64_t, int64_t)> body) {
    body(0, count);
  }
};

}  // namespace eagerd
