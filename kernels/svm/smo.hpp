// One step of sequential minimal optimization, for both backends.
//
// The unknowns are beta = y alpha, each between its bounds, with a sum of 0. The residual of a row
// is y - K beta. A row may rise if beta is under its upper bound, and fall if it is over its lower.
// The gap is the highest residual that may rise less the lowest that may fall.
#pragma once

#include "reckon/kernel/scalar.hpp"

namespace reckon::svm {

/// A block is solved until its gap has shrunk to this part: by then the other rows matter more.
inline constexpr double kBlockGapFraction = 0.1;
/// Or until it has taken this many steps for each of its rows.
inline constexpr int kMostStepsPerRow = 40;

RECKON_HD inline double block_target(double gap, double tolerance) {
  return scalar::Max(kBlockGapFraction * gap, 0.5 * tolerance);
}

/// Stands in for a curvature that rounding or an indefinite kernel has made too small.
template <class T>
RECKON_HD T least_curvature(T largest_diagonal) {
  return largest_diagonal * std::numeric_limits<T>::epsilon() +
         static_cast<T>(sizeof(T) == sizeof(float) ? 1e-25 : 1e-100);
}

/// Moves as much as `wanted` from `falling` to `rising`, and returns how much. A bound that is
/// reached is met exactly.
RECKON_HD inline double take_step(double wanted, double& rising, double upper, double& falling,
                                  double lower) {
  const double headroom = upper - rising;
  const double legroom = falling - lower;
  const double step = scalar::Min(wanted, scalar::Min(headroom, legroom));
  // Rounding can leave a crumb of room, which would pass for a free support vector.
  const double reach = step * (1 + 0x1p-48);
  rising = reach >= headroom ? upper : rising + step;
  falling = reach >= legroom ? lower : falling - step;
  return step;
}

}  // namespace reckon::svm
