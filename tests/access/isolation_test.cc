// What one identity can reach of another's on one worker: nothing, though it knows every number.
#include <thread>

#include "absl/strings/escaping.h"
#include "eagerd/v1/peer.pb.h"
#include "eagerd/v1/presence.pb.h"
#include "tests/access/fixture.h"

namespace eagerd::testing {
namespace {

constexpr int kContext = 5;
constexpr char kSharedVariable[] =
    "attrs { key: 'dtype' value { type: DT_INT32 } } attrs { key: 'shape' value { shape {} } } "
    "attrs { key: 'shared_name' value { s: 'v' } }";

// Alice has a context, in which handle 1 is the int32 7.
class Isolation : public WithTokens {
 protected:
  void SetUp() override {
    ASSERT_EQ(alice_->Create(), OkStatus());
    ASSERT_EQ(alice_->Enqueue(Upload(1, Int(7))), OkStatus());
  }
  void TearDown() override { EXPECT_EQ(alice_->Read(1).value_or(0), 7); }

  Status KeepAlive(const std::string& token, const std::string& acts_for) const {
    const auto channel = OpenChannel(*Address::Parse(worker_.address()), /*pings=*/true,
                                     {.token = FixedToken(token), .acts_for = acts_for});
    return Call(channel, kKeepAliveMethod,
                SerializeText(Cat("context_id: ", kContext), tf::KeepAliveRequest()))
        .Wait();
  }

