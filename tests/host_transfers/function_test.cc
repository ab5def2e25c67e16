// Transfers as nodes of functions, loops and graphs, on one worker or several.
#include "eagerd/tf/graph.pb.h"
#include "eagerd/tf/run_metadata.pb.h"
#include "tests/host_transfers/fixture.h"
#include "tests/server/fixture.h"

namespace eagerd::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;

// Each batch depends on the loss before it, so neither side can run ahead.
void FeedInStep(const TestHost& host, int steps) {
  for (int i = 1; i <= steps; ++i) {
    host.Send("batch", static_cast<float>(i));
    ASSERT_EQ(host.ReceiveFloat("loss"), i * (i + 1) / 2);
  }
}

// Adds nodes that answer the XlaHostCompute of `key` with twice its input.
FunctionText& AddDoubler(FunctionText& function, const std::string& key, bool is_v2 = false) {
  const std::string suffix = is_v2 ? "V2" : "";
  const auto add = [&](const char* name, const char* op, Strings inputs, const char* types) {
    inputs.push_back("program:output:0");
    if (is_v2) inputs.push_back("ordinal:output:0");
    function.Node(name, op + suffix, inputs)
        .Types(types, {"FLOAT"})
        .Attr("key", "s: '" + key + "'");
    if (!is_v2) function.Attr("device_ordinal", "i: 0");
  };
  function.Node("program", "Const").Type("dtype", "STRING");
  function.Attr("value", "tensor { dtype: DT_STRING tensor_shape { dim { size: 3 } } }");
  function.Node("ordinal", "Const").Type("dtype", "INT64");
  function.Attr("value", "tensor { dtype: DT_INT64 tensor_shape {} }");
  add("at_host", "_XlaRecvAtHost", {}, "Toutputs");
  function.Node("twice", "AddV2", {"at_host:outputs:0", "at_host:outputs:0"}).Type("T", "FLOAT");
  add("from_host", "_XlaSendFromHost", {"twice:z:0"}, "Tinputs");
  return function;
}

