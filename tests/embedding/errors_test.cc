// Each fault is named, and is found before any shard is updated.
#include "tests/cluster/fixture.h"
#include "tests/embedding/table.h"

namespace eagerd::testing {
namespace {

using ::testing::AllOf;

// Task 0 leads, so the faults of shard 1 are found on another task.
class EmbeddingError : public AnyCluster {
 protected:
  Table NewTable(const Attrs& attrs = {}) {
    Table table(context_, {Cpu(0), Cpu(1), Cpu(2)}, 10, 2, attrs);
    table.attrs[EAGERD_XLA_TABLE_ID] = "users";
    table.AddAccumulators({Cpu(0), Cpu(1), Cpu(2)});
    return table;
  }

  void ExpectToFail(Op op, TF_Code code, const std::string& text) {
    EXPECT_THAT(OutcomeOf(context_, op),
                AllOf(FailsWith(code, text), FailsWith(code, "table 'users'")));
  }

  void ExpectAllToFail(const Table& table, const Batch& batch, TF_Code code,
                       const std::string& text) {
    ExpectToFail(table.Lookup(batch), code, text);
    ExpectToFail(table.Sgd(batch), code, text);
    ExpectToFail(table.Adagrad(batch), code, text);
  }

  Handle OnTask1(const Sizes& dims, int count) {
    return NewVariable(context_, Floats(dims, Reals(count)), Cpu(1));
  }

