// Clients that send what libeagerd never would.
#include "eagerd/xla/compile_options.pb.h"
#include "tests/pjrt/fixture.h"
#include "tests/server/raw_client.h"
#include "wire/pjrt/messages.h"
#include "wire/text/proto_text.h"

namespace eagerd::testing {
namespace {

namespace pb = pjrt::pb;
using enum absl::StatusCode;

constexpr char kPair[] =
    R"(shape { type: 11 dims: 2 minor_to_major: 0 } } content: "\0\0\0\0\0\0\0\0")";

// It starts with executable 1, which is kAdd, and buffers 2 and 3, which suit that.
class RawPjrt {
 public:
  explicit RawPjrt(const WorkerProcess& worker) : stream_(worker) {
    stream_.Ask(R"(commands { open { protocol_version: 4 task { job: "w" } for_pjrt: true } })");
    EXPECT_EQ(Ask("start {}").status(), OkStatus());
    EXPECT_EQ(Compile(1, "mlir", ""), OkStatus());
    EXPECT_EQ(Outcome(2, Cat("put { id: 2 ", kPair)), OkStatus());
    EXPECT_EQ(Outcome(3, Cat("put { id: 3 ", kPair)), OkStatus());
  }

  RawClient& stream() { return stream_; }

  void Send(const pb::Command& command) {
    v1::Request request;
    request.add_commands()->set_pjrt(command.SerializeAsString());
    stream_.Send(request).IgnoreError();  // The worker may have hung up.
  }
  void Send(const std::string& text) {
    pb::Command command;
    EXPECT_EQ(ParseTextProto(text, command), OkStatus());
    Send(command);
  }

  template <typename Command>
  StatusOr<pb::Reply> Ask(const Command& command) {
    Send(command);
    v1::Response response;
    EAGERD_RETURN_IF_ERROR(stream_.Receive(response));
    EAGERD_RETURN_IF_ERROR(pjrt::StatusOf(response.reply()));
    StatusOr<Tensor> unused;
    if (response.reply().has_tensor())
      EAGERD_RETURN_IF_ERROR(
          stream_.ReceiveTensor(response.reply().tensor(), HeapAllocator(), unused));
    pb::Reply reply;
    EXPECT_TRUE(reply.ParseFromString(response.reply().pjrt()));
    return reply;
  }

  Status Compile(uint64_t id, const char* format, const std::string& options_text) {
    xla::CompileOptions options;
    EXPECT_EQ(ParseTextProto(options_text, options), OkStatus());
    pb::Command command;
    command.mutable_compile()->set_id(id);
    command.mutable_compile()->set_format(format);
    command.mutable_compile()->set_options(options.SerializeAsString());
    command.set_content(kAdd);
    return Ask(command).status();
  }

  // Sends the command whose event is `id`, and waits for that.
  Status Outcome(uint64_t id, const std::string& command) {
    Send(command);
    while (true) {
      EAGERD_ASSIGN_OR_RETURN(const pb::Reply reply,
                              Ask(Cat("poll { awaited: ", id, " timeout_micros: 100000 }")));
      for (const pb::Outcome& outcome : reply.outcomes()) {
        if (outcome.id() == id) return pjrt::StatusOf(outcome);
      }
    }
  }

