#include "runtime/kernels/variable_update.h"

namespace eagerd {
namespace {

// As in TensorFlow, a variable that is passed twice takes only the last of its updates.
bool IsLastUse(const KernelContext& context, int input) {
  for (int later = input + 1; later < context.num_inputs(); ++later) {
    if (AsVariable(context.input(later)) == &context.variable(input)) return false;
  }
  return true;
}

// The value itself, if nothing else sees it.
StatusOr<Tensor> PlaceForUpdate(const KernelContext& context, const Tensor& value) {
  if (value.buffer().use_count() == 1) return value;
  StatusOr<Tensor> fresh = context.Allocate(value.dtype(), value.shape().dims());
  // A cache lets go of the buffer when memory runs out.
  if (!fresh.ok() && value.buffer().use_count() == 1) return value;
  return fresh;
}

}  // namespace

Status UpdateVariables(KernelContext& context, absl::FunctionRef<void(UpdateElements&)> rule) {
  Expression expression;
  UpdateElements elements;
  absl::InlinedVector<View, 10> inputs;
  absl::InlinedVector<int, 3> updated;
  for (int i = 0; i < context.num_inputs(); ++i) {
    const bool is_variable = context.input(i).dtype() == DType::kResource;
    inputs.emplace_back(is_variable ? context.variable(i).value : context.input(i));
    elements.push_back(expression.Input(inputs.back().dtype));
    if (is_variable && IsLastUse(context, i)) updated.push_back(i);
  }
  rule(elements);

  Tensors results;
  absl::InlinedVector<View, 3> outputs;
  for (int input : updated) {
    const Tensor& value = context.variable(input).value;
    EAGERD_ASSIGN_OR_RETURN(results.emplace_back(), PlaceForUpdate(context, value));
    outputs.emplace_back(results.back());
    expression.Output(elements[input], value.dtype());
  }
  EAGERD_RETURN_IF_ERROR(context.stream().Map(expression, inputs, outputs));
  for (size_t i = 0; i < updated.size(); ++i) {
    context.variable(updated[i]).value = std::move(results[i]);
  }
  return OkStatus();
}

}  // namespace eagerd
