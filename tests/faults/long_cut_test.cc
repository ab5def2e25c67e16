// Cuts that last longer than a call waits, but not as long as the keep-alive time.
#include <cstring>
#include <future>
#include <numeric>

#include "tests/faults/cutting_proxy.h"
#include "tests/faults/fixture.h"

namespace eagerd::testing {
namespace {

using ::testing::AllOf;
using ::testing::AnyOf;
using ::testing::ElementsAre;

// More int32s than the library copies for resending.
constexpr int64_t kLargeCount = 1'400'000;

CStatus Wait(TFE_Context* context) {
  CStatus status;
  TFE_ContextAsyncWait(context, status);
  return status;
}

CStatus TryAdd(TFE_Context* context, const Handle& variable, const Handle& step) {
  return Op(context, "AssignAddVariableOp", {variable, step}).Type("dtype", TF_INT32).Try();
}

class LongCut : public CpuOnlyTest {
 protected:
  explicit LongCut(bool on_unix_socket = false)
      : worker_({on_unix_socket ? "--listen=unix:" + folder_.path() + "/worker"
                                : "--listen=127.0.0.1:0"}) {}

  // An async op never waits for the worker, so one that fails was never sent.
  Context Connect(const char* reconnect_timeout = "0.1", int keep_alive_secs = 600) {
    const ScopedEnvironment brief("EAGERD_RECONNECT_TIMEOUT", reconnect_timeout);
    return NewContext(
        {.workers = {proxy_.address()}, .async = true, .keep_alive_secs = keep_alive_secs});
  }
  auto IsOutOfReach() const {
    return AllOf(FailsWith(TF_UNAVAILABLE, proxy_.address()),
                 FailsWith(TF_UNAVAILABLE, "(EAGERD_RECONNECT_TIMEOUT)"));
  }

  // Adds uploads to a variable and downloads the sum, while any call may give up at any point.
  void AddThroughCuts(TFE_Context* context, const Handle& variable, std::vector<int32_t>& sum) {
    const int64_t count = std::ssize(sum);
    const size_t size = count * sizeof(int32_t);
    const HostTensor memory(TF_AllocateTensor(TF_INT32, &count, 1, size));
    auto* const step = static_cast<int32_t*>(TF_TensorData(memory.get()));
    for (int round = 0; !HasFailure() && (failures_ < 40 || Resumptions(worker_) < 30); ++round) {
      std::iota(step, step + count, round);
      if (Succeeds(TryAdd(context, variable, Share(memory))))
        std::transform(sum.begin(), sum.end(), step, sum.begin(), std::plus());
      std::memset(step, -1, size);
      std::vector<Handle> value;
      if (!Succeeds(Op(context, "ReadVariableOp", {variable}).Type("dtype", TF_INT32).Try(&value)))
        continue;
      const CStatus status;
      const HostTensor read(TFE_TensorHandleResolve(value[0].get(), status));
      if (!Succeeds(status)) continue;
      ASSERT_EQ(std::memcmp(TF_TensorData(read.get()), sum.data(), size), 0) << round;
    }
  }

