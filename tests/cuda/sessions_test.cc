// Clients that share a daemon's GPUs, as the double sees them.
#include <cmath>
#include <thread>

#include "absl/strings/str_split.h"
#include "eagerd/eagerd.h"
#include "tests/cuda/double_panel.h"
#include "tests/cuda/worker_devices.h"
#include "tests/support/function_text.h"
#include "tests/support/process.h"
#include "tests/support/temp_folder.h"

namespace eagerd::testing {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::SizeIs;

FunctionText FifthPower() {
  FunctionText function("fifth_power");
  function.Arg("x", "FLOAT");
  std::string last = "x";
  for (const std::string node : {"a", "b", "c", "d"}) {
    function.Node(node, "MatMul", {last, "x"}).Type("T", "FLOAT");
    last = node + ":product:0";
  }
  function.Result("FLOAT", last);
  return function;
}

class GpuSessionsTest : public ::testing::Test {
 protected:
  Context Connect() const { return NewContext({.workers = {worker_.address()}}); }

  static Handle Filled(const Context& context, int64_t count, float value,
                       const char* device = kGpu) {
    return CopyTo(context.get(), Floats({count}, std::vector<float>(count, value)), device);
  }
  static Handle Negate(const Context& context, const Handle& x, const char* device = kGpu) {
    return Op(context.get(), "Neg", {x}).On(device).Run();
  }
  static CStatus Wait(const Context& context) {
    CStatus status;
    TFE_ContextAsyncWait(context.get(), status);
    return status;
  }
  // The exit status and the output of a command of the daemon's.
  std::pair<int, std::string> Report(const char* command = "devices") const {
    Process report({DaemonPath(), command, worker_.address()});
    const int status = report.Wait();
    return {status, report.Output()};
  }

