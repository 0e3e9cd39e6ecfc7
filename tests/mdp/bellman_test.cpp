#include <limits>

#include "tests/mdp/reference.hpp"
#include "tests/support/backends.hpp"

namespace reckon::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

constexpr double kInfinite = std::numeric_limits<double>::infinity();

std::vector<double> random_values(Index count) {
  std::vector<double> values(count);
  RandomStream random(7, 0);
  for (double& value : values) value = 10 * random.uniform() - 5;
  return values;
}

// s1, s2 and the terminal s3, with the actions L = 0 and R = 1.
TableMdp three_states(double reward, double terminal_value) {
  return {3,
          {{0, 1, 1, 0.8, 0},
           {0, 1, 0, 0.2, 0},
           {0, 0, 0, 1, 0},
           {1, 1, 2, 0.9, reward},
           {1, 1, 0, 0.1, 0},
           {1, 0, 0, 0.9, 0},
           {1, 0, 2, 0.1, reward}},
          {{2, terminal_value}}};
}

class Bellman : public BackendTest {
 protected:
  static void expect_as_defined(const TableMdp& table, const std::string& layout) {
    SCOPED_TRACE(layout);
    const Mdp mdp = table.build(context());
    if (!layout.empty()) {
      EXPECT_EQ(mdp.layout(), layout);
    }
    const std::vector<double> start = random_values(table.states);
    const std::vector<double> first = table.sweep(start, 0.9);
    const std::vector<double> second = table.sweep(first, 0.9);
    const SweepResult result =
        bellman_sweeps(context(), mdp, start, {.discount = 0.9, .sweeps = 2});
    ASSERT_THAT(result.values, Pointwise(DoubleNear(1e-12), second));
    EXPECT_EQ(result.report.backend, GetParam().backend);

    const auto expected = table.q(first, 0.9);
    const Matrix<double> q = q_values(context(), mdp, first, 0.9).q;
    double residual = 0;
    for (std::int32_t state = 0; state < table.states; ++state) {
      residual = std::max(residual, std::abs(second[state] - first[state]));
      if (expected[state].empty()) {
        ASSERT_EQ(result.policy[state], kNoAction);
      } else {
        ASSERT_NEAR(expected[state].at(result.policy[state]), second[state], 1e-12);
      }
      for (int action = 0; action < mdp.actions(); ++action) {
        const auto found = expected[state].find(action);
        ASSERT_THAT(q(state, action),
                    DoubleNear(found == expected[state].end() ? -kInfinite : found->second, 1e-12));
      }
    }
    EXPECT_NEAR(result.residual, residual, 1e-12);
  }
};

TEST_P(Bellman, SweepsTheWorkedExampleBothWaysOfPaying) {
  const std::vector<std::vector<double>> fixed = {
      {0, 0.81, 1}, {0.5832, 0.81, 1}, {0.688176, 0.862488, 1}};
  const std::vector<std::vector<double>> paid = {
      {0, 0.9, 0}, {0.648, 0.9, 0}, {0.76464, 0.95832, 0}};
  for (const auto& [table, expected] :
       {std::pair(three_states(0, 1), fixed), std::pair(three_states(1, 0), paid)}) {
    const Mdp mdp = table.build(context());
    const std::vector<double> start = mdp.initial_values();
    for (int sweeps = 1; sweeps <= 3; ++sweeps) {
      EXPECT_THAT(bellman_sweeps(context(), mdp, start, {0.9, sweeps}).values,
                  Pointwise(DoubleNear(1e-14), expected[sweeps - 1]));
    }
  }
}

TEST_P(Bellman, SolvesTheWorkedExampleBothWaysOfPaying) {
  const std::vector<double> fixed = {0.77224576, 0.87950212, 0.69502119, 0.71551907};
  const std::vector<double> paid = {0.85805085, 0.97722458, 0.77224576, 0.79502119};
  for (const auto& [table, expected] :
       {std::pair(three_states(0, 1), fixed), std::pair(three_states(1, 0), paid)}) {
    const Mdp mdp = table.build(context());
    const MdpSolution solution =
        value_iteration(context(), mdp, {.discount = 0.9, .tolerance = 1e-10});
    const Matrix<double> q = q_values(context(), mdp, solution.values, 0.9).q;
    EXPECT_THAT((std::vector{solution.values[0], solution.values[1], q(0, 0), q(1, 0)}),
                Pointwise(DoubleNear(1e-8), expected));
    EXPECT_EQ(solution.values[2], table.terminals[0].value);
    EXPECT_THAT(solution.policy, ElementsAre(1, 1, kNoAction));
  }
}

