// Transfers that the program's callbacks serve.

#include "tests/host_transfers/fixture.h"
#include "tests/server/fixture.h"

namespace eagerd::testing {
namespace {

using ::testing::ElementsAre;

struct Invocation {
  std::string key;
  absl::Span<TF_Tensor* const> inputs;
  absl::Span<TF_Tensor*> outputs;
  TF_Status* status;
};

float ValueOf(const TF_Tensor* tensor) { return *static_cast<float*>(TF_TensorData(tensor)); }
TF_Tensor* NewScalar(float value) { return Resolve(Floats({}, {value})).release(); }

class CallbackTest : public HostTest, public ::testing::WithParamInterface<bool> {
 protected:
  using Body = std::function<void(const Invocation&)>;

  CallbackTest() : HostTest(GetParam()) {
    FunctionText step("step");
    AddHostCompute(step.Arg("x", "FLOAT"), "outside", "k", {"x"});
    step.Attr(EAGERD_XLA_HOST_TRANSFER_HANDLER_NAME, "s: 'mine'");
    step.Result("FLOAT", "outside:outputs:0").AddTo(context_);
  }
  ~CallbackTest() override { EAGERD_HostSetCallback(host_, "mine", nullptr, nullptr, status_); }

  void Serve(Body body) {
    body_ = std::move(body);
    const auto callback = [](void* user_data, const char* key, TF_Tensor* const* inputs,
                             int num_inputs, TF_Tensor** outputs, int num_outputs,
                             TF_Status* status) {
      (*static_cast<Body*>(user_data))(
          {key, absl::MakeSpan(inputs, num_inputs), absl::MakeSpan(outputs, num_outputs), status});
    };
    EAGERD_HostSetCallback(host_, "mine", callback, &body_, status_);
    ASSERT_THAT(status_, IsOk());
  }
  Op Step() { return {context_, "step", {Floats({}, {1})}}; }
  CStatus TryStep() {
    Op op = Step();
    return OutcomeOf(context_, op);
  }

