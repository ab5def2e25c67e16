// Host transfers that are placed on a GPU, as the double sees them.
#include "tests/cuda/double_panel.h"
#include "tests/host_transfers/fixture.h"

namespace eagerd::testing {
namespace {

using ::testing::Each;

constexpr char kGpu[] = "/job:worker/replica:0/task:0/device:GPU:0";
constexpr int kSize = 9;

class GpuHostTransferTest : public ::testing::Test {
 protected:
  static Handle Filled(float value) {
    return Floats({kSize, kSize}, std::vector<float>(size_t{kSize} * kSize, value));
  }

  // Adds enough launches to repay a recording. The result is `input` again.
  static std::string AddWork(FunctionText& function, std::string input) {
    for (int i = 0; i < 12; ++i) {
      const std::string name = "flip" + std::to_string(i);
      function.Int32(name + "_axis", 0).Node(name + "_axes", "Pack", {name + "_axis:output:0"});
      function.Type("T", "INT32").Attr("N", "i: 1");
      function.Node(name, "ReverseV2", {input, name + "_axes:output:0"}).Type("T", "FLOAT");
      input = name + ":output:0";
    }
    return input;
  }

  DoublePanel panel_;
  WorkerProcess worker_{{}, {panel_.variable()}};
  Context context_ = NewContext({.workers = {worker_.address()}, .async = true});
  TestHost host_{context_.get()};
};

TEST_F(GpuHostTransferTest, AReceivedTensorLiesOnTheGpuUnlessItIsPlacedElsewhere) {
  const auto backing_device = [&](Op op) {
    host_.Send("in", Filled(3));
    const Handle received = op.On(kGpu).Run();
    SendOp(context_.get(), "out", received).On(kGpu).Run();
    EXPECT_EQ(Read(host_.Receive("out")), Read(Filled(3)));
    return std::string(TFE_TensorHandleBackingDeviceName(received.get(), CStatus()));
  };
  EXPECT_EQ(backing_device(RecvOp(context_.get(), "in")), kGpu);
  Op pinned = RecvOp(context_.get(), "in");
  pinned.String(EAGERD_XLA_BUFFER_PLACEMENT, EAGERD_XLA_BUFFER_PLACEMENT_PINNED_HOST);
  EXPECT_EQ(backing_device(std::move(pinned)), kWorkerCpu);
}

TEST_F(GpuHostTransferTest, NoRecordingSwallowsATransferButACallBetweenThemReplays) {
  constexpr int kSteps = 12;
  FunctionText work("work");
  work.Result("FLOAT", AddWork(work.Arg("x", "FLOAT"), "x")).AddTo(context_.get());
  FunctionText step("step");
  AddRecv(step.Arg("x", "FLOAT"), "batch", "batch");
  step.Node("sum", "AddV2", {"x", "batch:output:0"}).Type("T", "FLOAT");
  step.Node("worked", "work", {"sum:z:0"});
  AddSend(step, "loss", "loss", {"worked:result0:0"});
  step.Result("FLOAT", "worked:result0:0").AddTo(context_.get());
  AddLoop(context_.get(), "loop", "step");

  const Handle sum = LoopOp(context_.get(), "loop", kSteps, Filled(0)).On(kGpu).Run();
  for (int i = 1; i <= kSteps; ++i) {
    host_.Send("batch", Filled(static_cast<float>(i)));
    ASSERT_THAT(Read(host_.Receive("loss")), Each(i * (i + 1) / 2));
  }
  EXPECT_THAT(Read(sum), Each(kSteps * (kSteps + 1) / 2));
  EXPECT_GT(panel_.counters().graph_launches, 0);
}

}  // namespace
}  // namespace eagerd::testing
