// A real daemon with the CUDA module, driven through the C API. On the double and on hardware.
#include <algorithm>
#include <cmath>

#include "tests/cuda/worker_devices.h"
#include "tests/support/function_text.h"
#include "tests/support/process.h"
#include "tests/support/trace.h"

namespace eagerd::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::IsSupersetOf;
using ::testing::Key;
using ::testing::Pair;
using ::testing::Pointwise;

// A classifier with one hidden layer, whose every op is pinned to one device.
class Mlp {
 public:
  static constexpr int kBatch = 70;
  static constexpr int kFeatures = 20;
  static constexpr int kHidden = 33;
  static constexpr int kClasses = 10;

  Mlp(TFE_Context* context, std::string device) : context_(context), device_(std::move(device)) {
    features_ = Random("RandomUniform", {kBatch, kFeatures});
    std::vector<int32_t> labels(kBatch);
    for (int i = 0; i < kBatch; ++i) labels[i] = i * 7 % kClasses;
    labels_ = Ints({kBatch}, labels);
    for (const std::vector<int32_t>& dims : std::vector<std::vector<int32_t>>{
             {kFeatures, kHidden}, {kHidden}, {kHidden, kClasses}, {kClasses}}) {
      const Handle value = Call("Mul", {Random("RandomStandardNormal", dims), Scalar(0.2F)}).Run();
      const Handle zeros = Call("ZerosLike", {value}).Run();
      parameters_.push_back({NewVariable(context_, value, device_),
                             NewVariable(context_, zeros, device_),
                             NewVariable(context_, zeros, device_)});
    }
  }

  // One step of Adam, counted from 1. Gives the loss before it.
  float Train(int step) {
    const Handle w2 = Value(2);
    const Handle hidden = Call("Relu", {Dense(features_, Value(0), Value(1))}).Run();
    const std::vector<Handle> loss_and_gradient =
        Call("SparseSoftmaxCrossEntropyWithLogits", {Dense(hidden, w2, Value(3)), labels_})
            .RunAll();
    const Handle d_logits = Call("RealDiv", {loss_and_gradient[1], Scalar(kBatch)}).Run();
    const Handle d_hidden = Call("MatMul", {d_logits, w2}).Bool("transpose_b", true).Run();
    const Handle d_dense = Call("ReluGrad", {d_hidden, hidden}).Run();
    const Handle gradients[] = {
        Call("MatMul", {features_, d_dense}).Bool("transpose_a", true).Run(),
        Call("BiasAddGrad", {d_dense}).Run(),
        Call("MatMul", {hidden, d_logits}).Bool("transpose_a", true).Run(),
        Call("BiasAddGrad", {d_logits}).Run()};
    for (size_t i = 0; i < parameters_.size(); ++i) {
      // A large epsilon keeps Adam from magnifying the rounding of gradients near zero.
      Call("ResourceApplyAdam",
           {parameters_[i].value, parameters_[i].mean, parameters_[i].variance,
            Scalar(std::pow(0.9F, step)), Scalar(std::pow(0.999F, step)), Scalar(0.01F),
            Scalar(0.9F), Scalar(0.999F), Scalar(1e-4F), gradients[i]})
          .Run();
    }
    return Read(Call("Mean", {loss_and_gradient[0], Ints({}, {0})}).Run())[0];
  }

  Handle Value(int parameter) const { return ReadVariable(context_, parameters_[parameter].value); }

 private:
  struct Parameter {
    Handle value, mean, variance;
  };

  static Handle Scalar(float value) { return Floats({}, {value}); }

  Op Call(const char* name, const std::vector<Handle>& inputs) const {
    Op op(context_, name, inputs);
    op.On(device_);
    return op;
  }

  Handle Random(const char* name, const std::vector<int32_t>& dims) {
    return Call(name, {Ints({static_cast<int64_t>(dims.size())}, dims)})
        .Type("dtype", TF_FLOAT)
        .Int("seed", ++last_seed_)
        .Run();
  }

  Handle Dense(const Handle& x, const Handle& weights, const Handle& bias) const {
    return Call("BiasAdd", {Call("MatMul", {x, weights}).Run(), bias}).Run();
  }

  TFE_Context* context_;
  std::string device_;
  int last_seed_ = 0;
  Handle features_;
  Handle labels_;
  std::vector<Parameter> parameters_;
};

class GpuWorkerTest : public ::testing::TestWithParam<bool> {
 protected:
  Context Connect(TFE_ContextDevicePlacementPolicy policy = TFE_DEVICE_PLACEMENT_SILENT,
                  const char* config = "") const {
    return NewContext(
        {.workers = {worker_.address()}, .async = GetParam(), .policy = policy, .config = config});
  }

