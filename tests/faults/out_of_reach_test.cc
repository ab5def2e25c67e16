// With the default timeouts. The cases all wait at once.
#include <csignal>
#include <future>

#include "tests/faults/cutting_proxy.h"
#include "tests/faults/fixture.h"
#include "tests/support/listener.h"

namespace eagerd::testing {
namespace {

constexpr double kPromisedSeconds = 30;

std::future<void> ExpectErrorInTime(const std::string& address, std::function<CStatus()> wait) {
  return std::async(std::launch::async, [address, wait = std::move(wait)] {
    const Stopwatch stopwatch;
    const CStatus status = wait();
    EXPECT_THAT(status, FailsWith(TF_UNAVAILABLE, address));
    EXPECT_LT(stopwatch.seconds(), kPromisedSeconds) << status;
  });
}

std::future<void> ExpectNoConnection(const std::string& address) {
  return ExpectErrorInTime(address, [def = ServerDefFor({address})] {
    CStatus status;
    TFE_ContextSetServerDef(NewContext({}).get(), 600, def.data(), def.size(), status);
    return status;
  });
}

using OutOfReach = CpuOnlyTest;

TEST_F(OutOfReach, EveryWaitEndsWithinHalfAMinuteAndTheSessionsGoOn) {
  const ScopedEnvironment connect("EAGERD_CONNECT_TIMEOUT", nullptr);
  const ScopedEnvironment resume("EAGERD_RESUME_TIMEOUT", nullptr);
  const ScopedEnvironment reconnect("EAGERD_RECONNECT_TIMEOUT", nullptr);
  const Listener silent;
  WorkerProcess frozen, healthy;
  CuttingProxy gone(healthy.address()), forgetful(healthy.address());
  const Context on_frozen = NewContext({.workers = {frozen.address()}});
  const Context through_gone = NewContext({.workers = {gone.address()}});
  const Context through_forgetful = NewContext({.workers = {forgetful.address()}});
  const Counter behind_frost(on_frozen.get()), behind_cut(through_gone.get());
  Counter kept(through_forgetful.get());
  ASSERT_TRUE(behind_frost.IsRight() && behind_cut.IsRight() && kept.IsRight());

  frozen.process().Signal(SIGSTOP);
  gone.StopListening();
  forgetful.Silence();
  std::array errors = {
      ExpectNoConnection(Listener().address()), ExpectNoConnection(silent.address()),
      ExpectNoConnection(frozen.address()),
      ExpectErrorInTime(frozen.address(), [&] { return TryResolve(behind_frost.Value()); }),
      ExpectErrorInTime(gone.address(), [&] { return TryResolve(behind_cut.Value()); })};

  // Neither end is told of this cut. Pings find it, and a new connection gets through.
  kept.Increment();
  EXPECT_TRUE(kept.IsRight());
  for (std::future<void>& error : errors) error.get();

  // All that is well within the keep-alive time.
  EXPECT_EQ(Describe(healthy.address()).open_sessions(), 2);
  gone.Listen();
  frozen.process().Signal(SIGCONT);
  EXPECT_TRUE(behind_cut.IsRight());
  EXPECT_TRUE(behind_frost.IsRight());
}

}  // namespace
}  // namespace eagerd::testing
