// Shards on a mix of tasks and devices. On the double of the driver, and on hardware.
#include "tests/cluster/fixture.h"
#include "tests/embedding/table.h"

namespace eagerd::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::IsSupersetOf;

std::string Gpu(int task) { return Cat("/job:worker/replica:0/task:", task, "/device:GPU:0"); }

class OnGpus : public ::testing::Test {
 protected:
  const WorkerProcess first_{{"--gpu-memory-limit=256MiB"}};
  const WorkerProcess second_{{"--gpu-memory-limit=256MiB"}};
  const Context owner_ = NewContext({.workers = {first_.address(), second_.address()}});
  TFE_Context* const context_ = owner_.get();
};

TEST_F(OnGpus, MatchTheModel) {
  int seed = 0;
  for (const Strings& devices : std::vector<Strings>{{Gpu(0)}, {Cpu(0), Gpu(0), Gpu(1), Cpu(1)}}) {
    for (const std::string& device : {Gpu(0), Cpu(0), Gpu(1)}) {
      SCOPED_TRACE(++seed);
      Table(context_, devices, 23, 8, {{EAGERD_XLA_SHARDING_STRATEGY, seed % 2 ? "div" : "mod"}})
          .Exercise(Batch::Random(seed, 9, 5, 23), device);
    }
  }
  // With so many ids in a sample, the shards send sums.
  Table(context_, {Gpu(0), Cpu(0), Gpu(1)}, 300, 8).Exercise(Batch::Random(1, 2, 100, 300), Gpu(0));
  for (const Batch& batch : {Batch::Of(2, {kPad, kPad}), Batch::Of(2, {1, 1}),
                             Batch::Random(1, 0, 2, 2), Batch::Random(1, 2, 0, 2)}) {
    Table(context_, {Gpu(0), Gpu(1), Gpu(0)}, 2, 8).Exercise(batch);
  }
}

TEST_F(OnGpus, EachStepRunsOnItsOwnDevice) {
  Table table(context_, {Cpu(0), Gpu(0), Gpu(1)}, 9, 8, {{EAGERD_XLA_TABLE_ID, "t"}});
  const Batch batch = Batch::Random(1, 9, 5, 9);
  TFE_ContextEnableRunMetadata(context_);
  table.Exercise(batch, Gpu(0));
  auto trace = TakeTrace(context_);
  EXPECT_THAT(trace[Cpu(0)], IsSupersetOf({"t/plan", "t/shard_0/gather", "t/accumulator_0/step"}));
  EXPECT_THAT(trace[Gpu(0)],
              IsSupersetOf({"t/shard_1/gather", "t/shard_1/sum", "t/combine", "t/spread",
                            "t/accumulator_1/step", "t/shard_1/update"}));
  EXPECT_THAT(trace[Gpu(1)], Contains(EndsWith("t/accumulator_2/step")));

  for (const char* type : {EAGERD_XLA_COMPUTE_TYPE_HOST, EAGERD_XLA_COMPUTE_TYPE_SPARSE}) {
    table.attrs[EAGERD_XLA_COMPUTE_TYPE] = type;
    table.Lookup(batch).On(Gpu(0)).Run();
    table.Adagrad(batch).On(Gpu(0)).Run();
    trace = TakeTrace(context_);
    EXPECT_THAT(trace[Cpu(0)], IsSupersetOf({"t/combine", "t/spread"})) << type;
    EXPECT_THAT(trace[Gpu(0)], IsSupersetOf({"t/shard_1/gather", "t/accumulator_1/step"})) << type;
  }
}

TEST_F(OnGpus, Quantize) {
  const Handle shard = NewVariable(context_, Floats({2, 2}, {-7, 0.24F, 0.25F, 9}), Gpu(0));
  const Batch batch = Batch::Of(2, {0, kPad, 1, 1});
  Op lookup(context_, "ShardedEmbeddingLookup", {batch.Ids(), batch.Weights()});
  lookup.InputList({shard})
      .String(EAGERD_XLA_QUANTIZATION_LOW_VALUE, "-1")
      .String(EAGERD_XLA_QUANTIZATION_HIGH_VALUE, "1")
      .String(EAGERD_XLA_QUANTIZATION_NUM_BUCKETS_VALUE, "5");
  EXPECT_THAT(Read(lookup.Run()), ElementsAre(-1, 0, 1, 2));
}

// A function that is called again and again is recorded, unless something in it forbids that.
TEST_F(OnGpus, EveryCallChecksIdsThatWereComputedThere) {
  FunctionText("update")
      .Arg("negated", "INT32")
      .Arg("weights", "FLOAT")
      .Arg("gradient", "FLOAT")
      .Arg("a", "RESOURCE")
      .Arg("b", "RESOURCE")
      .Node("ids", "Neg", {"negated"})
      .Float("rate", Table::kRate)
      .Node("update", "ShardedEmbeddingApplySgd",
            {"ids:y:0", "weights", "gradient", "rate:output:0", "a", "b"})
      .Attr(EAGERD_XLA_MAX_UNIQUE_IDS_PER_PARTITION, "s: '4'")
      .Keep("update")
      .AddTo(context_);
  Table table(context_, {Gpu(0), Gpu(0)}, 10, 8);
  const auto update = [&](Batch batch) {
    for (int64_t& id : batch.ids) id = -id;
    Op call(
        context_, "update",
        {batch.Ids(), batch.Weights(), table.Gradient(batch), table.shards[0], table.shards[1]});
    return OutcomeOf(context_, call.On(Gpu(0)));
  };
  Batch batch;
  for (int call = 0; call < 12; ++call) {
    batch = Batch::Random(2 * call, 20, 5, 8);
    ASSERT_THAT(update(batch), IsOk());
    table.ModelSgd(batch);
  }
  batch.ids.back() = 10;
  EXPECT_THAT(update(batch), FailsWith(TF_INVALID_ARGUMENT, "ids[19,4] is 10"));
  batch.ids.back() = 9;
  EXPECT_THAT(update(batch), FailsWith(TF_INVALID_ARGUMENT, "partition 1 gets 5 unique ids"));
  table.ExpectAsModelled();
}

}  // namespace
}  // namespace eagerd::testing