TEST_P(Bellman, EveryLayoutAndRowLengthFollowsTheDefinition) {
  for (const int length : {5, 14, 40, 97}) {  // One for each width of the GPU's groups.
    const std::int32_t states = length < 40 ? 1033 : 197;
    expect_as_defined(random_model(Structure::scattered, states, length), "rows, 16-bit targets");
    expect_as_defined(random_model(Structure::banded, states, length), "rows, runs");
    expect_as_defined(random_model(Structure::repeated, states, length), "");
  }
  expect_as_defined(random_model(Structure::repeated, 500, 8), "shared rows, 16-bit targets");
  expect_as_defined(random_model(Structure::scattered, 500, 2), "rows, 32-bit targets");
  expect_as_defined(random_model(Structure::shifted, 3001, 4), "stencils");
  expect_as_defined(random_model(Structure::shifted_with_own_rewards, 3001, 4), "stencils");
}

TEST_P(Bellman, ManyStatesTakeWideTargetsAndSeveralBlocks) {
  expect_as_defined(random_model(Structure::scattered, 70001, 4, 1), "rows, 32-bit targets");
}

TEST_P(Bellman, SizesAroundAVectorAndAWarp) {
  for (const std::int32_t states : {1, 2, 7, 9, 31, 33, 257}) {
    expect_as_defined(random_model(Structure::scattered, states, 3, 3, states), "");
  }
}

TEST_P(Bellman, MoreActionsThanATileHolds) {
  expect_as_defined(random_model(Structure::scattered, 3, 2, 3000), "");
}

TEST_P(Bellman, TiesGoToTheLowestAction) {
  for (const std::int32_t states : {1, 200}) {
    TableMdp table = {states};
    for (std::int32_t state = 0; state < states; ++state) {
      for (const int action : {9, 4, 6}) table.transitions.push_back({state, action, state, 1, 1});
    }
    const std::vector<double> start(states);
    EXPECT_THAT(bellman_sweeps(context(), table.build(context()), start, {0.5}).policy,
                testing::Each(4));
  }
}

// One call reuses what its earlier sweeps learned of the long rows; separate calls cannot.
TEST_P(Bellman, PassingOverRowsThatCannotWinChangesNoBit) {
  const Mdp mdp = random_model(Structure::scattered, 150, 60, 6).build(context());
  SweepResult stepwise = {{}, random_values(150), {}};
  const SweepResult at_once = bellman_sweeps(context(), mdp, stepwise.values, {0.95, 12});
  for (int i = 0; i < 12; ++i) stepwise = bellman_sweeps(context(), mdp, stepwise.values, {0.95});
  EXPECT_EQ(at_once.values, stepwise.values);
  EXPECT_EQ(at_once.policy, stepwise.policy);
}

TEST_P(Bellman, TheThreadCountChangesNoBit) {
  if (on_cuda()) GTEST_SKIP() << "threads belong to the CPU";
  for (const Structure structure :
       {Structure::scattered, Structure::shifted, Structure::repeated}) {
    const Mdp mdp = random_model(structure, 20011, 6).build(context());
    const auto solve = [&](int threads) {
      return solve_mdp(context({.threads = threads}), mdp, {.discount = 0.6});
    };
    const MdpSolution one = solve(1);
    const MdpSolution three = solve(3);
    EXPECT_EQ(one.values, three.values);
    EXPECT_EQ(one.policy, three.policy);
    EXPECT_EQ(one.error_bound, three.error_bound);
  }
}

TEST_P(Bellman, WritesIntoAnyViewOfEitherMemory) {
  const Context on = context();
  const TableMdp table = random_model(Structure::scattered, 300, 4);
  PreparedMdp prepared(on, table.build(on));
  const std::vector<double> start = random_values(300);
  std::vector<double> expected = start;
  for (Index sweeps = 1; sweeps <= 3; ++sweeps) {
    expected = table.sweep(expected, 0.8);
    for (const Memory where : {Memory::host, memory()}) {
      const Buffer<double> cells(on, where, 900);
      const VectorView<double> first = cells.view().slice(0, 300);
      const VectorView<double> strided(cells.data() + 300, 300, 2, where);
      for (const auto& [from, to] :
           {std::pair(first, first), std::pair(first, cells.view().slice(300, 300)),
            std::pair(first, cells.view().slice(100, 300)), std::pair(strided, first),
            std::pair(first, strided), std::pair(strided, strided)}) {
        copy(on, start, from);
        bellman_sweeps_into(on, prepared, from, to, {}, {0.8, sweeps});
        ASSERT_THAT(to_vector(on, to), Pointwise(DoubleNear(1e-12), expected));
      }
    }
  }
}

TEST_P(Bellman, RefusesBadArguments) {
  const Mdp mdp = three_states(1, 0).build(context());
  std::vector<double> values = {0, NAN, 0};
  const auto sweep = [&](SweepOptions options) {
    return [&, options] { (void)bellman_sweeps(context(), mdp, values, options); };
  };
  EXPECT_THAT(sweep({0.9}), refuses<InvalidInput>("state 1", "nan"));
  EXPECT_THAT(sweep({}), refuses<InvalidInput>("discount"));
  EXPECT_THAT(sweep({0.9, 0}), refuses<InvalidInput>("sweeps"));
  values.pop_back();
  EXPECT_THAT(sweep({0.9}), refuses<InvalidInput>("3 entries, not 2"));
}

