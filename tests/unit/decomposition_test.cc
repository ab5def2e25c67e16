// Matrices on which Eigen 3.4.0, left to itself, gives wrong answers or none.
#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <random>
#include <vector>

#include "runtime/linalg/decompositions.h"

namespace eagerd::linalg {
namespace {

// Those of the matrix's transpose times itself, which another algorithm finds, in descending order.
std::vector<double> SquaredSingularValues(int64_t size, const std::vector<double>& matrix) {
  std::vector<double> product(size * size), values(size);
  for (int64_t i = 0; i < size * size; ++i) {
    for (int64_t k = 0; k < size; ++k)
      product[i] += matrix[k * size + i / size] * matrix[k * size + i % size];
  }
  EXPECT_TRUE(SelfAdjointEig<double>(size, product.data(), values.data(), nullptr));
  std::ranges::reverse(values);
  return values;
}

TEST(Decompositions, SvdFindsRepeatedSingularValues) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 1000; ++trial) {
    const auto size = static_cast<int64_t>(17 + random() % 24);
    std::vector<double> bidiagonal(size * size), values(size);
    for (int64_t i = 0; i < size * size; ++i) {
      if (i % (size + 1) < 2) bidiagonal[i] = static_cast<double>(random() % 4);
    }
    Svd<double>(size, size, SingularVectors::kNone, bidiagonal.data(), values.data(), nullptr,
                nullptr);
    const std::vector<double> squares = SquaredSingularValues(size, bidiagonal);
    for (int64_t i = 0; i < size; ++i)
      ASSERT_NEAR(values[i] * values[i], squares[i], 1e-11) << "trial " << trial;
  }
}

TEST(Decompositions, SvdFindsTheVectorsOfRepeatedSingularValues) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 1000; ++trial) {
    const auto count = static_cast<int64_t>(17 + random() % 24);
    const int64_t rows = count + (trial % 3 == 1 ? 2 : 0),
                  columns = count + (trial % 3 == 2 ? 2 : 0);
    std::vector<double> matrix(rows * columns), values(count), u(rows * rows), v(columns * columns);
    for (int64_t i = 0; i + 1 < count; ++i) {
      for (int64_t j : {i, i + 1}) {
        matrix[rows < columns ? j * columns + i : i * columns + j] =
            static_cast<double>(random() % 4);
      }
    }
    Svd(rows, columns, SingularVectors::kFull, matrix.data(), values.data(), u.data(), v.data());
    for (int64_t i = 0; i < rows * columns; ++i) {
      double product = 0;
      for (int64_t k = 0; k < count; ++k)
        product += u[i / columns * rows + k] * values[k] * v[i % columns * columns + k];
      ASSERT_NEAR(product, matrix[i], 1e-10) << "trial " << trial;
    }
  }
}

TEST(Decompositions, SelfAdjointEigRefusesALowerTriangleThatIsNotFinite) {
  constexpr int64_t kSize = 4;
  for (int64_t i = 0; i < kSize * kSize; ++i) {
    std::vector<std::complex<double>> matrix(kSize * kSize, 1), values(kSize);
    matrix[i] = std::numeric_limits<double>::infinity();
    EXPECT_EQ(SelfAdjointEig<std::complex<double>>(kSize, matrix.data(), values.data(), nullptr),
              i % kSize > i / kSize)
        << i;
  }
}

TEST(Decompositions, EigConvergesOnManyZeroEigenvalues) {
  constexpr int64_t kSize = 35;
  const std::vector<std::complex<double>> ones(kSize * kSize, 1);
  std::vector<std::complex<double>> values(kSize);
  ASSERT_TRUE(Eig(kSize, ones.data(), values.data(), nullptr));
  for (int64_t i = 0; i < kSize; ++i)
    EXPECT_LT(std::abs(values[i] - (i + 1 < kSize ? 0.0 : kSize)), 1e-12);
}

}  // namespace
}  // namespace eagerd::linalg
