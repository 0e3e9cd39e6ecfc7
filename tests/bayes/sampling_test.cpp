#include <map>
#include <numeric>

#include "host/bayes/guide.hpp"
#include "kernels/sampling/thread_lanes.hpp"
#include "tests/bayes/networks.hpp"
#include "tests/support/backends.hpp"

namespace reckon::test {
namespace {

using enum InferenceMethod;

class Sampling : public BackendTest {
 protected:
  InferenceResult sample(const Problem& problem, InferenceMethod method, Index samples = 20'000,
                         std::uint64_t seed = 0) const {
    InferenceResult result = infer(context(), problem.net, problem.query,
                                   {.method = method, .samples = samples, .seed = seed});
    EXPECT_EQ(result.report.backend, GetParam().backend);
    return result;
  }

  static void expect_within_errors(const Problem& problem, const InferenceResult& sampled) {
    const InferenceResult exact = infer(context(), problem.net, problem.query, {elimination});
    ASSERT_EQ(sampled.posteriors.size(), exact.posteriors.size());
    for (std::size_t i = 0; i < exact.posteriors.size(); ++i) {
      const Posterior& each = sampled.posteriors[i];
      for (std::size_t state = 0; state < each.probabilities.size(); ++state) {
        ASSERT_NEAR(each.probabilities[state], exact.posteriors[i].probabilities[state],
                    5 * each.standard_errors[state])
            << to_string(sampled.method) << ", variable " << each.variable;
        ASSERT_LT(each.standard_errors[state], 0.05);
      }
    }
    if (sampled.log_evidence) {
      EXPECT_NEAR(*sampled.log_evidence, *exact.log_evidence, 5 * sampled.log_evidence_error);
    }
  }

