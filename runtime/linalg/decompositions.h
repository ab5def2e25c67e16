// Decompositions of one matrix, on the calling thread.
//
// Matrices are dense, row-major and not empty. T is double or std::complex<double>. Each function
// takes its working memory from the heap, and throws if there is none.
#pragma once

#include <complex>
#include <cstdint>

namespace eagerd::linalg {

// Replaces a self-adjoint matrix, of which only the lower triangle counts, by its lower factor.
// If it is not positive definite, that triangle becomes NaN.
template <typename T>
void Cholesky(int64_t size, T* matrix);

// Replaces a matrix by the unit lower and the upper factor of its rows in the order `rows`, and
// returns the sign of that permutation. T may also be float or std::complex<float>, because the
// precision decides whether a pivot comes out as zero.
template <typename T>
int Lu(int64_t size, T* matrix, int64_t* rows);

enum class Triangle { kLower, kUnitLower, kUpper };

// Replaces `sides` [size, count] by the x for which that triangle of `matrix`, times x, gives them.
template <typename T>
void SolveTriangular(Triangle triangle, int64_t size, int64_t count, const T* matrix, T* sides);

// q: [rows, inner]; r: [inner, columns]. `inner` is `rows`, or the smaller of the two sizes.
template <typename T>
void Qr(int64_t rows, int64_t columns, int64_t inner, const T* matrix, T* q, T* r);

enum class SingularVectors { kNone, kThin, kFull };

// The values descend, and the vectors are columns. All are NaN if an element is not finite.
template <typename T>
void Svd(int64_t rows, int64_t columns, SingularVectors vectors, const T* matrix, T* values, T* u,
         T* v);

// The rest return whether the iteration converged. `vectors` may be null; its columns have unit
// length.
bool Eig(int64_t size, const double* matrix, std::complex<double>* values,
         std::complex<double>* vectors);
bool Eig(int64_t size, const std::complex<double>* matrix, std::complex<double>* values,
         std::complex<double>* vectors);

// Only the lower triangle counts, and the values ascend. The precision decides how many steps the
// iteration takes, and with that the signs of the vectors, so this can work in single precision.
template <typename T, bool kSingle = false>
bool SelfAdjointEig(int64_t size, const T* matrix, T* values, T* vectors);

}  // namespace eagerd::linalg
