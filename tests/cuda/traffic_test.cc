// How many kernels, copies and waits ops cost, as the double counts them in a real daemon.
#include <functional>
#include <numeric>

#include "tests/cuda/double_panel.h"
#include "tests/cuda/worker_devices.h"
#include "tests/support/function_text.h"
#include "tests/support/process.h"

namespace eagerd::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::FloatNear;

struct Traffic {
  bool operator==(const Traffic&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Traffic& self) {
    return out << self.launches << " launches, " << self.uploads << " uploads and " << self.waits
               << " waits";
  }

  long launches = 0;
  long uploads = 0;
  long waits = 0;
};

class TrafficTest : public ::testing::Test {
 protected:
  TFE_Context* context() const { return context_.get(); }

  Op Call(const std::string& name, const std::vector<Handle>& inputs = {},
          const char* device = kGpu) const {
    Op op(context(), name, inputs);
    op.On(device);
    return op;
  }

  Handle OnGpu(const Handle& value) const {
    return CopyTo(context(), CopyTo(context(), value, kCpu), kGpu);
  }
  // 1, 2, 3 and so on.
  Handle Ramp(const Sizes& dims) const {
    std::vector<float> values(std::accumulate(dims.begin(), dims.end(), 1, std::multiplies()));
    std::iota(values.begin(), values.end(), 1);
    return OnGpu(Floats(dims, values));
  }

  static std::string MemoryOf(const Handle& handle) {
    const CStatus status;
    const char* const name = TFE_TensorHandleBackingDeviceName(handle.get(), status);
    status.ThrowIfError();
    return name;
  }

  Traffic TrafficOf(const std::function<void()>& work) const {
    const CudaDoubleCounters before = Counters();
    work();
    const CudaDoubleCounters after = Counters();
    // A download is a wait, even if the double had nothing else left to do.
    return {after.launches - before.launches, after.uploads - before.uploads,
            std::max(after.waits - before.waits, after.downloads - before.downloads)};
  }

 private:
  CudaDoubleCounters Counters() const {
    MemoryOf(marker_);  // The worker answers once it has run all ops, and not the GPU.
    return panel_.counters();
  }

  const DoublePanel panel_;
  const WorkerProcess worker_{{"--no-cuda-graphs"}, {panel_.variable()}};
  const Context context_ = NewContext({.workers = {worker_.address()}});
  const Handle marker_ = OnGpu(Floats({}, {0}));
};

TEST_F(TrafficTest, ReadingAResultIsAWait) {
  EXPECT_EQ(TrafficOf([&] {
              Read(Call("Neg", {Floats({2}, {1, 2})}).Run());
            }),
            (Traffic{.launches = 1, .uploads = 1, .waits = 1}));
}

TEST_F(TrafficTest, SoftmaxCrossEntropyAndNormalizationAreOneKernel) {
  const Handle x = Ramp({2, 3}), images = Ramp({2, 2, 2, 3}), vector = Ramp({3});
  const Handle labels = OnGpu(Ints({2}, {2, 0}));
  Op ops[] = {Call("Softmax", {x}),
              Call("LogSoftmax", {x}),
              Call("SoftmaxCrossEntropyWithLogits", {x, x}),
              Call("SparseSoftmaxCrossEntropyWithLogits", {x, labels}),
              Call("_MklLayerNorm", {x, vector, vector}),
              Call("_MklFusedInstanceNorm", {images, vector, vector})};
  ops[5].IntList("reduction_axes", {1, 2});
  for (Op& op : ops) {
    EXPECT_EQ(TrafficOf([&] { op.Run(); }), Traffic{.launches = 1}) << "op " << &op - ops;
  }
}

TEST_F(TrafficTest, AnOptimizerUpdateIsOneKernelWhereverItsScalarsLie) {
  // Variables, scalars and the gradient.
  for (const auto& [name, inputs] : {std::pair("GradientDescent", "vsg"),
                                     {"Momentum", "vvsgs"},
                                     {"KerasMomentum", "vvsgs"},
                                     {"Adam", "vvvssssssg"},
                                     {"AdagradV2", "vvssg"},
                                     {"RMSProp", "vvvssssg"}}) {
    std::vector<Handle> handles;
    for (const char kind : std::string_view(inputs)) {
      const Handle value = kind == 's' ? Floats({}, {0.5}) : Ramp({5});
      handles.push_back(kind == 'v' ? NewVariable(context(), value, kGpu) : value);
    }
    Handle& first_scalar = handles[std::string_view(inputs).find('s')];
    if (handles.size() > 3) first_scalar = OnGpu(first_scalar);
    EXPECT_EQ(
        TrafficOf([&, name = name] { Call(std::string("ResourceApply") + name, handles).Run(); }),
        Traffic{.launches = 1})
        << name;
  }
}

