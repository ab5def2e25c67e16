#include "client/session/adapt.h"

#include <algorithm>

#include "client/session/function_edits.h"
#include "runtime/core/tensor_encoding.h"
#include "runtime/core/variant_encoding.h"
#include "runtime/ops/registry.h"
#include "runtime/ops/state_name.h"

namespace eagerd {
namespace {

std::string LocalDevice(const Cluster& cluster, const std::string& requested) {
  const StatusOr<DeviceName> name = DeviceName::Parse(requested);
  if (!name.ok() || !name->type) return "";
  const StatusOr<DevicePtr> device = cluster.FindDevice({.type = name->type, .index = name->index});
  return device.ok() ? (*device)->full_name : "";
}

// Null unless it is a large Const of numbers or bools.
const tf::TensorProto* LargeValueOf(const tf::NodeDef& node) {
  const auto is_control = [](const std::string& input) { return input.starts_with('^'); };
  if (node.op() != "Const" || !std::ranges::all_of(node.input(), is_control)) return nullptr;
  const auto value = node.attr().find("value");
  const auto dtype = node.attr().find("dtype");
  if (value == node.attr().end() || dtype == node.attr().end()) return nullptr;
  const tf::TensorProto& tensor = value->second.tensor();
  const size_t bytes = tensor.ByteSizeLong();
  if (bytes < kSmallestStashed || tensor.dtype() != dtype->second.type() ||
      !kPlainTypes.contains(static_cast<DType>(tensor.dtype()))) {
    return nullptr;
  }
  // One that repeats its last value can claim any shape. The worker expands it, within its limit.
  const StatusOr<Shape> shape = TensorShapeOf(tensor);
  return shape.ok() && shape->num_elements() <= bytes ? &tensor : nullptr;
}

}  // namespace

void LocalizeDevices(const Cluster& cluster, tf::FunctionDef& function) {
  absl::flat_hash_map<std::string, std::string> devices = {{"", ""}};
  for (tf::NodeDef& node : *function.mutable_node_def()) {
    const auto [entry, is_new] = devices.try_emplace(node.device());
    if (is_new) entry->second = LocalDevice(cluster, node.device());
    node.set_device(entry->second);
    // The first names nodes that may be gone, and the second is most of a saved node's bytes.
    for (const char* hint : {"_class", "_output_shapes"}) node.mutable_attr()->erase(hint);
  }
}

void NameState(tf::FunctionDef& step) {
  for (tf::NodeDef& node : *step.mutable_node_def()) {
    const OpSchema* schema = OpRegistry::Global().Find(node.op());
    if (schema == nullptr || !schema->is_stateful) continue;
    if (schema->FindAttr("seed2") != nullptr) SetAttr(node, kStateNameAttr, node.name());
    // To VarHandleOp, the empty name is a name like any other.
    if (schema->FindAttr("shared_name") == nullptr || node.op() == "VarHandleOp") continue;
    AttrProtoMap& attrs = *node.mutable_attr();
    if (!attrs["shared_name"].s().empty()) continue;
    const auto sharing = attrs.find("use_node_name_sharing");
    const bool is_public = sharing == attrs.end() ? node.op() == "VariableV2" : sharing->second.b();
    attrs["shared_name"].set_s(is_public ? node.name() : Cat("node:", node.name()));
  }
}

Status StashConstants(std::string_view scope, const LogicalDevice& default_device, Stash& stash,
                      tf::FunctionDef& function) {
  RenamedOutputs renamed;
  const int count = function.node_def_size();
  for (int i = 0; i < count; ++i) {
    tf::NodeDef& node = *function.mutable_node_def(i);
    const tf::TensorProto* proto = LargeValueOf(node);
    if (proto == nullptr) continue;
    const std::string name = Cat("of:", scope, ":", node.name());
    if (!stash.Has(name)) {
      StatusOr<Tensor> value = TensorFromProto(*proto, HeapAllocator());
      if (!value.ok()) return Annotate(value.status(), Cat("node '", node.name(), "'"));
      EAGERD_RETURN_IF_ERROR(
          stash.Put(name, *std::move(value),
                    node.device().empty() ? default_device.full_name : node.device()));
    }
    stash.Read(name, node, function);
    renamed[node.name()] = "value";
  }
  UpdateReferences(renamed, function);
  return OkStatus();
}

}  // namespace eagerd
