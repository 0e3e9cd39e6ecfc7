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

// Counts down to 0, where it is worth 5. Action 1 is there only in even states.
struct Countdown {
  double chance = 1;
  Index step = 1;

  static int states() { return 50; }
  static int actions() { return 2; }
  template <class Emit>
  void transitions(std::int32_t state, std::int32_t action, Emit emit) const {
    if (state > 0 && action == 0) emit(state - step, chance, -1.0);
    if (state > 0 && action == 1 && state % 2 == 0) emit(state - 2, 1.0, -1.0);
  }
  static double terminal_value(std::int32_t) { return 5; }
};

TEST(MdpFunctionModel, AUsersFunctionIsSolvedWithItsRowsRescaled) {
  const Context context;
  const FunctionMdp mdp(context, Countdown{0.999999});
  const MdpSolution solution = solve_mdp(context, mdp, {.discount = 0.5, .tolerance = 1e-12});
  EXPECT_THAT(std::span(solution.values).first(4),
              Pointwise(DoubleNear(1e-12), {5.0, 1.5, 1.5, -0.25}));
  EXPECT_THAT(std::span(solution.policy).first(4), ElementsAre(kNoAction, 0, 1, 0));
  EXPECT_NEAR(solve_mdp(context, mdp, {1}).values[49], 5 - 25, 1e-6);
  EXPECT_NEAR(solve_mdp(context, mdp, {1 - 1e-12}).values[49], 5 - 25, 1.1e-6);
  EXPECT_NEAR(solve_mdp(context, mdp, {.discount = 1 - 1e-12, .minimize = true}).values[49], 5 - 49,
              1.1e-6);
}

TEST(MdpFunctionModel, NamesWhatIsWrong) {
  EXPECT_THAT([] { FunctionMdp(Context(), Countdown{0.9}); },
              refuses<InvalidInput>("state 1, action 0", "0.9"));
  EXPECT_THAT([] { FunctionMdp(Context(), Countdown{1, Index{1} << 32}); },
              refuses<InvalidInput>("state 1, action 0", "next state"));
  EXPECT_THAT(
      [] { (void)solve_mdp(Context({Backend::cuda}), FunctionMdp(Context(), Countdown{}), {0.5}); },
      refuses<BackendError>("function_mdp"));
  const Matrix<std::uint8_t> cells = {{0, 1}};
  EXPECT_THAT([&] { GridWorld(Context(), cells, {{}}, 0); }, refuses<InvalidInput>("column 1"));
  EXPECT_THAT([&] { GridWorld(Context(), cells, {{}, {}}, 2); }, refuses<InvalidInput>("slip"));
}

using MdpFunction = BackendTest;

TEST_P(MdpFunction, TheGridWorldMatchesATableThatWasMadeAnotherWay) {
  const Index side = sized(35, 23);
  const Mdp table = generate(context(), datasets::GridWorld{side, 0.3, 0.2}, 1);
  Matrix<std::uint8_t> cells(side, side);
  for (const std::int32_t state : table.terminal_states()) cells(state / side, state % side) = 1;
  cells(side - 1, side - 1) = 2;
  const GridWorld grid(context(), cells,
                       {{CellRole::open, -1}, {CellRole::wall, 9}, {CellRole::terminal}}, 0.3);
  EXPECT_EQ(grid.model().transitions(), table.transitions());

  // Room for two values and an action, and no more.
  const Context tight = context({.memory_budget = static_cast<std::size_t>(21 * side * side)});
  const MdpSolution solution = solve_mdp(tight, grid.model(), {0.8});
  EXPECT_EQ(solution.report.backend, GetParam().backend);
  EXPECT_THAT(solution.values,
              Pointwise(DoubleNear(2e-6), solve_mdp(context(), table, {0.8}).values));

  const HorizonOptions options = {.horizon = 6, .minimize = true};
  EXPECT_THAT(solve_horizon(context(), grid.model(), options).values,
              Pointwise(DoubleNear(1e-12), solve_horizon(context(), table, options).values));
}

TEST_P(MdpFunction, TheFourByThreeWorldHasItsTextbookValues) {
  const io::GridFile file = io::read_grid_world(context(), dataset("four_by_three.grid"));
  for (const double discount : {1.0, 1 - 1e-12}) {
    const MdpSolution solution = solve_mdp(context(), file.grid.model(), {discount});
    EXPECT_THAT(solution.values,
                Pointwise(DoubleNear(6e-4), {0.812, 0.868, 0.918, 1.0, 0.762, 0.0, 0.660, -1.0,
                                             0.705, 0.655, 0.611, 0.388}));
    EXPECT_THAT(solution.policy, ElementsAre(1, 1, 1, -1, 0, -1, 0, -1, 0, 3, 3, 3));
  }
}

RECKON_ON_EVERY_BACKEND(MdpFunction);

}  // namespace
}  // namespace reckon::test
