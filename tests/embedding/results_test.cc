// Lookups and updates against a plain model, wherever the shards are and whatever runs the op.
#include <numeric>
#include <thread>

#include "tests/cluster/fixture.h"
#include "tests/embedding/table.h"

namespace eagerd::testing {
namespace {

using ::testing::ElementsAre;

const Attrs kDiv = {{EAGERD_XLA_SHARDING_STRATEGY, EAGERD_XLA_SHARDING_STRATEGY_DIV}};

class Embedding : public AnyCluster {
 protected:
  // The last task that can lead the op.
  static std::string Leader() { return Cpu(static_cast<int>(GetParam().kinds.rfind('e'))); }
};
INSTANTIATE_TEST_SUITE_P(, Embedding,
                         ::testing::Values(Layout{"eee", false}, Layout{"eee", true},
                                           Layout{"ese", false}, Layout{"see", true}),
                         ::testing::PrintToStringParamName());

TEST_P(Embedding, MatchesTheModelOnAnyTasks) {
  int seed = 0;
  for (const Strings& devices : std::vector<Strings>{{Cpu(0)},
                                                     {Cpu(1), Cpu(1)},
                                                     {Cpu(0), Cpu(1), Cpu(2)},
                                                     {Cpu(2), Cpu(0), Cpu(1), Cpu(0)}}) {
    for (const Attrs& attrs : {Attrs(), kDiv}) {
      SCOPED_TRACE(++seed);
      Table(context_, devices, 23, 11, attrs)
          .Exercise(Batch::Random(seed, 9, 5, 23), seed % 3 == 0 ? Leader() : "");
    }
  }
}

// With so many ids in a sample, the shards send sums.
TEST_P(Embedding, MatchesTheModelWithLongSamples) {
  Batch batch = Batch::Random(1, 5, 120, 400);
  // The first and last samples are empty, and under div one shard has no ids.
  for (size_t i = 0; i < batch.ids.size(); ++i) {
    if (i < 120 || i >= 480 || batch.ids[i] < 100) batch.ids[i] = kPad;
  }
  for (const Attrs& attrs : {Attrs(), kDiv, {{EAGERD_XLA_MAX_IDS_PER_PARTITION, "600"}}}) {
    Table(context_, {Cpu(2), Cpu(0), Cpu(1), Cpu(2)}, 401, 19, attrs).Exercise(batch);
  }
}

TEST_P(Embedding, TakesAnythingThatIsEmpty) {
  struct Case {
    int64_t rows, width, samples, per_sample;
  };
  for (const Case& sizes :
       {Case{2, 3, 4, 2}, {0, 3, 4, 2}, {7, 0, 4, 2}, {7, 3, 0, 2}, {7, 3, 4, 0}}) {
    Table(context_, {Cpu(2), Cpu(0), Cpu(1)}, sizes.rows, sizes.width, kDiv)
        .Exercise(Batch::Random(1, sizes.samples, sizes.per_sample, sizes.rows));
  }
}

TEST_P(Embedding, TakesAccumulatorsOnOtherTasksThanTheirShards) {
  Table table(context_, {Cpu(0), Cpu(1), Cpu(2)}, 10, 3);
  table.AddAccumulators({Cpu(1), Cpu(2), Cpu(0)});
  table.Exercise(Batch::Random(1, 6, 4, 10));
}

// `step` does what Table::Exercise does first, and counts. `loop` does so three times.
void AddStepAndLoop(TFE_Context* context, const std::string& node_device) {
  const std::vector<std::pair<std::string, std::string>> state = {
      {"count", "INT32"},    {"sums", "FLOAT"}, {"ids", "INT32"},  {"weights", "FLOAT"},
      {"gradient", "FLOAT"}, {"a", "RESOURCE"}, {"b", "RESOURCE"}, {"c", "RESOURCE"}};
  FunctionText step("step");
  FunctionText goes_on("goes_on");
  FunctionText loop("loop");
  FunctionText::Names names;
  for (const auto& [name, type] : state) {
    for (FunctionText* function : {&step, &goes_on, &loop}) function->Arg(name, type);
    names.push_back(name);
  }
  step.Node("find", "ShardedEmbeddingLookup", {"ids", "weights", "a", "b", "c"})
      .Attr(EAGERD_XLA_SHARDING_STRATEGY, "s: 'div'")
      .On(node_device)
      .Float("rate", Table::kRate)
      .Node("update", "ShardedEmbeddingApplySgd",
            {"ids", "weights", "gradient", "rate:output:0", "a", "b", "c", "^find"})
      .Attr(EAGERD_XLA_SHARDING_STRATEGY, "s: 'div'")
      .On(node_device)
      .Keep("update")
      .Int32("one", 1)
      .Node("next", "AddV2", {"count", "one:output:0"})
      .Result("INT32", "next:z:0")
      .Result("FLOAT", "find:output:0");
  for (size_t i = 2; i < state.size(); ++i) step.Result(state[i].second, state[i].first);
  step.AddTo(context);
  goes_on.Int32("limit", 3)
      .Node("less", "Less", {"count", "limit:output:0"})
      .Result("BOOL", "less:z:0")
      .AddTo(context);
  loop.Node("while", "While", names)
      .Function("cond", "goes_on")
      .Function("body", "step")
      .Result("FLOAT", "while:output:1")
      .AddTo(context);
}

void ExpectALoopToRun(TFE_Context* context, const std::string& call_device,
                      const std::string& node_device) {
  AddStepAndLoop(context, node_device);
  Table table(context, {Cpu(1), Cpu(0), Cpu(2)}, 14, 3, kDiv);
  const Batch batch = Batch::Random(2, 6, 4, 14);
  Op call(context, "loop",
          {Ints({}, {0}), Scalar(0), batch.Ids(), batch.Weights(), table.Gradient(batch)});
  for (const Handle& shard : table.shards) call.Input(shard);
  const Handle last_sums = call.On(call_device).Run();
  table.ModelSgd(batch);
  table.ModelSgd(batch);
  EXPECT_EQ(Read(last_sums), table.ModelLookup(batch));
  table.ModelSgd(batch);
  table.ExpectAsModelled();
}

TEST_P(Embedding, RunsInALoopOfAFunction) { ExpectALoopToRun(context_, Leader(), ""); }

TEST_P(Embedding, RunsOnAnotherTaskThanItsFunction) {
  ExpectALoopToRun(context_, Cpu(static_cast<int>(GetParam().kinds.find('e'))), Leader());
}

TEST_P(Embedding, TakesVariablesThatAFunctionNames) {
  FunctionText function("named");
  function.Arg("ids", "INT32").Arg("weights", "FLOAT").Arg("value", "FLOAT");
  for (int task = 0; task < 3; ++task) {
    const std::string name = Cat("v", task);
    function.Node(name, "VarHandleOp")
        .Type("dtype", "FLOAT")
        .Attr("shape", "shape { unknown_rank: true }")
        .Attr("shared_name", Cat("s: '", name, "'"))
        .On(Cpu(task))
        .Node("set_" + name, "AssignVariableOp", {name + ":resource:0", "value"});
  }
  function
      .Node("find", "ShardedEmbeddingLookup",
            {"ids", "weights", "v0:resource:0", "v1:resource:0", "v2:resource:0", "^set_v0",
             "^set_v1", "^set_v2"})
      .Result("FLOAT", "find:output:0")
      .AddTo(context_);
  const Batch batch = Batch::Of(2, {0, 1, 2, 3, 4, 0});
  Op call(context_, "named", {batch.Ids(), batch.Weights(), Floats({2, 1}, {1, 10})});
  EXPECT_THAT(Read(call.On(Leader()).Run()), ElementsAre(3, 21));
}

using EmbeddingOnDaemons = ThreeDaemons;

TEST_F(EmbeddingOnDaemons, TakesAnyPadValue) {
  for (const int64_t pad : {int64_t{-1}, int64_t{2}, int64_t{1} << 40}) {
    Batch batch = Batch::Random(1, 6, 4, 5);
    batch.pad = pad;
    std::ranges::replace(batch.ids, kPad, pad);
    Table(Connect(2), {Cpu(0), Cpu(1)}, 5, 2, {{EAGERD_XLA_PAD_VALUE, Cat(pad)}}).Exercise(batch);
  }
}

TEST_F(EmbeddingOnDaemons, TakesManyShardsAndLargeBatches) {
  Strings devices(40);
  for (int shard = 0; shard < 40; ++shard) devices[shard] = Cpu(shard % 3);
  Table(Connect(3), devices, 5003, 40, kDiv).Exercise(Batch::Random(1, 700, 20, 5003));
}

// Rows with no elements take no memory, and a limit's error tells where an id has gone.
TEST_F(EmbeddingOnDaemons, FindsTheShardsOfIdsUpToTheEndOfInt64) {
  TFE_Context* const context = Connect(1);
  constexpr int64_t kLeast = INT64_MAX / 3;  // And shard 0 has one more.
  std::vector<Handle> shards;
  for (const int64_t rows : {kLeast + 1, kLeast, kLeast}) {
    shards.push_back(NewVariable(context, Floats({rows, 0}, {})));
  }
  for (const auto& [strategy, id, partition] : {std::tuple("div", kLeast, 0),
                                                {"div", kLeast + 1, 1},
                                                {"div", 2 * kLeast, 1},
                                                {"div", 2 * kLeast + 1, 2},
                                                {"div", INT64_MAX - 1, 2},
                                                {"mod", INT64_MAX - 1, 0},
                                                {"mod", INT64_MAX - 2, 2},
                                                {"mod", (int64_t{1} << 32) + 3, 1}}) {
    Batch batch = Batch::Of(2, {id, id});
    batch.is_int64 = true;
    Op lookup(context, "ShardedEmbeddingLookup", {batch.Ids(), batch.Weights()});
    lookup.InputList(shards).String(EAGERD_XLA_SHARDING_STRATEGY, strategy);
    EXPECT_THAT(lookup.Try(), IsOk()) << id;
    EXPECT_THAT(lookup.String(EAGERD_XLA_MAX_IDS_PER_PARTITION, "1").Try(),
                FailsWith(TF_INVALID_ARGUMENT, Cat("partition ", partition, " gets 2 ids")));
  }
}

TEST_F(EmbeddingOnDaemons, QuantizesEachValueBeforeItIsWeighted) {
  TFE_Context* const context = Connect(2);
  Table table(context, {Cpu(0), Cpu(1)}, 2, 4,
              {{EAGERD_XLA_QUANTIZATION_LOW_VALUE, "-1"},
               {EAGERD_XLA_QUANTIZATION_HIGH_VALUE, "1"},
               {EAGERD_XLA_QUANTIZATION_NUM_BUCKETS_VALUE, "5"}});
  // The gradient passes straight through, also where a value is clamped.
  const Batch batch = {2, 2, {0, 1, 1, kPad}, {1, 10, 3, 7}};
  table.Sgd(batch).Run();
  table.ModelSgd(batch);
  table.ExpectAsModelled();

  table.shards = {NewVariable(context, Floats({1, 4}, {-7, -0.76F, -0.75F, 0.24F}), Cpu(0)),
                  NewVariable(context, Floats({1, 4}, {0.25F, 0.7F, 1, 9}), Cpu(1))};
  EXPECT_THAT(Read(table.Lookup(batch).Run()), ElementsAre(4, 4, 9.5, 10, 1.5, 1.5, 3, 3));

  // Also in a sample so long that a sum would be less to send.
  std::vector<int64_t> ids(100);
  std::iota(ids.begin(), ids.end(), 0);
  table.shards = {NewVariable(context, Floats({100, 8}, Reals(800, 0.3F)))};
  EXPECT_EQ(Read(table.Lookup(Batch::Of(1, ids)).Run()), Reals(8, 50));
}

TEST_F(EmbeddingOnDaemons, GivesAVariableThatIsTwoShardsBothGradients) {
  TFE_Context* const context = Connect(2);
  const Handle variable = NewVariable(context, Floats({2, 1}, {10, 20}), Cpu(1));
  const Batch batch = Batch::Of(1, {0, 1, 3});
  Op lookup(context, "ShardedEmbeddingLookup", {batch.Ids(), batch.Weights()});
  EXPECT_THAT(Read(lookup.InputList({variable, variable}).On(Cpu(0)).Run()), ElementsAre(40));
  Op(context, "ShardedEmbeddingApplySgd",
     {batch.Ids(), batch.Weights(), Floats({1, 1}, {1}), Scalar(1)})
      .InputList({variable, variable})
      .Run();
  EXPECT_THAT(Read(ReadVariable(context, variable)), ElementsAre(8, 19));
}

TEST_F(EmbeddingOnDaemons, LosesNoUpdateOfThreadsThatShareATable) {
  Table table(Connect(2), {Cpu(0), Cpu(1)}, 9, 4);
  const Batch batch = Batch::Random(1, 4, 3, 9);
  {
    std::vector<std::jthread> threads(4);
    for (int i = 0; i < 4; ++i) {
      threads[i] = std::jthread([&, i] {
        for (int step = 0; step < 5; ++step)
          EXPECT_THAT(table.Sgd(batch).On(Cpu(i % 2)).Try(), IsOk());
      });
    }
  }
  for (int step = 0; step < 20; ++step) table.ModelSgd(batch);
  table.ExpectAsModelled();
}

TEST_F(EmbeddingOnDaemons, RunsInAGraphSessionWithAStaticShape) {
  const CStatus status;
  const std::unique_ptr<TF_Graph, Deleter<TF_DeleteGraph>> graph(TF_NewGraph());
  int nodes = 0;
  const auto begin = [&](const char* op, const std::vector<TF_Output>& inputs) {
    TF_OperationDescription* node = TF_NewOperation(graph.get(), op, Cat("n", ++nodes).c_str());
    for (const TF_Output input : inputs) TF_AddInput(node, input);
    return node;
  };
  const auto finish = [&](TF_OperationDescription* node) {
    const TF_Output output = {TF_FinishOperation(node, status), 0};
    status.ThrowIfError();
    return output;
  };
  const auto constant = [&](const Handle& value) {
    TF_OperationDescription* node = begin("Const", {});
    TF_SetAttrType(node, "dtype", TFE_TensorHandleDataType(value.get()));
    TF_SetAttrTensor(node, "value", Resolve(value).get(), status);
    return finish(node);
  };
  std::vector<TF_Output> shards;
  std::vector<TF_Operation*> assignments;
  for (const char* name : {"a", "b"}) {
    TF_OperationDescription* node = begin("VarHandleOp", {});
    TF_SetAttrType(node, "dtype", TF_FLOAT);
    TF_SetAttrShape(node, "shape", Sizes{1, 2}.data(), 2);
    TF_SetAttrString(node, "shared_name", name, 1);
    shards.push_back(finish(node));
    const Handle value = Floats({1, 2}, *name == 'a' ? Reals{1, 2} : Reals{10, 20});
    assignments.push_back(finish(begin("AssignVariableOp", {shards.back(), constant(value)})).oper);
  }
  const TF_Output ids = constant(Ints({3, 2}, {0, 1, 1, 1, 0, kPad}));
  const TF_Output weights = constant(Floats({3, 2}, Reals(6, 1)));
  TF_OperationDescription* node = begin("ShardedEmbeddingLookup", {ids, weights});
  TF_AddInputList(node, shards.data(), 2);
  const TF_Output sums = finish(node);
  node = begin("ShardedEmbeddingApplySgd", {ids, weights, sums, constant(Scalar(1))});
  TF_AddInputList(node, shards.data(), 2);
  TF_Operation* const update = finish(node).oper;
  Sizes dims(2);
  TF_GraphGetTensorShape(graph.get(), sums, dims.data(), 2, status);
  EXPECT_THAT(dims, ElementsAre(3, 2));

  const std::unique_ptr<TF_SessionOptions, Deleter<TF_DeleteSessionOptions>> options(
      TF_NewSessionOptions());
  TF_SetTarget(options.get(), Cat("grpc://", workers_[0]->address()).c_str());
  const std::shared_ptr<TF_Session> session(TF_NewSession(graph.get(), options.get(), status),
                                            [](TF_Session* s) { TF_DeleteSession(s, CStatus()); });
  TF_SessionRun(session.get(), nullptr, nullptr, nullptr, 0, nullptr, nullptr, 0,
                assignments.data(), 2, nullptr, status);
  for (const Reals& expected : {Reals{11, 22, 20, 40, 1, 2}, {-52, -104, -82, -164, -11, -22}}) {
    TF_Tensor* result = nullptr;
    TF_SessionRun(session.get(), nullptr, nullptr, nullptr, 0, &sums, &result, 1, &update, 1,
                  nullptr, status);
    ASSERT_THAT(status, IsOk());
    const HostTensor owner(result);
    const auto* values = static_cast<const float*>(TF_TensorData(result));
    EXPECT_EQ(Reals(values, values + 6), expected);
  }
}

}  // namespace
}  // namespace eagerd::testing
