#include "runtime/kernels/matrix_batch.h"

#include "runtime/kernels/formula.h"

namespace eagerd {

DType DoubleType(DType dtype) {
  return kComplexTypes.contains(dtype) ? DType::kComplex128 : DType::kFloat64;
}

Status SetIdentity(const KernelContext& context, const Tensor& matrices) {
  Expression expression;
  const Value index = expression.Index();
  const Value row = Mod(index / Columns(matrices), Rows(matrices));
  expression.Output(Equal(row, Mod(index, Columns(matrices))), matrices.dtype());
  return context.stream().Map(expression, {}, {View(matrices)});
}

Status ForEachMatrix(const KernelContext& context, const Tensor& matrices, int64_t elements,
                     absl::FunctionRef<Status(int64_t)> visit) {
  if (const size_t free = context.FreeHostBytes(); elements > free / SizeOf(matrices.dtype())) {
    return ResourceExhausted("the work on a matrix needs room for ", elements, " ",
                             NameOf(matrices.dtype()), " elements, but only ", free,
                             " bytes of host memory are free");
  }
  for (int64_t i = 0, count = BatchSize(matrices); i < count; ++i) {
    EAGERD_RETURN_IF_ERROR(context.caller().cancellation.Check());
    EAGERD_RETURN_IF_ERROR(visit(i));
  }
  return OkStatus();
}

Status RunInDoubles(const KernelContext& context, MatrixKernel real, MatrixKernel complex) {
  Tensors results;
  for (int i = 0; i < context.num_outputs(); ++i) {
    const Tensor& output = context.output(i);
    const DType dtype =
        kIntegerTypes.contains(output.dtype()) ? output.dtype() : DoubleType(output.dtype());
    EAGERD_ASSIGN_OR_RETURN(results.emplace_back(), ScratchFor(context, output, dtype));
  }
  const MatrixKernel kernel = kComplexTypes.contains(context.input(0).dtype()) ? complex : real;
  EAGERD_RETURN_IF_ERROR(kernel(context, results));
  for (int i = 0; i < context.num_outputs(); ++i) {
    EAGERD_RETURN_IF_ERROR(StoreScratch(context, results[i], context.output(i)));
  }
  return OkStatus();
}

}  // namespace eagerd