  // Squares `x` on the GPU, and gives the status of doing so or of reading the result.
  static CStatus TrySquare(const Context& context, const Handle& x) {
    std::vector<Handle> outputs;
    CStatus status = Op(context.get(), "Square", {x}).On(kGpu).Try(&outputs);
    return status.code() == TF_OK ? TryResolve(outputs[0]) : std::move(status);
  }

  // An op that only the host has. Its second output is the two values, swapped.
  static Op HostOnly(const Context& context, const Handle& values) {
    const std::vector<int64_t> numbers = {1, 0, 2};
    const auto int64s = [&](const Sizes& dims, size_t first) {
      return FromBytes(TF_INT64, dims, &numbers[first], dims[0] * sizeof(int64_t));
    };
    return {context.get(), "SparseReorder", {int64s({2, 1}, 0), values, int64s({1}, 2)}};
  }

  WorkerProcess worker_;
};
INSTANTIATE_TEST_SUITE_P(, GpuWorkerTest, ::testing::Bool(),
                         [](const auto& test) { return test.param ? "Async" : "Sync"; });

TEST_P(GpuWorkerTest, AnMlpTrainsOnTheGpuAsOnTheCpu) {
  const Context cpu_context = Connect();
  const Context gpu_context = Connect();
  TFE_ContextEnableRunMetadata(gpu_context.get());
  Mlp on_cpu(cpu_context.get(), kCpu);
  Mlp on_gpu(gpu_context.get(), kGpu);
  std::vector<float> losses;
  for (int step = 1; step <= 5; ++step) {
    losses.push_back(on_gpu.Train(step));
    EXPECT_NEAR(losses.back(), on_cpu.Train(step), 1e-5);
  }
  EXPECT_LT(losses.back(), losses.front() - 0.1);
  for (int i = 0; i < 4; ++i) {
    EXPECT_THAT(Read(on_gpu.Value(i)), Pointwise(FloatNear(1e-5), Read(on_cpu.Value(i)))) << i;
  }
  auto trace = TakeTrace(gpu_context.get());
  EXPECT_THAT(trace, ElementsAre(Key(kGpu)));
  EXPECT_THAT(trace[kGpu], IsSupersetOf({"RandomUniform", "RandomStandardNormal", "MatMul",
                                         "BiasAdd", "Relu", "SparseSoftmaxCrossEntropyWithLogits",
                                         "ReluGrad", "BiasAddGrad", "ResourceApplyAdam"}));
}

TEST_P(GpuWorkerTest, TheCpuStacksHandlesOfVariablesOnTheGpu) {
  const Context owner = Connect();
  TFE_Context* const context = owner.get();
  const Handle variable = NewVariable(context, Floats({}, {1}), kGpu);
  const Handle stack = Op(context, "Pack").InputList({variable, variable}).Run();
  EXPECT_EQ(DeviceOf(stack), kCpu);
  const Handle picked = Op(context, "Gather", {stack, Ints({}, {1})}).Run();
  Op(context, "AssignAddVariableOp", {picked, Floats({}, {2})}).Run();
  EXPECT_THAT(Read(ReadVariable(context, picked)), ElementsAre(3));
  EXPECT_THAT(Read(ReadVariable(context, variable)), ElementsAre(3));
}

TEST_P(GpuWorkerTest, TheElementsOfAListStayOnTheGpu) {
  const Context context = Connect();
  const auto call = [&](const char* op, const std::vector<Handle>& inputs) {
    return Op(context.get(), op, inputs).Type("element_dtype", TF_FLOAT).Run();
  };
  const Handle any_shape = Ints({}, {-1});
  const Handle list = call("TensorListFromTensor", {Floats({2, 2}, {1, 2, 3, 4}), any_shape});
  const Handle sum = Op(context.get(), "AddN").InputList({list, list}).Run();
  const Handle element = call("TensorListGetItem", {sum, Ints({}, {1}), any_shape});
  EXPECT_STREQ(TFE_TensorHandleBackingDeviceName(element.get(), CStatus()), kGpu);
  EXPECT_THAT(Read(element), ElementsAre(6, 8));
  Op stack(context.get(), "TensorListStack", {sum, any_shape});
  EXPECT_THAT(Read(stack.Type("element_dtype", TF_FLOAT).On(kCpu).Run()), ElementsAre(2, 4, 6, 8));
}

