// The CPU device's primitives. Each has a source file of its own.
#pragma once

#include "runtime/cpu/loops.h"
#include "runtime/cpu/thread_pool.h"
#include "runtime/device/stream.h"

namespace eagerd::cpu {

// Work is done when a call returns. Plugins reach the device's resources through this too.
class CpuStream final : public Stream {
 public:
  CpuStream(const Loops& loops, ThreadPool& pool, Allocator& allocator)
      : loops_(loops), pool_(pool), allocator_(allocator) {}

  Status Upload(const void* host, void* device, size_t bytes) override;
  Status Download(const void* device, void* host, size_t bytes) override;
  Status Synchronize() override { return OkStatus(); }
  Status Map(const Expression& expression, ViewSpan inputs, ViewSpan outputs) override;
  Status MapRows(const Expression& expression, RowLayout layout, ViewSpan inputs,
                 ViewSpan outputs) override;
  Status Copy(const View& from, const View& to) override;
  Status Reduce(Reduction reduction, AxisLayout layout, const Tensor& input,
                const Tensor& output) override;
  Status ArgReduce(Reduction reduction, AxisLayout layout, const Tensor& input,
                   const Tensor& output) override;
  Status Scan(Reduction reduction, AxisLayout layout, bool exclusive, bool reverse,
              const Tensor& input, const Tensor& output) override;
  Status Sort(SortOrder order, AxisLayout layout, int64_t count, const Tensor& input,
              const Tensor& output) override;
  Status Gather(GatherLayout layout, const Tensor& table, const Tensor& indices,
                const Tensor& output) override;
  Status Scatter(ScatterMode mode, int64_t length, int64_t inner, const Tensor& indices,
                 const Tensor& updates, const Tensor& target) override;
  void LoopOnHost(int64_t count, double nanoseconds,
                  absl::FunctionRef<void(int64_t, int64_t)> body) override {
    pool_.For(count, nanoseconds, body);
  }

  const Loops& loops() const { return loops_; }
  ThreadPool& pool() const { return pool_; }

  // Uninitialised working space, which counts against the device's memory limit.
  StatusOr<Tensor> Scratch(DType dtype, DimSpan dims) const;

  // Calls run(x, y, out) with the tensors as `dtype`, through converted copies where they are of
  // another. An input that is not valid() stays so.
  using Computation = absl::FunctionRef<Status(const Tensor&, const Tensor&, const Tensor&)>;
  Status ComputeAs(DType dtype, const Tensor& x, const Tensor& y, const Tensor& out,
                   Computation run);
  // `tensor` itself, or a converted copy.
  StatusOr<Tensor> Converted(const Tensor& tensor, DType dtype);

 private:
  Status Convert(const Tensor& from, const Tensor& to);

  const Loops& loops_;
  ThreadPool& pool_;
  Allocator& allocator_;
};

// For ThreadPool: roughly how long it takes to read or write so many elements.
inline double NanosecondsToStream(int64_t count, DType dtype) {
  return 0.025 * static_cast<double>(count) * static_cast<double>(SizeOf(dtype));
}

}  // namespace eagerd::cpu
