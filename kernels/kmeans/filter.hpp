// The facts that turn a low-precision distance into a proof. filter-inl.h has the argument.
#pragma once

#include "reckon/kernel/scalar.hpp"

namespace reckon::lloyd {

inline constexpr float kFloatRoundoff = 0x1p-24F;
/// Covers the handful of float roundings in the bounds themselves.
inline constexpr float kBoundRounding = 32 * kFloatRoundoff;
/// Covers squares that underflow.
inline constexpr float kLeastError = 1e-16F;
/// Centering and narrowing to float each round once; the rest covers the norm that it multiplies.
inline constexpr float kFramingError = 3 * kFloatRoundoff;
/// Norms up to this have squares that a float holds with room to spare.
inline constexpr float kFloatRange = 1e17F;

/// A row in the frame, after rounding to the filter's format.
struct RowCode {
  float squared_norm;  // Of the rounded row.
  float error;         // Its distance from the true row, or more.

  /// For a row of floats.
  RECKON_HD static RowCode of_floats(float squared_norm, float extra_error = 0) {
    return {squared_norm, kFramingError * scalar::Sqrt(squared_norm) + extra_error + kLeastError};
  }
  /// For a row of floats that was rounded further, by a vector whose squares sum to `lost`.
  RECKON_HD static RowCode of_rounded(float squared_norm, float lost, float terms,
                                      float extra_error = 0) {
    const float rounding = scalar::Sqrt(lost) * (1 + (terms + 8) * kFloatRoundoff);
    return of_floats(squared_norm, rounding + extra_error);
  }
};

/// The same, over all the centroids that take part in the filter.
struct FilterLimits {
  float range = 0;  // Centroids further than this from the center take no part.
  // A computed squared distance S is within these of the rounded rows' own:
  float rounding_by_norm = 0;      // times the point's squared norm,
  float rounding_by_distance = 0;  // plus this times S.

  float largest_norm = 0;
  float largest_error = 0;
  // Also: a centroid's error is at most error_by_norm * norm + least_error. This keeps one distant
  // centroid from loosening the filter for every point.
  float error_by_norm = 0;
  float least_error = kLeastError;

  /// For |x|^2 + |c|^2 - 2 x.c, whose error is at most g (|x| + |c|)^2, with |c| <= |x| + distance.
  RECKON_HD static FilterLimits expanded(float range, float roundings) {
    const float g = roundings * kFloatRoundoff;
    return {range, 8 * g, 2 * g + kBoundRounding};
  }
  /// For a sum of squared differences.
  RECKON_HD static FilterLimits direct(float range, float roundings) {
    return {range, 0, roundings * kFloatRoundoff + kBoundRounding};
  }

  RECKON_HD bool admits(const RowCode& centroid) const {
    return centroid.squared_norm <= range * range && centroid.error <= range;
  }

  RECKON_HD void include(const RowCode& centroid) {
    using namespace scalar;
    const float norm = Sqrt(centroid.squared_norm);
    largest_norm = Max(largest_norm, (norm + centroid.error) * (1 + rounding_by_distance));
    largest_error = Max(largest_error, centroid.error);
    if (8 * centroid.error < norm) {
      error_by_norm = Max(error_by_norm, 1.25F * centroid.error / norm);
    } else {
      least_error = Max(least_error, centroid.error);
    }
  }

  RECKON_HD FilterLimits operator+(FilterLimits other) const {
    using namespace scalar;
    other.largest_norm = Max(largest_norm, other.largest_norm);
    other.largest_error = Max(largest_error, other.largest_error);
    other.error_by_norm = Max(error_by_norm, other.error_by_norm);
    other.least_error = Max(least_error, other.least_error);
    return other;
  }
};

}  // namespace reckon::lloyd