 private:
  RawClient stream_;
};

TEST(PjrtProtocolTest, ABadCommandFailsItsEventAndNeverReachesThePlugin) {
  WorkerProcess worker(WithXla());
  RawPjrt client(worker);
  const std::string kept = "kept: 0 }";
  uint64_t id = 100;
  for (const auto& [kind, rest, words] : std::vector<std::array<std::string, 3>>{
           {"put", Cat("memory: 6 ", kPair), "no memory 6"},
           {"put", "shape { type: 11 dims: 9 minor_to_major: 0 } }", "takes 36 bytes, but got 0"},
           {"put", "shape { type: 11 dims: 9 minor_to_major: 0 } } block_bytes: 36", "but got 0"},
           {"put", "shape { type: 11 dims: 9 minor_to_major: 0 } } upload: 5", "not the latest"},
           {"put", "shape { type: 11 dims: -1 minor_to_major: 0 } }", "negative"},
           {"put", "shape { type: 11 dims: 0 minor_to_major: 7 } }", "each axis once"},
           {"put", "shape { type: 11 dims: [0, 1] minor_to_major: [0, 1] } }", "not row-major"},
           {"put", "shape { type: 11 dims: [4294967296, 4294967296] minor_to_major: [1, 0] } }",
            "too large"},
           {"put", "shape { type: 23 dims: 1 minor_to_major: 0 } }", "the most is 0"},
           {"put", "shape { type: -5 } }", "PJRT_Buffer_Type -5"},
           {"copy", "source: 1 }", "no buffer 1"},
           {"copy", "source: 2 memory: 4000000000 }", "no memory"},
           {"copy", "source: 110 }", "no memory 6"},  // The first case's error is passed on.
           {"read", "buffer: 2 bytes: 4 }", "has not 4 bytes"},
           {"read", "buffer: 77 }", "no buffer 77"},
           {"execute", "executable: 2 }", "no executable 2"},
           {"execute", "executable: 1 arguments: 2 }", "takes 2 arguments"},
           {"execute", "executable: 1 arguments: [2, 77] " + kept, "no buffer 77"},
           {"execute", "executable: 1 arguments: [2, 3] device: 1 }", "not compiled for device 1"},
           {"execute", "executable: 1 arguments: [2, 3] device: 9 }", "not compiled for device 9"},
       }) {
    id += 10;
    const Status outcome = client.Outcome(id, Cat(kind, " { id: ", id, " ", rest));
    EXPECT_THAT(std::string(outcome.message()), ::testing::HasSubstr(words)) << kind << rest;
  }
  EXPECT_EQ(client.Outcome(4, "copy { id: 4 source: 2 memory: 3 }"), OkStatus());
  ExpectError(client.Outcome(5, "execute { id: 5 executable: 1 arguments: [2, 4] " + kept),
              kInvalidArgument, "must lie on device 0");
  ExpectError(client.Outcome(7, "execute { id: 7 executable: 1 arguments: [3, 3] }"),
              kInvalidArgument, "same buffer");
  ExpectError(client.Ask("device_memory_stats: 2").status(), kInvalidArgument, "no device 2");
  ExpectError(client.Ask("cost_analysis: 2").status(), kNotFound, "no executable 2");
  ExpectError(client.Ask("program_memory_stats: 0").status(), kNotFound, "no executable 0");
  client.Send("release: 12345");
  EXPECT_EQ(client.Outcome(9, "execute { id: 9 executable: 1 arguments: [2, 2] kept: [0, -3, 9] }"),
            OkStatus());
  EXPECT_EQ(client.stream().End(), OkStatus());
}

TEST(PjrtProtocolTest, CompileOptionsAreVetted) {
  WorkerProcess worker(WithXla());
  RawPjrt client(worker);
  ExpectError(client.Compile(2, "mlir", ""), kInvalidArgument, "in use");
  ExpectError(client.Compile(9, "hlo_with_config", ""), kInvalidArgument, "format");
  const std::string one = "build { assignment { num_replicas: 1 num_partitions: 1 ";
  for (const auto& [options, words] : std::vector<std::array<std::string, 2>>{
           {"build { num_replicas: 3 }", "3 replicas"},
           {"build { num_partitions: -1 }", "-1 partitions"},
           {"build { device_ordinal: 2 }", "ordinal 2"},
           {one + "} }", "does not have 1 replicas"},
           {one + "partitions { device_ids: 5 } } }", "device 5"},
           {"tuples_arguments: true", "tuple"},
           {"overrides { name: 'xla_dump_to' value { text: 'x' } }", "may not set"},
       }) {
    EXPECT_THAT(std::string(client.Compile(9, "mlir", options).message()),
                ::testing::HasSubstr(words));
  }
  EXPECT_EQ(client.Compile(9, "mlir", "is_portable: true"), OkStatus());
  ExpectError(client.Outcome(20, "execute { id: 20 executable: 9 arguments: [2, 3] }"),
              kInvalidArgument, "needs a device");
  EXPECT_EQ(client.Outcome(30, "execute { id: 30 executable: 9 arguments: [2, 3] device: 0 }"),
            OkStatus());
}

TEST(PjrtProtocolTest, ABreachEndsOnlyItsOwnSession) {
  WorkerProcess worker(WithXla());
  using Breach = std::function<void(RawPjrt&)>;
  const auto sending = [](const std::string& text) -> Breach {
    return [text](RawPjrt& client) { client.Send(text); };
  };
  const auto sending_outer = [](const std::string& text) -> Breach {
    return [text](RawPjrt& client) { client.stream().SendText(text); };
  };
  const Breach never_polling = [](RawPjrt& client) {
    v1::Request request;
    pb::Command command;
    for (uint64_t id = 0; id <= pjrt::kMaxUnpolledEvents; ++id) {
      command.mutable_read()->set_id(id);
      request.add_commands()->set_pjrt(command.SerializeAsString());
    }
    client.stream().Send(request).IgnoreError();
  };
  for (const auto& [breach, words] : std::vector<std::pair<Breach, std::string>>{
           {sending("start {}"), "come once"},
           {sending(""), "empty"},
           {sending(Cat("put { id: 2 ", kPair)), "id 2 is in use"},
           {sending("execute { id: 2 executable: 1 arguments: [2, 3] }"), "id 3 is in use"},
           {sending_outer(R"(commands { pjrt: "\377" })"), "only the commands"},
           {sending_outer("commands { sync {} }"), "only the commands"},
           {sending_outer("commands { upload { tensor { dtype: DT_STRING } } }"), "uint8"},
           {never_polling, "not polled 65536"},
       }) {
    RawPjrt client(worker);
    breach(client);
    EXPECT_THAT(std::string(client.stream().End().message()), ::testing::HasSubstr(words));
  }
  RawClient crowded(worker);
  crowded.SendText(R"(commands { open { protocol_version: 4 task { job: "w" } for_pjrt: true } }
                      commands { start_transfers: "" })");
  ExpectError(crowded.End(), kInvalidArgument, "must come alone");
  RawClient eager(worker);
  eager.Open();
  eager.SendText(R"(commands { pjrt: "" })");
  ExpectError(eager.End(), kFailedPrecondition, "opened for PJRT");
  EXPECT_TRUE(Eventually([&] { return HostsOf(worker).empty() && MemoryInUse(worker) == 0; }));
  EXPECT_EQ(PjrtClient::TryCreate(worker.address()), OkStatus());
}

}  // namespace
}  // namespace eagerd::testing
