// What callers other than JAX may do with the PJRT functions.
#include <csignal>
#include <future>

#include "runtime/core/version.h"
#include "tests/pjrt/fixture.h"

namespace eagerd::testing {
namespace {

using enum absl::StatusCode;
using ::testing::ElementsAre;

class PjrtApiTest : public ::testing::Test {
 protected:
  WorkerProcess worker_{WithXla()};
  PjrtClient client_{worker_.address()};
};

c::Event* ReadyEventOf(c::Buffer* buffer) {
  return Call(c::Buffer_ReadyEvent{.buffer = buffer}).event;
}

// Takes the event.
void OnReady(c::Event* event, std::function<void(const Status&)> action) {
  const auto callback = [](c::Error* error, void* argument) {
    const std::unique_ptr<decltype(action)> owned(static_cast<decltype(action)*>(argument));
    (*owned)(TakeError(error));
  };
  Call(c::Event_OnReady{
      .event = event, .callback = callback, .user_arg = new auto(std::move(action))});
  Call(c::Event_Destroy{.event = event});
}

TEST(PjrtTableTest, EveryFunctionRefusesAStructThatIsTooSmall) {
  // The first two return nothing, so they cannot tell.
  for (size_t i = 2; i < c::kFunctions.size(); ++i) {
    const auto& [name, size] = c::kFunctions[i];
    std::array<size_t, 64> arguments = {size - 1};
    ExpectError(
        Invoke(static_cast<c::Function>(i), &arguments), kInvalidArgument,
        Cat(name, "_Args has struct_size ", size - 1, ", and eagerd needs at least ", size));
    ExpectError(Invoke(static_cast<c::Function>(i), nullptr), kInvalidArgument, name);
  }
}

TEST(PjrtTableTest, NullObjectsAreErrorsButMayBeDestroyed) {
  for (size_t i = 2; i < c::kFunctions.size(); ++i) {
    const std::string name = c::kFunctions[i].name;
    if (name == "PJRT_Client_Create") continue;
    std::array<size_t, 64> arguments = {sizeof(arguments)};
    const Status status = Invoke(static_cast<c::Function>(i), &arguments);
    if (absl::IsUnimplemented(status)) {
      ExpectError(status, kUnimplemented, name + " is not supported");
    } else if (name.ends_with("_Destroy") || name.starts_with("PJRT_Plugin")) {
      EXPECT_EQ(status, OkStatus()) << name;
    } else {
      ExpectError(status, kInvalidArgument, name + " is NULL");
    }
  }
}

TEST_F(PjrtApiTest, ALargerStructIsAcceptedAndItsTailLeftAlone) {
  struct {
    c::Client_ProcessIndex known;
    int64_t newer = 77;
  } larger = {{sizeof(larger), nullptr, client_.get(), /*process_index=*/-1}};
  EXPECT_EQ(Invoke(c::Function::Client_ProcessIndex, &larger), OkStatus());
  EXPECT_EQ(larger.known.process_index, 0);
  EXPECT_EQ(larger.newer, 77);
}

TEST_F(PjrtApiTest, GettersAndDestructorsNeedNoWorker) {
  c::LoadedExecutable* const add = client_.Compile(kAdd).value();
  c::Buffer* const buffer = client_.Put({1, 2});
  const auto version = Call(c::Client_PlatformVersion{.client = client_.get()});
  ASSERT_EQ(Get(buffer).value(), (Values{1, 2}));
  worker_.process().Signal(SIGKILL);
  ExpectError(Get(buffer).status(), kUnavailable, worker_.address());

  EXPECT_EQ(std::string(version.platform_version, version.platform_version_size),
            "eagerd " EAGERD_VERSION " on cpu");
  const auto name = Call(c::Client_PlatformName{.client = client_.get()});
  EXPECT_EQ(std::string(name.platform_name, name.platform_name_size), "eagerd");
  EXPECT_EQ(Call(c::Buffer_Dimensions{.buffer = buffer}).dims[0], 2);
  EXPECT_EQ(Call(c::Buffer_OnDeviceSizeInBytes{.buffer = buffer}).on_device_size_in_bytes, 8);
  EXPECT_EQ(Call(c::Buffer_GetMemoryLayout{.buffer = buffer}).layout.tiled.minor_to_major_size, 1);
  EXPECT_EQ(Call(c::Buffer_Device{.buffer = buffer}).device, client_.device(0));
  c::Executable* const inner =
      Call(c::LoadedExecutable_GetExecutable{.loaded_executable = add}).executable;
  EXPECT_EQ(Call(c::Executable_NumReplicas{.executable = inner}).num_replicas, 1);
  EXPECT_EQ(Call(c::Executable_OutputElementTypes{.executable = inner}).output_types[0], kF32);
  EXPECT_EQ(Call(c::Executable_OutputDimensions{.executable = inner}).dims[0], 2);
  Call(c::Executable_Destroy{.executable = inner});
  Call(c::Buffer_Delete{.buffer = buffer});
  Call(c::LoadedExecutable_Delete{.executable = add});
}

TEST_F(PjrtApiTest, UploadsLaunchesAndReleasesWaitForNoReply) {
  c::LoadedExecutable* const add = client_.Compile(kAdd).value();
  worker_.process().Signal(SIGSTOP);
  c::Buffer* sum = client_.Put({0, 0});
  for (int i = 0; i < 50; ++i) {
    c::Buffer* const term = client_.Put({1, 2});
    sum = client_.Run(add, {sum, term}).value();
    Call(c::Buffer_Delete{.buffer = term});
  }
  c::Event* const ready = ReadyEventOf(sum);
  EXPECT_FALSE(Call(c::Event_IsReady{.event = ready}).is_ready);
  worker_.process().Signal(SIGCONT);
  EXPECT_EQ(Await(ready), OkStatus());
  EXPECT_THAT(Get(sum).value(), ElementsAre(50, 100));
}

TEST_F(PjrtApiTest, ADonationCanBeDeclined) {
  c::LoadedExecutable* const add = client_.Compile(kAdd).value();
  c::Buffer* const x = client_.Put({1, 2});
  const int64_t first = 0;
  const c::ExecuteOptions keep = {.struct_size = sizeof(keep),
                                  .non_donatable_input_indices = &first,
                                  .num_non_donatable_input_indices = 1};
  c::Buffer* const doubled = client_.Run(add, {x, x}, keep).value();
  EXPECT_THAT(Get(x).value(), ElementsAre(1, 2));
  EXPECT_THAT(Get(client_.Run(add, {x, doubled}).value()).value(), ElementsAre(3, 6));
  EXPECT_TRUE(Call(c::Buffer_IsDeleted{.buffer = x}).is_deleted);
  ExpectError(Get(x).status(), kInvalidArgument, "deleted or donated");
  ExpectError(Await(ReadyEventOf(x)), kInvalidArgument, "deleted or donated");
}

TEST_F(PjrtApiTest, ABadLaunchFailsAtOnceAndDonatesNothing) {
  c::LoadedExecutable* const add = client_.Compile(kAdd).value();
  c::Buffer* const x = client_.Put({1, 2});
  PjrtClient other(worker_.address());
  const auto expect = [&](const std::vector<c::Buffer*>& arguments, const char* words) {
    ExpectError(client_.Run(add, arguments).status(), kInvalidArgument, words);
  };
  expect({x}, "takes 2 arguments");
  expect({x, nullptr}, "NULL");
  expect({x, other.Put({1, 2})}, "another client's");
  expect({x, client_.Put({1, 2, 3})}, "must be f32[2]{0}, but is f32[3]{0}");
  expect({x, client_.Put({1, 2}, 1)}, "must lie on device 0");
  expect({x, x}, "same buffer");
  ExpectError(client_.Run(add, {x, x}, {.struct_size = 40}).status(), kInvalidArgument,
              "PJRT_ExecuteOptions has struct_size 40, and eagerd needs at least 80");
  ExpectError(
      client_.Run(add, {x, x}, {.struct_size = sizeof(c::ExecuteOptions), .num_send_ops = 1})
          .status(),
      kUnimplemented, "cannot call back");
  EXPECT_THAT(Get(x).value(), ElementsAre(1, 2));
}

TEST_F(PjrtApiTest, ABadUploadFailsAtOnce) {
  const auto expect = [&](int type, const std::vector<int64_t>& dims, const char* words) {
    ExpectError(Try(c::Client_BufferFromHostBuffer{.client = client_.get(),
                                                   .type = type,
                                                   .dims = dims.data(),
                                                   .num_dims = dims.size(),
                                                   .device = client_.device(0)})
                    .status(),
                kInvalidArgument, words);
  };
  expect(99, {}, "PJRT_Buffer_Type 99");
  expect(kF32, {-1}, "negative");
  expect(kF32, {0, INT64_MAX, 4}, "too large");
  expect(kF32, {2}, "has no data");
}

TEST_F(PjrtApiTest, AReadTakesTheLayoutThatIsAskedFor) {
  const Values rows = {1, 2, 3, 4, 5, 6};
  const std::array<int64_t, 2> dims = {2, 3};
  const std::array<int64_t, 2> by_columns = {0, 1};
  const auto put = Call(c::Client_BufferFromHostBuffer{.client = client_.get(),
                                                       .data = rows.data(),
                                                       .type = kF32,
                                                       .dims = dims.data(),
                                                       .num_dims = 2,
                                                       .device = client_.device(0)});
  c::MemoryLayout layout = {.type = c::MemoryLayout::kTiled};
  layout.tiled = {.minor_to_major = by_columns.data(), .minor_to_major_size = 2};
  Values columns(6);
  c::Buffer_ToHostBuffer read = {
      .src = put.buffer, .host_layout = &layout, .dst = columns.data(), .dst_size = 23};
  ExpectError(Try(read).status(), kInvalidArgument, "takes 24 bytes");
  read.dst_size = 24;
  c::Event* const done = Call(read).event;
  Call(c::Buffer_Destroy{.buffer = put.buffer});  // The read has begun, so it still ends well.
  EXPECT_EQ(Await(done), OkStatus());
  EXPECT_THAT(columns, ElementsAre(1, 4, 2, 5, 3, 6));
  Call(c::Event_Destroy{.event = put.done_with_host_buffer});
}

TEST_F(PjrtApiTest, ACallbackMayLaunchWaitAndDestroyTheClient) {
  c::LoadedExecutable* const add = client_.Compile(kAdd).value();
  worker_.process().Signal(SIGSTOP);  // So that the callback runs on the library's thread.
  c::Buffer* const x = client_.Put({1, 2});
  std::promise<Values> result;
  OnReady(ReadyEventOf(x), [&](const Status& status) {
    EXPECT_EQ(status, OkStatus());
    const Values sum = Get(client_.Run(add, {client_.Put({10, 20}), x}).value()).value();
    client_.Destroy();
    result.set_value(sum);
  });
  worker_.process().Signal(SIGCONT);
  EXPECT_THAT(result.get_future().get(), ElementsAre(11, 22));
}

TEST_F(PjrtApiTest, DestroyingTheClientEndsItsWorkAndFailsItsEvents) {
  c::Buffer* const x = client_.Put({1, 2});
  c::Buffer* const never = client_.Run(client_.Compile(kEndless).value(), {x}).value();
  Status heard;
  OnReady(ReadyEventOf(never), [&](const Status& status) { heard = status; });
  auto waiter = std::async(std::launch::async, Await, ReadyEventOf(never));
  client_.Destroy();
  ExpectError(heard, kCancelled, "has been destroyed");
  ExpectError(waiter.get(), kCancelled, "has been destroyed");
  ExpectError(Get(x).status(), kCancelled, "has been destroyed");
  EXPECT_TRUE(Eventually([&] { return HostsOf(worker_).empty(); }));
}

TEST_F(PjrtApiTest, ProgramsThatCannotRunThereFailToCompile) {
  EXPECT_FALSE(client_.Compile("cheese").ok());
  ExpectError(client_.Compile(kAdd, "\xff").status(), kInvalidArgument, "no CompileOptionsProto");
  ExpectError(client_
                  .Compile(R"(func.func @main(%x: tensor<2xf32>) -> !stablehlo.token {
                    %0 = stablehlo.create_token : !stablehlo.token
                    %1 = "stablehlo.outfeed"(%x, %0) {outfeed_config = ""}
                        : (tensor<2xf32>, !stablehlo.token) -> !stablehlo.token
                    return %1 : !stablehlo.token
                  })")
                  .status(),
              kUnimplemented, "'outfeed'");
  EXPECT_EQ(client_.Compile(kAdd).status(), OkStatus());
}

TEST(PjrtCreateTest, OptionsBelongToTheWorker) {
  const c::NamedValue option = {.name = "num_nodes", .name_size = 9};
  ExpectError(Try(c::Client_Create{.create_options = &option, .num_options = 1}).status(),
              kInvalidArgument, "'num_nodes'");
}

}  // namespace
}  // namespace eagerd::testing
