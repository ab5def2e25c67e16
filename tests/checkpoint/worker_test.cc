// Checkpoints on real workers: under concurrent saves, kills and limits, and from older releases.
#include <sys/resource.h>

#include <csignal>
#include <future>

#include "tests/checkpoint/client.h"

namespace eagerd::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

constexpr char kData[] = "model.data-00000-of-00001";

class Checkpoints : public ::testing::Test {
 protected:
  // Two tensors, all of whose elements are `value`.
  static std::vector<Handle> Version(float value, int64_t size = 1000) {
    return {Floats({size}, std::vector<float>(size, value)), Floats({}, {value})};
  }
  static void ExpectOneVersion(const Client& client) {
    std::vector<Handle> tensors;
    ASSERT_THAT(client.Restore("model", 2, &tensors), IsOk());
    ASSERT_THAT(Read(tensors[0]), Each(Read(tensors[1]).at(0)));
  }

  const TempFolder folder_;
  WorkerProcess worker_ = WorkerIn(folder_.path());
  const Client client_{{worker_.address()}};
};

TEST_F(Checkpoints, AReaderSeesWholeVersionsWhileTwoWorkersSave) {
  ASSERT_THAT(client_.Save("model", Version(0)), IsOk());
  const WorkerProcess other = WorkerIn(folder_.path());
  const auto save_many = [](const std::string& address, float sign) {
    const Client client({address});
    for (int i = 1; i <= 30; ++i) EXPECT_THAT(client.Save("model", Version(sign * i)), IsOk());
  };
  const std::future<void> savers[] = {
      std::async(std::launch::async, save_many, other.address(), 1),
      std::async(std::launch::async, save_many, worker_.address(), -1)};
  for (const std::future<void>& saver : savers) {
    while (saver.wait_for(std::chrono::microseconds(100)) == std::future_status::timeout) {
      ASSERT_NO_FATAL_FAILURE(ExpectOneVersion(client_));
    }
  }
  EXPECT_EQ(std::abs(client_.Value("model")), 30);
  EXPECT_THAT(folder_.List(), ElementsAre(kData, "model.index"));
}

TEST_F(Checkpoints, AKilledSaveHoldsNoLockAndTheNextClearsUp) {
  ASSERT_THAT(client_.Save("model", Version(0)), IsOk());
  WorkerProcess doomed = WorkerIn(folder_.path());
  const std::future<void> saver = std::async(std::launch::async, [&] {
    const Client client({doomed.address()});
    const std::vector<Handle> version = Version(1, 1 << 20);
    while (client.Save("model", version).code() == TF_OK) {
    }
  });
  EXPECT_TRUE(Eventually([&] {
    doomed.process().Signal(SIGSTOP);
    const bool is_saving = std::filesystem::exists(folder_.path() + "/model.saving-lock");
    if (!is_saving) doomed.process().Signal(SIGCONT);
    return is_saving;
  }));
  doomed.process().Signal(SIGKILL);
  saver.wait();
  ExpectOneVersion(client_);
  ASSERT_THAT(client_.Save("model", Version(2)), IsOk());
  EXPECT_THAT(folder_.List(), ElementsAre(kData, "model.index"));
}

