#include "tests/host_transfers/fixture.h"

namespace eagerd::testing {
namespace {

std::string Text(const std::string& text) { return "s: '" + text + "'"; }

}  // namespace

CStatus TestHost::TrySend(const std::string& key, const Handle& value, int64_t timeout_ms) const {
  CStatus status;
  EAGERD_HostSend(*this, key.c_str(), Resolve(value).get(), timeout_ms, status);
  return status;
}

void TestHost::Send(const std::string& key, const Handle& value) const {
  TrySend(key, value).ThrowIfError();
}

CStatus TestHost::TryReceive(const std::string& key, int64_t timeout_ms) const {
  CStatus status;
  TF_DeleteTensor(EAGERD_HostReceive(*this, key.c_str(), timeout_ms, status));
  return status;
}

Handle TestHost::Receive(const std::string& key) const {
  const CStatus status;
  const HostTensor tensor(EAGERD_HostReceive(*this, key.c_str(), kPatientMs, status));
  status.ThrowIfError();
  return Own(TFE_NewTensorHandle(tensor.get(), status));
}

void TestHost::Reset() const {
  const CStatus status;
  EAGERD_HostReset(*this, kPatientMs, status);
  status.ThrowIfError();
}

Op SendOp(TFE_Context* context, const std::string& key, const Handle& value) {
  Op op(context, "XlaSendToHost", {value});
  op.String("key", key);
  return op;
}

Op RecvOp(TFE_Context* context, const std::string& key, TF_DataType dtype) {
  Op op(context, "XlaRecvFromHost");
  op.String("key", key).Type("Toutput", dtype);
  TFE_OpSetAttrShape(op.get(), "shape", nullptr, -1, CStatus());
  return op;
}

FunctionText& AddSend(FunctionText& function, const std::string& name, const std::string& key,
                      const FunctionText::Names& inputs) {
  return function.Node(name, "XlaSendToHost", inputs)
      .Type("Tinput", "FLOAT")
      .Attr("key", Text(key));
}

FunctionText& AddRecv(FunctionText& function, const std::string& name, const std::string& key,
                      const FunctionText::Names& controls) {
  return function.Node(name, "XlaRecvFromHost", controls)
      .Type("Toutput", "FLOAT")
      .Attr("shape", "shape { unknown_rank: true }")
      .Attr("key", Text(key));
}

FunctionText& AddHostCompute(FunctionText& function, const std::string& name,
                             const std::string& key, const FunctionText::Names& inputs,
                             int outputs) {
  return function.Node(name, "XlaHostCompute", inputs)
      .Types("Tinputs", FunctionText::Names(inputs.size(), "FLOAT"))
      .Types("Toutputs", FunctionText::Names(outputs, "FLOAT"))
      .Attr("ancestors", "list {}")
      .Attr("shapes", "list {}")
      .Function("shape_inference_graph", "")
      .Attr("key", Text(key));
}

void AddLoop(TFE_Context* context, const std::string& name, const std::string& step) {
  const auto start = [](const std::string& function) {
    return FunctionText(function).Arg("count", "INT32").Arg("x", "FLOAT");
  };
  start(name + "_goes_on")
      .Int32("zero", 0)
      .Node("more", "Greater", {"count", "zero:output:0"})
      .Type("T", "INT32")
      .Result("BOOL", "more:z:0")
      .AddTo(context);
  start(name + "_body")
      .Int32("one", 1)
      .Node("fewer", "Sub", {"count", "one:output:0"})
      .Type("T", "INT32")
      .Node("next", step, {"x"})
      .Result("INT32", "fewer:z:0")
      .Result("FLOAT", "next:result0:0")
      .AddTo(context);
  start(name)
      .Node("loop", "While", {"count", "x"})
      .Types("T", {"INT32", "FLOAT"})
      .Function("cond", name + "_goes_on")
      .Function("body", name + "_body")
      .Result("FLOAT", "loop:output:1")
      .AddTo(context);
}

void AddSummingLoop(TFE_Context* context, const std::string& device) {
  FunctionText step("sum_step");
  step.Arg("x", "FLOAT");
  AddRecv(step, "batch", "batch").On(device);
  step.Node("sum", "AddV2", {"x", "batch:output:0"}).Type("T", "FLOAT");
  AddSend(step, "loss", "loss", {"sum:z:0"}).On(device);
  step.Result("FLOAT", "sum:z:0").AddTo(context);
  AddLoop(context, "sum", "sum_step");
}

Op LoopOp(TFE_Context* context, const std::string& name, int count, const Handle& x) {
  return {context, name, {Ints({}, {count}), x}};
}

CStatus OutcomeOf(TFE_Context* context, Op& op) {
  CStatus status = op.Try();
  if (status.code() == TF_OK) TFE_ContextAsyncWait(context, status);
  return status;
}

}  // namespace eagerd::testing
