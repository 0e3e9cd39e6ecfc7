// The SVM on every backend.
#include <fstream>
#include <nlohmann/json.hpp>
#include <numbers>
#include <sstream>

#include "kernels/svm/points.hpp"
#include "reckon/io.hpp"
#include "tests/learn/svm_reference.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/data.hpp"

namespace reckon::test {
namespace {

using enum KernelType;
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Pointwise;
using Numbers = std::vector<double>;

const std::vector<Kernel> kKernels = {
    {linear}, {polynomial, 0.2, 3, 1}, {rbf, 0.5}, {sigmoid, 0.02, 3, -0.1}};

class Svm : public BackendTest {
 protected:
  SvmResult train_on(const SvmInput& input, const SvmOptions& options = {}) const {
    SvmResult result = svm_train(context(), input, options);
    EXPECT_EQ(result.report.backend, GetParam().backend);
    return result;
  }
  SvmResult train(const Labeled& data, const SvmOptions& options = {}) const {
    return train_on({data.rows, data.labels}, options);
  }
  Numbers decide(const SvmResult& result, SamplesView rows) const {
    return svm_predict(context(), result.model, rows).decisions.cells();
  }

  static bool is_widest() { return GetParam().simd == supported_simd().back(); }

  static Numbers alpha_of(const SvmResult& result, Index rows) {
    Numbers alpha(rows);
    const SvmPair& pair = result.pairs.at(0);
    for (std::size_t s = 0; s < pair.rows.size(); ++s) alpha[pair.rows[s]] = pair.alpha[s];
    return alpha;
  }

  void expect_plain_decisions(const Labeled& data, const SvmResult& result,
                              const Matrix<double>& queries, SamplesView given) const {
    const SvmPrediction prediction = svm_predict(context(), result.model, given);
    for (Index i = 0; i < queries.rows(); ++i) {
      std::vector<int> votes(result.model.classes.size());
      for (Index p = 0; p < std::ssize(result.pairs); ++p) {
        const SvmPair& pair = result.pairs[p];
        const double expected = plain_sum(data, result, pair, queries, i) + result.model.biases[p];
        ASSERT_NEAR(prediction.decisions(i, p), expected, 1e-3 + 1e-9 * std::abs(expected))
            << "row " << i;
        ++votes[expected > 0 ? pair.first : pair.second];
      }
      ASSERT_EQ(prediction.labels[i],
                result.model.classes[std::ranges::max_element(votes) - votes.begin()]);
    }
  }

  void expect_precisely_optimal(const Labeled& data, SamplesView rows,
                                const SvmOptions& options) const {
    const SvmResult result = train_on({rows, data.labels}, options);
    const Numbers decisions = precise_decisions(data, result);
    expect_margins(data, options, result, decisions);
    EXPECT_THAT(decide(result, rows), Pointwise(DoubleNear(1e-3), decisions));
  }

