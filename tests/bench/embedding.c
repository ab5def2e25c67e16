/* Lookups in, and updates of, a table that is sharded over two workers. Every result is checked.
 * embedding_client.py does the same lookups with TensorFlow.
 *
 *   embedding FIRST_WORKER_ADDRESS,SECOND_WORKER_ADDRESS ROWS
 */
#include <stdlib.h>

#include "measure.h"

enum { kShards = 2, kWidth = 64, kBatch = 4096, kPerSample = 20, kIds = kBatch * kPerSample };
enum { kPeriod = 1021, kSamples = 21 };
enum { kLeastRows = 10000 }; /* With fewer, updates pile up beyond what float32 holds exactly. */

static int rows;
static Tensor shards[kShards];
static float* offsets; /* Element c of row r of the table is offsets[r] + c. */
static int32_t ids[kIds];
static float weights[kIds];

static Tensor as_floats(Tensor x) { return run(with_type(OP("Cast", x), "DstT", TF_FLOAT)); }

static Tensor range(int first, int limit, int step) {
  return RUN("Range", int_scalar(first), int_scalar(limit), int_scalar(step));
}

static void make_table(void) {
  offsets = malloc(rows * sizeof(float));
  for (int row = 0; row < rows; ++row) offsets[row] = (float)(row % kPeriod);
  for (int shard = 0; shard < kShards; ++shard) {
    use_task(shard);
    Tensor column = as_floats(RUN("FloorMod", range(shard, rows, kShards), int_scalar(kPeriod)));
    shards[shard] = new_variable(
        RUN("AddV2", RUN("Reshape", column, INTS(-1, 1)), as_floats(range(0, kWidth, 1))));
  }
  release_temporaries();
  use_task(0);
}

/* Uniform ids, of which few repeat, and weights that keep the arithmetic exact. */
static void draw_batch(void) {
  static uint64_t state = 1;
  for (int i = 0; i < kIds; ++i) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    ids[i] = (int32_t)((state >> 33) % (uint64_t)rows);
    weights[i] = (float)(1 + (state >> 20) % 3);
  }
}

static Tensor batch_of(TF_DataType dtype, const void* data) {
  return from_array(dtype, 2, (int64_t[]){kBatch, kPerSample}, data);
}

static double lookup(int seed) {
  (void)seed;
  draw_batch();
  Tensor id_tensor = batch_of(TF_INT32, ids), weight_tensor = batch_of(TF_FLOAT, weights);
  const double began = seconds_now();
  TF_Tensor* result = fetch(run(
      with_input_list(OP("ShardedEmbeddingLookup", id_tensor, weight_tensor), shards, kShards)));
  const double seconds = seconds_now() - began;

  const float* sums = TF_TensorData(result);
  for (int sample = 0; sample < kBatch; ++sample) {
    float offset = 0, slope = 0;
    for (int i = sample * kPerSample; i < (sample + 1) * kPerSample; ++i) {
      offset += weights[i] * offsets[ids[i]];
      slope += weights[i];
    }
    for (int column = 0; column < kWidth; ++column) {
      expect(*sums++ == offset + slope * (float)column, "lookup");
    }
  }
  TF_DeleteTensor(result);
  return seconds;
}

/* A sync context waits for it. The lookups after it check what it has done. */
static double update(int seed) {
  (void)seed;
  draw_batch();
  Tensor gradient = ready_on_worker(RUN("Fill", INTS(kBatch, kWidth), float_scalar(1)));
  TFE_Op* op = OP("ShardedEmbeddingApplySgd", batch_of(TF_INT32, ids), batch_of(TF_FLOAT, weights),
                  gradient, float_scalar(1));
  const double began = seconds_now();
  apply(with_input_list(op, shards, kShards));
  const double seconds = seconds_now() - began;
  for (int i = 0; i < kIds; ++i) offsets[ids[i]] -= weights[i];
  return seconds;
}

int main(int argc, char** argv) {
  rows = argc == 3 ? (int)strtol(argv[2], NULL, 10) : 0;
  if (rows < kLeastRows) fail("usage", "see the top of embedding.c");
  start(argv[1], /*async=*/false);
  make_table();
  report("update", kSamples, update);
  report("lookup", kSamples, lookup);
  for (int shard = 0; shard < kShards; ++shard) TFE_DeleteTensorHandle(shards[shard]);
  free(offsets);
  finish();
  return EXIT_SUCCESS;
}