  const Batch batch_ = Batch::Of(2, {0, 1, 2, 3});
};
INSTANTIATE_TEST_SUITE_P(, EmbeddingError,
                         ::testing::Values(Layout{"eee", false}, Layout{"eee", true},
                                           Layout{"ese", false}),
                         ::testing::PrintToStringParamName());

TEST_P(EmbeddingError, IdOutOfRange) {
  Table table = NewTable();
  for (const int64_t id : {int64_t{10}, int64_t{-1}, (int64_t{1} << 32) + 1, INT64_MIN}) {
    Batch batch = Batch::Of(2, {0, 1, 2, 3, 4, id});
    batch.is_int64 = id != 10;
    ExpectAllToFail(table, batch, TF_INVALID_ARGUMENT,
                    Cat("ids[1,2] is ", id, ", which is neither in [0, 10) nor the pad value"));
  }
  table.Exercise(batch_);
}

TEST_P(EmbeddingError, LimitsCountAfterMerging) {
  // Under mod, partition 1 gets {1, 4} and {1, 7}. Under div, partition 0 gets {1} and {0, 1, 2}.
  const Batch batch = Batch::Of(2, {1, 1, 4, 1, kPad, 1, 7, 0, 7, 2});
  for (const auto& [strategy, partition] : {std::pair("mod", 1), {"div", 0}}) {
    Table table = NewTable({{EAGERD_XLA_SHARDING_STRATEGY, strategy}});
    table.attrs[EAGERD_XLA_MAX_IDS_PER_PARTITION] = "3";
    ExpectAllToFail(
        table, batch, TF_INVALID_ARGUMENT,
        Cat("partition ", partition, " gets 4 ids, but '_xla_max_ids_per_partition' is 3"));
    table.attrs[EAGERD_XLA_MAX_IDS_PER_PARTITION] = "4";
    table.attrs[EAGERD_XLA_MAX_UNIQUE_IDS_PER_PARTITION] = "2";
    ExpectAllToFail(table, batch, TF_INVALID_ARGUMENT,
                    Cat("partition ", partition,
                        " gets 3 unique ids, but '_xla_max_unique_ids_per_partition' is 2"));
    table.attrs[EAGERD_XLA_MAX_UNIQUE_IDS_PER_PARTITION] = "3";
    table.Exercise(batch);
  }
}

TEST_P(EmbeddingError, BadShardOrAccumulator) {
  const Handle unassigned = Op(context_, "VarHandleOp")
                                .Type("dtype", TF_FLOAT)
                                .Shape("shape", {3, 2})
                                .String("shared_name", "unassigned")
                                .On(Cpu(1))
                                .Run();
  const Handle integers = NewVariable(context_, Ints({3, 2}, {1, 2, 3, 4, 5, 6}), Cpu(1));
  struct Case {
    Handle variable;
    TF_Code code;
    const char* as_shard;
    const char* as_accumulator;
  };
  Table table = NewTable();
  for (const Case& bad : std::vector<Case>{
           {unassigned, TF_NOT_FOUND, "shard_1/check", "accumulator_1/check"},
           {integers, TF_INVALID_ARGUMENT, "shard_1/check", "accumulator_1/check"},
           {OnTask1({6}, 6), TF_INVALID_ARGUMENT, "shard 1 must be a matrix, but has shape [6]",
            "accumulator 1 has shape [6], but its shard has shape [3,2]"},
           {OnTask1({3, 3}, 9), TF_INVALID_ARGUMENT,
            "shard 1 has shape [3,3], but the rows of shard 0 have 2", "accumulator 1 has shape"},
           {OnTask1({2, 2}, 4), TF_INVALID_ARGUMENT,
            "shard 0 has 4 rows, but either strategy gives it 3 of the 9",
            "accumulator 1 has shape"}}) {
    Table damaged = table;
    damaged.accumulators[1] = bad.variable;
    ExpectToFail(damaged.Adagrad(batch_), bad.code, bad.as_accumulator);
    damaged = table;
    damaged.shards[1] = bad.variable;
    ExpectAllToFail(damaged, batch_, bad.code, bad.as_shard);
  }
  table.Exercise(batch_);
}

TEST_P(EmbeddingError, AdagradWithAVariableTwice) {
  Table table = NewTable();
  Table damaged = table;
  damaged.shards[2] = table.shards[1];
  ExpectToFail(damaged.Adagrad(batch_), TF_INVALID_ARGUMENT,
               "shard 1 and shard 2 are the same variable");
  damaged = table;
  damaged.accumulators[0] = table.shards[0];
  ExpectToFail(damaged.Adagrad(batch_), TF_INVALID_ARGUMENT,
               "shard 0 and accumulator 0 are the same variable");
  table.ExpectAsModelled();
}

TEST_P(EmbeddingError, InputOfAnotherShape) {
  const Table table = NewTable();
  const std::vector<Handle> good = {batch_.Ids(), batch_.Weights(), table.Gradient(batch_),
                                    Scalar(1), Scalar(1)};
  for (const auto& [input, value, text] : std::vector<std::tuple<int, Handle, std::string>>{
           {0, Ints({4}, {0, 1, 2, 3}), "input 'ids'"},
           {1, Floats({2, 1}, {1, 1}), "input 'weights'"},
           {2, Floats({2}, {1, 1}), "input 'gradient'"},
           {2, Floats({1, 2}, {1, 1}), "but the batch has 2 samples"},
           {2, Floats({2, 1}, {1, 1}), "but the table's rows have 2 elements"},
           {3, Floats({2}, {1, 1}), "input 'learning_rate'"},
           {4, Floats({2}, {1, 1}), "input 'epsilon'"}}) {
    std::vector<Handle> inputs = good;
    inputs[input] = value;
    Op op(context_, "ShardedEmbeddingApplyAdagrad", inputs);
    op.InputList(table.shards).InputList(table.accumulators).String(EAGERD_XLA_TABLE_ID, "users");
    ExpectToFail(std::move(op), TF_INVALID_ARGUMENT, text);
  }
  table.ExpectAsModelled();
}

using EmbeddingWithStockTask = AnyCluster;
INSTANTIATE_TEST_SUITE_P(, EmbeddingWithStockTask, ::testing::Values(Layout{"se", false}),
                         ::testing::PrintToStringParamName());

TEST_P(EmbeddingWithStockTask, NeedsAnEagerdWorkerToLead) {
  const Context only_stock = NewContext({.workers = {addresses_[0]}});
  const Table table(only_stock.get(), {Cpu(0)}, 4, 2);
  const Batch batch = Batch::Of(1, {0, 1});
  EXPECT_THAT(table.Lookup(batch).Try(),
              FailsWith(TF_NOT_FOUND, "ShardedEmbeddingLookup needs an eagerd worker"));
  FunctionText("find")
      .Arg("ids", "INT32")
      .Arg("weights", "FLOAT")
      .Arg("shard", "RESOURCE")
      .Node("find", "ShardedEmbeddingLookup", {"ids", "weights", "shard"})
      .Result("FLOAT", "find:output:0")
      .AddTo(only_stock.get());
  EXPECT_THAT(Op(only_stock.get(), "find", {batch.Ids(), batch.Weights(), table.shards[0]}).Try(),
              FailsWith(TF_NOT_FOUND, "ShardedEmbeddingLookup needs an eagerd worker"));
}

using EmbeddingFault = ThreeDaemons;

TEST_F(EmbeddingFault, ALostShardFailsAnUpdateBeforeItBegins) {
  const ScopedEnvironment no_resuming("EAGERD_RESUME_TIMEOUT", "0");
  Table table(Connect(2), {Cpu(0), Cpu(1)}, 4, 2);
  const Batch batch = Batch::Of(1, {0, 1});
  table.Exercise(batch);
  Kill(*workers_[1]);
  EXPECT_THAT(table.Sgd(batch).Try(), FailsWith(TF_UNAVAILABLE, workers_[1]->address()));
  table.shards.pop_back();
  table.accumulators.pop_back();
  table.ExpectAsModelled();
}

}  // namespace
}  // namespace eagerd::testing
