// What the worker does with requests to resume, good and bad.
#include <csignal>
#include <thread>

#include "tests/faults/fixture.h"
#include "tests/server/raw_client.h"
#include "wire/local_process.h"

namespace eagerd::testing {
namespace {

using ::testing::HasSubstr;

std::string Int32Bytes(int32_t value) { return {reinterpret_cast<char*>(&value), sizeof(value)}; }

class Resumer final : public ClientStream {
 public:
  Resumer(const WorkerProcess& worker, const std::string& secret, uint64_t attempt,
          uint64_t received)
      : ClientStream(OpenChannel(*Address::Parse(worker.address())), kResumeMethod) {
    v1::Request request;
    request.mutable_resume()->set_secret(secret);
    request.mutable_resume()->set_attempt(attempt);
    request.set_received(received);
    EXPECT_EQ(Send(request), OkStatus());
  }

  v1::Reply Next() {
    v1::Response response;
    EXPECT_EQ(Receive(response), OkStatus());
    return response.reply();
  }
  v1::Reply Ask(const std::string& request) {
    EXPECT_EQ(SendSerialized(SerializeText(request, v1::Request())), OkStatus());
    return Next();
  }
  Status LastWord() {
    for (v1::Response unread; Receive(unread).ok();) {
    }
    return Finish();
  }
};

class ResumeProtocol : public CpuOnlyTest {
 protected:
  // Returns the secret. It names no process, as a client on another host in effect does not.
  static std::string Open(RawClient& client, const std::string& options) {
    const v1::Reply reply = client.Ask(
        Cat("commands { open { protocol_version: 3 task { job: 'worker' } ", options, " } }"));
    client.SendText(kPrologue);
    return reply.resume_secret();
  }
  void TearDown() override {
    if (!worker_.process().HasEnded()) {
      EXPECT_TRUE(Computes(worker_.address())) << worker_.process().Output();
    }
  }

