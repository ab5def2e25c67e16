// Each limit refuses by its flag's name, spares other identities, and lifts when room is made.
#include <thread>

#include "absl/strings/escaping.h"
#include "tests/access/fixture.h"
#include "wire/sha256.h"

namespace eagerd::testing {
namespace {

// The parameter says whether the limit is one for each identity, or the worker's.
class Limit : public WithTokens, public ::testing::WithParamInterface<bool> {
 protected:
  const WorkerProcess& Start(const std::string& flag, const std::string& value) {
    flag_ = flag + (GetParam() ? "-per-identity" : "");
    return worker_.emplace(TokenFlags({flag_, value}));
  }
  auto IsRefused() const { return HasError(TF_RESOURCE_EXHAUSTED, Cat("(", flag_, ")")); }
  auto Refuses() const { return FailsWith(TF_RESOURCE_EXHAUSTED, Cat("(", flag_, ")")); }
  // For what Bob tries while Alice is at the limit.
  static int CodeForBob() { return GetParam() ? TF_OK : TF_RESOURCE_EXHAUSTED; }
  std::unique_ptr<StockClient> Stock(const char* token, int context_id = 1) const {
    auto client = As<StockClient>(token, *worker_, context_id);
    EXPECT_EQ(client->Create(), OkStatus());
    return client;
  }

