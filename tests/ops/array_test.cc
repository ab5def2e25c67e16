// What the conformance cases of the array ops cannot cover: calls on which TensorFlow crashes, or
// gives answers that depend on the order of its work or on unset memory.
#include <cmath>

#include "tests/support/c_api.h"
#include "tests/support/process.h"

namespace eagerd::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsNan;

class ArrayOps : public ::testing::Test {
 protected:
  Op Call(const std::string& name, const std::vector<Handle>& inputs) const {
    return {context_.get(), name, inputs};
  }

  WorkerProcess worker_{{"--cpu-memory-limit", "64MiB"}, {"CUDA_VISIBLE_DEVICES="}};
  Context context_ = NewContext({.workers = {worker_.address()}});
};

TEST_F(ArrayOps, ABandNeedsARowForEachDiagonal) {
  const Handle any = Ints({}, {-1});
  EXPECT_THAT(
      Call("MatrixDiagV3", {Floats({2}, {1, 2}), Ints({2}, {0, 1}), any, any, Floats({}, {0})})
          .Try(),
      FailsWith(TF_INVALID_ARGUMENT, "each of 2 diagonals"));
}

TEST_F(ArrayOps, RollTakesShiftsBeyondInt32) {
  const int64_t shift = INT64_MAX;  // One more than a multiple of 3.
  const Handle wide = FromBytes(TF_INT64, {}, &shift, sizeof(shift));
  EXPECT_THAT(Read(Call("Roll", {Floats({3}, {1, 2, 3}), wide, Ints({}, {0})}).Run()),
              ElementsAre(3, 1, 2));
}

TEST_F(ArrayOps, TopKIsAlwaysSortedWithNansFirst) {
  const std::vector<Handle> top = Call("TopKV2", {Floats({5}, {1, NAN, 3, 2, NAN}), Ints({}, {5})})
                                      .Bool("sorted", false)
                                      .RunAll();
  EXPECT_THAT(Read<int32_t>(top[1]), ElementsAre(1, 4, 2, 3, 0));
}

TEST_F(ArrayOps, SparseSegmentsNeedNoRoomForARowForEachIndex) {
  constexpr int kCount = 1 << 16;
  const auto fill = [&](const std::vector<int32_t>& dims, const Handle& value) {
    return Call("Fill", {Ints({std::ssize(dims)}, dims), value}).Run();
  };
  const Handle row = fill({1, 512}, Floats({}, {1})), zeros = fill({kCount}, Ints({}, {0}));
  for (const auto& [op, total] :
       {std::pair{"SparseSegmentSum", kCount}, {"SparseSegmentMean", 1}}) {
    EXPECT_THAT(Read(Call(op, {row, zeros, zeros}).Run()), Each(total));
    for (const std::string suffix : {"Grad", "GradV2"}) {
      EXPECT_THAT(Read(Call(op + suffix, {row, zeros, zeros, Ints({}, {1})}).Run()), Each(total));
    }
  }
}

TEST_F(ArrayOps, UniqueKeepsEveryNan) {
  const Handle nans = Call("Fill", {Ints({1}, {500'000}), Floats({}, {NAN})}).Run();
  EXPECT_THAT(ShapeOf(Call("Unique", {nans}).Run()), ElementsAre(500'000));
}

TEST_F(ArrayOps, UniqueCountsItsTableAgainstTheMemoryLimit) {
  const Handle distinct =
      Call("Range", {Ints({}, {0}), Ints({}, {2'000'000}), Ints({}, {1})}).Run();
  EXPECT_THAT(Call("Unique", {distinct}).Try(),
              FailsWith(TF_RESOURCE_EXHAUSTED, "distinct values"));
}

TEST_F(ArrayOps, SegmentExtremesPropagateNanFromAnyPlace) {
  const Handle data = Floats({4}, {NAN, 1, 1, NAN});
  const Handle ids = Ints({4}, {0, 0, 1, 1});
  for (const std::string extreme : {"Max", "Min"}) {
    EXPECT_THAT(Read(Call("Segment" + extreme, {data, ids}).Run()), ElementsAre(IsNan(), IsNan()));
    EXPECT_THAT(Read(Call("UnsortedSegment" + extreme, {data, ids, Ints({}, {2})}).Run()),
                ElementsAre(IsNan(), IsNan()));
  }
}

TEST_F(ArrayOps, ASegmentMeanSurvivesACountThatWrapsToZero) {
  const std::vector<uint8_t> ones(256, 1);
  const Handle data = FromBytes(TF_UINT8, {256}, ones.data(), ones.size());
  EXPECT_THAT(Read<uint8_t>(Call("SegmentMean", {data, Ints({256}, std::vector(256, 0))}).Run()),
              ElementsAre(0));
}

TEST_F(ArrayOps, ResultsThatTensorFlowLeavesUnsetAreZero) {
  const Handle none = Ints({0}, {});
  const Handle size = Ints({1}, {1 << 16});
  // Each may reuse the memory of the ones that were dropped before it.
  Read(Call("Fill", {size, Floats({}, {1})}).Run());
  EXPECT_THAT(Read(Call("Empty", {size}).Type("dtype", TF_FLOAT).Run()), Each(0));
  Read(Call("Fill", {size, Floats({}, {1})}).Run());
  EXPECT_THAT(
      Read(
          Call("SparseSegmentMeanGrad", {Floats({1}, {1}), none, none, Ints({}, {1 << 16})}).Run()),
      Each(0));
}

TEST_F(ArrayOps, AVectorOfIndicesNamesRowsOfAVariable) {
  const Handle variable = NewVariable(context_.get(), Floats({3}, {1, 2, 3}));
  Call("ResourceScatterNdAdd", {variable, Ints({2}, {0, 2}), Floats({2}, {10, 20})}).Run();
  EXPECT_THAT(Read(ReadVariable(context_.get(), variable)), ElementsAre(11, 2, 23));
}

TEST_F(ArrayOps, CoordinatesReachAVariableOnlyAsItsOwnType) {
  const Handle variable = NewVariable(context_.get(), Floats({1}, {1}));
  const Handle first = Ints({1, 1}, {0});
  EXPECT_THAT(Call("ResourceScatterNdAdd", {variable, first, Ints({1}, {5})}).Try(),
              FailsWith(TF_INVALID_ARGUMENT, "holds float32"));
  EXPECT_THAT(Call("ResourceGatherNd", {variable, first}).Type("dtype", TF_DOUBLE).Try(),
              FailsWith(TF_INVALID_ARGUMENT, "holds float32"));
}

TEST_F(ArrayOps, JoinedStringsCountAgainstTheMemoryLimit) {
  const Handle pieces =
      Call("Fill", {Ints({1}, {100}), StringsHandle({}, {std::string(1 << 20, 'x')})}).Run();
  EXPECT_THAT(
      Call("ScatterNd", {Ints({100, 1}, std::vector(100, 0)), pieces, Ints({1}, {1})}).Try(),
      FailsWith(TF_RESOURCE_EXHAUSTED, "strings"));
}

}  // namespace
}  // namespace eagerd::testing
