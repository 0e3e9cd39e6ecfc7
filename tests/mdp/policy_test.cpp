#include "tests/mdp/reference.hpp"
#include "tests/support/backends.hpp"

namespace reckon::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

class MdpPolicy : public BackendTest {
 protected:
  // State 0 may wait for 1, or leave for 3 and a terminal value of 2.
  const TableMdp wait_or_leave = {2, {{0, 0, 0, 1, 1}, {0, 2, 1, 1, 3}}, {{1, 2}}};
  const Matrix<double> mixed = {{0.75, 0, 0.25}, {0, 0, 0}};
};

TEST(MdpReturns, EarlierRewardsCountForMore) {
  EXPECT_EQ(discounted_return(std::vector{1.0, 2.0, 3.0}, 0.5), 2.75);
  EXPECT_THAT(discounted_returns(std::vector{3.0, 2.0, 1.0}, 0.5), ElementsAre(4.25, 2.5, 1));
  EXPECT_EQ(discounted_return({}, 0.5), 0);
  EXPECT_THROW((void)discounted_return({}, 2), InvalidInput);
}

TEST_P(MdpPolicy, KnownValuesOfDeterministicAndStochasticPolicies) {
  const Mdp mdp = wait_or_leave.build(context());
  const auto value = [&](const PolicyView& policy, double discount) {
    const PolicyValues result = evaluate_policy(context(), mdp, policy, {discount});
    EXPECT_EQ(result.report.backend, GetParam().backend);
    EXPECT_EQ(result.values[1], 2);
    return result.values[0];
  };
  const std::vector wait = {0, kNoAction};
  EXPECT_NEAR(value(wait, 0.9), 10, 1e-6);
  EXPECT_NEAR(value(std::vector{2, 0}, 0.9), 4.8, 1e-6);
  EXPECT_NEAR(value(mixed, 0.9), (0.75 + 0.25 * 4.8) / (1 - 0.75 * 0.9), 1e-6);
  EXPECT_NEAR(value(mixed, 1), 8, 1e-6);
  EXPECT_THAT([&] { value(wait, 1); }, refuses<NoAnswer>("unbounded"));
  EXPECT_THAT([&] { value(std::vector{1, 0}, 0.9); }, refuses<InvalidInput>("state 0", "action 1"));
  EXPECT_THAT([&] { value(std::vector{0}, 0.9); }, refuses<InvalidInput>("2 entries"));
  const Matrix<double> short_of_one = {{0.5, 0, 0.4}, {0, 0, 0}};
  EXPECT_THAT([&] { value(short_of_one, 0.9); }, refuses<InvalidInput>("state 0", "0.9"));
}

TEST_P(MdpPolicy, TheOptimalPolicyIsWorthTheOptimalValuesWhenEvaluatedOrPlayed) {
  for (const Structure structure :
       {Structure::scattered, Structure::shifted, Structure::repeated}) {
    const Mdp mdp = random_model(structure, 300, 5).build(context());
    const MdpSolution best = solve_mdp(context(), mdp, {0.8});
    EXPECT_THAT(evaluate_policy(context(), mdp, best.policy, {0.8}).values,
                Pointwise(DoubleNear(4e-6), best.values));
    const SimulationResult played =
        simulate_policy(context(), mdp, best.policy, {.discount = 0.8, .start = 7});
    EXPECT_NEAR(played.mean, best.values[7], 4 * played.standard_error + 1e-6);
  }
}

TEST_P(MdpPolicy, EpisodesDependOnlyOnTheSeed) {
  const Mdp mdp = wait_or_leave.build(context());
  const SimulationOptions options = {.discount = 1, .episodes = 3000, .seed = 5};
  const SimulationResult played = simulate_policy(context({.threads = 3}), mdp, mixed, options);
  EXPECT_EQ(played.report.backend, GetParam().backend);
  EXPECT_EQ(played.returns,
            simulate_policy(Context({.backend = Backend::cpu, .threads = 1}), mdp, mixed, options)
                .returns);
  EXPECT_NEAR(played.mean, 8, 4 * played.standard_error);
  EXPECT_NEAR(played.standard_error, std::sqrt(12.0 / 3000), 0.01);  // A geometric wait.
  EXPECT_NEAR(played.mean_steps, played.mean - 4, 1e-9);

  const std::vector<Transition> steps = sample_episode(context(), mdp, mixed, options, 17);
  EXPECT_EQ(played.returns[17], steps.size() + 4);
  EXPECT_EQ(steps.back(), (Transition{0, 2, 1, 1, 3}));

  const SimulationResult cut = simulate_policy(context(), mdp, std::vector{0, 0},
                                               {.discount = 1, .episodes = 5, .max_steps = 9});
  EXPECT_EQ(cut.truncated, 5);
  EXPECT_EQ(cut.mean, 9);
}

TEST_P(MdpPolicy, AHorizonHasAPolicyForEachStep) {
  const Mdp mdp = wait_or_leave.build(context());
  const HorizonSolution most = solve_horizon(context(), mdp, {3});
  EXPECT_THAT(most.values, ElementsAre(7, 2));
  EXPECT_EQ(most.policies, (Matrix<std::int32_t>{{0, kNoAction}, {0, kNoAction}, {2, kNoAction}}));
  EXPECT_THAT(most.policy, ElementsAre(0, kNoAction));
  EXPECT_LT(most.error_bound, 1e-12);
  EXPECT_EQ(most.report.backend, GetParam().backend);

  const std::vector<double> fines = {10, 2};
  const HorizonSolution least = solve_horizon(
      context(), mdp,
      {.horizon = 3, .minimize = true, .final_values = fines, .keep_policies = false});
  EXPECT_THAT(least.values, ElementsAre(5, 2));
  EXPECT_THAT(least.policy, ElementsAre(2, kNoAction));
  EXPECT_THAT([&] { (void)solve_horizon(context(), mdp, {}); }, refuses<InvalidInput>("horizon"));
}

TEST_P(MdpPolicy, AHorizonFollowsTheDefinition) {
  const TableMdp table = random_model(Structure::shifted, 333, 4);
  const Mdp mdp = table.build(context());
  const HorizonSolution solution = solve_horizon(context(), mdp, {.horizon = 7, .discount = 0.9});
  std::vector<long double> values(table.states);
  for (const auto& [state, value] : table.terminals) values[state] = value;
  for (Index step = 6; step >= 0; --step) {
    const auto q = table.q(values, 0.9);
    values = table.sweep(values, 0.9);
    for (std::int32_t state = 0; state < table.states; ++state) {
      if (q[state].empty()) continue;
      ASSERT_NEAR(q[state].at(solution.policies(step, state)), values[state], 1e-12);
    }
  }
  for (std::int32_t state = 0; state < table.states; ++state) {
    ASSERT_LE(std::abs(solution.values[state] - values[state]), solution.error_bound);
  }
}

RECKON_ON_EVERY_BACKEND(MdpPolicy);

}  // namespace
}  // namespace reckon::test