  DoublePanel panel_;
  WorkerProcess worker_{{"--gpu-memory-limit", "4194304"}, {panel_.variable()}};
  const CudaDoubleCounters& counters_ = panel_.counters();
};

// No op shows memory that it has not written, so this counts the bytes that are cleared.
TEST_F(GpuSessionsTest, MemoryIsClearedWhenItChangesHandsAndOnlyThen) {
  const auto cleared_for = [&](const Context& context) {
    const long before = counters_.memset_bytes;
    EXPECT_THAT(Read(Filled(context, 1000, 7)), Each(7));
    EXPECT_THAT(Wait(context), IsOk());
    return counters_.memset_bytes - before;
  };
  const Context first = Connect();
  const Context second = Connect();
  EXPECT_EQ(cleared_for(first), 4000);
  EXPECT_EQ(cleared_for(first), 0);
  EXPECT_EQ(cleared_for(second), 4000);
  EXPECT_EQ(cleared_for(second), 0);
}

TEST_F(GpuSessionsTest, TheLimitFailsOneOpWithTheSizes) {
  const Context context = Connect();
  const Handle large = Filled(context, 3 << 18, 1);
  EXPECT_THAT(TryResolve(Negate(context, large)),
              FailsWith(TF_RESOURCE_EXHAUSTED,
                        "GPU:0 when allocating 3145728 bytes, with 3145728 of 4194304 bytes"));
  EXPECT_THAT(Read(Negate(context, Filled(context, 100, 2))), Each(-2));
}

TEST_F(GpuSessionsTest, NeitherASessionsEndNorItsWaitStallsOnAnothersWork) {
  const Context busy = Connect();
  Context passing = Connect();
  const Handle result = Negate(busy, Filled(busy, 100, 2));
  Read(Filled(busy, 100, 0, kCpu));
  EXPECT_THAT(Wait(passing), IsOk());
  passing.reset();
  EXPECT_TRUE(Eventually([&] { return Report().second.find("sessions: 1") != std::string::npos; }));
  EXPECT_EQ(counters_.waits, 0);
  EXPECT_THAT(Read(result), Each(-2));
}

TEST_F(GpuSessionsTest, AReadDoesNotWaitForLargeOpsThatCameAfterItsValue) {
  const Context context = Connect();
  const Handle large = Filled(context, 1 << 18, 1);
  const Handle early = Negate(context, Filled(context, 100, 2));
  for (int i = 0; i < 3; ++i) Negate(context, large);
  EXPECT_THAT(Read(early), Each(-2));
  EXPECT_GE(counters_.queued_work, 3);
}

TEST_F(GpuSessionsTest, AFatalErrorFailsThatGpusHandlesAndMarksTheWorker) {
  const Context context = Connect();
  const Handle lost = Filled(context, 100, 1);
  const Handle spared = Filled(context, 100, 2, kSecondGpu);
  ASSERT_THAT(Wait(context), IsOk());
  EXPECT_EQ(Report().first, 0);
  EXPECT_EQ(Report("health").second, "SERVING\n");

  panel_.faults().broken_devices = 1;
  EXPECT_THAT(TryResolve(Negate(context, lost)), FailsWith(TF_INTERNAL, "GPU:0 has failed"));
  EXPECT_THAT(TryResolve(lost), FailsWith(TF_INTERNAL, "CUDA_ERROR_ECC_UNCORRECTABLE"));
  EXPECT_THAT(Wait(context), FailsWith(TF_INTERNAL, "GPU:0 has failed"));
  EXPECT_THAT(Read(Negate(context, spared, kSecondGpu)), Each(-2));
  EXPECT_THAT(Read(Negate(context, spared, kCpu)), Each(-2));
  EXPECT_THAT(Wait(context), IsOk());

  const auto [status, report] = Report();
  EXPECT_EQ(status, 1);
  EXPECT_THAT(report, AllOf(HasSubstr("FAILED   GPU:0 has failed"), HasSubstr("unhealthy")));
  EXPECT_THAT(Report("health"), ::testing::Pair(1, HasSubstr("NOT_SERVING")));
  EXPECT_THAT(Report("status").second, AllOf(HasSubstr(": unhealthy"), HasSubstr("has failed")));
  const Strings around = absl::StrSplit(worker_.process().Output(), "GPU:0 has failed");
  EXPECT_THAT(around, SizeIs(2));
}

TEST_F(GpuSessionsTest, SessionsRecordAndReplaySideBySideAndTakeTheirGraphsWithThem) {
  constexpr int kCalls = 30;
  const FunctionText function = FifthPower();
  std::vector<std::thread> clients(3);
  for (std::thread& client : clients) {
    client = std::thread([&] {
      const Context context = Connect();
      function.AddTo(context.get());
      std::vector<Handle> results(kCalls);
      for (int i = 0; i < kCalls; ++i) {
        const auto x = static_cast<float>(i % 7);
        results[i] =
            Op(context.get(), "fifth_power", {Floats({9, 9}, std::vector<float>(81, x / 9))})
                .On(kGpu)
                .Run();
      }
      for (int i = 0; i < kCalls; ++i) {
        const auto expected = static_cast<float>(std::pow(i % 7, 5) / 9);
        EXPECT_THAT(Read(results[i]), Each(::testing::FloatNear(expected, expected * 1e-5F)));
      }
    });
  }
  for (std::thread& client : clients) client.join();
  EXPECT_EQ(counters_.graph_launches, 3 * (kCalls - 2));
  EXPECT_TRUE(Eventually([&] { return counters_.live_graphs == 0; }));
}

TEST_F(GpuSessionsTest, NothingReplaysWhileRunMetadataIsCollected) {
  const Context context = Connect();
  FifthPower().AddTo(context.get());
  const Handle x = CopyTo(context.get(), Floats({9, 9}, std::vector<float>(81, 1)), kGpu);
  const auto replays_in_five_calls = [&] {
    const long before = counters_.graph_launches;
    for (int i = 0; i < 5; ++i) {
      EXPECT_THAT(Read(Op(context.get(), "fifth_power", {x}).On(kGpu).Run()), Each(9 * 9 * 9 * 9));
    }
    return counters_.graph_launches - before;
  };
  EXPECT_EQ(replays_in_five_calls(), 3);
  TFE_ContextEnableRunMetadata(context.get());
  EXPECT_EQ(replays_in_five_calls(), 0);
  TFE_ContextDisableRunMetadata(context.get());
  EXPECT_EQ(replays_in_five_calls(), 5);
}

TEST_F(GpuSessionsTest, ACallThatAsksWhereTensorsLieIsNeverReplayed) {
  const Context context = Connect();
  FifthPower().Attr(EAGERD_XLA_BUFFER_PLACEMENT, "s: 'arg'").AddTo(context.get());
  const Handle x = CopyTo(context.get(), Floats({9, 9}, std::vector<float>(81, 1)), kGpu);
  for (int i = 0; i < 5; ++i) {
    EXPECT_THAT(Read(Op(context.get(), "fifth_power", {x}).On(kGpu).Run()), Each(9 * 9 * 9 * 9));
  }
  EXPECT_EQ(counters_.graph_launches, 0);
}

TEST_F(GpuSessionsTest, AResultFollowsItsFirstInputToAnotherGpu) {
  const Context context = Connect();
  const Handle result = Op(context.get(), "Neg", {Filled(context, 100, 2, kSecondGpu)})
                            .On(kGpu)
                            .String(EAGERD_XLA_BUFFER_PLACEMENT, "arg")
                            .Run();
  EXPECT_STREQ(TFE_TensorHandleBackingDeviceName(result.get(), CStatus()), kSecondGpu);
  EXPECT_THAT(Read(result), Each(-2));
}

// The double takes an asynchronous copy only from or to pinned memory, and staging slots hold 2
// MiB.
TEST(PinnedResults, CrossInOneCopyAndCountAsHostMemory) {
  constexpr int kCount = 3 << 19;
  const DoublePanel panel;
  const WorkerProcess worker({"--cpu-memory-limit=20MiB"}, {panel.variable()});
  const Context context = NewContext({.workers = {worker.address()}});
  const auto negate = [&](const Handle& x, const char* placement) {
    return Op(context.get(), "Neg", {x})
        .On(kGpu)
        .String(EAGERD_XLA_BUFFER_PLACEMENT, placement)
        .Run();
  };
  const auto copies = [&](const auto& work) {
    const CudaDoubleCounters before = panel.counters();
    work();
    CStatus status;
    TFE_ContextAsyncWait(context.get(), status);
    EXPECT_THAT(status, IsOk());
    return std::pair(panel.counters().uploads - before.uploads,
                     panel.counters().downloads - before.downloads);
  };
  using ::testing::Pair;
  Handle x;
  copies([&] { x = CopyTo(context.get(), Floats({kCount}, std::vector<float>(kCount, 2)), kGpu); });
  Handle pinned;
  EXPECT_THAT(copies([&] { pinned = negate(x, "pinned_host"); }), Pair(0, 1));
  EXPECT_THAT(copies([&] { negate(pinned, "device"); }), Pair(1, 0));
  EXPECT_THAT(copies([&] { negate(pinned, "arg"); }), Pair(1, 1));
  EXPECT_THAT(copies([&] { negate(negate(x, "unpinned_host"), "device"); }), Pair(3, 3));
  const auto unpin = [&] {
    return Op(context.get(), "Identity", {pinned})
        .On(kGpu)
        .String(EAGERD_XLA_BUFFER_PLACEMENT, "unpinned_host")
        .Run();
  };
  EXPECT_THAT(copies([&] { negate(unpin(), "device"); }), Pair(3, 0));
  EXPECT_THAT(Read(pinned), Each(-2));
  EXPECT_THAT(Read(negate(pinned, "arg")), Each(2));

  const Handle held[] = {negate(x, "pinned_host"), negate(x, "pinned_host")};
  EXPECT_THAT(TryResolve(negate(x, "pinned_host")),
              FailsWith(TF_RESOURCE_EXHAUSTED, "--cpu-memory-limit"));
}

TEST(GpuMemoryOfAnIdentity, IsLimitedOnEachGpuAcrossItsSessions) {
  const TempFolder folder;
  const WorkerProcess worker(
      {"--gpu-memory-limit-per-identity=1MiB", "--token-file",
       folder.Write("tokens", "a secret-of-a-0123456789\nb secret-of-b-0123456789\n")});
  const auto connect = [&](const char* token) {
    const ScopedEnvironment variable("EAGERD_TOKEN", token);
    return NewContext({.workers = {worker.address()}});
  };
  const auto upload = [](const Context& context, const char* device = kGpu) {
    return CopyTo(context.get(), Floats({3 << 16}, std::vector<float>(3 << 16, 1)), device);
  };
  const Context first = connect("secret-of-a-0123456789");
  const Context second = connect("secret-of-a-0123456789");
  Handle held = upload(first);
  ASSERT_THAT(TryResolve(held), IsOk());
  const auto is_refused = FailsWith(
      TF_RESOURCE_EXHAUSTED,
      "GPU:0: identity 'a' may have at most 1048576 bytes (--gpu-memory-limit-per-identity)");
  EXPECT_THAT(TryResolve(Op(first.get(), "Neg", {held}).On(kGpu).Run()), is_refused);
  EXPECT_THAT(TryResolve(upload(second)), is_refused);
  EXPECT_THAT(TryResolve(upload(second, kSecondGpu)), IsOk());
  EXPECT_THAT(TryResolve(upload(connect("secret-of-b-0123456789"))), IsOk());
  held.reset();
  EXPECT_THAT(TryResolve(upload(first)), IsOk());
}

}  // namespace
}  // namespace eagerd::testing
