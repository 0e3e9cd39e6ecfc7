#include <algorithm>
#include <memory>

#include "bench/families/families.hpp"

namespace reckon::bench {
namespace {

Input blobs(const Context& context, const Settings& s, std::uint64_t seed) {
  return generate(context, blob_shape(s), seed);
}

// The work is the distances that plain Lloyd would take, whatever the kernels skip.
Trial lloyd(const Context& context, const Input& input, const Settings& settings) {
  const auto& points = std::get<Matrix<float>>(input);
  const KMeansOptions options = {.clusters = whole(settings, "clusters"),
                                 .init = KMeansInit::random,
                                 .max_iterations = whole(settings, "iterations")};
  const auto prepared = std::make_shared<PreparedPoints>(context, points, options.clusters);

  return [=, &context, &points] {
    Matrix<double> centroids(std::min<Index>(options.clusters, points.rows()), points.columns());
    const KMeansSummary summary = kmeans_into(context, *prepared, {centroids.view()}, options);
    const double passes = summary.iterations + 1;
    return Outcome{summary.report, passes * points.rows() * options.clusters, centroids.cells()};
  };
}

Workload clustering(std::string_view name, const std::array<double, 3>& points, double features,
                    double centers, double spread, double clusters) {
  return {"kmeans",
          name,
          "distances",
          {{"points", points},
           fixed("features", features),
           fixed("centers", centers),
           fixed("spread", spread),
           fixed("clusters", clusters),
           fixed("iterations", 10)},
          blobs,
          lloyd};
}

}  // namespace

std::vector<Workload> kmeans_workloads() {
  return {clustering("narrow", {2e4, 2e6, 2e7}, 3, 100, 1, 64),
          clustering("wide", {2e3, 5e4, 5e5}, 512, 400, 8, 256),
          clustering("noise", {5e3, 1e5, 1e6}, 64, 1, 1, 1000),
          clustering("duplicates", {1e4, 1e6, 1e7}, 16, 500, 0, 50)};
}

}  // namespace reckon::bench
