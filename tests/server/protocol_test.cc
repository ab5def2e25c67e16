// The worker trusts nothing: these clients send what libeagerd never would.
#include <random>

#include "tests/server/raw_client.h"

namespace eagerd::testing {
namespace {

using ::testing::HasSubstr;

class Protocol : public ::testing::Test {
 protected:
  void TearDown() override {
    EXPECT_TRUE(Computes(worker_.address())) << worker_.process().Output();
  }
  WorkerProcess worker_{{"--cpu-memory-limit=64MiB"}};
};

TEST_F(Protocol, ABadCommandFailsItsHandleAndNothingElse) {
  const std::string run_op_2 =
      "commands { execute { op: 2 inputs: 1 first_output: 2 num_outputs: 1 } }";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"commands { release: 2 }", "unknown tensor handle 2"},
      {"commands { execute { op: 9 inputs: 1 first_output: 2 num_outputs: 1 } }",
       "op 9 is not defined"},
      {"commands { execute { op: 1 inputs: 9 first_output: 2 num_outputs: 1 } }",
       "unknown tensor handle 9"},
      {"commands { execute { op: 1 first_output: 2 num_outputs: 1 } }", "expected 1 inputs"},
      {"commands { execute { op: 1 inputs: 1 first_output: 2 num_outputs: 2 } }", "and 1 outputs"},
      {R"(commands { define_op { id: 2 name: "Neg" input_types: DT_DOUBLE } })" + run_op_2,
       "must be float64, but is int32"},
      {R"(commands { define_op { id: 2 name: "Neg" input_types: DT_INT32 device: 99 } })" +
           run_op_2,
       "unknown device 99"},
      {R"(commands { define_op { id: 2 name: "Cheese" } })" + run_op_2, "Cheese"},
      {R"(commands { define_op { id: 2 name: "Neg" attrs { key: "T" value {} } } })" + run_op_2,
       "attribute 'T'"},
      {R"(commands { define_op { id: 2 name: "Const" attrs { key: "value" value {
            tensor { dtype: DT_FLOAT tensor_shape { dim { size: 1099511627776 } } } } } } })" +
           run_op_2,
       "[1099511627776]"},
      {"commands { copy { source: 1 handle: 2 device: 99 } }", "unknown device 99"},
      {"commands { upload { handle: 2 tensor { dtype: DT_FLOAT shape: 2 } } }",
       "takes 8 bytes, not 0"},
      {"commands { upload { handle: 2 tensor { dtype: DT_FLOAT shape: -1 } } }", "negative"},
      {R"(commands { upload { handle: 2 tensor { dtype: DT_INT8 content: "ab" byte_size: 1 } } })",
       "byte_size is 1"},
      {R"(commands { upload { handle: 2 tensor { dtype: DT_RESOURCE content: "0123456789abcdef" byte_size: 16 } } })",
       "resource"},
      {R"(commands { upload { handle: 2 tensor { dtype: DT_STRING content: "\5ab" byte_size: 3 } } })",
       "does not fit"},
  };
  RawClient client(worker_);
  client.Open();
  for (const auto& [request, message] : cases) {
    EXPECT_THAT(client.Ask(request + "commands { read: 2 }").message(), HasSubstr(message))
        << request;
    EXPECT_EQ(client.Ask("commands { read: 1 }").tensor().content(), std::string("\7\0\0\0", 4));
  }
  EXPECT_TRUE(client.End().ok());
}

TEST_F(Protocol, ABreachEndsTheStreamWithItsReason) {
  const std::string upload =
      std::string(kOpen) +
      "commands { upload { tensor { dtype: DT_INT8 shape: 2 byte_size: 2 } } }";
  const std::vector<std::pair<Strings, std::string>> cases = {
      {{"commands { sync {} }"}, "Open must be the first"},
      {{kOpen, kOpen}, "come once"},
      {{R"(commands { open { protocol_version: 99 } })"},
       "version 99, and this worker versions 1 to 4"},
      {{kOpen, "commands {}"}, "newer than"},
      {{kOpen, R"(chunk: "ab")"}, "belongs to no upload"},
      {{upload, R"(chunk: "abc")"}, "at most 2 bytes"},
      {{upload, "commands { sync {} }"}, "expected a chunk"},
  };
  for (const auto& [requests, message] : cases) {
    RawClient client(worker_);
    for (const std::string& request : requests) client.SendText(request);
    EXPECT_THAT(std::string(client.End().message()), HasSubstr(message));
  }
}

TEST_F(Protocol, HandlesBelongToOneSession) {
  RawClient owner(worker_);
  owner.Open();
  EXPECT_EQ(owner.Ask("commands { read: 1 }").code(), 0);
  RawClient stranger(worker_);
  stranger.Ask(kOpen);
  EXPECT_THAT(stranger.Ask("commands { read: 1 }").message(), HasSubstr("unknown tensor handle"));
}

TEST_F(Protocol, AnEndlessCallEndsWithItsClient) {
  std::string request;
  for (const std::string& function : EndlessFunctions())
    request += Cat("commands { add_function { ", function, " } }");
  {
    RawClient client(worker_);
    client.Open();
    client.Ask(request +
               "commands { define_op { id: 2 name: 'f60' } } commands { sync {} } commands { "
               "execute { op: 2 } }");
  }
  EXPECT_TRUE(Eventually([&] { return Describe(worker_.address()).open_sessions() == 0; }));
}

TEST_F(Protocol, CorruptedRequestsNeverHarmTheWorker) {
  const std::string valid = SerializeText(std::string(kPrologue) + R"(
    commands { add_function {
      signature { name: "f" input_arg { name: "x" type_attr: "T" } output_arg { name: "y" type_attr: "T" number_attr: "N" }
                  attr { name: "T" type: "type" } attr { name: "N" type: "int" default_value { i: 1 } } }
      node_def { name: "c" op: "Const" attr { key: "dtype" value { placeholder: "T" } }
                 attr { key: "value" value { tensor { dtype: DT_INT32 tensor_shape { dim { size: 2 } } int_val: 3 } } } }
      node_def { name: "n" op: "Fill" input: "c:output:0" input: "x" device: "/cpu:0" }
      ret { key: "y" value: "n:output" } } }
    commands { upload { handle: 5 tensor { dtype: DT_STRING shape: 2 byte_size: 5 content: "\1\2abc" } } }
    commands { define_op { id: 2 name: "f" input_types: DT_INT32 } } commands { set_tracing: true }
    commands { execute { op: 2 inputs: 1 first_output: 2 num_outputs: 1 reply: true } }
    commands { read: 2 } commands { read: 5 } commands { take_trace {} })",
                                          v1::Request());
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string request = valid;
    for (int flips = 1 + round % 3; flips > 0; --flips)
      request[random() % request.size()] ^= static_cast<char>(1 << random() % 8);
    RawClient client(worker_);
    client.SendText(kOpen);
    client.SendSerialized(request).IgnoreError();
    const Status ending = client.End();
    ASSERT_FALSE(absl::IsUnavailable(ending)) << "round " << round;
    ASSERT_FALSE(absl::IsInternal(ending)) << ending;
    accepted += ending.ok() ? 1 : 0;
  }
  EXPECT_GT(accepted, 100) << "most of the requests should get past the parser";
}

}  // namespace
}  // namespace eagerd::testing
