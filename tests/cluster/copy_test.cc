// Tensors on their way from one worker to another.
#include <csignal>
#include <deque>
#include <numeric>

#include "tests/cluster/fixture.h"
#include "tests/cluster/proxy.h"

namespace eagerd::testing {
namespace {

using ::testing::ElementsAre;

constexpr int kManyFloats = 3'000'001;  // Several chunks, and a part of one.
constexpr size_t kManyBytes = kManyFloats * sizeof(float);

Handle ManyOnes(TFE_Context* context, int task) {
  return Op(context, "Fill", {Ints({1}, {kManyFloats}), Scalar(1)}).On(Cpu(task)).Run();
}

std::vector<float> SumOn(TFE_Context* context, int task, const Handle& x) {
  return Read(Op(context, "Sum", {x, Ints({}, {0})}).On(Cpu(task)).Run());
}

// The workers of a context, each behind a proxy.
class Watched {
 public:
  explicit Watched(const Strings& workers) {
    for (const std::string& worker : workers)
      addresses_.push_back(proxies_.emplace_back(worker).address());
  }
  const Strings& addresses() const { return addresses_; }
  size_t client_bytes() const { return Total(&Proxy::own_bytes); }
  size_t peer_bytes() const { return Total(&Proxy::other_bytes); }

 private:
  size_t Total(size_t (Proxy::*count)() const) const {
    size_t total = 0;
    for (const Proxy& proxy : proxies_) total += (proxy.*count)();
    return total;
  }

