// What a lowering sees of one run of its op.
#pragma once

#include <any>
#include <type_traits>

#include "runtime/device/callable.h"
#include "runtime/device/device.h"
#include "runtime/device/variable.h"
#include "runtime/ops/inference.h"

namespace eagerd {
namespace data {
class Pipelines;
}
class DataDirectory;
class SharedResources;

// The shape function has accepted the call. Inputs that the schema marks as host inputs, and
// those that are not plain, are in host memory, and all others in the device's. One op may run on
// several threads at once.
class KernelContext {
 public:
  struct Call {
    const BoundOp& op;
    std::string_view node;
    Device& device;
    Device& host;
    absl::Span<const Tensor* const> inputs;
    const InferredOutputs& inferred;
    absl::Span<Tensor> outputs;
    std::any& op_state;
    SharedVariables& shared_variables;
    SharedResources& shared_resources;
    const DataDirectory* data_directory;
    const CallContext& caller;
    FunctionSource& functions;
    data::Pipelines& pipelines;
  };
  explicit KernelContext(const Call& call) : call_(call) {}

  const BoundOp& op() const { return call_.op; }
  // The node's name in a function, and otherwise the op's.
  std::string_view node() const { return call_.node; }
  template <typename T>
  const T& attr(std::string_view name) const {
    return call_.op.attr<T>(name);
  }

  int num_inputs() const { return static_cast<int>(call_.inputs.size()); }
  int num_outputs() const { return static_cast<int>(call_.outputs.size()); }
  const Tensor& input(int index) const { return *call_.inputs[index]; }
  // Allocated on the device already, unless the kernel sets its own outputs.
  const Tensor& output(int index) const { return call_.outputs[index]; }
  DType output_dtype(int index) const { return call_.op.outputs()[index].dtype; }
  // As the shape function set it.
  const Shape& output_shape(int index) const { return *call_.inferred[index].shape; }
  // `tensor` may be in the device's memory or the host's.
  void SetOutput(int index, Tensor tensor) { call_.outputs[index] = std::move(tensor); }

  Device& device() const { return call_.device; }
  Stream& stream() const { return call_.device.stream(); }
  Device& host() const { return call_.host; }
  // For a kernel to check what it keeps outside tensors, which no allocator counts.
  size_t FreeHostBytes() const;
  // The kernel must be registered as needing it.
  template <typename PluginType>
  PluginType& plugin() const {
    return static_cast<PluginType&>(*call_.device.plugin(PluginType::kKind));
  }

  // Uninitialised memory on the device, or on the host.
  StatusOr<Tensor> Allocate(DType dtype, DimSpan dims) const;
  StatusOr<Tensor> AllocateOnHost(DType dtype, DimSpan dims) const;
  // A dense copy of a view.
  StatusOr<Tensor> Materialize(const View& view) const;
  StatusOr<Tensor> ToDevice(const Tensor& tensor) const;
  // Waits for the device.
  StatusOr<Tensor> ToHost(const Tensor& tensor) const;
  // Sets every element to zero, false or the empty string.
  Status FillZero(const View& view) const;

  // Sets each element of `output` to `formula` of the elements of the inputs, given as Values.
  template <size_t kInputs, typename Formula>
  Status Map(const View& output, const View (&inputs)[kInputs], Formula formula) const {
    Expression expression;
    std::array<Value, kInputs> values;
    for (size_t i = 0; i < kInputs; ++i) values[i] = expression.Input(inputs[i].dtype);
    expression.Output(std::apply(formula, values), output.dtype);
    return stream().Map(expression, inputs, {&output, 1});
  }

  // The variable behind a resource input that the shape function has asked about. It is locked
  // while the op runs.
  Variable& variable(int index) const { return *AsVariable(input(index)); }
  // Its value, in a buffer that nothing else sees and that may therefore be written.
  StatusOr<const Tensor*> WritableVariable(int index) const;
  SharedVariables& shared_variables() const { return call_.shared_variables; }
  // The named resources of this op's device, other than variables.
  SharedResources& shared_resources() const { return call_.shared_resources; }
  // The only files that an op may reach. Null if the operator gave none.
  const DataDirectory* data_directory() const { return call_.data_directory; }

  // State that lasts from run to run of this op, such as a random generator's position. Only
  // for a stateful op with no resource or variant input and no function, whose runs take turns.
  std::any& op_state() const { return call_.op_state; }

  // A kernel that waits, or calls a function, does so under this.
  const CallContext& caller() const { return call_.caller; }
  // The function that an attribute of this op names. It may be kept for as long as is needed.
  StatusOr<std::shared_ptr<Callable>> function(const FunctionRef& reference) const {
    return call_.functions.Instantiate(reference);
  }
  FunctionSource& functions() const { return call_.functions; }
  data::Pipelines& pipelines() const { return call_.pipelines; }

 private:
  Call call_;
};

// Queues the primitives that compute an op. It works on any device.
using Lowering = Status (*)(KernelContext&);

}  // namespace eagerd
