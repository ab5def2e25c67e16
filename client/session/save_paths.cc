#include "client/session/save_paths.h"

#include "client/session/origins.h"
#include "runtime/checkpoint/index.h"
#include "runtime/files/descriptor.h"

namespace eagerd {
namespace {

// The ops that write a checkpoint, and the input that says where.
constexpr std::pair<std::string_view, int> kWriters[] = {{"SaveV2", 0}, {"MergeV2Checkpoints", 1}};

class SaveFinder {
 public:
  explicit SaveFinder(const FunctionLibrary& library) : library_(library), origins_(library) {
    for (const auto& [op, input] : kWriters) writers_.merge(library.WithCallers(op));
  }

  void Search(const CallScope& scope, int depth, std::vector<SavePath>& paths) {
    for (const tf::NodeDef& node : scope.function.node_def()) {
      for (const auto& [op, input] : kWriters) {
        if (node.op() == op && input < node.input_size()) Add(scope, node.input(input), paths);
      }
      const Function* callee = CalleeOf(node, library_);
      if (callee == nullptr || !writers_.contains(callee->schema.name)) continue;
      if (depth == kDeepestCall || ++calls_ > kMostCalls) return;
      Search(CallScope(callee->def, &scope, &node), depth + 1, paths);
    }
  }

 private:
  void Add(const CallScope& scope, std::string_view reference, std::vector<SavePath>& paths) {
    const std::optional<Origin> origin = origins_.Find(scope, reference);
    if (!origin) return;
    if (origin->node == nullptr) {
      paths.emplace_back(origin->index);
    } else {
      paths.emplace_back(ConstantStrings(*origin->node, 1));
    }
  }

  const FunctionLibrary& library_;
  OriginFinder origins_;
  std::set<std::string> writers_;  // The ops, and the functions that may run one.
  size_t calls_ = 0;
};

}  // namespace

std::vector<SavePath> SavePathsOf(const tf::FunctionDef& step, const FunctionLibrary& library) {
  std::vector<SavePath> paths;
  SaveFinder(library).Search(CallScope(step, nullptr, nullptr), /*depth=*/0, paths);
  return paths;
}

OlderCheckpoints::OlderCheckpoints(absl::Span<const SavePath> paths,
                                   absl::Span<const HandlePtr> feeds) {
  for (const SavePath& path : paths) {
    const int* feed = std::get_if<int>(&path);
    const Tensor text = feed != nullptr ? FedStrings(*feeds[*feed], 1) : std::get<Tensor>(path);
    if (!text.valid()) continue;
    std::string index = Cat(text.elements<StringElement>()[0].view(), checkpoint::kIndexSuffix);
    struct stat facts = {};
    if (stat(index.c_str(), &facts) == 0) indexes_.emplace_back(std::move(index), facts);
  }
}

Status OlderCheckpoints::RequireReplaced() const {
  for (const auto& [index, before] : indexes_) {
    struct stat now = {};
    // A save renames a new index into place. Two in a row may bring back the inode's number.
    if (stat(index.c_str(), &now) != 0 || !IsSameFile(before, now) ||
        before.st_mtim.tv_sec != now.st_mtim.tv_sec ||
        before.st_mtim.tv_nsec != now.st_mtim.tv_nsec) {
      continue;
    }
    return FailedPrecondition("the worker has saved the checkpoint, but a restore would read the ",
                              "older '", index, "' of the program's machine. Remove that, or save ",
                              "to another path");
  }
  return OkStatus();
}

}  // namespace eagerd
