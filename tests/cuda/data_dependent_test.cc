// Ops that a GPU computes by another method than the CPU, on more data than TensorFlow's recorded
// answers have. On the double and on hardware.
#include <cmath>
#include <random>

#include "tests/cuda/worker_devices.h"
#include "tests/support/c_api.h"
#include "tests/support/process.h"

namespace eagerd::testing {
namespace {

class DataDependentTest : public ::testing::Test {
 protected:
  // Whole numbers below `limit`.
  std::vector<float> Draw(int64_t count, int limit) {
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(random_() % limit);
    return values;
  }

  // The outputs on the CPU and on the GPU, pinned to each in turn.
  std::array<std::vector<Handle>, 2> OnBoth(const char* name, const std::vector<Handle>& inputs,
                                            const std::function<void(Op&)>& configure) {
    std::array<std::vector<Handle>, 2> outputs;
    for (const int i : {0, 1}) {
      Op op(context_.get(), name, inputs);
      if (configure) configure(op);
      outputs[i] = op.On(i == 0 ? kCpu : kGpu).RunAll();
    }
    return outputs;
  }

  // Gives the shape of the first output.
  Sizes ExpectSameBits(const char* name, const std::vector<Handle>& inputs,
                       const std::function<void(Op&)>& configure = nullptr) {
    const auto [cpu, gpu] = OnBoth(name, inputs, configure);
    for (size_t i = 0; i < cpu.size(); ++i) {
      EXPECT_EQ(ShapeOf(gpu[i]), ShapeOf(cpu[i])) << name << " output " << i;
      EXPECT_TRUE(Read<uint8_t>(gpu[i]) == Read<uint8_t>(cpu[i])) << name << " output " << i;
    }
    return ShapeOf(cpu[0]);
  }

  const WorkerProcess worker_;
  const Context context_ =
      NewContext({.workers = {worker_.address()}, .config = "allow_soft_placement: false"});
  std::mt19937 random_{11};
};

void Seed(Op& op) { op.Int("seed", 3).Int("seed2", 5); }

TEST_F(DataDependentTest, FindsDistinctValuesAndSlices) {
  std::vector<float> values = Draw(3000, 700);
  for (const int i : {5, 900, 2999}) values[i] = NAN;
  values[1] = -0.0F;
  values[2] = 0;
  const Handle vector = Floats({3000}, values);
  EXPECT_LT(ExpectSameBits("UniqueWithCounts", {vector})[0], 704);
  EXPECT_LT(ExpectSameBits("ListDiff", {vector, Floats({400}, Draw(400, 700))})[0], 2500);
  // Slices of nine bits, of which many differ in only one.
  const Handle slices = Floats({3, 600, 3}, Draw(5400, 2));
  EXPECT_LT(ExpectSameBits("UniqueWithCountsV2", {slices, Ints({1}, {1})})[1], 512);
}

TEST_F(DataDependentTest, ListsCoordinates) {
  EXPECT_GT(ExpectSameBits("Where", {Floats({7, 31, 23}, Draw(7 * 31 * 23, 2))})[0], 2000);
}

TEST_F(DataDependentTest, SuppressesAmongAndBeyondTheLeadingBoxes) {
  constexpr int kBoxes = 1300;
  const Handle boxes = Floats({kBoxes, 4}, Draw(4 * kBoxes, 60));
  const Handle scores = Floats({kBoxes}, Draw(kBoxes, 500));
  for (const int most : {20, kBoxes}) {
    std::vector<Handle> inputs = {boxes, scores, Ints({}, {most}), Floats({}, {0.2F}),
                                  Floats({}, {1})};
    EXPECT_LT(ExpectSameBits("NonMaxSuppressionV3", inputs)[0], kBoxes / 2);
    inputs.push_back(Floats({}, {0.3F}));
    ExpectSameBits("NonMaxSuppressionV5", inputs);
  }
}

TEST_F(DataDependentTest, ShufflesAsTheCpuDoes) {
  ExpectSameBits("RandomShuffle", {Floats({5001}, Draw(5001, 1 << 20))}, Seed);
}

TEST_F(DataDependentTest, DrawsTheCpusTruncatedNormals) {
  const auto [cpu, gpu] = OnBoth("TruncatedNormal", {Ints({1}, {20001})},
                                 [](Op& op) { Seed(op.Type("dtype", TF_FLOAT)); });
  EXPECT_THAT(Read(gpu[0]), ::testing::Pointwise(::testing::FloatNear(2e-6F), Read(cpu[0])));
}

}  // namespace
}  // namespace eagerd::testing
