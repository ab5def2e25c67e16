// Arrays of handles to the resources of several tasks.
#include "tests/cluster/fixture.h"

namespace eagerd::testing {
namespace {

using ::testing::ElementsAre;

class HandleArrays : public ThreeDaemons, public ::testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    ThreeDaemons::SetUp();
    cluster_ = Connect(3, /*async=*/GetParam());
    for (int task = 0; task < 3; ++task) {
      variables_.push_back(NewVariable(cluster_, Scalar(static_cast<float>(task)), Cpu(task)));
    }
  }
  // It lies on the first of the tasks.
  Handle Stack(std::initializer_list<int> tasks) const {
    std::vector<Handle> handles;
    for (const int task : tasks) handles.push_back(variables_[task]);
    return Op(cluster_, "Pack").InputList(handles).Run();
  }
  std::vector<float> Values(const Handle& handles, int count) const {
    std::vector<float> values;
    for (const Handle& handle : Op(cluster_, "Unpack", {handles}).Int("num", count).RunAll()) {
      values.push_back(Read(ReadVariable(cluster_, handle)).at(0));
    }
    return values;
  }

  TFE_Context* cluster_ = nullptr;
  std::vector<Handle> variables_;
};

TEST_P(HandleArrays, EachElementIsItsVariable) {
  const Handle all = Stack({1, 2, 0});
  const Handle picked = Op(cluster_, "GatherV2", {all, Ints({}, {1}), Ints({}, {0})}).Run();
  Op(cluster_, "AssignAddVariableOp", {picked, Scalar(10)}).Run();
  EXPECT_THAT(Read(ReadVariable(cluster_, variables_[2])), ElementsAre(12));
  EXPECT_THAT(Values(all, 3), ElementsAre(1, 12, 0));
}

TEST_P(HandleArrays, ThoseOfSeveralTasksJoin) {
  const Handle joined = Op(cluster_, "ConcatV2")
                            .InputList({Stack({0}), Stack({1, 0}), Stack({2, 2, 1})})
                            .Input(Ints({}, {0}))
                            .Run();
  EXPECT_THAT(Values(joined, 6), ElementsAre(0, 1, 0, 2, 2, 1));
}

TEST_P(HandleArrays, AFunctionIndexesOneOfAnotherTask) {
  FunctionText("pick")
      .Arg("handles", "RESOURCE")
      .Arg("index", "INT32")
      .Node("handle", "Gather", {"handles", "index"})
      .Type("Tparams", "RESOURCE")
      .Type("Tindices", "INT32")
      .Node("read", "ReadVariableOp", {"handle:output:0"})
      .Type("dtype", "FLOAT")
      .Result("FLOAT", "read:value:0")
      .AddTo(cluster_);
  const Handle all = Stack({0, 1, 2});
  for (int leader = 0; leader < 3; ++leader) {
    for (int index = 0; index < 3; ++index) {
      EXPECT_THAT(Read(Op(cluster_, "pick", {all, Ints({}, {index})}).On(Cpu(leader)).Run()),
                  ElementsAre(index));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(SyncAndAsync, HandleArrays, ::testing::Bool());

}  // namespace
}  // namespace eagerd::testing
