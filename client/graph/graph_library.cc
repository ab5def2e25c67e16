#include "client/graph/graph_library.h"

#include "runtime/core/canonical_bytes.h"
#include "runtime/ops/op_def.h"
#include "runtime/ops/registry.h"

namespace eagerd {
namespace {

std::set<std::string> NamesInBody(const tf::FunctionDef& def) {
  std::set<std::string> names;
  for (const tf::OpDef::AttrDef& attr : def.signature().attr()) {
    CollectFunctionNames(attr.default_value(), names);
  }
  for (const tf::NodeDef& node : def.node_def()) names.merge(NamesIn(node));
  return names;
}

StatusOr<std::shared_ptr<const Function>> ReadFunction(tf::FunctionDef def) {
  const std::string& name = def.signature().name();
  if (name.empty()) return InvalidArgument("a function needs a name");
  if (OpRegistry::Global().Find(name) != nullptr) {
    return InvalidArgument("cannot add function '", name, "': an op has that name");
  }
  StatusOr<OpSchema> schema = SchemaFromOpDef(def.signature(), HeapAllocator());
  if (!schema.ok()) return Annotate(schema.status(), Cat("signature of function '", name, "'"));
  std::set<std::string> mentioned = NamesInBody(def);
  return std::make_shared<const Function>(
      Function{std::move(def), *std::move(schema), std::move(mentioned)});
}

}  // namespace

Status GraphLibrary::Add(tf::FunctionDefLibrary library) {
  Functions functions;
  for (tf::FunctionDef& def : *library.mutable_function()) {
    const std::string name = def.signature().name();
    const auto twin = functions.find(name);
    const Function* known = twin != functions.end() ? twin->second.get() : Find(name);
    if (known == nullptr) {
      EAGERD_ASSIGN_OR_RETURN(functions[name], ReadFunction(std::move(def)));
    } else if (CanonicalBytes(known->def) != CanonicalBytes(def)) {
      return InvalidArgument("cannot add function '", name, "': a different one has that name");
    }
  }
  std::map<std::string, std::string, std::less<>> gradients;
  for (const tf::GradientDef& def : library.gradient()) {
    std::string_view known = GradientOf(def.function_name());
    if (known.empty()) {
      known = gradients.try_emplace(def.function_name(), def.gradient_func()).first->second;
    }
    if (known != def.gradient_func()) {
      return InvalidArgument("cannot make '", def.gradient_func(), "' the gradient of function '",
                             def.function_name(), "', which already has '", known, "'");
    }
  }
  functions_.merge(functions);
  gradients_.merge(gradients);
  return OkStatus();
}

void GraphLibrary::DescribeOps(const tf::OpList& ops) {
  for (const tf::OpDef& def : ops.op()) {
    if (FindSchema(def.name()) != nullptr) continue;
    StatusOr<OpSchema> schema = SchemaFromOpDef(def, HeapAllocator());
    if (!schema.ok()) continue;  // Its nodes are then of an unknown op, which imports all the same.
    for (int i = 0; i < def.input_arg_size(); ++i) {
      schema->inputs[i].is_ref = def.input_arg(i).is_ref();
    }
    for (int i = 0; i < def.output_arg_size(); ++i) {
      schema->outputs[i].is_ref = def.output_arg(i).is_ref();
    }
    described_ops_[def.name()] = std::make_shared<const OpSchema>(*std::move(schema));
  }
}

const Function* GraphLibrary::Find(std::string_view name) const {
  const auto found = functions_.find(name);
  return found == functions_.end() ? nullptr : found->second.get();
}

std::string_view GraphLibrary::GradientOf(std::string_view function) const {
  const auto found = gradients_.find(function);
  return found == gradients_.end() ? std::string_view() : found->second;
}

std::vector<const Function*> GraphLibrary::CalledBy(const tf::FunctionDef& caller) const {
  std::vector<const Function*> called;
  std::set<const Function*> seen;
  const auto reach = [&](const std::set<std::string>& names) {
    for (const std::string& name : names) {
      const Function* function = Find(name);
      if (function != nullptr && seen.insert(function).second) called.push_back(function);
    }
  };
  reach(NamesInBody(caller));
  for (size_t read = 0; read < called.size();) reach(called[read++]->mentioned);
  return called;
}

tf::FunctionDefLibrary GraphLibrary::ToProto() const {
  tf::FunctionDefLibrary library;
  for (const auto& [name, function] : functions_) *library.add_function() = function->def;
  for (const auto& [function, gradient] : gradients_) {
    tf::GradientDef& def = *library.add_gradient();
    def.set_function_name(function);
    def.set_gradient_func(gradient);
  }
  return library;
}

const OpSchema* GraphLibrary::FindSchema(std::string_view op) const {
  if (const OpSchema* schema = OpRegistry::Global().Find(op)) return schema;
  if (const Function* function = Find(op)) return &function->schema;
  const auto described = described_ops_.find(op);
  return described == described_ops_.end() ? nullptr : described->second.get();
}

bool GraphLibrary::CanRun(std::string_view op) const {
  return OpRegistry::Global().Find(op) != nullptr || Find(op) != nullptr;
}

Status MissingOpError(std::string_view op) {
  Status special = UnknownOpError(op);
  if (!absl::IsNotFound(special)) return special;
  return NotFound("'", op, "' is neither an op that eagerd has nor a function of this graph");
}

}  // namespace eagerd
