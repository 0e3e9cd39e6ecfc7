// Each cluster's weighted sum on the device, in fixed point that is wide enough for every term.
// The sums are exact, so they do not depend on the order of the atomics, and a point that leaves a
// cluster leaves no trace in it.
#pragma once

#include "kernels/kmeans/cuda_reduce.cuh"
#include "kernels/kmeans/steps.hpp"

namespace reckon::lloyd {

/// A value is the sum over its limbs l of limb * 2^(32 l + lowest_exponent). A term adds less than
/// 2^32 to each limb, so the two terms of each of 2^30 points need no carry.
struct FixedSums {
  unsigned long long* limbs;  // [replica][limb][cluster][column], in two's complement.
  Index clusters;
  Index columns;  // The features, the weight, and the count of members.
  int limb_count;
  int replicas;  // Copies that spread the atomics when there are few cells.
  int lowest_exponent;
};

class CudaSums {
 public:
  /// The magnitudes are those of the cells and of the weights.
  CudaSums(Index features, Magnitudes cells, Magnitudes weights);

  /// Empties every cluster.
  void reset(const Context& context, Index clusters);
  /// Moves each point from `labels`, where -1 is none, to `nearest`, and updates `labels`.
  /// `weights` may be null.
  void apply(const Context& context, const DeviceRows& rows, const double* weights,
             const std::int32_t* nearest, std::int32_t* labels);
  void move_centroids(const Context& context, double* centroids);
  /// What has happened since the last summary.
  Pass summarize(const Context& context);

  VectorView<const Index> members() const { return members_.view().slice(0, sums_.clusters); }

 private:
  FixedSums sums_ = {};
  Buffer<unsigned long long> limbs_;
  Buffer<unsigned long long> moved_;
  Buffer<double> gains_;
  Buffer<Index> members_;
  Buffer<Pass> pass_;
};

}  // namespace reckon::lloyd
