// Arrays of resource handles where TensorFlow is no oracle: it has no kernel, or it crashes.
#include "tests/support/c_api.h"
#include "tests/support/process.h"

namespace eagerd::testing {
namespace {

using ::testing::ElementsAre;

class HandleArrays : public ::testing::Test {
 protected:
  Op Call(const std::string& name, const std::vector<Handle>& inputs = {}) const {
    return {context_.get(), name, inputs};
  }
  Handle Variable(float value) const { return NewVariable(context_.get(), Floats({}, {value})); }
  // The values of the variables in a vector of handles.
  std::vector<float> Values(const Handle& handles, int count) const {
    std::vector<float> values;
    for (const Handle& handle : Call("Unpack", {handles}).Int("num", count).RunAll()) {
      values.push_back(Read(ReadVariable(context_.get(), handle)).at(0));
    }
    return values;
  }

  WorkerProcess worker_{{"--cpu-memory-limit=64MiB"}, {"CUDA_VISIBLE_DEVICES="}};
  Context context_ = NewContext({.workers = {worker_.address()}});
  // Nothing else keeps these variables alive.
  Handle pair_ = Call("Pack").InputList({Variable(1), Variable(2)}).Run();
  Handle zero_ = Ints({1}, {0});
  Handle one_ = Ints({1}, {1});
};

TEST_F(HandleArrays, AreJoinedTurnedAndCut) {
  const Handle reversed = Call("ReverseV2", {pair_, zero_}).Run();
  const Handle joined = Call("ConcatV2").InputList({pair_, reversed}).Input(Ints({}, {0})).Run();
  EXPECT_THAT(Values(joined, 4), ElementsAre(1, 2, 2, 1));
  const Handle square = Call("Pack").InputList({pair_, pair_}).Run();
  const Handle turned = Call("Transpose", {square, Ints({2}, {1, 0})}).Run();
  EXPECT_THAT(Values(Call("Reshape", {turned, Ints({1}, {4})}).Run(), 4), ElementsAre(1, 1, 2, 2));
  EXPECT_THAT(Values(Call("Tile", {pair_, Ints({1}, {2})}).Run(), 4), ElementsAre(1, 2, 1, 2));
  EXPECT_THAT(Values(Call("Slice", {pair_, one_, one_}).Run(), 1), ElementsAre(2));
  EXPECT_THAT(
      Values(Call("DynamicStitch").InputList({Ints({2}, {1, 0})}).InputList({pair_}).Run(), 2),
      ElementsAre(2, 1));
}

TEST_F(HandleArrays, AreShuffledAsNumbersAre) {
  // Each differs in its type, and so has a generator of its own.
  const auto shuffled = [&](const Handle& pair) {
    const Handle many = Call("Tile", {pair, Ints({1}, {8})}).Run();
    return Call("RandomShuffle", {many}).Int("seed", 3).Run();
  };
  EXPECT_EQ(Values(shuffled(pair_), 16), Read(shuffled(Floats({2}, {1, 2}))));
}

TEST_F(HandleArrays, AreTheValuesOfSparseTensors) {
  const auto wide = [&](const Handle& x) { return Call("Cast", {x}).Type("DstT", TF_INT64).Run(); };
  const Handle shape = wide(Ints({1}, {4}));
  const std::vector<Handle> sorted =
      Call("SparseReorder", {wide(Ints({2, 1}, {3, 0})), pair_, shape}).RunAll();
  Op join = Call("SparseConcat");
  for (const Handle& part : {sorted[0], sorted[1], shape}) join.InputList({part, part});
  EXPECT_THAT(Values(join.Int("concat_dim", 0).RunAll()[1], 4), ElementsAre(2, 1, 2, 1));
}

TEST_F(HandleArrays, AnOpOnAResourceNeedsExactlyOne) {
  const Handle padded = Call("Pad", {pair_, Ints({1, 2}, {1, 0})}).Run();
  const Handle null = Call("GatherV2", {padded, Ints({}, {0}), Ints({}, {0})}).Run();
  const Handle none = Call("Slice", {pair_, zero_, zero_}).Run();
  for (const Handle& handle : {pair_, null, none}) {
    EXPECT_THAT(Call("ReadVariableOp", {handle}).Type("dtype", TF_FLOAT).Try(),
                FailsWith(TF_INVALID_ARGUMENT, "one variable"));
    EXPECT_THAT(Call("AssignVariableOp", {handle, Floats({}, {3})}).Try(),
                FailsWith(TF_INVALID_ARGUMENT, "one variable"));
    EXPECT_THAT(Call("LookupTableSizeV2", {handle}).Try(), FailsWith(TF_INVALID_ARGUMENT, "table"));
  }
  EXPECT_THAT(Values(pair_, 2), ElementsAre(1, 2));
}

TEST_F(HandleArrays, NoVariableHoldsOne) {
  const Handle variable = Call("VarHandleOp").Type("dtype", TF_VARIANT).Shape("shape", {}).Run();
  const auto refused = FailsWith(TF_INVALID_ARGUMENT, "resource");
  EXPECT_THAT(Call("VarHandleOp").Type("dtype", TF_RESOURCE).Shape("shape", {}).Try(), refused);
  EXPECT_THAT(Call("AssignVariableOp", {variable, pair_}).Try(), refused);
  const Handle vector = NewVariable(context_.get(), Floats({2}, {1, 2}));
  EXPECT_THAT(
      Call("ResourceStridedSliceAssign", {vector, zero_, Ints({1}, {2}), one_, pair_}).Try(),
      refused);
}

}  // namespace
}  // namespace eagerd::testing
