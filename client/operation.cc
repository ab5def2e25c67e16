#include "client/operation.h"

#include <algorithm>

#include "client/context.h"
#include "client/per_thread.h"
#include "runtime/ops/frontend_attributes.h"

namespace eagerd {
namespace {

template <typename T>
void AppendBytes(const T& value, std::string& key) {
  key.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

std::vector<DType> TypesOf(absl::Span<const HandlePtr> handles) {
  std::vector<DType> types;
  types.reserve(handles.size());
  for (const HandlePtr& handle : handles) types.push_back(handle->dtype());
  return types;
}

// Parsing costs more than the rest of an op, and a thread mostly names one device again and again.
StatusOr<const std::string*> CanonicalDeviceName(std::string_view name) {
  struct LastDeviceName {
    std::string given;
    std::string canonical;
  };
  auto& last = PerThread<LastDeviceName>();
  if (name != last.given) {
    EAGERD_ASSIGN_OR_RETURN(const DeviceName parsed, DeviceName::Parse(name));
    last.canonical = parsed.ToString();
    last.given = name;
  }
  return &last.canonical;
}

}  // namespace

Status Operation::Reset(std::string_view name) {
  if (schema_ == nullptr || schema_->name != name || schema_->shape_function == nullptr) {
    EAGERD_ASSIGN_OR_RETURN(schema_, context_->FindSchema(name));
  }
  attrs_.clear();
  attr_depth_ = 0;
  has_frontend_attrs_ = false;
  error_ = OkStatus();
  cancellation_manager_ = nullptr;
  ClearInputs();
  return OkStatus();
}

Status Operation::SetDevice(std::string_view name) {
  EAGERD_ASSIGN_OR_RETURN(const std::string* canonical, CanonicalDeviceName(name));
  device_name_ = *canonical;
  ran_on_ = nullptr;
  return OkStatus();
}

void Operation::SetAttr(std::string_view name, AttrValue value) {
  has_frontend_attrs_ |= IsFrontendAttribute(name);
  attrs_.Set(name, std::move(value));
}

void Operation::ClearInputs() {
  list_attrs_.clear();
  inputs_.clear();
  arguments_added_ = 0;
  inputs_were_used_ = false;
}

void Operation::AddInput(TensorHandle& input) {
  HandlePtr shared = input.Share();  // It may be one of the old inputs.
  if (inputs_were_used_) ClearInputs();
  inputs_.push_back(std::move(shared));
  ++arguments_added_;
}

Status Operation::AddInputList(std::vector<HandlePtr> inputs) {
  if (inputs_were_used_) ClearInputs();
  const auto args = absl::MakeConstSpan(schema_->inputs);
  const auto is_list = [&](const ArgSchema& arg) {
    return !arg.length_attr.empty() || schema_->HasTypeList(arg);
  };
  if (arguments_added_ < args.size() && schema_->HasTypeList(args[arguments_added_])) {
    list_attrs_.Set(args[arguments_added_].type.attr, TypesOf(inputs));
  } else if (arguments_added_ < args.size() && is_list(args[arguments_added_])) {
    list_attrs_.Set(args[arguments_added_].length_attr, static_cast<int64_t>(inputs.size()));
  } else if (schema_->shape_function != nullptr &&
             std::none_of(args.begin(), args.end(), is_list)) {
    return InvalidArgument(schema_->name, " takes no list of inputs");
  }
  std::move(inputs.begin(), inputs.end(), std::back_inserter(inputs_));
  ++arguments_added_;
  return OkStatus();
}

DevicePtr Operation::resource_device() const {
  for (const HandlePtr& input : inputs_) {
    if (input->dtype() == DType::kResource) return input->device();
  }
  if (!has_frontend_attrs_ || inputs_.empty() || !inputs_[0]->is_remote()) return nullptr;
  const StatusOr<FrontendAttributes> frontend = FrontendAttributes::Parse(attrs_);
  const bool is_sparse = frontend.ok() && frontend->compute_type == ComputeUnit::kSparse;
  return is_sparse ? inputs_[0]->device() : nullptr;
}

AttrMap Operation::AllAttrs() const {
  AttrMap attrs = list_attrs_;
  for (const auto& [name, value] : attrs_) attrs.Set(name, value);
  return attrs;
}

StatusOr<BoundOp> Operation::Bind() const {
  return BoundOp::Bind(*schema_, AllAttrs(), TypesOf(inputs_));
}

StatusOr<int> Operation::ArgumentLength(std::string_view name, bool is_input) const {
  const std::vector<ArgSchema>& args = is_input ? schema_->inputs : schema_->outputs;
  const auto arg = std::find_if(args.begin(), args.end(),
                                [name](const ArgSchema& known) { return known.name == name; });
  if (arg == args.end()) {
    return InvalidArgument(is_input ? "Input '" : "Output '", name, "' not found in ",
                           schema_->name);
  }
  const StatusOr<BoundOp> bound = Bind();
  return ArgLength(*schema_, *arg, bound.ok() ? bound->attrs() : AllAttrs());
}

void Operation::AppendKey(std::string& key) const {
  AppendBytes(reinterpret_cast<uintptr_t>(schema_.get()), key);
  AppendBytes(reinterpret_cast<uintptr_t>(resource_device().get()), key);
  key.append(device_name_.c_str(), device_name_.size() + 1);
  attrs_.AppendKey(key);
  list_attrs_.AppendKey(key);
  for (const HandlePtr& input : inputs_) AppendBytes(input->dtype(), key);
}

}  // namespace eagerd
