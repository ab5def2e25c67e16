// Health and reflection. Health's messages are spelt in bytes, so that they check our schema.
#include <google/protobuf/descriptor.pb.h>

#include <csignal>
#include <list>
#include <set>

#include "eagerd/grpc/reflection.pb.h"
#include "server/monitoring/methods.h"
#include "tests/operation/fixture.h"
#include "tests/support/listener.h"

namespace eagerd::testing {
namespace {

using ::grpc::reflection::v1::ServerReflectionRequest;
using ::grpc::reflection::v1::ServerReflectionResponse;

constexpr char kServing[] = "\x08\x01";
constexpr char kNotServing[] = "\x08\x02";
constexpr char kServiceUnknown[] = "\x08\x03";

std::string HealthRequest(const std::string& service) {
  return Cat("\x0A", std::string(1, static_cast<char>(service.size())), service);
}

std::string NextBytes(Call& call) {
  tf::Empty unknown_fields;
  EXPECT_EQ(call.stream().Receive(unknown_fields), OkStatus());
  return unknown_fields.SerializeAsString();
}

TEST(Health, AnswersForTheWorkerAndForEachOfItsServices) {
  const WorkerProcess worker;
  for (const char* service : {"", "eagerd.v1.Worker", "tensorflow.eager.EagerService"}) {
    Call check(ChannelTo(worker), "/grpc.health.v1.Health/Check", HealthRequest(service));
    EXPECT_EQ(NextBytes(check), kServing) << service;
  }
  EXPECT_THAT(Call(ChannelTo(worker), kHealthCheckMethod, HealthRequest("cheese")).Wait(),
              HasError(TF_NOT_FOUND, "cheese"));
  EXPECT_THAT(Call(ChannelTo(worker), kHealthCheckMethod, "\xFF").Wait(),
              HasError(TF_DATA_LOSS, "HealthCheckRequest"));
  Call watch(ChannelTo(worker), kHealthWatchMethod, HealthRequest("cheese"));
  EXPECT_EQ(NextBytes(watch), kServiceUnknown);
}

TEST(Health, AWatcherHearsOfTheDrain) {
  WorkerProcess worker({"--drain-timeout=600"});
  const Context context = Connect(worker);
  Call watch(ChannelTo(worker), "/grpc.health.v1.Health/Watch", "");
  EXPECT_EQ(NextBytes(watch), kServing);
  worker.process().Signal(SIGTERM);
  EXPECT_EQ(NextBytes(watch), kNotServing);
  EXPECT_THAT(Eagerd({"health", worker.address()}), Pair(1, HasSubstr("NOT_SERVING\n")));
}

TEST(Health, WatchersAreLimitedAndGiveTheirPlacesBack) {
  const WorkerProcess worker;
  const auto channel = ChannelTo(worker);
  std::list<Call> watchers;
  for (int i = 0; i < 64; ++i)
    ASSERT_EQ(NextBytes(watchers.emplace_back(channel, kHealthWatchMethod, "")), kServing);
  EXPECT_THAT(Call(channel, kHealthWatchMethod, "").Wait(), HasError(TF_RESOURCE_EXHAUSTED, "64"));
  EXPECT_THAT(Eagerd({"health", worker.address()}), Pair(0, "SERVING\n"));
  watchers.pop_back();
  EXPECT_TRUE(Eventually([&] {
    tf::Empty response;
    return Call(channel, kHealthWatchMethod, "").stream().Receive(response).ok();
  }));
}

TEST(HealthCommand, FindsTheWorkerByItsOwnVariable) {
  const WorkerProcess worker;
  const std::string port = worker.address().substr(worker.address().rfind(':'));
  for (const char* host : {"127.0.0.1", "0.0.0.0", "[::]"}) {
    EXPECT_THAT(Eagerd({"health"}, {Cat("EAGERD_LISTEN=", host, port)}), Pair(0, "SERVING\n"));
  }
  EXPECT_THAT(Eagerd({"health"}, {"EAGERD_LISTEN=cheese"}), Pair(1, HasSubstr("EAGERD_LISTEN")));
}

TEST(HealthCommand, NamesAClosedPortAndASilentOne) {
  const std::string closed = Listener().address();
  // Were it to keep trying, the test would run out of time.
  EXPECT_THAT(Eagerd({"health", closed}, {"EAGERD_CONNECT_TIMEOUT=100000"}),
              Pair(1, HasSubstr(closed)));
  const Listener silent;
  EXPECT_THAT(Eagerd({"health", silent.address()}, {"EAGERD_CONNECT_TIMEOUT=0.2"}),
              Pair(1, HasSubstr(silent.address() + ": no answer within 200ms")));
}

class Reflection : public ::testing::TestWithParam<const char*> {
 protected:
  ServerReflectionResponse Ask(const std::string& request) {
    EXPECT_EQ(stream_.SendSerialized(SerializeText(request, ServerReflectionRequest())),
              OkStatus());
    ServerReflectionResponse response;
    EXPECT_EQ(stream_.Receive(response), OkStatus());
    return response;
  }