TEST_F(TrafficTest, AHostScalarIsAConstantOfItsKernel) {
  const Handle x = Ramp({2});
  Handle scaled, filled;
  const auto work = [&] {
    scaled = Call("Mul", {x, Floats({}, {-2.5})}).Run();
    filled = Call("Fill", {Ints({1}, {2}), Floats({}, {7})}).Run();
  };
  EXPECT_EQ(TrafficOf(work), Traffic{.launches = 2});
  EXPECT_THAT(Read(scaled), ElementsAre(-2.5, -5));
  EXPECT_THAT(Read(filled), ElementsAre(7, 7));
}

TEST_F(TrafficTest, ShapeArithmeticStaysOnTheHost) {
  const Handle x = Ramp({2, 3, 4});
  Handle flat, is_large;
  const auto work = [&] {
    const Handle zero = Ints({}, {0}), one = Ints({}, {1});
    const Handle shape = Call("Shape", {x}).Run();
    const Handle inner =
        Call("StridedSlice", {shape, Ints({1}, {1}), Ints({1}, {3}), Ints({1}, {1})}).Run();
    const Handle size = Call("Prod", {inner, zero}).Run();
    const Handle batch = Call("Gather", {shape, Call("Range", {zero, one, one}).Run()}).Run();
    const Handle dims = Call("Pack").InputList({Call("Squeeze", {batch}).Run(), size}).Run();
    flat = Call("Reshape", {x, Call("Cast", {dims}).Type("DstT", TF_INT64).Run()}).Run();
    is_large = Call("Greater", {size, Ints({}, {11})}).Run();
    EXPECT_THAT(ShapeOf(flat), ElementsAre(2, 12));
    EXPECT_THAT(Read<uint8_t>(is_large), ElementsAre(1));
  };
  EXPECT_EQ(TrafficOf(work), Traffic{});
  EXPECT_EQ(DeviceOf(is_large), kGpu);
  EXPECT_EQ(MemoryOf(flat), kGpu);
}

TEST_F(TrafficTest, LargeIntegerResultsAreComputedOnTheGpu) {
  const auto range = [&](int size) {
    return Call("Range", {Ints({}, {0}), Ints({}, {size}), Ints({}, {1})}).Run();
  };
  EXPECT_EQ(MemoryOf(range(64)), kCpu);
  EXPECT_EQ(MemoryOf(range(65)), kGpu);
}

TEST_F(TrafficTest, IdentityPutsATensorOnTheGpu) {
  const Handle on_cpu = CopyTo(context(), Floats({2}, {1, 2}), kCpu);
  EXPECT_EQ(MemoryOf(Call("Identity", {on_cpu}).Run()), kGpu);
}

TEST_F(TrafficTest, AGeneratorsStateStaysOnTheHostUntilTheGpuNeedsIt) {
  const Handle state = NewVariable(context(), Ints({2}, {7, 0}), kGpu);
  const auto draw = [&] {
    Call("AssignAddVariableOp", {state, Ints({2}, {0, 1})}).Run();
    Call("StatelessRandomGetKeyCounter", {ReadVariable(context(), state, TF_INT32)}).RunAll();
  };
  EXPECT_EQ(TrafficOf(draw), Traffic{});
  Call("AssignAddVariableOp", {state, OnGpu(Ints({2}, {10, 10}))}).Run();
  const Handle value = ReadVariable(context(), state, TF_INT32);
  EXPECT_EQ(MemoryOf(value), kGpu);
  EXPECT_THAT(Read<int32_t>(value), ElementsAre(17, 11));
}

