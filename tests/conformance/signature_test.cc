// Every op that the library lists is real, is tested, and is called as TensorFlow's is.
#include <set>

#include "absl/strings/escaping.h"
#include "runtime/ops/registry.h"
#include "tests/conformance/recording.h"
#include "tests/conformance/registries.h"

namespace eagerd::conformance {
namespace {

// These mean nothing outside a graph, so a call of a function that has one is its case.
bool IsOnlyInGraphs(const std::string& op) {
  static const std::set<std::string> ops = {"Switch",   "_SwitchN",      "Merge",
                                            "Enter",    "Exit",          "NextIteration",
                                            "LoopCond", "ControlTrigger"};
  static const std::set<std::string> on_references = {"VariableV2",
                                                      "Assign",
                                                      "AssignAdd",
                                                      "AssignSub",
                                                      "ApplyGradientDescent",
                                                      "IsVariableInitialized",
                                                      "RefSwitch",
                                                      "RefEnter",
                                                      "RefIdentity"};
  return ops.contains(op) || on_references.contains(op);
}

void InsertOpsOf(const Step& step, std::set<std::string>& ops) {
  ops.insert(step.op);
  for (const auto& function : step.functions) {
    for (const tf::NodeDef& node : function->node_def()) {
      if (IsOnlyInGraphs(node.op())) ops.insert(node.op());
    }
  }
}

// The others have no recordings. tests/embedding holds their signatures and cases.
std::vector<tf::OpDef> OpsThatTensorFlowHas() {
  std::vector<tf::OpDef> ops;
  const tf::OpList all = AllOps();
  for (const tf::OpDef& op : all.op()) {
    if (!OpRegistry::Global().Find(op.name())->is_extension) ops.push_back(op);
  }
  return ops;
}

// One line for each fact that a caller depends on.
std::vector<std::string> Facts(const tf::OpDef& op) {
  std::vector<std::string> facts = {op.is_stateful() ? "stateful" : "stateless"};
  for (const auto* args : {&op.input_arg(), &op.output_arg()}) {
    for (const tf::OpDef::ArgDef& arg : *args) {
      facts.push_back(Cat(args == &op.input_arg() ? "input " : "output ", arg.name(), ": type ",
                          arg.type(), " '", arg.type_attr(), "', length '", arg.number_attr(),
                          "', types '", arg.type_list_attr(), "'",
                          arg.is_ref() ? ", a reference" : ""));
    }
  }
  for (const tf::OpDef::AttrDef& attr : op.attr()) {
    facts.push_back(Cat("attribute ", attr.name(), ": ", attr.type(), ", default '",
                        absl::CHexEscape(attr.default_value().SerializeAsString()), "'",
                        attr.has_minimum() ? Cat(", at least ", attr.minimum()) : ""));
  }
  return facts;
}

// What TensorFlow 2.22 has and the recorded release lacks.
void AddLaterAttrs(std::map<std::string, tf::OpDef>& ops) {
  tf::OpDef& get_item = ops.at("TensorListGetItem");
  get_item.mutable_input_arg(2)->clear_type();
  get_item.mutable_input_arg(2)->set_type_attr("Tshape");
  tf::OpDef::AttrDef& shape_type = *get_item.add_attr();
  shape_type.set_name("Tshape");
  shape_type.set_type("type");
  shape_type.mutable_default_value()->set_type(tf::DT_INT32);
}

TEST(Signatures, AreTensorFlows) {
  std::map<std::string, tf::OpDef> recorded;
  for (const auto& [family, recording] : Recordings()) {
    recorded.insert(recording.op_defs.begin(), recording.op_defs.end());
  }
  AddLaterAttrs(recorded);
  const std::vector<tf::OpDef> ops = OpsThatTensorFlowHas();
  ASSERT_GT(ops.size(), 100);
  for (const tf::OpDef& op : ops) {
    EXPECT_THAT(Facts(op), ::testing::ContainerEq(Facts(recorded[op.name()]))) << op.name();
  }
}

TEST(Signatures, EveryOpHasACaseThatSucceeds) {
  // A placeholder can only fail. A transfer names the devices of two tasks and the incarnation of
  // one, which differ from run to run; the tests of clusters and of stock clients run those.
  std::set<std::string> tested = {"Placeholder", "_Send", "_Recv", "_HostSend", "_HostRecv"};
  // TensorFlow's CPU build has no kernels for these. tests/host_transfers runs them.
  tested.insert({"XlaSendToHost", "XlaRecvFromHost", "XlaHostCompute", "_XlaRecvAtHost",
                 "_XlaRecvAtHostV2", "_XlaSendFromHost", "_XlaSendFromHostV2"});
  for (const auto& [family, recording] : Recordings()) {
    for (const Case& steps : recording.cases) {
      for (const Step& step : steps) {
        if (step.code == absl::StatusCode::kOk) InsertOpsOf(step, tested);
      }
    }
  }
  for (const tf::OpDef& op : OpsThatTensorFlowHas()) {
    EXPECT_TRUE(tested.contains(op.name())) << op.name();
  }
}

TEST(Signatures, EveryOpHasACpuKernel) {
  std::set<std::string> with_kernel;
  const tf::KernelList kernels = KernelsOf(testing::WorkerProcess());
  for (const tf::KernelDef& kernel : kernels.kernel()) {
    if (kernel.device_type() == "CPU") with_kernel.insert(kernel.op());
  }
  const tf::OpList ops = AllOps();
  for (const tf::OpDef& op : ops.op()) EXPECT_TRUE(with_kernel.contains(op.name())) << op.name();
}

}  // namespace
}  // namespace eagerd::conformance
