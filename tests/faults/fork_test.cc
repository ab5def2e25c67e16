// Children of fork(), which inherit their parent's contexts and sockets.
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "tests/faults/fixture.h"

namespace eagerd::testing {
namespace {

using ::testing::ElementsAre;

bool is_child = false;

// The child's wait status: 0 if `body` meets all its expectations, and the child then exits as a
// program does. One that hangs gets SIGALRM.
int InChild(const std::function<void()>& body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    is_child = true;
    alarm(20);
    try {
      body();
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
    std::exit(::testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

// To a child, whatever its parent's other threads hold would seem to have leaked.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int __lsan_is_turned_off() { return is_child ? 1 : 0; }

// The parameter says whether the worker is a private one.
class Fork : public CpuOnlyTest, public ::testing::WithParamInterface<bool> {
 protected:
  static void ExpectRefusal(const CStatus& status) {
    EXPECT_THAT(status, FailsWith(TF_FAILED_PRECONDITION, "forked"));
  }

  WorkerProcess worker_;
  Context context_ = NewContext({.workers = GetParam() ? Strings() : Strings{worker_.address()}});
  const Handle host_ = Floats({}, {3});
  Handle remote_ = Op(context_.get(), "Neg", {host_}).Run();
};

TEST_P(Fork, AChildIsRefusedAtOnceWhateverItsParentsThreadsAreDoing) {
  Op prepared(context_.get(), "Neg", {remote_});
  const std::string def = ServerDefFor({worker_.address()});
  const std::jthread busy([&](const std::stop_token& stop) {
    for (Counter counter(context_.get()); !stop.stop_requested();) {
      for (int i = 0; i < 100; ++i) counter.Increment();
      ASSERT_TRUE(counter.IsRight());
    }
  });
  const auto try_everything = [&] {
    const auto attempt = [](const auto& call) {
      const CStatus status;
      call(status);
      ExpectRefusal(status);
    };
    TFE_Context* const context = context_.get();
    ExpectRefusal(prepared.Try());
    ExpectRefusal(TryResolve(remote_));
    attempt([&](TF_Status* status) { TFE_NewOp(context, "Neg", status); });
    attempt([&](TF_Status* status) { TFE_ContextAsyncWait(context, status); });
    attempt([&](TF_Status* status) { TFE_ContextListDevices(context, status); });
    attempt([&](TF_Status* status) { TFE_ContextRemoveFunction(context, "f", status); });
    attempt([&](TF_Status* status) {
      TFE_TensorHandleCopyToDevice(host_.get(), context, "CPU:0", status);
    });
    attempt([&](TF_Status* status) {
      TFE_ContextUpdateServerDef(context, 600, def.data(), def.size(), status);
    });
    attempt([&](TF_Status* status) { TFE_ContextListDevices(NewContext({}).get(), status); });
    attempt([&](TF_Status* status) {
      const std::unique_ptr<TF_Graph, Deleter<TF_DeleteGraph>> graph(TF_NewGraph());
      const std::unique_ptr<TF_SessionOptions, Deleter<TF_DeleteSessionOptions>> options(
          TF_NewSessionOptions());
      TF_NewSession(graph.get(), options.get(), status);
    });
    TFE_ContextClearCaches(context);
    EXPECT_THAT(Read(host_), ElementsAre(3));
  };
  for (int round = 0; round < 20; ++round) ASSERT_EQ(InChild(try_everything), 0);
  EXPECT_THAT(Read(prepared.Run()), ElementsAre(3));
}

TEST_P(Fork, AChildThatCleansUpLeavesItsParentsSessionAlone) {
  std::optional<Counter> counter(context_.get());
  const std::unique_ptr<TFE_CancellationManager, Deleter<TFE_DeleteCancellationManager>> manager(
      TFE_NewCancellationManager());
  const auto negate = [&] {
    Op op(context_.get(), "Neg", {remote_});
    TFE_OpSetCancellationManager(op.get(), manager.get(), CStatus());
    return op.Run();
  };
  EXPECT_THAT(Read(negate()), ElementsAre(3));
  counter->Increment();  // It may still be queued, in both processes.
  const auto clean_up = [&] {
    TFE_CancellationManagerStartCancel(manager.get());
    TFE_ContextStartStep(context_.get());
    TFE_ContextEndStep(context_.get());
    counter.reset();
    remote_.reset();
    context_.reset();
  };
  ASSERT_EQ(InChild(clean_up), 0);
  EXPECT_TRUE(counter->IsRight());
  EXPECT_THAT(Read(negate()), ElementsAre(3));
  EXPECT_EQ(Resumptions(worker_), 0);
  EXPECT_TRUE(Counter(NewContext({}).get()).IsRight()) << "the private worker still takes sessions";
}

INSTANTIATE_TEST_SUITE_P(OnEitherWorker, Fork, ::testing::Bool());

}  // namespace
}  // namespace eagerd::testing
