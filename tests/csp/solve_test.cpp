#include <gmock/gmock.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "reckon/io/csp_file.hpp"
#include "tests/csp/brute_force.hpp"
#include "tests/support/data.hpp"

namespace reckon::test {
namespace {

using namespace csp;

bool is_solved_by(const Model& model, const std::optional<Assignment>& solution) {
  return solution && std::ranges::all_of(model.constraints(), [&](const Constraint& each) {
           return solution->satisfies(each);
         });
}

bool is_valid(const ColoringGraph& graph, const ColoringResult& result) {
  return std::ssize(result.colors) == graph.vertices &&
         std::ranges::all_of(
             result.colors,
             [&](Value color) { return color >= 0 && color < result.color_count; }) &&
         std::ranges::all_of(graph.edges, [&](auto edge) {
           return result.colors[edge.first] != result.colors[edge.second];
         });
}

// Hard to refute, as no one constraint sees that there are too few holes.
Model pigeons(std::int32_t count) {
  ColoringGraph graph = {count, {}};
  for (std::int32_t a = 0; a < count; ++a) {
    for (std::int32_t b = 0; b < a; ++b) graph.edges.emplace_back(a, b);
  }
  return coloring(graph, count - 1);
}

Model golomb(Index marks) {
  Model model;
  const std::vector<Var> mark = model.variables(marks, 0, marks * marks);
  std::vector<Var> gaps;
  for (Index i = 0; i < marks; ++i) {
    for (Index j = 0; j < i; ++j)
      model.add(gaps.emplace_back(model.variable(1, marks * marks)) == mark[i] - mark[j]);
  }
  model.add(mark[0] == 0);
  model.add(all_different(gaps));
  model.minimize(mark.back());
  return model;
}

TEST(CspSolve, ColorsAustralia) {
  const Context context;
  const ColoringGraph graph = io::read_coloring_graph(context, dataset("australia.col"));
  EXPECT_EQ(count_solutions(context, coloring(graph, 3)).count, 18);
  EXPECT_EQ(solve(context, coloring(graph, 2)).status, Status::unsatisfiable);
}

TEST(CspSolve, CountsQueensInBothModels) {
  const Context context;
  for (Index n = 4; const std::uint64_t count : {2, 10, 4, 40, 92}) {
    EXPECT_EQ(count_solutions(context, queens(n)).count, count);
    EXPECT_EQ(count_solutions(context, queens_by_square(n++)).count, count);
  }
}

TEST(CspSolve, StrongerFilteringVisitsFewerNodes) {
  const auto nodes = [](Filtering filtering) {
    const Result result = count_solutions(
        Context(), queens(7), {.filtering = filtering, .variable_order = VariableOrder::input});
    EXPECT_EQ(result.count, 40);
    return result.nodes;
  };
  EXPECT_GT(nodes(Filtering::none), nodes(Filtering::forward));
  EXPECT_GT(nodes(Filtering::forward), nodes(Filtering::arc));
}

TEST(CspSolve, FollowsPhasesAndValueOrders) {
  Model model;
  const Var x = model.variable(0, 9, "x");
  const Var y = model.variable(0, 9, "y");
  model.add(x + y <= 12);
  model.add(one_of(x, Values{1, 2, 3, 6, 9}));
  const auto first = [&](Var variable, ValueOrder order) {
    return solve(Context(), model, {.phases = {{{variable}, VariableOrder::input, order}}})
        .solution.value()[variable];
  };
  EXPECT_EQ(first(x, ValueOrder::greatest), 9);
  EXPECT_EQ(first(x, ValueOrder::median), 3);
  EXPECT_EQ(first(x, ValueOrder::middle), 6);
  EXPECT_EQ(first(model.find("y"), ValueOrder::upper_half), 9);
  model.add(y >= 9 - x);
  model.add(y != 2 * x);
  EXPECT_EQ(first(x, ValueOrder::least_constraining), 6);  // It leaves y 3 to 6.
}

TEST(CspSolve, ThreadsMeetEachSolutionOnce) {
  const std::vector<Values> alone = all_solutions(Context({.threads = 1}), queens(10));
  EXPECT_EQ(alone.size(), 724);
  for (const int threads : {2, 5}) {
    const Context context({.threads = threads});
    EXPECT_EQ(all_solutions(context, queens(10)), alone);
    EXPECT_EQ(count_solutions(context, queens(11)).count, 2680);
    for (const Restarts restarts : {Restarts::never, Restarts::geometric, Restarts::luby}) {
      EXPECT_EQ(solve(context, pigeons(8), {.restarts = restarts}).status, Status::unsatisfiable);
      const Result best =
          solve(context, golomb(7 + (restarts == Restarts::never ? 1 : 0)), {.restarts = restarts});
      EXPECT_EQ(best.status, Status::optimal);
      EXPECT_EQ(best.objective, restarts == Restarts::never ? 34 : 25);
    }
  }
}

TEST(CspSolve, SolvesComponentsApart) {
  Model model;
  for (int part = 0; part < 20; ++part) model.add(all_different(model.variables(3, 1, 3)));
  const Result result = count_solutions(Context(), model);
  EXPECT_EQ(result.count, 3'656'158'440'062'976);  // 6^20
  EXPECT_LT(result.nodes, 500);
  model.variables(2, 0, 1000);
  EXPECT_THROW((void)count_solutions(Context(), model), NoAnswer);
}

TEST(CspSolve, TreesNeedNoBacktracking) {
  int solved = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    RandomStream random(seed, 0);
    Model model;
    const std::vector<Var> v = model.variables(100, 0, 7);
    for (Index i = 1; i < std::ssize(v); ++i) {
      const auto allows = [bits = random.bits()](Value a, Value b) {
        return (bits >> (8 * a + b) & 1) != 0;
      };
      model.add(satisfies(v[random.below(i)], v[i], allows));
    }
    const Result result = solve(Context(), model);
    EXPECT_EQ(result.failures, 0);
    solved += is_solved_by(model, result.solution) ? 1 : 0;
  }
  EXPECT_GT(solved, 10);
}

TEST(CspSolve, WideObjectivesDoNotCreep) {
  Model model;
  const Var x = model.variable(0, 1'000'000'000'000);
  const Var y = model.variable(0, 1'000'000'000'000);
  model.add(2 * x + 3 * y <= 1'200'000'000'001);
  model.add(x <= y);
  model.maximize(x);
  const Result result = solve(Context(), model, {.max_nodes = 100'000});
  EXPECT_EQ(result.status, Status::optimal);
  EXPECT_EQ(result.objective, 240'000'000'000);
}

TEST(CspSolve, StopsAtLimitsWithoutClaimingAnything) {
  const Result few = solve(Context({.threads = 1}), pigeons(20), {.max_nodes = 500});
  EXPECT_EQ(few.status, Status::unknown);
  EXPECT_EQ(few.stopped, StopReason::iteration_limit);
  EXPECT_EQ(few.nodes, 500);
  const Result late = solve(Context({.time_limit = 0.02}), pigeons(20));
  EXPECT_EQ(late.status, Status::unknown);
  EXPECT_EQ(late.stopped, StopReason::time_limit);
  const Result unproven = solve(Context(), golomb(12), {.max_nodes = 3000});
  EXPECT_EQ(unproven.status, Status::satisfied);
  EXPECT_TRUE(is_solved_by(golomb(12), unproven.solution));
}

TEST(CspSolve, CallbacksCanEndTheSearchOrThrow) {
  const Context context({.threads = 3});
  int seen = 0;
  const Result result =
      for_each_solution(context, queens(12), [&](const Assignment&) { return ++seen < 700; });
  EXPECT_EQ(result.count, 700);
  EXPECT_EQ(result.stopped, StopReason::cancelled);
  const auto fails = [&](const Assignment&) {
    return ++seen < 1400 ? true : throw std::range_error("enough");
  };
  EXPECT_THROW(for_each_solution(context, queens(12), fails), std::range_error);
}

TEST(CspSolve, RefusesBadModels) {
  Model model;
  const Var x = model.variable(0, 1);
  EXPECT_THROW(model.add(x != Var{5}), InvalidInput);
  EXPECT_THROW(model.variable(0, INT64_MAX), InvalidInput);
  EXPECT_THROW(model.prefer(x == 1, -1), InvalidInput);
  EXPECT_THROW((void)table({x, x}, {1, 2, 3}), InvalidInput);
  EXPECT_THROW((void)(INT64_MAX * (2 * x)), InvalidInput);
  EXPECT_THROW((void)model.find("y"), InvalidInput);
  EXPECT_THROW((void)solve(Context(), model, {.phases = {{{Var{1}}}}}), InvalidInput);
  EXPECT_THROW((void)sudoku("12"), InvalidInput);
}

TEST(CspSolve, SolvesThePublicSudokus) {
  RECKON_SKIP_UNLESS_PRESENT(public_data("csp/sudoku_hard.txt"));
  std::ifstream file(public_data("csp/sudoku_hard.txt"));
  int count = 0;
  for (std::string puzzle, answer; file >> puzzle >> answer; ++count) {
    EXPECT_EQ(spell_sudoku(solve(Context(), sudoku(puzzle)).solution.value()), answer);
    EXPECT_EQ(count_solutions(Context(), sudoku(puzzle)).count, 1);
  }
  EXPECT_EQ(count, 106);
}

TEST(CspSolve, TakesWideGapsOutOfDomainsAtOnce) {
  Model model;
  const std::vector<Var> x = model.variables(400, 0, 1'000'000);
  for (const Var each : x) model.add(one_of(each, std::array<Value, 3>{0, 500, 1'000'000}));
  model.add(sum(x) == 1000);
  EXPECT_TRUE(is_solved_by(model, solve(Context(), model).solution));
}

TEST(CspSolve, NarrowsWideRemaindersAndPowers) {
  const Context context({.threads = 1});
  Model clock;
  const Var time = clock.variable(0, 2'000'000'000'000);
  clock.add(csp::remainder(constant(77), time, constant(1'000'003)));
  clock.add(csp::remainder(constant(5), time, constant(997)));
  EXPECT_EQ(count_solutions(context, clock).count, 2006);

  Model cubes;
  const Var root = cubes.variable(-kLargestValue, kLargestValue);
  const Var cube = cubes.variable(-1000, 1000);
  cubes.add(power(cube, root, constant(3)));
  const Options by_halves = {.variable_order = VariableOrder::input};
  EXPECT_EQ(count_solutions(context, cubes, by_halves).count, 21);
}

TEST(CspSolve, FiltersTheTopOfAWideDomainInOnePass) {
  Model model;
  const Var x = model.variable(0, 1'000'000'000);
  Index tests = 0;
  model.add(x <= 5000);
  model.add(satisfies(x, [&](Value value) { return ++tests > 0 && value < 3; }));
  EXPECT_EQ(count_solutions(Context({.threads = 1}), model).count, 3);
  EXPECT_LT(tests, 100'000);
}

TEST(CspSolve, LeansTheWayOfTheEquationThatDefinesTheObjective) {
  Model model;
  const std::vector<Var> x = model.variables(200, 0, 10);
  const Var total = model.variable(-10'000, 10'000);
  model.add(sum(std::span(x).first(100)) - sum(std::span(x).last(100)) == total);
  model.maximize(total);
  const Result result = solve(Context({.threads = 1}), model, {.max_nodes = 500});
  EXPECT_EQ(result.status, Status::optimal);
  EXPECT_EQ(result.objective, 1000);
}

TEST(CspColoring, FindsTheChromaticNumberOfRandomGraphs) {
  const Context context({.threads = 1});
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    RandomStream random(seed, 0);
    ColoringGraph graph = {12, {}};
    for (std::uint64_t i = 0; i < seed; ++i) {
      const auto a = static_cast<std::int32_t>(random.below(12));
      graph.edges.emplace_back(a, (a + 1 + random.below(11)) % 12);
    }
    const ColoringResult result = color_graph(context, graph);
    ASSERT_TRUE(is_valid(graph, result));
    EXPECT_EQ(result.status, Status::optimal);
    EXPECT_EQ(solve(context, coloring(graph, result.color_count - 1)).status,
              Status::unsatisfiable);
    EXPECT_EQ(color_graph(context, graph, result.color_count - 1).status, Status::unsatisfiable);
    EXPECT_TRUE(is_valid(graph, color_graph(context, graph, result.color_count)));
  }
}

TEST(CspColoring, ColorsThePublicGraphs) {
  RECKON_SKIP_UNLESS_PRESENT(public_data("csp/expected.json"));
  const auto all = nlohmann::json::parse(std::ifstream(public_data("csp/expected.json")));
  for (const auto& [name, expected] : all.items()) {
    if (!name.ends_with(".col")) continue;
    const ColoringGraph graph = io::read_coloring_graph(Context(), public_data("csp") / name);
    const ColoringResult result = color_graph(Context({.time_limit = 1}), graph);
    const Index chromatic = expected["chromatic_number"];
    EXPECT_TRUE(is_valid(graph, result)) << name;
    EXPECT_LE(result.lower_bound, chromatic) << name;
    EXPECT_EQ(result.status == Status::optimal ? result.color_count : chromatic, chromatic) << name;
  }
}

TEST(MinConflicts, PlacesQueens) {
  for (const Index n : {1, 4, 8, 60, 500, 20'000}) {
    const Model model = queens(n);
    EXPECT_TRUE(is_solved_by(model, min_conflicts(Context(), model).solution)) << n;
  }
}

TEST(MinConflicts, GivesOnlySolutionsAndNeverARefutation) {
  int solvable = 0;
  int solved = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const RandomModel random(seed, static_cast<int>(seed % RandomModel::kKinds), 0);
    const std::set<Values> all = random.solutions();
    const Result result = min_conflicts(Context(), random.model, {.max_steps = 2000, .seed = seed});
    EXPECT_EQ(result.status, result.solution ? Status::satisfied : Status::unknown);
    EXPECT_TRUE(!result.solution || all.contains(result.solution->values)) << seed;
    solvable += all.empty() ? 0 : 1;
    solved += result.solution ? 1 : 0;
  }
  EXPECT_GT(solved, 0.9 * solvable);
}

}  // namespace
}  // namespace reckon::test