TEST_F(TrafficTest, ElementwiseNodesAreOneKernelAndConstantsAreUploadedOnce) {
  FunctionText("f")
      .Arg("x", "FLOAT")
      .Float("half", 0.5)
      .Node("bias", "Const")
      .Type("dtype", "FLOAT")
      .Attr("value",
            "tensor { dtype: DT_FLOAT tensor_shape { dim { size: 2 } } float_val: [-3, 1] }")
      .Node("scaled", "Mul", {"x", "half:output:0"})
      .Node("sum", "AddV2", {"scaled:z:0", "bias:output:0"})
      .Node("active", "Relu", {"sum:z:0"})
      .Node("y", "Square", {"active:activations:0"})
      .Result("FLOAT", "y:y:0")
      .AddTo(context());
  const Handle x = Ramp({2, 2});
  Handle y;
  const auto call = [&] { y = Call("f", {x}).Run(); };
  EXPECT_EQ(TrafficOf(call), (Traffic{.launches = 1, .uploads = 1}));
  EXPECT_EQ(TrafficOf(call), Traffic{.launches = 1});
  EXPECT_THAT(Read(y), ElementsAre(0, 4, 0, 9));
  EXPECT_THAT(Read(x), ElementsAre(1, 2, 3, 4));
}

TEST_F(TrafficTest, AFunctionsReductionAndBiasJoinTheKernelBefore) {
  FunctionText("f")
      .Arg("x", "FLOAT")
      .Arg("b", "FLOAT")
      .Float("two", 2)
      .Int32("last", -1)
      .Node("product", "MatMul", {"x", "x"})
      .Node("biased", "BiasAdd", {"product:product:0", "b"})
      .Node("scaled", "Mul", {"x", "two:output:0"})
      .Node("error", "SquaredDifference", {"scaled:z:0", "b"})
      .Node("mean", "Mean", {"error:z:0", "last:output:0"})
      .Result("FLOAT", "biased:output:0")
      .Result("FLOAT", "mean:output:0")
      .AddTo(context());
  const Handle x = Ramp({2, 2}), b = Ramp({2});
  const Traffic of_product = TrafficOf([&] { Call("MatMul", {x, x}).Run(); });
  std::vector<Handle> results;
  EXPECT_EQ(TrafficOf([&] {
              results = Call("f", {x, b}).RunAll();
            }),
            Traffic{.launches = of_product.launches + 1});
  EXPECT_THAT(Read(results[0]), ElementsAre(8, 12, 16, 24));
  EXPECT_THAT(Read(results[1]), ElementsAre(2.5, 30.5));
}

// A worker with a GPU hands out each constant under an owner of its own.
TEST_F(TrafficTest, OverwritingAFoldedConstantLeavesItsSourceAlone) {
  FunctionText("f")
      .Float("two", 2)
      .Node("same", "Identity", {"two:output:0"})
      .Result("FLOAT", "two:output:0")
      .Result("FLOAT", "same:output:0")
      .AddTo(context());
  std::vector<Handle> results = Call("f", {}, kCpu).RunAll();
  const CStatus status;
  TFE_ContextRemoveFunction(context(), "f", status);
  EXPECT_THAT(status, IsOk());
  const Handle variable = NewVariable(context(), results[1], kCpu);
  results.pop_back();
  Call("AssignAddVariableOp", {variable, Floats({}, {1})}, kCpu).Type("dtype", TF_FLOAT).Run();
  EXPECT_THAT(Read(ReadVariable(context(), variable)), ElementsAre(3));
  EXPECT_THAT(Read(results[0]), ElementsAre(2));
}

TEST_F(TrafficTest, EagerOpsThatKeepComingBackBecomeOneKernel) {
  const Handle x = Ramp({2, 3});
  long fewest_launches = 99;
  for (int round = 0; round < 200; ++round) {
    Handle y = x;
    const Traffic traffic = TrafficOf([&] {
      for (int i = 0; i < 7; ++i)
        y = Call(i % 2 == 0 ? "AddV2" : "Mul", {y, Floats({}, {2})}).Run();
      y = Call("Max", {y, Ints({}, {1})}).Run();
    });
    fewest_launches = std::min(fewest_launches, traffic.launches);
    ASSERT_THAT(Read(y), ElementsAre(54, 78));
  }
  EXPECT_EQ(fewest_launches, 1);
}

TEST_F(TrafficTest, AGroupOfNodesEndsWhereTheDeviceChanges) {
  FunctionText("f")
      .Arg("x", "FLOAT")
      .Node("negated", "Neg", {"x"})
      .Node("squared", "Square", {"negated:y:0"})
      .On(kCpu)
      .Node("y", "Neg", {"squared:y:0"})
      .Result("FLOAT", "y:y:0")
      .AddTo(context());
  const Handle x = Ramp({2});
  Handle y;
  EXPECT_EQ(TrafficOf([&] { y = Call("f", {x}).Run(); }),
            (Traffic{.launches = 2, .uploads = 1, .waits = 1}));
  EXPECT_THAT(Read(y), ElementsAre(-1, -4));
}

