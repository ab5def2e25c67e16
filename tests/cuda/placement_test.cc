// _xla_compute_type and _xla_buffer_placement, in a real daemon. On the double and on hardware.
#include "eagerd/eagerd.h"
#include "tests/cuda/worker_devices.h"
#include "tests/support/function_text.h"
#include "tests/support/process.h"
#include "tests/support/trace.h"

namespace eagerd::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsSupersetOf;
using ::testing::Key;
using ::testing::Not;
using ::testing::Pair;

constexpr char kCompute[] = EAGERD_XLA_COMPUTE_TYPE;
constexpr char kBuffer[] = EAGERD_XLA_BUFFER_PLACEMENT;
constexpr char kOtherCpu[] = "/job:worker/replica:0/task:1/device:CPU:0";
constexpr char kOtherGpu[] = "/job:worker/replica:0/task:1/device:GPU:0";

std::string BackingOf(const Handle& handle) {
  const CStatus status;
  const char* const name = TFE_TensorHandleBackingDeviceName(handle.get(), status);
  status.ThrowIfError();
  return name;
}

class PlacementTest : public ::testing::Test {
 protected:
  // Memory is limited so that two workers fit on one GPU.
  static WorkerProcess NewWorker() { return WorkerProcess({"--gpu-memory-limit=64MiB"}); }

  Op Call(const std::string& name, const std::vector<Handle>& inputs = {}) const {
    Op op(context_.get(), name, inputs);
    op.On(kGpu);
    return op;
  }
  Handle Twos(const char* device) const {
    return CopyTo(context_.get(), Floats({100}, std::vector<float>(100, 2)), device);
  }
  template <typename Work>
  auto TraceOf(Work work) const {
    TFE_ContextEnableRunMetadata(context_.get());
    work();
    auto trace = TakeTrace(context_.get());
    TFE_ContextDisableRunMetadata(context_.get());
    return trace;
  }

  WorkerProcess worker_ = NewWorker();
  Context context_ = NewContext({.workers = {worker_.address()}});
};

TEST_F(PlacementTest, HostRunsAnOpOnTheCpuAndDenseOnItsDevice) {
  const Handle x = Twos(kGpu);
  for (const auto& [type, device] : {std::pair("host", kCpu), std::pair("dense", kGpu)}) {
    Handle y;
    const auto run = [&, type = type] { y = Call("Neg", {x}).String(kCompute, type).Run(); };
    EXPECT_THAT(TraceOf(run), ElementsAre(Pair(device, ElementsAre("Neg"))));
    EXPECT_EQ(DeviceOf(y), kGpu);
    EXPECT_EQ(BackingOf(y), device);
    EXPECT_THAT(Read(y), Each(-2));
  }
}

TEST_F(PlacementTest, HostNeedsNoKernelOnTheGpu) {
  const Handle text = StringsHandle({}, {"Ab"});
  EXPECT_THAT(Call("StringLower", {text}).Try(), FailsWith(TF_INVALID_ARGUMENT, "no kernel"));
  EXPECT_THAT(ReadStrings(Call("StringLower", {text}).String(kCompute, "host").Run()),
              ElementsAre("ab"));
}

TEST_F(PlacementTest, FusionKeepsBothAttributes) {
  const Handle x = CopyTo(context_.get(), Floats({1 << 16}, std::vector<float>(1 << 16, 2)), kGpu);
  for (const auto& [attr, value] :
       {std::pair(kCompute, "host"), std::pair(kBuffer, "pinned_host")}) {
    const std::string function = std::string("chain_") + value;
    FunctionText(function)
        .Arg("x", "FLOAT")
        .Node("a", "Neg", {"x"})
        .Node("b", "Square", {"a:y:0"})
        .Attr(attr, std::string("s: '") + value + "'")
        .Result("FLOAT", "b:y:0")
        .AddTo(context_.get());
    // The window fuses a chain only once it has seen it often.
    std::vector<Handle> results;
    for (int i = 0; i < 600; ++i) {
      Op square = Call("Square", {Call("Neg", {x}).Run()});
      results = {square.String(attr, value).Run()};
    }
    results.push_back(Call(function, {x}).Run());
    for (const Handle& result : results) {
      EXPECT_EQ(BackingOf(result), kCpu) << value;
      EXPECT_THAT(Read(result), Each(4));
    }
  }
}

