#include "host/learn/lloyd.hpp"

#include <algorithm>

#include "host/core/staging.hpp"

namespace reckon::lloyd {
namespace {

// The device's exact sums hold two terms for each of this many.
constexpr Index kMostPoints = 1 << 30;
// The filters' rounding bounds hold for sums of this many floats.
constexpr Index kMostFeatures = 1 << 20;

void check_weights(VectorView<const double> weights) {
  bool any = false;
  for (Index i = 0; i < weights.size; ++i) {
    if (!(weights[i] >= 0 && weights[i] <= kLargestWeight)) {
      throw InvalidInput(message("the weight of row ", i, " is ", weights[i],
                                 "; weights must be between 0 and ", kLargestWeight));
    }
    any = any || weights[i] > 0;
  }
  if (!any) throw InvalidInput("every weight is 0");
}

}  // namespace

void require_rows(RowsView rows, std::string_view name) {
  const bool has_cells = rows.visit(
      [](auto view) { return view.rows > 0 && view.columns > 0 && view.data != nullptr; });
  if (!has_cells) throw InvalidInput(message(name, " have no rows or no columns"));
  if (rows.columns() > kMostFeatures) {
    throw InvalidInput(
        message(name, " have ", rows.columns(), " columns; the limit is ", kMostFeatures));
  }
}

RowsView HostRows::reach(Run& run, RowsView rows) {
  if (run.placement().backend == Backend::cuda || rows.memory() == Memory::host) return rows;
  return rows.visit([&]<class T>(MatrixView<const T> view) {
    const Index bytes = view.rows * view.columns * Index{sizeof(T)};
    run.context().require_memory(Memory::host, static_cast<double>(bytes), "a copy of the points");
    cells_.ensure(run.context(), Memory::host, bytes);
    const MatrixView<T> copy(reinterpret_cast<T*>(cells_.data()), view.rows, view.columns);
    run.transfer(view, copy);
    return RowsView(copy);
  });
}

Workspace::Workspace(Run& run, const KMeansInput& input, Index clusters, double passes, bool kept) {
  points_.are_kept = kept;
  const RowsView rows = input.rows;
  require_rows(rows, "the points");
  if (rows.rows() > kMostPoints) {
    throw InvalidInput(message("there are ", rows.rows(), " points; the limit is ", kMostPoints));
  }
  if (!input.weights.empty()) require_size(input.weights, rows.rows(), "weights");
  placement_ =
      place(run, rows.rows(), rows.columns(), rows.cell_bytes(), clusters, passes, rows.memory());
  if (!input.weights.empty()) {
    points_.weights = on_host(run, input.weights, host_weights_);
    check_weights(points_.weights);
  }
  points_.rows = host_rows_.reach(run, rows);
  naming_bad_cells(run, points_.rows, [&] {
    points_.frame = choose_frame(run, points_.rows);
    steps_ = placement_.backend == Backend::cuda ? make_cuda_steps(run, points_)
                                                 : make_cpu_steps(run, points_);
  });
}

KMeansSummary Workspace::run_lloyd(Run& run, const KMeansOptions& options) {
  KMeansSummary summary;
  Pass pass = steps_->start(run, {seeds_.data(), options.clusters, rows().columns()});
  // Inertia never rises, so an old figure shows when a new one is worth a pass over the points.
  double known_inertia = kInfinity;
  for (;; ++summary.iterations) {
    const bool settled = summary.iterations > 0 && pass.moved == 0;
    if (pass.empty_clusters == 0 && summary.iterations > 0) {
      if (settled) break;
      if (options.tolerance > 0 && pass.gain < options.tolerance * known_inertia) {
        known_inertia = steps_->inertia(run);
        summary.inertia = known_inertia;
        if (pass.gain < options.tolerance * known_inertia) return summary;
      }
    }
    const auto limit = summary.iterations == options.max_iterations ? StopReason::iteration_limit
                                                                    : run.interrupted();
    if (limit) {
      summary.stopped = *limit;
      break;
    }
    const bool filled = pass.empty_clusters > 0 && fill_empty_clusters(run, *this);
    if (settled && !filled) break;
    pass = steps_->iterate(run);
    run.progress({"iterations", summary.iterations + 1, options.max_iterations,
                  static_cast<double>(pass.moved)});
  }
  summary.inertia = steps_->inertia(run);
  return summary;
}

void Workspace::deliver(Run& run, const KMeansOutput& output) {
  if (!output.centroids.empty()) run.transfer(steps_->centroids(), output.centroids);
  if (!output.labels.empty()) run.transfer(steps_->labels(), output.labels);
  if (output.sizes.empty()) return;
  if (weights().empty()) return run.transfer(steps_->members(), output.sizes);

  // The backends count only points with weight.
  std::vector<std::int32_t> copy;
  const VectorView<const std::int32_t> labels = on_host(run, steps_->labels(), copy);
  std::vector<Index> sizes(output.sizes.size);
  for (Index i = 0; i < labels.size; ++i) ++sizes[labels[i]];
  run.transfer(VectorView<const Index>(sizes), output.sizes);
}

KMeansSummary Workspace::fit(Run& run, const std::function<KMeansOutput()>& output,
                             const KMeansOptions& options) {
  const Index features = rows().columns();
  // The seeds, the centroids, their sums, and their copies in the filter's formats.
  run.context().require_memory(Memory::host, 60.0 * options.clusters * features, "K-means");
  seeds_.resize(options.clusters * features);
  const bool given = options.initial_centroids.rows() > 0;
  if (given) {
    require_usable_cells(run, options.initial_centroids, "the initial centroids");
    read_rows(run, options.initial_centroids, 0, options.clusters, seeds_.data());
  }

  const MatrixView<double> seeds(seeds_.data(), options.clusters, features);
  KMeansSummary best;
  // Returns whether to go on. An interrupted seeding is worth finishing only if there is no other.
  const auto attempt = [&](int restart) {
    Seeding seeding;
    if (!given)
      seeding = choose_seeds(run, *this, options.init, RandomStream(options.seed, restart), seeds);
    KMeansSummary summary = {kInfinity, 0, StopReason::iteration_limit, {}};
    if (options.max_iterations == 0 && seeding.last_trial) {
      summary.inertia = steps_->stop_at_seeds(run, seeds, *seeding.last_trial);
    } else if (restart == 0 || !seeding.interruption) {
      summary = run_lloyd(run, options);
    }
    if (restart == 0 || summary.inertia < best.inertia) {
      best = summary;
      deliver(run, output());
    }
    StopReason stopped = seeding.interruption.value_or(summary.stopped);
    const bool is_last = given || restart + 1 == options.restarts;
    if (!is_last) stopped = run.interrupted().value_or(stopped);
    const bool interrupted = stopped == StopReason::time_limit || stopped == StopReason::cancelled;
    if (interrupted) best.stopped = stopped;
    return !is_last && !interrupted;
  };
  naming_bad_cells(run, rows(), [&] {
    for (int restart = 0; attempt(restart);) ++restart;
  });
  best.report = run.report();
  return best;
}

Assigner::Assigner(Run& run, RowsView centroids, Index expected_points, Memory input) {
  require_rows(centroids, "the centroids");
  if (centroids.rows() > INT32_MAX) throw InvalidInput("there are more than 2147483647 centroids");
  placement_ =
      place(run, expected_points, centroids.columns(), sizeof(float), centroids.rows(), 1, input);
  require_usable_cells(run, centroids, "the centroids");
  centroids_ = Matrix<double>(centroids.rows(), centroids.columns());
  read_rows(run, centroids, 0, centroids.rows(), centroids_.view().data);
  frame_ = choose_frame(run, centroids_);
  steps_ = placement_.backend == Backend::cuda ? make_cuda_assigner(run, frame_, centroids_)
                                               : make_cpu_assigner(run, frame_, centroids_);
}

void Assigner::assign(Run& run, RowsView points, VectorView<std::int32_t> labels,
                      VectorView<double> squared_distances) {
  require_size(labels, points.rows(), "labels");
  if (points.rows() == 0) return;
  require_rows(points, "the points");
  if (points.columns() != centroids_.columns()) {
    throw InvalidInput(message("the points have ", points.columns(),
                               " columns, but the centroids have ", centroids_.columns()));
  }
  if (!squared_distances.empty())
    require_size(squared_distances, points.rows(), "squared_distances");
  std::int32_t* nearest = stage_output(run, labels, spare_labels_);
  double* distances = stage_output(run, squared_distances, spare_distances_);
  points = host_rows_.reach(run, points);
  naming_bad_cells(run, points, [&] { steps_->assign(run, points, nearest, distances); });
  reckon::deliver(run, nearest, labels);
  reckon::deliver(run, distances, squared_distances);
}

}  // namespace reckon::lloyd