  Body body_;
};
INSTANTIATE_TEST_SUITE_P(, CallbackTest, ::testing::Bool(),
                         [](const auto& test) { return test.param ? "Async" : "Sync"; });

TEST_P(CallbackTest, ServesEachOfTheThreeOps) {
  Strings calls;
  Serve([&](const Invocation& call) {
    calls.push_back(Cat(call.key, " ", call.inputs.size(), " ", call.outputs.size()));
    float sum = 1;
    for (const TF_Tensor* input : call.inputs) sum += ValueOf(input);
    for (TF_Tensor*& output : call.outputs) output = NewScalar(sum++);
  });
  const auto mine = [](Op op) {
    return op.String(EAGERD_XLA_HOST_TRANSFER_HANDLER_NAME, "mine").RunAll();
  };
  mine(SendOp(context_, "sent", Floats({}, {5})));
  EXPECT_THAT(Read(mine(RecvOp(context_, "received")).at(0)), ElementsAre(1));
  Op compute(context_, "XlaHostCompute");
  compute.InputList({Floats({}, {2}), Floats({}, {3})}).Types("Toutputs", {TF_FLOAT, TF_FLOAT});
  compute.String("key", "unused").String(EAGERD_XLA_HOST_TRANSFER_RENDEZVOUS, "computed");
  compute.Function("shape_inference_graph", "");
  TFE_OpSetAttrStringList(compute.get(), "ancestors", nullptr, nullptr, 0);
  TFE_OpSetAttrShapeList(compute.get(), "shapes", nullptr, nullptr, 0, status_);
  const std::vector<Handle> outputs = mine(std::move(compute));
  EXPECT_THAT(Read(outputs.at(0)), ElementsAre(6));
  EXPECT_THAT(Read(outputs.at(1)), ElementsAre(7));
  EXPECT_THAT(calls, ElementsAre("sent 1 0", "received 0 1", "computed 2 2"));

  AddLoop(context_, "loop", "step");
  EXPECT_THAT(Read(LoopOp(context_, "loop", 200).Run()), ElementsAre(200));
}

TEST_P(CallbackTest, MayReturnItsInputAndBeCalledByManyNodesAtOnce) {
  Serve([](const Invocation& call) { std::ranges::fill(call.outputs, call.inputs[0]); });
  FunctionText function("many");
  Strings terms;
  for (int i = 0; i < 150; ++i) {
    function.Float(Cat("c", i), static_cast<float>(i));
    AddHostCompute(function, Cat("n", i), "k", {Cat("c", i, ":output:0")}, 2);
    function.Attr(EAGERD_XLA_HOST_TRANSFER_HANDLER_NAME, "s: 'mine'");
    function.Node(Cat("w", i), "Mul", {Cat("n", i, ":outputs:1"), Cat("c", i, ":output:0")});
    function.Type("T", "FLOAT");
    terms.push_back(Cat("w", i, ":z:0"));
  }
  function.Node("sum", "AddN", terms).Type("T", "FLOAT").Attr("N", "i: 150");
  function.Result("FLOAT", "sum:sum:0").AddTo(context_);
  // A sum of squares, which any result that went to another node would lower.
  EXPECT_THAT(Read(Op(context_, "many").Run()), ElementsAre(149 * 150 * 299 / 6));
}

TEST_P(CallbackTest, WhateverGoesWrongFailsTheOp) {
  EXPECT_THAT(TryStep(), FailsWith(TF_NOT_FOUND, "callback 'mine': the program has set no such"));
  Serve([](const Invocation& call) { TF_SetStatus(call.status, TF_OUT_OF_RANGE, "no more"); });
  EXPECT_THAT(TryStep(), FailsWith(TF_OUT_OF_RANGE, "callback 'mine': no more"));
  Serve([](const Invocation&) {});
  EXPECT_THAT(TryStep(), FailsWith(TF_INVALID_ARGUMENT, "output 0: it has not been set"));
  Serve([](const Invocation&) { throw std::runtime_error("thrown"); });
  EXPECT_THAT(TryStep(), FailsWith(TF_INTERNAL, "thrown"));
  Serve([](const Invocation& call) { call.outputs[0] = Resolve(Ints({}, {1})).release(); });
  EXPECT_THAT(TryStep(), FailsWith(TF_INVALID_ARGUMENT, "output 0 of callback 'mine' is int32"));
  Serve([](const Invocation& call) { call.outputs[0] = NewScalar(2); });
  EXPECT_THAT(TryStep(), IsOk());
  EAGERD_HostSetCallback(host_, "mine", nullptr, nullptr, status_);
  EXPECT_THAT(TryStep(), FailsWith(TF_NOT_FOUND, "no such"));

  for (const char* name : {"", EAGERD_XLA_HANDLER_TF_RENDEZVOUS}) {
    EAGERD_HostSetCallback(host_, name, nullptr, nullptr, status_);
    EXPECT_THAT(status_, FailsWith(TF_INVALID_ARGUMENT, "other than tf_rendezvous"));
  }
}

TEST_P(CallbackTest, MayReleaseHandlesButNotWaitForAWorker) {
  const Handle remote = Hidden(Floats({}, {1}));
  const Handle variable = NewVariable(context_, remote);
  Op read(context_, "ReadVariableOp", {variable});
  read.Type("dtype", TF_FLOAT);
  Handle large = Op(context_, "Fill", {Ints({1}, {1 << 22}), remote}).Run();
  std::vector<CStatus> refusals;
  Serve([&](const Invocation& call) {
    large.reset();
    refusals.push_back(read.Try());
    refusals.push_back(TryResolve(remote));
    refusals.push_back(host_.TrySend("k", Floats({}, {1})));
    refusals.push_back(host_.TryReceive("k"));
    TFE_ContextAsyncWait(context_, refusals.emplace_back());
    TFE_DeleteOp(TFE_NewOp(context_, "Neg", refusals.emplace_back()));
    EAGERD_HostReset(host_, EAGERD_NO_TIMEOUT, refusals.emplace_back());
    call.outputs[0] = NewScalar(2);
  });
  EXPECT_THAT(TryStep(), IsOk());
  EXPECT_EQ(refusals.size(), 7);
  for (const CStatus& refusal : refusals)
    EXPECT_THAT(refusal, FailsWith(TF_FAILED_PRECONDITION, "a host callback cannot"));
  EXPECT_THAT(Read(read.Run()), ElementsAre(1));
  EXPECT_LT(Describe(worker_.address()).devices(0).memory_in_use(), 1 << 20);
}

TEST_P(CallbackTest, MayCancelItsOpOrDeleteItsContext) {
  const std::unique_ptr<TFE_CancellationManager, Deleter<TFE_DeleteCancellationManager>> manager(
      TFE_NewCancellationManager());
  std::promise<void> has_failed;
  Serve([&](const Invocation&) {
    TFE_CancellationManagerStartCancel(manager.get());
    has_failed.get_future().wait();
  });
  Op cancellable = Step();
  TFE_OpSetCancellationManager(cancellable.get(), manager.get(), status_);
  EXPECT_THAT(OutcomeOf(context_, cancellable), FailsWith(TF_CANCELLED, "the client cancelled"));
  // Removing the callback waits for it.
  auto removing =
      OnAnotherThread([&] { EAGERD_HostSetCallback(host_, "mine", nullptr, nullptr, CStatus()); });
  EXPECT_TRUE(KeepsWaiting(removing));
  has_failed.set_value();
  removing.get();

  Serve([&](const Invocation&) { owner_.reset(); });
  std::vector<Handle> outputs;
  CStatus outcome = Step().Try(&outputs);
  if (GetParam()) outcome = TryResolve(outputs.at(0));
  EXPECT_THAT(outcome, FailsWith(TF_CANCELLED, "the context has been deleted"));
}

}  // namespace
}  // namespace eagerd::testing
