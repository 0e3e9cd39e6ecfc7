#include <numeric>

#include "reckon/io.hpp"
#include "tests/bayes/networks.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/data.hpp"

namespace reckon::test {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;

auto near(const std::vector<double>& expected) { return Pointwise(DoubleNear(1e-11), expected); }

constexpr std::array kMethods = {InferenceMethod::enumeration, InferenceMethod::elimination};

// With a context that asks for CUDA, these check that exact inference stays on the CPU.
using Exact = BackendTest;

TEST_P(Exact, TheBurglary) {
  const BayesNet net = io::read_network(context(), dataset("burglary.bif"));
  const Evidence calls = net.observe({{"JohnCalls", "yes"}, {"MaryCalls", "yes"}});
  for (const InferenceMethod method : kMethods) {
    const InferenceResult result = infer(context(), net, {{net.find("Burglary")}, calls}, {method});
    EXPECT_NEAR(result.posteriors.at(0).probabilities[0], 0.28417184, 1e-8);
    EXPECT_NEAR(std::exp(*result.log_evidence), 0.00208410, 1e-8);
    EXPECT_EQ(result.report.backend, Backend::cpu);
  }
  EXPECT_NEAR(net.joint_probability({{0, 0}, {1, 1}, {2, 0}, {3, 0}, {4, 1}}), 0.0002532924, 1e-15);
}

TEST_P(Exact, RainMakesUsLate) {
  const BayesNet net = io::read_network(context(), dataset("traffic.bif"));
  const InferenceResult result = infer(context(), net, {});
  EXPECT_EQ(result.method, InferenceMethod::elimination);
  EXPECT_THAT(result.posteriors.at(1).probabilities, near({0.17, 0.83}));
  EXPECT_THAT(result.posteriors.at(2).probabilities, near({0.134, 0.866}));
}

TEST_P(Exact, EveryQueryMatchesBruteForce) {
  for (int seed = 0; seed < 16; ++seed) {
    const auto [net, query] =
        random_problem({7, 2 + seed % 3, 4, 7, seed % 2 * 0.4}, seed % 4, seed);
    const Truth truth = brute_force(net, query.evidence);
    const std::vector<int> order = seed < 8 ? std::vector<int>() : std::vector{3, 0, 5};
    for (const InferenceMethod method : kMethods) {
      for (const std::vector<int>& targets : {std::vector<int>(), std::vector{seed % 7}}) {
        const InferenceResult result =
            infer(context(), net, {targets, query.evidence}, {method, order});
        EXPECT_NEAR(*result.log_evidence, std::log(truth.evidence), 1e-11);
        EXPECT_EQ(result.posteriors.size(), targets.empty() ? 7 - query.evidence.size() : 1);
        for (const Posterior& each : result.posteriors) {
          EXPECT_THAT(each.probabilities, near(truth.posteriors[each.variable])) << seed;
        }
      }
    }

    const int across = net.variable(1).size();
    std::vector<double> joint(net.variable(5).size() * across);
    for_each_state(net, query.evidence, [&](const std::vector<int>& states, double probability) {
      joint[states[5] * across + states[1]] += probability / truth.evidence;
    });
    const JointResult both = joint_posterior(context(), net, {5, 1}, query.evidence, order);
    EXPECT_THAT(both.posterior.values(), near(joint)) << seed;
    EXPECT_NEAR(both.log_evidence, std::log(truth.evidence), 1e-11);

    const Explanation best = most_probable_explanation(context(), net, query.evidence, order);
    Evidence states = query.evidence;
    for (int v = 0; v < net.size(); ++v) states.push_back({v, best.states[v]});
    EXPECT_NEAR(best.log_probability, std::log(truth.best), 1e-11);
    EXPECT_NEAR(net.log_joint_probability(states), std::log(truth.best), 1e-11);
  }
}

// Elimination treats such variables as observed. The weight of a certain row must still count.
TEST_P(Exact, StatesThatTheEvidenceMakesCertain) {
  const BayesNet net = BayesNetBuilder("", RowSums::as_written)
                           .add(boolean("A"), {}, {0.4, 0.6})
                           .add({"B", {"x", "y", "z"}}, {"A"}, {0, 0.5, 0, 0.2, 0.3, 0.5})
                           .add(boolean("C"), {"B"}, {0.5, 0.5, 0, 1, 1, 0})
                           .add(boolean("D"), {}, {0.1, 0.9})
                           .add(boolean("E"), {"C", "D"}, {1, 0, 0.5, 0.5, 0.7, 0.3, 0.2, 0.8})
                           .build();
  const Evidence evidence = net.observe({{"A", "t"}, {"E", "t"}});
  const Truth truth = brute_force(net, evidence);
  const InferenceResult result = infer(context(), net, {.evidence = evidence}, {.order = {2, 1}});
  EXPECT_NEAR(*result.log_evidence, std::log(truth.evidence), 1e-12);
  ASSERT_EQ(result.posteriors.size(), 3);
  for (const Posterior& each : result.posteriors) {
    EXPECT_THAT(each.probabilities, near(truth.posteriors[each.variable]));
  }
  const Query clash = {{3}, net.observe({{"A", "t"}, {"C", "t"}})};
  EXPECT_THAT([&] { (void)infer(context(), net, clash); },
              refuses<NoAnswer>("gives A=t, C=t a probability of 0"));
}

// Tables this large are cut into blocks, shared between threads, and reuse each other's memory.
TEST_P(Exact, LargeTablesGiveTheSameAnswersByAnyRoute) {
  const auto [net, query] = random_problem({44, 5, 4, 15}, 3, 1);
  const InferenceResult all = infer(context({.threads = 3}), net, query);
  const InferenceResult alone = infer(context({.threads = 1}), net, query);
  for (std::size_t i = 0; i < all.posteriors.size(); i += 10) {
    const Posterior& each = all.posteriors[i];
    EXPECT_EQ(each.probabilities, alone.posteriors[i].probabilities);
    const JointResult joint = joint_posterior(context(), net, {each.variable}, query.evidence);
    EXPECT_THAT(each.probabilities, near(joint.posterior.values()));
    EXPECT_NEAR(*all.log_evidence, joint.log_evidence, 1e-11);
  }
}

TEST_P(Exact, ImpossibleEvidenceIsRefusedWhateverIsAsked) {
  const BayesNet net = asia();
  const Evidence evidence = net.observe({{"either", "t"}, {"lung", "f"}, {"tub", "f"}});
  const auto impossible = refuses<NoAnswer>("impossible evidence");
  for (const InferenceMethod method : kMethods) {
    EXPECT_THAT(([&] { (void)infer(context(), net, {{net.find("xray")}, evidence}, {method}); }),
                impossible);
  }
  EXPECT_THAT([&] { (void)joint_posterior(context(), net, {}, evidence); }, impossible);
  EXPECT_THAT([&] { (void)most_probable_explanation(context(), net, evidence); }, impossible);
}

// With 8,000 children, the two states are 10^700 apart halfway through the product.
TEST_P(Exact, NothingUnderflows) {
  for (const int children : {2000, 8000}) {
    const auto [net, query] = balanced_children(children);
    for (const InferenceMethod method : kMethods) {
      const InferenceResult result = infer(context(), net, query, {method});
      EXPECT_THAT(result.posteriors.at(0).probabilities, Pointwise(DoubleNear(1e-8), {0.3, 0.7}));
      EXPECT_NEAR(*result.log_evidence, 0.5 * children * std::log(0.24), 1e-7);
    }
    Matrix<std::int32_t> cases(3, net.size());
    for (const Observation& each : query.evidence) cases(1, each.variable) = each.state;
    cases(1, 0) = kUnobserved;
    const BatchResult batch = infer_batch(context(), InferencePlan(context(), net, {{0}}), cases);
    EXPECT_NEAR(batch.posteriors(1, 0), 0.3, 1e-8);
    EXPECT_NEAR(batch.log_evidence[2], std::log(0.3) + children * std::log(0.6), 1e-7);
  }
}

TEST_P(Exact, ABatchMatchesSingleQueries) {
  const BayesNet net = generate(context(), datasets::RandomNetwork{25, 4, 3, 8, 0.2}, 5);
  const InferencePlan plan(context(), net, {.observed = {4, 20}});
  Matrix<std::int32_t> cases(27, net.size(), std::vector(27 * net.size(), kUnobserved));
  std::vector<Evidence> evidence;
  for (int row = 0; row < cases.rows(); ++row) {
    evidence.push_back(datasets::random_evidence(net, net.size(), row));
    std::erase_if(evidence[row], [&](const Observation& each) {
      return each.variable != 4 && each.variable != 20 && (each.variable + row) % 3 != 0;
    });
    for (const Observation& each : evidence[row]) cases(row, each.variable) = each.state;
  }
  const BatchResult batch = infer_batch(context({.threads = 3}), plan, cases);
  std::vector<int> all(net.size());
  std::ranges::iota(all, 0);
  for (int row = 0; row < cases.rows(); ++row) {
    const InferenceResult single = infer(context(), net, {all, evidence[row]});
    EXPECT_NEAR(batch.log_evidence[row], *single.log_evidence, 1e-11);
    for (const Posterior& each : single.posteriors) {
      const double* first = &batch.posteriors(row, plan.column(each.variable));
      EXPECT_THAT(std::vector(first, first + each.probabilities.size()), near(each.probabilities));
    }
  }
  cases(9, 20) = kUnobserved;
  EXPECT_THAT([&] { (void)infer_batch(context(), plan, cases); },
              refuses<InvalidInput>("case 9", "'v20'", "needs it observed"));
}

TEST_P(Exact, AnImpossibleCaseSpoilsOnlyItsRow) {
  const BayesNet net = asia();
  const Matrix<std::int32_t> cases = {{-1, 1, -1, 1, -1, 0, -1, -1},
                                      {-1, -1, -1, -1, -1, -1, 0, 0}};
  const BatchResult batch = infer_batch(context(), InferencePlan(context(), net, {{5}}), cases);
  EXPECT_EQ(batch.impossible, 1);
  EXPECT_EQ(batch.log_evidence[0], -HUGE_VAL);
  EXPECT_TRUE(std::isnan(batch.posteriors(0, 0)));
  EXPECT_NEAR(batch.posteriors(1, 0), 0.7287, 5e-5);
}

RECKON_ON_EVERY_BACKEND(Exact);

TEST(ExactLimits, AHugeJointIsRefusedWithItsSize) {
  BayesNetBuilder builder;
  std::vector<int> all;
  for (int v = 0; v < 20; ++v) {
    builder.add({std::to_string(v), {"a", "b", "c", "d", "e"}}, {}, std::vector(5, 0.2));
    all.push_back(v);
  }
  const BayesNet net = builder.build();
  EXPECT_THAT([&] { (void)joint_posterior(Context(), net, all); },
              refuses<OutOfMemory>("9.53674316e+13 cells"));
  EXPECT_THAT([&] { (void)infer(Context(), net, {}, {InferenceMethod::enumeration}); },
              refuses<NoAnswer>("9.53674316e+13 states"));
}

TEST(ExactLimits, AutomaticSamplesWhenThePlanDoesNotFit) {
  const auto [net, query] = random_problem({70, 3, 4, 22}, 6, 2);
  const InferenceResult exact = infer(Context(), net, query);
  ASSERT_EQ(exact.method, InferenceMethod::elimination);
  const Context small({.backend = Backend::cpu, .memory_budget = 400 << 10});
  EXPECT_THAT(([&, &net = net, &query = query] {
                (void)infer(small, net, query, {InferenceMethod::elimination});
              }),
              refuses<OutOfMemory>("exact inference needs"));
  const InferenceResult sampled = infer(small, net, query, {.samples = 100'000});
  EXPECT_EQ(sampled.method, InferenceMethod::weighting);
  for (std::size_t i = 0; i < exact.posteriors.size(); ++i) {
    EXPECT_NEAR(sampled.posteriors[i].probabilities[0], exact.posteriors[i].probabilities[0],
                5 * sampled.posteriors[i].standard_errors[0]);
  }
}

TEST(ExactLimits, ALongChainNeedsNoRecursion) {
  const auto [net, query] = random_problem({50'000, 2, 1, 1}, 5'000, 0);
  const InferenceResult result = infer(Context(), net, query);
  EXPECT_LT(*result.log_evidence, -1000);
  EXPECT_NEAR(*result.log_evidence,
              joint_posterior(Context(), net, {}, query.evidence).log_evidence, 1e-7);
  EXPECT_FALSE(net.d_separated({0}, {net.size() - 1}));
}

TEST(ExactLimits, AStoppedCallIsFlaggedAndEmpty) {
  const auto [net, query] = random_problem({70, 3, 4, 22}, 6, 2);
  const InferenceResult result = infer(Context({.time_limit = 0}), net, query);
  EXPECT_EQ(result.stopped, StopReason::time_limit);
  EXPECT_TRUE(result.posteriors.empty());
}

}  // namespace
}  // namespace reckon::test