TEST_F(Checkpoints, ASaveThatDoesNotFitLeavesTheOldOneAndNothingElse) {
  ASSERT_THAT(client_.Save("model", Version(1)), IsOk());
  const rlimit limit = {100000, 100000};
  ASSERT_EQ(prlimit(worker_.process().pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
  for (const char* prefix : {"model", "new/folders/model"}) {
    EXPECT_THAT(client_.Save(prefix, Version(2, 100000)), FailsWith(TF_RESOURCE_EXHAUSTED, prefix));
  }
  EXPECT_EQ(client_.Value("model"), 1);
  EXPECT_THAT(folder_.List(), ElementsAre(kData, "model.index"));
}

TEST_F(Checkpoints, AListThatCouldNotBeRestoredIsNotSaved) {
  Handle list = Op(client_.context(), "EmptyTensorList", {Ints({}, {-1}), Ints({}, {-1})})
                    .Type("element_dtype", TF_FLOAT)
                    .Run();
  const Handle mebibyte = Version(1, 1 << 18).front();
  for (int i = 0; i < 20; ++i)
    list = Op(client_.context(), "TensorListPushBack", {list, mebibyte}).Run();
  EXPECT_THAT(client_.Save("model", {list}), FailsWith(TF_RESOURCE_EXHAUSTED, "a saved variant"));
  EXPECT_THAT(folder_.List(), ElementsAre());
}

TEST_F(Checkpoints, DamageNamesTheFile) {
  for (const char* name : {kData, "model.index"}) {
    ASSERT_THAT(client_.Save("model", Version(1)), IsOk());
    std::string bytes = folder_.Read(name);
    bytes[9] ^= 1;
    for (const std::string& damaged : {bytes, bytes.substr(0, 60), std::string()}) {
      folder_.Write(name, damaged);
      EXPECT_THAT(client_.Restore("model"), FailsWith(TF_DATA_LOSS, name));
    }
  }
  ASSERT_THAT(client_.Save("model", 1), IsOk());
  std::filesystem::remove(folder_.path() + "/" + kData);
  EXPECT_THAT(client_.Restore("model"), FailsWith(TF_NOT_FOUND, kData));
  EXPECT_THAT(client_.Merge({"model"}, "other"), FailsWith(TF_NOT_FOUND, kData));
  EXPECT_THAT(folder_.List(), ElementsAre("model.index"));
}

TEST_F(Checkpoints, MoreShardsThanOpenFilesMergeAndRestore) {
  constexpr int kShards = 150;
  const rlimit limit = {128, 128};
  ASSERT_EQ(prlimit(worker_.process().pid(), RLIMIT_NOFILE, &limit, nullptr), 0);
  Strings parts;
  for (int i = 0; i < kShards; ++i) {
    const std::string name = std::to_string(i);
    parts.push_back("temp/" + name);
    Op(client_.context(), "SaveV2", {Text(parts.back()), Texts({name}), Texts({""})})
        .InputList({Floats({}, {static_cast<float>(i)})})
        .Run();
  }
  ASSERT_THAT(client_.Merge(parts, "model"), IsOk());
  ASSERT_THAT(client_.Merge({"./model"}, "model"), IsOk());  // TensorFlow loses the index here.
  EXPECT_EQ(folder_.List().size(), kShards + 1);
  std::vector<Handle> tensors;
  ASSERT_THAT(client_.Restore("model", kShards, &tensors), IsOk());
  for (int i = 0; i < kShards; ++i) EXPECT_THAT(Read(tensors[i]), ElementsAre(i));
}

TEST_F(Checkpoints, RefuseWhatTheFormatCannotHold) {
  const auto save = [&](const Strings& names, const Strings& slices, const Handle& second) {
    return Op(client_.context(), "SaveV2", {Text("model"), Texts(names), Texts(slices)})
        .InputList({Floats({1}, {1}), second})
        .Try();
  };
  const Handle one = Floats({1}, {1});
  const auto is_refused = [](const char* why) { return FailsWith(TF_INVALID_ARGUMENT, why); };
  EXPECT_THAT(save({"x", ""}, {"", ""}, one), is_refused("may not be empty"));
  EXPECT_THAT(save({"x", "y"}, {"", ""}, NewVariable(client_.context(), one)),
              is_refused("resource"));
  EXPECT_THAT(save({"x", "x"}, {"2 0,1", "3 1,1"}, one), is_refused("disagree"));
  EXPECT_THAT(save({"x", "x"}, {"2 0,1", "2 1,1"}, Ints({1}, {1})), is_refused("disagree"));
  EXPECT_THAT(save({"x", "x"}, {"", "2 1,1"}, one), is_refused("twice"));
  EXPECT_THAT(save({"x", "y"}, {"", "2 2,1"}, one), is_refused("not within"));
  EXPECT_THAT(save({"x", "y"}, {"", "2 9223372036854775807,1"}, one), is_refused("not within"));
  EXPECT_THAT(save({"x", "y"}, {"", "2 2 0,1"}, one), is_refused("does not fit"));
  EXPECT_THAT(save({"x", "y"}, {"", "-2 0,1"}, one), is_refused("-2"));
  EXPECT_THAT(folder_.List(), ElementsAre());
}

// The files in kept/ are never rewritten. A change to the format adds others beside them.
TEST(KeptCheckpoints, FirstFormat) {
  const WorkerProcess worker = WorkerIn(EAGERD_KEPT_CHECKPOINTS);
  const Client client({worker.address()});
  const std::vector<Handle> tensors =
      Op(client.context(), "RestoreV2",
         {Text("first"), Texts({"weights", "words", "step", "partitioned"}), Texts(Strings(4))})
          .Types("dtypes", {TF_FLOAT, TF_STRING, TF_INT64, TF_INT32})
          .RunAll();
  EXPECT_THAT(ShapeOf(tensors[0]), ElementsAre(2, 2));
  EXPECT_THAT(Read(tensors[0]), ElementsAre(0.5, -1, 2, 1e30F));
  EXPECT_THAT(ReadStrings(tensors[1]), ElementsAre("one", "", "three"));
  EXPECT_THAT(Read<int64_t>(tensors[2]), ElementsAre(int64_t{1} << 40));
  EXPECT_THAT(Read<int32_t>(tensors[3]), ElementsAre(1, 2, 3, 4, 5, 6));
}

}  // namespace
}  // namespace eagerd::testing
