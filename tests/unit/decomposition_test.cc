// Matrices on which Eigen 3.4.0, left to itself, gives wrong answers or none.
#include <gtest/gtest.h>

#include <algorithm>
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