TEST_F(TrafficTest, ALoopOverAListNeverWaits) {
  const auto state = [](const char* name) {
    return FunctionText(name).Arg("i", "INT32").Arg("list", "VARIANT");
  };
  state("goes_on")
      .Node("length", "TensorListLength", {"list"})
      .Int32("zero", 0)
      .Node("left", "Sub", {"length:length:0", "i"})
      .Node("more", "Greater", {"left:z:0", "zero:output:0"})
      .Result("BOOL", "more:z:0")
      .AddTo(context());
  state("step")
      .Int32("any_shape", -1)
      .Int32("one", 1)
      .Node("row", "TensorListGetItem", {"list", "i", "any_shape:output:0"})
      .Type("element_dtype", "FLOAT")
      .Node("negated", "Neg", {"row:item:0"})
      .Node("updated", "TensorListSetItem", {"list", "i", "negated:y:0"})
      .Node("next", "AddV2", {"i", "one:output:0"})
      .Result("INT32", "next:z:0")
      .Result("VARIANT", "updated:output_handle:0")
      .AddTo(context());
  const Handle any_shape = Ints({}, {-1});
  Handle list = Call("TensorListFromTensor", {Ramp({3, 2}), any_shape}).Run();
  const auto loop = [&] {
    Op op = Call("StatelessWhile");
    op.InputList({Ints({}, {0}), list}).Function("cond", "goes_on").Function("body", "step");
    list = op.RunAll()[1];
  };
  EXPECT_EQ(TrafficOf(loop), Traffic{.launches = 3});
  EXPECT_THAT(
      Read(Call("TensorListStack", {list, any_shape}).Type("element_dtype", TF_FLOAT).Run()),
      ElementsAre(-1, -2, -3, -4, -5, -6));
}

TEST_F(TrafficTest, OptionalsAndVariablesOfVariantsLeaveTheirTensorsOnTheGpu) {
  const Handle x = Ramp({2});
  Handle y;
  const auto work = [&] {
    const Handle optional = Call("OptionalFromValue").InputList({x}).Run();
    const Handle stored = ReadVariable(context(), NewVariable(context(), optional), TF_VARIANT);
    Op get = Call("OptionalGetValue", {stored});
    const int64_t* no_dims = nullptr;
    const int unknown_rank = -1;
    TFE_OpSetAttrShapeList(get.get(), "output_shapes", &no_dims, &unknown_rank, 1, CStatus());
    y = get.Types("output_types", {TF_FLOAT}).Run();
  };
  EXPECT_EQ(TrafficOf(work), Traffic{});
  EXPECT_EQ(MemoryOf(y), kGpu);
  EXPECT_THAT(Read(y), ElementsAre(1, 2));
}

TEST_F(TrafficTest, OnlyASizeOrAnErrorThatDependsOnDataIsWaitedFor) {
  const Handle matrix = OnGpu(Floats({2, 2}, {4, 1, 1, 3})), vector = Ramp({2});
  const Handle boxes = Ramp({2, 4}), half = Floats({}, {0.5F}), shape = Ints({1}, {2});
  const Handle seed = Ints({2}, {1, 2});
  const auto expect_waits = [&](long waits, const char* op, const std::vector<Handle>& inputs) {
    EXPECT_EQ(TrafficOf([&] { Call(op, inputs).RunAll(); }).waits, waits) << op;
  };
  for (const char* op : {"Cholesky", "Qr", "MatrixDeterminant", "RandomShuffle"}) {
    expect_waits(0, op, {matrix});
  }
  expect_waits(0, "MatrixTriangularSolve", {matrix, matrix});
  expect_waits(0, "StatelessRandomBinomial", {shape, seed, vector, half});
  for (const char* op : {"Lu", "MatrixInverse", "Where"}) expect_waits(1, op, {matrix});
  expect_waits(1, "UniqueWithCounts", {vector});
  expect_waits(1, "ListDiff", {vector, vector});
  expect_waits(1, "NonMaxSuppressionV3", {boxes, vector, Ints({}, {2}), half, half});
}

TEST_F(TrafficTest, AnInitializerDrawsOnTheGpu) {
  Op draw = Call("TruncatedNormal", {Ints({1}, {100})});
  Handle samples;
  EXPECT_EQ(TrafficOf([&] { samples = draw.Type("dtype", TF_FLOAT).Run(); }),
            Traffic{.launches = 1});
  EXPECT_THAT(Read(samples), Each(FloatNear(0, 2)));
}

}  // namespace
}  // namespace eagerd::testing
