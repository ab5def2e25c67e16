#include "client/session/stash.h"

#include "absl/cleanup/cleanup.h"
#include "client/session/function_edits.h"
#include "client/session/offer.h"

namespace eagerd {
namespace {

// Each batch costs a few round trips.
constexpr size_t kBatchBytes = size_t{32} << 20;
constexpr size_t kBatchTensors = 4096;

}  // namespace

size_t MemoryOf(const Tensor& tensor) {
  size_t bytes = tensor.byte_size();
  if (tensor.dtype() != DType::kString) return bytes;
  for (const StringElement& text : tensor.elements<StringElement>()) bytes += text.view().size();
  return bytes;
}

Status Stash::Put(const std::string& name, Tensor value, std::string device) {
  pending_bytes_ += MemoryOf(value);
  pending_names_.push_back(name);
  pending_values_.push_back(std::move(value));
  slots_[name] = {pending_values_.back().dtype(), std::move(device)};
  return pending_bytes_ < kBatchBytes && pending_names_.size() < kBatchTensors ? OkStatus()
                                                                               : Flush();
}

void Stash::Read(const std::string& name, tf::NodeDef& node, tf::FunctionDef& function) const {
  tf::NodeDef& handle = AddHandle(name, Cat(node.name(), "/eagerd_handle"), function);
  handle.mutable_input()->Swap(node.mutable_input());
  node.set_op("ReadVariableOp");
  node.set_device(handle.device());
  node.add_input(Cat(handle.name(), ":resource:0"));
  node.clear_attr();
  SetAttr(node, "dtype", slots_.at(name).dtype);
}

Status Stash::Flush() {
  if (pending_names_.empty()) return OkStatus();
  const std::vector<std::string> names = std::exchange(pending_names_, {});
  const std::vector<Tensor> values = std::exchange(pending_values_, {});
  pending_bytes_ = 0;
  absl::Cleanup take_back = [&] {
    for (const std::string& name : names) slots_.erase(name);
  };
  EAGERD_RETURN_IF_ERROR(Send(names, values));
  std::move(take_back).Cancel();
  return OkStatus();
}

Status Stash::Clear() {
  tf::FunctionDef def;
  def.mutable_signature()->set_name("eagerd_unstash");
  for (const auto& [name, slot] : slots_) {
    SetAttr(AddEffectOn(name, "DestroyResourceOp", def), "ignore_lookup_error", true);
  }
  Forget();
  if (def.node_def().empty()) return OkStatus();
  EAGERD_ASSIGN_OR_RETURN(const auto function,
                          RemoteFunction::Create({cpu_, cpu_}, std::move(def)));
  return function->Run({});
}

void Stash::Forget() {
  slots_.clear();
  pending_names_.clear();
  pending_values_.clear();
  pending_bytes_ = 0;
}

tf::NodeDef& Stash::AddHandle(const std::string& name, std::string node,
                              tf::FunctionDef& function) const {
  const Slot& slot = slots_.at(name);
  function.mutable_signature()->set_is_stateful(true);
  tf::NodeDef& handle = AddNode(function, std::move(node), "VarHandleOp");
  handle.set_device(slot.device);
  SetAttr(handle, "container", container_);
  SetAttr(handle, "shared_name", name);
  SetAttr(handle, "dtype", slot.dtype);
  SetAttr(handle, "shape", PartialShape());
  return handle;
}

tf::NodeDef& Stash::AddEffectOn(const std::string& name, const char* op,
                                tf::FunctionDef& function) const {
  const int number = function.control_ret_size();
  const tf::NodeDef& handle = AddHandle(name, Cat("handle_", number), function);
  tf::NodeDef& node = AddNode(function, Cat("effect_", number), op);
  node.set_device(handle.device());
  node.add_input(Cat(handle.name(), ":resource:0"));
  AddEffect(function, node.name());
  return node;
}

Status Stash::Send(absl::Span<const std::string> names, absl::Span<const Tensor> values) const {
  tf::FunctionDef def;
  def.mutable_signature()->set_name("eagerd_stash");
  for (size_t i = 0; i < names.size(); ++i) {
    tf::OpDef::ArgDef& argument = *def.mutable_signature()->add_input_arg();
    argument.set_name(Cat("value_", i));
    argument.set_type(static_cast<tf::DataType>(values[i].dtype()));
    tf::NodeDef& assign = AddEffectOn(names[i], "AssignVariableOp", def);
    assign.add_input(argument.name());
    SetAttr(assign, "dtype", values[i].dtype());
  }
  EAGERD_ASSIGN_OR_RETURN(const auto function,
                          RemoteFunction::Create({cpu_, cpu_}, std::move(def)));
  EAGERD_ASSIGN_OR_RETURN(const HandleList handles, OfferTensors(cpu_, values));
  return function->Run(handles);
}

}  // namespace eagerd
