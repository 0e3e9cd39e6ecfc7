#include <limits>

#include "datasets/generators.hpp"
#include "tests/mdp/reference.hpp"
#include "tests/support/backends.hpp"

namespace reckon::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

constexpr double kInfinite = std::numeric_limits<double>::infinity();

class MdpUndiscounted : public BackendTest {
 protected:
  static Mdp build(const std::vector<Transition>& transitions) {
    return Mdp::from_transitions(context(), transitions);
  }

  // Every method must give these values, and this action in state 0.
  static void expect(const std::vector<Transition>& transitions, const std::vector<double>& values,
                     std::int32_t action) {
    for (const MdpMethod method : kMethods) {
      const MdpSolution solution =
          solve_mdp(context(), build(transitions), {.discount = 1, .method = method});
      EXPECT_LE(solution.error_bound, 1e-6);
      EXPECT_THAT(solution.values, Pointwise(DoubleNear(solution.error_bound), values));
      EXPECT_EQ(solution.policy[0], action);
      EXPECT_EQ(solution.report.backend, GetParam().backend);
    }
  }

  static auto attempt(const std::vector<Transition>& transitions) {
    return [=] { (void)solve_mdp(context(), build(transitions), {1}); };
  }
};

TEST_P(MdpUndiscounted, AFreeLoopThatTiesWithAnExitIsNotTaken) {
  expect({{0, 0, 0, 1, 0}, {0, 1, 1, 0.5, 1}, {0, 1, 2, 0.5, 0}}, {0.5, 0, 0}, 1);
  expect({{0, 0, 0, 1, 0}, {0, 1, 1, 1, 0}, {1, 0, 2, 1, 0}}, {0, 0, 0}, 1);
  expect({{0, 0, 0, 1, 0}, {0, 1, 1, 1, 0}, {1, 0, 1, 1, 0}, {1, 1, 0, 1, 0}, {1, 2, 2, 1, 7}},
         {7, 7, 0}, 1);
}

TEST_P(MdpUndiscounted, AnExitWhoseGainsAndLossesCancelStillWinsATie) {
  expect({{0, 0, 0, 1, 0}, {0, 1, 1, 1, -2}, {1, 0, 2, 1, 2}}, {0, 2, 0}, 1);
  expect({{0, 0, 0, 1, 0}, {0, 1, 1, 1, -2}, {1, 0, 2, 1, 1.999}}, {0, 1.999, 0}, 0);
  // This exit looks free for one step, but costs 1 in the end.
  expect({{0, 0, 0, 1, 0}, {0, 1, 0, 1 - 1e-12, -1e-12}, {0, 1, 1, 1e-12, -1e-12}}, {0, 0}, 0);
}

TEST_P(MdpUndiscounted, AWayIntoAFreeLoopLosesATieWithAWayOut) {
  expect({{0, 0, 1, 1, -1}, {0, 1, 2, 1, -1}, {1, 0, 1, 1, 0}}, {-1, 0, 0}, 1);
  expect({{0, 0, 1, 1, 3}, {0, 1, 0, 0.8, 0}, {0, 1, 2, 0.2, 3}, {1, 0, 1, 1, 0}}, {3, 0, 0}, 1);
  expect({{0, 0, 1, 1, -1}, {0, 1, 2, 1, -1.001}, {1, 0, 1, 1, 0}}, {-1, 0, 0}, 0);
}

TEST_P(MdpUndiscounted, AFreeLoopIsTakenWhenEveryExitCosts) {
  expect({{0, 0, 1, 1, -3}, {0, 1, 0, 1, 0}}, {0, 0}, 1);
  expect({{0, 0, 1, 1, 5}, {1, 0, 2, 1, -3}, {1, 1, 1, 1, 0}}, {5, 0, 0}, 0);
  expect({{0, 0, 0, 1, 0}}, {0}, 0);
}

TEST_P(MdpUndiscounted, CyclesOfGainsAndLossesGoByTheirMean) {
  expect({{0, 0, 1, 1, 2}, {1, 0, 0, 1, -3}, {1, 1, 2, 1, 1}}, {3, 1, 0}, 0);
  expect({{0, 0, 1, 1, 2}, {1, 0, 0, 1, -2.001}, {1, 1, 1, 1, 0}}, {2, 0}, 0);
  EXPECT_THAT(attempt({{0, 0, 1, 1, 3}, {1, 0, 0, 1, -2.999}, {1, 1, 2, 1, 1}}),
              refuses<NoAnswer>("state 0", "unbounded"));
  EXPECT_THAT(attempt({{0, 0, 1, 1, 1}, {1, 0, 0, 1, -1}}), refuses<NoAnswer>("cancel"));
}

