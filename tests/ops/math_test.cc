// What the conformance cases cannot cover: calls on which TensorFlow crashes, hangs, blames itself
// or gives nonsense, and what ops do to the worker's memory.
#include <cmath>
#include <limits>

#include "tests/support/c_api.h"
#include "tests/support/process.h"

namespace eagerd::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsNan;

constexpr int32_t kLowest = std::numeric_limits<int32_t>::min();
constexpr int32_t kHighest = std::numeric_limits<int32_t>::max();
constexpr const char* kAnonymousName = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

class MathOps : public ::testing::Test {
 protected:
  static constexpr int32_t kFloatsInMemory = 16 << 20;

  Op Call(const std::string& name, const std::vector<Handle>& inputs = {}) const {
    return {context_.get(), name, inputs};
  }

  // Ones that take this share of the worker's memory.
  Handle Ballast(double share) const {
    const auto count = static_cast<int32_t>(kFloatsInMemory * share);
    return Call("Fill", {Ints({1}, {count}), Floats({}, {1})}).Run();
  }

  Handle Unassigned(const std::string& name) const {
    return Call("VarHandleOp")
        .Type("dtype", TF_FLOAT)
        .Shape("shape", {-1})
        .String("shared_name", name)
        .Run();
  }

  Handle Holding(const Handle& value) const {
    Handle variable = Unassigned(kAnonymousName);
    Call("AssignVariableOp", {variable, value}).Run();
    return variable;
  }

  Handle Largest(const Handle& variable) const {
    return Call("Max", {ReadVariable(context_.get(), variable), Ints({}, {0})}).Run();
  }

  WorkerProcess worker_{{"--cpu-memory-limit", std::to_string(kFloatsInMemory * sizeof(float))},
                        {"CUDA_VISIBLE_DEVICES="}};
  Context context_ = NewContext({.workers = {worker_.address()}});
};

// TensorFlow's CPU answers. They are no conformance cases because a GPU keeps subnormals.
TEST_F(MathOps, TheCpuFlushesSubnormalsAtEverySize) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const std::vector<std::tuple<const char*, float, float>> cases = {{"Square", 1e-20F, 0},
                                                                    {"Sqrt", 1e-41F, 0},
                                                                    {"Ceil", 1e-41F, 0},
                                                                    {"Rsqrt", 1e-41F, kInfinity},
                                                                    {"Log", 1e-41F, -kInfinity}};
  for (const auto& [op, input, expected] : cases) {
    for (const int32_t count : {1, 100, 1 << 20}) {
      const Handle x = Floats({count}, std::vector<float>(count, input));
      EXPECT_TRUE(Read(Call(op, {x}).On("CPU:0").Run()) == std::vector<float>(count, expected))
          << op << " of " << count;
    }
  }
}

TEST_F(MathOps, TheLowestIntegerOverMinusOneWraps) {
  const std::vector<Handle> operands = {Ints({}, {kLowest}), Ints({}, {-1})};
  for (const char* op : {"Div", "FloorDiv", "TruncateDiv"}) {
    EXPECT_THAT(Read<int32_t>(Call(op, operands).Run()), ElementsAre(kLowest)) << op;
  }
  for (const char* op : {"Mod", "FloorMod", "TruncateMod"}) {
    EXPECT_THAT(Read<int32_t>(Call(op, operands).Run()), ElementsAre(0)) << op;
  }
}

TEST_F(MathOps, TruncatingDivisionByZeroIsAnInvalidArgument) {
  for (const char* op : {"TruncateDiv", "TruncateMod"}) {
    EXPECT_THAT(Call(op, {Ints({}, {1}), Ints({2}, {1, 0})}).Try(),
                FailsWith(TF_INVALID_ARGUMENT, "division by zero: element 1"));
  }
}

TEST_F(MathOps, ABinomialOfNanIsNanOrAnIntegerZero) {
  const std::vector<Handle> inputs = {Ints({1}, {2}), Ints({2}, {1, 2}), Floats({2}, {NAN, 5}),
                                      Floats({2}, {0.25, NAN})};
  const auto draw = [&](TF_DataType dtype) {
    return Call("StatelessRandomBinomial", inputs).Type("dtype", dtype).Run();
  };
  EXPECT_THAT(Read(draw(TF_FLOAT)), ElementsAre(IsNan(), IsNan()));
  EXPECT_THAT(Read<int32_t>(draw(TF_INT32)), ElementsAre(0, 0));
}

TEST_F(MathOps, AGeneratorIgnoresTheRestOfALongState) {
  const auto cast = [&](const Handle& x, TF_DataType dtype) {
    return Call("Cast", {x}).Type("DstT", dtype).Run();
  };
  const Handle state = NewVariable(context_.get(), cast(Ints({5}, {1, 2, 3, 4, 5}), TF_INT64));
  const Handle before =
      Call("RngReadAndSkip", {state, Ints({}, {1}), cast(Ints({}, {2}), TF_UINT64)}).Run();
  EXPECT_THAT(Read<int64_t>(before), ElementsAre(1, 2, 3));
  EXPECT_THAT(Read<int64_t>(ReadVariable(context_.get(), state, TF_INT64)),
              ElementsAre(1 + 2 * 256, 2, 3, 4, 5));
}

