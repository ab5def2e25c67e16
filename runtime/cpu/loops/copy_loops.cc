// Strided matrix copies, by element size.
#include "runtime/cpu/loops/install.h"
// After install.h, which silences warnings in it.
#include <Eigen/Core>
#include <algorithm>

namespace eagerd::cpu {
namespace {

namespace ei = Eigen::internal;

template <typename T>
struct Matrix {
  T* At(int64_t row, int64_t column) const {
    return data + row * strides.row + column * strides.column;
  }
  Matrix From(int64_t row, int64_t column) const { return {At(row, column), strides}; }
  Matrix Transposed() const { return {data, {strides.column, strides.row}}; }

  T* data;
  MatrixStrides strides;
};

template <typename T>
void CopyEach(Matrix<T> to, Matrix<const T> from, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column)
      *to.At(row, column) = *from.At(row, column);
  }
}

// For a destination with dense rows and a source with dense columns. Squares of the matrix are
// turned in registers, which move the bits of floats unchanged.
template <functors::FloatType T>
void Transpose(Matrix<T> to, Matrix<const T> from, int64_t rows, int64_t columns) {
  using Packet = typename ei::find_best_packet<T, 8>::type;
  constexpr int kSide = ei::unpacket_traits<Packet>::size;
  const int64_t whole_rows = rows / kSide * kSide;
  const int64_t whole_columns = columns / kSide * kSide;
  for (int64_t row = 0; row < whole_rows; row += kSide) {
    for (int64_t column = 0; column < whole_columns; column += kSide) {
      ei::PacketBlock<Packet, kSide> square;
      for (int i = 0; i < kSide; ++i)
        square.packet[i] = ei::ploadu<Packet>(from.At(row, column + i));
      ei::ptranspose(square);
      for (int i = 0; i < kSide; ++i) ei::pstoreu(to.At(row + i, column), square.packet[i]);
    }
  }
  CopyEach(to.From(0, whole_columns).Transposed(), from.From(0, whole_columns).Transposed(),
           columns - whole_columns, whole_rows);
  CopyEach(to.From(whole_rows, 0), from.From(whole_rows, 0), rows - whole_rows, columns);
}

// Goes block by block, so that each cache line is used up while it is near, whatever the strides.
template <typename T>
void CopyBlocked(Matrix<T> to, Matrix<const T> from, int64_t rows, int64_t columns) {
  constexpr int64_t kSide = 32;
  for (int64_t row = 0; row < rows; row += kSide) {
    const int64_t height = std::min(kSide, rows - row);
    for (int64_t column = 0; column < columns; column += kSide) {
      const int64_t width = std::min(kSide, columns - column);
      const Matrix<T> target = to.From(row, column);
      const Matrix<const T> source = from.From(row, column);
      if constexpr (functors::FloatType<T>) {
        if (to.strides.column == 1 && from.strides.row == 1) {
          Transpose(target, source, height, width);
          continue;
        }
      }
      if (width < height) {
        CopyEach(target.Transposed(), source.Transposed(), width, height);
      } else {
        CopyEach(target, source, height, width);
      }
    }
  }
}

// Calls move(row, column, width) on runs of a constant width that cover each row, overlapping at
// its end: for short rows, much faster than a loop with a remainder.
template <int64_t kWidth, typename Move>
void CoverRows(int64_t rows, int64_t columns, const Move& move) {
  if constexpr (kWidth > 1) {
    if (columns < kWidth) return CoverRows<kWidth / 2>(rows, columns, move);
  }
  constexpr std::integral_constant<int64_t, kWidth> kRun;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column + kWidth < columns; column += kWidth) move(row, column, kRun);
    move(row, columns - kWidth, kRun);
  }
}

template <typename T>
void CopyMatrix(void* to_data, MatrixStrides to_strides, const void* from_data,
                MatrixStrides from_strides, int64_t rows, int64_t columns) {
  constexpr int64_t kLine = 64 / sizeof(T);
  const Matrix<T> to = {static_cast<T*>(to_data), to_strides};
  const Matrix<const T> from = {static_cast<const T*>(from_data), from_strides};
  if (to_strides.column != 1 || (from_strides.column != 0 && from_strides.column != 1)) {
    CopyBlocked(to, from, rows, columns);
  } else if (from_strides.column == 0) {
    CoverRows<kLine>(rows, columns, [=](int64_t row, int64_t column, auto width) {
      const T value = *from.At(row, 0);
      T* const run = to.At(row, 0) + column;
      for (int64_t i = 0; i < width; ++i) run[i] = value;
    });
  } else if (columns >= 8 * kLine) {
    for (int64_t row = 0; row < rows; ++row)
      memcpy(to.At(row, 0), from.At(row, 0), columns * sizeof(T));
  } else {
    CoverRows<kLine>(rows, columns, [=](int64_t row, int64_t column, auto width) {
      memcpy(to.At(row, 0) + column, from.At(row, 0) + column, width * sizeof(T));
    });
  }
}

CopyLoop CopyLoopFor(size_t element_size) {
  switch (element_size) {
    case 1:
      return CopyMatrix<uint8_t>;
    case 2:
      return CopyMatrix<uint16_t>;
    case 4:
      return CopyMatrix<float>;
    case 8:
      return CopyMatrix<double>;
    default:
      return CopyMatrix<functors::Complex<double>>;
  }
}

template <typename Element>
void CopyObjects(void* to, MatrixStrides to_strides, const void* from, MatrixStrides from_strides,
                 int64_t rows, int64_t columns) {
  CopyEach<Element>({static_cast<Element*>(to), to_strides},
                    {static_cast<const Element*>(from), from_strides}, rows, columns);
}

}  // namespace

void InstallCopyLoops(Loops& loops) {
  for (DType dtype : kPlainTypes.ToVector()) loops.copy[dtype] = CopyLoopFor(SizeOf(dtype));
  loops.copy[DType::kString] = CopyObjects<StringElement>;
  loops.copy[DType::kResource] = CopyObjects<ResourceElement>;
  loops.copy[DType::kVariant] = CopyObjects<VariantElement>;
}

}  // namespace eagerd::cpu
