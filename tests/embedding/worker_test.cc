// What the ops cost a worker, and how they show to its operator.
#include <numeric>
#include <regex>

#include "eagerd/tf/op.pb.h"
#include "tests/cluster/fixture.h"
#include "tests/cluster/proxy.h"
#include "tests/embedding/table.h"
#include "tests/operation/scrape.h"

namespace eagerd::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::Ge;
using ::testing::IsSupersetOf;
using ::testing::Lt;

constexpr int kWidth = 1024;
constexpr size_t kRowBytes = kWidth * sizeof(float);

using EmbeddingWorker = ThreeDaemons;

TEST_F(EmbeddingWorker, SendsEachTouchedRowOnceAndNoOther) {
  const Proxy first(workers_[0]->address());
  const Proxy second(workers_[1]->address());
  const Context context = NewContext({.workers = {first.address(), second.address()}});
  Table table(context.get(), {Cpu(0), Cpu(1)}, 200, kWidth);
  table.AddAccumulators({Cpu(0), Cpu(1)});
  std::vector<int64_t> ids(800);
  for (int i = 0; i < 800; ++i) ids[i] = i % 50;  // Of which 25 are on the second worker.
  const Batch batch = Batch::Of(40, ids);

  const auto peer_bytes = [&] { return first.other_bytes() + second.other_bytes(); };
  for (const auto make : {&Table::Lookup, &Table::Sgd, &Table::Adagrad}) {
    (table.*make)(batch).Run();  // This one registers the function.
    const size_t before = peer_bytes();
    const size_t from_client = second.own_bytes();
    (table.*make)(batch).Run();
    EXPECT_THAT(peer_bytes() - before, AllOf(Ge(25 * kRowBytes), Lt(27 * kRowBytes)));
    EXPECT_LT(second.own_bytes() - from_client, kRowBytes);
  }
}

TEST_F(EmbeddingWorker, SendsSumsIfTheyAreLessThanTheRows) {
  const Proxy second(workers_[1]->address());
  const Context context = NewContext({.workers = {workers_[0]->address(), second.address()}});
  const Table table(context.get(), {Cpu(0), Cpu(1)}, 200, kWidth);
  std::vector<int64_t> ids(200);
  std::iota(ids.begin(), ids.end(), 0);
  const Batch batch = Batch::Of(5, ids);
  EXPECT_EQ(Read(table.Lookup(batch).Run()), table.ModelLookup(batch));
  const size_t before = second.other_bytes();
  table.Lookup(batch).Run();
  EXPECT_THAT(second.other_bytes() - before, AllOf(Ge(5 * kRowBytes), Lt(6 * kRowBytes)));
}

TEST_F(EmbeddingWorker, NeedsNoRoomForACopyOfAShard) {
  const WorkerProcess worker({"--cpu-memory-limit=40MiB"});
  const Context context = NewContext({.workers = {worker.address()}});
  const auto ones = [&] {
    return Op(context.get(), "Fill", {Ints({2}, {1 << 20, 4}), Scalar(1)}).Run();
  };
  Table table(context.get(), {Cpu(0)}, 0, 4);
  const Batch batch = Batch::Of(1, {3, 1'000'000});
  {
    // A value that the program still holds is shared with its variable.
    const Handle value = ones();
    table.shards = {NewVariable(context.get(), value)};
    table.accumulators = {NewVariable(context.get(), ones())};
    EXPECT_THAT(Read(table.Lookup(batch).Run()), ElementsAre(2, 2, 2, 2));
    EXPECT_THAT(table.Sgd(batch).Try(), FailsWith(TF_RESOURCE_EXHAUSTED, "shard_0/update"));
  }
  EXPECT_THAT(table.Sgd(batch).Try(), IsOk());
  EXPECT_THAT(table.Adagrad(batch).Try(), IsOk());
}

