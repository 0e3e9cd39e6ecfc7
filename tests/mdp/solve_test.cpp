#include "datasets/generators.hpp"
#include "tests/mdp/reference.hpp"
#include "tests/support/backends.hpp"

namespace reckon::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

class MdpSolve : public BackendTest {
 protected:
  static MdpSolution solve(const Mdp& mdp, const MdpSolveOptions& options) {
    MdpSolution solution = solve_mdp(context(), mdp, options);
    EXPECT_EQ(solution.report.backend, GetParam().backend);
    EXPECT_EQ(solution.stopped, StopReason::converged);
    EXPECT_LE(solution.error_bound, options.tolerance);
    return solution;
  }
  static MdpSolution solve(const std::vector<Transition>& transitions,
                           const MdpSolveOptions& options) {
    return solve(Mdp::from_transitions(context(), transitions), options);
  }
};

TEST_P(MdpSolve, KnownValues) {
  const auto expect = [](const std::vector<Transition>& transitions, double discount,
                         const std::vector<double>& values) {
    for (const MdpMethod method : kMethods) {
      const MdpSolution solution = solve(transitions, {.discount = discount, .method = method});
      EXPECT_THAT(solution.values, Pointwise(DoubleNear(solution.error_bound), values));
    }
  };
  expect({{0, 0, 1, 1, 1}, {1, 0, 2, 1, 2}, {2, 0, 3, 1, 3}}, 0.5, {2.75, 3.5, 3, 0});
  expect({{0, 0, 1, 1, 3}, {1, 0, 2, 1, 2}, {2, 0, 3, 1, 1}}, 0.5, {4.25, 2.5, 1, 0});
  expect({{0, 0, 1, 0.8, 5}, {0, 0, 0, 0.2, 1}, {1, 0, 1, 1, 1}}, 0.9, {11.4 / 0.82, 10});
  expect({{0, 0, 1, 1, 1}, {0, 1, 2, 1, 1}}, 0.9, {1, 0, 0});
  expect({{0, 0, 0, 1, 1}}, 0.999, {1000});
  expect({{0, 0, 0, 1, 1}}, 0, {1});
  expect({{0, 1, 1, 1, -5}}, 0.9, {-5, 0});  // Action 0 is unavailable, not free.
  expect({{0, 0, 0, 0.25, 0}, {0, 0, 0, 0.25, 0}, {0, 0, 1, 0.5, 2}}, 0.9, {20.0 / 11, 0});
}

TEST_P(MdpSolve, RowsThatAlmostSumToOneAreRescaled) {
  std::vector<Transition> transitions(9);
  for (std::int32_t i = 0; i < 9; ++i) transitions[i] = {i / 3, 0, i % 3, 0.3333333, 1};
  EXPECT_THAT(solve(transitions, {0.999}).values, testing::Each(DoubleNear(1000, 1e-6)));
}

// The sizes reach packed rows, rows in place, skipped rows and elimination.
TEST_P(MdpSolve, EveryMethodSolvesTheBellmanEquationOfEveryLayout) {
  std::uint64_t seed = 0;
  for (const auto& [structure, length] :
       {std::pair(Structure::scattered, 4), std::pair(Structure::scattered, 40),
        std::pair(Structure::banded, 5), std::pair(Structure::banded, 70),
        std::pair(Structure::shifted, 4), std::pair(Structure::repeated, 6)}) {
    TableMdp table =
        random_model(structure, length > 10 ? sized(97, 75) : sized(700, 300), length, 3, ++seed);
    const Mdp mdp = table.build(context());
    const double discount = sized(1, 0) == 1 ? 0.97 : 0.5;
    for (const MdpMethod method : std::span(kMethods).last(sized(4, 1))) {
      const MdpSolution solution =
          solve(mdp, {.discount = discount, .tolerance = 1e-9, .method = method});
      const auto q = table.q(solution.values, discount);
      const std::vector<double> swept = table.sweep(solution.values, discount);
      for (std::int32_t state = 0; state < table.states; ++state) {
        ASSERT_NEAR(swept[state], solution.values[state], 2 * solution.error_bound) << seed;
        if (q[state].empty()) continue;
        ASSERT_NEAR(q[state].at(solution.policy[state]), swept[state], 2e-9) << seed;
      }
    }
  }
}

