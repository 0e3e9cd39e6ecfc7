// K-means by Lloyd's iteration, seeded by greedy k-means++ (Arthur and Vassilvitskii, 2007).
// Finds a local minimum of the weighted sum of squared distances. Dense, finite input only.
//
// It is exact: each label is the nearest centroid by direct differences in double, with ties to the
// lowest index, for float rows too. Low precision only rules out centroids that cannot be nearest.
//
// A cluster left without weight moves to the point that is farthest from its own centroid. Several
// take the farthest points in turn, passing over copies and the last point of a cluster. If every
// point already sits on a centroid, the cluster stays where it is, with size 0.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "reckon/core/matrix.hpp"
#include "reckon/core/report.hpp"

namespace reckon {

namespace lloyd {
class Workspace;
class Assigner;
}  // namespace lloyd

enum class KMeansInit {
  plus_plus,  ///< Greedy k-means++, with 2 + ln k trials for each centroid.
  random,     ///< Different rows, drawn in proportion to their weights.
};

struct KMeansOptions {
  int clusters = 0;  ///< May stay 0 when `initial_centroids` is given.
  KMeansInit init = KMeansInit::plus_plus;
  RowsView initial_centroids = {};  ///< When not empty, takes the place of `init`.
  int max_iterations = 300;         ///< Centroid updates. 0 returns the seeds.
  /// Also stop when an update lowers the inertia by less than this fraction. 0: only when no label
  /// changes.
  double tolerance = 0;
  int restarts = 1;        ///< Runs from different seeds; the lowest inertia wins.
  std::uint64_t seed = 0;  ///< Fixes the result, whatever the thread count.
};

/// Rows to cluster, each with an optional weight of 0 or more. A matrix or a view converts to it.
struct KMeansInput {
  RowsView rows;
  VectorView<const double> weights;

  KMeansInput(RowsView points, VectorView<const double> point_weights = {})
      : rows(points), weights(point_weights) {}
  template <class T>
  KMeansInput(MatrixView<T> points) : rows(points) {}
  template <class T>
  KMeansInput(const Matrix<T>& points) : rows(points) {}
};

struct KMeansSummary {
  double inertia = 0;  ///< Of the returned centroids.
  int iterations = 0;  ///< Centroid updates of the winning run.
  StopReason stopped = StopReason::converged;
  RunReport report;
};

struct KMeansResult : KMeansSummary {
  Matrix<double> centroids;          ///< clusters x features.
  std::vector<std::int32_t> labels;  ///< The nearest returned centroid of each point.
  std::vector<Index> sizes;          ///< Points with each label.
};

/// Throws InvalidInput naming the first bad row or option. A run that is interrupted returns its
/// best centroids so far, flagged.
[[nodiscard]] KMeansResult kmeans(const Context& context, const KMeansInput& input,
                                  const KMeansOptions& options);

/// Independent fits, one to a task. For data sets too small to occupy several threads each; they
/// run on the CPU unless the context asks for CUDA.
[[nodiscard]] std::vector<KMeansResult> kmeans_batch(const Context& context,
                                                     std::span<const KMeansInput> inputs,
                                                     const KMeansOptions& options);

/// The same, with options of its own for each fit.
[[nodiscard]] std::vector<KMeansResult> kmeans_batch_each(const Context& context,
                                                          std::span<const KMeansInput> inputs,
                                                          std::span<const KMeansOptions> options);

/// Points on their backend, so that several fits share one upload, one quantized copy and one set
/// of scratch arrays. The input must outlive it, unchanged. Serves one call at a time.
class PreparedPoints {
 public:
  /// `expected_clusters` tells Backend::automatic whether an upload pays.
  PreparedPoints(const Context& context, const KMeansInput& input, int expected_clusters = 100);
  PreparedPoints(PreparedPoints&&) noexcept;
  PreparedPoints& operator=(PreparedPoints&&) noexcept;
  ~PreparedPoints();

  /// The backend, and what the preparation cost.
  const RunReport& report() const { return report_; }

  /// For the library's algorithms.
  lloyd::Workspace& workspace() { return *workspace_; }

 private:
  std::unique_ptr<lloyd::Workspace> workspace_;
  RunReport report_;
};

/// The caller's host or device memory for a fit's results. Any of them may be empty.
struct KMeansOutput {
  MatrixView<double> centroids = {};
  VectorView<std::int32_t> labels = {};
  VectorView<Index> sizes = {};
};

KMeansSummary kmeans_into(const Context& context, PreparedPoints& points,
                          const KMeansOutput& output, const KMeansOptions& options);

struct Assignment {
  std::vector<std::int32_t> labels;
  std::vector<double> squared_distances;
  RunReport report;
};

/// Gives each point its nearest centroid.
[[nodiscard]] Assignment assign_clusters(const Context& context, RowsView centroids,
                                         RowsView points);

/// A copy of some centroids, packed on their backend for repeated queries. Serves one call at a
/// time.
class PreparedCentroids {
 public:
  /// `expected_points`, for each call, tells Backend::automatic whether the device pays.
  PreparedCentroids(const Context& context, RowsView centroids, Index expected_points = 1000);
  PreparedCentroids(PreparedCentroids&&) noexcept;
  PreparedCentroids& operator=(PreparedCentroids&&) noexcept;
  ~PreparedCentroids();

  const RunReport& report() const { return report_; }

  /// For the library's algorithms.
  lloyd::Assigner& assigner() { return *assigner_; }

 private:
  std::unique_ptr<lloyd::Assigner> assigner_;
  RunReport report_;
};

/// Into the caller's host or device memory. `squared_distances` may be empty.
RunReport assign_clusters_into(const Context& context, PreparedCentroids& centroids,
                               RowsView points, VectorView<std::int32_t> labels,
                               VectorView<double> squared_distances = {});

}  // namespace reckon
