// Does the reading for a step's file ops on the client, so that the worker needs no shared disk.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "client/session/function_edits.h"
#include "client/session/origins.h"
#include "client/session/stash.h"
#include "runtime/checkpoint/reader.h"

namespace eagerd {

// Replaces RestoreV2 with the tensors that it would read, and InitializeTableFromTextFileV2 with an
// import of the file's entries. It reads a path that lies in the model's folder, or that is fed
// and exists, and leaves any other op to the worker. For one run; not thread-safe.
class FileOps {
 public:
  // Whether the step may run a file op.
  static bool AreReachedBy(const tf::FunctionDef& step, const FunctionLibrary& library);

  // `model_folder` is absolute, or empty if there is none. Large tensors go to `stash`, on `cpu`.
  FileOps(const FunctionLibrary& library, std::string model_folder, Stash& stash, std::string cpu);
  ~FileOps();

  StatusOr<tf::FunctionDef> Replace(const tf::FunctionDef& step, absl::Span<const HandlePtr> feeds);
  // The changed copies of functions that the result calls.
  const std::vector<tf::FunctionDef>& callees() const { return callees_; }
  // Why an op was left to the worker; empty if none was.
  const std::string& excuse() const { return excuse_; }

 private:
  struct Checkpoint;
  // A node of a function, and its counterpart in the copy that is being changed.
  struct Site {
    const CallScope& scope;
    const tf::NodeDef& original;
    tf::FunctionDef& function;
    tf::NodeDef& node;
  };

  StatusOr<tf::FunctionDef> ReplaceIn(const CallScope& scope, int depth);
  Status ReplaceCall(const Site& site, const Function& callee, int depth);
  // Returns whether it did.
  StatusOr<bool> ReplaceRestore(const Site& site);
  Status ReplaceTextTable(const Site& site);

  // Not valid() unless the input is `count` strings that are fed or constant.
  Tensor StringsOf(const Site& site, int input, int64_t count, bool* is_fed = nullptr);
  // The path in an input, if that with `suffix` is for the client to read.
  std::optional<std::string> PathOf(const Site& site, int input, const char* suffix);
  StatusOr<checkpoint::Reader*> OpenCheckpoint(const std::string& prefix);
  // Adds a node that gives `value`, as the next input of the site's.
  Status AddInput(const Site& site, absl::Span<const std::string> controls, Tensor value);

  const FunctionLibrary& library_;
  const std::set<std::string> readers_;  // The file ops, and the functions that may run one.
  const std::string model_folder_;
  Stash& stash_;
  const std::string cpu_;
  OriginFinder origins_;
  checkpoint::ReadBudget budget_;
  absl::Span<const HandlePtr> feeds_;
  std::map<std::string, std::unique_ptr<Checkpoint>> checkpoints_;  // By prefix.
  std::vector<tf::FunctionDef> callees_;
  std::string excuse_;
  int tensors_stashed_ = 0;
  size_t bytes_inlined_ = 0;
};

}  // namespace eagerd
