#include "tests/pjrt/fixture.h"

#include <filesystem>
#include <fstream>

extern "C" const eagerd::pjrt::c::Api* GetPjrtApi();

namespace eagerd::testing {

const char kAdd[] = R"(
  func.func @main(%a: tensor<2xf32> {tf.aliasing_output = 0 : i32}, %b: tensor<2xf32>)
      -> tensor<2xf32> {
    %sum = stablehlo.add %a, %b : tensor<2xf32>
    return %sum : tensor<2xf32>
  })";

const char kEndless[] = R"(
  func.func @main(%start: tensor<2xf32>) -> tensor<2xf32> {
    %end = stablehlo.while(%x = %start) : tensor<2xf32> cond {
      %slice = stablehlo.slice %x [0:1] : (tensor<2xf32>) -> tensor<1xf32>
      %first = stablehlo.reshape %slice : (tensor<1xf32>) -> tensor<f32>
      %two = stablehlo.constant dense<2.0> : tensor<f32>
      %goes_on = stablehlo.compare LT, %first, %two : (tensor<f32>, tensor<f32>) -> tensor<i1>
      stablehlo.return %goes_on : tensor<i1>
    } do {
      %next = stablehlo.cosine %x : tensor<2xf32>
      stablehlo.return %next : tensor<2xf32>
    }
    return %end : tensor<2xf32>
  })";

const c::Api& Api() { return *GetPjrtApi(); }

Status Invoke(c::Function function, void* arguments) {
  const auto index = static_cast<size_t>(function);
  const auto& layouts = *static_cast<c::LayoutsExtension*>(Api().extension_start);
  return TakeError((index < c::kCoreFunctions
                        ? Api().functions[index]
                        : layouts.functions[index - c::kCoreFunctions])(arguments));
}

Status TakeError(c::Error* error) {
  if (error == nullptr) return OkStatus();
  const c::Error_Message text = Call(c::Error_Message{.error = error});
  Status status(static_cast<absl::StatusCode>(Call(c::Error_GetCode{.error = error}).code),
                {text.message, text.message_size});
  Call(c::Error_Destroy{.error = error});
  return status;
}

Status Await(c::Event* event) {
  Status status = Try(c::Event_Await{.event = event}).status();
  Call(c::Event_Destroy{.event = event});
  return status;
}

void ExpectError(const Status& status, absl::StatusCode code, const std::string& words) {
  EXPECT_EQ(status.code(), code) << status;
  EXPECT_THAT(std::string(status.message()), ::testing::HasSubstr(words));
}

std::string XlaPlugin() {
  const char* path = std::getenv("EAGERD_TEST_XLA_PLUGIN");
  if (path == nullptr) throw std::runtime_error("EAGERD_TEST_XLA_PLUGIN must name xla_cpu_pjrt.so");
  return path;
}

Strings WithXla(Strings flags) {
  flags.insert(flags.end(), {"--pjrt-plugin", XlaPlugin(), "--pjrt-option", "cpu_device_count=2"});
  return flags;
}

std::vector<pid_t> HostsOf(WorkerProcess& worker) {
  std::vector<pid_t> hosts;
  const std::string parent = Cat("PPid:\t", worker.process().pid());
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    std::ifstream status(entry.path() / "status");
    for (std::string line; std::getline(status, line);) {
      if (line == parent) hosts.push_back(std::stoi(entry.path().filename()));
    }
  }
  return hosts;
}

Status PjrtClient::TryCreate(const std::string& address) {
  const ScopedEnvironment target("EAGERD_TARGET", address.c_str());
  EAGERD_ASSIGN_OR_RETURN(const auto created, Try(c::Client_Create{}));
  return Try(c::Client_Destroy{.client = created.client}).status();
}

PjrtClient::PjrtClient(const std::string& address) {
  const ScopedEnvironment target("EAGERD_TARGET", address.c_str());
  client_ = Call(c::Client_Create{}).client;
}

PjrtClient::~PjrtClient() {
  Destroy();
  for (c::Buffer* buffer : buffers_) Call(c::Buffer_Destroy{.buffer = buffer});
  for (c::LoadedExecutable* program : programs_)
    Call(c::LoadedExecutable_Destroy{.executable = program});
}

void PjrtClient::Destroy() { Call(c::Client_Destroy{.client = std::exchange(client_, nullptr)}); }

c::Device* PjrtClient::device(int index) const {
  return Call(c::Client_LookupDevice{.client = client_, .id = index}).device;
}

c::Buffer* PjrtClient::Put(const Values& values, int on_device) {
  const auto size = static_cast<int64_t>(values.size());
  const auto put = Call(c::Client_BufferFromHostBuffer{.client = client_,
                                                       .data = values.data(),
                                                       .type = kF32,
                                                       .dims = &size,
                                                       .num_dims = 1,
                                                       .device = device(on_device)});
  EXPECT_EQ(Await(put.done_with_host_buffer), OkStatus());
  return buffers_.emplace_back(put.buffer);
}

StatusOr<c::LoadedExecutable*> PjrtClient::Compile(const std::string& mlir,
                                                   const std::string& options) {
  const c::Program program = {sizeof(program), nullptr, const_cast<char*>(mlir.data()),
                              mlir.size(),     "mlir",  4};
  EAGERD_ASSIGN_OR_RETURN(const auto compiled,
                          Try(c::Client_Compile{.client = client_,
                                                .program = &program,
                                                .compile_options = options.data(),
                                                .compile_options_size = options.size()}));
  return programs_.emplace_back(compiled.executable);
}

StatusOr<c::Buffer*> PjrtClient::Run(c::LoadedExecutable* program,
                                     const std::vector<c::Buffer*>& arguments,
                                     const c::ExecuteOptions& options) {
  c::Buffer* const* const argument_list = arguments.data();
  c::Buffer* result = nullptr;
  c::Buffer** const output_list = &result;
  EAGERD_RETURN_IF_ERROR(Try(c::LoadedExecutable_Execute{.executable = program,
                                                         .options = &options,
                                                         .argument_lists = &argument_list,
                                                         .num_devices = 1,
                                                         .num_args = arguments.size(),
                                                         .output_lists = &output_list})
                             .status());
  return buffers_.emplace_back(result);
}

StatusOr<Values> Get(c::Buffer* buffer) {
  const size_t bytes = Call(c::Buffer_ToHostBuffer{.src = buffer}).dst_size;
  Values values(bytes / sizeof(float));
  EAGERD_ASSIGN_OR_RETURN(
      const auto read,
      Try(c::Buffer_ToHostBuffer{.src = buffer, .dst = values.data(), .dst_size = bytes}));
  EAGERD_RETURN_IF_ERROR(Await(read.event));
  return values;
}

}  // namespace eagerd::testing
