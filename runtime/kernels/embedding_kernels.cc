// The host works on the shards' rows where they are. Other devices join them into one matrix, for
// the primitives.
#include <algorithm>

#include "runtime/device/kernel_registry.h"
#include "runtime/kernels/add_scaled.h"
#include "runtime/kernels/embedding_plan.h"
#include "runtime/kernels/row_indices.h"
#include "runtime/ops/embedding_steps.h"
#include "runtime/ops/frontend_attributes.h"

namespace eagerd {
namespace {

int NumShards(const KernelContext& context) { return context.attr<int64_t>("N"); }

// What the plan has made of the batch. `parts` are the shards' matrices.
struct Batch {
  Batch(const KernelContext& context, const Tensors& parts)
      : slots(context.input(kStepSlots)),
        weights(context.input(kStepWeights)),
        samples(slots.shape().dim(0)),
        per_sample(slots.shape().dim(1)),
        width(context.input(kStepWidth).IntAt(0)) {
    for (const Tensor& part : parts) rows += part.shape().dim(0);
  }

  double Nanoseconds() const { return NanosecondsToAddRows(slots.num_elements(), width); }

  const Tensor& slots;
  const Tensor& weights;
  int64_t samples;
  int64_t per_sample;
  int64_t width;
  int64_t rows = 0;
};

// The address of each row of the host matrices `parts`. It is a tensor, so that its memory counts.
StatusOr<Tensor> AddressRows(const KernelContext& context, const Batch& batch,
                             const Tensors& parts) {
  static_assert(sizeof(float*) <= sizeof(int64_t));
  EAGERD_ASSIGN_OR_RETURN(Tensor addresses, context.AllocateOnHost(DType::kInt64, {batch.rows}));
  float** next = addresses.elements<float*>().data();
  for (const Tensor& part : parts) {
    float* const first = part.elements<float>().data();
    for (int64_t row = 0; row < part.shape().dim(0); ++row) *next++ = first + row * batch.width;
  }
  return addresses;
}

// Calls visit(part, the same rows of `whole`).
template <typename Visit>
Status ForEachPart(const Tensors& parts, const Tensor& whole, Visit visit) {
  int64_t first = 0;
  for (const Tensor& part : parts) {
    EAGERD_RETURN_IF_ERROR(visit(part, View(whole).Slice(0, first, part.shape().dim(0))));
    first += part.shape().dim(0);
  }
  return OkStatus();
}

StatusOr<Tensor> Quantized(const KernelContext& context, const Tensor& values,
                           const Quantization& grid) {
  const double low = grid.low;
  const double high = grid.high;
  const double step = (grid.high - grid.low) / static_cast<float>(grid.num_buckets - 1);
  EAGERD_ASSIGN_OR_RETURN(Tensor result, context.Allocate(values.dtype(), values.shape().dims()));
  EAGERD_RETURN_IF_ERROR(context.Map(result, {values}, [&](Value x) {
    return low + step * Floor((Min(Max(x, low), high) - low) / step + 0.5);
  }));
  return result;
}

Status CombineOnHost(const KernelContext& context, const Batch& batch, const Tensors& parts) {
  EAGERD_ASSIGN_OR_RETURN(const Tensor addresses, AddressRows(context, batch, parts));
  const auto rows = addresses.elements<float*>();
  const auto slots = batch.slots.elements<const int64_t>();
  const auto weights = batch.weights.elements<const float>();
  context.stream().LoopOnHost(batch.samples, batch.Nanoseconds(), [&](int64_t begin, int64_t end) {
    for (int64_t sample = begin; sample < end; ++sample) {
      float* const sum = context.output(0).elements<float>().data() + sample * batch.width;
      std::fill_n(sum, batch.width, 0.0F);
      for (int64_t i = sample * batch.per_sample; i < (sample + 1) * batch.per_sample; ++i) {
        if (slots[i] >= 0) AddScaled(weights[i], rows[slots[i]], sum, batch.width);
      }
    }
  });
  return OkStatus();
}

Status CombineOnDevice(const KernelContext& context, const Batch& batch, const Tensors& parts) {
  Stream& stream = context.stream();
  Tensor rows = parts.front();
  if (parts.size() > 1) {
    EAGERD_ASSIGN_OR_RETURN(rows, context.Allocate(DType::kFloat32, {batch.rows, batch.width}));
    EAGERD_RETURN_IF_ERROR(ForEachPart(parts, rows, [&](const View& part, const View& place) {
      return stream.Copy(part, place);
    }));
  }
  EAGERD_ASSIGN_OR_RETURN(const Tensor terms, TakeRows(context, rows, batch.slots));
  const Dims column = {batch.slots.num_elements(), 1};
  EAGERD_RETURN_IF_ERROR(context.Map(
      terms, {terms, View(batch.weights, column), View(batch.slots, column)},
      [](Value term, Value weight, Value slot) { return Select(slot < 0, 0, weight * term); }));
  return stream.Reduce(Reduction::kSum, {batch.samples, batch.per_sample, batch.width}, terms,
                       context.output(0));
}

Status Combine(KernelContext& context) {
  const std::optional<Quantization> grid = FrontendAttributes::Of(context.op()).quantization;
  Tensors parts;
  for (int shard = 0; shard < NumShards(context); ++shard) {
    Tensor& part = parts.emplace_back(context.input(kStepLists + NumShards(context) + shard));
    if (!grid) continue;
    EAGERD_ASSIGN_OR_RETURN(part, Quantized(context, part, *grid));
  }
  const Batch batch(context, parts);
  if (batch.rows == 0) return context.FillZero(context.output(0));
  return (context.device().is_host() ? CombineOnHost : CombineOnDevice)(context, batch, parts);
}

// Each thread owns some rows and reads all the slots, so a row's terms keep their order.
Status SpreadOnHost(const KernelContext& context, const Batch& batch, const Tensor& gradient,
                    const Tensors& parts) {
  EAGERD_ASSIGN_OR_RETURN(const Tensor addresses, AddressRows(context, batch, parts));
  const auto rows = addresses.elements<float*>();
  const auto slots = batch.slots.elements<const int64_t>();
  const auto weights = batch.weights.elements<const float>();
  context.stream().LoopOnHost(batch.rows, batch.Nanoseconds(), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) std::fill_n(rows[row], batch.width, 0.0F);
    for (int64_t sample = 0; sample < batch.samples; ++sample) {
      const float* const term = gradient.elements<float>().data() + sample * batch.width;
      for (int64_t i = sample * batch.per_sample; i < (sample + 1) * batch.per_sample; ++i) {
        if (slots[i] >= begin && slots[i] < end) {
          AddScaled(weights[i], term, rows[slots[i]], batch.width);
        }
      }
    }
  });
  return OkStatus();
}