RECKON_ON_EVERY_BACKEND(Bellman);

TEST(MdpModel, TripletsRowsAndDenseArraysGiveOneModel) {
  const Context context;
  const std::vector<Transition> shuffled = {
      {1, 0, 1, 1, 3}, {0, 1, 1, 0.25, 10}, {0, 1, 0, 0.5, 2}, {0, 1, 1, 0.25, 10}};
  const std::vector<Index> offsets = {0, 1, 3, 4, 4};
  const std::vector<std::int32_t> targets = {0, 1, 0, 1};
  const std::vector<double> chances = {1, 0.5, 0.5, 1};
  const Matrix<double> rewards = {{-kInfinite, 2}, {3, 0}};
  const std::vector<double> extras = {0, 8, 0, 0};
  const Matrix<double> dense = {{1, 0}, {0.5, 0.5}, {0, 1}, {0, 0}};
  const Matrix<double> dense_extras = {{0, 0}, {0, 8}, {0, 0}, {0, 0}};
  for (const Mdp& mdp :
       {Mdp::from_transitions(context, shuffled),
        Mdp::from_csr(context, {2, 2, offsets, targets, chances, rewards.cells(), extras}),
        Mdp::from_dense(context, {2, dense, rewards, dense_extras})}) {
    EXPECT_EQ(mdp.states(), 2);
    EXPECT_EQ(mdp.actions(), 2);
    EXPECT_EQ(mdp.transitions(), 3);
    EXPECT_THAT(mdp.transitions_from(0),
                ElementsAre(Transition{0, 1, 0, 0.5, 6}, Transition{0, 1, 1, 0.5, 6}));
    EXPECT_THAT(mdp.transitions_from(1), ElementsAre(Transition{1, 0, 1, 1, 3}));
  }
}

TEST(MdpModel, ATerminalStateIgnoresItsTransitions) {
  const Mdp mdp = TableMdp{3, {{0, 0, 1, 1, 1}, {1, 0, 0, 0.3, 1}}, {{1, 4}}}.build(Context());
  EXPECT_FALSE(mdp.is_terminal(0));
  EXPECT_TRUE(mdp.is_terminal(1) && mdp.is_terminal(2));
  EXPECT_THAT(mdp.initial_values(), ElementsAre(0, 4, 0));
}

TEST(MdpModel, NamesWhatIsWrong) {
  const auto build = [](const TableMdp& table) {
    return [table] { (void)table.build(Context()); };
  };
  EXPECT_THAT(build({0, {{0, 0, 0, 0.5, 1}, {0, 0, 1, 0.4, 1}}}),
              refuses<InvalidInput>("state 0, action 0", "0.9"));
  EXPECT_THAT(build({0, {{2, 1, 0, -0.5, 1}, {2, 1, 1, 1.5, 1}}}),
              refuses<InvalidInput>("state 2, action 1", "-0.5"));
  EXPECT_THAT(build({0, {{0, 0, 0, 1, NAN}}}), refuses<InvalidInput>("reward"));
  EXPECT_THAT(build({0, {{0, -1, 0, 1, 0}}}), refuses<InvalidInput>("action -1"));
  EXPECT_THAT(build({2, {{0, 0, 2, 1, 0}}}), refuses<InvalidInput>("transition 0", "state 2"));
  EXPECT_THAT(build({2, {{0, 0, 1, 1, 0}}, {{5, 1}}}), refuses<InvalidInput>("terminal state 5"));
  EXPECT_THAT(build({}), refuses<InvalidInput>("no states"));

  const std::vector<Index> falling = {0, 2, 1};
  EXPECT_THAT([&] { (void)Mdp::from_csr(Context(), {2, 1, falling, {}, {}}); },
              refuses<InvalidInput>("row_offsets"));
  int calls = 0;
  const auto fickle = [&](std::int32_t, std::vector<Transition>& to) {
    for (int action = 0; action <= calls; ++action) to.push_back({0, action, 0, 1, 0});
    ++calls;
  };
  EXPECT_THAT([&] { (void)Mdp::from_function(Context(), 1, fickle); },
              refuses<InvalidInput>("changed"));
}

TEST(MdpModel, AHugeStateNumberIsRefusedBeforeAllocating) {
  const TableMdp table = {0, {{0, 0, 2'000'000'000, 1, 0}}};
  EXPECT_THAT([&] { (void)table.build(Context({.memory_budget = 1 << 30})); },
              refuses<OutOfMemory>("2000000001 states"));
}

}  // namespace
}  // namespace reckon::test
