// Compiles a game's code for each instruction set, with no flag or second header from its author.
// A target's call() inlines all that it reaches into one function that has the target's features.
#pragma once

#include <cstdint>
#include <utility>

#include "reckon/core/hardware.hpp"

namespace reckon::games::detail {

#define RECKON_LANE_OPERATOR(op, Right, right_part)                                        \
  [[gnu::always_inline]] friend Lanes operator op(const Lanes& a, const Right& b) {        \
    Lanes result;                                                                          \
    for (int i = 0; i < Count; ++i) {                                                      \
      result.parts[i] = a.parts[i] op right_part; /* NOLINT(bugprone-macro-parentheses) */ \
    }                                                                                      \
    return result;                                                                         \
  }

/// A `Word` of several registers, whose chains of dependent operations overlap. It has no
/// comparisons, as GCC fixes their form before it inlines them into a wider target.
template <class Vector, int Count>
struct alignas(sizeof(Vector)) Lanes {
  static constexpr int kSize = Count * sizeof(Vector) / sizeof(std::uint64_t);

  Vector parts[Count];

  Lanes() = default;
  [[gnu::always_inline]] explicit Lanes(std::uint64_t word) {
    for (int i = 0; i < Count; ++i) parts[i] = Vector{} + word;
  }

  RECKON_LANE_OPERATOR(&, Lanes, b.parts[i])
  RECKON_LANE_OPERATOR(|, Lanes, b.parts[i])
  RECKON_LANE_OPERATOR(^, Lanes, b.parts[i])
  RECKON_LANE_OPERATOR(+, Lanes, b.parts[i])
  RECKON_LANE_OPERATOR(-, Lanes, b.parts[i])
  RECKON_LANE_OPERATOR(*, Lanes, b.parts[i])
  RECKON_LANE_OPERATOR(<<, Lanes, b.parts[i])
  RECKON_LANE_OPERATOR(>>, Lanes, b.parts[i])
  RECKON_LANE_OPERATOR(<<, int, b)
  RECKON_LANE_OPERATOR(>>, int, b)
  [[gnu::always_inline]] Lanes operator~() const { return *this ^ Lanes(~std::uint64_t{0}); }
};

#undef RECKON_LANE_OPERATOR

#define RECKON_GAME_TARGET(Name, bytes, ...)                                \
  struct Name {                                                             \
    using Vector = std::uint64_t __attribute__((vector_size(bytes)));       \
    template <auto Function, class... Arguments>                            \
    __attribute__((__VA_ARGS__)) static auto call(Arguments... arguments) { \
      return Function(arguments...);                                        \
    }                                                                       \
  }

RECKON_GAME_TARGET(Baseline, 16, noinline, flatten);
#ifdef __x86_64__
RECKON_GAME_TARGET(Avx2, 32, noinline, flatten, target("avx2,bmi,bmi2,popcnt"));
RECKON_GAME_TARGET(Avx512, 64, noinline, flatten,
                   target("avx512f,avx512vl,avx512dq,avx512bw,bmi,bmi2,popcnt"));
#else
using Avx2 = Baseline;
using Avx512 = Baseline;
#endif

#undef RECKON_GAME_TARGET

/// Calls `function(target)`. Scalar code gains the bit instructions, and nothing from AVX-512.
template <class Function>
auto with_scalar_target(Simd simd, const Function& function) {
  return simd >= Simd::avx2 ? function(Avx2{}) : function(Baseline{});
}

template <class Function>
auto with_vector_target(Simd simd, const Function& function) {
  return simd >= Simd::avx512 ? function(Avx512{}) : with_scalar_target(simd, function);
}

}  // namespace reckon::games::detail
