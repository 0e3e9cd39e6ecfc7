// Picks among the Highway targets of a source file by a context's instruction set. Highway's own
// dispatch keeps its choice in a global, which two contexts could not set differently.
//
// Include this before any Highway header: it limits the targets to those that reckon::Simd names.
#pragma once

#include <hwy/detect_compiler_arch.h>

#ifndef HWY_DISABLED_TARGETS
#if HWY_ARCH_X86
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | (HWY_AVX3 - 1))
#else
#define HWY_COMPILE_ONLY_STATIC
#endif
#endif

#include "reckon/core/hardware.hpp"
#include "reckon/kernel/scalar.hpp"

namespace reckon::simd {

constexpr bool has_vnni(Simd simd) { return simd == Simd::avx2_vnni || simd == Simd::avx512_vnni; }

template <class Function>
Function* choose(Simd simd, Function* baseline, std::type_identity_t<Function*> avx2,
                 std::type_identity_t<Function*> avx512) {
  if (simd >= Simd::avx512 && avx512 != nullptr) return avx512;
  if (simd >= Simd::avx2 && avx2 != nullptr) return avx2;
  return baseline;
}

}  // namespace reckon::simd

/// A pointer to HWY_NAMESPACE::function for the instruction set `level`.
#define RECKON_SIMD_DISPATCH(level, function)                                              \
  ::reckon::simd::choose(level, &HWY_STATIC_DISPATCH(function), HWY_CHOOSE_AVX2(function), \
                         HWY_CHOOSE_AVX3(function))