TEST_F(HostTest, OneThreadFeedsTheLoopInWhichAnotherWaits) {
  AddSummingLoop(context_);
  auto feeder = OnAnotherThread([&] { FeedInStep(host_, 200); });
  EXPECT_THAT(Read(LoopOp(context_, "sum", 200).Run()), ElementsAre(20'100));
  feeder.get();
}

TEST_F(AsyncHostTest, TransfersPassTheCommandsThatWaitForTheirLoop) {
  AddSummingLoop(context_);
  std::vector<Handle> released(2000);
  for (Handle& handle : released) handle = Hidden(Floats({}, {1}));
  const Handle sum = LoopOp(context_, "sum", 100).Run();

  released.clear();
  const Handle twice = Add(sum, sum);
  const std::vector<float> ones(3 << 20, 1);
  const auto upload = [&] { return CopyTo(context_, Floats({3 << 20}, ones), kWorkerCpu); };
  const Handle uploaded = upload();
  auto reader = OnAnotherThread([&] { return Read(twice); });
  EXPECT_TRUE(KeepsWaiting(reader));
  // This one is more than may wait on the worker.
  auto uploader = OnAnotherThread(upload);
  EXPECT_TRUE(KeepsWaiting(uploader));

  FeedInStep(host_, 100);
  EXPECT_THAT(reader.get(), ElementsAre(10'100));
  EXPECT_TRUE(Read(uploaded) == ones);
  EXPECT_TRUE(Read(uploader.get()) == ones);
}

TEST_F(AsyncHostTest, ACalleeWithTransfersMayComeAfterItsCallerHasBeenTried) {
  AddLoop(context_, "late", "sum_step");
  EXPECT_THAT(TryResolve(LoopOp(context_, "late", 1).Run()), FailsWith(TF_NOT_FOUND, "sum_step"));
  AddSummingLoop(context_);
  const Handle sum = LoopOp(context_, "late", 2).Run();
  FeedInStep(host_, 2);
  EXPECT_THAT(Read(sum), ElementsAre(3));
}

TEST_F(HostTest, NodesOfOneFunctionMayWaitForEachOther) {
  for (const bool is_v2 : {false, true}) {
    for (const bool host_is_first : {false, true}) {
      const std::string name = Cat("f", is_v2, host_is_first);
      FunctionText function(name);
      function.Arg("x", "FLOAT");
      if (host_is_first) AddDoubler(function, "k", is_v2);
      AddHostCompute(function, "outside", "k", {"x"});
      if (!host_is_first) AddDoubler(function, "k", is_v2);
      function.Result("FLOAT", "outside:outputs:0").AddTo(context_);
      EXPECT_THAT(Read(Op(context_, name, {Floats({2}, {1, 2})}).Run()), ElementsAre(2, 4));
    }
  }
}

TEST_F(HostTest, SoMayTwoLoops) {
  FunctionText device_step("device_step");
  AddHostCompute(device_step.Arg("x", "FLOAT"), "outside", "k", {"x"});
  device_step.Result("FLOAT", "outside:outputs:0").AddTo(context_);
  FunctionText host_step("host_step");
  AddDoubler(host_step.Arg("x", "FLOAT"), "k").Result("FLOAT", "x").AddTo(context_);
  AddLoop(context_, "on_device", "device_step");
  AddLoop(context_, "on_host", "host_step");
  FunctionText("both")
      .Arg("count", "INT32")
      .Arg("x", "FLOAT")
      .Node("device", "on_device", {"count", "x"})
      .Node("host", "on_host", {"count", "x"})
      .Result("FLOAT", "device:result0:0")
      .AddTo(context_);
  EXPECT_THAT(Read(LoopOp(context_, "both", 20, Floats({}, {1})).Run()), ElementsAre(1 << 20));
}

TEST_F(HostTest, AKeyThatTheProgramReceivesIsNotForOps) {
  FunctionText function("f");
  AddDoubler(AddHostCompute(function.Arg("x", "FLOAT"), "outside", "k", {"x"}), "k");
  function.AddTo(context_);
  SendOp(context_, "k", Floats({}, {1})).Run();
  EXPECT_EQ(host_.ReceiveFloat("k"), 1);
  EXPECT_THAT(Op(context_, "f", {Floats({}, {1})}).Try(),
              FailsWith(TF_FAILED_PRECONDITION, "the program receives key 'k_dtoh_0'"));
}

TEST_F(AsyncHostTest, AWaitingTransferHoldsNoThread) {
  constexpr int kNodes = 400;
  FunctionText function("echo");
  for (int i = 0; i < kNodes; ++i) {
    AddRecv(function, Cat("in", i), Cat("in", i));
    AddSend(function, Cat("out", i), "out", {Cat("in", i, ":output:0")});
  }
  function.AddTo(context_);
  Op(context_, "echo").Run();
  for (int i = kNodes - 1; i >= 0; --i) {
    host_.Send(Cat("in", i), static_cast<float>(i));
    ASSERT_EQ(host_.ReceiveFloat("out"), i);
  }
  EXPECT_THAT(Wait(), IsOk());
}

TEST_F(HostTest, WaitingCallsHoldThreadsAndAreLimited) {
  FunctionText wait("wait");
  AddRecv(wait, "in", "in").AddTo(context_);
  FunctionText function("f");
  for (int i = 0; i < 257; ++i) function.Node(Cat("call", i), "wait");
  function.AddTo(context_);
  EXPECT_THAT(Op(context_, "f").Try(), FailsWith(TF_RESOURCE_EXHAUSTED, "at most 256 calls"));
}

TEST_F(HostTest, AFailingNodeEndsTheWaitsBesideIt) {
  AddSummingLoop(context_);
  FunctionText function("f");
  function.Arg("count", "INT32").Arg("x", "FLOAT").Node("loop", "sum", {"count", "x"});
  AddRecv(function, "never", "never");
  AddRecv(function, "wrong", "wrong").AddTo(context_);
  host_.Send("wrong", Ints({}, {1}));
  EXPECT_THAT(LoopOp(context_, "f", 1).Try(), FailsWith(TF_INVALID_ARGUMENT, "node 'wrong'"));
  // The waits that were given up take nothing.
  host_.Reset();
  for (const char* key : {"never", "batch"}) {
    host_.Send(key, 1);
    EXPECT_THAT(Read(RecvOp(context_, key).Run()), ElementsAre(1));
  }
}

TEST_F(HostTest, ALoweredLoopKeepsItsOrderAndSkipsItsDeadPass) {
  FunctionText report("report");
  AddSend(report.Arg("x", "FLOAT"), "send", "by_call", {"x"}).AddTo(context_);
  FunctionText function("f");
  const auto edge = [&](const char* name, const char* op, const Strings& inputs) -> FunctionText& {
    return function.Node(name, op, inputs).Type("T", "FLOAT");
  };
  function.Arg("x", "FLOAT");
  edge("enter", "Enter", {"x"}).Attr("frame_name", "s: 'loop'");
  edge("merge", "Merge", {"enter:output:0", "next:output:0"}).Attr("N", "i: 2");
  function.Float("limit", 50, {"^merge"}).Float("one", 1, {"^merge"});
  edge("less", "Less", {"merge:output:0", "limit:output:0"});
  edge("switch", "Switch", {"merge:output:0", "less:z:0"});
  edge("add", "AddV2", {"switch:output_true:0", "one:output:0"});
  edge("next", "NextIteration", {"add:z:0"});
  edge("exit", "Exit", {"switch:output_false:0"});
  AddSend(function, "send", "direct", {"switch:output_true:0"});
  function.Node("call", "report", {"switch:output_true:0"});
  function.Result("FLOAT", "exit:output:0").AddTo(context_);

  EXPECT_THAT(Read(Op(context_, "f", {Floats({}, {0})}).Run()), ElementsAre(50));
  for (const char* key : {"direct", "by_call"}) {
    for (int i = 0; i < 50; ++i) ASSERT_EQ(host_.ReceiveFloat(key), i) << key;
    EXPECT_THAT(host_.TryReceive(key, kBriefMs), FailsWith(TF_DEADLINE_EXCEEDED, key));
  }
}

TEST_F(HostTest, AConstantIsSentAtEachCallAndShowsInTheTrace) {
  FunctionText function("f");
  function.Float("two", 2).Node("four", "Square", {"two:output:0"}).Type("T", "FLOAT");
  AddSend(function, "send", "out", {"four:y:0"}).AddTo(context_);
  for (int i = 0; i < 3; ++i) {
    if (i == 2) TFE_ContextEnableRunMetadata(context_);
    Op(context_, "f").Run();
    EXPECT_EQ(host_.ReceiveFloat("out"), 4);
  }
  const Buffer buffer(TF_NewBuffer());
  TFE_ContextExportRunMetadata(context_, buffer.get(), status_);
  const auto metadata = Parse<tf::RunMetadata>(buffer);
  Strings labels;
  for (const auto& node : metadata.step_stats().dev_stats().at(0).node_stats())
    labels.push_back(node.timeline_label());
  EXPECT_THAT(labels, Contains("send = XlaSendToHost()"));
}

class TwoWorkers : public CpuOnlyTest {
 protected:
  Context Connect(bool async) const {
    return NewContext({.workers = {first_.address(), second_.address()}, .async = async});
  }

  WorkerProcess first_;
  WorkerProcess second_;
};

TEST_F(TwoWorkers, ATransferMayBeOnAnotherWorkerThanItsLoop) {
  for (const bool async : {false, true}) {
    const Context context = Connect(async);
    const TestHost host(context.get());
    AddSummingLoop(context.get(), kSecondWorkerCpu);
    auto feeder = OnAnotherThread([&] { FeedInStep(host, 20); });
    EXPECT_THAT(Read(LoopOp(context.get(), "sum", 20).On(kWorkerCpu).Run()), ElementsAre(210));
    feeder.get();

    host.Send("batch", Ints({}, {1}));
    LoopOp(context.get(), "sum", 1).On(kWorkerCpu).Try();
    EXPECT_THAT(host.TryReceive("loss"), FailsWith(TF_INVALID_ARGUMENT, "must be float32"));
  }
}

TEST_F(TwoWorkers, AKeyBelongsToOneOfThem) {
  const Context context = Connect(/*async=*/false);
  const TestHost host(context.get());
  const auto send_on = [&](const char* device) {
    return SendOp(context.get(), "k", Floats({}, {1})).On(device).Try();
  };
  EXPECT_THAT(send_on(kWorkerCpu), IsOk());
  EXPECT_THAT(send_on(kSecondWorkerCpu),
              FailsWith(TF_FAILED_PRECONDITION, "belongs to the worker at " + first_.address()));
  host.Reset();
  EXPECT_THAT(send_on(kSecondWorkerCpu), IsOk());
  EXPECT_EQ(host.ReceiveFloat("k"), 1);

  host.Reset();
  FunctionText function("apart");
  AddHostCompute(function.Arg("x", "FLOAT"), "outside", "k", {"x"}).On(kSecondWorkerCpu);
  AddDoubler(function, "k").AddTo(context.get());
  EXPECT_THAT(Op(context.get(), "apart", {Floats({}, {1})}).On(kWorkerCpu).Try(),
              FailsWith(TF_FAILED_PRECONDITION, "give each worker keys of its own"));
}

TEST_F(CpuOnlyTest, ASessionsGraphHasAHostOfItsOwn) {
  const WorkerProcess worker;
  const CStatus status;
  const std::unique_ptr<TF_Graph, Deleter<TF_DeleteGraph>> graph(TF_NewGraph());
  const std::string def = SerializeText(R"(
    node { name: "batch" op: "XlaRecvFromHost" attr { key: "Toutput" value { type: DT_FLOAT } }
           attr { key: "shape" value { shape { dim { size: 2 } } } }
           attr { key: "key" value { s: "batch" } } }
    node { name: "square" op: "Square" input: "batch" attr { key: "T" value { type: DT_FLOAT } } }
    node { name: "loss" op: "XlaSendToHost" input: "square" attr { key: "key" value { s: "loss" } }
           attr { key: "Tinput" value { type: DT_FLOAT } } })",
                                        tf::GraphDef());
  const std::unique_ptr<TF_ImportGraphDefOptions, Deleter<TF_DeleteImportGraphDefOptions>> import(
      TF_NewImportGraphDefOptions());
  TF_GraphImportGraphDef(graph.get(), Buffer(TF_NewBufferFromString(def.data(), def.size())).get(),
                         import.get(), status);
  ASSERT_THAT(status, IsOk());
  const std::unique_ptr<TF_SessionOptions, Deleter<TF_DeleteSessionOptions>> options(
      TF_NewSessionOptions());
  TF_SetTarget(options.get(), worker.address().c_str());
  TF_Session* const session = TF_NewSession(graph.get(), options.get(), status);
  ASSERT_THAT(status, IsOk());
  const TestHost host(session);
  const auto run = [&] {
    CStatus outcome;
    const TF_Operation* const target = TF_GraphOperationByName(graph.get(), "loss");
    TF_SessionRun(session, nullptr, nullptr, nullptr, 0, nullptr, nullptr, 0, &target, 1, nullptr,
                  outcome);
    return outcome;
  };

  auto running = OnAnotherThread(run);
  host.Send("batch", Floats({2}, {2, 3}));
  EXPECT_THAT(Read(host.Receive("loss")), ElementsAre(4, 9));
  EXPECT_THAT(running.get(), IsOk());

  running = OnAnotherThread(run);
  host.Send("batch", 1);
  EXPECT_THAT(host.TryReceive("loss"), FailsWith(TF_INVALID_ARGUMENT, "must be float32 [2]"));
  EXPECT_THAT(running.get(), FailsWith(TF_INVALID_ARGUMENT, "must be float32 [2]"));
  host.Reset();

  running = OnAnotherThread(run);
  auto receiving = OnAnotherThread([&] { return host.TryReceive("loss"); });
  EXPECT_TRUE(KeepsWaiting(running));
  TF_CloseSession(session, status);
  EXPECT_THAT(running.get(), FailsWith(TF_CANCELLED, "the session has been closed"));
  EXPECT_THAT(receiving.get(), FailsWith(TF_CANCELLED, "the session has been closed"));
  TF_DeleteSession(session, status);
}

}  // namespace
}  // namespace eagerd::testing
