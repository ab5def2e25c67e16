#include "runtime/ops/function_library.h"

#include <algorithm>

#include "runtime/core/canonical_bytes.h"
#include "runtime/ops/op_def.h"
#include "runtime/ops/registry.h"

namespace eagerd {
namespace {

// These are hints to TensorFlow's optimiser and compiler, and call nothing.
bool IsHint(std::string_view attr) {
  return attr.starts_with('_') || attr == "shape_inference_graph";
}

void AppendFunctionNames(const AttrMap& attrs, std::vector<std::string>& names) {
  const auto append = [&](const FunctionRef& function) {
    names.push_back(function.name);
    if (function.attrs) AppendFunctionNames(*function.attrs, names);
  };
  for (const auto& [name, value] : attrs) {
    if (IsHint(name)) continue;
    if (const auto* function = std::get_if<FunctionRef>(&value)) append(*function);
    if (const auto* list = std::get_if<std::vector<FunctionRef>>(&value)) {
      std::ranges::for_each(*list, append);
    }
  }
}

std::set<std::string> MentionedIn(const tf::FunctionDef& def) {
  std::set<std::string> names;
  for (const tf::OpDef::AttrDef& attr : def.signature().attr())
    CollectFunctionNames(attr.default_value(), names);
  for (const tf::NodeDef& node : def.node_def()) {
    names.insert(node.op());
    for (const auto& [name, attr] : node.attr()) CollectFunctionNames(attr, names);
  }
  return names;
}

StatusOr<std::shared_ptr<Function>> ReadFunction(const tf::FunctionDef& def, Allocator& allocator) {
  const std::string& name = def.signature().name();
  if (name.empty()) return InvalidArgument("a function needs a name");
  if (OpRegistry::Global().Find(name) != nullptr) {
    return InvalidArgument("cannot add function '", name, "': an op has that name");
  }
  StatusOr<OpSchema> schema = SchemaFromOpDef(def.signature(), allocator);
  if (!schema.ok()) return Annotate(schema.status(), Cat("signature of function '", name, "'"));
  return std::make_shared<Function>(Function{def, *std::move(schema), MentionedIn(def)});
}

}  // namespace

Status UnknownOpError(std::string_view name) {
  if (name == "PyFunc" || name == "PyFuncStateless" || name == "EagerPyFunc" ||
      name == "GeneratorDataset") {
    return Unimplemented(name,
                         " calls back into Python, and an eagerd worker has no Python: "
                         "tf.py_function, tf.numpy_function and Dataset.from_generator can only "
                         "run in the client's process");
  }
  return NotFound("'", name, "' is neither an op that eagerd has nor a function of this context");
}

void CollectFunctionNames(const tf::AttrValue& attr, std::set<std::string>& names) {
  const auto collect = [&](const tf::NameAttrList& function) {
    names.insert(function.name());
    for (const auto& [name, inner] : function.attr()) CollectFunctionNames(inner, names);
  };
  if (attr.has_func()) collect(attr.func());
  for (const tf::NameAttrList& function : attr.list().func()) collect(function);
}

std::vector<std::string> NamesIn(std::string_view op, const AttrMap& attrs) {
  std::vector<std::string> names = {std::string(op)};
  AppendFunctionNames(attrs, names);
  return names;
}

std::set<std::string> NamesIn(const tf::NodeDef& node) {
  std::set<std::string> names = {node.op()};
  for (const auto& [name, value] : node.attr()) {
    if (!IsHint(name)) CollectFunctionNames(value, names);
  }
  return names;
}

std::set<std::string> FunctionLibrary::WithCallers(std::string_view name) const {
  std::set<std::string> reached = {std::string(name)};
  for (std::vector<std::string> pending = {std::string(name)}; !pending.empty();) {
    const std::string callee = std::move(pending.back());
    pending.pop_back();
    for (const auto& [caller, entry] : entries_) {
      if (entry.function->mentioned.contains(callee) && reached.insert(caller).second)
        pending.push_back(caller);
    }
  }
  return reached;
}

Status FunctionLibrary::Add(const tf::FunctionDef& def, Allocator& allocator,
                            const tf::FunctionDefLibrary& library) {
  const std::string& name = def.signature().name();
  if (const auto found = entries_.find(name); found != entries_.end()) {
    if (CanonicalBytes(found->second.function->def) != CanonicalBytes(def)) {
      return InvalidArgument("cannot add function '", name, "': a different one has that name");
    }
    ++found->second.references;
    return OkStatus();
  }
  EAGERD_ASSIGN_OR_RETURN(std::shared_ptr<Function> function, ReadFunction(def, allocator));
  for (const tf::FunctionDef& callee : library.function()) {
    EAGERD_ASSIGN_OR_RETURN(function->library[callee.signature().name()],
                            ReadFunction(callee, allocator));
  }
  entries_[name] = {std::move(function), 1};
  return OkStatus();
}

Status FunctionLibrary::Remove(std::string_view name) {
  const auto found = entries_.find(name);
  if (found == entries_.end())
    return InvalidArgument("there is no function '", name, "' to remove");
  if (--found->second.references == 0) entries_.erase(found);
  return OkStatus();
}

std::shared_ptr<const Function> FunctionLibrary::Find(std::string_view name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : found->second.function;
}

std::shared_ptr<const OpSchema> FunctionLibrary::FindBuiltin(std::string_view name) {
  return {std::shared_ptr<void>(), OpRegistry::Global().Find(name)};  // Never destroyed.
}

StatusOr<std::shared_ptr<const OpSchema>> FunctionLibrary::FindSchema(std::string_view name) const {
  if (std::shared_ptr<const OpSchema> schema = FindBuiltin(name)) return schema;
  if (const std::shared_ptr<const Function> function = Find(name)) {
    return std::shared_ptr<const OpSchema>(function, &function->schema);
  }
  return UnknownOpError(name);
}

}  // namespace eagerd
