// Whatever the filters skip, the answers must be those of brute force.
#include <sys/mman.h>

#include <numeric>

#include "tests/learn/reference.hpp"
#include "tests/support/backends.hpp"

namespace reckon::test {
namespace {

struct Shape {
  Index columns;
  Index clusters;
};

// Between them, these take every method, and are awkward for vectors, panels and tiles.
constexpr Shape kShapes[] = {{1, 5},   {2, 300},  {3, 37},   {7, 3},    {9, 65},
                             {33, 18}, {70, 270}, {131, 11}, {203, 131}};

Matrix<double> first_rows(const Matrix<double>& points, Index count) {
  std::vector<Index> rows(count);
  std::ranges::iota(rows, 0);
  return rows_of(points, rows);
}

// Sums in another order may round a near tie the other way, but an exact tie is not a matter of
// rounding.
void expect_nearest(const std::vector<std::int32_t>& labels, const Matrix<double>& centroids,
                    const Matrix<double>& points, bool exact_ties = false) {
  const Assignment expected = assign_by_brute_force(centroids, points);
  ASSERT_EQ(labels.size(), expected.labels.size());
  for (Index i = 0; i < points.rows(); ++i) {
    if (labels[i] == expected.labels[i]) continue;
    ASSERT_FALSE(exact_ties) << "row " << i;
    const double distance =
        assign_by_brute_force(rows_of(centroids, {labels[i]}), rows_of(points, {i}))
            .squared_distances[0];
    ASSERT_LE(distance, expected.squared_distances[i] * (1 + 1e-14)) << "row " << i;
  }
}

class KMeansExactness : public BackendTest {
 protected:
  /// Calls `check(points, rows, clusters, terrain)`, where `rows` views `points` as float or
  /// double.
  template <class Check>
  void for_each_case(Index rows, const Check& check) const {
    int number = 0;
    for (const auto& [columns, clusters] : kShapes) {
      for (int kind = 0; kind < kTerrains; ++kind) {
        if (++number % sized(1, 4) != 0) continue;
        SCOPED_TRACE(testing::Message()
                     << columns << " columns, k = " << clusters << ", terrain " << kind);
        const auto terrain = static_cast<Terrain>(kind);
        const Matrix<double> doubles = random_points(terrain, rows, columns, number);
        const Matrix<float> floats = converted<float>(doubles);
        if (number / 4 % 2 == number % 2) {
          check(doubles, doubles, clusters, terrain);
        } else {
          check(converted<double>(floats), floats, clusters, terrain);
        }
        if (HasFailure()) return;
      }
    }
  }
};

TEST_P(KMeansExactness, NewPointsGetTheirNearestCentroids) {
  for_each_case(sized(597, 131), [](const Matrix<double>& points, RowsView rows, Index clusters,
                                    Terrain terrain) {
    const Matrix<double> centroids = random_points(terrain, clusters, points.columns(), 999);
    const Assignment found = assign_clusters(context(), centroids, rows);
    expect_nearest(found.labels, centroids, points, terrain == Terrain::lattice);
    const Assignment expected = assign_by_brute_force(centroids, points);
    for (Index i = 0; i < points.rows(); ++i) {
      ASSERT_NEAR(found.squared_distances[i], expected.squared_distances[i],
                  1e-13 * expected.squared_distances[i]);
    }
  });
}

// Points a hair off the plane between two centroids are where a wrong error bound shows.
TEST_P(KMeansExactness, NearTiesAreSettledInDouble) {
  for (const auto& [columns, clusters] : kShapes) {
    const Matrix<double> centroids = random_points(Terrain::noise, clusters, columns, 5);
    Matrix<double> points(sized(900, 150), columns);
    RandomStream random(6, columns);
    for (Index i = 0; i < points.rows(); ++i) {
      const Index a = random.below(clusters);
      const Index b = random.below(clusters);
      const double share =
          0.5 + (random.uniform() - 0.5) * std::pow(10.0, -static_cast<double>(1 + i % 11));
      for (Index j = 0; j < columns; ++j)
        points(i, j) = share * centroids(a, j) + (1 - share) * centroids(b, j);
    }
    expect_nearest(assign_clusters(context(), centroids, points).labels, centroids, points);
  }
}

TEST_P(KMeansExactness, LloydFollowsBruteForce) {
  int compared = 0;
  const int updates = static_cast<int>(sized(7, 2));
  for_each_case(sized(1100, 330),
                [&](const Matrix<double>& points, RowsView rows, Index clusters, Terrain terrain) {
                  const Matrix<double> start = first_rows(points, clusters);
                  const KMeansResult result = kmeans(
                      context(), rows, {.initial_centroids = start, .max_iterations = updates});
                  expect_nearest(result.labels, result.centroids, points);
                  // Ties, and the rule for empty clusters, would take the two down different paths.
                  if (terrain == Terrain::lattice) return;
                  const KMeansResult expected = lloyd_by_brute_force(points, start, updates);
                  if (expected.sizes.empty()) return;
                  ++compared;
                  EXPECT_EQ(result.labels, expected.labels);
                  EXPECT_EQ(result.sizes, expected.sizes);
                  EXPECT_EQ(result.iterations, expected.iterations);
                  double rounding = 0;  // The last bits of an outlier's centroid are a long way.
                  for (const double cell : expected.centroids.cells())
                    rounding += std::pow(1e-15 * cell, 2);
                  EXPECT_NEAR(result.inertia, expected.inertia, 1e-9 * expected.inertia + rounding);
                });
  EXPECT_GE(compared, sized(45, 10));
}

TEST_P(KMeansExactness, SeedingFollowsBruteForce) {
  for_each_case(sized(2300, 300), [&](const Matrix<double>& points, RowsView rows, Index clusters,
                                      Terrain terrain) {
    const int k = static_cast<int>(std::min(clusters, sized(25, 4)));
    const KMeansResult result =
        kmeans(context(), rows, {.clusters = k, .max_iterations = 0, .seed = 3});
    EXPECT_EQ(result.centroids, seed_by_brute_force(points, k, 3));
    expect_nearest(result.labels, result.centroids, points, terrain == Terrain::lattice);
    const KMeansResult expected = lloyd_by_brute_force(points, result.centroids, 0);
    EXPECT_NEAR(result.inertia, expected.inertia, 1e-12 * expected.inertia);
    EXPECT_EQ(result.sizes, expected.sizes);
  });
}

// Long runs are where points are skipped, and many points are where the sums are split.
TEST_P(KMeansExactness, LongWeightedRunsFollowBruteForceAtAnyThreadCount) {
  for (const auto& [columns, clusters] : {Shape{2, 4}, Shape{5, 150}, Shape{140, 6}}) {
    const Matrix<double> points =
        random_points(Terrain::noise, sized(columns > 100 ? 4000 : 20000, 600), columns, 8);
    std::vector<double> weights(points.rows());
    for (std::size_t i = 0; i < weights.size(); ++i)
      weights[i] = i % 9 == 8 && i > 150 ? 0 : 0.3 + i % 5;
    const Matrix<double> start = first_rows(points, clusters);
    const KMeansOptions options = {.initial_centroids = start,
                                   .max_iterations = static_cast<int>(sized(40, 5))};
    const KMeansResult result = kmeans(context({.threads = 1}), {points, weights}, options);
    const KMeansResult expected =
        lloyd_by_brute_force(points, start, options.max_iterations, weights);
    EXPECT_EQ(result.labels, expected.labels);
    EXPECT_EQ(result.sizes, expected.sizes);
    EXPECT_THAT(result.centroids.cells(),
                testing::Pointwise(testing::DoubleNear(1e-12), expected.centroids.cells()));

    const KMeansOptions seeded = {.clusters = 5, .max_iterations = 2};
    for (const KMeansOptions& each : {options, seeded}) {
      const KMeansResult one = kmeans(context({.threads = 1}), {points, weights}, each);
      const KMeansResult three = kmeans(context({.threads = 3}), {points, weights}, each);
      EXPECT_EQ(one.centroids, three.centroids);
      EXPECT_EQ(one.inertia, three.inertia);
    }
  }
}

TEST_P(KMeansExactness, StridesChangeNothing) {
  const Context on = context();
  for (const Index columns : {3, 43, 150}) {
    const Index rows = sized(597, 150);
    const Matrix<float> points = converted<float>(random_points(Terrain::blobs, rows, columns, 9));
    const KMeansOptions options = {.clusters = 5, .max_iterations = 3};
    const KMeansResult expected = kmeans(on, points, options);
    for (const Memory where : {Memory::host, memory()}) {
      for (const auto& [row_stride, column_stride] :
           {std::pair<Index, Index>(columns + 5, 1), {1, rows + 3}}) {
        const Index size = (rows - 1) * row_stride + (columns - 1) * column_stride + 1;
        const Buffer<float> cells(on, where, size);
        const std::vector<float> poison(size, NAN);
        copy(on, poison, cells.view());
        const MatrixView<float> view(cells.data(), rows, columns, row_stride, column_stride, where);
        copy(on, points, view);
        const KMeansResult result = kmeans(on, view, options);
        EXPECT_EQ(result.labels, expected.labels);
        EXPECT_EQ(result.centroids, expected.centroids);
      }
    }
  }
}

TEST_P(KMeansExactness, ASmallBudgetChangesNothing) {
  for (const Index columns : {8, 140}) {
    const Matrix<double> points =
        random_points(Terrain::blobs, columns == 8 ? 5000 : 1000, columns, 10);
    const Matrix<double> far_off = random_points(Terrain::noise, 3, columns, 11);
    // The device cannot hold the rows, and the CPU cannot keep their codes.
    const Context tight = context({.memory_budget = on_cuda() ? 200U << 10 : 160U << 10});
    for (const KMeansOptions& options :
         {KMeansOptions{.clusters = 4, .max_iterations = 2},
          KMeansOptions{.initial_centroids = far_off, .max_iterations = 2}}) {
      const KMeansResult expected = kmeans(context(), points, options);
      EXPECT_EQ(kmeans(tight, points, options).centroids, expected.centroids);
      EXPECT_EQ(assign_clusters(tight, expected.centroids, points).labels, expected.labels);
    }
    EXPECT_THAT([&] { (void)kmeans(context({.memory_budget = 1000}), points, {4}); },
                refuses<OutOfMemory>("budget"));
  }
}

// Untouched pages cost nothing, so a few rows can lie more than 2^31 cells apart.
TEST_P(KMeansExactness, CellOffsetsDoNotOverflow) {
  constexpr Index kRows = 70;
  constexpr Index kStride = (Index{1} << 26) + 3;
  const std::size_t bytes = kRows * kStride * sizeof(float);
  void* cells = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (cells == MAP_FAILED) GTEST_SKIP() << "no room for " << bytes << " bytes of addresses";
  for (const Index columns : {3, 150}) {
    const Matrix<float> points =
        converted<float>(random_points(Terrain::blobs, kRows, columns, 12));
    const MatrixView<float> spread(static_cast<float*>(cells), kRows, columns, kStride, 1);
    copy(context(), points, spread);
    EXPECT_EQ(kmeans(context(), spread, {7}).centroids, kmeans(context(), points, {7}).centroids);
  }
  munmap(cells, bytes);
}

RECKON_ON_EVERY_BACKEND(KMeansExactness);

}  // namespace
}  // namespace reckon::test
