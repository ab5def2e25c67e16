/* Trains a recommender whose two embedding tables are sharded over two workers. The whole loop is
 * one function on the first worker. This program only feeds it batches and receives each loss.
 *
 *   train_recommender FIRST_WORKER_ADDRESS,SECOND_WORKER_ADDRESS
 *
 * The data is generated: each user likes the items of one genre. From the items that a user has
 * seen, the model tells whether the user will like a candidate. It is never shown a genre.
 */
#include <stdio.h>
#include <stdlib.h>

#include "eagerd/eagerd.h"
#include "function.h"

enum { kItems = 2001, kGenres = 4, kWidth = 16, kShards = 2 };
enum { kBatch = 256, kHistory = 8, kSteps = 300, kStepsPerReport = 50 };
enum { kPadding = INT32_MAX }; /* The default of EAGERD_XLA_PAD_VALUE. */
static const float kLearningRate = 0.3f, kEpsilon = 1e-7f, kRequiredLoss = 0.2f;

/* A table is its shards, and then their accumulators. */
enum { kTableVariables = 2 * kShards };
/* What the loop carries. */
enum {
  kStep,
  kHistoryTable,
  kCandidateTable = kHistoryTable + kTableVariables,
  kStateSize = kCandidateTable + kTableVariables
};

/* ---- The worker's side ---- */

typedef struct {
  const char* table_name;
  const TF_Output* table;
  TF_Output ids, weights;
} Feature;

static void take_state(TF_Output state[kStateSize]) {
  for (int i = 0; i < kStateSize; ++i) state[i] = argument(i == kStep ? TF_INT32 : TF_RESOURCE);
}

static TF_Output literal(Tensor value) { return constant(fetch(value)); }

static TF_Output receive(const char* key, TF_DataType dtype, int columns) {
  Draft draft = with_text(new_draft("XlaRecvFromHost", NULL, 0), "key", key);
  TF_SetAttrType(draft, "Toutput", dtype);
  TF_SetAttrShape(draft, "shape", (int64_t[]){kBatch, columns}, 2);
  return finish_node(draft);
}

static TF_Output look_up(Feature feature) {
  Draft draft = DRAFT("ShardedEmbeddingLookup", feature.ids, feature.weights);
  TF_AddInputList(draft, feature.table, kShards);
  return finish_node(with_text(draft, EAGERD_XLA_TABLE_ID, feature.table_name));
}

static TF_Output update(Feature feature, TF_Output gradient) {
  Draft draft = DRAFT("ShardedEmbeddingApplyAdagrad", feature.ids, feature.weights, gradient,
                      literal(float_scalar(kLearningRate)), literal(float_scalar(kEpsilon)));
  TF_AddInputList(draft, feature.table, kShards);
  TF_AddInputList(draft, feature.table + kShards, kShards);
  return finish_node(with_text(draft, EAGERD_XLA_TABLE_ID, feature.table_name));
}

/* Logistic regression on the dot product of the two embeddings. */
static void define_step(void) {
  TF_Output state[kStateSize];
  begin_function();
  take_state(state);
  const TF_Output labels = receive("labels", TF_FLOAT, 1);
  const Feature history = {"history", state + kHistoryTable, receive("history", TF_INT32, kHistory),
                           receive("history_weights", TF_FLOAT, kHistory)};
  const Feature candidate = {"candidates", state + kCandidateTable,
                             receive("candidates", TF_INT32, 1), NODE("OnesLike", labels)};

  const TF_Output user = look_up(history), item = look_up(candidate);
  Draft dot = DRAFT("Sum", NODE("Mul", user, item), literal(int_scalar(1)));
  TF_SetAttrBool(dot, "keep_dims", true);
  const TF_Output logits = finish_node(dot);
  const TF_Output losses = NODE("Sub", NODE("Softplus", logits), NODE("Mul", labels, logits));
  const TF_Output loss = NODE("Mean", losses, literal(INTS(0, 1)));
  const TF_Output d_logits = NODE("Sub", NODE("Sigmoid", logits), labels);

  const TF_Output effects[] = {finish_node(with_text(DRAFT("XlaSendToHost", loss), "key", "loss")),
                               update(history, NODE("Mul", d_logits, item)),
                               update(candidate, NODE("Mul", d_logits, user))};
  state[kStep] = NODE("AddV2", state[kStep], literal(int_scalar(1)));
  end_function("step", state, kStateSize, effects, 3);
}

static void define_training(void) {
  define_step();

  TF_Output state[kStateSize];
  begin_function();
  take_state(state);
  const TF_Output goes_on = NODE("Less", state[kStep], literal(int_scalar(kSteps)));
  end_function("goes_on", &goes_on, 1, NULL, 0);

  begin_function();
  take_state(state);
  Draft loop = new_draft("While", NULL, 0);
  TF_AddInputList(loop, state, kStateSize);
  TF_SetAttrFuncName(loop, "cond", "goes_on", sizeof("goes_on") - 1);
  TF_SetAttrFuncName(loop, "body", "step", sizeof("step") - 1);
  const TF_Output steps = finish_node(loop);
  end_function("train", &steps, 1, NULL, 0);
}

