// Failures, cuts and ends: each gives an error or is ridden out, and none leaves anything waiting.
#include <sys/wait.h>

#include <csignal>

#include "tests/cluster/proxy.h"
#include "tests/faults/cutting_proxy.h"
#include "tests/faults/fixture.h"
#include "tests/host_transfers/fixture.h"

namespace eagerd::testing {
namespace {

using ::testing::ElementsAre;

// One thread that waits for room, and one that waits for a tensor.
class Waiters {
 public:
  explicit Waiters(const TestHost& host) {
    for (int i = 0; i < 64; ++i) host.Send("full", 0);
    sender_ = OnAnotherThread([&] { return host.TrySend("full", Floats({}, {0})); });
    receiver_ = OnAnotherThread([&] { return host.TryReceive("empty"); });
    EXPECT_TRUE(KeepsWaiting(sender_));
  }

  void ExpectFailure(TF_Code code, const std::string& text) {
    EXPECT_THAT(sender_.get(), FailsWith(code, text));
    EXPECT_THAT(receiver_.get(), FailsWith(code, text));
  }

 private:
  std::future<CStatus> sender_;
  std::future<CStatus> receiver_;
};

// A loop that has done one step, and waits for its next batch.
Handle StartLoop(TFE_Context* context, const TestHost& host) {
  AddSummingLoop(context);
  Handle sum = LoopOp(context, "sum", 2).Run();
  host.Send("batch", 1);
  EXPECT_EQ(host.ReceiveFloat("loss"), 1);
  return sum;
}

TEST_F(AsyncHostTest, AFailedLoopFailsItsWaitersAfterAllThatItSent) {
  AddSummingLoop(context_);
  Waiters waiters(host_);
  for (int i = 0; i < 3; ++i) host_.Send("batch", 1);
  host_.Send("batch", Ints({}, {1}));
  LoopOp(context_, "sum", 5).Run();
  waiters.ExpectFailure(TF_INVALID_ARGUMENT, "node 'batch'");
  for (int i = 1; i <= 3; ++i) EXPECT_EQ(host_.ReceiveFloat("loss"), i);
  EXPECT_THAT(host_.TryReceive("loss"), FailsWith(TF_INVALID_ARGUMENT, "node 'batch'"));
}

TEST_F(AsyncHostTest, OnlyAnOpWithTransfersFailsThem) {
  StartLoop(context_, host_);
  host_.Send("batch", 1);
  const Handle failed = Add(Floats({2}, {1, 2}), Floats({3}, {1, 2, 3}));
  ASSERT_THAT(Wait(), FailsWith(TF_INVALID_ARGUMENT, "AddV2"));
  Waiters waiters(host_);
  SendOp(context_, "never", failed).Run();
  waiters.ExpectFailure(TF_INVALID_ARGUMENT, "AddV2");
}

TEST_F(HostTest, SoDoesOneThatTheLibraryRefuses) {
  Waiters unplaced(host_);
  EXPECT_THAT(RecvOp(context_, "k").On("/job:nowhere").Try(), ::testing::Not(IsOk()));
  unplaced.ExpectFailure(TF_INVALID_ARGUMENT, "nowhere");
}

TEST_F(AsyncHostTest, AWaitingOpCanBeCancelled) {
  const std::unique_ptr<TFE_CancellationManager, Deleter<TFE_DeleteCancellationManager>> manager(
      TFE_NewCancellationManager());
  AddSummingLoop(context_);
  Op loop = LoopOp(context_, "sum", 1);
  TFE_OpSetCancellationManager(loop.get(), manager.get(), status_);
  const Handle sum = loop.Run();
  Waiters waiters(host_);
  TFE_CancellationManagerStartCancel(manager.get());
  waiters.ExpectFailure(TF_CANCELLED, "the client cancelled");
  EXPECT_THAT(TryResolve(sum), FailsWith(TF_CANCELLED, "the client cancelled"));
}

TEST_F(AsyncHostTest, DeletingTheContextEndsBothSides) {
  Handle sum = StartLoop(context_, host_);
  Waiters waiters(host_);
  owner_.reset();
  waiters.ExpectFailure(TF_CANCELLED, "the context has been deleted");
  EXPECT_THAT(TryResolve(sum), FailsWith(TF_CANCELLED, "the context has been deleted"));
  sum.reset();
  EXPECT_EQ(Describe(worker_.address()).open_sessions(), 0);
  EXPECT_EQ(Describe(worker_.address()).devices(0).memory_in_use(), 0);
}

TEST_F(AsyncHostTest, ANewServerDefEndsTheOldLoopAndFreesItsKeys) {
  StartLoop(context_, host_);
  const std::string def = ServerDefFor({worker_.address()});
  TFE_ContextSetServerDef(context_, 600, def.data(), def.size(), status_);
  ASSERT_THAT(status_, IsOk());
  EXPECT_THAT(host_.TryReceive("loss"), FailsWith(TF_CANCELLED, "has ended its session"));
  host_.Reset();
  host_.Send("batch", 5);
  EXPECT_THAT(Read(LoopOp(context_, "sum", 1).Run()), ElementsAre(5));
}

TEST_F(AsyncHostTest, ALostWorkerIsNamed) {
  const Handle sum = StartLoop(context_, host_);
  Waiters waiters(host_);
  worker_.process().Signal(SIGKILL);
  waiters.ExpectFailure(TF_UNAVAILABLE, "lost the worker at " + worker_.address());
  EXPECT_THAT(TryResolve(sum), FailsWith(TF_UNAVAILABLE, worker_.address()));
}

TEST_F(AsyncHostTest, AForkedChildCannotTouchItsParentsTransfers) {
  const Handle sum = StartLoop(context_, host_);
  const Handle wrong = Floats({}, {100});
  const pid_t child = fork();
  if (child == 0) {
    const bool is_refused = host_.TrySend("batch", wrong).code() == TF_FAILED_PRECONDITION &&
                            host_.TryReceive("loss").code() == TF_FAILED_PRECONDITION;
    owner_.reset();
    _exit(is_refused ? 0 : 1);
  }
  int ending = -1;
  ASSERT_EQ(waitpid(child, &ending, 0), child);
  EXPECT_EQ(ending, 0);
  host_.Send("batch", 2);
  EXPECT_THAT(Read(sum), ElementsAre(3));
}

TEST_F(CpuOnlyTest, AWorkerStopsThoughAnOpWaitsForTheHost) {
  WorkerProcess worker({"--drain-timeout=0"});
  const Context context = NewContext({.workers = {worker.address()}, .async = true});
  const TestHost host(context.get());
  StartLoop(context.get(), host);
  worker.process().Signal(SIGTERM);
  ExpectCleanStop(worker.process());
  EXPECT_THAT(host.TryReceive("loss"), ::testing::Not(IsOk()));
}

TEST_F(CpuOnlyTest, AnOlderWorkerIsRefusedClearly) {
  const WorkerProcess worker;
  // The start of Open. A daemon that is asked for version 127 refuses as an older one would.
  const auto open_at = [](char version) {
    return std::string{'\x08', version} + "\x12\x08\x0A\x06worker";
  };
  const Proxy older(worker.address(), {open_at(4)}, open_at(127));
  const Context context = NewContext({.workers = {older.address()}, .async = true});
  const TestHost host(context.get());
  AddSummingLoop(context.get());
  Waiters waiters(host);
  EXPECT_THAT(LoopOp(context.get(), "sum", 1).Try(), FailsWith(TF_UNIMPLEMENTED, "which is older"));
  waiters.ExpectFailure(TF_UNIMPLEMENTED, older.address());
}

TEST_F(CpuOnlyTest, ASessionOutlastsItsKeepAliveWhileCommandsAreHeldUp) {
  const WorkerProcess worker;
  const Context context =
      NewContext({.workers = {worker.address()}, .async = true, .keep_alive_secs = 1});
  const TestHost host(context.get());
  const Handle sum = StartLoop(context.get(), host);
  auto uploader = OnAnotherThread(
      [&] { CopyTo(context.get(), Floats({5 << 20}, std::vector<float>(5 << 20)), kWorkerCpu); });
  EXPECT_EQ(uploader.wait_for(std::chrono::milliseconds(1500)), std::future_status::timeout);
  host.Send("batch", 2);
  uploader.get();
  EXPECT_THAT(Read(sum), ElementsAre(3));
}

class CutTest : public CpuOnlyTest {
 protected:
  Context Connect() const { return NewContext({.workers = {proxy_.address()}, .async = true}); }

