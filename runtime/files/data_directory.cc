#include "runtime/files/data_directory.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <filesystem>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"

namespace eagerd {
namespace {

constexpr int kMostLinks = 40;
constexpr size_t kDeepest = 64;  // Each level holds a descriptor.

std::vector<std::string> NamesIn(std::string_view path) {
  return absl::StrSplit(ToAbsl(path), '/',
                        [](absl::string_view name) { return !name.empty() && name != "."; });
}

std::string Printable(std::string_view path) {
  return absl::Utf8SafeCHexEscape(ToAbsl(path.substr(0, PATH_MAX)));
}

}  // namespace

Status CheckPath(std::string_view path) {
  if (path.size() >= PATH_MAX || path.find('\0') != std::string_view::npos) {
    return InvalidArgument("the path '", Printable(path), "' is too long, or holds a NUL");
  }
  if (const size_t scheme = path.find("://"); scheme < path.find('/')) {
    return Unimplemented("'", Printable(path), "' is a URL, not a path under --data-dir");
  }
  return OkStatus();
}

Status RequireDataDirectory(const DataDirectory* directory) {
  if (directory != nullptr) return OkStatus();
  return FailedPrecondition(
      "this worker gives no access to files: start it with --data-dir, or set EAGERD_DATA_DIR");
}

class DataDirectory::Walk {
 public:
  Walk(const DataDirectory& directory, std::string_view path)
      : directory_(directory), path_(path), shown_(Printable(path)) {}

  StatusOr<Folder> ToFolder(bool makes_folders) {
    Status status = Run(makes_folders, /*ends_in_file=*/false);
    // Its end takes back the folders that a failed walk made.
    Folder folder(std::move(steps_),
                  shown_.empty() || shown_.ends_with('/') ? shown_ : shown_ + "/");
    if (!status.ok()) return status;
    return folder;
  }