  auto attempt(const Problem& problem, InferenceMethod method) const {
    return [=, this] { sample(problem, method); };
  }
};

Variable numbered(std::string name, int states) {
  Variable variable = {std::move(name), Names(states)};
  for (int i = 0; i < states; ++i) variable.states[i] = std::to_string(i);
  return variable;
}

Problem chest_pain() {
  const BayesNet net = asia();
  return {net, {.evidence = net.observe({{"xray", "t"}, {"dysp", "t"}})}};
}

TEST_P(Sampling, EveryMethodAgreesWithElimination) {
  // Up to 9 states and tables past 256 entries take every path of the draws and the lookups.
  for (const Problem& problem :
       {random_problem({14, 9, 3, 5}, 2, 1), random_problem({40, 3, 3, 6, 0.4}, 3, 2)}) {
    for (const InferenceMethod method : {rejection, weighting, gibbs}) {
      expect_within_errors(problem, sample(problem, method, method == rejection ? 60'001 : 10'001));
    }
  }
}

TEST_P(Sampling, SingleUpdatesAloneAreRightWithoutZeros) {
  const Problem problem = random_problem({30, 7, 3, 8}, 12, 3);
  const InferenceResult result = infer(context(), problem.net, problem.query,
                                       {.method = gibbs, .samples = 30'000, .jump_every = 0});
  expect_within_errors(problem, result);
  EXPECT_GT(result.updates, 18 * result.samples);
  EXPECT_LT(result.r_hat, 1.05);
}

// The guide is too small to hold this network, so the jumps are weighed by the errors of its cuts.
TEST_P(Sampling, JumpsToAGuideWithCutsKeepThePosterior) {
  const Problem problem = random_problem({50, 3, 4, 16, 0.15}, 14, 1);
  const Context cpu({.backend = Backend::cpu});
  const reckon::Run run(cpu);
  const bayes::Question question(problem.net, problem.query);
  const bayes::Guide guide = make_guide(run, question, 1024, 0);
  ASSERT_GT(guide.builder.program.weight.size(), 0);
  double sum = 0;
  double squares = 0;
  const double log_evidence = *infer(cpu, problem.net, problem.query).log_evidence;
  const auto pilot = sampling::audit(context(), guide.builder.program, 1, 30'000);
  for (const sampling::Audited& each : pilot) {
    const double ratio = std::exp2(each.weight) * std::exp(guide.log_constant - log_evidence);
    sum += ratio;
    squares += ratio * ratio;
  }
  EXPECT_LT(std::sqrt(squares), 0.03 * sum);
  EXPECT_NEAR(sum, pilot.size(), 5 * std::sqrt(squares));

  expect_within_errors(problem, infer(context({.memory_budget = 256 << 10}), problem.net,
                                      problem.query, {.method = gibbs, .samples = 1}));
}

TEST_P(Sampling, StandardErrorsAreNeitherTooSmallNorTooLarge) {
  const Problem problem = chest_pain();
  const Truth truth = brute_force(problem.net, problem.query.evidence);
  for (const InferenceMethod method : {rejection, weighting, gibbs}) {
    std::vector<double> squares;
    for (int seed = 0; seed < sized(40, 20); ++seed) {
      for (const Posterior& each : sample(problem, method, 10'000, seed).posteriors) {
        const double error = each.probabilities[0] - truth.posteriors[each.variable][0];
        squares.push_back(std::pow(error / each.standard_errors[0], 2));
      }
    }
    const double mean = std::accumulate(squares.begin(), squares.end(), 0.0) / squares.size();
    EXPECT_THAT(mean, testing::AllOf(testing::Gt(0.5), testing::Lt(1.6))) << to_string(method);
    EXPECT_LT(std::ranges::max(squares), 36) << to_string(method);
  }
}

TEST_P(Sampling, GibbsCrossesADeterministicTable) {
  Problem problem = chest_pain();
  problem.query.targets = {problem.net.find("either")};
  EXPECT_NEAR(sample(problem, gibbs).posteriors.at(0).probabilities[0], 0.7287, 0.025);
  // Plain chains stick, and that shows even when the stuck variable is not asked for.
  problem.query.targets = {problem.net.find("smoke")};
  const auto plain = [&] {
    (void)infer(context(), problem.net, problem.query,
                {.method = gibbs, .samples = 1, .jump_every = 0});
  };
  EXPECT_THAT(plain, refuses<NoAnswer>("do not mix", "'either'", "R-hat"));
}

TEST_P(Sampling, ImpossibleEvidenceIsRefused) {
  const BayesNet net = asia();
  // The first is plain from one table, and the second only from two.
  for (const Evidence& evidence : {net.observe({{"either", "t"}, {"lung", "f"}, {"tub", "f"}}),
                                   net.observe({{"either", "f"}, {"lung", "t"}})}) {
    for (const InferenceMethod method : {rejection, weighting, gibbs}) {
      EXPECT_THAT(attempt({net, {{net.find("smoke")}, evidence}}, method),
                  refuses<NoAnswer>("impossible evidence"));
    }
  }
}

TEST_P(Sampling, WeightsDoNotUnderflow) {
  const Problem problem = balanced_children(2000);
  const InferenceResult weighted = sample(problem, weighting);
  expect_within_errors(problem, weighted);
  EXPECT_NEAR(*weighted.log_evidence, -1427.1, 0.05);
  expect_within_errors(problem, sample(problem, gibbs));
  const auto reject = [&] { sample(problem, rejection, 300); };
  EXPECT_THAT(reject, refuses<NoAnswer>("too few samples"));
  const Problem relayed = balanced_children(600, true);
  expect_within_errors(relayed, sample(relayed, weighting, 2000));
}

// The hub's tables do not merge, and its likelihoods are far below the range of a float.
TEST_P(Sampling, TinyProbabilitiesKeepTheirRatios) {
  BayesNetBuilder builder;
  builder.add({"hub", {"a", "b", "c", "d", "e"}}, {}, {0.1, 0.2, 0.3, 0.15, 0.25});
  Evidence evidence;
  for (int i = 0; i < 5; ++i) {
    const std::string other = std::to_string(i);
    builder.add(boolean(other), {}, {0.5, 0.5});
    std::vector<double> rows;
    for (int row = 0; row < 10; ++row) {
      const double chance = (row / 2 == i ? 1e-200 : 0.3) * (1 + row % 2 * (i + 1) / 3.0);
      rows.insert(rows.end(), {chance, 1 - chance});
    }
    builder.add(boolean("sign" + other), {"hub", other}, rows);
    evidence.push_back({builder.find("sign" + other), 0});
  }
  const Problem problem = {builder.build(), {.evidence = evidence}};
  expect_within_errors(problem, sample(problem, weighting));
  expect_within_errors(problem, infer(context(), problem.net, problem.query,
                                      {.method = gibbs, .samples = 1, .jump_every = 0}));
}

// Every sample has the same weight, and all of them miss the state that explains the evidence.
TEST_P(Sampling, ACauseTooRareToDrawIsNoticed) {
  const BayesNet net = BayesNetBuilder()
                           .add(boolean("cause"), {}, {1e-12, 1 - 1e-12})
                           .add(boolean("effect"), {"cause"}, {1, 0, 1e-13, 1 - 1e-13})
                           .build();
  const Problem problem = {net, {{0}, {{1, 0}}}};
  EXPECT_THAT(attempt(problem, weighting), refuses<NoAnswer>("collapsed", "too rare"));
  expect_within_errors(problem, sample(problem, gibbs));
}

TEST_P(Sampling, CollapsedWeightsAreRefused) {
  const Problem problem = random_problem({150, 4, 3, 6}, 100, 0);
  const auto weigh = [&] { sample(problem, weighting, 5000); };
  EXPECT_THAT(weigh, refuses<NoAnswer>("weights have collapsed", "effective size"));
}

TEST_P(Sampling, AStateThatWasNeverDrawnHasAnError) {
  const BayesNet net = BayesNetBuilder()
                           .add(boolean("A"), {}, {1e-9, 1 - 1e-9})
                           .add({"B", {"only"}}, {"A"}, {1, 1})
                           .build();
  for (const InferenceMethod method : {rejection, weighting, gibbs}) {
    const InferenceResult result = sample({net, {}}, method, 1000);
    EXPECT_EQ(result.posteriors.at(0).probabilities[0], 0);
    EXPECT_GT(result.posteriors.at(0).standard_errors[0], 1e-9);
    EXPECT_EQ(result.posteriors.at(1).probabilities[0], 1);
    EXPECT_EQ(sample({net, {{0}, {{0, 1}}}}, method, 1000).posteriors.at(0).probabilities[1], 1);
  }
}

// Each state is due 5.5 times, so a few are never drawn.
TEST_P(Sampling, ErrorsCoverStatesThatAreSeldomDrawn) {
  const BayesNet net = BayesNetBuilder("", RowSums::counts)
                           .add(numbered("many", 500), {}, std::vector<double>(500, 1))
                           .build();
  expect_within_errors({net, {}}, sample({net, {}}, weighting, 2750));
}

// The CPU's weighting draws 16 bits at a time, and these states are all below what they can tell.
TEST_P(Sampling, RareStatesAreDrawnAtTheirRate) {
  std::vector<double> rows(2 * 64);
  for (int i = 1; i < 32; ++i) rows[i] = 0x1.cp-17, rows[96 + i] = 0x1p-18;
  rows[0] = rows[64] = 1;
  const BayesNet net = BayesNetBuilder("", RowSums::counts)
                           .add(boolean("A"), {}, {1, 1})
                           .add(numbered("many", 64), {"A"}, rows)
                           .build();
  const Index samples = sized(1'000'000, 100'000);
  const std::vector<double> shares =
      sample({net, {{1}}}, weighting, samples).posteriors.at(0).probabilities;
  for (const auto& [first, each] : {std::pair(1, 0x1.cp-17), std::pair(33, 0x1p-18)}) {
    const double expected = samples * 31 * each / 2;
    EXPECT_NEAR(samples * std::accumulate(&shares[first], &shares[first] + 31, 0.0), expected,
                4 * std::sqrt(expected));
  }
  EXPECT_EQ(shares[32], 0);
}

// Certain rows, rows that repeat, tables of many permutes, and states past 16 bits.
TEST_P(Sampling, EveryKindOfTableIsDrawnFrom) {
  BayesNetBuilder builder("", RowSums::counts);
  const auto add = [&](int states, const std::vector<int>& parents, const auto& entry) {
    const int variable = builder.add_variable(numbered("v" + std::to_string(states), states));
    std::vector<double> rows(builder.table_cells(variable, parents));
    for (int i = 0; i < std::ssize(rows); ++i) rows[i] = entry(i / states, i % states);
    builder.set_table(variable, parents, rows);
  };
  add(9, {}, [](int /*row*/, int state) { return 1 + state; });
  add(15, {0}, [](int row, int state) { return 1 + (row * state) % 7; });
  add(5, {0, 1}, [](int row, int state) { return row * row / 7 % 5 == state; });
  add(3, {0, 1}, [](int row, int state) { return (row / 4 % 5 + 1) * state * state + row % 2; });
  add(6, {0, 1, 2}, [](int row, int state) { return row % (state + 2) + row / 99.0 + state; });
  add(66'000, {}, [](int /*row*/, int state) { return state < 65'536 ? 1 : 100; });
  add(2, {5}, [](int row, int state) { return (row < 65'536) == state ? 1 : 9; });
  add(4, {3, 4}, [](int row, int state) { return 1 + (row + state) % 5; });
  const Problem problem = {builder.build(), {{0, 1, 2, 3, 4, 6}, {{7, 1}}}};
  expect_within_errors(problem, sample(problem, weighting, 20'077));
}

TEST_P(Sampling, AStateThatTheEvidenceRulesOutGetsExactly0) {
  const BayesNet net = asia();
  const Query query = {net.find_all({"lung", "tub", "smoke"}), net.observe({{"either", "f"}})};
  const InferenceResult result = sample({net, query}, weighting);
  EXPECT_THAT(result.posteriors.at(0).probabilities, testing::ElementsAre(0, 1));
  EXPECT_THAT(result.posteriors.at(1).probabilities, testing::ElementsAre(0, 1));
}

TEST_P(Sampling, RowsThatDoNotSumToOneWeighTheSamples) {
  const BayesNet net = BayesNetBuilder("", RowSums::as_written)
                           .add(boolean("A"), {}, {0.5, 0.5})
                           .add(boolean("B"), {"A"}, {3, 1, 0.25, 0.5})
                           .add({"C", {"only"}}, {"B"}, {1, 2})
                           .build();
  const Problem problem = {net, {{0}}};
  EXPECT_NEAR(infer(context(), net, problem.query).posteriors[0].probabilities[0], 0.8, 1e-15);
  expect_within_errors(problem, sample(problem, weighting));
  expect_within_errors(problem, sample(problem, gibbs));
  EXPECT_THAT(attempt(problem, rejection), refuses<NoAnswer>("sum to 1", "'B'"));
  EXPECT_THAT([&] { (void)forward_sample(context(), net, 1); }, refuses<NoAnswer>("sum to 1"));
}

TEST_P(Sampling, TheSeedFixesTheBitsAtAnyThreadCount) {
  const Problem problem = chest_pain();
  for (const InferenceMethod method : {weighting, gibbs}) {
    const auto answer = [&](int threads, std::uint64_t seed) {
      const InferenceOptions options = {
          .method = method, .samples = sized(600'000, 20'000), .seed = seed};
      return infer(context({.threads = threads}), problem.net, problem.query, options)
          .posteriors.at(2)
          .probabilities;
    };
    const std::vector<double> first = answer(1, 7);
    EXPECT_EQ(first, answer(3, 7));
    EXPECT_NE(first, answer(1, 8));
  }
}

// A GPU block has no room for these samples in shared memory.
TEST_P(Sampling, AHugeNetworkGivesTheRightAnswer) {
  const Problem problem = random_problem({5000, 3, 1, 1}, 2, 4);
  const InferenceResult exact = infer(context(), problem.net, problem.query);
  const InferenceResult sampled = sample(problem, weighting, 500);
  double squares = 0;
  for (std::size_t i = 0; i < exact.posteriors.size(); ++i) {
    const double error =
        sampled.posteriors[i].probabilities[0] - exact.posteriors[i].probabilities[0];
    squares += std::pow(error / sampled.posteriors[i].standard_errors[0], 2);
  }
  EXPECT_NEAR(squares / exact.posteriors.size(), 1, 0.2);
}

TEST_P(Sampling, ForwardSamplesFollowTheJointAndCanBeDrawnInParts) {
  const BayesNet net = generate(context(), datasets::RandomNetwork{4, 3, 3, 4, 0.3}, 9);
  constexpr Index kSamples = 20'011;
  const ForwardResult all = forward_sample(context({.threads = 3}), net, kSamples, {.seed = 5});
  EXPECT_EQ(all.report.backend, GetParam().backend);
  std::map<std::vector<int>, int> counts;
  for (Index row = 0; row < kSamples; ++row)
    ++counts[{&all.states(row, 0), &all.states(row, 0) + 4}];
  for_each_state(net, {}, [&](const std::vector<int>& states, double probability) {
    EXPECT_NEAR(counts[states], kSamples * probability, 5 * std::sqrt(kSamples * probability) + 2);
    counts.erase(states);
  });
  EXPECT_TRUE(counts.empty()) << "an impossible state was drawn";

  const Buffer<std::int32_t> part(context(), memory(), 4 * 100);
  forward_sample_into(context(), net, {part.data(), 100, 4, memory()}, {.seed = 5, .first = 77});
  EXPECT_EQ(to_vector(context(), part.view()),
            std::vector(&all.states(77, 0), &all.states(177, 0)));
}

TEST_P(Sampling, AStoppedRunReturnsWhatItCanTrust) {
  const Problem problem = chest_pain();
  for (const InferenceMethod method : {weighting, gibbs}) {
    std::stop_source stop;
    const auto stop_soon = [&](const Progress& progress) {
      // A slow machine reports in smaller steps, so it stops with hardly more than these.
      if (progress.stage != "burn-in" && progress.done >= 8000) stop.request_stop();
    };
    const InferenceResult result =
        infer(context({.progress = stop_soon, .stop = stop.get_token()}), problem.net,
              problem.query, {.method = method, .samples = 100'000'000'000, .chains = 128});
    EXPECT_EQ(result.stopped, StopReason::cancelled);
    EXPECT_LT(result.samples, 1'000'000'000);
    expect_within_errors(problem, result);
  }
}

RECKON_ON_EVERY_BACKEND(Sampling);

// No run is long enough to see such a state, so the generator is set to give the rare bits.
TEST(Draws, AProbabilityBelowOneWordIsDrawnAtItsRate) {
  namespace thread = sampling::thread;
  const BayesNet net = BayesNetBuilder().add(boolean("A"), {}, {0x1p-36, 1 - 0x1p-36}).build();
  const Context context;
  bayes::ProgramBuilder builder(context, net.network(), std::vector{0});
  builder.add_draw(builder.program.proposal, std::vector{0}, net.table(0));
  const sampling::ProgramView program = view_of(builder.program);

  int drawn = 0;
  for (int stream = 0; stream < 16'000; ++stream) {
    thread::Generator generator = thread::seeded(0, stream);
    generator.state[0] = generator.state[3] =
        0;  // The next word is 0, which has a chance of 2^-32.
    thread::Word word = 0;
    draw_all(program, program.proposal, {&word, 1}, generator);
    drawn += word == 0;
  }
  EXPECT_NEAR(drawn, 1000, 150);
}

}  // namespace
}  // namespace reckon::test