TEST_P(MdpUndiscounted, UnboundedValuesAreReported) {
  EXPECT_THAT(attempt({{0, 0, 0, 1, 1}}), refuses<NoAnswer>("state 0", "unbounded"));
  const std::vector<Transition> transitions = {
      {0, 0, 1, 0.5, 0}, {0, 0, 4, 0.5, 0}, {0, 1, 4, 1, -9},  {1, 0, 1, 1, -1},
      {2, 0, 4, 1, 0},   {2, 1, 3, 1, -5},  {3, 0, 3, 1, 1e-9}};
  EXPECT_THAT(attempt(transitions), refuses<NoAnswer>("state 3", "unbounded"));
  const MdpSolution solution =
      solve_mdp(context(), build(transitions), {.discount = 1, .allow_infinite = true});
  EXPECT_THAT(solution.values,
              ElementsAre(DoubleNear(-9, 1e-6), -kInfinite, kInfinite, kInfinite, 0));
  EXPECT_THAT(solution.policy, ElementsAre(1, 0, 1, 0, kNoAction));
}

TEST_P(MdpUndiscounted, AStateWithNothingToWinStillAvoidsEndlessLoss) {
  const std::vector<Transition> rows = {
      {0, 0, 1, 1, 0}, {0, 1, 2, 1, 0}, {1, 0, 1, 1, -1}, {2, 0, 2, 1, 0}};
  const std::array out_of_reach = {TerminalState{3, 1}};
  const Mdp mdp = Mdp::from_transitions(context(), rows, {.states = 4, .terminals = out_of_reach});
  const MdpSolution solution = solve_mdp(context(), mdp, {.discount = 1, .allow_infinite = true});
  EXPECT_THAT(solution.values, ElementsAre(0, -kInfinite, 0, 1));
  EXPECT_EQ(solution.policy[0], 1);
}

TEST_P(MdpUndiscounted, ThePolicyEarnsAnInfiniteValue) {
  const MdpSolveOptions options = {.discount = 1, .allow_infinite = true};
  for (const double back : {0, -1}) {
    const Mdp mdp = build(
        {{0, 0, 2, 1, 0}, {0, 1, 1, 1, 3}, {1, 0, 1, 1, -1}, {1, 1, 2, 1, 5}, {1, 2, 0, 1, back}});
    EXPECT_THAT(solve_mdp(context(), mdp, options).policy, ElementsAre(1, 2, kNoAction));
  }
  const Mdp dodger = build({{0, 0, 1, 1, 1}, {0, 1, 0, 1, 0}});
  EXPECT_THAT(reward_to_goal(context(), dodger, std::array{1}).policy, ElementsAre(1, kNoAction));
}

TEST_P(MdpUndiscounted, ACycleThatCancelsIsNoObstacleOnTheWayToOneThatGains) {
  const Mdp mdp = build({{0, 0, 1, 1, -1}, {1, 0, 0, 1, 1}, {1, 1, 2, 1, 0}, {2, 0, 2, 1, 1}});
  const MdpSolution solution = solve_mdp(context(), mdp, {.discount = 1, .allow_infinite = true});
  EXPECT_THAT(solution.values, testing::Each(kInfinite));
  EXPECT_THAT(solution.policy, ElementsAre(0, 1, 0));
}

TEST_P(MdpUndiscounted, AGambleBetweenBothInfinitiesHasNoValue) {
  const Mdp mdp = build(
      {{0, 0, 3, 1, 0}, {0, 1, 1, 0.5, 0}, {0, 1, 2, 0.5, 0}, {1, 0, 1, 1, 10}, {2, 0, 2, 1, -1}});
  const MdpSolveOptions options = {.discount = 1, .allow_infinite = true};
  EXPECT_THAT([&] { (void)solve_mdp(context(), mdp, options); },
              refuses<NoAnswer>("state 0", "undefined"));
  EXPECT_EQ(reward_to_goal(context(), mdp, std::array{3}).policy[0], 0);
}

// A small residual proves nothing here: sweeps would creep down by 1e-9 at a time.
TEST_P(MdpUndiscounted, ANearlyFreeLoopDoesNotPassForConvergence) {
  expect({{0, 0, 0, 1, -1e-9}, {0, 1, 1, 1, -1}}, {-1, 0}, 1);
}