// A trace runs the three nodes one by one.
TEST_F(EmbeddingWorker, FusesASumOfRowsWithTheSameResultsAndErrors) {
  const WorkerProcess worker({"--cpu-memory-limit=16MiB"});
  const Context owner = NewContext({.workers = {worker.address()}});
  TFE_Context* const context = owner.get();
  FunctionText("sum")
      .Arg("table", "RESOURCE")
      .Arg("rows", "INT64")
      .Arg("gains", "FLOAT")
      .Arg("segments", "INT64")
      .Node("gather", "ResourceGather", {"table", "rows"})
      .Type("dtype", "FLOAT")
      .Node("scale", "Mul", {"gather:output:0", "gains"})
      .Node("sum", "SegmentSum", {"scale:z:0", "segments"})
      .Result("FLOAT", "sum:output:0")
      .AddTo(context);
  Reals values = Pattern(300, 1);
  for (float& value : values) value /= 3;  // So that the order of a sum shows.
  const Handle table = NewVariable(context, Floats({3, 100}, values));
  const auto longs = [](const Sizes& list) {
    return FromBytes(TF_INT64, {std::ssize(list)}, list.data(), list.size() * sizeof(int64_t));
  };
  const auto outcome = [&](const std::vector<Handle>& inputs) {
    std::vector<Handle> outputs;
    const CStatus status = Op(context, "sum", inputs).Try(&outputs);
    return std::pair(status.message(), status.code() == TF_OK ? Read(outputs[0]) : Reals());
  };
  const Handle rows = longs({2, 0, 1, 2});
  const Handle gains = Floats({4, 1}, {0.1F, -7, 3.3F, 1e-39F});
  const Handle segments = longs({1, 1, 1, 3});
  for (const auto& [inputs, fails] : std::vector<std::pair<std::vector<Handle>, bool>>{
           {{table, rows, gains, segments}, false},
           {{table, rows, Scalar(2), segments}, false},
           {{table, longs({}), Floats({0, 1}, {}), longs({})}, false},
           {{NewVariable(context, Floats({3}, {1, 2, 3})), rows, gains, segments}, false},
           {{table, longs({2, 0, 3, 2}), gains, segments}, true},
           {{table, longs({2, 0, -1, 2}), gains, segments}, true},
           {{table, rows, gains, longs({1, 0, 1, 3})}, true},
           {{table, rows, gains, longs({-1, 0, 1, 3})}, true},
           {{table, rows, gains, longs({0, 0, 1, INT64_MAX})}, true},
           {{table, rows, gains, longs({0, 0, 1})}, true},
           {{NewVariable(context, Ints({3, 1}, {1, 2, 3})), rows, gains, segments}, true}}) {
    const auto fused = outcome(inputs);
    EXPECT_EQ(!fused.first.empty(), fails) << fused.first;
    TFE_ContextEnableRunMetadata(context);
    EXPECT_EQ(outcome(inputs), fused);
    TFE_ContextDisableRunMetadata(context);
  }

  // The rows would take 40 MB.
  const Handle zeros = longs(Sizes(100'000, 0));
  const std::vector<Handle> many = {table, zeros, Floats({100'000, 1}, Reals(100'000, 1)), zeros};
  EXPECT_THAT(Op(context, "sum", many).Try(), IsOk());
  TFE_ContextEnableRunMetadata(context);
  EXPECT_THAT(Op(context, "sum", many).Try(), FailsWith(TF_RESOURCE_EXHAUSTED, "gather"));
}

TEST_F(EmbeddingWorker, NamesTheTableInTraces) {
  TFE_Context* const context = Connect(2);
  Table table(context, {Cpu(0), Cpu(1)}, 4, 2, {{EAGERD_XLA_TABLE_ID, "users"}});
  TFE_ContextEnableRunMetadata(context);
  table.Exercise(Batch::Of(1, {0, 1}));
  auto trace = TakeTrace(context);
  EXPECT_THAT(trace[Cpu(0)], IsSupersetOf({"users/plan", "users/shard_0/gather", "users/combine",
                                           "users/spread", "users/shard_0/update"}));
  EXPECT_THAT(trace[Cpu(1)], AllOf(Contains(EndsWith("users/shard_1/gather")),
                                   Contains(EndsWith("users/shard_1/update")),
                                   Contains(EndsWith("users/accumulator_1/update"))));
}

TEST_F(EmbeddingWorker, CountsByTableInABoundedNumberOfSeries) {
  WorkerProcess worker({"--metrics-listen=127.0.0.1:0"});
  const Context context = NewContext({.workers = {worker.address(), workers_[1]->address()}});
  Table table(context.get(), {Cpu(0), Cpu(1)}, 4, 2, {{EAGERD_XLA_TABLE_ID, "users"}});
  const Batch batch = Batch::Of(2, {0, 1, 1, kPad});
  table.Exercise(batch);
  EXPECT_THAT(table.Lookup(Batch::Of(1, {4})).Try(), FailsWith(TF_INVALID_ARGUMENT, "'users'"));
  Samples samples = Scrape(worker);
  for (const auto& [name, value] :
       {std::pair("lookups", 3), {"updates", 2}, {"errors", 1}, {"ids", 12}, {"rows", 8}}) {
    EXPECT_EQ(samples[Cat("eagerd_embedding_", name, "_total{table=\"users\"}")], value) << name;
  }
  EXPECT_GT(samples["eagerd_embedding_seconds_total{table=\"users\"}"], 0);

  TFE_ContextEnableRunMetadata(context.get());
  const std::string euros = Cat(std::string(127, 'x'), "€€");
  for (const auto& [name, label] : {std::pair<std::string, std::string>("a\"}\n", R"(a\\\"}\\n)"),
                                    {"größe", "größe"},
                                    {"\xFF", R"(\\xff)"},
                                    {euros, std::string(127, 'x') + "..."}}) {
    table.attrs[EAGERD_XLA_TABLE_ID] = name;
    table.Lookup(batch).Run();
    EXPECT_EQ(Scrape(worker)[Cat("eagerd_embedding_lookups_total{table=\"", label, "\"}")], 1);
    EXPECT_FALSE(TakeTrace(context.get()).empty());
  }

  Table local(context.get(), {Cpu(0)}, 4, 2);
  local.Lookup(batch).Run();
  for (int number = 0; number < 300; ++number) {
    local.Lookup(batch).String(EAGERD_XLA_TABLE_ID, Cat("t", number)).Run();
  }
  samples = Scrape(worker);
  EXPECT_EQ(samples["eagerd_embedding_lookups_total{table=\"(unnamed)\"}"], 1);
  EXPECT_EQ(samples["eagerd_embedding_lookups_total{table=\"(other)\"}"], 5 + 300 - 256);
}

TEST_F(EmbeddingWorker, KeepsItsSignatures) {
  const auto ops = Parse<tf::OpList>(Buffer(TF_GetAllOpList()));
  Strings signatures;
  for (const tf::OpDef& op : ops.op()) {
    if (!op.name().starts_with("ShardedEmbedding")) continue;
    std::string& text = signatures.emplace_back(op.name());
    for (const auto& input : op.input_arg()) text += " " + input.name();
    for (const auto& output : op.output_arg()) text += " -> " + output.name();
    for (const auto& attr : op.attr()) text += " :" + attr.name();
  }
  EXPECT_THAT(signatures,
              ::testing::UnorderedElementsAre(
                  "ShardedEmbeddingLookup ids weights shards -> output :N :Tindices",
                  "ShardedEmbeddingApplySgd ids weights gradient learning_rate shards :N :Tindices",
                  "ShardedEmbeddingApplyAdagrad ids weights gradient learning_rate epsilon shards "
                  "accumulators :N :Tindices"));
}

TEST_F(EmbeddingWorker, GivesTheBenchmarkItsResults) {
  Process benchmark({BENCHMARK, Cat(workers_[0]->address(), ",", workers_[1]->address()), "50001"});
  EXPECT_EQ(benchmark.Wait(), 0) << benchmark.Output();
}

TEST_F(EmbeddingWorker, TrainsTheExampleRecommender) {
  Process example({EXAMPLE, Cat(workers_[0]->address(), ",", workers_[1]->address())});
  ASSERT_EQ(example.Wait(), 0) << example.Output();
  const std::string output = example.Output();
  const std::regex pattern(R"(loss (\S+))");
  std::vector<double> losses;
  for (std::sregex_token_iterator loss(output.begin(), output.end(), pattern, 1), end; loss != end;
       ++loss) {
    losses.push_back(std::stod(*loss));
  }
  ASSERT_EQ(losses.size(), 6) << output;
  EXPECT_GT(losses.front(), 0.5) << output;  // Guessing gives log 2.
  EXPECT_TRUE(std::ranges::is_sorted(losses, std::greater())) << output;
  EXPECT_LT(losses.back(), 0.2) << output;
}

}  // namespace
}  // namespace eagerd::testing