  WorkerProcess worker_;
  CuttingProxy proxy_{worker_.address()};
};

// Its sums are exact, so a tensor that came twice or never would show in all later ones.
void ExpectEachTensorOnceThroughCuts(WorkerProcess& worker) {
  CuttingProxy proxy(worker.address());
  const Context context = NewContext({.workers = {proxy.address()}, .async = true});
  const TestHost host(context.get());
  AddSummingLoop(context.get());
  Counter counter(context.get());
  proxy.CutAtRandom(/*most_reads=*/150);
  for (int round = 0; round < 4 || Resumptions(worker) < 25; ++round) {
    const int64_t size = round % 2 == 0 ? 1 : 300'000;
    const int steps = round % 2 == 0 ? 100 : 4;
    const Handle sum = LoopOp(context.get(), "sum", steps).Run();
    counter.Increment();
    auto feeder = OnAnotherThread([&] {
      for (int i = 1; i <= steps; ++i)
        host.Send("batch", Floats({size}, std::vector<float>(size, static_cast<float>(i))));
    });
    std::vector<float> expected;
    for (int i = 1, total = 1; i <= steps; total += ++i) {
      expected.assign(size, static_cast<float>(total));
      ASSERT_TRUE(Read(host.Receive("loss")) == expected) << "round " << round << ", step " << i;
    }
    feeder.get();
    ASSERT_TRUE(Read(sum) == expected);
    ASSERT_TRUE(counter.IsRight());
  }
  EXPECT_THAT(host.TryReceive("loss", kBriefMs), FailsWith(TF_DEADLINE_EXCEEDED, "loss"));
}

TEST_F(CpuOnlyTest, EachTensorComesOnceThroughCuts) {
  WorkerProcess worker;
  ExpectEachTensorOnceThroughCuts(worker);
  EXPECT_TRUE(EventuallyHasNoSession(worker));
}

TEST_F(CpuOnlyTest, EachTensorComesOnceThroughCutsAndSharedMemory) {
  const TempFolder folder;
  WorkerProcess worker({"--listen", Cat("unix:", folder.path(), "/socket")});
  ExpectEachTensorOnceThroughCuts(worker);
}

TEST_F(CutTest, ALongCutFailsTheWaitsAndLosesNothing) {
  const ScopedEnvironment brief("EAGERD_RECONNECT_TIMEOUT", "0.3");
  const Context context = Connect();
  const TestHost host(context.get());
  const Handle sum = StartLoop(context.get(), host);
  // It is halfway when the cut comes.
  const std::vector<float> ones(6 << 20, 1);
  auto uploader =
      OnAnotherThread([&] { return CopyTo(context.get(), Floats({6 << 20}, ones), kWorkerCpu); });
  auto reader = OnAnotherThread([&] { return TryResolve(sum); });
  Waiters waiters(host);
  EXPECT_TRUE(KeepsWaiting(uploader));
  proxy_.StopListening();
  waiters.ExpectFailure(TF_UNAVAILABLE, "cannot reach the worker at " + proxy_.address());
  EXPECT_THAT(reader.get(), FailsWith(TF_UNAVAILABLE, "cannot reach"));
  const Handle uploaded = uploader.get();
  host.Send("batch", 2);

  proxy_.Listen();
  CStatus received;
  EXPECT_TRUE(Eventually([&] { return (received = host.TryReceive("loss")).code() == TF_OK; }));
  EXPECT_THAT(Read(sum), ElementsAre(3));
  EXPECT_TRUE(Read(uploaded) == ones);
}

TEST_F(CutTest, ASilentClientsLoopEndsWithItsKeepAlive) {
  const Context context =
      NewContext({.workers = {proxy_.address()}, .async = true, .keep_alive_secs = 1});
  const TestHost host(context.get());
  StartLoop(context.get(), host);
  proxy_.Silence();
  EXPECT_TRUE(EventuallyHasNoSession(worker_));
  proxy_.Cut();
  EXPECT_THAT(host.TryReceive("loss"), FailsWith(TF_ABORTED, "keep-alive"));
}

TEST_F(CutTest, AVanishedClientsLoopEnds) {
  for (const char* seconds : {"0", "0.2"}) {
    const ScopedEnvironment brief("EAGERD_RESUME_TIMEOUT", seconds);
    const Context context = Connect();
    const TestHost host(context.get());
    StartLoop(context.get(), host);
    proxy_.StopListening();
    EXPECT_TRUE(EventuallyHasNoSession(worker_));
    EXPECT_THAT(host.TryReceive("loss"), FailsWith(TF_UNAVAILABLE, proxy_.address()));
    proxy_.Listen();
  }
}

}  // namespace
}  // namespace eagerd::testing