  const std::string patient_ = "resume_timeout_ms: 600000";
  WorkerProcess worker_;
  RawClient client_{worker_};
};

TEST_F(ResumeProtocol, OnlyTheSecretOpensASession) {
  const std::string secret = Open(client_, patient_);
  RawClient other(worker_), plain(worker_);
  EXPECT_NE(Open(other, patient_), secret);
  EXPECT_EQ(Open(plain, ""), "");
  ASSERT_EQ(secret.size(), 32);
  std::vector<std::string> wrong_ones = {"", secret.substr(0, 31), secret + '\0'};
  for (size_t place = 0; place < secret.size(); ++place)
    wrong_ones.emplace_back(secret)[place] ^= 1;
  for (const std::string& wrong : wrong_ones) {
    const Status refusal = Resumer(worker_, wrong, 1, 0).LastWord();
    EXPECT_TRUE(absl::IsAborted(refusal) || absl::IsNotFound(refusal)) << refusal;
  }
  EXPECT_EQ(client_.Ask("commands { read: 1 }").tensor().content(), Int32Bytes(7));
  EXPECT_EQ(Resumptions(worker_), 0);
}

TEST_F(ResumeProtocol, TakesOverACallThatStillSeemsOpenAndResendsWhatIsMissing) {
  const std::string secret = Open(client_, patient_);
  client_.Ask("commands { read: 1 }");
  client_.Ask(
      "commands { execute { op: 1 inputs: 1 first_output: 2 num_outputs: 1 } } "
      "commands { read: 2 }");
  Resumer second(worker_, secret, 2, /*received=*/1);
  EXPECT_EQ(second.Next().received(), 3);
  EXPECT_EQ(second.Next().tensor().content(), Int32Bytes(-7));
  EXPECT_TRUE(absl::IsCancelled(client_.End()));

  EXPECT_THAT(Resumer(worker_, secret, 1, 0).LastWord().ToString(), HasSubstr("a newer call"));
  EXPECT_EQ(second.Ask("commands { read: 1 } is_last: true").tensor().content(), Int32Bytes(7));
  EXPECT_EQ(second.LastWord(), OkStatus());
  EXPECT_EQ(Describe(worker_.address()).open_sessions(), 0);
  EXPECT_TRUE(absl::IsAborted(Resumer(worker_, secret, 3, 3).LastWord()));
}

TEST_F(ResumeProtocol, ACountThatCannotBeMetEndsTheSession) {
  for (const uint64_t received : {uint64_t{0}, uint64_t{3}, UINT64_MAX}) {
    RawClient client(worker_);
    const std::string secret = Open(client, patient_);
    client.Ask("commands { read: 1 }");
    client.Ask("commands { read: 1 } received: 1");
    EXPECT_TRUE(absl::IsDataLoss(Resumer(worker_, secret, 1, received).LastWord())) << received;
    EXPECT_TRUE(EventuallyHasNoSession(worker_));
  }
}

TEST_F(ResumeProtocol, AClientThatNeverAcknowledgesCannotPinMemory) {
  Open(client_, patient_);
  client_.SendText(R"(
    commands { upload { handle: 2 tensor { dtype: DT_INT32 shape: 1 byte_size: 4 content: "\0\0\4\0" } } }
    commands { define_op { id: 2 name: "Fill" input_types: [DT_INT32, DT_INT32] } })");
  for (int round = 0; round < 100; ++round) {
    const v1::Reply reply = client_.Ask(
        "commands { execute { op: 2 inputs: [2, 1] first_output: 3 num_outputs: 1 } } "
        "commands { read: 3 } commands { release: 3 }");
    ASSERT_EQ(reply.tensor().byte_size(), 1 << 20) << reply.message();
    v1::Response chunk;
    ASSERT_EQ(client_.Receive(chunk), OkStatus());
  }
  EXPECT_LT(MemoryInUse(worker_), 66 << 20);
  client_.Ask("commands { sync {} } received: 200");
  EXPECT_LT(MemoryInUse(worker_), 1 << 20);
}

TEST_F(ResumeProtocol, AClientThatIsGoneIsWaitedForNoLongerThanItAskedOrItsKeepAlive) {
  for (const std::string& options :
       {std::string("resume_timeout_ms: 500"), patient_ + " keep_alive_secs: 1"}) {
    RawClient client(worker_);
    const std::string secret = Open(client, options);
    client.Ask("commands { read: 1 }");
    const Stopwatch stopwatch;
    client.Cancel();
    EXPECT_TRUE(EventuallyHasNoSession(worker_));
    EXPECT_GE(stopwatch.seconds(), 0.5);
    EXPECT_TRUE(absl::IsAborted(Resumer(worker_, secret, 1, 1).LastWord()));
  }
}

TEST_F(ResumeProtocol, AResumedSessionStillExpires) {
  const std::string secret = Open(client_, patient_ + " keep_alive_secs: 2");
  Resumer silent(worker_, secret, 1, 0);
  silent.Next();
  EXPECT_TRUE(absl::IsCancelled(silent.LastWord()));
  EXPECT_TRUE(EventuallyHasNoSession(worker_));
}

// As under systemd's ProtectProc. A birth that /proc does not confirm stands in for that.
TEST_F(ResumeProtocol, ADeadClientThatProcHidesIsNotWaitedFor) {
  Process hidden({"sleep", "600"});
  Open(client_, Cat(patient_, " process { id: ", hidden.pid(), " birth: 'unseen' place: '",
                    LocalProcess::DescribeSelf().place(), "' }"));
  client_.Ask("commands { read: 1 }");
  client_.Cancel();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  EXPECT_EQ(Describe(worker_.address()).open_sessions(), 1);
  hidden.Signal(SIGKILL);
  hidden.Wait();
  EXPECT_TRUE(EventuallyHasNoSession(worker_));
}

TEST_F(ResumeProtocol, ASecretForHeartbeatsAloneResumesNothing) {
  const std::string secret = Open(client_, "keep_alive_secs: 600 heartbeat_period_ms: 1000");
  ASSERT_EQ(secret.size(), 32);
  EXPECT_TRUE(absl::IsAborted(Resumer(worker_, secret, 1, 0).LastWord()));
  EXPECT_EQ(client_.Ask("commands { read: 1 }").tensor().content(), Int32Bytes(7));
}

TEST_F(ResumeProtocol, AnOlderClientThatSendsNoHeartbeatsKeepsItsSessionDuringAnOp) {
  Open(client_, patient_ + " keep_alive_secs: 1");
  for (const std::string& function : EndlessFunctions())
    client_.SendText(Cat("commands { add_function { ", function, " } }"));
  client_.SendText("commands { define_op { id: 2 name: 'f60' } } commands { execute { op: 2 } }");
  std::this_thread::sleep_for(std::chrono::milliseconds(1600));
  EXPECT_EQ(Describe(worker_.address()).open_sessions(), 1);
}

TEST_F(ResumeProtocol, AWorkerStopsWithoutWaitingForAClientThatIsCutOff) {
  Open(client_, patient_);
  client_.Ask("commands { read: 1 }");
  client_.Cancel();
  worker_.process().Signal(SIGINT);
  ASSERT_TRUE(Eventually([&] { return worker_.process().HasEnded(); }));
  EXPECT_EQ(worker_.process().Wait(), 0);
}

}  // namespace
}  // namespace eagerd::testing
