#include "runtime/device/kernel_registry.h"
#include "runtime/kernels/row_indices.h"
#include "runtime/ops/diagonals.h"

namespace eagerd {
namespace {

enum class Direction { kPack, kUnpack };

// Copies each diagonal of the band in input `k`. Padding, and what is off the band, stay as is.
Status CopyBand(const KernelContext& context, Direction direction, const Tensor& matrices,
                const Tensor& packed, int k) {
  if (packed.num_elements() == 0) return OkStatus();
  const Band band = Band::Of(context.input(k));
  const auto [batch, rows, columns] = AxisLayout::Of(matrices.shape(), matrices.shape().rank() - 2);
  const int64_t longest = packed.shape().dims().back();
  const View all_elements(matrices, {batch, rows * columns});
  const View all_places(packed, {batch, band.count() * longest});
  const auto& align = context.attr<std::string>("align");
  const int64_t last = std::min(band.upper, columns - 1);
  for (int64_t diagonal = std::max(band.lower, 1 - rows); diagonal <= last; ++diagonal) {
    const int64_t length = Band{diagonal, diagonal}.Longest(rows, columns);
    const bool is_left = diagonal > 0 ? align.starts_with("LEFT") : align.ends_with("LEFT");
    const View places = all_places.Slice(
        1, (band.upper - diagonal) * longest + (is_left ? 0 : longest - length), length);
    const View elements =
        all_elements.Slice(1, diagonal > 0 ? diagonal : -diagonal * columns, length, columns + 1);
    EAGERD_RETURN_IF_ERROR(direction == Direction::kPack ? context.stream().Copy(elements, places)
                                                         : context.stream().Copy(places, elements));
  }
  return OkStatus();
}

Status MatrixDiagPart(KernelContext& context) {
  if (Band::Of(context.input(1)).count() > 1) {
    EAGERD_RETURN_IF_ERROR(context.stream().Copy(View(context.input(2), {}), context.output(0)));
  }
  return CopyBand(context, Direction::kPack, context.input(0), context.output(0), 1);
}

Status MatrixDiag(KernelContext& context) {
  EAGERD_RETURN_IF_ERROR(context.stream().Copy(context.input(4), context.output(0)));
  return CopyBand(context, Direction::kUnpack, context.output(0), context.input(0), 1);
}

Status MatrixSetDiag(KernelContext& context) {
  EAGERD_RETURN_IF_ERROR(context.stream().Copy(context.input(0), context.output(0)));
  return CopyBand(context, Direction::kUnpack, context.output(0), context.input(1), 2);
}

// A negative width keeps the whole triangle.
Status MatrixBandPart(KernelContext& context) {
  const Shape& shape = context.output_shape(0);
  const int64_t rows = shape.dim(shape.rank() - 2);
  const int64_t columns = shape.dims().back();
  const int64_t below = context.input(1).IntAt(0) < 0 ? rows : context.input(1).IntAt(0);
  const int64_t above = context.input(2).IntAt(0) < 0 ? columns : context.input(2).IntAt(0);
  EAGERD_ASSIGN_OR_RETURN(const Tensor numbers, Iota(context, std::max(rows, columns)));
  return context.Map(context.output(0),
                     {context.input(0), View(numbers, {rows, 1}), View(numbers, {columns})},
                     [&](Value x, Value row, Value column) {
                       const Value diagonal = column - row;
                       return Select(And(diagonal >= -below, diagonal <= above), x, 0);
                     });
}

// Of `square`, seen as a matrix of `size` rows.
View MainDiagonal(const Tensor& square, int64_t size) {
  return View(square, {size * size}).Slice(0, 0, size, size + 1);
}

Status Diag(KernelContext& context) {
  const int64_t size = context.input(0).num_elements();
  EAGERD_RETURN_IF_ERROR(context.FillZero(context.output(0)));
  return context.stream().Copy(View(context.input(0), {size}),
                               MainDiagonal(context.output(0), size));
}

Status DiagPart(KernelContext& context) {
  const int64_t size = context.output(0).num_elements();
  return context.stream().Copy(MainDiagonal(context.input(0), size),
                               View(context.output(0), {size}));
}

}  // namespace

void RegisterDiagonalKernels(KernelRegistry& kernels) {
  kernels.Add("MatrixDiagPartV3", MatrixDiagPart);
  kernels.Add("MatrixDiagV3", MatrixDiag);
  kernels.Add("MatrixSetDiagV3", MatrixSetDiag);
  kernels.Add("MatrixBandPart", MatrixBandPart);
  kernels.Add("Diag", Diag);
  kernels.Add("DiagPart", DiagPart);
}

}  // namespace eagerd