TEST_P(MdpSolve, EvaluatingPoliciesSavesMostSweeps) {
  const Index states = sized(1000, 300);
  for (const Mdp& mdp : {generate(context(), datasets::RandomMdp{states, 3, 3}, 0),
                         generate(context(), datasets::RandomMdp{states / 5 + 40, 2, 90}, 0),
                         generate(context(), datasets::Inventory{states / 4, 12, 8}, 0)}) {
    const MdpSolveOptions options = {.discount = 0.99, .tolerance = 1e-8};
    const MdpSolution plain = value_iteration(context(), mdp, options);
    for (const MdpSolution& quick : {policy_iteration(context(), mdp, options),
                                     modified_policy_iteration(context(), mdp, options)}) {
      EXPECT_LT(quick.iterations, std::min<Index>(20, plain.iterations)) << mdp.layout();
      EXPECT_THAT(quick.values, Pointwise(DoubleNear(2e-8), plain.values));
    }
  }
}

TEST_P(MdpSolve, CostsAreNegativeRewards) {
  for (const Structure structure : {Structure::scattered, Structure::shifted_with_own_rewards}) {
    const TableMdp costs = random_model(structure, 400, 4);
    TableMdp rewards = costs;
    for (Transition& transition : rewards.transitions) transition.reward = -transition.reward;
    for (TerminalState& terminal : rewards.terminals) terminal.value = -terminal.value;
    const MdpSolution least = solve(costs.build(context()), {.discount = 0.6, .minimize = true});
    MdpSolution most = solve(rewards.build(context()), {0.6});
    for (double& value : most.values) value = -value;
    EXPECT_EQ(least.values, most.values);
    EXPECT_EQ(least.policy, most.policy);
  }
}

TEST_P(MdpSolve, ShortEpisodesAreCertifiedAtAnyDiscount) {
  const double discount = 1 - 1e-12;
  for (const MdpMethod method : kMethods) {
    const MdpSolution solution = solve({{0, 0, 0, 0.5, 1e4}, {0, 0, 1, 0.5, 1e4}, {0, 1, 0, 1, -1}},
                                       {.discount = discount, .tolerance = 1e-8, .method = method});
    EXPECT_NEAR(solution.values[0], 1e4 / (1 - discount / 2), solution.error_bound);
    EXPECT_EQ(solution.values[1], 0);
    EXPECT_THAT(solution.policy, ElementsAre(0, kNoAction));
  }
}

// Plain value iteration needs some 100,000 sweeps.
TEST_P(MdpSolve, AnExitThatIsHardToReachCostsFewSweeps) {
  constexpr double kExit = 1e-4;
  const auto states = static_cast<std::int32_t>(sized(1000, 60));
  const Mdp mdp = Mdp::from_function(context(), states + 1, [&](std::int32_t state, auto& to) {
    RandomStream random(0, state);
    for (int i = 0; i < 8 && state < states; ++i) {
      to.push_back({state, i / 4, static_cast<int>(random.below(states)), (1 - kExit) / 4, 0.1});
      to.push_back({state, i / 4, states, kExit / 4, 0.1});
    }
  });
  for (const MdpMethod method : kMethods) {
    const MdpSolution solution = solve(mdp, {.discount = 0.9999, .method = method});
    EXPECT_LT(solution.iterations, 300);
    EXPECT_NEAR(solution.values[7], 0.1 / (1 - 0.9999 * (1 - kExit)), 1.1e-6);
  }
}

TEST_P(MdpSolve, ABatchGivesWhatEachProblemGivesAlone) {
  std::vector<MdpProblem> problems;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const TableMdp table =
        random_model(static_cast<Structure>(seed % 5), 1 + 31 * seed, 3, 2, seed);
    problems.push_back(
        {table.build(context()), {.discount = 0.08 * seed, .minimize = seed % 2 == 1}});
  }
  problems[4].options.method = MdpMethod::policy;
  problems[7].options.max_iterations = 1;
  problems.push_back({TableMdp{2, {{0, 0, 0, 0.5, 1}, {0, 0, 1, 0.5, 1}}}.build(context()), {1}});
  problems.push_back({problems.back().model, {1 - 1e-12}});
  const MdpBatchResult batch = solve_mdp_batch(context(), problems);
  EXPECT_EQ(batch.report.backend, GetParam().backend);
  for (std::size_t i = 0; i < problems.size(); ++i) {
    const MdpSolution alone = solve_mdp(context(), problems[i].model, problems[i].options);
    EXPECT_THAT(batch.solutions[i].values, Pointwise(DoubleNear(2e-6), alone.values)) << i;
    EXPECT_EQ(batch.solutions[i].policy, alone.policy) << i;
    EXPECT_EQ(batch.solutions[i].stopped, alone.stopped) << i;
  }

  const Mdp loop = TableMdp{1, {{0, 0, 0, 1, 1}}}.build(context());
  const MdpBatchResult each = solve_mdp_batch(context(), loop, std::vector{0.5, 0.9});
  EXPECT_NEAR(each.solutions[0].values[0], 2, 1e-6);
  EXPECT_NEAR(each.solutions[1].values[0], 10, 1e-6);
  EXPECT_THAT([&] { (void)solve_mdp_batch(context(), loop, std::vector{0.5, 1.0}); },
              refuses<NoAnswer>("problem 1", "unbounded"));
  EXPECT_THAT(solve_mdp_batch(context(), {}).solutions, testing::IsEmpty());
}

