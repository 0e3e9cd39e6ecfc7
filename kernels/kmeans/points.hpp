// The points as every K-means kernel sees them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reckon/core/matrix.hpp"
#include "reckon/core/run.hpp"
#include "reckon/kernel/scalar.hpp"

namespace reckon::lloyd {

/// Past these, a weighted sum of squared distances could overflow.
inline constexpr double kLargestCell = 1e100;
inline constexpr double kLargestWeight = 1e50;

/// In seeding, each point records, a bit for each, which trials would be its nearest seed.
inline constexpr int kMostTrials = 16;

RECKON_HD inline bool is_usable(double cell) { return scalar::Abs(cell) <= kLargestCell; }

/// Thrown by a kernel that meets a cell that is not usable. The host then finds the first one.
struct BadCell {};

/// Filters work on (x - center) * scale, where a typical row has a norm near kTypicalNorm. A poor
/// frame costs time, and never changes an answer.
struct Frame {
  static constexpr double kTypicalNorm = 16;

  std::vector<double> center;
  double scale = 1;  // A power of two.
  float typical_norm = kTypicalNorm;
};

/// Takes the frame from a sample of the rows, with outliers left out. Throws BadCell.
Frame choose_frame(Run& run, RowsView rows);

/// Copies rows from host or device memory into packed doubles on the host.
void read_rows(Run& run, RowsView rows, Index first, Index count, double* to);

/// Throws InvalidInput for the first cell that is not usable, if there is one.
void require_usable_cells(Run& run, RowsView rows, std::string_view name);

/// The first index at which the running sum of `mass(i)` passes `target`, which is left relative
/// to that index. Never an index without mass; -1 if there is no mass at all.
template <class Mass>
RECKON_HD Index locate(Index begin, Index end, double& target, const Mass& mass) {
  Index last = -1;
  for (Index i = begin; i < end; ++i) {
    const double here = mass(i);
    if (!(here > 0)) continue;
    if (target < here) return i;
    target -= here;
    last = i;
  }
  target = kInfinity;  // Rounding left the target past the end.
  return last;
}

/// What k-means++ draws from: weight x squared distance to the nearest seed, summed by blocks.
struct SeedMass {
  const double* closest;
  const double* weights;  // May be null.
  const double* block_sums;
  Index rows;
  Index block_rows;

  RECKON_HD double of(Index row) const {
    return weights != nullptr ? weights[row] * closest[row] : closest[row];
  }

  RECKON_HD Index blocks() const { return (rows + block_rows - 1) / block_rows; }
  RECKON_HD double total() const {
    double sum = 0;
    for (Index block = 0; block < blocks(); ++block) sum += block_sums[block];
    return sum;
  }

  /// The row at `fraction` of the total, or -1 when every point sits on a seed.
  RECKON_HD Index draw(double fraction) const {
    double target = fraction * total();
    const Index block = locate(0, blocks(), target, [&](Index b) { return block_sums[b]; });
    if (block < 0) return -1;
    return locate(block * block_rows, scalar::Min(rows, (block + 1) * block_rows), target,
                  [&](Index row) { return of(row); });
  }
};

}  // namespace reckon::lloyd
