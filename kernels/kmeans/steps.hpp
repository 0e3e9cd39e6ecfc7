// What a backend does for K-means. Centroids that are passed in are packed doubles on the host;
// views that come back are in the backend's memory. Any step may throw BadCell.
#pragma once

#include <memory>
#include <span>

#include "kernels/kmeans/points.hpp"

namespace reckon::lloyd {

inline constexpr int kFirstSeed = -1;

struct Points {
  RowsView rows;
  VectorView<const double> weights;  // Checked already. Empty means 1 for each.
  Frame frame;
  bool are_kept = false;  // For more fits, so scratch arrays should be kept too.
};

/// The outcome of giving every point its nearest centroid.
struct Pass {
  Index moved = 0;           // Points whose label changed.
  Index empty_clusters = 0;  // Those without weight.
  double gain = 0;           // The inertia that the update before it removed.
};

class Steps {
 public:
  virtual ~Steps() = default;

  /// Adds seed `number`, which is the trial of that index or kFirstSeed.
  virtual void add_seed(Run& run, int number, const double* seed, int trial) = 0;
  /// SeedMass::draw for each fraction.
  virtual void draw(Run& run, std::span<const double> fractions, std::span<Index> rows) = 0;
  /// Ranks the trials by how much of the mass they would remove. Only the best rank counts.
  virtual void try_seeds(Run& run, MatrixView<const double> trials, std::span<double> gains) = 0;
  /// A whole run of no iterations, whose last seed is `last_trial` and has not been added. Returns
  /// the inertia.
  virtual double stop_at_seeds(Run& run, MatrixView<const double> seeds, int /*last_trial*/) {
    start(run, seeds);
    return inertia(run);
  }

  /// Starts a run: assigns every point to these centroids.
  virtual Pass start(Run& run, MatrixView<const double> centroids) = 0;
  /// Moves each centroid that has weight to its cluster's mean, and assigns again.
  virtual Pass iterate(Run& run) = 0;
  /// Gives `rows[i]` to `clusters[i]`. An iterate() must follow.
  virtual void reassign(Run& run, std::span<const Index> rows,
                        std::span<const std::int32_t> clusters) = 0;

  virtual double inertia(Run& run) = 0;
  /// From each point to its centroid.
  virtual VectorView<const double> squared_distances(Run& run) = 0;
  virtual MatrixView<const double> centroids() const = 0;
  virtual VectorView<const std::int32_t> labels() const = 0;
  /// Each cluster's points of positive weight.
  virtual VectorView<const Index> members() const = 0;
};

/// Nearest centroids for new points.
class AssignSteps {
 public:
  virtual ~AssignSteps() = default;

  /// The outputs are in the backend's memory, and `squared_distances` may be null. On the CPU, the
  /// rows are on the host.
  virtual void assign(Run& run, RowsView rows, std::int32_t* labels, double* squared_distances) = 0;
};

/// `points` must outlive the steps. On the CPU, they are on the host, with packed weights.
std::unique_ptr<Steps> make_cpu_steps(Run& run, const Points& points);
std::unique_ptr<Steps> make_cuda_steps(Run& run, const Points& points);

/// `frame` and `centroids` must outlive the steps.
std::unique_ptr<AssignSteps> make_cpu_assigner(Run& run, const Frame& frame,
                                               MatrixView<const double> centroids);
std::unique_ptr<AssignSteps> make_cuda_assigner(Run& run, const Frame& frame,
                                                MatrixView<const double> centroids);

}  // namespace reckon::lloyd