  WorkerProcess worker_{TokenFlags()};
  const std::unique_ptr<StockClient> alice_ = As<StockClient>(kAlice, worker_, kContext);
  const std::unique_ptr<StockClient> bob_ = As<StockClient>(kBob, worker_, kContext);
};

TEST_F(Isolation, AnothersContextDoesNotExist) {
  const auto is_unknown = HasError(TF_ABORTED, "no context 5");
  EXPECT_THAT(bob_->Read(1).status(), is_unknown);
  EXPECT_THAT(bob_->StartQueue(Upload(1, Int(8)), kStreamingEnqueueMethod).Wait(), is_unknown);
  EXPECT_THAT(bob_->StartPart(2, 3, "f").Wait(), is_unknown);
  EXPECT_THAT(bob_->Start<tf::KeepAliveRequest>(kKeepAliveMethod, "").Wait(), is_unknown);
  EXPECT_THAT(bob_->Start<tf::WaitQueueDoneRequest>(kWaitQueueDoneMethod, "").Wait(), is_unknown);
  EXPECT_THAT(
      bob_->Start<tf::UpdateContextRequest>(kUpdateContextMethod, "context_view_id: 1").Wait(),
      is_unknown);
  EXPECT_THAT(bob_->Start<v1::TransferRequest>(kTransferMethod, "").Wait(), is_unknown);
  EXPECT_EQ(As<StockClient>(kAlice, worker_, kContext)->Read(1).value(), 7);
}

TEST_F(Isolation, ClosingReplacingAndClearingTouchOnlyOnesOwn) {
  const auto bobs_other = As<StockClient>(kBob, worker_, kContext + 1);
  ASSERT_EQ(bobs_other->Create(), OkStatus());
  EXPECT_EQ(bob_->Close(99), OkStatus());
  EXPECT_EQ(bob_->Create("context_view_id: 9 clear_existing_contexts: true"), OkStatus());
  EXPECT_THAT(bobs_other->Enqueue(""), HasError(TF_ABORTED, "no context"));
  EXPECT_EQ(bob_->Close(99), OkStatus());
}

TEST_F(Isolation, TheSameIdHoldsOtherHandlesVariablesAndFunctions) {
  const std::string variable = Operation(2, "VarHandleOp", kSharedVariable);
  const std::string read = Operation(-1, "ReadVariableOp",
                                     Input(2) + " attrs { key: 'dtype' value { type: DT_INT32 } }");
  ASSERT_EQ(alice_->Enqueue(Register("signature { name: 'f' }") + Operation(4, "f") + variable +
                            Operation(3, "AssignVariableOp", Input(2) + Input(1))),
            OkStatus());
  ASSERT_EQ(bob_->Create(), OkStatus());
  EXPECT_THAT(bob_->Read(1).status(), HasError(TF_INVALID_ARGUMENT, "remote_handle 1"));
  EXPECT_THAT(bob_->Enqueue(Operation(4, "f")), HasError(TF_NOT_FOUND, "'f'"));
  ASSERT_EQ(bob_->Enqueue(variable + Upload(1, Int(8))), OkStatus());
  EXPECT_THAT(bob_->Evaluate(read).status(), HasError(TF_FAILED_PRECONDITION, ""));
  EXPECT_EQ(alice_->Evaluate(read).value(), 7);
}

TEST_F(Isolation, TheSameStepAndKeyAreAnotherRendezvous) {
  ASSERT_EQ(bob_->Create(), OkStatus());
  ASSERT_EQ(alice_->Enqueue(Operation(2, "_Send", Input(1) + alice_->KeyAttrs("t"))), OkStatus());
  ASSERT_EQ(
      bob_->Enqueue(Upload(1, Int(8)) + Operation(2, "_Send", Input(1) + bob_->KeyAttrs("t"))),
      OkStatus());
  // In one queue, Bob would get what was sent first.
  tf::RecvTensorResponse response;
  ASSERT_EQ(bob_->StartReceive(kContext, bob_->Key("t"), /*request_id=*/1).Wait(response),
            OkStatus());
  EXPECT_EQ(ValueOf(response.tensor()), 8);
  ASSERT_EQ(alice_->StartReceive(kContext, alice_->Key("t"), /*request_id=*/1).Wait(response),
            OkStatus());
  EXPECT_EQ(ValueOf(response.tensor()), 7);
}

TEST_F(Isolation, JoiningUnderAnothersIdTakesNobodysPlace) {
  const auto hers = As<RawClient>(kAlice, worker_);
  const auto his = As<RawClient>(kBob, worker_);
  hers->Open();
  his->Ask(kOpen);
  for (RawClient* client : {hers.get(), his.get()})
    ASSERT_EQ(client->Ask("commands { join { context_id: 9 } }").message(), "");
  EXPECT_EQ(As<StockClient>(kAlice, worker_, 9)->Read(1).value_or(0), 7);
  EXPECT_THAT(As<StockClient>(kBob, worker_, 9)->Read(1).status(),
              HasError(TF_INVALID_ARGUMENT, "handle 1"));
}

TEST_F(Isolation, ACancelTokenStopsOnlyOnesOwnOps) {
  const auto session = As<RawClient>(kAlice, worker_);
  session->Open();
  const std::string cancel = SerializeText("token: 42", v1::CancelRequest());
  const std::string execute =
      "commands { execute { op: 1 inputs: 1 first_output: 2 num_outputs: 1 reply: true "
      "cancel_token: 42 } }";
  ASSERT_EQ(bob_->StartSerialized(kCancelMethod, cancel).Wait(), OkStatus());
  EXPECT_EQ(session->Ask(execute).code(), TF_OK);
  ASSERT_EQ(alice_->StartSerialized(kCancelMethod, cancel).Wait(), OkStatus());
  EXPECT_EQ(session->Ask(execute).code(), TF_CANCELLED);
}

TEST_F(Isolation, KnowingAHashRecallsOnlyOnesOwnWeights) {
  const std::string hash_of_abc = absl::CEscape(
      absl::HexStringToBytes("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"));
  const std::string tensor =
      Cat("handle: 9 sha256: '", hash_of_abc, "' tensor { dtype: DT_UINT8 shape: 3 byte_size: 3 ");
  const auto ask = [&](const char* token, const std::string& request) {
    const auto session = As<RawClient>(token, worker_);
    session->Open();
    return session->Ask(request);
  };
  ASSERT_EQ(
      ask(kAlice, Cat("commands { upload { ", tensor, "content: 'abc' } } } commands { sync {} }"))
          .message(),
      "");
  const std::string recall = Cat("commands { recall { wanted { ", tensor, "} } } }");
  EXPECT_THAT(ask(kBob, recall).found(), ElementsAre(false));
  EXPECT_THAT(ask(kAlice, recall).found(), ElementsAre(true));
}

TEST_F(Isolation, KnowingItsSecretResumesOnlyOnesOwnSession) {
  const auto session = As<RawClient>(kAlice, worker_);
  v1::Request request;
  request.mutable_resume()->set_attempt(1);
  request.mutable_resume()->set_secret(session
                                           ->Ask("commands { open { protocol_version: 3 task { "
                                                 "job: 'worker' } resume_timeout_ms: 1000 } }")
                                           .resume_secret());
  const auto resumes = [&](const StockClient& client) {
    v1::Response response;
    return client.StartSerialized(kResumeMethod, request.SerializeAsString())
        .stream()
        .Receive(response)
        .ok();
  };
  EXPECT_FALSE(resumes(*bob_));
  EXPECT_TRUE(resumes(*alice_));
}

TEST_F(Isolation, OnlyOnesOwnProcessesAreListedOrReported) {
  const std::string process = "{ id: 7 birth: 'then' place: 'elsewhere' }";
  const std::string open =
      "commands { open { protocol_version: 3 task { job: 'worker' } resume_timeout_ms: 600000 "
      "process " +
      process + " } } is_last: ";
  const auto cut_off = [&](const char* token) {
    return As<RawClient>(token, worker_)->Ask(open + "true").cut_off_size();
  };
  v1::HeartbeatRequest heartbeat;
  heartbeat.set_secret(As<RawClient>(kAlice, worker_)->Ask(open + "false").resume_secret());
  const auto beat = [&](const StockClient& client) {
    return client.StartSerialized(kHeartbeatMethod, heartbeat.SerializeAsString()).Wait();
  };
  ASSERT_TRUE(Eventually([&] { return cut_off(kAlice) == 1; }));
  EXPECT_EQ(cut_off(kBob), 0);
  EXPECT_THAT(beat(*bob_), HasError(TF_ABORTED, ""));

  const std::string report = SerializeText("processes " + process, v1::ExitReport());
  ASSERT_EQ(bob_->StartSerialized(kReportExitMethod, report).Wait(), OkStatus());
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  EXPECT_EQ(beat(*alice_), OkStatus());
  ASSERT_EQ(alice_->StartSerialized(kReportExitMethod, report).Wait(), OkStatus());
  EXPECT_TRUE(Eventually([&] { return absl::IsAborted(beat(*alice_)); }));
}

TEST_F(Isolation, OnlyAWorkerMayActForAnother) {
  EXPECT_THAT(KeepAlive(kBob, "alice"), HasError(TF_PERMISSION_DENIED, "--worker-identity"));
  EXPECT_EQ(KeepAlive(kAlice, "alice"), OkStatus());
  EXPECT_EQ(KeepAlive(kWorker, "alice"), OkStatus());
  EXPECT_THAT(KeepAlive(kWorker, "bob"), HasError(TF_ABORTED, "no context"));
  EXPECT_THAT(KeepAlive(kWorker, ""), HasError(TF_ABORTED, "no context"));
  EXPECT_THAT(KeepAlive(kWorker, "new\nline"), HasError(TF_PERMISSION_DENIED, "printable"));
}

}  // namespace
}  // namespace eagerd::testing
