#include "client/session/function_edits.h"

#include <cstring>

#include "absl/strings/escaping.h"
#include "client/graph/graph_library.h"
#include "runtime/core/canonical_bytes.h"
#include "runtime/core/tensor_encoding.h"
#include "wire/sha256.h"

namespace eagerd {

std::string_view ProducerOf(std::string_view reference) {
  if (reference.starts_with('^')) reference.remove_prefix(1);
  return reference.substr(0, reference.find(':'));
}

void SetAttr(tf::NodeDef& node, const std::string& name, const AttrValue& value) {
  tf::AttrValue& attr = (*node.mutable_attr())[name];
  attr.Clear();
  EncodeAttr(value, attr);
}

tf::NodeDef& AddNode(tf::FunctionDef& function, std::string name, std::string op) {
  tf::NodeDef& node = *function.add_node_def();
  node.set_name(std::move(name));
  node.set_op(std::move(op));
  return node;
}

void AddEffect(tf::FunctionDef& function, const std::string& node) {
  function.mutable_signature()->set_is_stateful(true);
  function.mutable_signature()->add_control_output(node);
  (*function.mutable_control_ret())[node] = node;
}

std::string AddConstant(tf::FunctionDef& function, std::string name, const Tensor& value) {
  tf::NodeDef& node = AddNode(function, std::move(name), "Const");
  SetAttr(node, "dtype", value.dtype());
  SetAttr(node, "value", value);
  return Cat(node.name(), ":output:0");
}

void UpdateReferences(const RenamedOutputs& renamed, tf::FunctionDef& function) {
  if (renamed.empty()) return;
  const auto update = [&](std::string& reference) {
    const size_t colon = reference.find(':');
    if (colon == std::string::npos) return;
    const auto found = renamed.find(reference.substr(0, colon));
    if (found == renamed.end()) return;
    const size_t end = std::min(reference.find(':', colon + 1), reference.size());
    reference.replace(colon + 1, end - colon - 1, found->second);
  };
  for (tf::NodeDef& node : *function.mutable_node_def()) {
    for (std::string& input : *node.mutable_input()) update(input);
  }
  for (auto& [result, reference] : *function.mutable_ret()) update(reference);
}

StatusOr<Tensor> SerializeFunction(const tf::FunctionDef& function) {
  const std::string bytes = CanonicalBytes(function);
  EAGERD_ASSIGN_OR_RETURN(Tensor tensor, AllocateBytes(bytes.size(), HeapAllocator()));
  std::memcpy(tensor.data(), bytes.data(), bytes.size());
  return tensor;
}

Status NameByContent(tf::FunctionDef& function) {
  constexpr size_t kHashBytes = 12;
  EAGERD_ASSIGN_OR_RETURN(const Tensor bytes, SerializeFunction(function));
  EAGERD_ASSIGN_OR_RETURN(const std::string hash, Sha256(bytes));
  tf::OpDef& signature = *function.mutable_signature();
  signature.set_name(
      Cat(signature.name(), "_", absl::BytesToHexString(hash.substr(0, kHashBytes))));
  return OkStatus();
}

}  // namespace eagerd