  std::optional<WorkerProcess> worker_;
  std::string flag_;
};

INSTANTIATE_TEST_SUITE_P(, Limit, ::testing::Bool(),
                         [](const auto& info) { return info.param ? "PerIdentity" : "Overall"; });

Handle Megabytes(TFE_Context* context, int count) {
  return Op(context, "Fill", {Ints({1}, {count << 18}), Floats({}, {1})}).Run();
}

std::string Function(const std::string& name, size_t bytes) {
  return FunctionText(name)
      .Arg("x", "FLOAT")
      .Node("y", "Neg", {"x"})
      .Attr("_padding", Cat("s: '", std::string(bytes, 'a'), "'"))
      .Result("FLOAT", "y:y:0");
}

TEST_P(Limit, OnSessionsCountsBothFrontDoors) {
  const WorkerProcess& worker = Start("--max-sessions", "2");
  Context native = ContextOf(kAlice, worker);
  const auto stock = Stock(kAlice);
  EXPECT_THAT(TryWorker(worker.address(), {Token(kAlice)}), Refuses());
  EXPECT_THAT(As<StockClient>(kAlice, worker, 2)->Create(), IsRefused());
  EXPECT_EQ(TryWorker(worker.address(), {Token(kBob)}).code(), CodeForBob());
  native.reset();
  EXPECT_THAT(TryWorker(worker.address(), {Token(kAlice)}), IsOk());
}

TEST_P(Limit, OnMemory) {
  const WorkerProcess& worker = Start("--cpu-memory-limit", "10MiB");
  const Context first = ContextOf(kAlice, worker);
  const Context second = ContextOf(kAlice, worker);
  const Context bobs = ContextOf(kBob, worker);
  Handle held = Megabytes(first.get(), 8);
  ASSERT_THAT(TryResolve(held), IsOk());
  EXPECT_THAT(TryResolve(Megabytes(second.get(), 4)), Refuses());
  const Handle upload = Floats({1 << 20}, std::vector<float>(1 << 20));
  EXPECT_THAT(
      TryResolve(Op(second.get(), "Shape", {Op(second.get(), "Neg", {upload}).Run()}).Run()),
      Refuses());
  EXPECT_EQ(TryResolve(Megabytes(bobs.get(), 4)).code(), CodeForBob());
  held.reset();
  TFE_ContextAsyncWait(first.get(), CStatus());
  EXPECT_THAT(TryResolve(Megabytes(second.get(), 9)), IsOk());
}

TEST_P(Limit, OnMemoryIsNotTakenUpByCachedWeights) {
  const WorkerProcess& worker = Start("--cpu-memory-limit", "10MiB");
  const Tensor zeros = Tensor::Allocate(DType::kUint8, Shape::Create({2 << 20}).value()).value();
  std::memset(zeros.data(), 0, zeros.byte_size());
  const auto uploader = As<RawClient>(kAlice, worker);
  uploader->Ask(kOpen);
  uploader->SendText(Cat("commands { upload { handle: 1 sha256: '", absl::CEscape(*Sha256(zeros)),
                         "' tensor { dtype: DT_UINT8 shape: 2097152 byte_size: 2097152 } } }"));
  ASSERT_EQ(uploader->SendChunks(zeros), OkStatus());
  ASSERT_EQ(uploader->Ask("commands { sync {} }").message(), "");
  const Context context = ContextOf(kAlice, worker);
  EXPECT_THAT(TryResolve(Megabytes(context.get(), 9)), Refuses());
  ASSERT_EQ(uploader->End(), OkStatus());
  EXPECT_THAT(TryResolve(Megabytes(context.get(), 9)), IsOk());
}

TEST_P(Limit, OnHandlesFailsOnlyTheNewOnes) {
  const WorkerProcess& worker = Start("--max-handles", "10");
  const Context context = ContextOf(kAlice, worker);
  const auto fresh = [&] { return Op(context.get(), "Neg", {Floats({}, {1})}).Run(); };
  std::vector<Handle> held;
  for (int i = 0; i < 10; ++i) {
    held.push_back(Op(context.get(), "Neg", {i == 0 ? Floats({}, {1}) : held[0]}).Run());
    ASSERT_THAT(TryResolve(held.back()), IsOk()) << i;
  }
  const Handle refused = Op(context.get(), "Neg", {held[0]}).Run();
  EXPECT_THAT(TryResolve(refused), Refuses());
  EXPECT_THAT(TryResolve(Op(context.get(), "Neg", {refused}).Run()), Refuses());
  CStatus waited;
  TFE_ContextAsyncWait(context.get(), waited);
  EXPECT_THAT(waited, Refuses());
  EXPECT_EQ(Stock(kBob)->Enqueue(Upload(1, Int(7))).raw_code(), CodeForBob());
  held.resize(5);
  EXPECT_THAT(Read(fresh()), ElementsAre(-1));
  EXPECT_THAT(Read(held[4]), ElementsAre(1));
}

TEST_P(Limit, OnHandlesLeavesNoneOfAStockItem) {
  Start("--max-handles", "2");
  const auto client = Stock(kAlice);
  const std::string tensor = Cat("tensors { ", Int(7), " }");
  EXPECT_THAT(
      client->Enqueue(Cat("queue { send_tensor { op_id: 1 ", tensor, tensor, tensor, "} }")),
      IsRefused());
  EXPECT_EQ(client->Enqueue(Upload(2, Int(7)) + Operation(3, "Neg", Input(2))), OkStatus());
  EXPECT_THAT(client->Enqueue(Operation(4, "Neg", Input(2))), IsRefused());
  EXPECT_EQ(client->Close(), OkStatus());
  EXPECT_EQ(Stock(kAlice)->Enqueue(Upload(1, Int(7)) + Upload(2, Int(7))), OkStatus());
}

TEST_P(Limit, OnFunctionBytes) {
  const WorkerProcess& worker = Start("--max-function-bytes", "10kB");
  const Context context = ContextOf(kAlice, worker);
  const auto call = [&](const char* name) {
    std::vector<Handle> results;
    CStatus status = Op(context.get(), name, {Floats({}, {1})}).Try(&results);
    return status.code() == TF_OK ? TryResolve(results[0]) : std::move(status);
  };
  AddFunction(context.get(), Function("f", 6000));
  EXPECT_THAT(call("f"), IsOk());
  AddFunction(context.get(), Function("g", 6000));
  EXPECT_THAT(call("g"), Refuses());
  CStatus waited;
  TFE_ContextAsyncWait(context.get(), waited);
  EXPECT_THAT(waited, Refuses());
  EXPECT_THAT(Stock(kAlice)->Enqueue(Register(Function("h", 6000))), IsRefused());
  EXPECT_EQ(Stock(kBob)->Enqueue(Register(Function("h", 6000))).raw_code(), CodeForBob());
  for (const char* name : {"f", "g"}) TFE_ContextRemoveFunction(context.get(), name, CStatus());
  AddFunction(context.get(), Function("g", 6000));
  EXPECT_THAT(call("g"), IsOk());
}

TEST_P(Limit, OnDefinitionBytesFailsOnlyTheNewOps) {
  const WorkerProcess& worker = Start("--max-definition-bytes", "30kB");
  const Context context = ContextOf(kAlice, worker);
  const auto run = [](TFE_Context* in, int variant) {
    return TryResolve(
        Op(in, "Neg", {Floats({}, {1})}).String("_a", std::string(10'000 + variant, 'a')).Run());
  };
  EXPECT_THAT(run(context.get(), 0), IsOk());
  EXPECT_THAT(run(context.get(), 1), IsOk());
  EXPECT_THAT(run(context.get(), 2), Refuses());
  EXPECT_THAT(run(context.get(), 0), IsOk());
  EXPECT_EQ(run(ContextOf(kBob, worker).get(), 0).code(), CodeForBob());
  TFE_ContextClearCaches(context.get());
  EXPECT_THAT(run(context.get(), 2), IsOk());
}

TEST_P(Limit, OnDefinitionBytesCountsTheFunctionsThatAnOpKeeps) {
  const auto client = As<RawClient>(kAlice, Start("--max-definition-bytes", "100kB"));
  client->Open();
  const auto call = [&](int op) {
    const v1::Reply reply = client->Ask(Cat("commands { add_function { ", Function("f", 60'000),
                                            " } } commands { define_op { id: ", op,
                                            " name: 'g' } } commands { execute { op: ", op,
                                            " reply: true } } commands { remove_function: 'f' }"));
    return Status(static_cast<absl::StatusCode>(reply.code()), reply.message());
  };
  client->SendText(Cat("commands { add_function { ",
                       std::string(FunctionText("g").Float("x", 1).Node("y", "f", {"x:output:0"})),
                       " } }"));
  EXPECT_EQ(call(2), OkStatus());
  EXPECT_THAT(call(3), IsRefused());
  client->SendText("commands { forget_op: 2 }");
  EXPECT_EQ(call(3), OkStatus());
}

TEST_P(Limit, OnQueuedBytesCountsRequestsUnderWay) {
  Start("--max-queued-bytes", "5MiB");
  const auto alice = Stock(kAlice);
  const auto bob = Stock(kBob);
  const auto large = [](size_t bytes, const std::string& then = "") {
    tf::EnqueueRequest request;
    request.set_context_id(1);
    tf::SendTensorOp& item = *request.add_queue()->mutable_send_tensor();
    item.set_op_id(1);
    item.add_tensors()->set_dtype(tf::DT_STRING);
    item.mutable_tensors(0)->add_string_val(std::string(bytes, 'a'));
    return request.SerializeAsString() + SerializeText(then, tf::EnqueueRequest());
  };
  const auto send = [&](const StockClient& client, size_t bytes) {
    return client.StartSerialized(kEnqueueMethod, large(bytes)).Wait();
  };
  EXPECT_THAT(send(*alice, 6 << 20), IsRefused());
  Call waiting = alice->StartSerialized(
      kEnqueueMethod, large(3 << 20, Operation(2, "_Recv", alice->KeyAttrs("t"))));
  ASSERT_TRUE(Eventually([&] { return alice->Enqueue(Operation(3, "Identity", Input(1))).ok(); }));
  EXPECT_THAT(send(*alice, 3 << 20), IsRefused());
  EXPECT_EQ(send(*bob, 3 << 20).raw_code(), CodeForBob());
  EXPECT_EQ(
      alice->Enqueue(Upload(4, Int(7)) + Operation(5, "_Send", Input(4) + alice->KeyAttrs("t"))),
      OkStatus());
  EXPECT_EQ(waiting.Wait(), OkStatus());
  EXPECT_EQ(send(*alice, 4 << 20), OkStatus());
}

TEST_P(Limit, OnCallsStillLetsAClientCancel) {
  const WorkerProcess& worker = Start("--max-calls", "3");
  const Address address = *Address::Parse(worker.address());
  const auto call = [&](const char* token, const char* method) {
    return Call(OpenChannel(address, /*pings=*/true, {.token = FixedToken(token)}), method, "")
        .Wait();
  };
  std::vector<std::unique_ptr<RawClient>> sessions;
  for (int i = 0; i < 3; ++i) sessions.emplace_back(As<RawClient>(kAlice, worker))->Open();
  EXPECT_THAT(call(kAlice, kDescribeMethod), IsRefused());
  EXPECT_THAT(TryWorker(worker.address(), {Token(kAlice)}), Refuses());
  EXPECT_EQ(call(kAlice, kCancelMethod), OkStatus());
  EXPECT_EQ(call(kBob, kDescribeMethod).raw_code(), CodeForBob());
  EXPECT_EQ(sessions[0]->End(), OkStatus());
  EXPECT_TRUE(Eventually([&] { return call(kAlice, kDescribeMethod).ok(); }));
}

TEST(Limits, OnNesting) {
  const WorkerProcess worker({}, {"EAGERD_MAX_CALL_DEPTH=3"});
  const Context context = NewContext({.workers = {worker.address()}});
  AddFunction(context.get(), Function("f1", 0));
  for (int depth = 2; depth <= 4; ++depth) {
    FunctionText(Cat("f", depth))
        .Arg("x", "FLOAT")
        .Node("inner", Cat("f", depth - 1), {"x"})
        .Result("FLOAT", "inner:result0:0")
        .AddTo(context.get());
  }
  EXPECT_THAT(Op(context.get(), "f4", {Floats({}, {1})}).Try(),
              FailsWith(TF_RESOURCE_EXHAUSTED, "more than 3 deep (--max-call-depth)"));
  EXPECT_THAT(Read(Op(context.get(), "f3", {Floats({}, {1})}).Run()), ElementsAre(-1));
}

TEST(Limits, OnQueuedBytesSparesChunksAndEndsASessionThatPassesIt) {
  const WorkerProcess worker({"--max-queued-bytes=1kB"});
  const Context context = NewContext({.workers = {worker.address()}});
  const Handle large = Floats({1 << 20}, std::vector<float>(1 << 20));
  const Handle negated = Op(context.get(), "Neg", {large}).Run();
  EXPECT_THAT(TryResolve(negated), IsOk());
  const Handle unread = Op(context.get(), "Neg", {negated}).Run();
  AddFunction(context.get(), Function("f", 3 << 20));
  EXPECT_THAT(TryResolve(unread), FailsWith(TF_RESOURCE_EXHAUSTED, "--max-queued-bytes"));
  EXPECT_TRUE(Eventually([&] { return Describe(worker.address()).open_sessions() == 0; }));
}

TEST(Limits, AHighOneOnHandlesHoldsToWithinABlock) {
  const WorkerProcess worker({"--max-handles=100100"});
  const Context context = NewContext({.workers = {worker.address()}});
  std::vector<Handle> held = {Op(context.get(), "Neg", {Floats({}, {1})}).Run()};
  while (held.size() < 100'100 + 256) held.push_back(Op(context.get(), "Neg", {held[0]}).Run());
  EXPECT_THAT(TryResolve(held[100'099]), IsOk());
  EXPECT_THAT(TryResolve(held.back()), FailsWith(TF_RESOURCE_EXHAUSTED, "--max-handles"));
}

TEST(Limits, MustBePositiveNumbers) {
  for (const std::string flag :
       {"--max-sessions=0", "--max-calls=-1", "--max-queued-bytes=lots", "--max-call-depth=1001"}) {
    EXPECT_THAT(WhyNotServing({flag}), HasSubstr(flag.substr(0, flag.find('='))));
  }
}

using EndlessLoop = WithTokens;

TEST_F(EndlessLoop, IsCancelledWithTheContextsOwnCredentials) {
  const WorkerProcess worker(TokenFlags());
  const Context context = ContextOf(kAlice, worker);
  for (const std::string& function : EndlessFunctions()) AddFunction(context.get(), function);
  const std::unique_ptr<TFE_CancellationManager, Deleter<TFE_DeleteCancellationManager>> manager(
      TFE_NewCancellationManager());
  Op endless(context.get(), "f60");
  TFE_OpSetCancellationManager(endless.get(), manager.get(), CStatus());
  const std::jthread canceller([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    TFE_CancellationManagerStartCancel(manager.get());
  });
  EXPECT_THAT(endless.Try(), FailsWith(TF_CANCELLED, "cancelled"));
}

}  // namespace
}  // namespace eagerd::testing