TEST_P(GpuWorkerTest, OpsGoToTheGpuByDefaultAndFallBackToTheCpu) {
  const Context context = Connect();
  TFE_ContextEnableRunMetadata(context.get());
  const Handle squares = Op(context.get(), "Square", {Floats({2}, {1, 2})}).Run();
  const Handle swapped = HostOnly(context, squares).RunAll()[1];
  const Handle negated = Op(context.get(), "Neg", {swapped}).Run();
  EXPECT_EQ(DeviceOf(squares), kGpu);
  EXPECT_EQ(DeviceOf(swapped), kCpu);
  EXPECT_THAT(Read(negated), ElementsAre(-4, -1));
  auto trace = TakeTrace(context.get());
  EXPECT_THAT(trace[kGpu], ElementsAre("Neg", "Square"));
  EXPECT_THAT(trace[kCpu], ElementsAre("SparseReorder"));

  const Handle words = StringsHandle({1}, {"a"});
  const Handle tiled = Op(context.get(), "Tile", {words, Ints({1}, {2})}).Run();
  EXPECT_EQ(DeviceOf(tiled), kCpu);
  EXPECT_THAT(ReadStrings(tiled), ElementsAre("a", "a"));
}

TEST_P(GpuWorkerTest, AnOpPinnedToTheGpuFallsBackOnlyUnderSoftPlacement) {
  const Handle values = Floats({2}, {1, 2});
  const Context strict = Connect();
  EXPECT_THAT(HostOnly(strict, values).On(kGpu).Try(),
              FailsWith(TF_INVALID_ARGUMENT, "SparseReorder"));
  const Context soft = Connect(TFE_DEVICE_PLACEMENT_SILENT, "allow_soft_placement: true");
  TFE_ContextEnableRunMetadata(soft.get());
  const Handle result = HostOnly(soft, values).On(kGpu).RunAll()[1];
  EXPECT_EQ(DeviceOf(result), kCpu);
  EXPECT_THAT(Read(result), ElementsAre(2, 1));
  EXPECT_THAT(TakeTrace(soft.get()), ElementsAre(Pair(kCpu, ElementsAre("SparseReorder"))));
}

TEST_P(GpuWorkerTest, ANodePinnedToTheGpuFallsBackOnlyUnderSoftPlacement) {
  FunctionText function("f");
  function.Arg("x", "FLOAT").Node("square", "Square", {"x"}).On(kGpu);
  function.Node("print", "AsString", {"square:y:0"}).On(kGpu);
  function.Node("parse", "StringToNumber", {"print:output:0"});
  function.Node("negate", "Neg", {"parse:output:0"}).Result("FLOAT", "negate:y:0");
  const Handle x = Floats({2}, {2, 3});

  const Context strict = Connect();
  function.AddTo(strict.get());
  std::vector<Handle> outputs;
  CStatus status = Op(strict.get(), "f", {x}).On(kGpu).Try(&outputs);
  if (status.code() == TF_OK) status = TryResolve(outputs[0]);
  EXPECT_THAT(status, FailsWith(TF_NOT_FOUND, "no GPU kernel of AsString"));

  const Context soft = Connect(TFE_DEVICE_PLACEMENT_SILENT, "allow_soft_placement: true");
  function.AddTo(soft.get());
  TFE_ContextEnableRunMetadata(soft.get());
  EXPECT_THAT(Read(Op(soft.get(), "f", {x}).On(kGpu).Run()), ElementsAre(-4, -9));
  auto trace = TakeTrace(soft.get());
  EXPECT_THAT(trace[kGpu], ElementsAre("negate", "square"));
  EXPECT_THAT(trace[kCpu], ElementsAre("parse", "print"));
}

TEST_P(GpuWorkerTest, ThePlacementPolicyDecidesWhatIsCopiedToTheGpu) {
  struct Expectation {
    TFE_ContextDevicePlacementPolicy policy;
    TF_Code for_float, for_int32;
    bool warns;
  };
  for (const Expectation& expected :
       {Expectation{TFE_DEVICE_PLACEMENT_EXPLICIT, TF_INVALID_ARGUMENT, TF_INVALID_ARGUMENT, false},
        {TFE_DEVICE_PLACEMENT_WARN, TF_OK, TF_OK, true},
        {TFE_DEVICE_PLACEMENT_SILENT, TF_OK, TF_OK, false},
        {TFE_DEVICE_PLACEMENT_SILENT_FOR_INT32, TF_INVALID_ARGUMENT, TF_OK, false}}) {
    SCOPED_TRACE(expected.policy);
    const Context context = Connect(expected.policy);
    const Handle floats = CopyTo(context.get(), Floats({1}, {3}), kCpu);
    const Handle ints = CopyTo(context.get(), Ints({1}, {3}), kCpu);
    ::testing::internal::CaptureStderr();
    EXPECT_EQ(TrySquare(context, floats).code(), expected.for_float);
    EXPECT_EQ(TrySquare(context, ints).code(), expected.for_int32);
    const std::string warnings = ::testing::internal::GetCapturedStderr();
    EXPECT_EQ(warnings.find(kGpu) != std::string::npos, expected.warns) << warnings;
    EXPECT_THAT(TrySquare(context, CopyTo(context.get(), floats, kGpu)), IsOk());
  }
}

