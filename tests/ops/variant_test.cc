// Lists and optionals where TensorFlow is no oracle: it crashes, runs out of memory, or has no
// limit.
#include <limits>

#include "runtime/core/container.h"
#include "tests/support/c_api.h"
#include "tests/support/process.h"

namespace eagerd::testing {
namespace {

using ::testing::ElementsAre;

constexpr int32_t kHighest = std::numeric_limits<int32_t>::max();

class VariantOps : public ::testing::Test {
 protected:
  Op Call(const std::string& name, const std::vector<Handle>& inputs = {}) const {
    return {context_.get(), name, inputs};
  }
  Op ListOp(const std::string& name, const std::vector<Handle>& inputs) const {
    return std::move(Call(name, inputs).Type("element_dtype", TF_FLOAT));
  }
  Handle Reserve(int32_t size) const {
    return ListOp("TensorListReserve", {Ints({0}, {}), Int(size)}).Run();
  }
  Handle Get(const Handle& list, int32_t index) const {
    return ListOp("TensorListGetItem", {list, Int(index), Int(-1)}).Run();
  }
  Op Wrap(const std::vector<Handle>& values) const {
    return std::move(Call("OptionalFromValue").InputList(values));
  }
  static Handle Int(int32_t value) { return Ints({}, {value}); }

