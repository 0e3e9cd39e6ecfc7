// Highway's names for one lane, on the host and in CUDA kernels. Logic written over a lane type V
// with these and + - * / runs as a scalar, in a vector, or in a GPU thread: put it in a header with
// no include guard, and include it once after this file and once after reckon/simd/lanes-inl.h.
#pragma once

#include <cmath>
#include <concepts>
#include <limits>

#include "reckon/core/portable.hpp"

/// Opens a function that is written over a lane type.
#define RECKON_LANES RECKON_HD inline __attribute__((always_inline))

/// Before a loop over a register tile: an array that a loop indexes at run time lives in memory.
#if defined(__CUDA_ARCH__)
#define RECKON_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define RECKON_UNROLL
#else
#define RECKON_UNROLL _Pragma("GCC unroll 64")
#endif

namespace reckon {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr float kFloatInfinity = std::numeric_limits<float>::infinity();

}  // namespace reckon

namespace reckon::scalar {

template <class T>
concept Number = std::integral<T> || std::floating_point<T>;

template <Number V>
RECKON_LANES V Splat(V value) {
  return value;
}
template <Number V>
RECKON_LANES V Min(V a, V b) {
  return a < b ? a : b;
}
template <Number V>
RECKON_LANES V Max(V a, V b) {
  return a > b ? a : b;
}
template <Number V>
RECKON_LANES V IfThenElse(bool condition, V yes, V no) {
  return condition ? yes : no;
}
template <std::floating_point V>
RECKON_LANES V Abs(V a) {
  return std::abs(a);
}
template <std::floating_point V>
RECKON_LANES V Sqrt(V a) {
  return std::sqrt(a);
}
/// a * b + c, fused only where the compiler does that by itself, as nvcc does.
template <std::floating_point V>
RECKON_LANES V MulAdd(V a, V b, V c) {
  return a * b + c;
}

/// a * b + c with one rounding, on any processor.
template <std::floating_point V>
RECKON_LANES V FusedMulAdd(V a, V b, V c) {
  return std::fma(a, b, c);
}

/// A product that is rounded by itself, and never fused into a later sum.
RECKON_LANES double rounded_product(double a, double b) {
#ifdef __CUDA_ARCH__
  return __dmul_rn(a, b);
#else
  return a * b;
#endif
}

}  // namespace reckon::scalar
