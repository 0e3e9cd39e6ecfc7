#include <cmath>

#include "host/learn/lloyd.hpp"

namespace reckon::lloyd {
namespace {

// The labels are exact on both backends, so they must be equal.
bool backends_agree(const Context& cpu, const Context& cuda) {
  for (const Index features : {3, 40}) {  // One for each of the device's two filters.
    Matrix<float> points(600, features);
    RandomStream random(0, features);
    for (Index i = 0; i < points.rows(); ++i) {
      for (Index j = 0; j < features; ++j) points(i, j) = static_cast<float>(random.uniform());
    }
    const KMeansOptions options = {.clusters = 12, .max_iterations = 2};
    const KMeansResult expected = kmeans(cpu, points, options);
    const KMeansResult actual = kmeans(cuda, points, options);
    if (actual.labels != expected.labels ||
        !(std::abs(actual.inertia - expected.inertia) <= 1e-10 * expected.inertia)) {
      return false;
    }
  }
  return true;
}

}  // namespace

Placement place(Run& run, Index points, Index features, Index cell_bytes, Index clusters,
                double passes, Memory input) {
  constexpr double kThreadProductsPerSecond = 200e9;
  constexpr double kThreadCellsPerSecond = 5e9;
  constexpr double kDeviceSpeedup = 200;
  constexpr double kDevicePassSeconds = 50e-6;
  const auto n = static_cast<double>(points);
  const auto d = static_cast<double>(features);
  const auto k = static_cast<double>(clusters);
  const double pass = n * (d + 8) * (k / kThreadProductsPerSecond + 1 / kThreadCellsPerSecond);
  // The rows may stream through the device, but each point's state and the centroids stay.
  return run.place({"K-means", backends_agree},
                   {.cpu_seconds = passes * pass,
                    .device_seconds = passes * (pass / kDeviceSpeedup + kDevicePassSeconds),
                    .transfer_bytes = n * (d * static_cast<double>(cell_bytes) + 4),
                    .device_bytes = 32 * n + 64 * k * (d + 1),
                    .input = input});
}

}  // namespace reckon::lloyd
