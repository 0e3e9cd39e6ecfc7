#include "reckon/learn/kmeans.hpp"

#include <algorithm>
#include <cmath>

#include "host/core/staging.hpp"
#include "host/core/time_left.hpp"
#include "host/learn/lloyd.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon {
namespace {

constexpr int kUsualIterations = 30;

// Checks the options, and fills in `clusters` from the initial centroids.
KMeansOptions resolve(KMeansOptions options, RowsView rows) {
  lloyd::require_rows(rows, "the points");
  if (const RowsView start = options.initial_centroids; start.rows() != 0) {
    lloyd::require_rows(start, "the initial centroids");
    if (options.clusters == 0) options.clusters = static_cast<int>(start.rows());
    if (start.rows() != options.clusters || start.columns() != rows.columns()) {
      throw InvalidInput(message("the initial centroids must be ", options.clusters, " x ",
                                 rows.columns(), ", not ", start.rows(), " x ", start.columns()));
    }
  }
  const auto require = [](bool holds, const char* name, const char* rule, auto value) {
    if (!holds) throw InvalidInput(message(name, " must be ", rule, ", not ", value));
  };
  require(options.clusters >= 1, "clusters", "1 or more", options.clusters);
  require(options.max_iterations >= 0, "max_iterations", "0 or more", options.max_iterations);
  require(options.tolerance >= 0, "tolerance", "0 or more", options.tolerance);
  require(options.restarts >= 1, "restarts", "1 or more", options.restarts);
  if (options.clusters > rows.rows()) {
    throw InvalidInput(
        message("cannot make ", options.clusters, " clusters from ", rows.rows(), " points"));
  }
  return options;
}

}  // namespace

KMeansResult kmeans(const Context& context, const KMeansInput& input,
                    const KMeansOptions& options) {
  Run run(context);
  const KMeansOptions resolved = resolve(options, input.rows);
  const bool seeded = resolved.initial_centroids.rows() == 0;
  const double seeding = seeded && resolved.init == KMeansInit::plus_plus ? 20 : 0;
  const double passes = 1 + seeding + std::min(resolved.max_iterations, kUsualIterations);
  lloyd::Workspace workspace(run, input, resolved.clusters,
                             passes * (seeded ? resolved.restarts : 1), false);

  KMeansResult result;
  const auto output = [&] {
    if (result.labels.empty()) {
      result.centroids = Matrix<double>(resolved.clusters, input.rows.columns());
      result.labels = make_vector<std::int32_t>(input.rows.rows());
      result.sizes.resize(resolved.clusters);
    }
    return KMeansOutput{result.centroids.view(), result.labels, result.sizes};
  };
  static_cast<KMeansSummary&>(result) = workspace.fit(run, std::cref(output), resolved);
  return result;
}

std::vector<KMeansResult> kmeans_batch(const Context& context, std::span<const KMeansInput> inputs,
                                       const KMeansOptions& options) {
  return kmeans_batch_each(context, inputs, std::vector(inputs.size(), options));
}

std::vector<KMeansResult> kmeans_batch_each(const Context& context,
                                            std::span<const KMeansInput> inputs,
                                            std::span<const KMeansOptions> options) {
  require_size(VectorView<const KMeansOptions>(options), std::ssize(inputs), "options");
  const Run run(context);
  const bool on_device = context.options().backend == Backend::cuda;
  const Index count = std::ssize(inputs);
  std::vector<KMeansResult> results(count);
  const auto fit = [&](Index i) {
    ContextOptions each = options_with_time_left(run);
    each.backend = on_device ? Backend::cuda : Backend::cpu;
    each.threads = 1;
    each.progress = {};
    try {
      results[i] = kmeans(Context(each), inputs[i], options[i]);
    } catch (const InvalidInput& error) {
      throw InvalidInput(message("data set ", i, ": ", error.what()));
    }
  };
  if (on_device) {
    for (Index i = 0; i < count; ++i) fit(i);
  } else {
    parallel_tasks(context, count, fit);
  }
  return results;
}

PreparedPoints::PreparedPoints(const Context& context, const KMeansInput& input,
                               int expected_clusters) {
  constexpr int kUsualFits = 10;
  Run run(context);
  workspace_ = std::make_unique<lloyd::Workspace>(run, input, expected_clusters,
                                                  kUsualFits * kUsualIterations, true);
  report_ = run.report();
}

PreparedPoints::PreparedPoints(PreparedPoints&&) noexcept = default;
PreparedPoints& PreparedPoints::operator=(PreparedPoints&&) noexcept = default;
PreparedPoints::~PreparedPoints() = default;

KMeansSummary kmeans_into(const Context& context, PreparedPoints& points,
                          const KMeansOutput& output, const KMeansOptions& options) {
  Run run(context);
  const RowsView rows = points.workspace().rows();
  const KMeansOptions resolved = resolve(options, rows);
  if (!output.centroids.empty()) {
    require_shape(output.centroids, resolved.clusters, rows.columns(), "centroids");
  }
  if (!output.labels.empty()) require_size(output.labels, rows.rows(), "labels");
  if (!output.sizes.empty()) require_size(output.sizes, resolved.clusters, "sizes");
  run.resume(points.workspace().placement());
  return points.workspace().fit(run, [&] { return output; }, resolved);
}

Assignment assign_clusters(const Context& context, RowsView centroids, RowsView points) {
  Run run(context);
  lloyd::Assigner assigner(run, centroids, points.rows(), points.memory());
  auto labels = make_vector<std::int32_t>(points.rows());
  auto squared_distances = make_vector<double>(points.rows());
  assigner.assign(run, points, labels, squared_distances);
  return {std::move(labels), std::move(squared_distances), run.report()};
}

PreparedCentroids::PreparedCentroids(const Context& context, RowsView centroids,
                                     Index expected_points) {
  Run run(context);
  assigner_ =
      std::make_unique<lloyd::Assigner>(run, centroids, expected_points, centroids.memory());
  report_ = run.report();
}

PreparedCentroids::PreparedCentroids(PreparedCentroids&&) noexcept = default;
PreparedCentroids& PreparedCentroids::operator=(PreparedCentroids&&) noexcept = default;
PreparedCentroids::~PreparedCentroids() = default;

RunReport assign_clusters_into(const Context& context, PreparedCentroids& centroids,
                               RowsView points, VectorView<std::int32_t> labels,
                               VectorView<double> squared_distances) {
  Run run(context);
  run.resume(centroids.assigner().placement());
  centroids.assigner().assign(run, points, labels, squared_distances);
  return run.report();
}

}  // namespace reckon
