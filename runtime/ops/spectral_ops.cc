// Fourier transforms, over the last one, two or three axes.
#include "runtime/ops/registry.h"
#include "runtime/ops/shape_inputs.h"

namespace eagerd {
namespace {

template <int kRank>
Status ComplexShape(InferenceContext& context) {
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(0, kRank));
  return UnchangedShape(context);
}

// A real signal has a symmetric spectrum, of whose last axis only the first half is kept. An input
// that is too long is cropped. One that is too short is the caller's to pad, unless it is empty.
Status SetRealTransformShape(InferenceContext& context, int rank) {
  const bool inverse = kComplexTypes.contains(context.dtype(0));
  const DType real = inverse ? context.output_dtype(0) : context.dtype(0);
  const DType complex = inverse ? context.dtype(0) : context.output_dtype(0);
  if (2 * SizeOf(real) != SizeOf(complex)) {
    return InvalidArgument(NameOf(real), " and ", NameOf(complex), " differ in precision");
  }
  EAGERD_RETURN_IF_ERROR(context.RequireRankAtLeast(0, rank));
  EAGERD_RETURN_IF_ERROR(RequireDims(context, 1, {rank}));
  const Tensor* lengths = context.value(1);
  if (lengths == nullptr) return OkStatus();

  Dims dims = context.shape(0).dims();
  for (int i = 0; i < rank; ++i) {
    const int axis = context.shape(0).rank() - rank + i;
    const int64_t length = lengths->IntAt(i);
    if (length < 0)
      return InvalidArgument(context.Describe(1), " holds ", length,
                             ", but no length may be negative");
    const int64_t frequencies = i == rank - 1 && length > 0 ? length / 2 + 1 : length;
    const int64_t needed = inverse ? frequencies : length;
    if (dims[axis] > 0 && dims[axis] < needed) {
      return InvalidArgument("axis ", axis, " of the input has ", dims[axis],
                             " elements, but a transform of length ", length, " needs ", needed);
    }
    dims[axis] = inverse ? length : frequencies;
  }
  return context.SetOutputDims(0, dims);
}

template <int kRank>
Status RealShape(InferenceContext& context) {
  return SetRealTransformShape(context, kRank);
}

void AddTransforms(OpRegistry& ops, const char* suffix, ShapeFunction complex, ShapeFunction real) {
  const auto add = [&](const char* prefix, const char* from, const char* to) {
    return ops.Add(Cat(prefix, suffix).c_str()).Input("input", from).Output("output", to);
  };
  for (const char* prefix : {"FFT", "IFFT"}) {
    add(prefix, "Tcomplex", "Tcomplex")
        .TypeAttr("Tcomplex", kComplexTypes, DType::kComplex64)
        .Infer(complex);
  }
  for (SchemaBuilder op : {add("RFFT", "Treal", "Tcomplex"), add("IRFFT", "Tcomplex", "Treal")}) {
    op.HostInput("fft_length", DType::kInt32)
        .TypeAttr("Treal", kFloatTypes - kHalfTypes, DType::kFloat32)
        .TypeAttr("Tcomplex", kComplexTypes, DType::kComplex64)
        .Infer(real);
  }
}

}  // namespace

void RegisterSpectralOps(OpRegistry& ops) {
  AddTransforms(ops, "", ComplexShape<1>, RealShape<1>);
  AddTransforms(ops, "2D", ComplexShape<2>, RealShape<2>);
  AddTransforms(ops, "3D", ComplexShape<3>, RealShape<3>);
}

}  // namespace eagerd
