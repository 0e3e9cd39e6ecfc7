// K-means above the backends: the seeding, Lloyd's loop, and the rule for empty clusters.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "kernels/kmeans/steps.hpp"
#include "reckon/core/random.hpp"
#include "reckon/learn/kmeans.hpp"

namespace reckon::lloyd {

/// Keeps rows that were on the device, for a run on the CPU.
class HostRows {
 public:
  /// `rows` if the run can read them where they are, and else a host copy.
  RowsView reach(Run& run, RowsView rows);

 private:
  Buffer<std::byte> cells_;
};

/// Points on their backend.
class Workspace {
 public:
  /// Checks the input, and places `run` for about that many passes over that many clusters.
  Workspace(Run& run, const KMeansInput& input, Index clusters, double passes, bool kept);

  const Placement& placement() const { return placement_; }
  RowsView rows() const { return points_.rows; }
  /// On the host, and packed.
  VectorView<const double> weights() const { return points_.weights; }
  Steps& steps() { return *steps_; }

  /// `options` have passed resolve(). `output()` is called when there is a result to write, so that
  /// the caller's arrays need not exist beside the seeding's.
  KMeansSummary fit(Run& run, const std::function<KMeansOutput()>& output,
                    const KMeansOptions& options);

 private:
  KMeansSummary run_lloyd(Run& run, const KMeansOptions& options);
  void deliver(Run& run, const KMeansOutput& output);

  Placement placement_;
  HostRows host_rows_;
  std::vector<double> host_weights_;
  Points points_;
  std::unique_ptr<Steps> steps_;
  std::vector<double> seeds_;
};

/// Centroids on their backend.
class Assigner {
 public:
  Assigner(Run& run, RowsView centroids, Index expected_points, Memory input);

  const Placement& placement() const { return placement_; }
  void assign(Run& run, RowsView points, VectorView<std::int32_t> labels,
              VectorView<double> squared_distances);

 private:
  Placement placement_;
  Matrix<double> centroids_;
  Frame frame_;
  std::unique_ptr<AssignSteps> steps_;
  HostRows host_rows_;
  Buffer<std::int32_t> spare_labels_;
  Buffer<double> spare_distances_;
};

/// Throws InvalidInput for a view without cells.
void require_rows(RowsView rows, std::string_view name);

/// Runs `function`, and turns a kernel's BadCell into an InvalidInput that names the cell.
template <class Function>
auto naming_bad_cells(Run& run, RowsView rows, const Function& function) {
  try {
    return function();
  } catch (const BadCell&) {
    require_usable_cells(run, rows, "the points");
    throw InvalidInput("the points changed while they were being read");
  }
}

/// Places a run that makes `passes` searches of `points` rows among `clusters` centroids.
Placement place(Run& run, Index points, Index features, Index cell_bytes, Index clusters,
                double passes, Memory input);

struct Seeding {
  std::optional<StopReason> interruption;  ///< The seeds after it were drawn at random.
  std::optional<int> last_trial;           ///< Set if the steps hold every seed but the last.
};

Seeding choose_seeds(Run& run, Workspace& workspace, KMeansInit init, RandomStream random,
                     MatrixView<double> seeds);

/// Applies the rule for empty clusters, and returns whether any point was moved.
bool fill_empty_clusters(Run& run, Workspace& workspace);

/// A host view of something that a backend holds. `copy` keeps it if it was on the device.
template <class T>
VectorView<const T> on_host(Run& run, VectorView<const T> view, std::vector<T>& copy) {
  if (view.memory == Memory::host && view.stride == 1) return view;
  copy = make_vector<T>(view.size);
  run.transfer(view, VectorView<T>(copy));
  return copy;
}

}  // namespace reckon::lloyd