/* Shard i is made on task i, and never leaves it. It has the items whose id is i modulo kShards. */
static void make_table(Tensor table[kTableVariables], int seed) {
  for (int shard = 0; shard < kShards; ++shard) {
    use_task(shard);
    Tensor shape = INTS(kItems / kShards + (shard < kItems % kShards), kWidth);
    Tensor noise = RUN("StatelessRandomNormal", shape, INTS(seed, shard));
    table[shard] = new_variable(RUN("Mul", noise, float_scalar(0.1f)));
    table[kShards + shard] = new_variable(RUN("Fill", shape, float_scalar(0.01f)));
  }
}

/* ---- This program's side ---- */

static int random_below(int limit) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (int)((state >> 33) % (uint64_t)limit);
}

static int32_t random_item_of(int genre) {
  const int first = genre * kItems / kGenres;
  return first + random_below((genre + 1) * kItems / kGenres - first);
}

static void send_matrix(EAGERD_Host* host, const char* key, TF_DataType dtype, int columns,
                        const void* data, TF_Status* status) {
  TF_Tensor* tensor = fetch(from_array(dtype, 2, (int64_t[]){kBatch, columns}, data));
  EAGERD_HostSend(host, key, tensor, EAGERD_NO_TIMEOUT, status);
  if (TF_GetCode(status) != TF_OK) fail("EAGERD_HostSend", TF_Message(status));
  TF_DeleteTensor(tensor);
}

static void send_batch(EAGERD_Host* host, TF_Status* status) {
  int32_t history[kBatch][kHistory], candidates[kBatch];
  float weights[kBatch][kHistory], labels[kBatch];
  for (int user = 0; user < kBatch; ++user) {
    const int genre = random_below(kGenres), seen = 1 + random_below(kHistory);
    for (int i = 0; i < kHistory; ++i) {
      history[user][i] = i < seen ? random_item_of(genre) : kPadding;
      weights[user][i] = 1.0f / (float)seen; /* So the lookup gives the mean. */
    }
    const bool likes = random_below(2);
    labels[user] = likes;
    candidates[user] =
        random_item_of(likes ? genre : (genre + 1 + random_below(kGenres - 1)) % kGenres);
  }
  send_matrix(host, "labels", TF_FLOAT, 1, labels, status);
  send_matrix(host, "history", TF_INT32, kHistory, history, status);
  send_matrix(host, "history_weights", TF_FLOAT, kHistory, weights, status);
  send_matrix(host, "candidates", TF_INT32, 1, candidates, status);
  release_temporaries();
}

static float receive_loss(EAGERD_Host* host, TF_Status* status) {
  TF_Tensor* tensor = EAGERD_HostReceive(host, "loss", EAGERD_NO_TIMEOUT, status);
  if (TF_GetCode(status) != TF_OK) fail("EAGERD_HostReceive", TF_Message(status));
  const float loss = *(const float*)TF_TensorData(tensor);
  TF_DeleteTensor(tensor);
  return loss;
}

/* Stays one batch ahead, so that the worker need not wait. Returns the last mean loss. */
static float feed_training(void) {
  TF_Status* status = TF_NewStatus();
  EAGERD_Host* host = EAGERD_NewContextHost(current_context(), status);
  if (TF_GetCode(status) != TF_OK) fail("EAGERD_NewContextHost", TF_Message(status));
  const double start = seconds_now();
  float sum = 0, mean = 0;
  send_batch(host, status);
  for (int step = 1; step <= kSteps; ++step) {
    if (step < kSteps) send_batch(host, status);
    sum += receive_loss(host, status);
    if (step % kStepsPerReport != 0) continue;
    mean = sum / kStepsPerReport;
    sum = 0;
    printf("step %d/%d  %.2f s  loss %.3f\n", step, kSteps, seconds_now() - start, mean);
    fflush(stdout);
  }
  EAGERD_DeleteHost(host);
  TF_DeleteStatus(status);
  return mean;
}

int main(int argc, char** argv) {
  if (argc != 2) fail("usage", "train_recommender FIRST_WORKER_ADDRESS,SECOND_WORKER_ADDRESS");
  /* In an async context, the call of "train" returns at once. */
  open_context(argv[1], /*async=*/true);
  define_training();
  Tensor state[kStateSize + 1] = {[kStep] = int_scalar(0), [kStateSize] = NULL};
  make_table(state + kHistoryTable, 1);
  make_table(state + kCandidateTable, 2);

  use_task(0);
  Tensor steps = keep(run(new_op("train", state)));
  const float loss = feed_training();
  TF_DeleteTensor(fetch(steps)); /* Waits for the last update. */

  TFE_DeleteTensorHandle(steps);
  for (int i = kHistoryTable; i < kStateSize; ++i) TFE_DeleteTensorHandle(state[i]);
  close_context();
  if (!(loss < kRequiredLoss)) fail("training", "the loss is not below 0.2");
  return EXIT_SUCCESS;
}
