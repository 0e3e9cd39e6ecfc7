// The problems that come with the library, against plainer searches and the public answers.
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <numeric>

#include "reckon/core/random.hpp"
#include "reckon/io/search_file.hpp"
#include "reckon/search.hpp"
#include "tests/support/data.hpp"

namespace reckon::test {
namespace {

using namespace search;
using enum Method;

int below(RandomStream& random, int limit) { return static_cast<int>(random.uniform() * limit); }

std::vector<int> shuffled(RandomStream& random, int first, int count) {
  std::vector<int> items(count);
  std::ranges::iota(items, first);
  for (int i = 1; i < count; ++i) std::swap(items[i], items[below(random, i + 1)]);
  return items;
}

// The rules, written again from the terrain alone. Returns the cost.
double walk(const Grid& grid, const Path<GridProblem>& path) {
  double cost = 0;
  for (const auto& [from, to] : path.states | std::views::pairwise) {
    for (const Cell cell : {to, Cell{from.x, to.y}, Cell{to.x, from.y}}) {
      const Terrain terrain = grid.terrain(cell);
      EXPECT_TRUE(terrain == Terrain::ground ||
                  (terrain == Terrain::water && grid.terrain(from) == terrain));
    }
    const double step = std::hypot(to.x - from.x, to.y - from.y);
    EXPECT_LT(step, grid.moves() == Moves::four ? 1.1 : 1.5);
    cost += step;
  }
  return cost;
}

TEST(GridSearch, AStarAndJumpPointsAgreeWithUniformCost) {
  const Context context;
  Workspace<GridProblem> workspace;
  for (int seed = 0; seed < 240; ++seed) {
    SCOPED_TRACE(seed);
    RandomStream random(seed, 0);
    // Either side of a word of 64 cells.
    Matrix<Terrain> terrain(1 + below(random, seed % 5 == 0 ? 140 : 30),
                            1 + below(random, seed % 5 == 1 ? 140 : 30));
    const auto any_cell = [&] {
      return Cell{below(random, terrain.columns()), below(random, terrain.rows())};
    };
    for (int i = below(random, 1 + terrain.cells().size() / 2); i > 0; --i) {
      const Cell cell = any_cell();
      terrain(cell.y, cell.x) = seed % 7 == 0 && i % 4 != 0 ? Terrain::water : Terrain::wall;
    }
    const Grid grid(context, terrain, seed % 3 == 0 ? Moves::four : Moves::eight);
    for (int query = 0; query < 12; ++query) {
      const GridProblem problem(grid, any_cell(), any_cell());
      const auto plain = find_path(context, problem, workspace, {ucs});
      for (const Method method : {ucs, astar, jps}) {
        const auto result = find_path(context, problem, workspace, {method});
        ASSERT_EQ(result.status, plain.status) << to_string(method);
        if (result.status != Status::found) continue;
        ASSERT_NEAR(result.cost, plain.cost, 1e-9) << to_string(method);
        ASSERT_NEAR(walk(grid, result), plain.cost, 1e-9) << to_string(method);
        ASSERT_EQ(result.states.front(), problem.start());
        ASSERT_EQ(result.states.back(), problem.goal());
        ASSERT_EQ(result.actions.size() + 1, result.states.size());
      }
    }
  }
}

TEST(GridSearch, ANearGoalTakesTheSameWorkOnAnyMap) {
  const Context context;
  for (const Method method : {astar, jps}) {
    std::vector<Index> generated;
    for (const int side : {400, 1000}) {
      const Grid grid(context, Matrix<Terrain>(side, side));
      generated.push_back(
          find_path(context, GridProblem(grid, {200, 200}, {201, 200}), {method}).generated);
    }
    EXPECT_EQ(generated[0], generated[1]);
    EXPECT_LT(generated[0], 50);
  }
}

void run_scenarios(Index every) {
  const Context context;
  for (const std::string name :
       {"brc202d", "Berlin_0_256", "16room_000", "maze512-8-0", "random512-20-0"}) {
    const auto folder = public_data("search/grids");
    RECKON_SKIP_UNLESS_PRESENT(folder);
    const Grid grid(context, io::read_map(context, folder / (name + ".map.gz")));
    const auto all =
        io::read_scenarios(context, folder / (name + ".map.scen.gz"), grid.width(), grid.height());
    const auto scenarios = all | std::views::stride(every);
    const auto problems = scenarios | std::views::transform([&](const io::Scenario& each) {
                            return GridProblem(grid, each.from, each.to);
                          });
    for (const Method method : {automatic, astar}) {
      const auto batch = find_paths(context, problems, {.method = method, .keep_path = false});
      for (const auto& [scenario, path] : std::views::zip(scenarios, batch.paths)) {
        ASSERT_NEAR(path.cost, scenario.cost, 1e-5 * scenario.cost) << name;
      }
    }
  }
}

TEST(GridSearch, ASampleOfThePublicScenarios) { run_scenarios(97); }
TEST(GridSearch, DISABLED_EveryPublicScenario) { run_scenarios(1); }

TEST(GraphSearch, RomeHasItsKnownDistances) {
  RECKON_SKIP_UNLESS_PRESENT(public_data("search/expected.json"));
  const auto expected =
      nlohmann::json::parse(std::ifstream(public_data("search/expected.json")))["roads/rome99.gr"];
  const Context context;
  const Graph graph = io::read_graph(context, public_data("search/roads/rome99.gr")).graph;
  const std::vector<double> distances = distances_from(context, graph, 0);
  EXPECT_EQ(std::reduce(distances.begin(), distances.end()),
            expected["from_node_1"]["sum_of_metres"]);
  EXPECT_EQ(std::ranges::max(distances), expected["from_node_1"]["max_metres"]);
  const Landmarks landmarks(context, graph);
  Index guided = 0;
  Index blind = 0;
  for (const auto& query : expected["queries"]) {
    const GraphProblem problem(graph, query["source"].get<int>() - 1,
                               query["target"].get<int>() - 1, &landmarks);
    for (const Method method : {astar, ucs}) {
      const auto result = find_path(context, problem, {method});
      EXPECT_EQ(result.cost, query["metres"]);
      (method == astar ? guided : blind) += result.expanded;
    }
    for (const Method method : {bfs, ids}) {
      EXPECT_EQ(find_path(context, problem, {method}).actions.size(), query["fewest_arcs"]);
    }
  }
  EXPECT_LT(8 * guided, blind);
}

TEST(TileSearch, BothHeuristicsAreAdmissibleForAnyShapeAndGoal) {
  const Context context;
  RandomStream random(0, 0);
  for (const auto& [width, height] : {std::pair(2, 2), {3, 2}, {2, 4}, {3, 3}, {3, 3}, {3, 3}}) {
    const int cells = width * height;
    const TileBoard board(width, height, shuffled(random, 0, cells));
    const TileManhattan manhattan(board);
    const TilePatterns patterns(context, board);
    for (int i = 0; i < 6; ++i) {
      const std::vector<int> tiles = shuffled(random, 0, cells);
      const SlidingTiles plain(manhattan, tiles);
      const SlidingTiles strong(patterns, tiles);
      const double cost = find_path(context, plain, {i == 0 ? bfs : astar}).cost;
      EXPECT_EQ(find_path(context, plain).cost, cost);
      EXPECT_EQ(find_path(context, strong).cost, cost);
      if (cells > 6) continue;
      // With no goal in reach, even an endless estimate is admissible.
      const WithHeuristic endless(plain, [](const auto&) { return kUnreachable; });
      EXPECT_EQ(check_heuristic(context, endless).is_admissible(), !plain.is_solvable());
      if (plain.is_solvable()) {
        EXPECT_TRUE(check_heuristic(context, strong).is_admissible());
      }
    }
  }
}

TEST(TileSearch, TheWrongParityHasNoPathAtOnce) {
  const TileManhattan guide(TileBoard(4, 4));
  const auto result = find_path(
      Context(),
      SlidingTiles(guide, std::vector{0, 2, 1, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}));
  EXPECT_EQ(result.status, Status::no_path);
  EXPECT_EQ(result.expanded, 0);
}

void run_korf(int longest) {
  RECKON_SKIP_UNLESS_PRESENT(public_data("search/korf100.txt"));
  const Context context;
  const TilePatterns patterns(context, TileBoard(4, 4));
  std::vector<SlidingTiles<TilePatterns>> problems;
  std::vector<int> lengths;
  std::ifstream file(public_data("search/korf100.txt"));
  for (std::string line; std::getline(file, line);) {
    const std::vector<int> numbers = io::parse_whole_numbers(line);
    if (numbers.back() > longest) continue;
    problems.emplace_back(patterns, std::span(numbers).subspan(1, 16));
    lengths.push_back(numbers.back());
  }
  ASSERT_GT(lengths.size(), 10);
  const auto batch = find_paths(context, problems);
  for (const auto& [length, path] : std::views::zip(lengths, batch.paths)) {
    EXPECT_EQ(path.cost, length);
    EXPECT_EQ(path.states.back().tiles, patterns.board().goal());
  }
}

TEST(TileSearch, TheShortestOfKorfsPuzzles) { run_korf(47); }
TEST(TileSearch, DISABLED_AllOfKorfsPuzzles) { run_korf(100); }

TEST(PancakeSearch, TheLargestOutOfPlaceIsAdmissibleOnlyBySize) {
  const Context context;
  for (const FlipCost cost : {FlipCost::size, FlipCost::unit}) {
    const Pancakes reversed(std::vector{4, 3, 2, 1}, cost);
    EXPECT_EQ(find_path(context, reversed).cost, cost == FlipCost::size ? 4 : 1);
    const WithHeuristic largest(
        reversed, [&](const auto& stack) { return reversed.largest_out_of_place(stack); });
    EXPECT_EQ(check_heuristic(context, largest).is_admissible(), cost == FlipCost::size);

    RandomStream random(1, 0);
    const Pancakes six(shuffled(random, 1, 6), cost);
    const auto check = check_heuristic(context, six);
    EXPECT_TRUE(check.is_admissible());
    EXPECT_EQ(check.states, 720);
    for (const Method method : {astar, idastar}) {
      EXPECT_EQ(find_path(context, six, {method}).cost, find_path(context, six, {ucs}).cost);
    }
  }
}

TEST(DotSearch, EatsEveryDotInTheFewestSteps) {
  const Context context;
  const io::MazeFile maze = io::read_maze(context, dataset("dots.maze"));
  const DotsProblem problem(context, Grid(context, maze.terrain, Moves::four), maze.start,
                            maze.dots);
  const auto result = find_path(context, problem);
  EXPECT_EQ(result.cost, find_path(context, problem, {bfs}).cost);
  for (const Cell dot : maze.dots)
    EXPECT_TRUE(std::ranges::contains(result.states, dot, &DotsProblem::State::cell));
  const auto check = check_heuristic(context, problem);
  EXPECT_TRUE(check.is_consistent());
  EXPECT_LE(check.states, std::ranges::count(maze.terrain.cells(), Terrain::ground)
                              << maze.dots.size());

  using enum Terrain;
  const Grid split(context, Matrix<Terrain>{{ground, wall, ground}});
  EXPECT_EQ(find_path(context, DotsProblem(context, split, {0, 0}, std::vector{Cell{2, 0}})).status,
            Status::no_path);
}

TEST(GridSearch, TheMemoryBudgetCutsItOff) {
  Matrix<Terrain> terrain(300, 300);
  terrain(299, 298) = terrain(298, 299) = Terrain::wall;
  const Grid grid(Context(), terrain);
  const GridProblem problem(grid, {0, 0}, {299, 299});
  EXPECT_EQ(find_path(Context({.memory_budget = 1 << 18}), problem, {astar}).limit, Limit::memory);
}

TEST(GridSearch, AKeptWorkspaceTakesNoFreshPages) {
  const Context context;
  const Grid grid(context, Matrix<Terrain>(4096, 4096));
  Workspace<GridProblem> workspace;
  const auto faults_after_many_queries = [&] {
    for (int i = 0; i < 2000; ++i) {
      const Cell from = {40 * (i % 100), 40 * (i % 100)};
      EXPECT_EQ(find_path(context, GridProblem(grid, from, {from.x + 1, from.y}), workspace).cost,
                1);
    }
    rusage usage = {};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt;
  };
  const auto before = faults_after_many_queries();
  // Fresh arrays would take several thousand; a sanitizer's allocator takes some of its own.
  EXPECT_LT(faults_after_many_queries() - before, 1000);
}

TEST(GridSearch, AStarQueuesFewCellsTwice) {
  const Context context;
  Matrix<Terrain> terrain(100, 100);
  for (int y = 1; y < 100; ++y) terrain(y, 80) = Terrain::wall;
  const Grid grid(context, terrain);
  const auto result = find_path(context, GridProblem(grid, {5, 90}, {95, 90}), {astar});
  EXPECT_LT(result.generated, 1.1 * result.expanded);
}

TEST(GridSearch, AutomaticJumpsUnlessObstaclesAreSpecks) {
  Matrix<Terrain> terrain(200, 200);
  const auto preferred = [&] {
    const Grid grid(Context(), terrain);
    return GridProblem(grid, {}, {}).preferred_method();
  };
  EXPECT_EQ(preferred(), jps);
  for (int i = 10; i < 200; i += 2) terrain(i, 37 * i % 200) = Terrain::wall;
  EXPECT_EQ(preferred(), astar);
  for (int y = 1; y < 200; ++y) terrain(y, 80) = Terrain::wall;
  EXPECT_EQ(preferred(), jps);
}

}  // namespace
}  // namespace reckon::test
