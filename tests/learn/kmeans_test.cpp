// Known answers, and the behavior of the API.
#include <array>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "reckon/io.hpp"
#include "tests/learn/reference.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/data.hpp"

namespace reckon::test {
namespace {

using nlohmann::json;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;
using testing::UnorderedElementsAre;

Matrix<double> column(const std::vector<double>& values) { return {std::ssize(values), 1, values}; }

Matrix<double> matrix_of(const json& rows) {
  std::vector<double> cells;
  for (const json& row : rows) cells.insert(cells.end(), row.begin(), row.end());
  return {std::ssize(rows), std::ssize(rows[0]), cells};
}

json expected_answers() { return json::parse(std::ifstream(public_data("learn/expected.json"))); }

class KMeans : public BackendTest {
 protected:
  static KMeansResult fit(const KMeansInput& input, const KMeansOptions& options) {
    KMeansResult result = kmeans(context(), input, options);
    EXPECT_EQ(result.report.backend, GetParam().backend);
    return result;
  }
};

TEST_P(KMeans, MatchesTheReferenceRuns) {
  RECKON_SKIP_UNLESS_PRESENT(public_data("learn/expected.json"));
  const json runs = expected_answers()["kmeans"];
  ASSERT_GE(runs.size(), 8);
  for (const json& run : runs) {
    SCOPED_TRACE(run["data"].dump() + run["start_rows"].dump());
    const io::Table table = io::read_table(
        context(), public_data("learn") / run["data"].get<std::string>(), {.label = "label"});
    const Matrix<double> points = io::match_columns(table, table);
    const Matrix<double> start = rows_of(points, run["start_rows"]);
    const KMeansResult result = fit(points, {.initial_centroids = start});
    EXPECT_EQ(result.stopped, StopReason::converged);
    EXPECT_EQ(result.iterations, run["updates"]);
    EXPECT_NEAR(result.inertia, run["inertia"], 1e-10 * result.inertia);
    EXPECT_EQ(result.sizes, run["sizes"].get<std::vector<Index>>());
    if (run.contains("centres")) {
      EXPECT_THAT(result.centroids.cells(),
                  Pointwise(DoubleNear(1e-8), matrix_of(run["centres"]).cells()));
    }
    // Whole numbers tie exactly; other near ties depend on the order of a sum.
    if (run["smallest_margin"] > 0 && run["smallest_margin"] < 1e-6) continue;
    for (const int updates : {0, 2}) {
      const double inertia =
          fit(points, {.initial_centroids = start, .max_iterations = updates}).inertia;
      EXPECT_NEAR(inertia, run["inertia_after"][updates], 1e-10 * inertia);
    }
  }
}

TEST_P(KMeans, MatchesTheReferenceCasesInBothPrecisions) {
  RECKON_SKIP_UNLESS_PRESENT(public_data("learn/expected.json"));
  const json cases = expected_answers()["cases"]["kmeans"];
  ASSERT_GE(cases.size(), 6);
  for (const json& each : cases) {
    SCOPED_TRACE(each["name"]);
    const Matrix<double> doubles = matrix_of(each["points"]);
    const Matrix<float> floats = converted<float>(doubles);
    const Matrix<double> start = matrix_of(each["start"]);
    for (const RowsView points : {RowsView(doubles), RowsView(floats)}) {
      if (each.contains("error")) {
        EXPECT_THROW(fit(points, {.initial_centroids = start}), InvalidInput);
        continue;
      }
      const KMeansResult result = fit(points, {.initial_centroids = start});
      EXPECT_EQ(result.stopped, StopReason::converged);
      EXPECT_EQ(result.inertia, each["inertia"]);
      EXPECT_EQ(result.labels, each["labels"].get<std::vector<std::int32_t>>());
      EXPECT_EQ(result.centroids, each.contains("centres") ? matrix_of(each["centres"]) : start);
    }
  }
}

TEST_P(KMeans, AnOffsetThatCenteringCannotRemove) {
  const auto points = converted<float>(column({-1e6, 1e6, 1e6 + 1, 1e6 + 4, 1e6 + 5}));
  EXPECT_EQ(fit(points, {.initial_centroids = column({-1e6, 1e6, 1e6 + 5})}).inertia, 1);
  EXPECT_THAT(fit(column({1700000001, 1700000050}), {2}).centroids.cells(),
              UnorderedElementsAre(1700000001, 1700000050));
}

TEST_P(KMeans, TiesGoToTheLowestCentroid) {
  EXPECT_THAT(assign_clusters(context(), column({3, 1, 1, 3}), column({2, 1, 3})).labels,
              ElementsAre(0, 1, 0));
}

TEST_P(KMeans, EmptyClustersTakeTheFarthestPoints) {
  const auto centroids = [](const std::vector<double>& points, const std::vector<double>& start) {
    return fit(column(points), {.initial_centroids = column(start), .max_iterations = 1})
        .centroids.cells();
  };
  EXPECT_THAT(centroids({0, 1, 2, 10}, {0, 100}), ElementsAre(1, 10));
  EXPECT_THAT(centroids({0, 2, 7, 10, 10}, {0, 100, 200}), ElementsAre(4, 10, 7));  // Not the copy.
  EXPECT_THAT(centroids({0, 2, 40}, {0, 50, 200}), ElementsAre(0, 40, 2));  // Not a last point.
}

TEST_P(KMeans, StopsWithFewerDistinctPointsThanClusters) {
  EXPECT_EQ(fit(column({2, 2, 2, 7, 7, 7}), {3}).inertia, 0);
  // A plain sum of these would round away from the points, which would then chase spare centroids.
  std::vector<double> values(3000);
  std::vector<double> weights(3000);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = std::array{0.1, 0.3, std::nextafter(0.3, 1.0)}[i % 3];
    weights[i] = 0.1 + 0.7 * static_cast<double>(i % 11);
  }
  const Matrix<double> points = column(values);
  for (const KMeansInit init : {KMeansInit::plus_plus, KMeansInit::random}) {
    for (const KMeansInput& input : {KMeansInput(points), KMeansInput(points, weights)}) {
      const KMeansResult result = fit(input, {40, init});
      EXPECT_EQ(result.stopped, StopReason::converged);
      EXPECT_LT(result.iterations, 4);
      EXPECT_EQ(result.inertia, 0);
      EXPECT_EQ(std::count(result.sizes.begin(), result.sizes.end(), 1000), 3);
    }
  }
}

TEST_P(KMeans, TheMeanOfTimestampsIsRoundedOnce) {
  std::vector<double> values(sized(200'000, 4000));
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = 1.7e15 + static_cast<double>(i * 7 % 1000);
  EXPECT_THAT(fit(column(values), {1}).centroids.cells(), ElementsAre(1.7e15 + 499.5));
}

TEST_P(KMeans, AnOutlierLeavesNoTraceInAClusterThatItPassesThrough) {
  // The outlier joins the first cluster, and is then taken by the empty third one.
  const Matrix<double> points = column({0.1, 0.2, 0.6, -5.1, -5.3, 1e15});
  EXPECT_THAT(fit(points, {.initial_centroids = column({0, -5, -100})}).centroids.cells(),
              Pointwise(DoubleNear(1e-14), {0.3, -5.2, 1e15}));
  // Here it leaves in an ordinary pass, for a centroid that has moved towards it.
  const Matrix<double> many = column({0.1, 0.2, 0.6, 1e15, 1.2e15});
  EXPECT_THAT(fit(many, {.initial_centroids = column({0, 2.1e15})}).centroids.cells(),
              Pointwise(DoubleNear(1e-14), {0.3, 1.1e15}));
  // A large second column must not hide the loss in the first, and no outlier is too large.
  for (const double outlier : {1e15, 1e60}) {
    const Matrix<double> wide = {{outlier, 1.7e9}, {0.01, 1.7e9}, {0.02, 1.7e9}, {0.06, 1.7e9}};
    const Matrix<double> start = {{0, 1.7e9}, {-10 * outlier, 1.7e9}};
    EXPECT_NEAR(fit(wide, {.initial_centroids = start}).centroids(0, 0), 0.03, 1e-16);
  }
}

TEST_P(KMeans, WeightsCountAsRepeatsAndZeroAsAbsent) {
  const Matrix<double> points = column({0, 3, 10, 12, 500});
  const std::vector<double> weights = {2, 1, 0.5, 1.5, 0};
  for (const KMeansInit init : {KMeansInit::plus_plus, KMeansInit::random}) {
    const KMeansResult result =
        fit({points, weights}, {.clusters = 2, .init = init, .restarts = 3});
    EXPECT_THAT(result.centroids.cells(), UnorderedElementsAre(1, 11.5));
    EXPECT_THAT(result.sizes, UnorderedElementsAre(2, 3));
    EXPECT_EQ(result.inertia, 7.5);
    EXPECT_THAT(fit({points, weights}, {.clusters = 4, .init = init, .max_iterations = 0})
                    .centroids.cells(),
                UnorderedElementsAre(0, 3, 10, 12));
  }
}

TEST_P(KMeans, RandomSeedsAreDifferentRows) {
  const Matrix<double> points = random_points(Terrain::noise, 40, 1, 0);
  const KMeansResult result =
      fit(points, {.clusters = 40, .init = KMeansInit::random, .max_iterations = 0});
  EXPECT_THAT(result.centroids.cells(), testing::UnorderedElementsAreArray(points.cells()));
  EXPECT_EQ(result.stopped, StopReason::iteration_limit);
}

TEST_P(KMeans, RestartsKeepTheBestRunWhole) {
  const Matrix<double> points = random_points(Terrain::blobs, 300, 2, 1);
  std::set<double> inertias;
  double last = INFINITY;
  for (int restarts = 1; restarts <= 5; ++restarts) {
    const KMeansResult result =
        fit(points, {.clusters = 7, .init = KMeansInit::random, .restarts = restarts});
    EXPECT_LE(result.inertia, last);
    EXPECT_EQ(result.labels, assign_by_brute_force(result.centroids, points).labels);
    inertias.insert(last = result.inertia);
  }
  EXPECT_GT(inertias.size(), 1);
}

TEST_P(KMeans, InertiaNeverRisesAndAToleranceStopsSooner) {
  const Matrix<double> points = random_points(Terrain::noise, 1000, 2, 2);
  double last = INFINITY;
  for (int updates = 0; updates < 6; ++updates) {
    const double inertia = fit(points, {.clusters = 9, .max_iterations = updates}).inertia;
    EXPECT_LT(inertia, last);
    last = inertia;
  }
  const KMeansResult full = fit(points, {9});
  const KMeansResult early = fit(points, {.clusters = 9, .tolerance = 1e-2});
  EXPECT_EQ(early.stopped, StopReason::converged);
  EXPECT_LT(early.iterations, full.iterations);
  EXPECT_NEAR(early.inertia,
              fit(points, {.clusters = 9, .max_iterations = early.iterations}).inertia, 1e-9);
}

TEST_P(KMeans, AnInterruptedRunIsFlaggedAndConsistent) {
  const Matrix<double> points = random_points(Terrain::noise, 800, 3, 3);
  for (const std::string_view stage : {"seeding", "iterations"}) {
    std::stop_source stop;
    const auto watch = [&](const Progress& progress) {
      if (progress.stage == stage && progress.done == 2) stop.request_stop();
    };
    const KMeansResult result = kmeans(context({.progress = watch, .stop = stop.get_token()}),
                                       points, {.clusters = 9, .restarts = 3});
    EXPECT_EQ(result.stopped, StopReason::cancelled);
    EXPECT_EQ(result.iterations, stage == "seeding" ? 0 : 2);
    EXPECT_EQ(result.labels, assign_by_brute_force(result.centroids, points).labels);
  }
  EXPECT_EQ(kmeans(context({.time_limit = 0}), points, {9}).stopped, StopReason::time_limit);
}

TEST_P(KMeans, NamesTheFirstBadCell) {
  for (const Index columns : {3, 20, 200}) {
    for (const double bad : {double{NAN}, -double{INFINITY}, 1e200}) {
      Matrix<double> points = random_points(Terrain::noise, sized(4000, 500), columns, 0);
      const Matrix<double> start =
          rows_of(points, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15});
      points(301, 2) = points(points.rows() - 1, 0) = bad;
      const auto named = refuses<InvalidInput>("row 301, column 2");
      EXPECT_THAT([&] { fit(points, {16}); }, named);
      EXPECT_THAT([&] { fit(points, {.clusters = 2, .max_iterations = 0}); }, named);
      EXPECT_THAT([&] { fit(points, {.initial_centroids = start}); }, named);
      EXPECT_THAT([&] { (void)assign_clusters(context(), start, points); }, named);
    }
  }
}

TEST_P(KMeans, RefusesBadOptions) {
  const Matrix<double> points = column({0, 1});
  const std::vector<double> negative = {1, -1};
  const Matrix<double> wide = {{0, 1}};
  EXPECT_THAT([&] { fit(points, {3}); }, refuses<InvalidInput>("3 clusters from 2 points"));
  EXPECT_THAT([&] { fit(points, {}); }, refuses<InvalidInput>("clusters"));
  EXPECT_THAT([&] { fit(Matrix<float>(), {1}); }, refuses<InvalidInput>("no rows"));
  EXPECT_THAT([&] { fit({points, negative}, {1}); }, refuses<InvalidInput>("weight of row 1"));
  EXPECT_THAT([&] { fit(points, {.initial_centroids = wide}); },
              refuses<InvalidInput>("1 x 1, not 1 x 2"));
  EXPECT_THAT([&] { fit(points, {.initial_centroids = column({NAN})}); },
              refuses<InvalidInput>("initial centroids"));
  EXPECT_THAT([&] { (void)assign_clusters(context(), wide, points); },
              refuses<InvalidInput>("columns"));
}

TEST_P(KMeans, ABatchEqualsItsFitsOneByOne) {
  std::vector<Matrix<double>> sets(6);
  for (int i = 0; i < 6; ++i) sets[i] = random_points(Terrain::blobs, 50 + i, 1 + i, i);
  const std::vector<KMeansInput> inputs(sets.begin(), sets.end());
  const std::vector<KMeansResult> results = kmeans_batch(context(), inputs, {4});
  for (int i = 0; i < 6; ++i) EXPECT_EQ(results.at(i).centroids, fit(sets[i], {4}).centroids);
  const std::vector<KMeansOptions> each = {{1}, {2}, {3}, {4}, {5}, {6}};
  EXPECT_EQ(kmeans_batch_each(context(), inputs, each).at(5).centroids,
            fit(sets[5], {6}).centroids);
  EXPECT_THAT([&] { (void)kmeans_batch(context(), inputs, {52}); },
              refuses<InvalidInput>("data set 0"));
}

TEST_P(KMeans, PreparedObjectsServeManyCallsInTheBackendsMemory) {
  const Context on = context();
  const Matrix<double> points = random_points(Terrain::blobs, 450, 150, 4);
  const Buffer<double> cells(on, memory(), 450 * 150);
  copy(on, points.cells(), cells.view());
  const MatrixView<double> rows(cells.data(), 450, 150, memory());
  const Buffer<std::int32_t> labels(on, memory(), 450);
  PreparedPoints prepared(on, rows);
  for (const int clusters : {9, 70, 3}) {
    const KMeansResult expected = fit(points, {.clusters = clusters, .init = KMeansInit::random});
    const KMeansSummary summary =
        kmeans_into(on, prepared, {.labels = labels.view()}, {clusters, KMeansInit::random});
    EXPECT_EQ(summary.inertia, expected.inertia);
    EXPECT_EQ(to_vector(on, labels.view()), expected.labels);

    PreparedCentroids centroids(context({.threads = 1}), expected.centroids);
    for (const Index count : {5, 450}) {
      assign_clusters_into(on, centroids, rows.slice(0, count), labels.view().slice(0, count));
      EXPECT_EQ(to_vector(on, labels.view()), expected.labels);
    }
  }
  for (const int updates : {0, 0, 3}) {
    const KMeansOptions options = {.clusters = 4, .max_iterations = updates};
    EXPECT_EQ(kmeans_into(on, prepared, {}, options).inertia, fit(points, options).inertia);
  }
}

RECKON_ON_EVERY_BACKEND(KMeans);

}  // namespace
}  // namespace reckon::test
