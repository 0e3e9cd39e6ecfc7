// Reductions over all the points, by Thrust. They are in one file because it compiles slowly.
#pragma once

#include "kernels/kmeans/cuda_rows.cuh"

namespace reckon::lloyd {

/// The least and the greatest magnitude, zeros left out.
struct Magnitudes {
  double least = kInfinity;
  double greatest = 0;  // Infinite after a NaN.

  RECKON_HD static Magnitudes of(double value) {
    const double magnitude = scalar::Abs(value);
    return {magnitude > 0 ? magnitude : kInfinity, magnitude < kInfinity ? magnitude : kInfinity};
  }
  RECKON_HD Magnitudes operator+(const Magnitudes& other) const {
    return {scalar::Min(least, other.least), scalar::Max(greatest, other.greatest)};
  }
};

/// `scratch` grows as Thrust needs, and is kept for the next call.
Magnitudes survey(const Context& context, const DeviceRows& rows, Buffer<char>& scratch);

/// `weights` may be null.
double weighted_sum(const Context& context, const double* values, const double* weights,
                    Index count, Buffer<char>& scratch);

}  // namespace reckon::lloyd
