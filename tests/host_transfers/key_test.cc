// Sending and receiving by key: values, order, bounds and names.
#include <filesystem>
#include <numeric>

#include "tests/faults/fixture.h"
#include "tests/host_transfers/fixture.h"

namespace eagerd::testing {
namespace {

using ::testing::ElementsAre;

constexpr int kQueueLength = 64;
constexpr int64_t kMiB = 1 << 20;

Handle Ramp(int64_t count) {
  std::vector<int32_t> values(count);
  std::iota(values.begin(), values.end(), 0);
  return Ints({count}, values);
}

void ExpectSame(const Handle& got, const Handle& wanted) {
  const TF_DataType dtype = TFE_TensorHandleDataType(wanted.get());
  ASSERT_EQ(TFE_TensorHandleDataType(got.get()), dtype);
  EXPECT_EQ(ShapeOf(got), ShapeOf(wanted));
  EXPECT_TRUE(dtype == TF_STRING ? ReadStrings(got) == ReadStrings(wanted)
                                 : Read<char>(got) == Read<char>(wanted))
      << "type " << dtype;
}

void ExpectEveryValueToComeBack(TFE_Context* context) {
  std::vector<Handle> values = {
      Floats({2, 0, 3}, {}), Ramp(5 * kMiB + 1), StringsHandle({0}, {}),
      StringsHandle({3, 1}, {"", std::string("a\0\xff", 3), std::string(2 * kMiB, 'x')})};
  const std::string bytes(32, '\1');
  for (const TF_DataType dtype :
       {TF_BOOL, TF_INT8, TF_UINT8, TF_INT16, TF_UINT16, TF_INT32, TF_UINT32, TF_INT64, TF_UINT64,
        TF_HALF, TF_BFLOAT16, TF_FLOAT, TF_DOUBLE, TF_COMPLEX64, TF_COMPLEX128}) {
    values.push_back(FromBytes(dtype, {2}, bytes.data(), 2 * TF_DataTypeSize(dtype)));
  }
  const TestHost host(context);
  for (const Handle& value : values) {
    host.Send("in", value);
    const Handle remote = RecvOp(context, "in", TFE_TensorHandleDataType(value.get())).Run();
    ExpectSame(remote, value);
    SendOp(context, "out", remote).Run();
    ExpectSame(host.Receive("out"), value);
  }
}

TEST_F(HostTest, EveryKindOfValueComesBack) { ExpectEveryValueToComeBack(context_); }

TEST_F(CpuOnlyTest, TransfersHaveSharedMemoryOfTheirOwn) {
  const TempFolder folder;
  WorkerProcess worker({"--listen", Cat("unix:", folder.path(), "/socket")});
  const Context context = NewContext({.workers = {worker.address()}, .async = true});
  const TestHost host(context.get());
  // The commands carry no tensor, so only transfers touch shared pages.
  host.Send("in", Ramp(kMiB));
  SendOp(context.get(), "out", RecvOp(context.get(), "in", TF_INT32).Run()).Run();
  ExpectSame(host.Receive("out"), Ramp(kMiB));
  EXPECT_GE(KibOf(worker.process().pid(), "RssShmem"), 8 << 10);
  ExpectEveryValueToComeBack(context.get());
}

TEST_F(HostTest, ASendTakesACopy) {
  const Handle value = Ramp(100'000);
  const HostTensor tensor = Resolve(value);
  EAGERD_HostSend(host_, "in", tensor.get(), 0, status_);
  ASSERT_THAT(status_, IsOk());
  static_cast<int32_t*>(TF_TensorData(tensor.get()))[7] = -1;
  ExpectSame(RecvOp(context_, "in", TF_INT32).Run(), Ramp(100'000));
}

TEST_F(HostTest, AProgramThatSendsFastWaits) {
  const auto fill = [&](int first, int count) {
    for (int i = first; i < first + count; ++i) host_.Send("in", static_cast<float>(i));
    EXPECT_THAT(host_.TrySend("in", Floats({}, {-1}), kBriefMs),
                FailsWith(TF_DEADLINE_EXCEEDED, "'in_htod_0' has stayed full"));
  };
  fill(0, kQueueLength);
  EXPECT_THAT(Read(RecvOp(context_, "in").Run()), ElementsAre(0));
  fill(kQueueLength, 1);
  for (int i = 1; i <= kQueueLength; ++i)
    ASSERT_THAT(Read(RecvOp(context_, "in").Run()), ElementsAre(i));

  const Handle large = Ramp(2 * kMiB);  // Two of these are 16 MiB.
  for (int i = 0; i < 2; ++i) host_.Send("large", large);
  EXPECT_THAT(host_.TrySend("large", large, 0), FailsWith(TF_DEADLINE_EXCEEDED, "full"));
}

TEST_F(AsyncHostTest, AnOpThatSendsFastWaits) {
  FunctionText step("count_step");
  step.Arg("x", "FLOAT").Float("one", 1).Node("next", "AddV2", {"x", "one:output:0"});
  AddSend(step.Type("T", "FLOAT"), "send", "out", {"x"}).Result("FLOAT", "next:z:0");
  step.AddTo(context_);
  AddLoop(context_, "count", "count_step");
  // All of it would not fit the worker's 256 MiB.
  constexpr int kSteps = 300;
  const Handle last =
      LoopOp(context_, "count", kSteps, Floats({kMiB / 4}, std::vector<float>(kMiB / 4))).Run();
  auto result = OnAnotherThread([&] { return Read(last).at(0); });
  const auto memory = [&] { return Describe(worker_.address()).devices(0).memory_in_use(); };
  ASSERT_TRUE(Eventually([&] { return memory() >= 16 * kMiB; }));
  EXPECT_TRUE(KeepsWaiting(result));
  EXPECT_LT(memory(), 24 * kMiB);
  // Once the program receives the key, the same bound holds for both processes together.
  for (int i = 0; i < kSteps; ++i) {
    if (i == kSteps - 17) {
      EXPECT_TRUE(KeepsWaiting(result));
    }
    ASSERT_EQ(host_.ReceiveFloat("out"), i);
  }
  EXPECT_EQ(result.get(), kSteps);
  EXPECT_TRUE(Eventually([&] { return memory() < 4 * kMiB; }));
}

TEST_F(HostTest, AKeyMayBeSpeltEitherWayOrComeFromTheAttribute) {
  SendOp(context_, "a", Floats({}, {1})).Run();
  SendOp(context_, "a_dtoh_0", Floats({}, {2})).Run();
  SendOp(context_, "unused", Floats({}, {3}))
      .String(EAGERD_XLA_HOST_TRANSFER_RENDEZVOUS, "a")
      .String(EAGERD_XLA_HOST_TRANSFER_HANDLER_NAME, EAGERD_XLA_HANDLER_TF_RENDEZVOUS)
      .Run();
  EXPECT_EQ(host_.ReceiveFloat("a_dtoh_0"), 1);
  EXPECT_EQ(host_.ReceiveFloat("a"), 2);
  EXPECT_EQ(host_.ReceiveFloat("a"), 3);
  // Each direction has keys of its own.
  host_.Send("a", 4);
  EXPECT_THAT(host_.TryReceive("a", kBriefMs), FailsWith(TF_DEADLINE_EXCEEDED, "'a_dtoh_0'"));
  EXPECT_THAT(Read(RecvOp(context_, "a_htod_0").Run()), ElementsAre(4));
}

TEST_F(AsyncHostTest, HostComputeHasAKeyForEachTensor) {
  FunctionText function("f");
  function.Arg("a", "FLOAT").Arg("b", "FLOAT");
  AddHostCompute(function, "host", "k", {"a", "b"}, 2).Attr("send_key", "s: 'question'");
  function.Result("FLOAT", "host:outputs:0").Result("FLOAT", "host:outputs:1").AddTo(context_);
  const auto results = Op(context_, "f", {Floats({}, {1}), Floats({}, {2})}).RunAll();
  EXPECT_EQ(host_.ReceiveFloat("question_dtoh_1"), 2);
  EXPECT_EQ(host_.ReceiveFloat("question"), 1);
  host_.Send("k_htod_1", 4);
  host_.Send("k", 3);
  EXPECT_THAT(Read(results[0]), ElementsAre(3));
  EXPECT_THAT(Read(results[1]), ElementsAre(4));
}

TEST_F(HostTest, AWrongTypeOrShapeFailsTheOp) {
  host_.Send("in", Ints({2}, {1, 2}));
  EXPECT_THAT(RecvOp(context_, "in").Try(),
              FailsWith(TF_INVALID_ARGUMENT, "key 'in_htod_0' is int32 [2], but must be float32"));
  EXPECT_THAT(host_.TrySend("in", Ints({}, {1})),
              FailsWith(TF_INVALID_ARGUMENT, "until EAGERD_HostReset"));
  host_.Reset();
  host_.Send("in", Floats({2, 1}, {1, 2}));
  host_.Send("in", Floats({1, 2}, {1, 2}));
  EXPECT_THAT(ShapeOf(RecvOp(context_, "in").Shape("shape", {-1, 1}).Run()), ElementsAre(2, 1));
  EXPECT_THAT(RecvOp(context_, "in").Shape("shape", {-1, 1}).Try(),
              FailsWith(TF_INVALID_ARGUMENT, "is float32 [1,2], but must be float32 ["));
}

TEST_F(HostTest, BadArgumentsAreNamed) {
  const Handle one = Floats({}, {1});
  EXPECT_THAT(host_.TrySend("", one), FailsWith(TF_INVALID_ARGUMENT, "1 to 1024 bytes"));
  EXPECT_THAT(host_.TryReceive(std::string(1025, 'k')), FailsWith(TF_INVALID_ARGUMENT, "1025"));
  EXPECT_THAT(host_.TryReceive("k", -2), FailsWith(TF_INVALID_ARGUMENT, "timeout_ms is -2"));
  EAGERD_HostSend(host_, "k", nullptr, 0, status_);
  EXPECT_THAT(status_, FailsWith(TF_INVALID_ARGUMENT, "'tensor' is NULL"));
  const Handle variable = NewVariable(context_, one);
  EXPECT_THAT(host_.TrySend("k", variable), FailsWith(TF_INVALID_ARGUMENT, "only numbers"));
  EXPECT_THAT(host_.TrySend("k", one, INT64_MAX), IsOk());

  EXPECT_THAT(SendOp(context_, "", one).Try(), FailsWith(TF_INVALID_ARGUMENT, "1 to 1024 bytes"));
  EXPECT_THAT(SendOp(context_, "k", variable).Try(), FailsWith(TF_INVALID_ARGUMENT, "resource"));
  EXPECT_THAT(Op(context_, "_XlaRecvAtHost", {StringsHandle({}, {""})})
                  .Types("Toutputs", {TF_FLOAT})
                  .String("key", "k")
                  .Int("device_ordinal", 0)
                  .String(EAGERD_XLA_HOST_TRANSFER_HANDLER_NAME, "mine")
                  .Try(),
              FailsWith(TF_INVALID_ARGUMENT, "must be tf_rendezvous"));
}

TEST_F(AsyncHostTest, AResetDropsAllTensorsAndLeavesOpsWaiting) {
  host_.Send("unclaimed", 1);
  for (const float value : {2, 3}) host_.Send("in", value);
  EXPECT_THAT(Read(RecvOp(context_, "in").Run()), ElementsAre(2));
  for (const char* key : {"read", "read", "unread"}) SendOp(context_, key, Floats({}, {4})).Run();
  EXPECT_EQ(host_.ReceiveFloat("read"), 4);
  ASSERT_THAT(Wait(), IsOk());
  const Handle waiting = RecvOp(context_, "late").Run();
  EXPECT_THAT(host_.TryReceive("nothing", kBriefMs), FailsWith(TF_DEADLINE_EXCEEDED, ""));
  host_.Reset();

  host_.Send("late", 5);
  EXPECT_THAT(Read(waiting), ElementsAre(5));
  for (const char* key : {"unclaimed", "in"}) {
    host_.Send(key, 6);
    EXPECT_THAT(Read(RecvOp(context_, key).Run()), ElementsAre(6));
  }
  for (const char* key : {"read", "unread"}) {
    SendOp(context_, key, Floats({}, {7})).Run();
    EXPECT_EQ(host_.ReceiveFloat(key), 7);
  }
}

TEST_F(HostTest, KeysAreLimitedUntilAReset) {
  const Handle one = Floats({}, {1});
  for (int i = 0; i < 4096; ++i) host_.Send(Cat("k", i), one);
  EXPECT_THAT(host_.TrySend("more", one), FailsWith(TF_RESOURCE_EXHAUSTED, "4096 keys"));
  host_.Reset();
  EXPECT_THAT(host_.TrySend("more", one), IsOk());

  FunctionText function("f");
  AddHostCompute(function.Arg("x", "FLOAT"), "host", "k", Strings(4097, "x"), 0).AddTo(context_);
  EXPECT_THAT(Op(context_, "f", {one}).Try(),
              FailsWith(TF_RESOURCE_EXHAUSTED, "the session has used 4096 keys"));
}

TEST_F(CpuOnlyTest, QueuedTensorsCountAgainstTheIdentitysMemory) {
  const WorkerProcess worker({"--cpu-memory-limit-per-identity=8MiB"});
  const Context context = NewContext({.workers = {worker.address()}});
  const TestHost host(context.get());
  for (const Handle& value : {Ramp(3 * kMiB), Ramp(kMiB)}) host.Send("in", value);
  EXPECT_THAT(RecvOp(context.get(), "in", TF_INT32).Try(),
              FailsWith(TF_RESOURCE_EXHAUSTED, "--cpu-memory-limit-per-identity"));
  ExpectSame(RecvOp(context.get(), "in", TF_INT32).Run(), Ramp(kMiB));
}

TEST_F(HostTest, OnlyAnOpWithTransfersStartsThreads) {
  // Names tell them from gRPC's threads, which come and go.
  const auto count = [](pid_t pid) {
    int threads = 0;
    for (const auto& task : std::filesystem::directory_iterator(Cat("/proc/", pid, "/task"))) {
      std::string name;
      std::ifstream(task.path() / "comm") >> name;
      threads += name.starts_with("lane-") ? 1 : 0;
    }
    return threads;
  };
  const auto counts = [&] { return std::pair(count(getpid()), count(worker_.process().pid())); };
  AddSummingLoop(context_);
  host_.Send("batch", 1);
  EXPECT_THAT(Read(Hidden(Floats({}, {1}))), ElementsAre(1));
  EXPECT_EQ(counts(), std::pair(0, 0));
  EXPECT_THAT(Read(LoopOp(context_, "sum", 1).Run()), ElementsAre(1));
  EXPECT_EQ(counts(), std::pair(2, 2));
  owner_.reset();
  EXPECT_TRUE(Eventually([&] { return counts() == std::pair(0, 0); }));
}

}  // namespace
}  // namespace eagerd::testing
