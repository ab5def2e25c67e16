// Clients that break the protocol of host transfers lose their session, and nothing else.
#include "eagerd/v1/host_transfer.pb.h"
#include "tests/faults/fixture.h"
#include "tests/server/raw_client.h"

namespace eagerd::testing {
namespace {

using ::testing::HasSubstr;

constexpr char kStart[] = R"(commands { start_transfers: "" })";
constexpr char kDefineReceive[] = R"(
  commands { define_op { id: 2 name: "XlaRecvFromHost" attrs { key: "key" value { s: "k" } }
                         attrs { key: "Toutput" value { type: DT_INT32 } }
                         attrs { key: "shape" value { shape {} } } } })";
constexpr char kReceive[] =
    "commands { execute { op: 2 first_output: 2 num_outputs: 1 reply: true } }";
constexpr char kValue[] =
    R"(value: "k_htod_0" tensor { dtype: DT_INT32 byte_size: 4 content: "1234" })";

class TransferProtocolTest : public CpuOnlyTest {
 protected:
  void TearDown() override {
    EXPECT_TRUE(EventuallyHasNoSession(worker_));
    EXPECT_TRUE(Computes(worker_.address()));
  }

  // Leaves an op waiting for key "k_htod_0", which it has claimed.
  static void Start(RawClient& client) {
    client.Open();
    client.Ask(kStart);
    client.SendText(Cat(kDefineReceive, kReceive));
    v1::Transfer claim;
    for (v1::Response response; !claim.has_claim(); claim.ParseFromString(response.transfer()))
      ASSERT_EQ(client.Receive(response), OkStatus());
    EXPECT_EQ(claim.claim(), "k_htod_0");
  }

  static void SendTransfer(RawClient& client, const std::string& text) {
    v1::Request request;
    request.set_transfer(SerializeText(text, v1::Transfer()));
    client.Send(request).IgnoreError();
  }

  static void ExpectBreach(RawClient& client, const std::string& cause) {
    EXPECT_THAT(std::string(client.End().message()), HasSubstr(cause));
  }

  WorkerProcess worker_;
};

TEST_F(TransferProtocolTest, AnOpNeedsTransfersToHaveBeenStarted) {
  RawClient client(worker_);
  client.Open();
  const v1::Reply reply = client.Ask(Cat(kDefineReceive, kReceive));
  EXPECT_EQ(reply.code(), TF_UNIMPLEMENTED);
  EXPECT_THAT(reply.message(), HasSubstr("client has no host transfers"));
}

TEST_F(TransferProtocolTest, ATransferOutOfTurnEndsTheSession) {
  const std::string grant = R"(grant: "k_htod_0")";
  const std::vector<std::pair<Strings, std::string>> cases = {
      {{"code: 3"}, "a transfer is empty"},
      {{"pong: true"}, "cannot send a transfer of kind 11"},
      {{kValue}, "has not been granted"},
      {{grant, grant}, "answers no claim"},
      {{grant, R"(subscribe: "k_htod_0")"}, "for that direction"},
      {{grant, R"(taken: "k_htod_0")"}, "for that direction"},
      {{grant, R"(value: "k_htod_0")"}, "a value has 0 tensors"},
      {{grant, R"(value: "k_htod_0" tensor { byte_size: 9 })", "ping: true"}, "expected a chunk"},
      {{grant, R"(value: "k_htod_0" tensor { byte_size: 9 })", "shared_chunk: 9"}, "a chunk"},
      {{"result: true"}, "answers no call"},
      {{"hang_up: true"}, "needs an error"}};
  for (const auto& [transfers, cause] : cases) {
    RawClient client(worker_);
    Start(client);
    for (const std::string& transfer : transfers) SendTransfer(client, transfer);
    ExpectBreach(client, cause);
  }
}

TEST_F(TransferProtocolTest, NeitherAQueueNorTheCommandsMayBeOverrun) {
  RawClient feeder(worker_);
  Start(feeder);
  SendTransfer(feeder, R"(grant: "k_htod_0")");
  for (int i = 0; i < 66; ++i) SendTransfer(feeder, kValue);
  ExpectBreach(feeder, "have overrun their queue");

  RawClient uploader(worker_);
  Start(uploader);
  v1::Request large;
  large.add_commands()->set_remove_function(std::string(1 << 20, 'f'));
  for (int i = 0; i < 18; ++i) uploader.Send(large).IgnoreError();
  ExpectBreach(uploader, "commands have overrun their window");
}

TEST_F(TransferProtocolTest, SoDoFaultyReceiptsAndCommands) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"(lane_receipt: "\xff")", "no valid LaneReceipt"},
      {R"(lane_receipt: "\x08\xff\xff\x7f")", "frees more than was sent"},
      {R"(transfer: "\xff")", "no valid eagerd.v1.Transfer"},
      {R"(transfer: "x" lane_receipt: "x")", "more or less than"},
      {kStart, "must come once"}};
  for (const auto& [request, cause] : cases) {
    RawClient client(worker_);
    client.Open();
    client.Ask(kStart);
    client.SendText(request);
    for (v1::Response unread; client.Receive(unread).ok();) {
    }
    EXPECT_THAT(std::string(client.Finish().message()), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace eagerd::testing