  const Labeled six = {{{1, 1}, {1, 1.5}, {1.5, 1}, {2, 1.5}, {2, 1}, {1.5, 2}},
                       {-1, -1, -1, 1, 1, 1}};
};

TEST_P(Svm, HardLinearMarginOfSixPoints) {
  const SvmResult result = train(six, {.kernel = {linear}, .c = kHardMargin, .tolerance = 1e-9});
  EXPECT_THAT(alpha_of(result, 6), Pointwise(DoubleNear(1e-7), {0, 0, 10, 0, 8, 2}));
  EXPECT_THAT(result.w.cells(), Pointwise(DoubleNear(1e-7), {4, 2}));
  EXPECT_NEAR(result.model.biases[0], -9, 1e-7);
  EXPECT_NEAR(result.pairs[0].margin, 2 / std::sqrt(20), 1e-8);
  EXPECT_THAT(result.model.support_rows, ElementsAre(4, 5, 2));
}

TEST_P(Svm, HardQuadraticMarginOfSixPoints) {
  const SvmResult result =
      train(six, {.kernel = {polynomial, 1, 2, 1}, .c = kHardMargin, .tolerance = 1e-9});
  EXPECT_THAT(alpha_of(result, 6), Pointwise(DoubleNear(1e-8), Numbers{0, 0, 1060. / 1943, 0,
                                                                       896. / 1943, 164. / 1943}));
  EXPECT_NEAR(result.model.biases[0], -9717. / 1943, 1e-7);
  EXPECT_THAT(decide(result, six.rows),
              Pointwise(DoubleNear(2e-5), Numbers{-2.59650, -1.83839, -1, 2.11529, 1, 1}));
}

TEST_P(Svm, FarOffsetsNeedNoScaling) {
  const Labeled line = {{{70000}, {70002}}, {-1, 1}};
  EXPECT_THAT(decide(train(line, {.kernel = {linear}}), line.rows),
              Pointwise(DoubleNear(1e-9), {-1, 1}));
  const Labeled bump = {{{1e6}, {1e6 + 1}}, {1, -1}};
  EXPECT_THAT(alpha_of(train(bump, {.kernel = {rbf, std::numbers::ln2}, .c = 10}), 2),
              Each(DoubleNear(2, 1e-5)));
  const Labeled square = {{{1, 70000}, {3, 70000}}, {-1, 1}};
  const SvmResult result = train(square, {.kernel = {polynomial, 1, 2}});
  EXPECT_TRUE(result.pairs[0].used_double);
  EXPECT_THAT(decide(result, square.rows), Pointwise(DoubleNear(1e-4), {-1, 1}));
}

TEST_P(Svm, WithNoFreeVectorTheBiasComesFromTheBounds) {
  const Labeled twins = {{{3}, {3}}, {1, -1}};
  const SvmResult result = train(twins, {.kernel = {rbf, 1}});
  EXPECT_THAT(alpha_of(result, 2), Each(1));
  EXPECT_THAT(decide(result, twins.rows), Each(DoubleNear(0, 1e-9)));
}

TEST_P(Svm, HardMarginOnInseparableDataIsAnError) {
  const Labeled crossed = {{{0, 0}, {1, 1}, {0, 1}, {1, 0}}, {1, 1, -1, -1}};
  const Labeled twins = {{{3}, {3}}, {1, -1}};
  for (const auto& [data, type] : {std::pair(&crossed, linear), {&twins, rbf}}) {
    EXPECT_THAT(
        ([&, data = data, type = type] { train(*data, {.kernel = {type}, .c = kHardMargin}); }),
        refuses<NoAnswer>("no hard margin separates classes 1 and -1"));
  }
  EXPECT_THROW(train(boxes(sized(3000, 30), 2, 2, 1), {.kernel = {linear}, .c = kHardMargin}),
               NoAnswer);
}

TEST_P(Svm, EveryKernelMeetsTheKktConditions) {
  for (const Kernel& kernel : kKernels) {
    SCOPED_TRACE(static_cast<int>(kernel.type));
    const Labeled data = boxes(sized(500, 70), 5, 3, 2);
    const SvmResult result = train(data, {kernel});
    EXPECT_EQ(result.pairs[0].used_double, kernel.type == linear);
    expect_optimal(data, {kernel}, result);
    const Matrix<double> queries = boxes(131, 5, 3, 3).rows;
    expect_plain_decisions(data, result, queries, queries);
  }
}

TEST_P(Svm, SparseRowsGiveTheDenseAnswer) {
  const Labeled data = boxes(sized(300, 40), 150, 2, 4, 0.05);
  const SparseMatrix sparse = sparse_copy(data.rows);
  const Matrix<double> queries = boxes(35, 150, 2, 5, 0.05).rows;
  for (const Kernel& kernel : kKernels) {
    const SvmResult result = train_on({sparse, data.labels}, {kernel});
    EXPECT_TRUE(std::holds_alternative<SparseMatrix>(result.model.support_vectors));
    expect_optimal(data, {kernel}, result);
    expect_plain_decisions(data, result, queries, sparse_copy(queries));
    expect_plain_decisions(data, result, queries, queries);
  }
}

TEST_P(Svm, SparseRowsMayHaveAFarColumnAndUnseenOnes) {
  Labeled data = boxes(40, 100, 2, 6, 0.04);
  data.rows = mapped(data.rows,
                     [](double cell, Index i, Index j) { return j == 7 ? 1.7e9 + i % 3 : cell; });
  const SparseMatrix sparse = sparse_copy(data.rows);
  const SvmResult result = train_on({sparse, data.labels}, {{rbf, 0.3}});
  expect_optimal(data, {}, result);
  const SparseMatrix wider = {
      .columns = 200, .offsets = {0, 2}, .indices = {7, 150}, .values = {1.7e9, 2}};
  const SparseMatrix known = {.columns = 8, .offsets = {0, 1}, .indices = {7}, .values = {1.7e9}};
  const double bias = result.model.biases[0];
  EXPECT_NEAR(decide(result, wider)[0] - bias,
              (decide(result, known)[0] - bias) * std::exp(-0.3 * 4), 1e-5);
}

TEST_P(Svm, APrecomputedKernelGivesTheSameModel) {
  const Labeled data = boxes(70, 4, 3, 7);
  const Matrix<double> queries = boxes(9, 4, 3, 8).rows;
  const Kernel kernel = {rbf, 0.7};
  const Matrix<double> gram = kernel_matrix(context(), kernel, data.rows, data.rows);
  const SvmResult given =
      train_on({gram, data.labels}, {.kernel = {precomputed}, .tolerance = 1e-6});
  const SvmResult direct = train(data, {.kernel = kernel, .tolerance = 1e-6});
  EXPECT_NEAR(given.objective, direct.objective, 1e-8);
  EXPECT_THAT(decide(given, kernel_matrix(context(), kernel, queries, data.rows)),
              Pointwise(DoubleNear(1e-4), decide(direct, queries)));
}

TEST_P(Svm, KernelMatricesMatchTheirDefinitions) {
  // Past a tile on each side, and with sparse rows longer than the device's table.
  for (const auto& [features, fill, rows] : {std::tuple(43, 1.0, 131), {4000, 0.07, 5}}) {
    const Matrix<double> a = boxes(rows, features, 2, 9, fill).rows;
    const Matrix<double> b = boxes(rows + 4, features, 2, 10, fill).rows;
    const SparseMatrix sparse = sparse_copy(b);
    for (Kernel kernel : kKernels) {
      kernel.gamma = 1 / (features * fill);
      const Matrix<double> wide = kernel_matrix(context(), kernel, a, sparse);
      Matrix<float> narrow(b.rows(), a.rows());  // Written through a transposed view.
      kernel_matrix_into(context(), kernel, a, sparse,
                         MatrixView(narrow.view().data, a.rows(), b.rows(), 1, a.rows()));
      for (Index i = 0; i < a.rows(); ++i) {
        for (Index k = 0; k < b.rows(); ++k) {
          const double expected = plain_kernel(kernel, a, i, b, k);
          ASSERT_NEAR(wide(i, k), expected, 1e-13 * (1 + std::abs(expected)));
          ASSERT_NEAR(narrow(k, i), expected, 3e-6 * (1 + std::abs(expected)));
        }
      }
    }
  }
}

TEST_P(Svm, PixelsAndRowsOffTheirGridAreBothRight) {
  const auto to_pixel = [](double cell, Index, Index) {
    return std::round(cell / 1.4 * 255) / 255;
  };
  Labeled data = boxes(sized(300, 40), 41, 2, 11);
  data.rows = mapped(data.rows, to_pixel);
  data.rows(0, 0) = 0;
  data.rows(0, 1) = 1;
  const Matrix<double> smooth = boxes(20, 41, 2, 12).rows;
  for (const Kernel& kernel : {Kernel{rbf, 0.1}, Kernel{polynomial, 0.05, 2, 1}}) {
    const SvmResult result = train(data, {kernel});
    expect_optimal(data, {kernel}, result);
    for (const Matrix<double>& queries : {mapped(smooth, to_pixel), smooth}) {
      expect_plain_decisions(data, result, queries, queries);
    }
  }
}

TEST_P(Svm, DoublesTakeOverWhereFloatsWouldFail) {
  // No one center suits two far groups. The nearer ones get past the first bound, but not the
  // audit.
  for (const double distance : {55.0, 1e8}) {
    Labeled data = boxes(sized(300, 50), 3, 2, 13);
    data.rows =
        mapped(data.rows, [&](double cell, Index i, Index) { return cell + i % 2 * distance; });
    const SvmOptions options = {.kernel = {rbf, 1}, .c = 10};
    const SvmResult result = train(data, options);
    EXPECT_TRUE(result.pairs[0].used_double) << distance;
    expect_optimal(data, options, result);
    expect_plain_decisions(data, result, data.rows, data.rows);
  }
}

TEST_P(Svm, UnscaledFeaturesDoNotStallTheSolver) {
  Labeled data = boxes(sized(400, 40), 4, 2, 19);
  data.rows = mapped(data.rows, [](double cell, Index, Index j) { return cell * std::pow(20, j); });
  const SvmOptions options = {.kernel = {linear},
                              .max_iterations = 2'000'000};  // Pairs alone need more.
  expect_optimal(data, options, train(data, options));
}

TEST_P(Svm, ALinearKernelTakesAColumnOfAnyUsualScale) {
  // Timestamps of a year in seconds and in milliseconds, and plain large columns.
  for (const auto& [count, spread, offset, c] : {std::tuple(sized(300, 40), 3e7, 1.7e9, 1.0),
                                                 {sized(300, 40), 3e10, 1.7e12, 1},
                                                 {sized(300, 40), 3e6, 0, 1},
                                                 {sized(300, 40), 3e5, 0, 100},
                                                 {is_widest() ? 10000 : 600, 3e7, 1.7e9, 1}}) {
    if (on_cuda() && spread != 3e7) continue;  // They all end on the host.
    SCOPED_TRACE(testing::Message() << count << " rows over " << spread);
    Labeled data = boxes(count, 4, 2, 21);
    for (Index i = 0; i < count; ++i) data.rows(i, 0) = data.rows(i, 0) * spread + offset;
    expect_precisely_optimal(data, data.rows, {.kernel = {linear}, .c = c});
  }
}

TEST_P(Svm, ACubicKernelTakesFarOffsets) {
  const Labeled line = {{{1, 1e9}, {3, 1e9}, {2, 1e9}}, {-1, 1, 1}};
  EXPECT_THAT(decide(train(line, {{polynomial, 1, 3}}), line.rows),
              Pointwise(DoubleNear(1e-3), {-1, 3, 1}));
  for (const double offset : {100, 1000}) {
    if (on_cuda() && offset > 100) break;
    Labeled data = boxes(sized(150, 30), 3, 2, 22);
    data.rows = mapped(data.rows, [&](double cell, Index, Index) { return 3 * cell + offset; });
    expect_precisely_optimal(data, data.rows, {.kernel = {polynomial}});
  }
}

TEST_P(Svm, SparseRowsTakeALargeColumn) {
  Labeled data = boxes(sized(80, 30), 60, 2, 23, 0.04);
  for (Index i = 0; i < data.rows.rows(); ++i) data.rows(i, 9) = 1e8 * std::sin(i);
  expect_precisely_optimal(data, sparse_copy(data.rows), {.kernel = {linear}});
  for (Index i = 0; i < data.rows.rows(); ++i) data.rows(i, 9) /= 1e4;
  expect_precisely_optimal(data, sparse_copy(data.rows), {.kernel = {polynomial, 1, 2, 1}});
}

TEST_P(Svm, AHardMarginMayBeFarNarrowerThanANoiseColumn) {
  // Each value of the noise comes with both classes, so it gets no weight.
  Labeled data = {Matrix<double>(40, 2), Numbers(40)};
  for (Index i = 0; i < 40; ++i) {
    data.labels[i] = i % 2 == 0 ? 1 : -1;
    data.rows(i, 0) = 1e7 * std::sin(i - i % 2);
    data.rows(i, 1) = data.labels[i] * (i < 20 ? 0.25 : 1);
  }
  const SvmResult result = train(data, {.kernel = {linear}, .c = kHardMargin});
  EXPECT_THAT(result.w.cells(), ElementsAre(DoubleNear(0, 1e-10), DoubleNear(4, 4e-3)));
  EXPECT_NEAR(result.pairs[0].margin, 0.5, 1e-3);
}

TEST_P(Svm, AHardMarginFarFromTheOriginPredictsAsItWasTrained) {
  for (int seed = 0; seed < (on_cuda() ? 1 : 6); ++seed) {
    Labeled data = boxes(30, 3, 2, seed);
    for (Index i = 0; i < 30; ++i) {
      data.labels[i] = data.rows(i, 2) > 0.5 ? 1 : -1;
      data.rows(i, 0) = 1e6 + 0.01 * data.rows(i, 0);
      data.rows(i, 1) = 1e9 + 10 * data.rows(i, 1);
      data.rows(i, 2) *= 0.01;
    }
    const SvmOptions options = {.kernel = {linear}, .c = kHardMargin};
    const SvmResult result = train(data, options);
    expect_margins(data, options, result, decide(result, data.rows));
  }
}

TEST_P(Svm, AHardMarginOnAFlatKernelEndsInAnError) {
  const Labeled data = {{{1.000953087425723, -1.1652412913328285, 999999989.9151108},
                         {-0.31001725939984714, -1.1461279828150073, 999999991.0998551},
                         {-0.25797915744797734, 0.06518534385048458, 1000000012.234034},
                         {2.1641938317950977, 1.3928882803468685, 1000000002.7562516},
                         {-0.32183528063421973, 0.558883827483456, 999999980.7871888},
                         {-0.1631058516954298, 0.05520166884811624, 999999997.6785247}},
                        {1, -1, 1, 1, -1, -1}};
  const SvmOptions options = {
      .kernel = {rbf, 1.5e-18}, .c = kHardMargin, .max_iterations = 100'000};
  EXPECT_THAT([&] { train(data, options); }, refuses<NoAnswer>("no hard margin"));
}

TEST_P(Svm, AFarColumnDoesNotFlattenTheDefaultKernel) {
  const auto gamma_at = [&](double x) {
    const Labeled data = {{{x - 1, -3}, {x + 1, -3}, {x - 1, 3}, {x + 1, 3}}, {1, -1, -1, 1}};
    return train(data, {}).model.kernel.gamma.value();
  };
  EXPECT_DOUBLE_EQ(gamma_at(4), 1.0 / 18);  // As in scikit-learn.
  for (const double x : {0.0, 2024.0, 1.7e12}) EXPECT_DOUBLE_EQ(gamma_at(x), 0.1) << x;
}

TEST_P(Svm, ExtendedPrecisionMakesDoWithASmallBudget) {
  if (on_cuda() || !is_widest()) return;
  Labeled data = boxes(1000, 4, 2, 25);
  for (Index i = 0; i < 1000; ++i) data.rows(i, 0) *= 3e7;
  const SvmOptions options = {.kernel = {linear}};
  const SvmResult result =
      svm_train(context({.memory_budget = 400'000}), {data.rows, data.labels}, options);
  expect_margins(data, options, result, precise_decisions(data, result));
}

TEST_P(Svm, NewtonStepsKeepEveryDualOfABatchRight) {
  const Labeled data = boxes(sized(240, 48), 2, 3, 24);
  const SvmOptions options = {.kernel = {rbf, 1}, .c = 1e5, .max_iterations = 1'000'000};
  expect_optimal(data, options, train(data, options));
}

TEST_P(Svm, WideRowsOffAnyGridAreRightAfterADraft) {
  if (!is_widest()) GTEST_SKIP() << "the other targets have no draft, or the same one";
  // Few support vectors; a large C, which magnifies the draft's error; and too many to screen.
  for (const auto& [signal, c] : {std::pair(1.0, 1.0), {1, 30}, {0.1, 1}}) {
    Labeled data = boxes(3100, 301, 2, 25);
    RandomStream random(26, 0);
    for (Index i = 0; i < 3100; ++i) {
      const double shift = (random.uniform() - 1.1 * signal * data.labels[i]) / 2;
      for (Index j = 0; j < 301; ++j)
        data.rows(i, j) += (j % 2 == data.labels[i] ? -0.4 : 0) + shift;
    }
    const SvmOptions options = {.kernel = {rbf, 0.002}, .c = c};
    const SvmResult result = train(data, options);
    EXPECT_FALSE(result.pairs[0].used_double);
    const SvmPrediction exact = svm_predict(context(), result.model, data.rows, {.tolerance = 0});
    expect_margins(data, options, result, exact.decisions.cells());
  }
}

TEST_P(Svm, TheRoundingEstimateCoversTruncatedSums) {
  if (!on_cuda()) GTEST_SKIP() << "only tensor cores truncate";
  const Matrix<double> rows = boxes(2, 4096, 2, 27).rows;
  double exact = 0;
  float cut = 0;
  for (Index first = 0; first < rows.columns(); first += 16) {
    double terms = 0;
    for (Index j = first; j < first + 16; ++j) terms += rows(0, j) * rows(0, j);
    exact += terms;
    const auto nearest = static_cast<float>(cut + terms);
    cut = nearest > cut + terms ? std::nextafter(nearest, 0.0F) : nearest;
  }
  const svm::Frame frame(context(), {polynomial, 1, 1}, rows);
  EXPECT_GT(exact - cut, frame.rounding(svm::Encoding::floats, Backend::cpu, exact));
  EXPECT_LT(exact - cut, frame.rounding(svm::Encoding::floats, Backend::cuda, exact));
}

TEST_P(Svm, LargeCoefficientsStillPredictWithinTheTolerance) {
  const Labeled data = boxes(30, 5, 2, 30);
  const Matrix<double> queries = boxes(400, 5, 2, 31).rows;
  SvmResult result = train(data, {{rbf, 0.5}});
  for (int round = 0; round < 6; ++round) {  // From where floats do, to where none will.
    result.model.coefficients =
        mapped(result.model.coefficients, [](double cell, Index, Index) { return 8 * cell; });
    for (double& alpha : result.pairs[0].alpha) alpha *= 8;
    expect_plain_decisions(data, result, queries, queries);
  }
}

TEST_P(Svm, RowsArePredictedWhereTheyLie) {
  const Labeled data = boxes(12, 37, 3, 28);
  Matrix<double> queries = mapped(boxes(200, 37, 3, 29).rows, [](double cell, Index, Index) {
    return std::round(cell * 512) / 512;
  });
  const Buffer<double> cells(context(), memory(), 200 * 37);
  const MatrixView<double> rows(cells.data(), 200, 37, 1, 200, memory());
  const Buffer<float> narrow(context(), memory(), 200 * 37);
  const MatrixView<float> floats(narrow.data(), 200, 37, memory());
  const std::vector<float> narrowed(queries.cells().begin(), queries.cells().end());
  copy(context(), MatrixView(narrowed.data(), 200, 37), floats);
  for (const Kernel& kernel : kKernels) {
    const SvmResult result = train(data, {kernel});
    copy(context(), queries, rows);
    expect_plain_decisions(data, result, queries, floats);
    EXPECT_THAT(svm_predict(context(), result.model, rows, {.tolerance = 0}).decisions.cells(),
                Pointwise(DoubleNear(1e-3), decide(result, floats)));
    if (on_cuda() && kernel.type == linear) {  // A copy of the rows would not fit this budget.
      EXPECT_NO_THROW(
          std::ignore = svm_predict(context({.memory_budget = 200 * 37 * 7}), result.model, rows));
    }
    Matrix<double> holed = queries;
    holed(150, 3) = HUGE_VAL;
    copy(context(), holed, rows);
    EXPECT_THAT([&] { decide(result, rows); }, refuses<InvalidInput>("row 150, column 3"));
  }
}

TEST_P(Svm, AToleranceBeyondAllPrecisionIsAnError) {
  const Labeled data = {{{-1e16}, {1e16}, {-1e16}, {1e16}, {3e15}}, {1, 1, -1, -1, 1}};
  EXPECT_THAT([&] { train(data, {{linear}}); }, refuses<NoAnswer>("out of reach", "32 digits"));
  EXPECT_THROW(train(boxes(sized(2000, 10), 3, 2, 20), {.tolerance = 1e-16}), NoAnswer);
}

TEST_P(Svm, ASmallCacheChangesNothingButTheTime) {
  for (const int classes : {2, 3}) {
    const Labeled data = boxes(sized(1300, 900), sized(70, 3), classes, 14);
    const SvmOptions options = {.kernel = {rbf, 3.0 / data.rows.columns()}};
    const Context tight = context({.memory_budget = 3300 * data.labels.size()});  // Some 400 rows.
    const SvmResult result = svm_train(tight, {data.rows, data.labels}, options);
    expect_optimal(data, options, result);
    EXPECT_NEAR(result.objective / train(data, options).objective, 1, 1e-5);
  }
}

TEST_P(Svm, ThreadsChangeNoBit) {
  if (on_cuda()) GTEST_SKIP() << "a device has no thread count";
  for (const int classes : {2, 5}) {  // Threads share one dual, or take a dual each.
    const Labeled data = boxes(9000 / classes, 6, classes, 15);
    const SvmResult alone = svm_train(context({.threads = 1}), {data.rows, data.labels});
    const SvmResult shared = svm_train(context({.threads = 3}), {data.rows, data.labels});
    EXPECT_TRUE(alone.model.coefficients == shared.model.coefficients);
    EXPECT_EQ(alone.model.biases, shared.model.biases);
    if (classes == 2 && is_widest()) expect_optimal(data, {}, shared);
  }
}

TEST_P(Svm, AWeightIsAsManyCopiesOfTheRow) {
  const Labeled data = boxes(30, 3, 2, 16);
  Numbers weights;
  Numbers cells;
  Numbers labels;
  for (Index i = 0; i < 30; ++i) {
    weights.push_back(static_cast<double>((i + 1) % 3));
    for (int copy = 0; copy < weights[i] * (data.labels[i] == 1 ? 2 : 1); ++copy) {
      cells.insert(cells.end(), &data.rows(i, 0), &data.rows(i, 0) + 3);
      labels.push_back(data.labels[i]);
    }
  }
  const SvmResult weighted =
      train_on({data.rows, data.labels, weights}, {{rbf, 1}, 1, {{1, 2}}, 1e-6});
  const SvmResult copied =
      train_on({Matrix(std::ssize(labels), 3, cells), labels}, {{rbf, 1}, 1, {}, 1e-6});
  EXPECT_NEAR(weighted.objective, copied.objective, 1e-8);
  EXPECT_NEAR(weighted.model.biases[0], copied.model.biases[0], 1e-4);
}

TEST_P(Svm, APreparedModelWritesToTheBackendsMemory) {
  const Labeled data = boxes(45, 3, 3, 17);
  const SvmResult result = train(data);
  const SvmPrediction expected = svm_predict(context(), result.model, data.rows);
  const Buffer<double> cells(context(), memory(), 45 * 4);
  const MatrixView<double> rows(cells.data(), 45, 3, 4, 1, memory());
  const VectorView<double> labels(cells.data() + 3, 45, 4, memory());
  copy(context(), data.rows, rows);
  EXPECT_EQ(train_on({rows, data.labels}).objective, result.objective);
  PreparedSvm prepared(context(), result.model);
  for (const Index count : {45, 1, 0}) {
    EXPECT_EQ(svm_predict_into(context(), prepared, rows.slice(0, count), labels.slice(0, count))
                  .rows_done,
              count);
  }
  EXPECT_EQ(to_vector(context(), labels), expected.labels);
}

TEST_P(Svm, LimitsAreFlagged) {
  const Labeled data = boxes(sized(5000, 600), 3, 2, 18);
  const SvmResult capped = train(data, {.max_iterations = 1});
  EXPECT_EQ(capped.stopped, StopReason::iteration_limit);
  EXPECT_GT(capped.gap, 1e-3);
  std::stop_source source;
  const Context stopping = context(
      {.progress = [&](const Progress&) { source.request_stop(); }, .stop = source.get_token()});
  EXPECT_EQ(svm_train(stopping, {data.rows, data.labels}).stopped, StopReason::cancelled);
  const SvmPrediction unfinished = svm_predict(stopping, capped.model, data.rows);
  EXPECT_EQ(unfinished.stopped, StopReason::cancelled);
  EXPECT_TRUE(std::isnan(unfinished.labels.back()));
  const SvmResult empty = svm_train(stopping, {data.rows, data.labels});
  EXPECT_THAT(decide(empty, data.rows), Each(0));
}

TEST_P(Svm, BadInputIsNamed) {
  const auto rejects = [&](const SvmInput& input, const SvmOptions& options, const char* cause) {
    EXPECT_THAT([&] { train_on(input, options); }, refuses<InvalidInput>(cause));
  };
  Matrix<double> holed = six.rows;
  holed(4, 1) = std::nan("");
  const Numbers same(6, 1);
  const Numbers two = {0, 1};
  const SparseMatrix unsorted = {
      .columns = 3, .offsets = {0, 0, 2}, .indices = {2, 1}, .values = {1, 1}};
  rejects({holed, six.labels}, {}, "row 4, column 1 is nan");
  rejects({six.rows, same}, {}, "two classes");
  rejects({six.rows, two}, {}, "labels must have 6 entries");
  rejects({six.rows, six.labels, six.labels}, {}, "the weight of row 0");
  rejects({six.rows, six.labels}, {.c = 0}, "C must be above 0");
  rejects({six.rows, six.labels}, {.kernel = {rbf, -1}}, "gamma");
  rejects({six.rows, six.labels}, {.class_weights = {{7, 1}}}, "class 7");
  rejects({six.rows, six.labels}, {.kernel = {precomputed}}, "square");
  rejects({Matrix<double>{{1, 0.5}, {0, 1}}, two}, {.kernel = {precomputed}}, "symmetric");
  rejects({unsorted, two}, {}, "row 1 of the rows has the column 1");
  for (const KernelType type : {linear, rbf}) {
    const SvmResult result = train(six, {{type}});
    EXPECT_THAT([&] { decide(result, holed); }, refuses<InvalidInput>("row 4, column 1"));
    EXPECT_THAT([&] { decide(result, Matrix<double>(1, 3)); }, refuses<InvalidInput>("3 columns"));
  }
}

class SvmReference : public Svm {
 protected:
  void SetUp() override {
    Svm::SetUp();
    RECKON_SKIP_UNLESS_PRESENT(public_data("learn/expected.json"));
    expected = nlohmann::json::parse(std::ifstream(public_data("learn/expected.json")));
  }

  // Every third row is for testing, if the case is split.
  static Labeled load(const nlohmann::json& fit, bool for_testing) {
    const bool split = fit.value("split", false);
    const std::string name = fit[for_testing && !split ? "test" : "train"];
    const io::Table table =
        io::read_table(Context(), public_data("learn") / name,
                       {.label = split ? "-1" : "", .least_columns = name[0] == 'a' ? 123 : 0});
    Numbers cells;
    Numbers labels;
    for (Index i = 0; i < table.row_count; ++i) {
      if (split && (i % 3 == 2) != for_testing) continue;
      table.samples().for_each_cell(i, [&](Index, double cell) { cells.push_back(cell); });
      labels.push_back(table.labels[i]);
    }
    return {Matrix(std::ssize(labels), table.column_count, cells), labels};
  }

  static SvmOptions parse_options(const std::string& text) {
    SvmOptions options;
    std::istringstream words(text);
    std::string flag;
    for (double value = 0; words >> flag >> value;) {
      if (flag == "-t") options.kernel.type = static_cast<KernelType>(value);
      if (flag == "-c") options.c = value;
      if (flag == "-g") options.kernel.gamma = value;
      if (flag == "-d") options.kernel.degree = static_cast<int>(value);
      if (flag == "-r") options.kernel.coef0 = value;
      if (flag == "-w1") options.class_weights[1] = value;
    }
    return options;
  }

  nlohmann::json expected;
};

TEST_P(SvmReference, FitsMatchLibsvm) {
  for (const nlohmann::json& fit : expected["svm"]) {
    SCOPED_TRACE(fit["train"].dump() + fit["options"].dump());
    const Labeled data = load(fit, false);
    const Labeled held_out = load(fit, true);
    SvmOptions options = parse_options(fit["options"]);
    const double objective = fit["default_tolerance"]["objective_sum"];
    EXPECT_NEAR(train(data, options).objective / objective, 1, 1e-5);

    options.tolerance = 1e-6;
    const SvmResult result = train(data, options);
    EXPECT_EQ(result.model.classes, fit["labels"].get<Numbers>());
    for (std::size_t p = 0; p < result.pairs.size(); ++p) {
      EXPECT_NEAR(result.pairs[p].objective / fit["objective"][p].get<double>(), 1, 1e-5);
      EXPECT_NEAR(result.model.biases[p], -fit["rho"][p].get<double>(), 1e-3);
    }
    if (fit["train"] != "a1a.svm") {  // Its repeated rows can share their alpha in any way.
      EXPECT_EQ(result.model.support_counts,
                fit["support_vectors_per_class"].get<std::vector<Index>>());
    }
    const SvmPrediction prediction = svm_predict(context(), result.model, held_out.rows);
    int correct = 0;
    for (Index i = 0; i < held_out.rows.rows(); ++i)
      correct += prediction.labels[i] == held_out.labels[i];
    EXPECT_EQ(correct, fit["correct"]);
    const Numbers decisions = fit.value("decision_values", Numbers());
    for (Index i = 0; i < std::ssize(decisions); ++i)
      EXPECT_NEAR(prediction.decisions(i, 0), decisions[i], 1e-3);
  }
}

TEST_P(SvmReference, SmallCasesHaveTheirKnownAnswers) {
  for (const nlohmann::json& known : expected["cases"]["svm"]) {
    SCOPED_TRACE(known["name"].dump());
    Numbers cells;
    for (const Numbers point : known["points"])
      cells.insert(cells.end(), point.begin(), point.end());
    const Numbers labels = known["labels"];
    const Numbers weights = known.value("weights", Numbers());
    const Matrix<double> rows(std::ssize(labels), std::ssize(known["points"][0]), cells);
    const KernelType type = known["kernel"] == "rbf"    ? rbf
                            : known["kernel"] == "poly" ? polynomial
                                                        : linear;
    const SvmResult result =
        train_on({rows, labels, weights},
                 {{type, known.value("gamma", 1.0), known.value("degree", 3)}, known["c"]});
    const double objective = known["objective"];
    EXPECT_NEAR(result.objective / objective, 1, 1e-5);
    EXPECT_THAT(alpha_of(result, rows.rows()),
                Pointwise(DoubleNear(-1e-5 * objective), known["alpha"].get<Numbers>()));
    EXPECT_THAT(decide(result, rows),
                Pointwise(DoubleNear(1e-4), known["decision_values"].get<Numbers>()));
  }
}

RECKON_ON_EVERY_BACKEND(Svm);
RECKON_ON_EVERY_BACKEND(SvmReference);

}  // namespace
}  // namespace reckon::test
