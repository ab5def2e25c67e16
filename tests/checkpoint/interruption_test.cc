// A save or a merge is stopped before each of its changes to the disk. What is there at that moment
// is what a reader would see and what a kill would leave. Then each change is made to fail.
#include <gmock/gmock.h>

#include <cerrno>
#include <functional>

#include "runtime/checkpoint/reader.h"
#include "runtime/checkpoint/writer.h"
#include "runtime/files/merge.h"
#include "runtime/files/replacement.h"
#include "tests/support/temp_folder.h"

namespace {

// Returns the error for the call to fail with, or 0.
using Hook = std::function<int(std::string_view call)>;
thread_local Hook hook;

bool Fails(std::string_view call) {
  if (!hook) return false;
  Hook running = std::exchange(hook, nullptr);  // It may save something itself.
  const int error = running(call);
  hook = std::move(running);
  errno = error;
  return error != 0;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the linker's names.
#define WRAP(Result, name, parameters, arguments) \
  extern "C" Result __real_##name parameters;     \
  extern "C" Result __wrap_##name parameters { return Fails(#name) ? -1 : __real_##name arguments; }
WRAP(ssize_t, write, (int file, const void* bytes, size_t size), (file, bytes, size))
WRAP(int, fsync, (int file), (file))
WRAP(int, linkat, (int a, const char* from, int b, const char* to, int how), (a, from, b, to, how))
WRAP(int, renameat, (int a, const char* from, int b, const char* to), (a, from, b, to))
WRAP(int, mkdirat, (int folder, const char* name, mode_t mode), (folder, name, mode))
WRAP(int, unlinkat, (int folder, const char* name, int how), (folder, name, how))
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)

namespace eagerd {
namespace {

using Names = std::vector<std::string>;

// A checkpoint here has the tensors "a" and "b", both set to its version.
constexpr int kNone = 0;
constexpr int kOld = 1;
constexpr int kNew = 2;

class Disk {
 public:
  Status Save(const std::string& prefix, const Names& names, int version) const {
    EAGERD_ASSIGN_OR_RETURN(const auto replacement,
                            Replacement::Begin(*directory_, CheckpointPrefix(prefix), 1, budget_));
    EAGERD_ASSIGN_OR_RETURN(NewFile data, replacement->CreateShard(0));
    checkpoint::Writer writer(data);
    for (const std::string& name : names) {
      EAGERD_RETURN_IF_ERROR(writer.Add(name, {}, *Tensor::FromInts(DType::kInt32, {}, {version}),
                                        [](const Tensor& tensor) { return tensor; }));
    }
    EAGERD_RETURN_IF_ERROR(data.Finish());
    return replacement->Commit(std::move(writer).Finish());
  }

  // Does all but the last step of saving "run/model" as one or two shards.
  void Prepare(int shards, int version) const {
    if (shards == 1) return;
    ASSERT_EQ(Save("temp/a", {"a"}, version), OkStatus());
    ASSERT_EQ(Save("temp/b", {"b"}, version), OkStatus());
  }
  Status Complete(int shards, int version) const {
    if (shards == 1) return Save("run/model", {"a", "b"}, version);
    return MergeCheckpoints(*directory_, {CheckpointPrefix("temp/a"), CheckpointPrefix("temp/b")},
                            CheckpointPrefix("run/model"), {.removes_empty_folders = true},
                            budget_);
  }

  StatusOr<int> Version() const {
    if (!std::filesystem::exists(folder.path() + "/run/model.index")) return kNone;
    SavedCheckpoint files(*directory_, CheckpointPrefix("run/model"));
    checkpoint::ReadBudget budget = budget_;
    EAGERD_ASSIGN_OR_RETURN(auto reader, checkpoint::Reader::Open(files, budget));
    EAGERD_ASSIGN_OR_RETURN(const Tensor a, reader.Read("a", DType::kInt32));
    EAGERD_ASSIGN_OR_RETURN(const Tensor b, reader.Read("b", DType::kInt32));
    if (a.IntAt(0) != b.IntAt(0)) return Internal("it is a mixture");
    return a.IntAt(0);
  }

