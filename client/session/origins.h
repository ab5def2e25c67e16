// Where a value in a function comes from, as far as that can be told without running it.
#pragma once

#include <deque>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "client/tensor_handle.h"
#include "runtime/ops/function_library.h"

namespace eagerd {

// Bounds on a walk through a step's calls, which may recurse.
inline constexpr int kDeepestCall = 64;
inline constexpr size_t kMostCalls = 4096;

// One call of a function. What it points to must outlive it.
struct CallScope {
  CallScope(const tf::FunctionDef& function, const CallScope* caller, const tf::NodeDef* call);

  const tf::FunctionDef& function;
  const CallScope* caller;  // These two are null for the outermost.
  const tf::NodeDef* call;
  absl::flat_hash_map<absl::string_view, const tf::NodeDef*> nodes;
};

struct Origin {
  bool operator==(const Origin&) const = default;

  const CallScope* scope;
  const tf::NodeDef* node;  // Null for an argument of the outermost function.
  int index;                // Of the output or argument.
};

// The function that a node calls with all its inputs. Null for a branch, a loop or a plain op.
const Function* CalleeOf(const tf::NodeDef& node, const FunctionLibrary& library);

// These are not valid() unless the Const or the feed holds `count` strings.
Tensor ConstantStrings(const tf::NodeDef& node, int64_t count);
Tensor FedStrings(TensorHandle& feed, int64_t count);

// Not thread-safe.
class OriginFinder {
 public:
  explicit OriginFinder(const FunctionLibrary& library) : library_(library) {}

  // Looks through calls, identities, and variables that are assigned once beside their handle.
  std::optional<Origin> Find(const CallScope& scope, std::string_view reference);

 private:
  struct Value {
    const CallScope* scope;
    std::string_view reference;
  };

  std::optional<Origin> Follow(Value value, bool through_variables);
  // What the node only passes on as that output.
  std::optional<Value> SourceOf(const Origin& output, bool through_variables);
  std::optional<Value> AssignedTo(Value handle);

  const FunctionLibrary& library_;
  std::deque<CallScope> entered_;
  int steps_left_ = 0;  // A body may have cycles.
};

}  // namespace eagerd
