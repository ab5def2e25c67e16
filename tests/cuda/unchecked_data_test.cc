// What an op on a GPU makes of bad indices, labels and divisors. On the double and on hardware.
#include <cmath>

#include "tests/cuda/worker_devices.h"
#include "tests/support/c_api.h"
#include "tests/support/process.h"

namespace eagerd::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatEq;
using ::testing::IsNan;

class UncheckedDataTest : public ::testing::Test {
 protected:
  Op Call(const char* name, const std::vector<Handle>& inputs, const char* device = kGpu) const {
    Op op(context_.get(), name, inputs);
    op.On(device);
    return op;
  }

  // Integers that the client does not know.
  Handle OnHost(const Sizes& dims, const std::vector<int32_t>& values) const {
    return Call("Maximum", {Ints(dims, values), Ints({}, {INT32_MIN})}, kCpu).Run();
  }
  Handle OnGpu(const Sizes& dims, const std::vector<int32_t>& values) const {
    return CopyTo(context_.get(), OnHost(dims, values), kGpu);
  }

  WorkerProcess worker_;
  const Context context_ = NewContext({.workers = {worker_.address()}});
  const Handle table_ = Floats({3}, {10, 20, 30});
};

TEST_F(UncheckedDataTest, AGatherGivesZeros) {
  const Handle indices = OnGpu({5}, {2, 3, -1, INT32_MIN, INT32_MAX});
  EXPECT_THAT(Read(Call("Gather", {table_, indices}).Run()), ElementsAre(30, 0, 0, 0, 0));
  const Handle matrix = Floats({2, 2}, {1, 2, 3, 4});
  EXPECT_THAT(Read(Call("GatherNd", {matrix, OnGpu({3, 2}, {0, 2, 1, -1, 1, 0})}).Run()),
              ElementsAre(0, 0, 3));
}

TEST_F(UncheckedDataTest, AScatterSkips) {
  const Handle indices = OnGpu({3}, {3, 1, -1});
  const Handle updates = Floats({3}, {1, 2, 3});
  const Handle variable = NewVariable(context_.get(), table_, kGpu);
  Call("ResourceScatterAdd", {variable, indices, updates}).Run();
  EXPECT_THAT(Read(ReadVariable(context_.get(), variable)), ElementsAre(10, 22, 30));
  EXPECT_THAT(Read(Call("UnsortedSegmentSum", {updates, indices, Ints({}, {3})}).Run()),
              ElementsAre(0, 2, 0));
  EXPECT_THAT(
      Read(Call("ScatterNd", {OnGpu({3, 2}, {0, 2, 1, 1, 1, -1}), updates, Ints({2}, {2, 2})})
               .Run()),
      ElementsAre(0, 0, 0, 2));
}

TEST_F(UncheckedDataTest, ABadValueDoesNotReachAnotherRow) {
  EXPECT_THAT(
      Read(Call("DenseBincount", {OnGpu({2, 2}, {0, 2, -1, 1}), Ints({}, {2}), Floats({0}, {})})
               .Run()),
      ElementsAre(1, 0, 0, 1));
  Op reverse = Call("ReverseSequence", {Floats({2, 2}, {1, 2, 3, 4}), OnGpu({2}, {3, -1})});
  EXPECT_THAT(Read(reverse.Int("seq_dim", 1).Run()), ElementsAre(2, 1, 3, 4));
}

TEST_F(UncheckedDataTest, ABadLabelGivesNans) {
  const std::vector<Handle> results =
      Call("SparseSoftmaxCrossEntropyWithLogits",
           {Floats({3, 2}, {1, 1, 1, 1, 1, 1}), OnGpu({3}, {2, 1, -1})})
          .RunAll();
  EXPECT_THAT(Read(results[0]), ElementsAre(IsNan(), FloatEq(std::log(2.0F)), IsNan()));
  EXPECT_THAT(Read(results[1]), ElementsAre(IsNan(), IsNan(), 0.5, -0.5, IsNan(), IsNan()));
}

TEST_F(UncheckedDataTest, DivisionByZeroAndNegativePowersGiveZero) {
  const Handle x = OnGpu({3}, {7, -1, 6});
  EXPECT_THAT(Read<int32_t>(Call("FloorDiv", {x, OnGpu({3}, {0, 0, 2})}).Run()),
              ElementsAre(0, 0, 3));
  EXPECT_THAT(Read<int32_t>(Call("Pow", {x, OnGpu({3}, {-1, -3, 2})}).Run()),
              ElementsAre(0, -1, 36));
}

TEST_F(UncheckedDataTest, TheCheckIsMadeIfTheValueOrTheOpIsOnTheHost) {
  const auto is_refused = FailsWith(TF_INVALID_ARGUMENT, "is 3, which is");
  EXPECT_THAT(Call("Gather", {table_, OnHost({1}, {3})}).Try(), is_refused);
  EXPECT_THAT(Call("Gather", {table_, OnGpu({1}, {3})}, kCpu).Try(), is_refused);
  EXPECT_THAT(Call("FloorDiv", {OnGpu({1}, {3}), OnHost({}, {0})}).Try(),
              FailsWith(TF_INVALID_ARGUMENT, "division by zero"));
}

TEST_F(UncheckedDataTest, TheCheckIsMadeIfTheOpAsksForIt) {
  Op gather = Call("GatherNd", {table_, OnGpu({1, 1}, {3})});
  EXPECT_THAT(gather.String("bad_indices_policy", "ERROR").Try(),
              FailsWith(TF_INVALID_ARGUMENT, "is 3, which is"));
}

}  // namespace
}  // namespace eagerd::testing
