// Which files of the data directory each identity reaches.
#include "tests/access/fixture.h"
#include "tests/checkpoint/client.h"

namespace eagerd::testing {
namespace {

namespace fs = std::filesystem;

class DataDirectoryOfIdentities : public WithTokens {
 protected:
  Strings DataFlags(Strings flags = {}) const {
    flags.insert(flags.end(), {"--data-dir", data_.path()});
    return flags;
  }
  static std::unique_ptr<Client> ClientOf(const std::string& token, const WorkerProcess& worker) {
    return As<Client>(token, Strings{worker.address()});
  }

  TempFolder data_;
};

TEST_F(DataDirectoryOfIdentities, EachHasAFolderOfItsOwn) {
  const WorkerProcess worker(TokenFlags(DataFlags()));
  const auto alice = ClientOf(kAlice, worker);
  const auto bob = ClientOf(kBob, worker);
  EXPECT_THAT(alice->Restore("run/a"), FailsWith(TF_NOT_FOUND, "run"));
  EXPECT_THAT(data_.List(), ElementsAre());
  ASSERT_THAT(alice->Save("run/a", 1), IsOk());
  EXPECT_THAT(bob->Restore("run/a"), FailsWith(TF_NOT_FOUND, "run"));
  ASSERT_THAT(bob->Save("run/a", 2), IsOk());
  const std::string hers = data_.path() + "/identities/alice/run/a";
  EXPECT_TRUE(fs::exists(hers + ".index"));

  const fs::path his = data_.path() + "/identities/bob";
  fs::create_symlink("../alice/run", his / "relative");
  fs::create_symlink(data_.path() + "/identities/alice/run", his / "absolute");
  fs::create_symlink(his / "run", his / "own");
  const auto is_outside = FailsWith(TF_PERMISSION_DENIED, "folder, identities/bob,");
  for (const std::string& path :
       Strings{hers, "../alice/run/a", "relative/a", "absolute/a", "../bob/run/a",
               his / "../alice/run/a", data_.path() + "/a", his.string() + "2/a"}) {
    EXPECT_THAT(bob->Restore(path), is_outside) << path;
    EXPECT_THAT(bob->Save(path, 3), is_outside) << path;
    EXPECT_THAT(bob->Merge({path}, "mine"), is_outside) << path;
  }
  EXPECT_EQ(bob->Value("own/a"), 2);
  EXPECT_EQ(alice->Value("run/a"), 1);
  EXPECT_EQ(alice->Value(hers), 1);
}

TEST_F(DataDirectoryOfIdentities, NoNameLeadsToAnothersFolder) {
  const Strings names = {"..", ".", "a", "a/b", "a%2Fb", "ann.lee@example.org"};
  std::string tokens;
  for (const std::string& name : names) tokens += Cat(name, " ", kAlice, name, "\n");
  folder_.Write("tokens", tokens);
  const WorkerProcess worker(TokenFlags(DataFlags()));
  for (const std::string& name : names)
    ASSERT_THAT(ClientOf(kAlice + name, worker)->Save("c", 1), IsOk()) << name;
  Strings indices = data_.List();
  std::erase_if(indices, [](const std::string& path) { return !path.ends_with(".index"); });
  EXPECT_THAT(indices,
              ElementsAre("identities/%2E./c.index", "identities/%2E/c.index",
                          "identities/a%252Fb/c.index", "identities/a%2Fb/c.index",
                          "identities/a/c.index", "identities/ann.lee@example.org/c.index"));
}

TEST_F(DataDirectoryOfIdentities, OlderFilesOpenWhereTheyAre) {
  const WorkerProcess open(DataFlags());
  ASSERT_THAT(Client({open.address()}).Save("old/a", 1), IsOk());
  EXPECT_TRUE(fs::exists(data_.path() + "/old/a.index"));

  const WorkerProcess unnamed(DataFlags({"--token-file", folder_.Write("unnamed", kAlice)}));
  EXPECT_EQ(ClientOf(kAlice, unnamed)->Value("old/a"), 1);
  const WorkerProcess sharing(TokenFlags(DataFlags()), {"EAGERD_SHARE_DATA_DIR=true"});
  EXPECT_EQ(ClientOf(kBob, sharing)->Value("old/a"), 1);

  const WorkerProcess divided(TokenFlags(DataFlags()));
  fs::create_directory(data_.path() + "/identities");
  fs::create_symlink("../old", data_.path() + "/identities/alice");
  EXPECT_EQ(ClientOf(kAlice, divided)->Value("a"), 1);
  EXPECT_THAT(ClientOf(kAlice, divided)->Save("../a", 1), FailsWith(TF_PERMISSION_DENIED, ""));
  EXPECT_THAT(ClientOf(kBob, divided)->Restore("old/a"), FailsWith(TF_NOT_FOUND, ""));
}

}  // namespace
}  // namespace eagerd::testing