  WorkerProcess worker_{{"--cpu-memory-limit=64MiB"}, {"CUDA_VISIBLE_DEVICES="}};
  Context context_ = NewContext({.workers = {worker_.address()}});
};

TEST_F(VariantOps, UnsetElementsCostNothing) {
  const Handle list =
      Call("TensorListSetItem", {Reserve(kHighest), Int(kHighest - 1), Floats({}, {3})}).Run();
  const Handle sum = Call("AddN").InputList({list, Call("ZerosLike", {list}).Run(), list}).Run();
  EXPECT_THAT(Read(Get(sum, kHighest - 1)), ElementsAre(6));
  EXPECT_THAT(Read(Get(sum, 12345)), ElementsAre(0));
  EXPECT_THAT(Call("TensorListPushBack", {list, Floats({}, {1})}).Try(),
              FailsWith(TF_INVALID_ARGUMENT, "a list's size"));
  EXPECT_THAT(ListOp("TensorListStack", {list, Int(-1)}).Try(),
              FailsWith(TF_RESOURCE_EXHAUSTED, ""));
}

TEST_F(VariantOps, AnUnsetElementTakesAShapeOfEitherIndexType) {
  const Handle list = ListOp("TensorListReserve", {Int(-1), Int(1)}).Run();
  const Handle shape = Call("Cast", {Ints({1}, {2})}).Type("DstT", TF_INT64).Run();
  EXPECT_THAT(Read(ListOp("TensorListGetItem", {list, Int(0), shape}).Run()), ElementsAre(0, 0));
}

TEST_F(VariantOps, CountlessEmptyRowsAreRefused) {
  const Handle rows = Floats({kHighest, 0}, {});
  std::vector<Handle> outputs;
  EXPECT_THAT(Call("TensorListFromTensor", {rows, Int(-1)}).Try(&outputs), IsOk());
  EXPECT_THAT(Call("TensorListLength", outputs).Try(),
              FailsWith(TF_RESOURCE_EXHAUSTED, "separate tensors"));
}

TEST_F(VariantOps, ElementsOfTheWrongShapeAreNeverJoined) {
  const Handle list = Call("TensorListScatterIntoExistingList",
                           {Reserve(2), Floats({1, 3}, {1, 2, 3}), Ints({1}, {1})})
                          .Run();
  EXPECT_THAT(Read(Get(list, 1)), ElementsAre(1, 2, 3));
  const auto refused = FailsWith(TF_INVALID_ARGUMENT, "[] and [3] are incompatible");
  EXPECT_THAT(ListOp("TensorListStack", {list, Int(-1)}).Try(), refused);
  EXPECT_THAT(ListOp("TensorListGather", {list, Ints({1}, {1}), Int(-1)}).Try(), refused);
  EXPECT_THAT(
      Call("TensorListScatterIntoExistingList", {list, Floats({1}, {1}), Ints({1}, {-1})}).Try(),
      FailsWith(TF_INVALID_ARGUMENT, "is -1"));
}

TEST_F(VariantOps, NestingIsBounded) {
  Handle chain = Reserve(1);
  for (int depth = 1; depth < kMaxNesting; ++depth) chain = Wrap({chain}).Run();
  EXPECT_THAT(Call("ZerosLike", {chain}).Try(), IsOk());
  const auto too_deep = FailsWith(TF_INVALID_ARGUMENT, "may nest at most");
  EXPECT_THAT(Wrap({chain}).Try(), too_deep);
  const Handle outer =
      Call("EmptyTensorList", {Int(-1), Int(-1)}).Type("element_dtype", TF_VARIANT).Run();
  EXPECT_THAT(Call("TensorListPushBack", {outer, chain}).Try(), too_deep);
}

TEST_F(VariantOps, SharedPartsDoNotMakeEndlessWork) {
  Handle tree = Floats({0}, {});
  for (int depth = 0; depth < kMaxNesting; ++depth) tree = Wrap({tree, tree, tree, tree}).Run();
  const auto too_many = FailsWith(TF_RESOURCE_EXHAUSTED, "separate tensors");
  EXPECT_THAT(Call("ZerosLike", {tree}).Try(), too_many);
  EXPECT_THAT(Call("AddN").InputList({tree, tree}).Try(), too_many);
}

TEST_F(VariantOps, DifferentKindsDoNotAdd) {
  EXPECT_THAT(Call("AddN").InputList({Reserve(1), Call("OptionalNone").Run()}).Try(),
              FailsWith(TF_INVALID_ARGUMENT, "tensor list and optional"));
}

TEST_F(VariantOps, AVariableCannotHoldItsOwnHandle) {
  const Handle variable = Call("VarHandleOp").Type("dtype", TF_VARIANT).Shape("shape", {}).Run();
  EXPECT_THAT(Call("AssignVariableOp", {variable, Wrap({variable}).Run()}).Try(),
              FailsWith(TF_UNIMPLEMENTED, "no resource"));

  const Handle zero = Ints({1}, {0});
  const Handle one = Ints({1}, {1});
  Call("AssignVariableOp", {variable, Call("Fill", {one, Reserve(1)}).Run()}).Run();
  const Handle own = Wrap({variable}).Run();
  EXPECT_THAT(Call("ResourceScatterUpdate", {variable, zero, own}).Try(),
              FailsWith(TF_UNIMPLEMENTED, "no resource"));
  EXPECT_THAT(Call("ResourceStridedSliceAssign", {variable, zero, one, one, own}).Try(),
              FailsWith(TF_UNIMPLEMENTED, "no resource"));
}

TEST_F(VariantOps, AVariantIsNeverBytes) {
  const Handle list = Reserve(1);
  EXPECT_THAT(TryResolve(list), FailsWith(TF_INVALID_ARGUMENT, "variant"));
  EXPECT_THAT(Call("Bitcast", {list}).Type("type", TF_COMPLEX128).Try(),
              FailsWith(TF_INVALID_ARGUMENT, "variant"));
  EXPECT_THAT(Call("Cast", {list}).Type("DstT", TF_INT64).Try(),
              FailsWith(TF_UNIMPLEMENTED, "variant"));

  EXPECT_EQ(TF_DataTypeSize(TF_VARIANT), 0);
  const HostTensor forged(TF_AllocateTensor(TF_VARIANT, nullptr, 0, 64));
  const CStatus status;
  EXPECT_EQ(TFE_NewTensorHandle(forged.get(), status), nullptr);
  EXPECT_THAT(status, FailsWith(TF_UNIMPLEMENTED, "variant"));
  EXPECT_THAT(Read<int32_t>(Call("TensorListLength", {list}).Run()), ElementsAre(1));
}

}  // namespace
}  // namespace eagerd::testing
