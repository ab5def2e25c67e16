// Programs whose connections are cut.
#include <csignal>
#include <cstring>
#include <future>
#include <numeric>

#include "tests/faults/cutting_proxy.h"
#include "tests/faults/fixture.h"

namespace eagerd::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr int kCuts = 100;
// Of int32s. The library keeps a copy of the first for resending, but not of the second.
constexpr int64_t kMiddlingCount = 100'000;
constexpr int64_t kLargeCount = 1'400'000;

class Resume : public CpuOnlyTest {
 protected:
  explicit Resume(bool on_unix_socket = false)
      : worker_({on_unix_socket ? "--listen=unix:" + folder_.path() + "/worker"
                                : "--listen=127.0.0.1:0"}) {}

  Context Connect(int keep_alive_secs = 600) {
    return NewContext({.workers = {proxy_.address()}, .keep_alive_secs = keep_alive_secs});
  }
  bool NeedsMoreCuts() { return !HasFailure() && Resumptions(worker_) < kCuts; }

  void CountThroughCuts(TFE_Context* context) {
    Counter counter(context);
    for (int round = 0; NeedsMoreCuts(); ++round) {
      for (int i = 0; i < 1 << round % 10; ++i) counter.Increment();
      ASSERT_TRUE(counter.IsRight());
    }
  }

  // Adds uploads to a variable, and downloads the sum. Each is spoilt as soon as its op is queued.
  void TransferThroughCuts(TFE_Context* context, int64_t count) {
    std::vector<int32_t> step(count);
    std::vector<int32_t> sum(count);
    const Handle variable = NewVariable(context, Ints({count}, sum));
    const size_t size = count * sizeof(int32_t);
    const HostTensor memory(TF_AllocateTensor(TF_INT32, &count, 1, size));
    for (int round = 0; round < 2 || NeedsMoreCuts(); ++round) {
      std::iota(step.begin(), step.end(), round);
      std::memcpy(TF_TensorData(memory.get()), step.data(), size);
      Op(context, "AssignAddVariableOp", {variable, Share(memory)}).Type("dtype", TF_INT32).Run();
      std::memset(TF_TensorData(memory.get()), -1, size);
      std::transform(sum.begin(), sum.end(), step.begin(), sum.begin(), std::plus());
      ASSERT_TRUE(Read<int32_t>(ReadVariable(context, variable, TF_INT32)) == sum) << round;
    }
  }

  void DoAllAtOnceThroughCuts(TFE_Context* context) {
    std::array threads = {
        std::async(std::launch::async, [&] { CountThroughCuts(context); }),
        std::async(std::launch::async, [&] { CountThroughCuts(context); }),
        std::async(std::launch::async, [&] { TransferThroughCuts(context, kMiddlingCount); }),
        std::async(std::launch::async, [&] { TransferThroughCuts(context, kLargeCount); })};
    for (std::future<void>& thread : threads) thread.get();
  }

  // Its result is the status of a call that only the end of its session, or a manager, can stop.
  std::future<CStatus> StartEndlessCall(TFE_Context* context,
                                        TFE_CancellationManager* manager = nullptr) {
    for (const std::string& function : EndlessFunctions()) AddFunction(context, function);
    std::future<CStatus> result = std::async(std::launch::async, [=] {
      Op call(context, "f60");
      TFE_OpSetCancellationManager(call.get(), manager, CStatus());
      return call.Try();
    });
    EXPECT_EQ(result.wait_for(std::chrono::milliseconds(200)), std::future_status::timeout);
    return result;
  }

  void CutAndAwaitResumption() {
    const int before = Resumptions(worker_);
    proxy_.Cut();
    ASSERT_TRUE(Eventually([&] { return Resumptions(worker_) > before; }));
  }

  TempFolder folder_;
  WorkerProcess worker_;
  CuttingProxy proxy_{worker_.address()};
};

TEST_F(Resume, EveryIncrementCountsOnceThroughAHundredCuts) {
  Context context = Connect();
  const Handle early = Op(context.get(), "Neg", {Floats({}, {7})}).Run();
  proxy_.CutAtRandom(60);
  CountThroughCuts(context.get());
  EXPECT_THAT(Read(early), ElementsAre(-7));
  EXPECT_EQ(Describe(worker_.address()).open_sessions(), 1);
}

