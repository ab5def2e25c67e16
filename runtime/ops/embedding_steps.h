// The steps of a ShardedEmbedding op that are no op of TensorFlow's. They are in a registry of
// their own, which no client can reach, so each may trust what an earlier one has made.
#pragma once

#include "runtime/ops/registry.h"

namespace eagerd {

// Both plans check the shards' shapes and the ids, and read the frontend attributes.
//   (ids, shard_shapes: N, accumulator_shapes: M, which is N or 0) -> slots, width, totals, rows: N
// Each shard gives or takes a matrix. A slot is the place of a row among those of all the matrices,
// in order, or -1. `totals` has the number of ids that are not padding, and of those rows.
enum PlanOutput { kPlanSlots, kPlanWidth, kPlanTotals, kPlanRows };

// There is a slot for each id, and `rows` lists each shard's distinct ones.
inline constexpr char kPlanEmbeddingUpdate[] = "_PlanEmbeddingUpdate";

// It has `weights` as a last input, and after the others the outputs gains: N, segments: N and
// weights. A shard's matrix is the SegmentSum of its `rows` times its `gains`. That is either its
// distinct rows, or if it is less to send, its part of each sample's sum.
inline constexpr char kPlanEmbeddingLookup[] = "_PlanEmbeddingLookup";

// Each sample's weighted sum. It reads the frontend attributes for quantization.
//   (slots, weights, width, segments: N, matrices: N) -> sums
inline constexpr char kCombineEmbedding[] = "_CombineEmbedding";

// Each row's gradient.
//   (slots, weights, width, rows: N, gradient) -> matrices: N
inline constexpr char kSpreadEmbeddingGradient[] = "_SpreadEmbeddingGradient";

// The leading inputs of those two.
enum StepInput { kStepSlots, kStepWeights, kStepWidth, kStepLists };

const OpRegistry& EmbeddingSteps();

}  // namespace eagerd
