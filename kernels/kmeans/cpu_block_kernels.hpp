// Streaming work on one block of points, in the vector code of a context's instruction set.
#pragma once

#include "kernels/kmeans/points.hpp"

namespace reckon::lloyd {

/// A cluster's running totals are `features` weighted sums, followed by these.
enum Total {
  weight,
  members,         // Points of positive weight.
  departed_cells,  // Weight x largest cell, summed over the points that have left.
  departed_weight,
  total_count,
};

/// Rows of `features + total_count` totals, and of what their additions have rounded away.
struct Totals {
  double* sums;
  double* lost;

  Totals operator+(Index offset) const { return {sums + offset, lost + offset}; }
};

inline constexpr std::int32_t kNoCluster = -1;

struct Move {
  std::int32_t offset;
  std::int32_t from;  // Either may be kNoCluster.
  std::int32_t to;
};

/// The rows and weights (which may be null) of one block.
struct BlockRows {
  RowsView rows;
  const double* weights;
};

/// A float for each cluster, padded so that whole vectors can be loaded.
class Levels {
 public:
  void resize(Index clusters) { values_.resize((clusters + 15) / 16 * 16); }
  Index padded_size() const { return std::ssize(values_); }
  const float* data() const { return values_.data(); }
  float& operator[](Index cluster) { return values_[cluster]; }

 private:
  std::vector<float> values_;
};

/// Arrays with an entry for each point are read in whole vectors, so they need kMostLanes to spare.
struct BlockKernels {
  /// Lists the offsets at which `keys[i] > levels[labels[i]]` does not hold, and returns how many.
  int (*select)(const float* keys, const std::int32_t* labels, const Levels& levels, int count,
                std::int32_t* offsets);
  /// For each of the `offsets`, sets the key to `gaps + bases[nearest]` and the label to `nearest`.
  /// Lists the labels that changed, and returns how many. Overwrites `gaps`.
  int (*relabel)(std::span<const std::int32_t> offsets, const std::int32_t* nearest, float* gaps,
                 const Levels& bases, float* keys, std::int32_t* labels, Move* moves);
  /// Lists the changes of label, as they affect the clusters [begin, end). Returns how many.
  std::size_t (*list_moves)(const std::int32_t* before, const std::int32_t* after, int count,
                            Index begin, Index end, Move* moves);
  /// Applies the moves, in order.
  void (*apply_moves)(const BlockRows& block, std::span<const Move> moves, Totals totals);
  void (*add_totals)(Totals from, Index count, Totals to);
  /// Squared distances from the rows at `offsets` to the centroids of their labels, in that order.
  /// Without labels, to the first centroid.
  void (*distances)(RowsView rows, std::span<const std::int32_t> offsets,
                    const std::int32_t* labels, const double* centroids, double* to);
  /// Sets `centroid` to a cluster's mean, and returns the squared distance that it moved.
  double (*move_to_mean)(Totals cluster, Index features, double* centroid);
  /// The sum of the values, each times its weight unless `weights` is null.
  double (*weighted_sum)(const double* values, const double* weights, int count);
};

const BlockKernels& block_kernels(Simd simd);

}  // namespace reckon::lloyd
