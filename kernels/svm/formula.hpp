// A kernel function as both backends see it.
#pragma once

#include "reckon/kernel/scalar.hpp"
#include "reckon/learn/kernel.hpp"

namespace reckon::svm {

/// The kernel is a function of `product * scale + shift`. The product of two encoded rows is their
/// dot product, or their squared distance where `differences` is set. For RBF the shift is the sum
/// of the two rows' own shifts, and the argument is a power of 2.
struct Formula {
  KernelType type = KernelType::linear;
  int degree = 0;
  double scale = 1;
  double shift = 0;
  bool differences = false;
};

namespace one_lane {

using namespace scalar;

template <std::floating_point V>
RECKON_LANES V Exp2(V power) {
  return std::exp2(power);
}

#include "kernels/svm/formula-inl.h"

}  // namespace one_lane

/// `shifts` is the sum of the two rows' shifts.
template <class T>
RECKON_LANES T kernel_value(const Formula& formula, T product, T shifts) {
  const T argument =
      product * static_cast<T>(formula.scale) + (shifts + static_cast<T>(formula.shift));
  return one_lane::apply_kernel(formula.type, formula.degree, argument);
}

}  // namespace reckon::svm
