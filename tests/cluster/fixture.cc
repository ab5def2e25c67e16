#include "tests/cluster/fixture.h"

#include <csignal>
#include <deque>

#include "tests/support/endless_loop.h"
#include "tests/support/stock_server.h"

namespace eagerd::testing {
namespace {

// All tests share them, since each takes seconds to start.
const std::string& StockAddress(size_t number) {
  static std::deque<StockServer> servers;
  while (servers.size() <= number) servers.emplace_back();
  return servers[number].address();
}

}  // namespace

std::string Cpu(int task) { return Cat("/job:worker/replica:0/task:", task, "/device:CPU:0"); }

void AddEndlessFunctions(TFE_Context* context) {
  AddEndlessLoopParts(context);
  FunctionText("forever")
      .Arg("x", "FLOAT")
      .Node("loop", "While", {"x"})
      .Function("cond", "always")
      .Function("body", "negate")
      .Result("FLOAT", "loop:output:0")
      .AddTo(context);
  FunctionText("forever_on_1")
      .Arg("x", "FLOAT")
      .Node("call", "forever", {"x"})
      .On(Cpu(1))
      .Result("FLOAT", "call:result0:0")
      .AddTo(context);
}

CStatus Wait(TFE_Context* context) {
  CStatus status;
  TFE_ContextAsyncWait(context, status);
  return status;
}

CStatus UpdateServerDef(TFE_Context* context, const Strings& workers) {
  const std::string def = ServerDefFor(workers);
  CStatus status;
  TFE_ContextUpdateServerDef(context, 600, def.data(), def.size(), status);
  return status;
}

void Kill(ServerProcess& server) {
  if (!server.process().HasEnded()) server.process().Signal(SIGKILL);
  server.process().Wait();
}

void Restart(std::unique_ptr<WorkerProcess>& worker) {
  Kill(*worker);
  worker = std::make_unique<WorkerProcess>(Strings{"--listen=" + worker->address()});
}

Handle Scalar(float value) { return Floats({}, {value}); }

Handle On(TFE_Context* context, int task, const Handle& x) {
  return Op(context, "Neg", {Op(context, "Neg", {x}).On(Cpu(task)).Run()}).On(Cpu(task)).Run();
}

std::vector<Layout> AnyCluster::Layouts() {
  return {{"eee", false}, {"eee", true}, {"ese", false},
          {"ess", true},  {"see", true}, {"ses", false}};
}

std::ostream& operator<<(std::ostream& out, const Layout& layout) {
  return out << layout.kinds << (layout.async ? "_async" : "_sync");
}

void AnyCluster::SetUp() {
  size_t stock_servers = 0;
  for (const char kind : GetParam().kinds) {
    if (kind == 's' && !StockServer::IsAvailable()) GTEST_SKIP() << "it needs TensorFlow";
    addresses_.push_back(kind == 's' ? StockAddress(stock_servers++)
                                     : daemons_.emplace_back(new WorkerProcess)->address());
  }
  owner_ = NewContext({.workers = addresses_, .async = GetParam().async});
  context_ = owner_.get();
}

CStatus AnyCluster::FailureOf(Op& op) {
  std::vector<Handle> outputs;
  CStatus status = op.Try(&outputs);
  return status.code() == TF_OK && GetParam().async ? TryResolve(outputs.at(0)) : std::move(status);
}

void AnyCluster::Delay(int task) {
  const Handle x = Op(context_, "Fill", {Ints({2}, {768, 768}), Scalar(0)}).On(Cpu(task)).Run();
  for (int i = 0; i < 3; ++i) Op(context_, "MatMul", {x, x}).On(Cpu(task)).Run();
}

ThreeDaemons::ThreeDaemons() : workers_(3) {
  for (std::unique_ptr<WorkerProcess>& worker : workers_)
    worker = std::make_unique<WorkerProcess>();
}

Strings ThreeDaemons::FirstAddresses(int count) const {
  Strings addresses(count);
  for (int task = 0; task < count; ++task) addresses[task] = workers_[task]->address();
  return addresses;
}

TFE_Context* ThreeDaemons::Connect(int count, bool async) {
  context_ = NewContext({.workers = FirstAddresses(count), .async = async});
  return context_.get();
}

}  // namespace eagerd::testing
