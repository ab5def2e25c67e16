// What the conformance cases cannot cover of transforms, convolutions and decompositions: results
// that TensorFlow leaves unset or aborts on, and what they do to the worker's memory.
#include <complex>

#include "tests/support/c_api.h"
#include "tests/support/process.h"

namespace eagerd::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsNan;

class LinalgOps : public ::testing::Test {
 protected:
  Op Call(const std::string& name, const std::vector<Handle>& inputs) const {
    return {context_.get(), name, inputs};
  }

  Handle Ones(const std::vector<int32_t>& dims) const {
    return Call("Fill", {Ints({static_cast<int64_t>(dims.size())}, dims), Floats({}, {1})}).Run();
  }

  WorkerProcess worker_{{"--cpu-memory-limit", "64MiB"}, {"CUDA_VISIBLE_DEVICES="}};
  Context context_ = NewContext({.workers = {worker_.address()}});
};

TEST_F(LinalgOps, AnEmptySignalHasATransformOfZeros) {
  const Handle four = Ints({1}, {4});
  EXPECT_THAT(Read<std::complex<float>>(Call("RFFT", {Ones({0}), four}).Run()),
              ElementsAre(0.F, 0.F, 0.F));
  const Handle nothing = Call("RFFT", {Ones({4}), Ints({1}, {0})}).Run();
  EXPECT_THAT(ShapeOf(nothing), ElementsAre(0));
  EXPECT_THAT(Read(Call("IRFFT", {nothing, four}).Run()), ElementsAre(0, 0, 0, 0));
}

TEST_F(LinalgOps, AGradientWithNoTermsIsZero) {
  const auto gradient = [&](const char* op, const Handle& first, const Handle& second) {
    return Read(Call(op, {first, second, Ones({1, 0, 1, 1, 1})})
                    .IntList("strides", {1, 1, 1, 1, 1})
                    .String("padding", "VALID")
                    .Run());
  };
  EXPECT_THAT(gradient("Conv3DBackpropInputV2", Ints({5}, {1, 1, 1, 1, 1}), Ones({2, 1, 1, 1, 1})),
              ElementsAre(0));
  EXPECT_THAT(gradient("Conv3DBackpropFilterV2", Ones({1, 1, 1, 1, 1}), Ints({5}, {2, 1, 1, 1, 1})),
              ElementsAre(0, 0));
}

TEST_F(LinalgOps, ADepthwiseGradientTakesAWideImageWithAHugeDilation) {
  constexpr int kWidth = 500'000;
  const Handle gradient = Call("DepthwiseConv2dNativeBackpropInput",
                               {Ints({4}, {1, 1, kWidth, 2}),
                                Floats({1, 3, 2, 1}, {1, 1, 5, 5, 2, 2}), Ones({1, 1, kWidth, 2})})
                              .IntList("strides", {1, 1, 1, 1})
                              .IntList("dilations", {1, 1, 1 << 29, 1})
                              .String("padding", "SAME")
                              .Run();
  EXPECT_THAT(Read(gradient), Each(5));
}

// Only the first three pixels of the original land in the result.
TEST_F(LinalgOps, TheGradientOfAGreatEnlargementNeedsLittleMemory) {
  const Handle row = Ones({1, 1, 20'000, 1});
  std::vector<float> expected(20'000);
  expected[0] = expected[1] = 8192;
  expected[2] = 20'000 - 2 * 8192;
  EXPECT_EQ(
      Read(Call("ScaleAndTranslateGrad", {row, row, Floats({2}, {1, 8192}), Floats({2}, {0, 0})})
               .String("kernel_type", "box")
               .Run()),
      expected);
}

TEST_F(LinalgOps, AnIndefiniteMatrixHasATriangleOfNansForItsFactor) {
  EXPECT_THAT(Read(Call("Cholesky", {Floats({2, 2}, {1, 2, 2, 1})}).Run()),
              ElementsAre(IsNan(), 0, IsNan(), IsNan()));
}

TEST_F(LinalgOps, VectorsThatAreNotAskedForAreZeroAndCostNothing) {
  const std::vector<Handle> results =
      Call("Svd", {Ones({1 << 30, 1 << 30, 0, 0})}).Bool("compute_uv", false).RunAll();
  EXPECT_THAT(Read(results[1]), ElementsAre(0));
  EXPECT_THAT(Read(results[2]), ElementsAre(0));
}

TEST_F(LinalgOps, TheWorkOfADecompositionCountsAgainstTheMemoryLimit) {
  std::vector<Handle> results;
  Call("Svd", {Ones({1000, 1000})}).Bool("compute_uv", false).Try(&results).ThrowIfError();
  EXPECT_THAT(TryResolve(results[0]), FailsWith(TF_RESOURCE_EXHAUSTED, "the work on a matrix"));
}

}  // namespace
}  // namespace eagerd::testing
