#include <fstream>
#include <nlohmann/json.hpp>

#include "datasets/generators.hpp"
#include "reckon/io.hpp"
#include "tests/mdp/reference.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/data.hpp"

namespace reckon::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

class ValueIteration : public BackendTest {
 protected:
  static MdpSolution solve(const std::vector<Transition>& transitions,
                           ValueIterationOptions options) {
    MdpSolution solution =
        value_iteration(context(), Mdp::from_transitions(context(), transitions), options);
    EXPECT_EQ(solution.report.backend, GetParam().backend);
    EXPECT_EQ(solution.stopped, StopReason::converged);
    EXPECT_LE(solution.error_bound, options.tolerance);
    return solution;
  }
};

TEST_P(ValueIteration, KnownValues) {
  const auto expect = [](const std::vector<Transition>& transitions, double discount,
                         const std::vector<double>& values) {
    const MdpSolution solution = solve(transitions, {discount});
    EXPECT_THAT(solution.values, Pointwise(DoubleNear(solution.error_bound), values));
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

TEST_P(ValueIteration, RowsThatAlmostSumToOneAreRescaled) {
  std::vector<Transition> transitions(9);
  for (std::int32_t i = 0; i < 9; ++i) transitions[i] = {i / 3, 0, i % 3, 0.3333333, 1};
  EXPECT_THAT(solve(transitions, {0.999}).values, testing::Each(DoubleNear(1000, 1e-6)));
}

TEST_P(ValueIteration, MatchesTheGymnasiumAnswers) {
  RECKON_SKIP_UNLESS_PRESENT(public_data("mdp/expected.json"));
  const auto expected = nlohmann::json::parse(std::ifstream(public_data("mdp/expected.json")));
  ASSERT_EQ(expected["gymnasium"].size(), 4);
  for (const auto& [name, entry] : expected["gymnasium"].items()) {
    const io::MdpFile file = io::read_mdp(context(), public_data("mdp/gymnasium") / name);
    EXPECT_EQ(file.terminal_states, entry["terminal_states"].get<std::vector<std::int32_t>>());
    for (const char* discount : {"0.9", "0.99"}) {
      const MdpSolution solution = value_iteration(context(), file.model, {std::stod(discount)});
      EXPECT_LE(solution.error_bound, 1e-6);
      EXPECT_THAT(solution.values, Pointwise(DoubleNear(solution.error_bound + 1e-10),
                                             entry["values"][discount].get<std::vector<double>>()))
          << name << " at " << discount;
    }
  }
}

TEST_P(ValueIteration, TheBoundHoldsHoweverEarlyItStops) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const TableMdp table =
        random_model(static_cast<Structure>(seed % 5), 10 + 7 * static_cast<int>(seed), 3, 2, seed);
    std::vector<long double> exact(table.states);
    for (int sweep = 0; sweep < 130; ++sweep) exact = table.sweep(exact, 0.7);
    const Mdp mdp = table.build(context());
    const std::vector<double> far_off(table.states, 1e4);
    for (const ValueIterationOptions& options :
         {ValueIterationOptions{0.7, 1e-6, 1}, ValueIterationOptions{0.7, 1e-6, 5},
          ValueIterationOptions{0.7, 0.05}, ValueIterationOptions{0.7, 1e-12},
          ValueIterationOptions{.discount = 0.7, .initial_values = far_off}}) {
      const MdpSolution solution = value_iteration(context(), mdp, options);
      EXPECT_EQ(solution.stopped == StopReason::converged,
                solution.error_bound <= options.tolerance);
      EXPECT_LE(solution.iterations, options.max_iterations);
      for (std::int32_t state = 0; state < table.states; ++state) {
        ASSERT_LE(std::abs(solution.values[state] - exact[state]), solution.error_bound) << seed;
      }
    }
  }
}

TEST_P(ValueIteration, AnUnreachableToleranceNamesAReachableOne) {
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
TEST_P(ValueIteration, APeriodicChainStillMeetsTheDefaultTolerance) {
  const MdpSolution solution = solve({{0, 0, 1, 1, 2e6}, {1, 0, 0, 1, -2e6}}, {0.99});
  EXPECT_THAT(solution.values,
              Pointwise(DoubleNear(solution.error_bound), {2e6 / 1.99, -2e6 / 1.99}));
}

// A bound that grew with the row's length would refuse these.
TEST_P(ValueIteration, LongRowsAndLargeValuesStillMeetTheDefaultTolerance) {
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
        value_iteration(context(), mdp, {.discount = 0.999, .initial_values = start});
    EXPECT_LT(solution.iterations, 10);
    EXPECT_THAT(solution.values, testing::Each(DoubleNear(1e5, 1e-6)));
  }
}

