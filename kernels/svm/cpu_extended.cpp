// Vector kernels in extended precision.
// Bound by arithmetic: about 20 operations for each multiply-add, or 10 for one of two doubles.
#include "reckon/simd/dispatch.hpp"

#include "kernels/svm/extended.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/svm/cpu_extended.cpp"
#include <hwy/foreach_target.h>

#include "reckon/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reckon::svm::HWY_NAMESPACE {
namespace {

using namespace simd::HWY_NAMESPACE;

#include "reckon/kernel/two_sum-inl.h"

#include "kernels/svm/extended-inl.h"
#include "kernels/svm/formula-inl.h"

using Lanes = Twofold<Vector<double>>;
constexpr Tag<double> kTag;
constexpr int kCount = kLanes<double>;

HWY_INLINE Lanes splat(Extended value) { return {Set(kTag, value.high), Set(kTag, value.low)}; }

HWY_INLINE Lanes load(const Extended* from) {
  Lanes lanes;
  LoadInterleaved2(kTag, reinterpret_cast<const double*>(from), lanes.high, lanes.low);
  return lanes;
}

HWY_INLINE void store(Lanes lanes, Extended* to) {
  StoreInterleaved2(lanes.high, lanes.low, kTag, reinterpret_cast<double*>(to));
}

Extended dot(const Extended* x, const Extended* y, Index count) {
  Extended total = {};
  Index i = 0;
  if (count >= 2 * kCount) {
    Lanes sums = splat({});
    for (; i + 2 * kCount <= count; i += 2 * kCount) {
      sums = sums + (load(x + i) * load(y + i) + load(x + i + kCount) * load(y + i + kCount));
    }
    Extended parts[kCount];
    store(sums, parts);
    for (int half = kCount / 2; half > 0; half /= 2) {
      for (int lane = 0; lane < half; ++lane) parts[lane] = parts[lane] + parts[lane + half];
    }
    total = parts[0];
  }
  Extended rest = {};
  for (; i < count; ++i) rest = rest + x[i] * y[i];
  return total + rest;
}

void add_scaled(Extended a, const Extended* x, Extended* y, Index count) {
  Index i = 0;
  for (; i + kCount <= count; i += kCount) store(load(y + i) + splat(a) * load(x + i), y + i);
  for (; i < count; ++i) y[i] = y[i] + a * x[i];
}

void shear(Extended p, Extended a, Extended b, Extended* x, Extended* y, Index count) {
  Index i = 0;
  for (; i + kCount <= count; i += kCount) {
    const Lanes old_x = load(x + i);
    const Lanes old_y = load(y + i);
    store(old_x + splat(-p) * old_y, x + i);
    store(splat(a) * old_x + splat(b) * old_y, y + i);
  }
  for (; i < count; ++i) {
    const Extended old_x = x[i];
    x[i] = old_x - p * y[i];
    y[i] = a * old_x + b * y[i];
  }
}

void products(const double* source, const double* panels, Index words, Index count, Extended* out) {
  for (Index i = 0; i < count; i += kCount) {
    const double* cells = panels + i / kExtendedPanel * kExtendedPanel * words + i % kExtendedPanel;
    Lanes sum = splat({});
    for (Index j = 0; j < words; ++j) {
      const Lanes term =
          exact_product(Set(kTag, source[j]), LoadU(kTag, cells + j * kExtendedPanel));
      sum.low = sum.low + term.low;
      add_carrying(sum.high, sum.low, term.high);
    }
    store(normalized(sum.high, sum.low), out + i);
  }
}

void raise(const Formula& formula, Extended* values, Index count) {
  for (Index i = 0; i < count; i += kCount) {
    const Lanes base =
        load(values + i) * splat(extend(formula.scale)) + splat(extend(formula.shift));
    store(power_of(base, formula.degree, splat(extend(1))), values + i);
  }
}

}  // namespace

ExtendedKernels kernels_for_extended() { return {dot, add_scaled, shear, products, raise}; }

}  // namespace reckon::svm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reckon::svm {

ExtendedKernels extended_kernels(Simd simd) {
  return RECKON_SIMD_DISPATCH(simd, kernels_for_extended)();
}

}  // namespace reckon::svm
#endif
