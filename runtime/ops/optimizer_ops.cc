// Optimiser steps, each of which updates a variable and its slots from a gradient.
#include "runtime/ops/registry.h"
#include "runtime/ops/variable_update.h"

namespace eagerd {
namespace {

SchemaBuilder AddOptimiser(OpRegistry& ops, const char* name,
                           std::initializer_list<const char*> slots,
                           std::initializer_list<const char*> tensors) {
  SchemaBuilder op = ops.Add(name).Stateful().Input("var", DType::kResource);
  for (const char* slot : slots) op.Input(slot, DType::kResource);
  for (const char* tensor : tensors) op.Input(tensor, "T");
  return op.TypeAttr("T", kFloatTypes | kComplexTypes).BoolAttr("use_locking", false);
}

}  // namespace

void RegisterOptimizerOps(OpRegistry& ops) {
  AddOptimiser(ops, "ResourceApplyGradientDescent", {}, {"alpha", "delta"}).Infer(UpdateShape<2>);
  for (const char* name : {"ResourceApplyMomentum", "ResourceApplyKerasMomentum"}) {
    AddOptimiser(ops, name, {"accum"}, {"lr", "grad", "momentum"})
        .BoolAttr("use_nesterov", false)
        .Infer(UpdateShape<3>);
  }
  AddOptimiser(ops, "ResourceApplyAdam", {"m", "v"},
               {"beta1_power", "beta2_power", "lr", "beta1", "beta2", "epsilon", "grad"})
      .BoolAttr("use_nesterov", false)
      .Infer(UpdateShape<9>);
  AddOptimiser(ops, "ResourceApplyAdagradV2", {"accum"}, {"lr", "epsilon", "grad"})
      .BoolAttr("update_slots", true)
      .Infer(UpdateShape<4>);
  AddOptimiser(ops, "ResourceApplyRMSProp", {"ms", "mom"},
               {"lr", "rho", "momentum", "epsilon", "grad"})
      .Infer(UpdateShape<7>);
}

}  // namespace eagerd
