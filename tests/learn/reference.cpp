#include "tests/learn/reference.hpp"

#include <numeric>

namespace reckon::test {
namespace {

double squared_distance(const double* a, const double* b, Index features) {
  double sum = 0;
  for (Index j = 0; j < features; ++j) sum += (a[j] - b[j]) * (a[j] - b[j]);
  return sum;
}

double cell_of(Terrain terrain, Index row, Index column, RandomStream& random) {
  const double noise = random.uniform() + random.uniform() + random.uniform() - 1.5;
  switch (terrain) {
    case Terrain::noise:
      return noise;
    case Terrain::blobs:
      return noise + 20 * RandomStream(row % 7, column).uniform();
    case Terrain::far_apart_groups:
      return noise + (row % 3 == 0 ? -1e5 : 1e5);
    case Terrain::offset:
      return 1.7e9 + 4000 * noise;
    case Terrain::uneven_scales:
      return noise * std::pow(10.0, static_cast<double>(column % 5) * 2 - 4);
    case Terrain::outliers:
      return row % 97 == 5 ? noise * std::pow(1e6, static_cast<double>(1 + row % 5)) : noise;
    case Terrain::lattice:
      return std::floor(3 * noise);
    case Terrain::tiny:
      return 1e-30 * noise;
    case Terrain::huge:
      return 1e36 * noise;
  }
  return 0;
}

}  // namespace

Assignment assign_by_brute_force(const Matrix<double>& centroids, const Matrix<double>& points) {
  Assignment result = {
      std::vector<std::int32_t>(points.rows()), std::vector<double>(points.rows(), INFINITY), {}};
  for (Index i = 0; i < points.rows(); ++i) {
    for (std::int32_t c = 0; c < centroids.rows(); ++c) {
      const double distance = squared_distance(&points(i, 0), &centroids(c, 0), points.columns());
      if (distance >= result.squared_distances[i]) continue;
      result.squared_distances[i] = distance;
      result.labels[i] = c;
    }
  }
  return result;
}

KMeansResult lloyd_by_brute_force(const Matrix<double>& points, Matrix<double> centroids,
                                  int max_iterations, const std::vector<double>& weights) {
  KMeansResult result;
  bool emptied = false;
  for (;; ++result.iterations) {
    const Assignment nearest = assign_by_brute_force(centroids, points);
    const bool settled = nearest.labels == result.labels;
    result.labels = nearest.labels;
    result.inertia = 0;
    result.sizes.assign(centroids.rows(), 0);
    std::vector<long double> sums(centroids.cells().size());
    std::vector<long double> mass(centroids.rows());
    for (Index i = 0; i < points.rows(); ++i) {
      const double weight = weights.empty() ? 1 : weights[i];
      const std::int32_t label = nearest.labels[i];
      result.inertia += weight * nearest.squared_distances[i];
      ++result.sizes[label];
      mass[label] += weight;
      for (Index j = 0; j < points.columns(); ++j)
        sums[label * points.columns() + j] += weight * points(i, j);
    }
    emptied = emptied || std::count(mass.begin(), mass.end(), 0) > 0;
    if (settled || result.iterations == max_iterations) break;
    for (Index cell = 0; cell < std::ssize(sums); ++cell) {
      const long double total = mass[cell / points.columns()];
      if (total > 0) centroids.view().data[cell] = static_cast<double>(sums[cell] / total);
    }
  }
  result.centroids = std::move(centroids);
  if (emptied) result.sizes.clear();
  return result;
}

Matrix<double> seed_by_brute_force(const Matrix<double>& points, int clusters, std::uint64_t seed) {
  RandomStream random(seed, 0);
  std::vector<Index> seeds = {random.below(points.rows())};
  const auto distances_to = [&](Index row) {
    return assign_by_brute_force(rows_of(points, {row}), points).squared_distances;
  };
  std::vector<double> closest = distances_to(seeds[0]);
  while (std::ssize(seeds) < clusters) {
    std::vector<double> running(closest.size());
    std::partial_sum(closest.begin(), closest.end(), running.begin());
    double best_gain = -1;
    std::vector<double> best;
    seeds.push_back(0);
    for (int trial = 0; trial < 2 + static_cast<int>(std::log(clusters)); ++trial) {
      const double target = random.uniform() * running.back();
      const Index row = std::ranges::upper_bound(running, target) - running.begin();
      std::vector<double> after = distances_to(row);
      double gain = 0;
      for (std::size_t i = 0; i < after.size(); ++i) {
        after[i] = std::min(after[i], closest[i]);
        gain += closest[i] - after[i];
      }
      if (gain <= best_gain * (1 + 1e-10)) continue;
      best_gain = gain;
      best = after;
      seeds.back() = row;
    }
    closest = best;
  }
  return rows_of(points, seeds);
}

Matrix<double> random_points(Terrain terrain, Index rows, Index columns, std::uint64_t seed) {
  Matrix<double> points(rows, columns);
  RandomStream random(seed, columns);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) points(i, j) = cell_of(terrain, i, j, random);
  }
  return points;
}

}  // namespace reckon::test