TEST_F(PlacementTest, AHostCallTakesAllItsNodesAlongButTheDenseOnesAndThoseOnVariables) {
  FunctionText("inner")
      .Arg("x", "FLOAT")
      .Node("nested", "Neg", {"x"})
      .Result("FLOAT", "nested:y:0")
      .AddTo(context_.get());
  FunctionText("outer")
      .Arg("x", "FLOAT")
      .Node("handle", "VarHandleOp")
      .Type("dtype", "FLOAT")
      .Attr("shape", "shape { unknown_rank: true }")
      .Attr("shared_name", "s: 'total'")
      .Node("plain", "Neg", {"x"})
      .Node("pinned", "Square", {"plain:y:0"})
      .On(kGpu)
      .Node("call", "inner", {"pinned:y:0"})
      .Node("dense", "Abs", {"call:result0:0"})
      .Attr(kCompute, "s: 'dense'")
      .Node("assign", "AssignVariableOp", {"handle:resource:0", "dense:y:0"})
      .Node("read", "ReadVariableOp", {"handle:resource:0", "^assign"})
      .Type("dtype", "FLOAT")
      .Result("FLOAT", "read:value:0")
      .AddTo(context_.get());
  const Handle x = Twos(kGpu);
  EXPECT_THAT(TraceOf([&] { Call("outer", {x}).Run(); }), ElementsAre(Key(kGpu)));
  Handle y;
  auto trace = TraceOf([&] { y = Call("outer", {x}).String(kCompute, "host").Run(); });
  EXPECT_THAT(trace[kCpu], ElementsAre("nested", "pinned", "plain"));
  EXPECT_THAT(trace[kGpu], ElementsAre("assign", "dense", "handle", "read"));
  EXPECT_THAT(Read(y), Each(4));
}

TEST_F(PlacementTest, SparseFollowsItsTableFromRunToRun) {
  FunctionText("lookup")
      .Arg("table", "FLOAT")
      .Int32("index", 3)
      .Int32("axis", 0)
      .Node("rows", "GatherV2", {"table", "index:output:0", "axis:output:0"})
      .Attr(kCompute, "s: 'sparse'")
      .Result("FLOAT", "rows:output:0")
      .AddTo(context_.get());
  FunctionText("squared")
      .Arg("table", "RESOURCE")
      .Node("read", "ReadVariableOp", {"table"})
      .Type("dtype", "FLOAT")
      .Node("square", "Square", {"read:value:0"})
      .Result("FLOAT", "square:y:0")
      .AddTo(context_.get());
  for (const char* device : {kCpu, kGpu, kCpu}) {
    const Handle table = Twos(device);
    const Handle variable = NewVariable(context_.get(), table, device);
    auto trace = TraceOf([&] {
      EXPECT_THAT(Read(Call("lookup", {table}).Run()), ElementsAre(2));
      EXPECT_THAT(Read(Call("Neg", {table}).String(kCompute, "sparse").Run()), Each(-2));
      EXPECT_THAT(Read(Call("squared", {variable}).String(kCompute, "sparse").Run()), Each(4));
    });
    EXPECT_THAT(trace[device], IsSupersetOf({"rows", "Neg", "square"})) << device;
  }
}

