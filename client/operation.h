// An op that a program is putting together.
#pragma once

#include <algorithm>
#include <memory>
#include <string>

#include "client/tensor_handle.h"

namespace eagerd {

class CancellationManager;
class Context;

// For one thread at a time.
class Operation {
 public:
  explicit Operation(std::shared_ptr<Context> context) : context_(std::move(context)) {}

  // Starts afresh as the op or function `name`.
  Status Reset(std::string_view name);
  // Only checks the name's form. Whether the device exists is settled when the op runs.
  Status SetDevice(std::string_view name);
  void SetAttr(std::string_view name, AttrValue value);
  void SetCancellationManager(std::shared_ptr<CancellationManager> manager) {
    cancellation_manager_ = std::move(manager);
  }
  // How deeply function attributes nest in this op.
  void DeepenAttrs(int depth) { attr_depth_ = std::max(attr_depth_, depth); }
  int attr_depth() const { return attr_depth_; }
  // For a setter with no way to report: the op fails when it is executed.
  void Spoil(const Status& error) { error_.Update(error); }

  // TensorFlow keeps the inputs of some ops after they run, and drops those of others. Programs of
  // either habit work: the inputs stay until the first new one replaces them all.
  void AddInput(TensorHandle& input);
  // The next argument must be a list; this gives it its length.
  Status AddInputList(std::vector<HandlePtr> inputs);
  void RanOn(DevicePtr device) {
    ran_on_ = std::move(device);
    inputs_were_used_ = true;
  }

  Context& context() const { return *context_; }
  const std::shared_ptr<const OpSchema>& schema() const { return schema_; }
  const std::string& device_name() const { return device_name_; }
  // Where it last ran, or before that, the name that was set.
  const std::string& current_device_name() const {
    return ran_on_ ? ran_on_->full_name : device_name_;
  }
  const AttrMap& attrs() const { return attrs_; }
  absl::Span<const HandlePtr> inputs() const { return inputs_; }
  const Status& error() const { return error_; }
  // May be null.
  CancellationManager* cancellation_manager() const { return cancellation_manager_.get(); }
  // Where the first resource input lies, or the table of a sparse op; null if there is neither.
  DevicePtr resource_device() const;

  StatusOr<BoundOp> Bind() const;
  // How many tensors an input or output argument stands for.
  StatusOr<int> ArgumentLength(std::string_view name, bool is_input) const;
  // Bytes that are equal for two ops only if one plan serves both.
  void AppendKey(std::string& key) const;

 private:
  void ClearInputs();
  // The attributes that were set, over those that input lists gave.
  AttrMap AllAttrs() const;

  std::shared_ptr<Context> context_;
  std::shared_ptr<const OpSchema> schema_;
  std::string device_name_;
  AttrMap attrs_;
  AttrMap list_attrs_;
  absl::InlinedVector<HandlePtr, 4> inputs_;
  size_t arguments_added_ = 0;
  int attr_depth_ = 0;
  bool has_frontend_attrs_ = false;  // Spares other ops the search for them.
  Status error_;
  std::shared_ptr<CancellationManager> cancellation_manager_;
  DevicePtr ran_on_;
  bool inputs_were_used_ = false;
};

}  // namespace eagerd
