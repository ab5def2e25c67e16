// Ops reach only what is under --data-dir. All that these tests aim at lies in their own folder.
#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <thread>

#include "tests/checkpoint/client.h"

namespace eagerd::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr char kIndex[] = ".index";
constexpr char kData[] = ".data-00000-of-00001";
constexpr float kSecret = 13;

// The worker has "data", and beside that "database" holds the checkpoint "secret".
class Guard : public ::testing::Test {
 protected:
  Guard() {
    client_.Save("moved/secret", kSecret).ThrowIfError();
    fs::rename(data_ + "/moved", outside_);
  }

  void Link(const std::string& name, const std::string& target) const {
    fs::create_symlink(target, data_ + "/" + name);
  }
  void ExpectOutsideUnchanged() const {
    const WorkerProcess worker = WorkerIn(outside_);
    EXPECT_EQ(Client({worker.address()}).Value("secret"), kSecret);
  }
  static std::string Made(const std::string& path) {
    fs::create_directory(path);
    return path;
  }

  const TempFolder folder_;
  const std::string data_ = Made(folder_.path() + "/data");
  const std::string outside_ = folder_.path() + "/database";
  WorkerProcess worker_ = WorkerIn(data_);
  const Client client_{{worker_.address()}};
};

TEST_F(Guard, RefusesEveryPathThatLeaves) {
  fs::create_directory(data_ + "/inner");
  Link("relative", "../database");
  Link("absolute", outside_);
  Link("inner/up", "..");
  Link("chain", "inner/up/relative");
  Link("dangling", "../missing");
  ASSERT_THAT(client_.Save("own", 1), IsOk());
  const Strings before = folder_.List();
  for (const std::string& prefix :
       Strings{"../database/secret", "inner/../../database/secret", outside_ + "/secret",
               data_ + "/../database/secret", "relative/secret", "absolute/secret", "chain/secret",
               "inner/up/../database/secret", "dangling/secret", "../data/own", "../new/secret",
               data_}) {
    SCOPED_TRACE(prefix);
    const auto is_refused = FailsWith(TF_PERMISSION_DENIED, "--data-dir");
    EXPECT_THAT(client_.Restore(prefix), is_refused);
    EXPECT_THAT(client_.Save(prefix, 2), is_refused);
    EXPECT_THAT(client_.Merge({prefix}, "taken"), is_refused);
    EXPECT_THAT(client_.Merge({"own"}, prefix), is_refused);
  }
  EXPECT_THAT(client_.Save("new/../../database/secret", 2), FailsWith(TF_NOT_FOUND, "new/"));
  EXPECT_EQ(folder_.List(), before);
  ExpectOutsideUnchanged();
}

TEST_F(Guard, ReplacesALinkToAFileRatherThanFollowingItOut) {
  for (const char* suffix : {kIndex, kData}) {
    ASSERT_THAT(client_.Save("model", 1), IsOk());
    fs::remove(data_ + "/model" + suffix);
    Link(std::string("model") + suffix, outside_ + "/secret" + suffix);
    EXPECT_THAT(client_.Restore("model"), FailsWith(TF_PERMISSION_DENIED, suffix));
    EXPECT_THAT(client_.Merge({"model"}, "taken"), FailsWith(TF_PERMISSION_DENIED, suffix));
    Link("model.saving-index", outside_ + "/secret.index");
    ASSERT_THAT(client_.Save("model", 2), IsOk());
    EXPECT_EQ(client_.Value("model"), 2);
  }
  Link("model.saving-lock", outside_ + "/made");
  EXPECT_THAT(client_.Save("model", 3), FailsWith(TF_FAILED_PRECONDITION, "not a regular file"));
  EXPECT_FALSE(fs::exists(outside_ + "/made"));
  ExpectOutsideUnchanged();
}

TEST_F(Guard, TakesEveryPathThatStaysInside) {
  ASSERT_THAT(client_.Save(data_ + "/a/b/model", 4), IsOk());
  Link("latest", "a/b");
  Link("absolute", data_ + "/a");
  Link("alias.index", "latest/model.index");
  Link(std::string("alias") + kData, data_ + "/a/b/model" + kData);
  for (const std::string& prefix :
       Strings{"a/b/model", "./a//b/../b/model", "latest/model", "latest/../b/model",
               "absolute/b/model", "alias", folder_.path() + "//data/./latest/model"}) {
    EXPECT_EQ(client_.Value(prefix), 4) << prefix;
  }
  ASSERT_THAT(client_.Merge({"alias"}, "a/copy"), IsOk());
  EXPECT_EQ(client_.Value("a/copy"), 4);
  EXPECT_EQ(client_.Value("a/b/model"), 4);

  // The operator may name the folder by a link, and then both of its paths work.
  fs::create_symlink("data", folder_.path() + "/mount");
  const WorkerProcess worker = WorkerIn(folder_.path() + "/mount/");
  for (const char* path : {"/mount/a/copy", "/data/a/copy"}) {
    EXPECT_EQ(Client({worker.address()}).Value(folder_.path() + path), 4);
  }
}

