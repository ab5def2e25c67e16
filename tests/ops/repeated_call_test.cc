// Later calls of a function take short ways to its variables, and must still see every change.
#include "tests/support/function_text.h"
#include "tests/support/process.h"

namespace eagerd::testing {
namespace {

using ::testing::ElementsAre;

class RepeatedCallTest : public ::testing::Test {
 protected:
  void DefineHandle(const std::string& shared_name) {
    FunctionText("handle")
        .Node("v", "VarHandleOp")
        .Type("dtype", "FLOAT")
        .Attr("shape", "shape {}")
        .Attr("shared_name", "s: '" + shared_name + "'")
        .Result("RESOURCE", "v:resource:0")
        .AddTo(context_);
  }
  Handle CallHandle() { return Op(context_, "handle").Run(); }
  void Assign(const Handle& variable, const Handle& value) {
    Op(context_, "AssignVariableOp", {variable, value}).Run();
  }

  WorkerProcess worker_;
  Context owner_ = NewContext({.workers = {worker_.address()}});
  TFE_Context* context_ = owner_.get();
};

TEST_F(RepeatedCallTest, ANameMeansOneVariable) {
  DefineHandle("weights");
  for (const float value : {1.0F, 2.0F}) {
    Assign(CallHandle(), Floats({}, {value}));
    EXPECT_THAT(Read(ReadVariable(context_, CallHandle())), ElementsAre(value));
  }
}

TEST_F(RepeatedCallTest, EachAnonymousVariableIsNew) {
  DefineHandle("cd2c89b7-88b7-44c8-ad83-06c2a9158347");
  const Handle first = CallHandle();
  Assign(first, Floats({}, {1}));
  Assign(CallHandle(), Floats({}, {2}));
  EXPECT_THAT(Read(ReadVariable(context_, first)), ElementsAre(1));
}

TEST_F(RepeatedCallTest, AReadSeesUpdatesAndKeepsItsChecks) {
  DefineHandle("weights");
  FunctionText("read")
      .Arg("v", "RESOURCE")
      .Node("read", "ReadVariableOp", {"v"})
      .Type("dtype", "FLOAT")
      .Result("FLOAT", "read:value:0")
      .AddTo(context_);
  const Handle variable = CallHandle();
  const auto read = [&] { return Op(context_, "read", {variable}); };
  Assign(variable, Floats({}, {1}));
  EXPECT_THAT(Read(read().Run()), ElementsAre(1));
  Op(context_, "AssignAddVariableOp", {variable, Floats({}, {2})}).Run();
  EXPECT_THAT(Read(read().Run()), ElementsAre(3));

  Op(context_, "DestroyResourceOp", {variable}).Run();
  EXPECT_THAT(read().Try(), FailsWith(TF_FAILED_PRECONDITION, "has no value"));
  Assign(variable, Ints({}, {4}));
  EXPECT_THAT(read().Try(), FailsWith(TF_INVALID_ARGUMENT, "holds int32"));
}

}  // namespace
}  // namespace eagerd::testing