TEST_P(MdpSolve, TheBoundHoldsHoweverEarlyItStops) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const TableMdp table =
        random_model(static_cast<Structure>(seed % 5), 10 + 7 * static_cast<int>(seed), 3, 2, seed);
    std::vector<long double> exact(table.states);
    for (int sweep = 0; sweep < 130; ++sweep) exact = table.sweep(exact, 0.7);
    const Mdp mdp = table.build(context());
    const std::vector<double> far_off(table.states, 1e4);
    for (MdpSolveOptions options : {MdpSolveOptions{0.7, 1e-6, 1}, MdpSolveOptions{0.7, 1e-6, 5},
                                    MdpSolveOptions{0.7, 0.05}, MdpSolveOptions{0.7, 1e-12},
                                    MdpSolveOptions{.discount = 0.7, .initial_values = far_off}}) {
      options.method = kMethods[seed % kMethods.size()];
      const MdpSolution solution = solve_mdp(context(), mdp, options);
      EXPECT_EQ(solution.stopped == StopReason::converged,
                solution.error_bound <= options.tolerance);
      EXPECT_LE(solution.iterations, options.max_iterations);
      for (std::int32_t state = 0; state < table.states; ++state) {
        ASSERT_LE(std::abs(solution.values[state] - exact[state]), solution.error_bound) << seed;
      }
    }
  }
}

TEST_P(MdpSolve, AnUnreachableToleranceNamesAReachableOne) {
  const std::vector<Transition> transitions = {
      {0, 0, 0, 0.3, 900}, {0, 0, 1, 0.7, 900}, {1, 0, 0, 0.7, 1100}, {1, 0, 1, 0.3, 1100}};
  try {
    (void)solve(transitions, {0.9999});
    FAIL() << "values near 1e7 cannot be certified to 1e-6 at this discount";
  } catch (const NoAnswer& error) {
    const std::string text = error.what();
    const double reachable = std::stod(text.substr(text.rfind(';') + 1));
    EXPECT_LT(reachable, 1e-2);
    const MdpSolution solution = solve(transitions, {0.9999, reachable});
    const double apart = 100 / (1 + 0.4 * 0.9999);
    EXPECT_THAT(solution.values,
                Pointwise(DoubleNear(solution.error_bound), {1e7 - apart, 1e7 + apart}));
  }
}

// Plain sweeps settle into a cycle of roundings here, far above the tolerance.
TEST_P(MdpSolve, APeriodicChainStillMeetsTheDefaultTolerance) {
  const MdpSolution solution = solve({{0, 0, 1, 1, 2e6}, {1, 0, 0, 1, -2e6}}, {0.99});
  EXPECT_THAT(solution.values,
              Pointwise(DoubleNear(solution.error_bound), {2e6 / 1.99, -2e6 / 1.99}));
}

// A bound that grew with the row's length would refuse these.
TEST_P(MdpSolve, LongRowsAndLargeValuesStillMeetTheDefaultTolerance) {
  constexpr std::int32_t kStates = 300;
  for (const bool repeated : {false, true}) {
    std::vector<Transition> transitions;
    for (std::int32_t i = 0; i < kStates * kStates; ++i) {
      const std::int32_t state = i / kStates;
      const double tilt = repeated ? 0 : (i % 2 - 0.5) * state / kStates;
      transitions.push_back({state, 0, i % kStates, (1 + tilt) / kStates, 100});
    }
    const Mdp mdp = Mdp::from_transitions(context(), transitions);
    const std::vector<double> start(kStates, 9e4);
    const MdpSolution solution =
        solve_mdp(context(), mdp, {.discount = 0.999, .initial_values = start});
    EXPECT_LT(solution.iterations, 10);
    EXPECT_THAT(solution.values, testing::Each(DoubleNear(1e5, 1e-6)));
  }
}

