// The functions that a session has been given, and the lookup of ops by name.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "eagerd/tf/op.pb.h"
#include "runtime/ops/schema.h"

namespace eagerd {

// The functions that attributes name, at any depth.
void CollectFunctionNames(const tf::AttrValue& attr, std::set<std::string>& names);
// The op's own name, and those of the functions that its attributes call.
std::vector<std::string> NamesIn(std::string_view op, const AttrMap& attrs);
std::set<std::string> NamesIn(const tf::NodeDef& node);

struct Function {
  tf::FunctionDef def;
  OpSchema schema;
  std::set<std::string> mentioned;  // The ops and functions that it names.
  // For a part of a function: its own versions of what it calls, which hide those of the session.
  std::map<std::string, std::shared_ptr<const Function>> library;
};

// The error for a name that is neither an op nor a function.
Status UnknownOpError(std::string_view name);

// A function's body is not checked until it is called. Not thread-safe.
class FunctionLibrary {
 public:
  // Adding the same function again counts a reference, which Remove gives up. `allocator` holds
  // any tensors among the attributes' defaults.
  Status Add(const tf::FunctionDef& def, Allocator& allocator,
             const tf::FunctionDefLibrary& library = {});
  Status Remove(std::string_view name);

  // Null if there is no such function.
  std::shared_ptr<const Function> Find(std::string_view name) const;
  // Null if there is no such op. It needs no library, and so no lock.
  static std::shared_ptr<const OpSchema> FindBuiltin(std::string_view name);
  // The schema of a built-in op or of a function; the pointer keeps the latter alive.
  StatusOr<std::shared_ptr<const OpSchema>> FindSchema(std::string_view name) const;

  // `name`, and every function that may call it, directly or not.
  std::set<std::string> WithCallers(std::string_view name) const;

  template <typename Visitor>
  void ForEach(Visitor visit) const {
    for (const auto& [name, entry] : entries_) visit(*entry.function);
  }

 private:
  struct Entry {
    std::shared_ptr<const Function> function;
    int64_t references;
  };
  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace eagerd
