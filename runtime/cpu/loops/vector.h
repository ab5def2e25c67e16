// The widest vector of floats that the instruction set has.
#pragma once

#include <cstdint>
#include <cstring>

#include "runtime/cpu/loops/install.h"
// After install.h, which silences warnings in it.
#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace eagerd::cpu {

#if defined(__AVX512F__)
inline constexpr int kVectorBytes = 64;
inline constexpr int kVectorRegisters = 32;
#elif defined(__AVX2__)
inline constexpr int kVectorBytes = 32;
inline constexpr int kVectorRegisters = 16;
#else
inline constexpr int kVectorBytes = 16;
inline constexpr int kVectorRegisters = 16;
#endif

using Floats [[gnu::vector_size(kVectorBytes)]] = float;
inline constexpr int64_t kFloatLanes = kVectorBytes / sizeof(float);

inline Floats LoadFloats(const float* from) {
  Floats vector;
  std::memcpy(&vector, from, sizeof(vector));
  return vector;
}

inline void StoreFloats(float* to, Floats vector) { std::memcpy(to, &vector, sizeof(vector)); }

// In every lane. Subtracting zero changes no value, so only the broadcast remains.
inline Floats Repeat(float value) { return value - Floats{}; }

// x * y + z, rounded once where the processor can.
inline Floats MultiplyAdd(Floats x, Floats y, Floats z) {
#if defined(__AVX512F__)
  return _mm512_fmadd_ps(x, y, z);
#elif defined(__AVX2__)
  return _mm256_fmadd_ps(x, y, z);
#else
  return x * y + z;
#endif
}

// Reaches the first 1 to kFloatLanes floats at an address, and no memory beyond them. The other
// lanes load as zeros.
class FirstLanes {
 public:
#if defined(__AVX512F__)
  explicit FirstLanes(int64_t count) : mask_(0xffff >> (kFloatLanes - count)) {}
  Floats Load(const float* from) const { return _mm512_maskz_loadu_ps(mask_, from); }
  void Store(float* to, Floats vector) const { _mm512_mask_storeu_ps(to, mask_, vector); }

 private:
  __mmask16 mask_;
#else
  explicit FirstLanes(int64_t count) : count_(count) {}
  Floats Load(const float* from) const {
    if (count_ == kFloatLanes) return LoadFloats(from);
    float lanes[kFloatLanes] = {};
    std::memcpy(lanes, from, count_ * sizeof(float));
    return LoadFloats(lanes);
  }
  void Store(float* to, Floats vector) const {
    if (count_ == kFloatLanes) return StoreFloats(to, vector);
    float lanes[kFloatLanes];
    StoreFloats(lanes, vector);
    std::memcpy(to, lanes, count_ * sizeof(float));
  }

 private:
  int64_t count_;
#endif
};

}  // namespace eagerd::cpu
