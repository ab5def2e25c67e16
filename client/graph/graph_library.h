// The functions of a graph, and the lookup of ops by name.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/ops/function_library.h"

namespace eagerd {

// Functions are never changed or removed, so pointers to them last as long as the library. Their
// bodies are not checked. Not thread-safe.
class GraphLibrary {
 public:
  using Functions = std::map<std::string, std::shared_ptr<const Function>, std::less<>>;

  // Adds all or nothing. A function or gradient that is already here must be the same.
  Status Add(tf::FunctionDefLibrary library);
  // Tells of ops that eagerd may lack, such as those in a MetaGraphDef's stripped_op_list. Nodes
  // that are imported later then have exact types, though they still cannot run.
  void DescribeOps(const tf::OpList& ops);

  const Functions& functions() const { return functions_; }
  // Null if there is no such function.
  const Function* Find(std::string_view name) const;
  // The name of the function that computes its gradient; empty if it has none.
  std::string_view GradientOf(std::string_view function) const;
  // The functions that `caller` may call, directly or not.
  std::vector<const Function*> CalledBy(const tf::FunctionDef& caller) const;
  tf::FunctionDefLibrary ToProto() const;

  // That of a built-in op, of a function or of a described op; otherwise null.
  const OpSchema* FindSchema(std::string_view op) const;
  // Whether it is a built-in op or a function.
  bool CanRun(std::string_view op) const;

 private:
  Functions functions_;
  std::map<std::string, std::string, std::less<>> gradients_;
  std::map<std::string, std::shared_ptr<const OpSchema>, std::less<>> described_ops_;
};

// The error for a node whose op cannot run.
Status MissingOpError(std::string_view op);

}  // namespace eagerd