  std::deque<Proxy> proxies_;
  Strings addresses_;
};

using Copy = AnyCluster;
INSTANTIATE_TEST_SUITE_P(, Copy, ::testing::ValuesIn(AnyCluster::Layouts()),
                         ::testing::PrintToStringParamName());

TEST_P(Copy, BypassesTheClientAndHappensOnce) {
  const Watched watched(addresses_);
  const Context context = NewContext({.workers = watched.addresses(), .async = GetParam().async});
  const Handle ones = ManyOnes(context.get(), 0);
  EXPECT_THAT(SumOn(context.get(), 1, ones), ElementsAre(kManyFloats));
  EXPECT_THAT(SumOn(context.get(), 1, ones), ElementsAre(kManyFloats));
  const Handle round_trip = CopyTo(context.get(), CopyTo(context.get(), ones, Cpu(2)), Cpu(0));
  EXPECT_THAT(SumOn(context.get(), 0, round_trip), ElementsAre(kManyFloats));
  EXPECT_LT(watched.client_bytes(), kManyBytes / 10);
  EXPECT_EQ(watched.peer_bytes() / kManyBytes, 3);
}

TEST_P(Copy, IsLeftOutForAFunctionThatUsesATensorWhereItLies) {
  const Watched watched(addresses_);
  const Context context = NewContext({.workers = watched.addresses(), .async = GetParam().async});
  FunctionText("half_square_sum")
      .Arg("x", "FLOAT")
      .Node("y", "L2Loss", {"x"})
      .On(Cpu(1))
      .Result("FLOAT", "y:output:0")
      .AddTo(context.get());
  EXPECT_THAT(Read(Op(context.get(), "half_square_sum", {ManyOnes(context.get(), 1)}).Run()),
              ElementsAre(kManyFloats / 2.0));
  EXPECT_LT(watched.client_bytes() + watched.peer_bytes(), kManyBytes / 10);
}

TEST_P(Copy, KeepsEveryKindOfValue) {
  const auto tour = [&](Handle x) {
    for (const int task : {0, 1, 2, 0, 2, 1}) x = CopyTo(context_, x, Cpu(task));
    return x;
  };
  std::vector<int32_t> many(700'001);
  std::iota(many.begin(), many.end(), -5);
  EXPECT_EQ(Read<int32_t>(tour(Ints({700'001}, many))), many);
  const Strings strings = {"", std::string("a\0b", 3), std::string(2 << 20, 'c')};
  EXPECT_EQ(ReadStrings(tour(StringsHandle({3}, strings))), strings);
  EXPECT_THAT(Read(tour(Scalar(7))), ElementsAre(7));
  Op unwrap(context_, "OptionalGetValue",
            {tour(Op(context_, "OptionalFromValue").InputList({Scalar(8)}).Run())});
  const int64_t* no_dims = nullptr;
  const int rank = 0;
  TFE_OpSetAttrShapeList(unwrap.get(), "output_shapes", &no_dims, &rank, 1, CStatus());
  EXPECT_THAT(Read(unwrap.Types("output_types", {TF_FLOAT}).Run()), ElementsAre(8));
  const HostTensor empty = Resolve(tour(Floats({3, 0}, {})));
  EXPECT_EQ(TF_NumDims(empty.get()), 2);
  EXPECT_EQ(TF_Dim(empty.get(), 0), 3);
}

TEST_P(Copy, WaitsForWhatIsQueuedAndOutlivesItsContext) {
  Delay(1);
  Handle copy = CopyTo(context_, On(context_, 0, Scalar(4)), Cpu(1));
  Delay(2);
  copy = CopyTo(context_, copy, Cpu(2));
  owner_.reset();
  EXPECT_THAT(Read(copy), ElementsAre(4));
}

TEST_P(Copy, PassesAnErrorOn) {
  const Context context = NewContext({.workers = addresses_, .async = true});
  const Handle failed =
      Op(context.get(), "GatherV2",
         {Floats({2}, {1, 2}), On(context.get(), 0, Ints({}, {9})), Ints({}, {0})})
          .Run();
  std::vector<Handle> outputs = {failed};
  CStatus status;
  for (int task = 1; task < 3 && status.code() == TF_OK; ++task)
    status = Op(context.get(), "Neg", {outputs.back()}).On(Cpu(task)).Try(&outputs);
  if (status.code() == TF_OK) status = TryResolve(outputs.back());
  EXPECT_THAT(status, FailsWith(TF_INVALID_ARGUMENT, "9"));
  EXPECT_THAT(Read(On(context.get(), 2, On(context.get(), 0, Scalar(1)))), ElementsAre(1));
}

using CopyBetweenDaemons = ThreeDaemons;

TEST_F(CopyBetweenDaemons, DoesNotMakeTheClientWait) {
  TFE_Context* context = Connect(2);
  const Handle x = On(context, 0, Scalar(3));
  for (const auto& worker : workers_) worker->process().Signal(SIGSTOP);
  const Handle y = On(context, 0, On(context, 1, x));
  for (const auto& worker : workers_) worker->process().Signal(SIGCONT);
  EXPECT_THAT(Read(y), ElementsAre(3));
}

TEST_F(CopyBetweenDaemons, HasNoSizeLimit) {
  TFE_Context* context = Connect(2);
  const uint8_t seven = 7;
  const Handle huge =
      Op(context, "Fill", {Ints({2}, {2049, 1 << 20}), FromBytes(TF_UINT8, {}, &seven, 1)}).Run();
  const Handle corner =
      Op(context, "Slice", {huge, Ints({2}, {2048, (1 << 20) - 2}), Ints({2}, {1, 2})})
          .On(Cpu(1))
          .Run();
  EXPECT_THAT(Read<uint8_t>(corner), ElementsAre(7, 7));
}

TEST_F(CopyBetweenDaemons, ThatDoesNotFitFailsAloneAndLeavesNothingBehind) {
  WorkerProcess small({"--cpu-memory-limit=8MiB"});
  const Context context = NewContext({.workers = {workers_[0]->address(), small.address()}});
  EXPECT_THAT(TryResolve(CopyTo(context.get(), ManyOnes(context.get(), 0), Cpu(1))),
              FailsWith(TF_RESOURCE_EXHAUSTED, "memory"));
  EXPECT_THAT(Read(On(context.get(), 1, On(context.get(), 0, Scalar(2)))), ElementsAre(2));
  EXPECT_TRUE(Eventually([&] { return MemoryInUse(*workers_[0]) + MemoryInUse(small) == 0; }));
}

TEST_F(CopyBetweenDaemons, ToALostWorkerLeavesNothingBehind) {
  TFE_Context* context = Connect(2);
  Kill(*workers_[1]);
  EXPECT_THAT(Wait(context), FailsWith(TF_UNAVAILABLE, workers_[1]->address()));
  const CStatus status;
  Own(TFE_TensorHandleCopyToDevice(ManyOnes(context, 0).get(), context, Cpu(1).c_str(), status));
  EXPECT_THAT(status, FailsWith(TF_UNAVAILABLE, workers_[1]->address()));
  EXPECT_THAT(Read(On(context, 0, Scalar(2))), ElementsAre(2));
  EXPECT_LT(MemoryInUse(*workers_[0]), kManyBytes);
}

TEST_F(CopyBetweenDaemons, OfTwoContextsPassesThroughTheClient) {
  const Context other = NewContext({.workers = FirstAddresses(2)});
  const Handle foreign = On(other.get(), 0, Scalar(5));
  TFE_Context* context = Connect(2);
  EXPECT_THAT(Read(On(context, 0, foreign)), ElementsAre(5));
  EXPECT_THAT(Read(On(context, 1, foreign)), ElementsAre(5));
}

TEST_F(CopyBetweenDaemons, PassesThroughTheClientIfTheSourcesAddressMeansNothingToTheTarget) {
  workers_[0] = std::make_unique<WorkerProcess>(Strings{"--allow-peer=0.0.0.0:*"});
  const Watched watched(FirstAddresses(2));
  Strings addresses = watched.addresses();
  addresses[1].replace(0, addresses[1].find(':'), "0.0.0.0");  // It stands for another machine.
  const Context context = NewContext({.workers = addresses});
  EXPECT_THAT(SumOn(context.get(), 0, ManyOnes(context.get(), 1)), ElementsAre(kManyFloats));
  EXPECT_THAT(SumOn(context.get(), 1, ManyOnes(context.get(), 0)), ElementsAre(kManyFloats));
  EXPECT_EQ(watched.peer_bytes() / kManyBytes, 1);
  EXPECT_EQ(watched.client_bytes() / kManyBytes, 2);
}

// The start of task 1's Open. A daemon that is asked for version 127 refuses as an older one would.
std::string OpenAt(char version) {
  return std::string{'\x08', version} + "\x12\x0A\x0A\x06worker\x10\x01";
}

TEST_F(CopyBetweenDaemons, GoesStraightToOneThatSpeaksVersion2) {
  const Proxy older(workers_[1]->address(), {OpenAt(4), OpenAt(3)}, OpenAt(127));
  const Context context = NewContext({.workers = {workers_[0]->address(), older.address()}});
  EXPECT_THAT(SumOn(context.get(), 1, ManyOnes(context.get(), 0)), ElementsAre(kManyFloats));
  EXPECT_EQ(older.own_bytes() / kManyBytes, 0);
}

TEST_F(CopyBetweenDaemons, PassesThroughTheClientIfOneSpeaksVersion1) {
  const Proxy older(workers_[1]->address(), {OpenAt(4), OpenAt(3), OpenAt(2)}, OpenAt(127));
  const Context context =
      NewContext({.workers = {workers_[0]->address(), older.address(), workers_[2]->address()}});
  EXPECT_THAT(SumOn(context.get(), 1, ManyOnes(context.get(), 0)), ElementsAre(kManyFloats));
  EXPECT_THAT(SumOn(context.get(), 2, ManyOnes(context.get(), 1)), ElementsAre(kManyFloats));
  EXPECT_EQ(older.own_bytes() / kManyBytes, 2);
  EXPECT_EQ(older.other_bytes(), 0);
}

TEST_F(CopyBetweenDaemons, OneThatSpeaksNoVersionOfOursIsNamedWithBothVersions) {
  const Proxy alien(workers_[1]->address(), {OpenAt(4), OpenAt(3), OpenAt(2), OpenAt(1)},
                    OpenAt(127));
  const std::string def = ServerDefFor({workers_[0]->address(), alien.address()});
  const CStatus status;
  TFE_ContextSetServerDef(NewContext({}).get(), 600, def.data(), def.size(), status);
  EXPECT_THAT(status, FailsWith(TF_FAILED_PRECONDITION, alien.address()));
  EXPECT_THAT(status.message(),
              ::testing::HasSubstr("speaks protocol versions 1 to 4, and eagerd"));
  EXPECT_THAT(status.message(),
              ::testing::HasSubstr("version 127, and this worker versions 1 to 4"));
}

}  // namespace
}  // namespace eagerd::testing
