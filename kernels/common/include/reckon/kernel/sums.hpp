// Two ways to add doubles, with one interface.
#pragma once

#include "reckon/kernel/scalar.hpp"

namespace reckon {

namespace scalar {
#include "reckon/kernel/two_sum-inl.h"
}

/// Half the distance from 1 to the next double: the relative error of one rounding.
inline constexpr double kUnitRoundoff = 0x1p-53;

/// One rounding for each term.
struct PlainSum {
  double sum = 0;

  RECKON_HD void add_product(double a, double b) { sum += a * b; }
  RECKON_HD PlainSum operator+(PlainSum other) const { return {sum + other.sum}; }
  RECKON_HD double value() const { return sum; }
};

/// Carries what each addition loses, so the error does not grow with the length.
struct CompensatedSum {
  double sum = 0;
  double lost = 0;

  RECKON_HD void add(double term) { scalar::add_carrying(sum, lost, term); }
  RECKON_HD void add_product(double a, double b) { add(scalar::rounded_product(a, b)); }
  RECKON_HD CompensatedSum operator+(CompensatedSum other) const {
    CompensatedSum both = {sum, lost + other.lost};
    both.add(other.sum);
    return both;
  }
  RECKON_HD double value() const { return sum + lost; }
};

}  // namespace reckon