  void CheckThatGivingUpLosesNothing() {
    const Context context = Connect(/*reconnect_timeout=*/"0");
    std::vector<std::vector<int32_t>> sums;
    std::vector<Handle> variables;
    for (const int64_t count : {int64_t{1}, int64_t{1}, int64_t{100'000}, kLargeCount})
      variables.push_back(NewVariable(context.get(), Ints({count}, sums.emplace_back(count))));
    ASSERT_THAT(Wait(context.get()), IsOk());
    proxy_.CutAtRandom(300);
    {
      std::vector<std::jthread> threads;
      threads.reserve(sums.size());
      for (size_t i = 0; i < sums.size(); ++i)
        threads.emplace_back([&, i] { AddThroughCuts(context.get(), variables[i], sums[i]); });
    }
    proxy_.CutAtRandom(0);
    ASSERT_TRUE(Eventually([&] { return Succeeds(Wait(context.get())); }));
    for (size_t i = 0; i < sums.size(); ++i)
      EXPECT_TRUE(Read<int32_t>(ReadVariable(context.get(), variables[i], TF_INT32)) == sums[i]);
    variables.clear();
    EXPECT_TRUE(Eventually([&] {
      EXPECT_THAT(Wait(context.get()), IsOk());
      return MemoryInUse(worker_) == 0;
    }));
  }

  TempFolder folder_;
  WorkerProcess worker_;
  CuttingProxy proxy_{worker_.address()};

 private:
  bool Succeeds(const CStatus& status) {
    EXPECT_THAT(status, AnyOf(IsOk(), IsOutOfReach()));
    if (status.code() != TF_OK) ++failures_;
    return status.code() == TF_OK;
  }

  std::atomic<int> failures_ = 0;
};

TEST_F(LongCut, AnIdleProgramNoticesNothing) {
  const Context context = Connect();
  Counter counter(context.get());
  counter.Increment();
  ASSERT_TRUE(counter.IsRight());
  proxy_.StopListening();
  std::this_thread::sleep_for(std::chrono::milliseconds(900));
  proxy_.Listen();
  counter.Increment();
  EXPECT_TRUE(counter.IsRight());
}

TEST_F(LongCut, CallsFailMeanwhileAndThenGoOn) {
  const Context context = Connect();
  Counter counter(context.get());
  proxy_.StopListening();
  counter.Increment();
  const Handle value = counter.Value();
  EXPECT_THAT(TryResolve(value), IsOutOfReach());
  EXPECT_THAT(Wait(context.get()), IsOutOfReach());
  EXPECT_ANY_THROW(counter.Increment());
  AddFunction(context.get(), "signature { name: 'late' }");

  proxy_.Listen();
  EXPECT_THAT(Read<int32_t>(value), ElementsAre(1));
  EXPECT_THAT(Op(context.get(), "late").Try(), IsOk());
  EXPECT_THAT(Wait(context.get()), IsOk());
  EXPECT_TRUE(counter.IsRight());
  EXPECT_EQ(Describe(worker_.address()).open_sessions(), 1);
}

TEST_F(LongCut, GivingUpAtAnyPointLosesNothing) { CheckThatGivingUpLosesNothing(); }

class LongCutOnUnixSocket : public LongCut {
 protected:
  LongCutOnUnixSocket() : LongCut(/*on_unix_socket=*/true) {}
};

TEST_F(LongCutOnUnixSocket, GivingUpAtAnyPointLosesNothing) { CheckThatGivingUpLosesNothing(); }

TEST_F(LongCut, AFailureThatAWaitMissedShowsAtTheNext) {
  const Context context = Connect();
  const Handle variable = NewVariable(context.get(), Ints({}, {0}));
  proxy_.StopListening();
  ASSERT_THAT(TryAdd(context.get(), variable, Ints({2}, {1, 1})), IsOk());
  EXPECT_THAT(Wait(context.get()), IsOutOfReach());
  proxy_.Listen();
  EXPECT_THAT(Wait(context.get()), FailsWith(TF_INVALID_ARGUMENT, "AssignAddVariableOp"));
  EXPECT_THAT(Wait(context.get()), IsOk());
}

TEST_F(LongCut, ACancellationTakesEffectOnceItIsOver) {
  const Context context = Connect();
  for (const std::string& function : EndlessFunctions()) AddFunction(context.get(), function);
  const std::unique_ptr<TFE_CancellationManager, Deleter<TFE_DeleteCancellationManager>> manager(
      TFE_NewCancellationManager());
  Op endless(context.get(), "f60");
  TFE_OpSetCancellationManager(endless.get(), manager.get(), CStatus());
  ASSERT_THAT(endless.Try(), IsOk());
  proxy_.StopListening();
  EXPECT_THAT(Wait(context.get()), IsOutOfReach());
  TFE_CancellationManagerStartCancel(manager.get());
  proxy_.Listen();
  EXPECT_THAT(Wait(context.get()), FailsWith(TF_CANCELLED, "the client cancelled"));
}

TEST_F(LongCut, AContextCanBeDeletedDuringOneOrRightAfter) {
  for (const bool is_over : {true, false}) {
    Context context = Connect();
    proxy_.StopListening();
    EXPECT_THAT(Wait(context.get()), IsOutOfReach());
    if (is_over) proxy_.Listen();
    context.reset();
    EXPECT_EQ(Describe(worker_.address()).open_sessions(), is_over ? 0 : 1);
  }
}

TEST_F(LongCut, BothEndsGiveUpAfterTheKeepAliveTime) {
  const Context context = Connect("0.1", /*keep_alive_secs=*/1);
  const Handle value = Counter(context.get()).Value();
  ASSERT_THAT(Wait(context.get()), IsOk());
  proxy_.StopListening();
  const auto is_lost = FailsWith(TF_UNAVAILABLE, "for 1s (the keep-alive time)");
  EXPECT_TRUE(Eventually([&] { return ::testing::Value(TryResolve(value), is_lost); }));
  EXPECT_TRUE(EventuallyHasNoSession(worker_));
  proxy_.Listen();
  EXPECT_THAT(TryResolve(value), is_lost);
}

}  // namespace
}  // namespace eagerd::testing