  StatusOr<std::unique_ptr<RegularFile>> ToFile() {
    EAGERD_RETURN_IF_ERROR(Run(/*makes_folders=*/false, /*ends_in_file=*/true));
    if (file_name_.empty()) return NotARegularFile();
    // The name may have been given to something else by now.
    Descriptor file(openat(here(), file_name_.c_str(),
                           O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    struct stat facts = {};
    if (!file.valid() || fstat(file.get(), &facts) != 0) return SystemError(shown_);
    if (!S_ISREG(facts.st_mode)) return NotARegularFile();
    return std::make_unique<RegularFile>(std::move(file), shown_, facts);
  }

 private:
  int here() const { return steps_.back().folder.get(); }

  Status Outside() const {
    const std::string& part = directory_.part_;
    return absl::PermissionDeniedError(
        Cat("'", shown_, "' leads outside ",
            part.empty() ? "" : Cat("the caller's folder, ", part, ", in "),
            "the worker's --data-dir"));
  }
  Status NotARegularFile() const { return FailedPrecondition(shown_, " is not a regular file"); }

  Status Run(bool makes_folders, bool ends_in_file) {
    EAGERD_RETURN_IF_ERROR(CheckPath(path_));
    Descriptor root(fcntl(directory_.root_->get(), F_DUPFD_CLOEXEC, 0));
    if (!root.valid()) return SystemError(shown_);
    steps_.push_back({std::move(root)});
    const Names part = NamesIn(directory_.part_);
    EAGERD_ASSIGN_OR_RETURN(const Names names, NamesBelow(part, path_));
    // On this stretch, the operator's links may lead anywhere in the whole directory.
    ahead_.assign(part.rbegin(), part.rend());
    EAGERD_RETURN_IF_ERROR(GoOn(makes_folders, /*ends_in_file=*/false));
    top_ = steps_.size();
    top_names_ = part;
    ahead_.assign(names.rbegin(), names.rend());
    return GoOn(makes_folders, ends_in_file);
  }

  Status GoOn(bool makes_folders, bool ends_in_file) {
    while (!ahead_.empty()) {
      const std::string name = std::move(ahead_.back());
      ahead_.pop_back();
      if (name != "..") {
        EAGERD_RETURN_IF_ERROR(Enter(name, makes_folders, ends_in_file && ahead_.empty()));
      } else if (steps_.size() == top_) {
        return Outside();
      } else {
        steps_.pop_back();
      }
    }
    return OkStatus();
  }

  // An absolute path must lead through `top`, and loses its names up to there.
  StatusOr<Names> NamesBelow(const Names& top, std::string_view path) const {
    Names names = NamesIn(path);
    if (!path.starts_with('/')) return names;
    for (Names start : directory_.absolute_paths_) {
      start.insert(start.end(), top.begin(), top.end());
      const auto [matched, rest] = std::ranges::mismatch(start, names);
      if (matched == start.end()) return Names(rest, names.end());
    }
    return Outside();
  }

  Status Enter(const std::string& name, bool makes_folders, bool may_be_file) {
    const auto open_name = [&] {
      return Descriptor(openat(here(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    };
    Descriptor found = open_name();
    bool is_new = false;
    // A folder that the path may leave again is not made, since nothing would remove it.
    if (!found.valid() && errno == ENOENT && makes_folders &&
        std::ranges::count(ahead_, "..") == 0) {
      is_new = mkdirat(here(), name.c_str(), 0777) == 0;
      if (!is_new && errno != EEXIST) return SystemError(shown_);
      found = open_name();
    }
    struct stat facts = {};
    if (!found.valid() || fstat(found.get(), &facts) != 0) return SystemError(shown_);
    if (S_ISLNK(facts.st_mode)) return Follow(found);
    if (S_ISDIR(facts.st_mode)) {
      steps_.push_back({std::move(found), name, is_new});
      if (steps_.size() > kDeepest + top_) {
        return InvalidArgument("'", shown_, "' is more than ", kDeepest, " folders deep");
      }
    } else if (!may_be_file) {
      const Status status = FailedPrecondition(shown_, ": a part of the path is not a folder");
      return makes_folders ? status : NotFound(status.message());
    } else if (S_ISREG(facts.st_mode)) {
      file_name_ = name;
    }
    return OkStatus();
  }

  Status Follow(const Descriptor& link) {
    if (++links_ > kMostLinks) return FailedPrecondition(shown_, ": too many symbolic links");
    std::string target(PATH_MAX, '\0');
    const ssize_t size = readlinkat(link.get(), "", target.data(), target.size());
    if (size < 0) return SystemError(shown_);
    target.resize(size);
    EAGERD_ASSIGN_OR_RETURN(const Names names, NamesBelow(top_names_, target));
    if (target.starts_with('/')) steps_.resize(top_);
    ahead_.insert(ahead_.end(), names.rbegin(), names.rend());
    return OkStatus();
  }

  const DataDirectory& directory_;
  const std::string_view path_;
  const std::string shown_;
  std::vector<Folder::Step> steps_;
  size_t top_ = 1;         // How many of the steps lead to the folder that the walk must stay in,
  Names top_names_;        // and what that is called.
  Names ahead_;            // The next is last.
  std::string file_name_;  // Set if the walk ended at a regular file.
  int links_ = 0;
};

StatusOr<std::unique_ptr<DataDirectory>> DataDirectory::Open(const std::string& path) {
  Descriptor root(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!root.valid()) return SystemError(path);
  std::unique_ptr<DataDirectory> directory(
      new DataDirectory(std::make_shared<Descriptor>(std::move(root))));
  std::error_code error;
  const std::filesystem::path resolved = std::filesystem::canonical(path, error);
  const std::filesystem::path spelt = error ? resolved : std::filesystem::absolute(path, error);
  if (error) return FailedPrecondition(path, ": ", error.message());
  directory->absolute_paths_ = {NamesIn(spelt.native()), NamesIn(resolved.native())};
  return directory;
}

std::unique_ptr<DataDirectory> DataDirectory::Within(std::string path) const {
  auto directory = std::make_unique<DataDirectory>(*this);
  directory->part_ = part_.empty() ? std::move(path) : Cat(part_, "/", path);
  return directory;
}

StatusOr<std::unique_ptr<RegularFile>> DataDirectory::OpenFile(std::string_view path) const {
  return Walk(*this, path).ToFile();
}

StatusOr<Folder> DataDirectory::OpenFolder(std::string_view path) const {
  return Walk(*this, path).ToFolder(/*makes_folders=*/false);
}

StatusOr<Folder> DataDirectory::MakeFolder(std::string_view path) const {
  return Walk(*this, path).ToFolder(/*makes_folders=*/true);
}

}  // namespace eagerd