TEST_F(PlacementTest, ResultsLiveWhereTheyAreTold) {
  const struct {
    const char* placement;
    const char* input;
    const char* backing;
  } cases[] = {{"device", kCpu, kGpu},
               {"pinned_host", kGpu, kCpu},
               {"unpinned_host", kGpu, kCpu},
               {"arg", kCpu, kCpu},
               {"arg", kGpu, kGpu}};
  for (const auto& each : cases) {
    for (const char* type : {"dense", "host"}) {
      SCOPED_TRACE(std::string(each.placement) + " " + type + " " + each.input);
      Handle y;
      auto trace = TraceOf([&] {
        y = Call("Neg", {Twos(each.input)})
                .String(kBuffer, each.placement)
                .String(kCompute, type)
                .Run();
      });
      EXPECT_THAT(trace[each.backing], Contains("Neg/results"));
      EXPECT_EQ(BackingOf(y), each.backing);
      EXPECT_THAT(Read(y), Each(-2));
    }
  }
  const Handle own = Floats({2}, {1, 2});
  EXPECT_EQ(BackingOf(Call("Neg", {own}).String(kBuffer, "arg").Run()), kCpu);
  EXPECT_EQ(BackingOf(Call("Neg", {Twos(kGpu)}).On(kCpu).String(kBuffer, "arg").Run()), kGpu);
  EXPECT_EQ(BackingOf(Call("Shape", {own}).Run()), kCpu);
  EXPECT_EQ(BackingOf(Call("Shape", {own}).String(kBuffer, "device").Run()), kGpu);
  const Handle none = Call("Neg", {Floats({0}, {})}).String(kBuffer, "pinned_host").Run();
  EXPECT_THAT(Read(none), ElementsAre());
}

TEST_F(PlacementTest, ConstantsAndVariableReadsAreMovedAtEveryCall) {
  FunctionText("steady")
      .Arg("variable", "RESOURCE")
      .Int32("one", 1)
      .Attr(kBuffer, "s: 'device'")
      .Int32("two", 2)
      .Node("foldable", "Neg", {"two:output:0"})
      .Attr(kBuffer, "s: 'device'")
      .Node("read", "ReadVariableOp", {"variable"})
      .Type("dtype", "FLOAT")
      .Attr(kBuffer, "s: 'pinned_host'")
      .Result("INT32", "one:output:0")
      .Result("INT32", "foldable:y:0")
      .Result("FLOAT", "read:value:0")
      .AddTo(context_.get());
  const Handle variable = NewVariable(context_.get(), Twos(kGpu), kGpu);
  for (int call = 0; call < 5; ++call) {
    const std::vector<Handle> results = Call("steady", {variable}).RunAll();
    EXPECT_EQ(BackingOf(results[0]), kGpu);
    EXPECT_EQ(BackingOf(results[1]), kGpu);
    EXPECT_EQ(BackingOf(results[2]), kCpu);
    EXPECT_THAT(Read<int32_t>(results[1]), ElementsAre(-2));
    EXPECT_THAT(Read(results[2]), Each(2));
  }
}

TEST_F(PlacementTest, BothComputeTypesReachOtherTasks) {
  const WorkerProcess other = NewWorker();
  context_ = NewContext({.workers = {worker_.address(), other.address()}});
  FunctionText("far")
      .Arg("table", "FLOAT")
      .Node("follower", "Neg", {"table"})
      .Attr(kCompute, "s: 'sparse'")
      .Node("visitor", "Square", {"follower:y:0"})
      .On(kOtherGpu)
      .Node("stayer", "Abs", {"visitor:y:0"})
      .Result("FLOAT", "stayer:y:0")
      .AddTo(context_.get());
  FunctionText("whole")
      .Arg("table", "FLOAT")
      .Node("inside", "Neg", {"table"})
      .Result("FLOAT", "inside:y:0")
      .AddTo(context_.get());
  const Handle table = Twos(kOtherGpu);
  auto trace = TraceOf([&] {
    EXPECT_THAT(Read(Call("far", {table}).String(kCompute, "host").Run()), Each(4));
    EXPECT_THAT(Read(Call("Neg", {table}).String(kCompute, "sparse").Run()), Each(-2));
    EXPECT_THAT(Read(Call("whole", {table}).String(kCompute, "sparse").Run()), Each(-2));
  });
  using ::testing::EndsWith;
  EXPECT_THAT(trace[kOtherGpu],
              AllOf(Contains(EndsWith("follower")), IsSupersetOf({"Neg", "inside"})));
  EXPECT_THAT(trace[kOtherCpu], Contains(EndsWith("visitor")));
  EXPECT_THAT(trace[kCpu], Contains("stayer"));
  EXPECT_THAT(trace, Not(Contains(Key(kGpu))));
  context_.reset();
}

}  // namespace
}  // namespace eagerd::testing
