// Workers that die, and receives that wait.
#include <csignal>

#include "tests/cluster/fixture.h"
#include "tests/cluster/proxy.h"

namespace eagerd::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Fault : public ThreeDaemons {
 protected:
  // Task 1 has nothing in memory until the endless loop begins.
  Handle StartEndlessPart(TFE_Context* context) {
    AddEndlessFunctions(context);
    Handle never =
        Op(context, "forever_on_1", {Floats({1 << 12}, std::vector<float>(1 << 12))}).Run();
    EXPECT_TRUE(Eventually([&] { return MemoryInUse(*workers_[1]) >= 1 << 14; }));
    return never;
  }
};

TEST_F(Fault, APeerThatDiesInACallIsNamed) {
  TFE_Context* context = Connect(3, /*async=*/true);
  const Handle kept = On(context, 0, Scalar(1));
  const Handle never = StartEndlessPart(context);
  Kill(*workers_[1]);
  const CStatus status = TryResolve(never);
  EXPECT_THAT(status, FailsWith(TF_UNAVAILABLE, workers_[1]->address()));
  EXPECT_THAT(status.message(), HasSubstr("/job:worker/replica:0/task:1"));
  EXPECT_THAT(Read(On(context, 2, kept)), ElementsAre(1));
}

TEST_F(Fault, ALeaderThatDiesInACallEndsItsParts) {
  TFE_Context* context = Connect(2, /*async=*/true);
  const Handle never = StartEndlessPart(context);
  Kill(*workers_[0]);
  EXPECT_THAT(TryResolve(never), FailsWith(TF_UNAVAILABLE, workers_[0]->address()));
  EXPECT_THAT(Read(On(context, 1, Scalar(1))), ElementsAre(1));
  EXPECT_TRUE(Eventually([&] { return MemoryInUse(*workers_[1]) < 1 << 14; }));
}

TEST_F(Fault, AWaitingReceiveBlocksNoOtherClient) {
  TFE_Context* context = Connect(3, /*async=*/true);
  AddEndlessFunctions(context);
  const Handle never = Op(context, "forever", {Scalar(1)}).On(Cpu(1)).Run();
  const Handle waiting = On(context, 0, On(context, 2, never));

  const Context other = NewContext({.workers = FirstAddresses(3)});
  Handle x = Scalar(7);
  for (const int task : {0, 1, 2, 0, 2, 1, 0}) x = On(other.get(), task, x);
  EXPECT_THAT(Read(x), ElementsAre(7));

  Kill(*workers_[1]);
  EXPECT_THAT(TryResolve(waiting), FailsWith(TF_UNAVAILABLE, workers_[1]->address()));
}

TEST_F(Fault, AFetchFromASessionThatHasEndedDoesNotWait) {
  const ScopedEnvironment no_resuming("EAGERD_RESUME_TIMEOUT", "0");
  Proxy proxy(workers_[1]->address());
  const Context context = NewContext({.workers = {workers_[0]->address(), proxy.address()}});
  const Handle x = On(context.get(), 1, Scalar(1));
  EXPECT_THAT(Wait(context.get()), IsOk());
  workers_[0]->process().Signal(SIGSTOP);
  const Handle copy = CopyTo(context.get(), x, Cpu(0));
  proxy.CutOwnConnections();
  EXPECT_TRUE(Eventually([&] { return Describe(workers_[1]->address()).open_sessions() == 0; }));
  workers_[0]->process().Signal(SIGCONT);
  EXPECT_THAT(TryResolve(copy), FailsWith(TF_ABORTED, proxy.address()));
}