TEST_F(Guard, HoldsWhileAFolderIsSwappedForALink) {
  ASSERT_THAT(client_.Save("swapped/secret", 1), IsOk());
  Link("spare", outside_);
  std::atomic<int> swaps = 0;
  const std::jthread swapper([&](const std::stop_token& stop) {
    while (!stop.stop_requested() && renameat2(AT_FDCWD, (data_ + "/swapped").c_str(), AT_FDCWD,
                                               (data_ + "/spare").c_str(), RENAME_EXCHANGE) == 0) {
      ++swaps;
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
  });
  for (int round = 0; round < 300; ++round) {
    std::vector<Handle> tensors;
    const CStatus status = round % 10 == 0 ? client_.Save("swapped/secret", 1)
                                           : client_.Restore("swapped/secret", 1, &tensors);
    if (status.code() != TF_OK) {
      ASSERT_THAT(status, FailsWith(TF_PERMISSION_DENIED, "--data-dir"));
    } else if (!tensors.empty()) {
      ASSERT_THAT(Read(tensors[0]), ElementsAre(1));
    }
  }
  EXPECT_GT(swaps, 0);
  ExpectOutsideUnchanged();
}

TEST_F(Guard, OpensOnlyRegularFiles) {
  ASSERT_THAT(client_.Save("model", 1), IsOk());
  fs::remove(data_ + "/model" + kData);
  for (const std::string& name : Strings{"pipe.index", std::string("model") + kData, "pipe"}) {
    ASSERT_EQ(mkfifo((data_ + "/" + name).c_str(), 0600), 0);
  }
  fs::create_directory(data_ + "/folder.index");
  for (const char* prefix : {"pipe", "model", "folder"}) {
    EXPECT_THAT(client_.Restore(prefix), FailsWith(TF_FAILED_PRECONDITION, "not a regular file"));
  }
  EXPECT_THAT(client_.Save("pipe/model", 1), FailsWith(TF_FAILED_PRECONDITION, "not a folder"));
  Link("loop", "loop");
  EXPECT_THAT(client_.Restore("loop/model"), FailsWith(TF_FAILED_PRECONDITION, "links"));
}

TEST_F(Guard, RefusesWhatIsNoPath) {
  const Strings before = folder_.List();
  std::string deep;
  while (deep.size() < 200) deep += "d/";
  for (const std::string& prefix : {std::string("a\0b", 3), std::string("a\0/b", 4), deep,
                                    std::string(240, 'n'), "new/" + std::string(5000, 'n')}) {
    EXPECT_THAT(client_.Save(prefix, 1), FailsWith(TF_INVALID_ARGUMENT, "SaveV2"));
  }
  EXPECT_THAT(client_.Save("scheme://bucket/model", 1), FailsWith(TF_UNIMPLEMENTED, "URL"));
  EXPECT_EQ(folder_.List(), before);
}

TEST(DataDirectory, IsNeededByEveryOp) {
  const ScopedEnvironment unset("EAGERD_DATA_DIR", nullptr);
  const TempFolder folder;
  const std::string prefix = folder.path() + "/model";
  const WorkerProcess worker;
  const Client client({worker.address()});
  const auto is_refused = FailsWith(TF_FAILED_PRECONDITION, "--data-dir");
  EXPECT_THAT(client.Save(prefix, 1), is_refused);
  EXPECT_THAT(client.Restore(prefix), is_refused);
  EXPECT_THAT(client.Merge({prefix}, prefix), is_refused);
}

TEST(DataDirectory, MustBeAFolder) {
  const TempFolder folder;
  for (const std::string& path : {folder.path() + "/missing", folder.Write("file", "")}) {
    Process daemon({DaemonPath(), "serve", "--listen=127.0.0.1:0", "--data-dir", path});
    EXPECT_EQ(daemon.Wait(), 1);
    EXPECT_THAT(daemon.Output(), HasSubstr("--data-dir: " + path));
  }
}

TEST(DataDirectory, ReachesAPrivateWorkerWhoseFilesAreLikeTheProgramsOwn) {
  const TempFolder folder;
  const ScopedEnvironment data("EAGERD_DATA_DIR", folder.path().c_str());
  const ScopedEnvironment no_target("EAGERD_TARGET", nullptr);
  ASSERT_THAT(Client({}).Save("model", 1), IsOk());
  EXPECT_EQ(fs::status(folder.path() + "/model.index").permissions(),
            fs::status(folder.Write("own", "")).permissions());
}

}  // namespace
}  // namespace eagerd::testing