TEST_F(Resume, TransfersGoOnWhereTheyWereCut) {
  const Context context = Connect();
  proxy_.CutAtRandom(80);  // No connection lasts for a whole tensor.
  TransferThroughCuts(context.get(), kLargeCount);
}

TEST_F(Resume, ThreadsEachGetTheirOwnReplies) {
  Context context = Connect();
  proxy_.CutAtRandom(120);
  DoAllAtOnceThroughCuts(context.get());
  context.reset();
  EXPECT_EQ(MemoryInUse(worker_), 0);
}

class ResumeOnUnixSocket : public Resume {
 protected:
  ResumeOnUnixSocket() : Resume(/*on_unix_socket=*/true) {}
};

TEST_F(ResumeOnUnixSocket, SharedMemoryStaysInStep) {
  const Context context = Connect();
  proxy_.CutAtRandom(120);
  DoAllAtOnceThroughCuts(context.get());
  EXPECT_GT(KibOf(worker_.process().pid(), "RssShmem"), 4096);
}

TEST_F(Resume, AProgramThatNeverReadsLosesNothing) {
  const Context context = Connect();
  const std::vector<int32_t> ones(kMiddlingCount, 1);
  const Handle variable = NewVariable(context.get(), Ints({kMiddlingCount}, ones));
  proxy_.CutAtRandom(200);
  for (int i = 1; i < 300; ++i) {
    Op(context.get(), "AssignAddVariableOp", {variable, Ints({kMiddlingCount}, ones)})
        .Type("dtype", TF_INT32)
        .Run();
  }
  EXPECT_TRUE(Read<int32_t>(ReadVariable(context.get(), variable, TF_INT32)) ==
              std::vector<int32_t>(kMiddlingCount, 300));
  EXPECT_GT(Resumptions(worker_), 5);
}

TEST_F(Resume, AnIdleProgramComesBackByItself) {
  const Context context = Connect(/*keep_alive_secs=*/2);
  Counter counter(context.get());
  counter.Increment();
  ASSERT_TRUE(counter.IsRight());
  CutAndAwaitResumption();
  std::this_thread::sleep_for(std::chrono::seconds(3));
  EXPECT_TRUE(counter.IsRight());
}

TEST_F(Resume, AProgramWaitsForATunnelThatRestarts) {
  const Context context = Connect();
  Counter counter(context.get());
  proxy_.StopListening();
  const std::jthread restart([&] {
    std::this_thread::sleep_for(std::chrono::seconds(1));
    proxy_.Listen();
  });
  counter.Increment();
  EXPECT_TRUE(counter.IsRight());
}

TEST_F(Resume, DeletingAContextThroughACutEndsItsSession) {
  for (int round = 0; round < 10; ++round) {
    proxy_.CutAtRandom(0);
    Context context = Connect();
    EXPECT_TRUE(Counter(context.get()).IsRight());
    proxy_.CutAtRandom(30);
    proxy_.Cut();
    context.reset();
    EXPECT_TRUE(EventuallyHasNoSession(worker_));
  }
  EXPECT_THAT(worker_.process().Output(), Not(HasSubstr("has not come back")));
}

TEST_F(Resume, ALongOpOutlastsCutsAndCanBeCancelledDuringOne) {
  const ScopedEnvironment brief("EAGERD_RESUME_TIMEOUT", "3");
  const Context context = Connect();
  Handle sum = Ints({}, {0});
  const std::unique_ptr<TFE_CancellationManager, Deleter<TFE_DeleteCancellationManager>> manager(
      TFE_NewCancellationManager());
  std::future<CStatus> call = StartEndlessCall(context.get(), manager.get());
  for (int cut = 0; cut < 5; ++cut) {
    sum = Op(context.get(), "AddV2", {sum, Ints({}, {1})}).Run();
    CutAndAwaitResumption();
  }
  EXPECT_EQ(call.wait_for(std::chrono::milliseconds(3500)), std::future_status::timeout);

  proxy_.StopListening();
  const std::jthread restart([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    proxy_.Listen();
  });
  TFE_CancellationManagerStartCancel(manager.get());
  EXPECT_THAT(call.get(), FailsWith(TF_CANCELLED, "the client cancelled"));
  EXPECT_THAT(Read<int32_t>(sum), ElementsAre(5));
}