TEST_P(GpuWorkerTest, TensorsTravelBetweenTheCpuAndTwoGpus) {
  const Context context = Connect();
  if (std::ranges::count(DeviceNames(context.get()), kSecondGpu) == 0) {
    GTEST_SKIP() << "needs two GPUs";
  }
  std::vector<float> values(600'000);  // More than a staging slot, and than a chunk on the wire.
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i);
  Handle tensor = Floats({static_cast<int64_t>(values.size())}, values);
  for (const char* device : {kGpu, kSecondGpu, kCpu, kSecondGpu, kGpu, kGpu, kCpu}) {
    tensor = CopyTo(context.get(), tensor, device);
    EXPECT_EQ(DeviceOf(tensor), device);
    EXPECT_TRUE(Read(tensor) == values) << device;
  }

  // Results of kernels, which the client cannot have kept, with copies that the worker adds.
  const Handle first = Op(context.get(), "Square", {Floats({2}, {2, 3})}).On(kGpu).Run();
  const Handle second = Op(context.get(), "Neg", {first}).On(kSecondGpu).Run();
  const Handle third = Op(context.get(), "Mul", {first, second}).On(kCpu).Run();
  EXPECT_EQ(DeviceOf(second), kSecondGpu);
  EXPECT_THAT(Read(third), ElementsAre(-16, -81));
  EXPECT_THAT(Read(CopyTo(context.get(), second, kGpu)), ElementsAre(-4, -9));
}

TEST_P(GpuWorkerTest, RunningOutOfGpuMemoryLeavesTheSessionUsable) {
  const Context context = Connect();
  const Handle kept = Op(context.get(), "Neg", {Floats({1}, {1})}).On(kGpu).Run();
  std::vector<Handle> outputs;
  CStatus status = Op(context.get(), "Fill", {Ints({2}, {1 << 20, 1 << 20}), Floats({}, {0})})
                       .On(kGpu)
                       .Try(&outputs);
  if (status.code() == TF_OK) status = TryResolve(outputs[0]);
  EXPECT_THAT(status,
              FailsWith(TF_RESOURCE_EXHAUSTED, "GPU:0 when allocating 4398046511104 bytes"));
  EXPECT_THAT(Read(kept), ElementsAre(-1));
}

TEST(GpuDaemonTest, ListsTheGpuWithItsPlugins) {
  Process report({DaemonPath(), "devices"});
  EXPECT_EQ(report.Wait(), 0);
  EXPECT_THAT(report.Output(), AllOf(HasSubstr("GPU:0"), HasSubstr("cublas")));
}

TEST(GpuDaemonTest, WithNoDriverItSaysSoAndServesTheCpu) {
  WorkerProcess worker({}, {"LD_LIBRARY_PATH=" CUDA_MACHINES "/no_cuda"});
  EXPECT_THAT(worker.process().Output(), HasSubstr("cannot use the CUDA driver"));
  const Context context = NewContext({.workers = {worker.address()}});
  EXPECT_THAT(DeviceNames(context.get()), ::testing::Not(Contains(kGpu)));
  const Handle result = Op(context.get(), "Square", {Floats({}, {3})}).Run();
  EXPECT_EQ(DeviceOf(result), kCpu);
  EXPECT_THAT(Read(result), ElementsAre(9));
}

TEST(GpuDaemonTest, WithNoCublasOnlyMatMulFallsBack) {
  const WorkerProcess worker({}, {"LD_LIBRARY_PATH=" CUDA_MACHINES "/no_cublas"});
  const Context context = NewContext({.workers = {worker.address()}});
  const Handle square = Op(context.get(), "Square", {Floats({1, 1}, {3})}).Run();
  const Handle product = Op(context.get(), "MatMul", {square, square}).Run();
  EXPECT_EQ(DeviceOf(square), kGpu);
  EXPECT_EQ(DeviceOf(product), kCpu);
  EXPECT_THAT(Read(product), ElementsAre(81));
}

}  // namespace
}  // namespace eagerd::testing
