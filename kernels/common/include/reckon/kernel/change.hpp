#pragma once

#include "reckon/kernel/scalar.hpp"

namespace reckon::bellman {

/// What one sweep V' = T V did. Sums are the same in any order.
struct Change {
  double least_step = kInfinity;  // min(V' - V)
  double greatest_step = -kInfinity;
  double least_value = kInfinity;  // min(V')
  double greatest_value = -kInfinity;
  double poison = 0;  // Turns to NaN at a step that is not finite, which min and max could drop.

  RECKON_HD static Change of(double before, double after) {
    const double step = after - before;
    return {step, step, after, after, step * 0};
  }
  RECKON_HD Change operator+(const Change& other) const {
    using namespace scalar;
    return {Min(least_step, other.least_step), Max(greatest_step, other.greatest_step),
            Min(least_value, other.least_value), Max(greatest_value, other.greatest_value),
            poison + other.poison};
  }
  RECKON_HD bool finite() const { return poison == 0; }
  RECKON_HD double residual() const { return scalar::Max(-least_step, greatest_step); }
  RECKON_HD double magnitude(double shift = 0) const {
    return scalar::Max(-(least_value + shift), greatest_value + shift);
  }
};

}  // namespace reckon::bellman
