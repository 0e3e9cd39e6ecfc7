// The strategies, on small graphs and on problems that are written as a user would.
#include <gmock/gmock.h>

#include <map>

#include "reckon/core/random.hpp"
#include "reckon/io/search_file.hpp"
#include "reckon/search.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/data.hpp"

namespace reckon::test {
namespace {

using namespace search;
using enum Method;
using ::testing::ElementsAre;

// No index, so states are hashed. It starts at S and ends at G.
struct Letters {
  using State = char;
  using Action = int;

  std::vector<std::tuple<char, char, double>> arcs;
  std::map<char, double> estimates = {};

  char start() const { return 'S'; }
  bool is_goal(char state) const { return state == 'G'; }
  void successors(char state, const auto& visit) const {
    for (int number = 0; const auto& [from, to, cost] : arcs) {
      if (from == state) visit(number, to, cost);
      ++number;
    }
  }
  double heuristic(char state) const { return estimates.contains(state) ? estimates.at(state) : 0; }
};

// A walk on the whole numbers by make and undo, which may go round a ring.
struct Walk {
  using State = Index;
  using Action = int;

  Index goal;
  Index ring = INT32_MAX;

  Index start() const { return 0; }
  bool is_goal(Index state) const { return state == goal; }
  void actions(Index /*state*/, const auto& visit) const {
    for (const int step : {-1, 1}) visit(step);
  }
  int make(Index& state, int step) const {
    state = (state + step + ring) % ring;
    return 1;
  }
  void undo(Index& state, int step) const { make(state, -step); }
  Index heuristic(Index state) const { return ring == INT32_MAX ? std::abs(goal - state) : 0; }
};

std::string spelled(const Path<Letters>& path) { return {path.states.begin(), path.states.end()}; }

constexpr std::array kGeneralMethods = {automatic,      dfs,    bfs, ids, ucs, greedy, astar,
                                        weighted_astar, idastar};

TEST(Search, RomaniaHasItsTwoRoutes) {
  const Context context;
  const io::GraphFile file = io::read_graph(context, dataset("romania.csv"));
  const GraphProblem problem(file.graph, file.vertices.find("Arad"),
                             file.vertices.find("Bucharest"));
  for (const Mode mode : {Mode::graph, Mode::tree}) {
    for (const Method method : {automatic, ucs, astar, idastar, bfs, ids}) {
      const auto result = find_path(context, problem, {method, mode});
      const bool fewest_roads = method == bfs || method == ids;
      EXPECT_EQ(result.cost, fewest_roads ? 450 : 418) << to_string(method);
      EXPECT_EQ(file.vertices.name_of(result.states.at(2)),
                fewest_roads ? "Fagaras" : "Rimnicu Vilcea");
    }
  }
  EXPECT_EQ(find_path(context, problem, {.method = dls, .depth_limit = 3}).cost, 450);
  EXPECT_EQ(find_path(context, problem, {.method = dls, .depth_limit = 2}).limit, Limit::depth);
  EXPECT_EQ(find_path(context, problem, {.method = ids, .depth_limit = 2}).limit, Limit::depth);
}

TEST(Search, TheGoalIsTestedOnRemoval) {
  const Letters problem = {{{'S', 'A', 2}, {'S', 'B', 2}, {'A', 'G', 2}, {'B', 'G', 3}},
                           {{'A', 2}, {'B', 1}}};
  std::string expanded;
  const auto result =
      find_path(Context(), problem, {}, [&](char state, double) { expanded += state; });
  EXPECT_EQ(expanded, "SBA");
  EXPECT_EQ(spelled(result), "SAG");
  EXPECT_THAT(result.actions, ElementsAre(0, 2));
  EXPECT_EQ(result.cost, 4);
  EXPECT_EQ(result.expanded, 3);
  EXPECT_EQ(result.generated, 4);
}

TEST(Search, AnOverestimateMisleadsAndIsNamed) {
  const Letters problem = {{{'S', 'A', 1}, {'A', 'G', 3}, {'S', 'G', 5}}, {{'A', 6}}};
  EXPECT_EQ(find_path(Context(), problem).cost, 5);
  const auto wrong = check_heuristic(Context(), problem).overestimate.value();
  EXPECT_EQ(wrong.state, 'A');
  EXPECT_EQ(wrong.cost, 3);
}

TEST(Search, AnInconsistentHeuristicStillGivesTheOptimum) {
  const Letters problem = {
      {{'S', 'A', 1}, {'S', 'B', 1}, {'A', 'C', 1}, {'B', 'C', 2}, {'C', 'G', 3}},
      {{'S', 2}, {'A', 4}, {'B', 1}, {'C', 1}}};
  EXPECT_EQ(spelled(find_path(Context(), problem)), "SACG");
  const auto check = check_heuristic(Context(), problem);
  EXPECT_TRUE(check.is_admissible());
  EXPECT_EQ(check.drop.value().from, 'A');
  EXPECT_EQ(check.drop.value().to, 'C');
}

TEST(Search, EveryMethodEndsOnCyclesAndOnAStartThatIsTheGoal) {
  const Context context;
  EXPECT_EQ(
      find_path(context, Letters{{{'S', 'G', 10}, {'S', 'A', 1}, {'A', 'G', 1}}}, {idastar}).cost,
      2);
  for (const Method method : kGeneralMethods) {
    SCOPED_TRACE(to_string(method));
    const Letters apart = {{{'S', 'A', 0}, {'A', 'S', 0}, {'A', 'G', kUnreachable}}};
    EXPECT_EQ(find_path(context, apart, {method}).status, Status::no_path);
    EXPECT_EQ(find_path(context, Walk{9, 5}, {method}).status, Status::no_path);
    const auto stay = find_path(context, Walk{0}, {method});
    EXPECT_EQ(stay.cost, 0);
    EXPECT_THAT(stay.states, ElementsAre(0));
    for (const double cost : {-1.0, std::nan("")}) {
      EXPECT_THROW((void)find_path(context, Letters{{{'S', 'G', cost}}}, {method}), InvalidInput);
    }
  }
}

TEST(Search, APathTooLongForTheStackIsStillFound) {
  const auto result = find_path(Context(), Walk{2500}, {idastar});
  EXPECT_EQ(result.cost, 2500);
  EXPECT_EQ(result.actions, std::vector(2500, 1));
}

TEST(Search, LimitsCutItOff) {
  const Walk far = {1'000'000'000};
  for (const Method method : kGeneralMethods) {
    const auto result = find_path(Context(), far, {.method = method, .max_expansions = 700});
    EXPECT_EQ(result.status, Status::cut_off);
    EXPECT_EQ(result.limit, Limit::expansions);
    EXPECT_EQ(result.expanded, 700);
    EXPECT_TRUE(result.states.empty());
  }
  EXPECT_EQ(find_path(Context({.time_limit = 1e-3}), far).limit, Limit::time);
  const auto full = find_path(Context({.memory_budget = 1 << 20}), far, {bfs});
  EXPECT_EQ(full.limit, Limit::memory);
  EXPECT_GT(full.expanded, (1 << 20) / (48 + 8));
  std::stop_source stop;
  stop.request_stop();
  EXPECT_EQ(find_path(Context({.stop = stop.get_token()}), far).limit, Limit::cancelled);
}

TEST(Search, RefusesOptionsThatMakeNoSense) {
  for (const Options& options : std::vector<Options>{
           {dls}, {jps}, {.weight = 0.5}, {.depth_limit = 3}, {.max_expansions = -1}}) {
    EXPECT_THROW((void)find_path(Context(), Walk{3}, options), InvalidInput);
  }
}

TEST(Search, StatesMayOwnMemory) {
  struct Spelling {
    using State = std::string;
    using Action = char;
    State start() const { return "too long for a small string"; }
    bool is_goal(const State& state) const { return state.ends_with("abbabab"); }
    void successors(const State& state, const std::function<void(char, State, int)>& visit) const {
      for (const char letter : {'a', 'b'}) visit(letter, state + letter, 1);
    }
  };
  for (const Method method : {ucs, bfs, ids}) {
    EXPECT_EQ(std::ranges::to<std::string>(find_path(Context(), Spelling(), {method}).actions),
              "abbabab");
  }
}

// Bellman and Ford's method.
std::vector<double> relax_all(int size, const std::vector<Arc>& arcs, Vertex source,
                              bool counts_steps) {
  std::vector<double> costs(size, kUnreachable);
  costs[source] = 0;
  for (int round = 0; round < size; ++round) {
    for (const Arc& arc : arcs) {
      costs[arc.to] = std::min(costs[arc.to], costs[arc.from] + (counts_steps ? 1 : arc.cost));
    }
  }
  return costs;
}

TEST(Search, RandomGraphsAgreeWithBruteForce) {
  const Context context;
  Workspace<GraphProblem> workspace;
  for (int seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    RandomStream random(seed, 0);
    const auto below = [&](int limit) { return static_cast<int>(random.uniform() * limit); };
    const int size = 2 + below(40);
    const double unit = std::array{1.0, 0.37, 1e12, 1e-20}[seed % 4];
    std::vector<Arc> arcs;
    std::vector<Point> points(size);
    for (Point& point : points) point = {1e6 * random.uniform(), 1e6 * random.uniform()};
    for (int i = below(3 * size); i > 0; --i) {
      arcs.push_back({below(size), below(size), unit * (below(9) + seed % 2)});
      if (seed % 3 == 0) arcs.push_back({arcs.back().to, arcs.back().from, arcs.back().cost});
    }
    const Graph graph(context, size, arcs, points);
    const Landmarks landmarks(context, graph, 1 + below(5));
    const Vertex from = below(size);
    const std::vector<double> costs = relax_all(size, arcs, from, false);
    const std::vector<double> steps = relax_all(size, arcs, from, true);
    for (Vertex to = 0; to < size; ++to) {
      const GraphProblem problem(graph, from, to, to % 2 == 0 ? &landmarks : nullptr);
      for (const Method method : kGeneralMethods) {
        const auto result = find_path(context, problem, workspace, {method});
        ASSERT_EQ(result.status, costs[to] < kUnreachable ? Status::found : Status::no_path);
        if (result.status != Status::found) continue;
        ASSERT_EQ(result.states.front(), from);
        ASSERT_EQ(result.states.back(), to);
        if (method == bfs || method == ids) {
          ASSERT_EQ(result.actions.size(), steps[to]);
        } else if (method != dfs && method != greedy) {
          ASSERT_NEAR(result.cost, costs[to], costs[to] * (method == weighted_astar ? 1 : 1e-12))
              << to_string(method);
        }
      }
    }
    const GraphProblem plain(graph, from, 0);
    const WithHeuristic both(plain, max_of([&](Vertex v) { return graph.straight_line(v, 0); },
                                           [&](Vertex v) { return landmarks.lower_bound(v, 0); }));
    ASSERT_TRUE(check_heuristic(context, both).is_admissible());
    ASSERT_TRUE(check_heuristic(context, plain).is_consistent());
  }
}

TEST(Search, AGraphNamesItsBadArc) {
  for (const Arc arc : {Arc{0, 2, 1}, Arc{-1, 0, 1}, Arc{0, 1, -1}, Arc{0, 1, NAN}}) {
    EXPECT_THAT([&] { Graph(Context(), 2, std::vector{Arc{}, arc}); },
                refuses<InvalidInput>("arc 1"));
  }
}

TEST(Search, AnActionMayLieInTheStateThatItChanges) {
  // Each job costs its length for each job that is not yet done.
  struct Jobs {
    struct State {
      std::array<int, 4> waiting;  // 0 once it is done.
      bool operator==(const State&) const = default;
    };
    using Action = int;
    State start() const { return {{1, 2, 3, 4}}; }
    bool is_goal(const State& state) const { return state == State{}; }
    void actions(const State& state, const std::function<void(const int&)>& visit) const {
      for (const int& job : state.waiting) {
        if (job != 0) visit(job);
      }
    }
    int make(State& state, int job) const {
      const auto done = std::ranges::count(state.waiting, 0);
      state.waiting.at(job - 1) = 0;
      return job * static_cast<int>(4 - done);
    }
    void undo(State& state, int job) const { state.waiting.at(job - 1) = job; }
  };
  EXPECT_THAT(find_path(Context(), Jobs(), {idastar}).actions, ElementsAre(1, 2, 3, 4));
}

TEST(Search, LargeWholeCostsStayExact) {
  constexpr double kToll = 1e15;
  const Letters problem = {
      {{'S', 'B', kToll}, {'S', 'A', kToll}, {'A', 'C', 1}, {'B', 'C', 2}, {'C', 'G', 3}},
      {{'A', 4}}};
  for (const Method method : {astar, idastar}) {
    EXPECT_EQ(find_path(Context(), problem, {method}).cost - kToll, 4) << to_string(method);
  }
}

TEST(Search, LimitsHoldWhenOneExpansionIsLarge) {
  struct Bushy {
    using State = Index;
    using Action = int;
    Index start() const { return 0; }
    bool is_goal(Index /*state*/) const { return false; }
    void successors(Index state, const std::function<void(int, Index, int)>& visit) const {
      for (int i = 1; i <= 10'000; ++i) visit(i, 10'000 * state + i, 1);
    }
  };
  const auto result = find_path(Context({.memory_budget = 1 << 20}), Bushy());
  EXPECT_EQ(result.limit, Limit::memory);
  EXPECT_LE(result.expanded, 3);
}

TEST(Search, PairsAndVectorsNeedNoHash) {
  struct Counters {
    using State = std::pair<double, std::vector<int>>;
    using Action = int;
    State start() const { return {0.5, {0, 0, 0}}; }
    bool is_goal(const State& /*state*/) const { return false; }
    void successors(const State& state, const std::function<void(int, State, int)>& visit) const {
      for (int i = 0; i < 3; ++i) {
        State next = state;
        next.second[i] = (next.second[i] + 1) % 10;
        visit(i, next, 1);
      }
    }
  };
  EXPECT_EQ(find_path(Context(), Counters()).expanded, 1000);
}

TEST(Search, AnIndexTooLargeForAnArrayIsHashed) {
  struct Indexed : Walk {
    Index index(Index state) const { return state << 30; }
    Index state_count() const { return ring << 30; }
  };
  for (const Method method : {bfs, astar, idastar}) {
    EXPECT_EQ(find_path(Context(), Indexed{{600, 1000}}, {method}).cost, 400);
  }
}

}  // namespace
}  // namespace reckon::test
