#include "runtime/device/kernel_registry.h"
#include "runtime/kernels/variable_update.h"

namespace eagerd {
namespace {

Status GradientDescent(KernelContext& context) {
  return UpdateVariables(context, [](UpdateElements& in) {
    Value &weight = in[0], rate = in[1], gradient = in[2];
    weight = weight - gradient * rate;
  });
}

Status Momentum(KernelContext& context) {
  const bool nesterov = context.attr<bool>("use_nesterov");
  return UpdateVariables(context, [&](UpdateElements& in) {
    Value &weight = in[0], &velocity = in[1], rate = in[2], gradient = in[3], momentum = in[4];
    velocity = velocity * momentum + gradient;
    weight = weight - (nesterov ? gradient * rate + velocity * momentum * rate : velocity * rate);
  });
}

// Here the velocity has the learning rate in it.
Status KerasMomentum(KernelContext& context) {
  const bool nesterov = context.attr<bool>("use_nesterov");
  return UpdateVariables(context, [&](UpdateElements& in) {
    Value &weight = in[0], &velocity = in[1], rate = in[2], gradient = in[3], momentum = in[4];
    const Value step = gradient * rate;
    velocity = velocity * momentum - step;
    weight = weight + (nesterov ? velocity * momentum - step : velocity);
  });
}

Status Adam(KernelContext& context) {
  const bool nesterov = context.attr<bool>("use_nesterov");
  return UpdateVariables(context, [&](UpdateElements& in) {
    Value &weight = in[0], &mean = in[1], &mean_square = in[2];
    const Value beta1_power = in[3], beta2_power = in[4], rate = in[5];
    const Value beta1 = in[6], beta2 = in[7], epsilon = in[8], gradient = in[9];
    const Value unbiased_rate = rate * Sqrt(1 - beta2_power) / (1 - beta1_power);
    mean = mean + (gradient - mean) * (1 - beta1);
    mean_square = mean_square + (gradient * gradient - mean_square) * (1 - beta2);
    const Value direction = nesterov ? gradient * (1 - beta1) + mean * beta1 : mean;
    weight = weight - direction * unbiased_rate / (Sqrt(mean_square) + epsilon);
  });
}

Status Adagrad(KernelContext& context) {
  const bool accumulates = context.attr<bool>("update_slots");
  return UpdateVariables(context, [&](UpdateElements& in) {
    Value &weight = in[0], &squares = in[1], rate = in[2], epsilon = in[3], gradient = in[4];
    if (accumulates) squares = squares + gradient * gradient;
    weight = weight - rate * (gradient / (Sqrt(squares) + epsilon));
  });
}

Status RmsProp(KernelContext& context) {
  return UpdateVariables(context, [](UpdateElements& in) {
    Value &weight = in[0], &mean_square = in[1], &velocity = in[2];
    const Value rate = in[3], rho = in[4], momentum = in[5], epsilon = in[6], gradient = in[7];
    mean_square = mean_square + (gradient * gradient - mean_square) * (1 - rho);
    velocity = velocity * momentum + gradient * rate / Sqrt(mean_square + epsilon);
    weight = weight - velocity;
  });
}

}  // namespace

void RegisterOptimizerKernels(KernelRegistry& kernels) {
  kernels.Add("ResourceApplyGradientDescent", GradientDescent);
  kernels.Add("ResourceApplyMomentum", Momentum);
  kernels.Add("ResourceApplyKerasMomentum", KerasMomentum);
  kernels.Add("ResourceApplyAdam", Adam);
  kernels.Add("ResourceApplyAdagradV2", Adagrad);
  kernels.Add("ResourceApplyRMSProp", RmsProp);
}

}  // namespace eagerd
