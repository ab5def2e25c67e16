// A worker that hosts a plugin: its flags, its children, its limits and what it reports.
#include <csignal>
#include <filesystem>
#include <fstream>
#include <numeric>

#include "absl/strings/str_split.h"
#include "tests/access/authority.h"
#include "tests/faults/cutting_proxy.h"
#include "tests/operation/scrape.h"
#include "tests/pjrt/fixture.h"
#include "tests/server/fixture.h"

namespace eagerd::testing {
namespace {

using enum absl::StatusCode;
using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

std::string ProcFile(pid_t pid, const char* name) {
  std::ifstream file(Cat("/proc/", pid, "/", name));
  return {std::istreambuf_iterator<char>(file), {}};
}

Values Counting(size_t size) {
  Values values(size);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

TEST(PjrtFlagsTest, FaultsShowAtTheStart) {
  for (const auto& [flags, words] : std::vector<std::pair<Strings, std::string>>{
           {{"serve", "--listen=127.0.0.1:0", "--pjrt-plugin=/absent"}, "/absent is no file"},
           {WithXla({"serve", "--listen=127.0.0.1:0", "--pjrt-option=x"}), "not NAME=VALUE"}}) {
    const auto [status, output] = Eagerd(flags);
    EXPECT_NE(status, 0);
    EXPECT_THAT(output, HasSubstr(words));
  }
}

TEST(PjrtFlagsTest, APluginThatCannotStartFailsOnlyItsClient) {
  const auto expect = [](const Strings& flags, absl::StatusCode code, const char* words) {
    WorkerProcess worker(flags);
    ExpectError(PjrtClient::TryCreate(worker.address()), code, words);
    EXPECT_TRUE(Computes(worker.address()));
    EXPECT_THAT(HostsOf(worker), ElementsAre());
  };
  expect({}, kFailedPrecondition, "pip install xla-cpu-pjrt");
  expect({"--pjrt-plugin", "/proc/version"}, kFailedPrecondition, "cannot start its PJRT plugin");
  // With no plugin to wrap, it ends its process.
  expect({"--pjrt-plugin", DISGUISED_PLUGIN}, kAborted, "exited with status 7");
}

TEST(PjrtHostTest, ItHasTheDaemonsGpusButNoneOfItsSecretsFilesOrLibraries) {
  WorkerProcess worker(WithXla(), {"CUDA_VISIBLE_DEVICES=3", "XLA_FLAGS=", "EAGERD_TOKEN=secret",
                                   "SOME_API_KEY=secret"});
  const PjrtClient client(worker.address());
  const pid_t host = HostsOf(worker).at(0);
  const Strings variables = absl::StrSplit(ProcFile(host, "environ"), '\0');
  EXPECT_THAT(variables, Contains("CUDA_VISIBLE_DEVICES=3"));
  EXPECT_THAT(variables, Contains("XLA_FLAGS="));
  EXPECT_THAT(variables, Not(Contains(HasSubstr("secret"))));
  Strings files;
  for (const auto& file : std::filesystem::directory_iterator(Cat("/proc/", host, "/fd")))
    files.push_back(file.path().filename());
  EXPECT_THAT(files, ElementsAre("0", "1", "2", "3"));
  EXPECT_THAT(ProcFile(host, "maps"), HasSubstr("xla_cpu_pjrt.so"));
  EXPECT_THAT(ProcFile(host, "maps"), Not(ContainsRegex("libgrpc|libprotobuf")));
}

TEST(PjrtHostTest, ItOutlastsADrainAndEndsWithTheDaemon) {
  WorkerProcess worker(WithXla({"--drain-timeout", "60"}));
  PjrtClient client(worker.address());
  const pid_t host = HostsOf(worker).at(0);
  kill(host, SIGTERM);  // As a service manager sends it to both.
  worker.process().Signal(SIGTERM);
  EXPECT_THAT(Get(client.Put({1, 2})).value(), ElementsAre(1, 2));
  c::Buffer* const never =
      client.Run(client.Compile(kEndless).value(), {client.Put({1, 2})}).value();
  worker.process().Signal(SIGINT);
  EXPECT_FALSE(Get(never).ok());
  ExpectCleanStop(worker.process());
  EXPECT_FALSE(std::filesystem::exists(Cat("/proc/", host)));
}

TEST(PjrtHostTest, ACrashGivesBackItsMemory) {
  WorkerProcess worker(WithXla());
  PjrtClient client(worker.address());
  c::Buffer* const buffer = client.Put(Counting(1 << 20));
  ASSERT_EQ(Await(Call(c::Buffer_ReadyEvent{.buffer = buffer}).event), OkStatus());
  EXPECT_EQ(MemoryInUse(worker), 4 << 20);
  kill(HostsOf(worker).at(0), SIGKILL);
  ExpectError(Get(buffer).status(), kAborted, "was killed");
  EXPECT_TRUE(Eventually([&] { return MemoryInUse(worker) == 0; }));
}

TEST(PjrtHostTest, ACudaPluginGetsTypedOptionsAndIsReportedAndLimited) {
  WorkerProcess worker({"--pjrt-plugin", DISGUISED_PLUGIN, "--pjrt-option", "a=1,b=0.5,c=bfc",
                        "--gpu-memory-limit-per-identity", "1000"},
                       {"PJRT_TEST_INNER=" + XlaPlugin()});
  PjrtClient client(worker.address());
  const auto version = Call(c::Client_PlatformVersion{.client = client.get()});
  EXPECT_THAT(std::string(version.platform_version, version.platform_version_size),
              ContainsRegex("^eagerd .* on cuda 12090$"));
  const auto kind = Call(c::DeviceDescription_Kind{
      .device_description =
          Call(c::Device_GetDescription{.device = client.device(0)}).device_description});
  EXPECT_EQ(std::string(kind.device_kind, kind.device_kind_size),
            "a:int b:float c:string preallocate:false ");
  const auto stats = Call(c::Device_MemoryStats{.device = client.device(0)});
  EXPECT_EQ(stats.bytes_in_use, 123);
  EXPECT_EQ(stats.figures[3].value, 456);
  EXPECT_TRUE(stats.figures[3].is_set);
  EXPECT_FALSE(stats.figures[0].is_set);
  EXPECT_EQ(Get(client.Put(Counting(200))).status(), OkStatus());
  ExpectError(Get(client.Put(Counting(200))).status(), kResourceExhausted, "GPU:0");
  EXPECT_EQ(Get(client.Put(Counting(200), 1)).status(), OkStatus());
}

TEST(PjrtLimitsTest, EachFailsWhatPassesItAndLiftsAgain) {
  WorkerProcess worker(WithXla({"--max-sessions", "1", "--max-handles", "3", "--max-function-bytes",
                                "50000", "--cpu-memory-limit-per-identity", "3MiB"}));
  PjrtClient client(worker.address());
  ExpectError(PjrtClient::TryCreate(worker.address()), kResourceExhausted, "--max-sessions");
  ExpectError(client.Compile(kAdd + std::string(50'000, ' ')).status(), kResourceExhausted,
              "--max-function-bytes");
  c::LoadedExecutable* const add = client.Compile(kAdd).value();
  c::Buffer* const large = client.Put(Counting(1 << 20));
  ExpectError(Get(large).status(), kResourceExhausted, "--cpu-memory-limit-per-identity");
  c::Buffer* const x = client.Put({1, 2});
  ExpectError(Get(client.Put({3, 4})).status(), kResourceExhausted, "--max-handles");
  Call(c::Buffer_Delete{.buffer = large});
  // The result takes the donated buffer's handle.
  EXPECT_THAT(Get(client.Run(add, {client.Put({5, 6}), x}).value()).value(), ElementsAre(6, 8));
}

TEST(PjrtReportTest, StatusAndMetricsShowTheSession) {
  WorkerProcess worker(WithXla({"--metrics-listen", "127.0.0.1:0"}));
  PjrtClient client(worker.address());
  c::Buffer* const sum =
      client.Run(client.Compile(kAdd).value(), {client.Put({1, 2}), client.Put({3, 4})}).value();
  ASSERT_EQ(Await(Call(c::Buffer_ReadyEvent{.buffer = sum}).event), OkStatus());
  EXPECT_THAT(Eagerd({"status", worker.address()}).second,
              ContainsRegex(" pjrt +[^ ]+ +[^ ]+ +3 +16 B +2 +0 "));
  Samples samples = Scrape(worker);
  EXPECT_EQ(samples[R"(eagerd_sessions{protocol="pjrt"})"], 1);
  EXPECT_EQ(samples[R"x(eagerd_ops_total{op="(XLA program)"})x"], 1);
  EXPECT_EQ(samples[R"x(eagerd_ops_total{op="(XLA compilation)"})x"], 1);
}

TEST(PjrtConnectionTest, ItNeedsTheWorkersCredentials) {
  Authority authority;
  const KeyPair pair = authority.IssueForLoopback("worker");
  const TempFolder folder;
  const std::string tokens = folder.Write("tokens", "alice secret-of-alice-0123456789\n");
  const WorkerProcess worker(
      WithXla({"--tls-cert", pair.cert, "--tls-key", pair.key, "--token-file", tokens}));
  const ScopedEnvironment trust("EAGERD_TLS_CA", authority.ca().c_str());
  ExpectError(PjrtClient::TryCreate(worker.address()), kUnauthenticated, "token");
  const ScopedEnvironment token("EAGERD_TOKEN", "secret-of-alice-0123456789");
  PjrtClient client(worker.address());
  EXPECT_THAT(Get(client.Put({1, 2})).value(), ElementsAre(1, 2));
}

TEST(PjrtConnectionTest, ItGoesOnThroughCuts) {
  WorkerProcess worker(WithXla());
  CuttingProxy proxy(worker.address());
  PjrtClient client(proxy.address());
  c::LoadedExecutable* const add = client.Compile(kAdd).value();
  proxy.CutAtRandom(60);
  c::Buffer* sum = client.Put({0, 0});
  const Values large = Counting(1'200'000);
  for (int i = 1; i <= 200; ++i) {
    sum = client.Run(add, {sum, client.Put({1, 2})}).value();
    if (i % 10 == 0) {
      ASSERT_THAT(Get(sum).value(), ElementsAre(i, 2 * i));
    }
    if (i % 100 == 0) {
      ASSERT_TRUE(Get(client.Put(large)).value() == large);
    }
  }
  EXPECT_THAT(worker.process().Output(), HasSubstr("resumed"));
}

TEST(PjrtConnectionTest, AUnixSocketSharesMemory) {
  const TempFolder folder;
  WorkerProcess worker(WithXla(
      {"--listen", "unix:" + folder.path() + "/socket", "--metrics-listen", "127.0.0.1:0"}));
  PjrtClient client(worker.address());
  const Values large = Counting(1 << 20);
  EXPECT_TRUE(Get(client.Put(large)).value() == large);
  EXPECT_GT(Scrape(worker)[R"(eagerd_received_bytes_total{transport="shared_memory"})"], 0);
}

}  // namespace
}  // namespace eagerd::testing