TEST_F(Fault, ACutBetweenWorkersFailsTheCallAtOnceAndTheNextWorks) {
  Proxy proxy(workers_[1]->address());
  const Context context =
      NewContext({.workers = {workers_[0]->address(), proxy.address()}, .async = true});
  const Handle never = StartEndlessPart(context.get());
  proxy.CutOtherConnections();
  const CStatus status = TryResolve(never);
  EXPECT_THAT(status,
              FailsWith(TF_UNAVAILABLE, "/job:worker/replica:0/task:1 at " + proxy.address()));
  EXPECT_THAT(Read(On(context.get(), 0, On(context.get(), 1, Scalar(1)))), ElementsAre(1));
  EXPECT_TRUE(Eventually([&] { return MemoryInUse(*workers_[1]) < 1 << 14; }));
}

TEST_F(Fault, CutsBetweenWorkersAtAnyMomentGiveRightValuesOrErrors) {
  Proxy proxy(workers_[1]->address());
  const Context context = NewContext({.workers = {workers_[0]->address(), proxy.address()}});
  FunctionText("f")
      .Arg("x", "FLOAT")
      .Node("y", "Neg", {"x"})
      .On(Cpu(1))
      .Result("FLOAT", "y:y:0")
      .AddTo(context.get());
  const std::vector<float> twos(1 << 16, 2);
  const Handle on_0 = On(context.get(), 0, Floats({1 << 16}, twos));
  Handle on_1;
  // A function that spans the tasks, or a copy from one to the other.
  const auto negate = [&](bool is_call) {
    std::vector<Handle> results;
    CStatus status =
        Op(context.get(), is_call ? "f" : "Neg", {is_call ? on_0 : on_1}).On(Cpu(0)).Try(&results);
    if (status.code() == TF_OK) status = TryResolve(results[0]);
    if (status.code() == TF_OK) {
      EXPECT_THAT(Read(results[0]), ::testing::Each(-2));
    }
    return status;
  };
  int failures = 0;
  for (int round = 0; round < 40 || failures < 5; ++round) {
    on_1 = On(context.get(), 1, Floats({1 << 16}, twos));
    std::thread cutter([&] {
      std::this_thread::sleep_for(std::chrono::microseconds(50 * (round % 40)));
      proxy.CutOtherConnections();
    });
    const CStatus status = negate(round % 2 == 0);
    cutter.join();
    if (status.code() != TF_OK) {
      ++failures;
      ASSERT_THAT(status, FailsWith(TF_UNAVAILABLE, proxy.address()));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // The cut must have arrived.
    ASSERT_THAT(negate(round % 2 == 0), IsOk()) << round;
  }
}

TEST_F(Fault, APeerIsDialledAgainAsSoonAsItIsBack) {
  TFE_Context* context = Connect(2);
  FunctionText("f")
      .Arg("x", "FLOAT")
      .Node("y", "Neg", {"x"})
      .On(Cpu(1))
      .Result("FLOAT", "y:y:0")
      .AddTo(context);
  for (int round = 0; round < 3; ++round) {
    EXPECT_THAT(Read(Op(context, "f", {Scalar(1)}).Run()), ElementsAre(-1));
    Kill(*workers_[1]);
    EXPECT_THAT(Op(context, "f", {Scalar(1)}).Try(),
                FailsWith(TF_UNAVAILABLE, workers_[1]->address()));
    Restart(workers_[1]);
    EXPECT_THAT(Op(context, "f", {Scalar(1)}).Try(), FailsWith(TF_ABORTED, "restarted"));
    ASSERT_THAT(UpdateServerDef(context, FirstAddresses(2)), IsOk());
  }
}

TEST_F(Fault, AWorkerStopsCleanlyWhileItWaitsForAPeer) {
  const Handle never = StartEndlessPart(Connect(2, /*async=*/true));
  workers_[0]->process().Signal(SIGINT);
  EXPECT_EQ(workers_[0]->process().Wait(), 0) << workers_[0]->process().Output();
  EXPECT_THAT(workers_[0]->process().Output(),
              ::testing::Not(::testing::HasSubstr("abandoning work")));
}

}  // namespace
}  // namespace eagerd::testing