TEST_F(Resume, AnEndlessOpEndsWhenItsProgramDoesNotComeBack) {
  const ScopedEnvironment brief("EAGERD_RESUME_TIMEOUT", "1");
  const Context context = Connect();
  const Counter counter(context.get());
  std::future<CStatus> call = StartEndlessCall(context.get());
  CutAndAwaitResumption();
  proxy_.StopListening();
  const CStatus status = call.get();
  EXPECT_THAT(status, FailsWith(TF_UNAVAILABLE, proxy_.address()));
  EXPECT_THAT(status.message(), HasSubstr("1s (EAGERD_RESUME_TIMEOUT)"));
  EXPECT_TRUE(EventuallyHasNoSession(worker_));
}

TEST_F(Resume, ARestartedWorkerIsNeverTakenForTheOldOne) {
  const ScopedEnvironment patient("EAGERD_RESUME_TIMEOUT", "600");
  const Context context = Connect();
  const Handle old = Op(context.get(), "Neg", {Floats({}, {1})}).Run();
  ASSERT_THAT(Read(old), ElementsAre(-1));
  // The old process lives on, so only the new one's answer can tell, as from another host.
  worker_.process().Signal(SIGSTOP);
  const WorkerProcess next;
  proxy_.Redirect(next.address());
  const Context other = NewContext({.workers = {next.address()}});
  const Handle same_id = Op(other.get(), "Neg", {Floats({}, {2})}).Run();
  ASSERT_THAT(Read(same_id), ElementsAre(-2));
  proxy_.Cut();

  const CStatus status = TryResolve(old);
  EXPECT_THAT(status, FailsWith(TF_UNAVAILABLE, proxy_.address()));
  EXPECT_THAT(status.message(), HasSubstr("has restarted"));
  const std::string def = ServerDefFor({proxy_.address()});
  TFE_ContextUpdateServerDef(context.get(), 600, def.data(), def.size(), status);
  ASSERT_THAT(status, IsOk());
  EXPECT_TRUE(Counter(context.get()).IsRight());
  EXPECT_THAT(TryResolve(old), FailsWith(TF_UNAVAILABLE, "has restarted"));
}

TEST_F(Resume, NoOneWaitsForAProcessThatIsSeenToBeDead) {
  const ScopedEnvironment patient("EAGERD_RESUME_TIMEOUT", "600");
  Process client({HOLDING_CLIENT, proxy_.address(), "600"});
  ASSERT_TRUE(Eventually([&] { return MemoryInUse(worker_) >= 64 << 20; }));
  client.Signal(SIGKILL);
  EXPECT_TRUE(EventuallyHasNoSession(worker_));

  const Context context = Connect();
  const Handle value = Op(context.get(), "Neg", {Floats({}, {1})}).Run();
  worker_.process().Signal(SIGKILL);
  EXPECT_THAT(TryResolve(value), FailsWith(TF_UNAVAILABLE, "its process has ended"));
}

TEST_F(Resume, TheTimeoutsAreChecked) {
  const std::string def = ServerDefFor({proxy_.address()});
  for (const char* variable : {"EAGERD_RESUME_TIMEOUT", "EAGERD_RECONNECT_TIMEOUT"}) {
    for (const char* text : {"-1", "nan", "soon"}) {
      const ScopedEnvironment bad(variable, text);
      const CStatus status;
      TFE_ContextSetServerDef(NewContext({}).get(), 600, def.data(), def.size(), status);
      EXPECT_THAT(status, FailsWith(TF_INVALID_ARGUMENT, variable));
    }
    const ScopedEnvironment endless(variable, "inf");
    EXPECT_TRUE(Computes(proxy_.address()));
  }
}

}  // namespace
}  // namespace eagerd::testing