TEST_F(MathOps, JoinedStringsCountAgainstTheMemoryLimit) {
  const Handle large = StringsHandle({}, {std::string(1 << 20, 'x')});
  const Handle many = StringsHandle({100}, std::vector<std::string>(100, "y"));
  EXPECT_THAT(Call("Add", {large, many}).Try(), FailsWith(TF_RESOURCE_EXHAUSTED, "strings"));
}

TEST_F(MathOps, AVastPoolingWindowCostsOnlyThePixelsUnderIt) {
  const auto pool = [&](const char* op, const std::vector<Handle>& inputs) {
    return Call(op, inputs)
        .IntList("ksize", {1, kHighest, kHighest, 1})
        .IntList("strides", {1, 1, 1, 1})
        .String("padding", "SAME")
        .Run();
  };
  const Handle image = Floats({1, 2, 2, 1}, {1, 7, 3, 5});
  EXPECT_THAT(Read(pool("MaxPool", {image})), ElementsAre(7, 7, 7, 7));
  EXPECT_THAT(Read(pool("AvgPool", {image})), ElementsAre(4, 4, 4, 4));
  EXPECT_THAT(Read(pool("MaxPoolGrad", {image, image, image})), ElementsAre(0, 16, 0, 0));
  EXPECT_THAT(Read(pool("AvgPoolGrad", {Ints({4}, {1, 2, 2, 1}), image})), ElementsAre(4, 4, 4, 4));
}

TEST_F(MathOps, AVastDilationReachesOnlyPadding) {
  const Handle result =
      Call("Conv2D", {Floats({1, 1, 2, 1}, {1, 2}), Floats({1, 3, 1, 1}, {9, 5, 9})})
          .IntList("strides", {1, 1, 1, 1})
          .IntList("dilations", {1, kHighest, kHighest, 1})
          .String("padding", "SAME")
          .Run();
  EXPECT_THAT(Read(result), ElementsAre(5, 10));
}

TEST_F(MathOps, APoolingGradientMustFitItsImage) {
  EXPECT_THAT(Call("AvgPoolGrad", {Ints({4}, {1, 3, 1, 1}), Floats({1, 1, 1, 1}, {1})})
                  .IntList("ksize", {1, 1, 1, 1})
                  .IntList("strides", {1, 1, 1, 1})
                  .String("padding", "VALID")
                  .Try(),
              FailsWith(TF_INVALID_ARGUMENT, "the forward op gives [1,3,1,1]"));
}

TEST_F(MathOps, EinsumRefusesStrayLabelsAndDots) {
  const auto einsum = [&](const char* equation) {
    return Call("Einsum").InputList({Floats({2}, {1, 2})}).String("equation", equation).Try();
  };
  EXPECT_THAT(einsum("i->j"), FailsWith(TF_INVALID_ARGUMENT, "'j' is in no input"));
  EXPECT_THAT(einsum("i..->i"), FailsWith(TF_INVALID_ARGUMENT, "no other dots"));
  EXPECT_THAT(einsum("......->"), FailsWith(TF_INVALID_ARGUMENT, "no other dots"));
}

TEST_F(MathOps, AVariableWithNoValueCannotBeReadOrTrained) {
  for (const char* name : {kAnonymousName, "named"}) {
    const Handle variable = Unassigned(name);
    EXPECT_THAT(Call("ReadVariableOp", {variable}).Type("dtype", TF_FLOAT).Try(),
                FailsWith(TF_FAILED_PRECONDITION, "has no value"));
    EXPECT_THAT(
        Call("ResourceApplyGradientDescent", {variable, Floats({}, {1}), Floats({}, {1})}).Try(),
        FailsWith(TF_FAILED_PRECONDITION, "has no value"));
  }
}

TEST_F(MathOps, VariablesGiveTheirMemoryBack) {
  const Handle named = Unassigned("named");
  for (int i = 0; i < 3; ++i) {
    EXPECT_THAT(Read(Largest(Holding(Ballast(0.6)))), ElementsAre(1));
    Call("AssignVariableOp", {named, Ballast(0.6)}).Run();
    EXPECT_THAT(Read(Largest(named)), ElementsAre(1));
    Call("DestroyResourceOp", {named}).Run();
  }
}

TEST_F(MathOps, AnUpdateNeedsNoMemoryUnlessItsBufferIsShared) {
  const Handle change = Ballast(0.4);
  const Handle variable = Holding(Ballast(0.4));
  Call("AssignAddVariableOp", {variable, change}).Run();
  EXPECT_THAT(Read(Largest(variable)), ElementsAre(2));
}

TEST_F(MathOps, AStepThatRunsOutOfMemoryChangesNoVariable) {
  const Handle gradient = Ballast(0.4);
  const Handle weight = Holding(Ballast(0.4));
  const Handle velocity = Holding(gradient);
  const Handle half = Floats({}, {0.5});
  Call("ResourceApplyMomentum", {weight, velocity, half, gradient, half}).Run();
  const CStatus status;
  TFE_ContextAsyncWait(context_.get(), status);
  EXPECT_EQ(status.code(), TF_RESOURCE_EXHAUSTED);
  for (const Handle& variable : {weight, velocity}) {
    EXPECT_THAT(Read(Largest(variable)), ElementsAre(1));
  }
}

}  // namespace
}  // namespace eagerd::testing