  const DataDirectory& directory() const { return *directory_; }
  const testing::TempFolder folder;

 private:
  const std::unique_ptr<DataDirectory> directory_ = *DataDirectory::Open(folder.path());
  const Cancellation never_;
  const checkpoint::ReadBudget budget_{HeapAllocator(), size_t{1} << 20, never_};
};

Names UsualFiles(int shards) {
  Names names = {"run"};
  for (int i = 0; i < shards; ++i) names.push_back("run/model" + checkpoint::DataSuffix(i, shards));
  names.emplace_back("run/model.index");
  return names;
}

// The shards of the old checkpoint, if any, and of the new; and whether hard links can be made.
class Interruption : public ::testing::TestWithParam<std::tuple<int, int, bool>> {
 protected:
  static int old_shards() { return std::get<0>(GetParam()); }
  static int new_shards() { return std::get<1>(GetParam()); }
  static int old_version() { return old_shards() == 0 ? kNone : kOld; }

  static void Prepare(const Disk& disk) {
    if (old_shards() > 0) {
      disk.Prepare(old_shards(), kOld);
      ASSERT_EQ(disk.Complete(old_shards(), kOld), OkStatus());
    }
    disk.Prepare(new_shards(), kNew);
  }

  static Status CompleteWith(const Disk& disk, const Hook& before_each_change) {
    hook = [&](std::string_view call) {
      const int error = before_each_change(call);
      return call == "linkat" && !std::get<2>(GetParam()) ? EPERM : error;
    };
    Status status = disk.Complete(new_shards(), kNew);
    hook = nullptr;
    return status;
  }
};

TEST_P(Interruption, LeavesTheOldOrTheNewAndTheNextSaveClearsUp) {
  const Disk disk;
  Prepare(disk);
  std::vector<int> versions;
  const auto inspect = [&](std::string_view call) {
    const StatusOr<int> version = disk.Version();
    EXPECT_EQ(version.status(), OkStatus()) << "before " << call << ", change " << versions.size();
    versions.push_back(version.value_or(-1));

    const Disk after_kill;
    std::filesystem::copy(disk.folder.path(), after_kill.folder.path(),
                          std::filesystem::copy_options::recursive);
    std::filesystem::remove_all(after_kill.folder.path() + "/temp");
    EXPECT_EQ(after_kill.Complete(1, 3), OkStatus());
    EXPECT_EQ(after_kill.Version(), StatusOr<int>(3));
    EXPECT_EQ(after_kill.folder.List(), UsualFiles(1));
    return 0;
  };
  ASSERT_EQ(CompleteWith(disk, inspect), OkStatus());
  EXPECT_EQ(disk.folder.List(), UsualFiles(new_shards()));
  versions.erase(std::unique(versions.begin(), versions.end()), versions.end());
  EXPECT_THAT(versions, ::testing::ElementsAre(old_version(), kNew));
}

TEST_P(Interruption, ByAFullDiskChangesNothingUnlessTheNewIsWhole) {
  int failures = 0;
  // Until there is room for them all.
  for (int room = 0, changes = 0; room <= changes; ++room) {
    SCOPED_TRACE(Cat("room for ", room, " changes"));
    const Disk disk;
    Prepare(disk);
    const Names before = disk.folder.List();
    bool has_renamed = false;
    changes = 0;
    const Status status = CompleteWith(disk, [&](std::string_view call) {
      if (call != "unlinkat" && changes++ >= room) return ENOSPC;
      has_renamed |= call == "renameat";
      return 0;
    });
    ASSERT_EQ(disk.Version(), StatusOr<int>(has_renamed ? kNew : old_version()));
    if (has_renamed) continue;
    ++failures;
    EXPECT_TRUE(absl::IsResourceExhausted(status)) << status;
    EXPECT_EQ(disk.folder.List(), before);
  }
  EXPECT_GE(failures, 5);
}

INSTANTIATE_TEST_SUITE_P(, Interruption,
                         ::testing::Combine(::testing::Values(0, 1, 2), ::testing::Values(1, 2),
                                            ::testing::Bool()));

TEST(SavedCheckpoint, DoesNotPairAnIndexWithLaterData) {
  const Disk disk;
  ASSERT_EQ(disk.Complete(1, kOld), OkStatus());
  SavedCheckpoint files(disk.directory(), CheckpointPrefix("run/model"));
  ASSERT_EQ(files.Open(checkpoint::kIndexSuffix).status(), OkStatus());
  EXPECT_EQ(files.Open(checkpoint::DataSuffix(0, 1)).status(), OkStatus());
  ASSERT_EQ(disk.Complete(1, kNew), OkStatus());
  EXPECT_TRUE(absl::IsAborted(files.Open(checkpoint::DataSuffix(0, 1)).status()));
}

TEST(Merge, KeepsAPartThatIsSavedAgainMeanwhile) {
  // The second save's index would get the first one's inode number, if that were free.
  for (const int saves : {1, 2}) {
    const Disk disk;
    disk.Prepare(2, kOld);
    int saved = 0;
    hook = [&](std::string_view call) {
      for (; call == "renameat" && saved < saves; ++saved) {
        EXPECT_EQ(disk.Save("temp/a", {"a"}, kNew), OkStatus());
      }
      return 0;
    };
    EXPECT_EQ(disk.Complete(2, kOld), OkStatus());
    hook = nullptr;
    EXPECT_EQ(disk.Version(), StatusOr<int>(kOld));
    Names files = UsualFiles(2);
    files.insert(files.end(), {"temp", "temp/a.data-00000-of-00001", "temp/a.index"});
    EXPECT_EQ(disk.folder.List(), files);
  }
}

// With two locks at a time, merges could wait for each other.
TEST(Merge, RemovesAPartUnderThatPartsLockAlone) {
  const Disk disk;
  disk.Prepare(2, kOld);
  Names locks_at_removal;
  hook = [&](std::string_view) {
    const Names files = disk.folder.List();
    if (std::ranges::count(files, "temp/b.index") == 0) return 0;
    locks_at_removal.clear();
    for (const std::string& name : files) {
      if (name.ends_with("lock")) locks_at_removal.push_back(name);
    }
    return 0;
  };
  EXPECT_EQ(disk.Complete(2, kOld), OkStatus());
  hook = nullptr;
  EXPECT_EQ(locks_at_removal, Names{"temp/b.saving-lock"});
}

TEST(Replacement, MakesAFolderAgainThatANeighbourRemoves) {
  const Disk disk;
  int folders = 0;
  hook = [&](std::string_view call) {
    if (call == "mkdirat" && ++folders == 2) {
      EXPECT_TRUE(std::filesystem::remove(disk.folder.path() + "/run"));
    }
    return 0;
  };
  EXPECT_EQ(disk.Save("run/deep/model", {"a"}, kNew), OkStatus());
  hook = nullptr;
  EXPECT_EQ(folders, 4);
}

TEST(Replacement, KeepsTheDataOfADamagedIndexUntilItSucceeds) {
  const Disk disk;
  ASSERT_EQ(disk.Complete(1, kOld), OkStatus());
  disk.folder.Write("run/model.index", "damaged");
  const std::string data = disk.folder.Read(UsualFiles(1)[1]);
  EXPECT_TRUE(absl::IsInvalidArgument(disk.Save("run/model", {"a", "a"}, kNew)));
  EXPECT_EQ(disk.folder.Read(UsualFiles(1)[1]), data);
  EXPECT_EQ(disk.Complete(1, kNew), OkStatus());
  EXPECT_EQ(disk.Version(), StatusOr<int>(kNew));
  EXPECT_EQ(disk.folder.List(), UsualFiles(1));
}

}  // namespace
}  // namespace eagerd
