// How a worker tells a program that is busy or cut off from one that is frozen or dead.
#include <csignal>
#include <future>

#include "tests/faults/cutting_proxy.h"
#include "tests/faults/fixture.h"

namespace eagerd::testing {
namespace {

using ::testing::HasSubstr;

bool EventuallyHolds(const std::string& worker, bool holds) {
  return Eventually([&] {
    const v1::WorkerInfo info = Describe(worker);
    const uint64_t memory = info.devices(0).memory_in_use();
    return holds ? memory >= 64 << 20 : memory == 0 && info.open_sessions() == 0;
  });
}

class EndlessOp : public CpuOnlyTest {
 protected:
  // It starts the op, and then uploads more than the connection holds, which blocks.
  std::future<CStatus> StartAndFillConnection(TFE_Context* context) {
    for (const std::string& function : EndlessFunctions()) AddFunction(context, function);
    Op endless(context, "f60");
    TFE_OpSetCancellationManager(endless.get(), manager_.get(), CStatus());
    EXPECT_THAT(endless.Try(), IsOk());
    return std::async(std::launch::async, [context] {
      return Op(context, "Neg", {Floats({8 << 20}, std::vector<float>(8 << 20))}).Try();
    });
  }

  WorkerProcess worker_;
  const std::unique_ptr<TFE_CancellationManager, Deleter<TFE_DeleteCancellationManager>> manager_{
      TFE_NewCancellationManager()};
};

TEST_F(EndlessOp, EndsWithTheSessionOfAFrozenProgram) {
  // Heartbeats do not depend on resuming.
  for (const char* setting : {"EAGERD_RESUME_TIMEOUT=", "EAGERD_RESUME_TIMEOUT=0"}) {
    Process client({HOLDING_CLIENT, worker_.address(), "1", "loop"}, {setting});
    ASSERT_TRUE(Eventually([&] { return MemoryInUse(worker_) >= 66 << 20; })) << client.Output();
    client.Signal(SIGSTOP);
    EXPECT_TRUE(EventuallyHasNoSession(worker_));
    client.Signal(SIGCONT);
    client.Signal(SIGUSR1);
    EXPECT_EQ(client.Wait(), TF_ABORTED);
    EXPECT_THAT(client.Output(), HasSubstr("keep-alive"));
  }
}

TEST_F(EndlessOp, OutlastsTheKeepAliveTimeOfAProgramThatCannotWrite) {
  const Context context =
      NewContext({.workers = {worker_.address()}, .async = true, .keep_alive_secs = 2});
  std::future<CStatus> upload = StartAndFillConnection(context.get());
  EXPECT_EQ(upload.wait_for(std::chrono::milliseconds(3200)), std::future_status::timeout);
  TFE_CancellationManagerStartCancel(manager_.get());
  EXPECT_THAT(upload.get(), IsOk());
  EXPECT_EQ(Resumptions(worker_), 0);
}

TEST_F(EndlessOp, EndsWhenItsProgramsHostVanishesAfterAResumption) {
  CuttingProxy proxy(worker_.address());
  const Context context =
      NewContext({.workers = {proxy.address()}, .async = true, .keep_alive_secs = 1});
  std::future<CStatus> upload = StartAndFillConnection(context.get());
  ASSERT_EQ(upload.wait_for(std::chrono::milliseconds(200)), std::future_status::timeout);
  proxy.Cut();
  ASSERT_TRUE(Eventually([&] { return Resumptions(worker_) == 1; }));
  proxy.Silence();
  EXPECT_TRUE(EventuallyHasNoSession(worker_));
  proxy.Cut();
  EXPECT_THAT(upload.get(), FailsWith(TF_ABORTED, "keep-alive"));
}

// The worker is in a namespace of its own, so it sees no client's process, as on another host.
class UnseenProgram : public CpuOnlyTest {
 protected:
  void SetUp() override {
    CpuOnlyTest::SetUp();
    Strings command = {"unshare",      "--map-root-user", "--pid",
                       "--kill-child", "--mount-proc",    "true"};
    if (geteuid() == 0) std::erase(command, "--map-root-user");
    if (Process(command).Wait() != 0) GTEST_SKIP() << "this system allows no namespaces";
    command.back() = DaemonPath();
    command.insert(command.end(), {"serve", "--parent-fd=3", "--listen=127.0.0.1:0"});
    address_ = worker_.emplace(command, Strings()).address();
  }

  std::optional<ServerProcess> worker_;
  std::string address_;
};

TEST_F(UnseenProgram, ThatExitsWithoutDeletingItsContextIsNotWaitedFor) {
  Process client({HOLDING_CLIENT, address_, "600", "leak"});
  ASSERT_TRUE(EventuallyHolds(address_, true));
  client.Signal(SIGUSR1);
  EXPECT_EQ(client.Wait(), TF_OK) << client.Output();
  EXPECT_TRUE(EventuallyHolds(address_, false));
}

TEST_F(UnseenProgram, ThatIsKilledIsGivenUpOnceAnotherRunsInItsPlace) {
  CuttingProxy proxy(address_);
  Process client({HOLDING_CLIENT, proxy.address(), "600"});
  ASSERT_TRUE(EventuallyHolds(address_, true));
  proxy.StopListening();
  for (int round = 0; round < 3; ++round) ASSERT_TRUE(Computes(address_));
  client.Signal(SIGKILL);
  client.Wait();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  EXPECT_EQ(Describe(address_).open_sessions(), 1);
  ASSERT_TRUE(Computes(address_));
  EXPECT_TRUE(EventuallyHolds(address_, false));
}

}  // namespace
}  // namespace eagerd::testing