TEST_P(MdpSolve, AHugePenaltyDoesNotLoosenTheBound) {
  const MdpSolution solution = solve({{0, 0, 0, 1, -1e300}, {0, 1, 0, 1, 1}}, {0.9});
  EXPECT_THAT(solution.values, ElementsAre(DoubleNear(10, 1e-6)));
  EXPECT_THAT(solution.policy, ElementsAre(1));
}

TEST_P(MdpSolve, ALongChainTakesLinearMemory) {
  const auto states = static_cast<std::int32_t>(sized(1'000'000, 5000));
  const Mdp chain = Mdp::from_function(context(), states, [&](std::int32_t state, auto& to) {
    if (state + 1 < states) to.push_back({state, 0, state + 1, 1, 1});
  });
  EXPECT_LT(chain.bytes(), 3 * states);
  const MdpSolution solution = solve_mdp(context(), chain, {0.5});
  EXPECT_NEAR(solution.values[0], 2, 1e-6);
  EXPECT_NEAR(solution.values[states - 3], 1.5, 1e-6);
}

TEST_P(MdpSolve, AGridWithoutSlipIsWorthItsDistances) {
  constexpr Index kSide = 41;
  const Mdp grid = generate(context(), datasets::GridWorld{kSide, 0}, 0);
  const MdpSolution solution = solve_mdp(context(), grid, {0.95});
  for (Index cell = 0; cell < kSide * kSide; ++cell) {
    const Index distance = 2 * (kSide - 1) - cell / kSide - cell % kSide;
    ASSERT_NEAR(solution.values[cell], (std::pow(0.95, distance) - 1) / 0.05, 1e-6);
  }
}

TEST_P(MdpSolve, AnInterruptedRunIsFlaggedAndKeepsATrueBound) {
  const Mdp mdp = TableMdp{2, {{0, 0, 0, 1, 1}}}.build(context());
  std::stop_source stop;
  std::vector<Index> seen;
  const auto watch = [&](const Progress& progress) {
    seen.push_back(progress.done);
    stop.request_stop();
  };
  const MdpSolution cancelled =
      solve_mdp(context({.progress = watch, .stop = stop.get_token()}), mdp, {0.999});
  EXPECT_EQ(cancelled.stopped, StopReason::cancelled);
  EXPECT_THAT(seen, ElementsAre(cancelled.iterations));
  EXPECT_NEAR(cancelled.values[0], 1000, cancelled.error_bound);
  EXPECT_EQ(solve_mdp(context({.time_limit = 0}), mdp, {0.999}).stopped, StopReason::time_limit);
}

TEST_P(MdpSolve, RefusesWhatItCannotAnswer) {
  const auto run = [](double reward, MdpSolveOptions options) {
    return [=] { (void)solve({{0, 0, 0, 1, reward}}, options); };
  };
  EXPECT_THAT(run(1, {NAN}), refuses<InvalidInput>("discount"));
  EXPECT_THAT(run(1, {0.9, 0}), refuses<InvalidInput>("tolerance"));
  EXPECT_THAT(run(1e308, {0.9}), testing::Throws<NoAnswer>());
}

TEST_P(MdpSolve, LeavesItsResultsInTheBackendsMemory) {
  const Context on = context();
  const Mdp mdp = random_model(Structure::scattered, 200, 4).build(on);
  PreparedMdp prepared(on, mdp);
  const Buffer<double> values(on, memory(), 200);
  const Buffer<std::int32_t> policy(on, memory(), 200);
  const MdpSummary summary = solve_mdp_into(on, prepared, values.view(), policy.view(), {0.8});
  const MdpSolution expected = solve_mdp(on, mdp, {0.8});
  EXPECT_EQ(to_vector(on, values.view()), expected.values);
  EXPECT_EQ(to_vector(on, policy.view()), expected.policy);
  EXPECT_EQ(summary.report.transfer_seconds, 0);
}

TEST_P(MdpSolve, AFarWarmStartIsForgottenAtOnce) {
  const std::vector<double> far = {900, -700};
  const MdpSolution solution =
      solve({{0, 0, 1, 1, 0}, {1, 0, 1, 1, 0}},
            {.discount = 0.9999999, .max_iterations = 1000, .initial_values = far});
  EXPECT_THAT(solution.values, testing::Each(DoubleNear(0, solution.error_bound)));
}

RECKON_ON_EVERY_BACKEND(MdpSolve);

}  // namespace
}  // namespace reckon::test
