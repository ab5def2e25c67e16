// A client reports what the shape function says, so the worker refuses a kernel that gives anything
// else. Every conformance case relies on that to hold the two together.
#include <gmock/gmock.h>

#include "runtime/cpu/cpu_device.h"
#include "runtime/exec/kernel_op.h"
#include "runtime/ops/registry.h"

namespace eagerd {
namespace {

template <DType kType, int64_t... kDims>
Status Gives(KernelContext& context) {
  EAGERD_ASSIGN_OR_RETURN(Tensor result, context.Allocate(kType, {kDims...}));
  context.SetOutput(0, std::move(result));
  return OkStatus();
}

// With another kernel, on two int32 elements.
Status RunNeg(Lowering lowering) {
  const std::unique_ptr<Device> cpu = CreateCpuDevice({.threads = 1}, {}).value();
  const auto module = std::make_shared<Module>(
      std::make_shared<Environment>(SessionOptions{.devices = {cpu.get()}}),
      std::make_shared<ReachableFunctions>());
  const Kernel kernel = {.lowering = lowering, .sets_own_outputs = true};
  KernelOp op(BoundOp::Bind(*OpRegistry::Global().Find("Neg"), {}, {DType::kInt32}).value(), kernel,
              *module, {.device = cpu.get()});
  Tensor input = Tensor::FromInts(DType::kInt32, {2}, {1, 2}).value();
  Tensor output;
  const Cancellation never;
  return op.Run({never}, "", {&input, 1}, {&output, 1});
}

TEST(KernelCheck, PassesWhatTheShapeFunctionPromised) {
  EXPECT_EQ(RunNeg(Gives<DType::kInt32, 2>), OkStatus());
}

TEST(KernelCheck, RefusesAnotherShapeOrTypeOrNothing) {
  const Lowering faulty[] = {Gives<DType::kInt32, 3>, Gives<DType::kInt32, 2, 1>,
                             Gives<DType::kFloat32, 2>, [](KernelContext&) { return OkStatus(); }};
  for (const Lowering lowering : faulty) {
    const Status status = RunNeg(lowering);
    EXPECT_TRUE(absl::IsInternal(status)) << status;
    EXPECT_THAT(status.message(), testing::HasSubstr("disagree on output 0"));
  }
}

}  // namespace
}  // namespace eagerd