TEST_P(MdpUndiscounted, ARandomWalkTakesItsKnownTime) {
  constexpr std::int32_t end = 200;
  std::vector<Transition> walk;
  for (std::int32_t state = 1; state < end; ++state) {
    for (const int step : {-1, 1}) walk.push_back({state, 0, state + step, 0.5, 1});
  }
  const MdpSolution time = solve_mdp(context(), build(walk), {.discount = 1, .minimize = true});
  const MdpSolution chance = reach_probability(context(), build(walk), std::array{end});
  EXPECT_LT(time.iterations, 500);
  for (std::int32_t state = 0; state <= end; ++state) {
    ASSERT_NEAR(time.values[state], state * (end - state), time.error_bound);
    ASSERT_NEAR(chance.values[state], 1.0 * state / end, chance.error_bound);
  }
}

TEST_P(MdpUndiscounted, ALongChainNeedsNoRecursionAndFewSweeps) {
  const auto states = static_cast<std::int32_t>(sized(200'000, 2000));
  const Mdp chain = Mdp::from_function(context(), states, [&](std::int32_t state, auto& to) {
    if (state + 1 == states) return;
    to.push_back({state, 0, state + 1, 1, state % 1000 == 0 ? 1.0 : 0.0});
    to.push_back({state, 1, state, 1, 0});
  });
  const MdpSolution solution = solve_mdp(context(), chain, {.discount = 1, .tolerance = 1e-4});
  EXPECT_NEAR(solution.values[0], states / 1000.0, 1e-4);
  EXPECT_LT(solution.iterations, 200);
}

// The goal is sure, but only after some 9^60 steps.
TEST_P(MdpUndiscounted, ASureGoalIsSureHoweverLongItTakes) {
  std::vector<Transition> transitions;
  for (std::int32_t state = 0; state < 60; ++state) {
    transitions.push_back({state, 0, state + 1, 0.1, 0});
    transitions.push_back({state, 0, std::max(state - 1, 0), 0.9, 0});
  }
  for (const bool minimize : {false, true}) {
    EXPECT_THAT(
        reach_probability(context(), build(transitions), std::array{60}, {.minimize = minimize})
            .values,
        testing::Each(1));
  }
}

TEST_P(MdpUndiscounted, OnlyPoliciesThatArriveCountTowardsAGoal) {
  // State 1 is a dead end, and 2 the goal.
  const Mdp mdp = build({{0, 0, 0, 1, 0}, {0, 1, 1, 1, 1}, {0, 2, 2, 1, 4}, {2, 0, 0, 1, 9}});
  const std::array goal = {2};
  const MdpSolution least = reward_to_goal(context(), mdp, goal, {.minimize = true});
  EXPECT_THAT(least.values, ElementsAre(DoubleNear(4, 1e-6), kInfinite, 0));
  EXPECT_THAT(least.policy, ElementsAre(2, kNoAction, kNoAction));
  EXPECT_THAT(reward_to_goal(context(), mdp, goal).values, ElementsAre(kInfinite, kInfinite, 0));
  EXPECT_THAT(reach_probability(context(), mdp, goal).values, ElementsAre(1, 0, 1));
  EXPECT_THAT(reach_probability(context(), mdp, goal, {.minimize = true}).values,
              ElementsAre(0, 0, 1));
  EXPECT_THAT([&] { (void)reach_probability(context(), mdp, std::array{3}); },
              refuses<InvalidInput>("goal 3"));
}

// A policy's total reward over 2^30 steps, by squaring its matrix.
std::vector<long double> total_reward(const TableMdp& table,
                                      const std::vector<std::int32_t>& policy) {
  constexpr int kSize = 6;
  using Square = std::array<std::array<long double, kSize>, kSize>;
  Square power = {};
  power[kSize - 1][kSize - 1] = 1;
  for (const Transition& t : table.transitions) {
    if (t.action != policy[t.state]) continue;
    power[t.state][t.next_state] += t.probability;
    power[t.state][kSize - 1] += t.probability * t.reward;
  }
  for (int round = 0; round < 30; ++round) {
    Square square = {};
    for (int cell = 0; cell < kSize * kSize; ++cell) {
      for (int k = 0; k < kSize && power[cell / kSize][cell % kSize] != 0; ++k) {
        square[cell / kSize][k] += power[cell / kSize][cell % kSize] * power[cell % kSize][k];
      }
    }
    power = square;
  }
  std::vector<long double> totals(table.states);
  for (int state = 0; state < table.states; ++state) totals[state] = power[state][kSize - 1];
  return totals;
}

TEST_P(MdpUndiscounted, SmallModelsMatchTheBestOfAllPolicies) {
  int finite_values = 0;
  for (std::uint64_t seed = 0; seed < static_cast<std::uint64_t>(sized(60, 12)); ++seed) {
    RandomStream random(seed, 0);
    TableMdp table = {5};
    for (std::int32_t choice = 0; choice < 8; ++choice) {
      const double reward = random.below(2) == 0 ? 0 : random.uniform() - 0.8;
      for (Index i = 0, count = 1 + random.below(2); i < count; ++i) {
        table.transitions.push_back(
            {choice / 2, choice % 2, static_cast<int>(random.below(5)), 1.0 / count, reward});
      }
    }
    std::vector<long double> best(5, -kInfinite);
    for (int bits = 0; bits < 16; ++bits) {
      const auto totals =
          total_reward(table, {bits & 1, bits >> 1 & 1, bits >> 2 & 1, bits >> 3, -1});
      for (int state = 0; state < 5; ++state) best[state] = std::max(best[state], totals[state]);
    }
    const MdpSolution solution =
        solve_mdp(context(), table.build(context()),
                  {.discount = 1, .method = kMethods[seed % 4], .allow_infinite = true});
    const std::vector<long double> earned = total_reward(table, solution.policy);
    for (int state = 0; state < 4; ++state) {
      if (std::abs(best[state]) > 1e4) {
        ASSERT_TRUE(std::isinf(solution.values[state])) << seed;
        continue;
      }
      ++finite_values;
      ASSERT_NEAR(solution.values[state], best[state], solution.error_bound + 1e-12) << seed;
      ASSERT_NEAR(earned[state], best[state], 2 * solution.error_bound + 1e-12) << seed;
    }
  }
  EXPECT_GT(finite_values, sized(120, 24));
}

// Drifting to state 0 is free, and risks the far end only once in 9^end tries.
TEST_P(MdpUndiscounted, APolicyThatCanLingerForAgesDoesNotSpoilTheBound) {
  for (const auto& [end, sign] : {std::pair{15, 1.0}, {30, -1.0}}) {
    std::vector<Transition> well = {{0, 1, end, 0.3, 0}, {0, 1, end + 1, 0.7, sign}};
    for (std::int32_t state = 0; state < end; ++state) {
      well.push_back({state, 0, std::max(state - 1, 0), 0.9, 0});
      well.push_back({state, 0, state + 1, 0.1, 0});
    }
    const MdpSolution solution = solve_mdp(
        context(), build(well), {.discount = 1, .max_iterations = 1000, .minimize = sign < 0});
    EXPECT_LE(solution.error_bound, 1e-6);
    EXPECT_EQ(solution.policy[0], 1);
    for (std::int32_t state = 0; state < end; ++state) {
      EXPECT_NEAR(solution.values[state], sign * 0.7 * (1 - std::pow(9, state - end)),
                  solution.error_bound);
    }
  }
}

TEST_P(MdpUndiscounted, AGridWithoutSlipIsWorthItsDistances) {
  const Index side = sized(40, 9);
  const Mdp grid = generate(context(), datasets::GridWorld{side, 0}, 0);
  for (const MdpMethod method : kMethods) {
    const MdpSolution solution = solve_mdp(context(), grid, {.discount = 1, .method = method});
    for (Index cell = 0; cell < side * side; ++cell) {
      const int steps = 2 * (side - 1) - cell / side - cell % side;
      ASSERT_NEAR(solution.values[cell], -steps, 1e-6);
    }
  }
}

TEST_P(MdpUndiscounted, AStoppedRunClaimsNoBound) {
  const Mdp grid = generate(context(), datasets::GridWorld{12}, 0);
  const MdpSolution limited = solve_mdp(context(), grid, {.discount = 1, .max_iterations = 3});
  EXPECT_EQ(limited.stopped, StopReason::iteration_limit);
  EXPECT_EQ(limited.error_bound, kInfinite);
  EXPECT_EQ(solve_mdp(context({.time_limit = 0}), grid, {1}).stopped, StopReason::time_limit);
}

RECKON_ON_EVERY_BACKEND(MdpUndiscounted);

}  // namespace
}  // namespace reckon::test
