// A stock worker has no host transfers.
#include "tests/host_transfers/fixture.h"

namespace eagerd::testing {
namespace {

TEST_F(HostTest, AStockWorkerIsRefusedClearly) {
  AddSummingLoop(context_);
  EXPECT_THAT(LoopOp(context_, "sum", 1).Try(), FailsWith(TF_UNIMPLEMENTED, "stock"));
  EXPECT_THAT(host_.TryReceive("loss"), FailsWith(TF_UNIMPLEMENTED, worker_.address()));
  host_.Reset();
  EXPECT_THAT(RecvOp(context_, "batch").Try(), FailsWith(TF_UNIMPLEMENTED, "stock"));
  EXPECT_THAT(host_.TryReceive("loss"), FailsWith(TF_UNIMPLEMENTED, "stock"));
}

TEST_F(CpuOnlyTest, AStockWorkerMayHelpWithAFunctionButNotWithItsTransfers) {
  const WorkerProcess ours;
  const TestWorker stock;
  const Context context = NewContext({.workers = {ours.address(), stock.address()}});
  const TestHost host(context.get());
  FunctionText helped("helped");
  AddRecv(helped, "in", "in").Node("minus", "Neg", {"in:output:0"}).Type("T", "FLOAT");
  helped.On(kSecondWorkerCpu).Result("FLOAT", "minus:y:0").AddTo(context.get());
  host.Send("in", 2);
  EXPECT_THAT(Read(Op(context.get(), "helped").On(kWorkerCpu).Run()), ::testing::ElementsAre(-2));

  AddSummingLoop(context.get(), kSecondWorkerCpu);
  const CStatus failure = LoopOp(context.get(), "sum", 1).On(kWorkerCpu).Try();
  EXPECT_THAT(failure.message(), ::testing::ContainsRegex("Xla(RecvFrom|SendTo)Host"));
  EXPECT_EQ(host.TryReceive("loss").code(), failure.code());
}

}  // namespace
}  // namespace eagerd::testing
