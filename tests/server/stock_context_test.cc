// The life of an EagerService context.
#include <thread>

#include "tests/server/stock_client.h"

namespace eagerd::testing {
namespace {

class StockContext : public StockProtocol {
 protected:
  static StatusOr<uint64_t> KeepAlive(const StockClient& client) {
    tf::KeepAliveResponse response;
    EAGERD_RETURN_IF_ERROR(client.Start<tf::KeepAliveRequest>(kKeepAliveMethod, "").Wait(response));
    return response.context_view_id();
  }
  Status Update(const std::string& text) const {
    return client_.Start<tf::UpdateContextRequest>(kUpdateContextMethod, text).Wait();
  }
};

TEST_F(StockContext, DevicesAreNamedAfterTheContextsTask) {
  tf::GetStatusResponse status;
  ASSERT_EQ(client_.StartSerialized(kGetStatusMethod, "").Wait(status), OkStatus());
  tf::CreateContextResponse created;
  ASSERT_EQ(StockClient(worker_, 2)
                .Start<tf::CreateContextRequest>(kCreateContextMethod,
                                                 "server_def { job_name: 'ps' task_index: 3 }")
                .Wait(created),
            OkStatus());
  const tf::DeviceAttributes& cpu = created.device_attributes().at(0);
  EXPECT_EQ(cpu.name(), "/job:ps/replica:0/task:3/device:CPU:0");
  EXPECT_EQ(cpu.device_type(), "CPU");
  EXPECT_EQ(cpu.incarnation(), status.device_attributes().at(0).incarnation());
}

TEST_F(StockContext, ABadClusterLeavesTheOldContext) {
  EXPECT_THAT(client_.Start<tf::CreateContextRequest>(kCreateContextMethod, "").Wait(),
              HasError(TF_INVALID_ARGUMENT, "job name"));
  const std::string bad_device = "cluster_device_attributes { name: 'cheese' }";
  EXPECT_THAT(client_.Create(bad_device), HasError(TF_INVALID_ARGUMENT, "cheese"));
  EXPECT_THAT(Update("context_view_id: 1 " + bad_device), HasError(TF_INVALID_ARGUMENT, "cheese"));
  EXPECT_EQ(KeepAlive(client_).value(), 0);
  EXPECT_EQ(client_.Read(1).value(), 7);
  EXPECT_TRUE(EventuallyHasSessions(1));
}

TEST_F(StockContext, ViewsFollowOneAnother) {
  EXPECT_THAT(Update("context_view_id: 2"), HasError(TF_INVALID_ARGUMENT, "at view 0"));
  EXPECT_EQ(Update("context_view_id: 1"), OkStatus());
  EXPECT_EQ(KeepAlive(client_).value(), 1);
  EXPECT_THAT(client_.Create("context_view_id: 0"), HasError(TF_INVALID_ARGUMENT, "at view 1"));
  EXPECT_EQ(client_.Read(1).value(), 7);

  // As after a restart.
  EXPECT_EQ(client_.Create("context_view_id: 2"), OkStatus());
  EXPECT_EQ(client_.Close(1), OkStatus());
  EXPECT_THAT(client_.Read(1).status(), HasError(TF_INVALID_ARGUMENT, "restarted"));

  EXPECT_EQ(client_.Close(2), OkStatus());
  EXPECT_EQ(client_.Close(2), OkStatus());
  EXPECT_THAT(client_.Read(1).status(), HasError(TF_ABORTED, "no context 1"));
  EXPECT_THAT(KeepAlive(client_).status(), HasError(TF_ABORTED, "no context 1"));
  EXPECT_THAT(Update("context_view_id: 3"), HasError(TF_ABORTED, "no context 1"));
  EXPECT_TRUE(EventuallyHasSessions(0));
}

TEST_F(StockContext, ContextsAreSeparateUntilOneClearsTheOthers) {
  const StockClient other(worker_, UINT64_MAX);
  ASSERT_EQ(other.Create(), OkStatus());
  EXPECT_FALSE(other.Read(1).ok());
  EXPECT_EQ(client_.Read(1).value(), 7);
  ASSERT_EQ(other.Create("clear_existing_contexts: true"), OkStatus());
  EXPECT_THAT(client_.Read(1).status(), HasError(TF_ABORTED, "no context 1"));
  EXPECT_TRUE(KeepAlive(other).ok());
}

TEST_F(StockContext, ExpiryFreesHandlesVariablesAndTensorsThatWereSent) {
  const uint64_t idle = MemoryInUse(worker_);
  const StockClient brief(worker_, 2);
  const StockClient lasting(worker_, 3);
  ASSERT_EQ(lasting.Create(Cat("keep_alive_secs: ", INT64_MAX)), OkStatus());
  ASSERT_EQ(brief.Create("keep_alive_secs: 2"), OkStatus());
  const std::string large = "dtype: DT_INT32 tensor_shape { dim { size: 1000000 } }";
  ASSERT_EQ(brief.Enqueue(Upload(1, large) + Operation(2, "_Send", Input(1) + brief.KeyAttrs("t")) +
                          Operation(3, "VarHandleOp", R"(
                              attrs { key: "dtype" value { type: DT_INT32 } }
                              attrs { key: "shape" value { shape { unknown_rank: true } } }
                              attrs { key: "shared_name" value { s: "v" } })") +
                          Operation(4, "AssignVariableOp", Input(3) + Input(1))),
            OkStatus());
  for (int beat = 0; beat < 15; ++beat) {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    ASSERT_TRUE(KeepAlive(brief).ok());
  }
  EXPECT_GE(MemoryInUse(worker_), idle + 4'000'000);
  EXPECT_TRUE(Eventually([&] { return MemoryInUse(worker_) == idle; }));
  EXPECT_THAT(brief.Read(1).status(), HasError(TF_ABORTED, "expired"));
  EXPECT_TRUE(KeepAlive(lasting).ok());
  EXPECT_EQ(client_.Read(1).value(), 7);
}

TEST_F(StockContext, AnOpLastsOnlyWhileItsClientKeepsTheContextAlive) {
  const StockClient live(worker_, 2);
  const StockClient frozen(worker_, 3);
  ASSERT_EQ(live.Create("keep_alive_secs: 2"), OkStatus());
  Call waiting = live.StartQueue(Operation(1, "_Recv", live.KeyAttrs("t")));
  ASSERT_EQ(frozen.Create("keep_alive_secs: 3"), OkStatus());
  std::string functions;
  for (const std::string& function : EndlessFunctions()) functions += Register(function);
  Call endless = frozen.StartQueue(functions + Operation(1, "f60"));
  ASSERT_TRUE(Eventually([&] {
    EXPECT_TRUE(KeepAlive(live).ok());
    return worker_.process().Output().find("session 3 has expired") != std::string::npos;
  }));
  EXPECT_THAT(endless.Wait(), HasError(TF_ABORTED, "expired"));
  EXPECT_EQ(live.Enqueue(Upload(2, Int(5)) + Operation(3, "_Send", Input(2) + live.KeyAttrs("t"))),
            OkStatus());
  EXPECT_EQ(waiting.Wait(), OkStatus());
}

}  // namespace
}  // namespace eagerd::testing
