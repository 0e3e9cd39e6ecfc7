// Numbers of 32 digits, each the sum of two doubles, and the CPU's vector kernels for them.
#pragma once

#include "kernels/svm/formula.hpp"
#include "reckon/kernel/sums.hpp"

namespace reckon::svm {

namespace one_lane {

#include "kernels/svm/extended-inl.h"

inline Twofold<double> operator-(Twofold<double> a) { return {-a.high, -a.low}; }
inline Twofold<double> operator-(Twofold<double> a, Twofold<double> b) { return a + -b; }
inline Twofold<double> operator/(Twofold<double> a, Twofold<double> b) {
  const double guess = a.high / b.high;
  return normalized(guess, (a - b * Twofold<double>{guess, 0}).high / b.high);
}

}  // namespace one_lane

using Extended = one_lane::Twofold<double>;

inline Extended extend(double value) { return {value, 0}; }

/// A double's rounding is this many times that of a short chain of extended operations.
inline constexpr double kExtendedGain = 0x1p50;

/// Kernels that are sums and products alone, and so can be evaluated in extended precision.
constexpr bool is_extensible(KernelType type) {
  return type == KernelType::linear || type == KernelType::polynomial;
}

/// Every vector width divides it.
inline constexpr Index kExtendedPanel = 16;

struct ExtendedKernels {
  Extended (*dot)(const Extended* x, const Extended* y, Index count);
  /// y += a x.
  void (*add_scaled)(Extended a, const Extended* x, Extended* y, Index count);
  /// x, y = x - p y, a x + b y.
  void (*shear)(Extended p, Extended a, Extended b, Extended* x, Extended* y, Index count);
  /// The dot products of `source` with whole panels of rows: cells[word * kExtendedPanel + lane].
  void (*products)(const double* source, const double* panels, Index words, Index count,
                   Extended* out);
  /// Turns dot products into polynomial kernel values.
  void (*raise)(const Formula& formula, Extended* values, Index count);
};

ExtendedKernels extended_kernels(Simd simd);

}  // namespace reckon::svm