Status SpreadOnDevice(const KernelContext& context, const Batch& batch, const Tensor& gradient,
                      const Tensors& parts) {
  Stream& stream = context.stream();
  EAGERD_ASSIGN_OR_RETURN(
      const Tensor terms,
      context.Allocate(DType::kFloat32, {batch.samples, batch.per_sample, batch.width}));
  EAGERD_RETURN_IF_ERROR(context.Map(terms,
                                     {View(batch.weights, {batch.samples, batch.per_sample, 1}),
                                      View(gradient, {batch.samples, 1, batch.width})},
                                     [](Value weight, Value term) { return weight * term; }));
  Tensor sums = parts.front();
  if (parts.size() > 1) {
    EAGERD_ASSIGN_OR_RETURN(sums, context.Allocate(DType::kFloat32, {batch.rows, batch.width}));
  }
  EAGERD_RETURN_IF_ERROR(context.FillZero(sums));
  // It skips the slots of padding.
  EAGERD_RETURN_IF_ERROR(
      stream.Scatter(ScatterMode::kAdd, batch.rows, batch.width, batch.slots, terms, sums));
  if (parts.size() == 1) return OkStatus();
  return ForEachPart(parts, sums,
                     [&](const View& part, const View& place) { return stream.Copy(place, part); });
}

Status Spread(KernelContext& context) {
  Tensors parts;
  for (int shard = 0; shard < NumShards(context); ++shard) parts.push_back(context.output(shard));
  return (context.device().is_host() ? SpreadOnHost : SpreadOnDevice)(
      context, Batch(context, parts), context.input(kStepLists + NumShards(context)), parts);
}

}  // namespace

void RegisterEmbeddingKernels(KernelRegistry& kernels) {
  for (const char* op :
       {"ShardedEmbeddingLookup", "ShardedEmbeddingApplySgd", "ShardedEmbeddingApplyAdagrad"}) {
    kernels.Add(op);
  }
  kernels.Add(kPlanEmbeddingLookup, PlanEmbeddingLookup).SetsOwnOutputs().HostOnly();
  kernels.Add(kPlanEmbeddingUpdate, PlanEmbeddingUpdate).SetsOwnOutputs().HostOnly();
  kernels.Add(kCombineEmbedding, Combine);
  kernels.Add(kSpreadEmbeddingGradient, Spread);
}

}  // namespace eagerd