TEST_P(ValueIteration, AHugePenaltyDoesNotLoosenTheBound) {
  const MdpSolution solution = solve({{0, 0, 0, 1, -1e300}, {0, 1, 0, 1, 1}}, {0.9});
  EXPECT_THAT(solution.values, ElementsAre(DoubleNear(10, 1e-6)));
  EXPECT_THAT(solution.policy, ElementsAre(1));
}

TEST_P(ValueIteration, ALongChainTakesLinearMemory) {
  const auto states = static_cast<std::int32_t>(sized(1'000'000, 5000));
  const Mdp chain = Mdp::from_function(context(), states, [&](std::int32_t state, auto& to) {
    if (state + 1 < states) to.push_back({state, 0, state + 1, 1, 1});
  });
  EXPECT_LT(chain.bytes(), 3 * states);
  const MdpSolution solution = value_iteration(context(), chain, {0.5});
  EXPECT_NEAR(solution.values[0], 2, 1e-6);
  EXPECT_NEAR(solution.values[states - 3], 1.5, 1e-6);
}

TEST_P(ValueIteration, AGridWithoutSlipIsWorthItsDistances) {
  constexpr Index kSide = 41;
  const Mdp grid = generate(context(), datasets::GridWorld{kSide, 0}, 0);
  const MdpSolution solution = value_iteration(context(), grid, {0.95});
  for (Index cell = 0; cell < kSide * kSide; ++cell) {
    const Index distance = 2 * (kSide - 1) - cell / kSide - cell % kSide;
    ASSERT_NEAR(solution.values[cell], (std::pow(0.95, distance) - 1) / 0.05, 1e-6);
  }
}

TEST_P(ValueIteration, AnInterruptedRunIsFlaggedAndKeepsATrueBound) {
  const Mdp mdp = TableMdp{2, {{0, 0, 0, 1, 1}}}.build(context());
  std::stop_source stop;
  std::vector<Index> seen;
  const auto watch = [&](const Progress& progress) {
    seen.push_back(progress.done);
    if (seen.size() == 2) stop.request_stop();
  };
  const MdpSolution cancelled =
      value_iteration(context({.progress = watch, .stop = stop.get_token()}), mdp, {0.999});
  EXPECT_EQ(cancelled.stopped, StopReason::cancelled);
  EXPECT_THAT(seen, ElementsAre(1, cancelled.iterations));
  EXPECT_NEAR(cancelled.values[0], 1000, cancelled.error_bound);
  EXPECT_EQ(value_iteration(context({.time_limit = 0}), mdp, {0.999}).stopped,
            StopReason::time_limit);
}

TEST_P(ValueIteration, RefusesWhatItCannotAnswer) {
  const auto run = [](double reward, ValueIterationOptions options) {
    return [=] { (void)solve({{0, 0, 0, 1, reward}}, options); };
  };
  EXPECT_THAT(run(1, {1}), refuses<InvalidInput>("discount below 1"));
  EXPECT_THAT(run(1, {NAN}), refuses<InvalidInput>("discount"));
  EXPECT_THAT(run(1, {0.9, 0}), refuses<InvalidInput>("tolerance"));
  EXPECT_THAT(run(1e308, {0.9}), testing::Throws<NoAnswer>());
}

TEST_P(ValueIteration, LeavesItsResultsInTheBackendsMemory) {
  const Context on = context();
  const Mdp mdp = random_model(Structure::scattered, 200, 4).build(on);
  PreparedMdp prepared(on, mdp);
  const Buffer<double> values(on, memory(), 200);
  const Buffer<std::int32_t> policy(on, memory(), 200);
  const MdpSummary summary =
      value_iteration_into(on, prepared, values.view(), policy.view(), {0.8});
  const MdpSolution expected = value_iteration(on, mdp, {0.8});
  EXPECT_EQ(to_vector(on, values.view()), expected.values);
  EXPECT_EQ(to_vector(on, policy.view()), expected.policy);
  EXPECT_EQ(summary.report.transfer_seconds, 0);
}

RECKON_ON_EVERY_BACKEND(ValueIteration);

}  // namespace
}  // namespace reckon::test