  // As a tool would, from one response alone.
  static const google::protobuf::FileDescriptor* Build(const ServerReflectionResponse& response,
                                                       const std::string& name,
                                                       google::protobuf::DescriptorPool& pool) {
    for (const std::string& bytes : response.file_descriptor_response().file_descriptor_proto()) {
      google::protobuf::FileDescriptorProto file;
      if (!file.ParseFromString(bytes) || (!name.empty() && file.name() != name)) continue;
      for (const std::string& dependency : file.dependency()) Build(response, dependency, pool);
      return pool.BuildFile(file);
    }
    return nullptr;
  }

  WorkerProcess worker_;
  ClientStream stream_{ChannelTo(worker_), GetParam()};
};

TEST_P(Reflection, DescribesEachServiceAndTheWorkerHasEachMethod) {
  std::set<std::string> methods;
  const ServerReflectionResponse list = Ask("list_services: ''");
  for (const auto& listed : list.list_services_response().service()) {
    google::protobuf::DescriptorPool pool;
    ASSERT_NE(Build(Ask(Cat("file_containing_symbol: '", listed.name(), "'")), "", pool), nullptr);
    const auto* service = pool.FindServiceByName(listed.name());
    ASSERT_NE(service, nullptr) << listed.name();
    for (int i = 0; i < service->method_count(); ++i)
      methods.insert(Cat("/", listed.name(), "/", service->method(i)->name()));
  }
  for (const std::string& method : methods) {
    EXPECT_THAT(Call(ChannelTo(worker_), method.c_str(), "\xFF").Wait(),
                HasError(TF_DATA_LOSS, "no valid"))
        << method;
  }
  EXPECT_THAT(methods,
              ::testing::IsSupersetOf<const char*>(
                  {kDescribeMethod,         kSessionMethod,       kCancelMethod,
                   kTransferMethod,         kEnqueueMethod,       kRunComponentFunctionMethod,
                   kRecvTensorMethod,       kGetStatusMethod,     kCreateContextMethod,
                   kUpdateContextMethod,    kKeepAliveMethod,     kCloseContextMethod,
                   kStreamingEnqueueMethod, kWaitQueueDoneMethod, kHealthCheckMethod,
                   kHealthWatchMethod,      kReflectionMethod,    kOlderReflectionMethod,
                   kWorkerStatusMethod,     kResumeMethod,        kHeartbeatMethod,
                   kReportExitMethod}));
}

TEST_P(Reflection, AnswersABadQuestionAndGoesOn) {
  for (const char* request : {"file_by_filename: 'cheese'", "file_containing_symbol: 'cheese'",
                              "all_extension_numbers_of_type: 'cheese'",
                              "file_containing_extension { extension_number: 1 }"}) {
    EXPECT_EQ(Ask(request).error_response().error_code(), TF_NOT_FOUND) << request;
  }
  EXPECT_EQ(Ask("").error_response().error_code(), TF_INVALID_ARGUMENT);
  const ServerReflectionResponse response = Ask("file_by_filename: 'eagerd/v1/worker.proto'");
  EXPECT_EQ(response.original_request().file_by_filename(), "eagerd/v1/worker.proto");
  google::protobuf::DescriptorPool pool;
  ASSERT_NE(Build(response, "", pool), nullptr);
  EXPECT_NE(pool.FindMessageTypeByName("eagerd.v1.WorkerInfo"), nullptr);
}

INSTANTIATE_TEST_SUITE_P(BothVersions, Reflection,
                         ::testing::Values(kReflectionMethod, kOlderReflectionMethod));

}  // namespace
}  // namespace eagerd::testing
