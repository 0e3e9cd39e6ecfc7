// Times search beside Boost.Graph on one thread, and prints the tables of docs/search.md.
// Usage: reckon_search_race DATA_FOLDER SEED ROUNDS PART_OF_A_NAME
#include <boost/graph/astar_search.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/dijkstra_shortest_paths_no_color_map.hpp>
#include <print>

#include "reckon/core/random.hpp"
#include "reckon/io/search_file.hpp"
#include "reckon/search.hpp"

namespace {

using namespace reckon;
using namespace reckon::search;
using Costs = std::vector<double>;
using Pairs = std::vector<std::pair<Vertex, Vertex>>;

// Boost at its quickest: a compressed graph, arrays that are kept, and an exit at the goal.
class Peer {
 public:
  Peer(Vertex size, const std::vector<Arc>& arcs)
      : distances_(size), ranks_(size), parents_(size), colors_(size) {
    Pairs ends;
    Costs costs;
    for (const Arc& arc : arcs) {
      ends.emplace_back(arc.from, arc.to);
      costs.push_back(arc.cost);
    }
    graph_ = {boost::edges_are_unsorted_multi_pass, ends.begin(), ends.end(), costs.begin(),
              static_cast<std::uint32_t>(size)};
  }

  template <class Estimate>
  Costs astar(const Pairs& pairs, const Estimate& estimate) {
    return each(pairs, [&](Id from, Id to) {
      boost::astar_search(
          graph_, from, [&](Id vertex) { return estimate(vertex, to); },
          StopAt<boost::default_astar_visitor>{{}, to}, parents_.data(), ranks_.data(),
          distances_.data(), get(boost::edge_bundle, graph_), get(boost::vertex_index, graph_),
          colors_.data(), std::less<>(), std::plus<>(), kUnreachable, 0.0);
    });
  }

  Costs dijkstra(const Pairs& pairs) {
    return each(pairs, [&](Id from, Id to) {
      boost::dijkstra_shortest_paths_no_color_map(
          graph_, from, parents_.data(), distances_.data(), get(boost::edge_bundle, graph_),
          get(boost::vertex_index, graph_), std::less<>(), std::plus<>(), kUnreachable, 0.0,
          StopAt<boost::default_dijkstra_visitor>{{}, to});
    });
  }

 private:
  using Id = std::uint32_t;
  struct Found {};

  template <class Visitor>
  struct StopAt : Visitor {
    Id goal;
    void examine_vertex(Id vertex, const auto& /*graph*/) const {
      if (vertex == goal) throw Found();
    }
  };

  template <class Search>
  Costs each(const Pairs& pairs, const Search& search) {
    Costs costs;
    for (const auto& [from, to] : pairs) {
      try {
        search(from, to);
        costs.push_back(kUnreachable);
      } catch (const Found&) {
        costs.push_back(distances_[to]);
      }
    }
    return costs;
  }

  boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, double,
                                     boost::no_property, Id, Id>
      graph_;
  Costs distances_;
  Costs ranks_;
  std::vector<Id> parents_;
  std::vector<boost::default_color_type> colors_;
};

struct Race {
  Context context{{.threads = 1}};
  std::filesystem::path data;
  int seed;
  int rounds;
  std::string_view only;

  bool wants(std::string_view name) const { return name.contains(only); }

  // The best time of each, in milliseconds. All must give the same costs.
  Costs time(const std::vector<std::function<Costs()>>& runners) const {
    Costs best(runners.size(), kUnreachable);
    Costs expected;
    for (int round = 0; round < rounds; ++round) {
      for (auto&& [runner, milliseconds] : std::views::zip(runners, best)) {
        const Run run(context);
        const Costs costs = runner();
        milliseconds = std::min(milliseconds, 1e3 * run.seconds());
        if (expected.empty()) expected = costs;
        const auto agree = [](double a, double b) { return a == b || std::abs(a - b) < 1e-9 * a; };
        if (!std::ranges::equal(costs, expected, agree)) throw NoAnswer("the costs differ");
      }
    }
    return best;
  }

  template <class P>
  Costs solve(const std::vector<P>& problems, Method method) const {
    const auto batch = find_paths(context, problems, {.method = method, .keep_path = false});
    return {std::from_range, batch.paths | std::views::transform(&Outcome::cost)};
  }

  void grid(const std::string& name) const {
    constexpr Index kQueries = 120;
    const Matrix<Terrain> terrain = io::read_map(context, data / "grids" / (name + ".map.gz"));
    const Grid map(context, terrain);
    const auto scenarios = io::read_scenarios(context, data / "grids" / (name + ".map.scen.gz"),
                                              map.width(), map.height());
    Matrix<Vertex> numbers(map.height(), map.width());
    std::vector<Cell> cells;
    for (Cell cell; cell.y < map.height(); ++cell.y) {
      for (cell.x = 0; cell.x < map.width(); ++cell.x) {
        numbers(cell.y, cell.x) = static_cast<Vertex>(cells.size());
        if (map.terrain(cell) != Terrain::wall) cells.push_back(cell);
      }
    }
    const auto number = [&](Cell cell) { return numbers(cell.y, cell.x); };
    std::vector<Arc> arcs;
    for (const Cell cell : cells) {
      GridProblem(map, cell, cell).successors(cell, [&](Direction, Cell next, double cost) {
        arcs.push_back({number(cell), number(next), cost});
      });
    }
    Peer peer(static_cast<Vertex>(cells.size()), arcs);
    const Index every = std::ssize(scenarios) / kQueries;
    const auto sample = scenarios | std::views::drop(seed % every) | std::views::stride(every);
    Pairs pairs;
    for (const io::Scenario& each : sample) pairs.emplace_back(number(each.from), number(each.to));

    const auto ours = [&](Method method) {
      const Grid fresh(context, terrain);
      std::vector<GridProblem> problems;
      for (const io::Scenario& each : sample) problems.emplace_back(fresh, each.from, each.to);
      return solve(problems, method);
    };
    const auto estimate = [&](Vertex a, Vertex b) {
      return octile(cells[a].x - cells[b].x, cells[a].y - cells[b].y);
    };
    const Costs ms =
        time({[&] { return peer.astar(pairs, estimate); }, [&] { return ours(Method::astar); },
              [&] { return ours(Method::automatic); }});
    std::println("| {} | {} | {:.0f} | {:.1f} | {:.1f}x | {:.1f} | {:.0f}x |", name, pairs.size(),
                 ms[0], ms[1], ms[0] / ms[1], ms[2], ms[0] / ms[2]);
  }

  // A jittered lattice that lacks some streets. With `fast_roads` above 1 the costs are times,
  // every 25th line is that much quicker, and some streets are one-way.
  void roads(const std::string& name, double fast_roads) const {
    const Vertex side = 500 + 17 * (seed % 12);
    RandomStream random(seed, 0);
    std::vector<Point> points;
    for (Vertex v = 0; v < side * side; ++v) {
      const Vertex row = v / side;
      points.push_back(
          {100 * (v % side + 0.8 * random.uniform()), 100 * (row + 0.8 * random.uniform())});
    }
    std::vector<Arc> arcs;
    for (Vertex v = 0; v < side * side; ++v) {
      for (const Vertex step : {1, side}) {
        const bool is_main = (step == 1 ? v / side : v % side) % 25 == 0;
        const Vertex next = v + step;
        if (next >= side * side || (step == 1 && next % side == 0) ||
            (!is_main && random.uniform() < 0.3))
          continue;
        const double length = euclidean(points[v].x - points[next].x, points[v].y - points[next].y);
        const double cost =
            std::ceil(length * (1 + 0.2 * random.uniform()) * (is_main ? 1 : fast_roads));
        arcs.push_back({v, next, cost});
        if (is_main || fast_roads == 1 || random.uniform() < 0.95) arcs.push_back({next, v, cost});
      }
    }
    const Graph graph(context, std::ssize(points), arcs, points);
    Peer peer(graph.size(), arcs);
    Pairs pairs(100);
    for (auto& [from, to] : pairs) {
      from = static_cast<Vertex>(random.uniform() * graph.size());
      to = static_cast<Vertex>(random.uniform() * graph.size());
    }
    const auto ours = [&](Method method, const Landmarks* landmarks) {
      std::vector<GraphProblem> problems;
      for (const auto& [from, to] : pairs) problems.emplace_back(graph, from, to, landmarks);
      return solve(problems, method);
    };
    const Run run(context);
    const Landmarks landmarks(context, graph);
    const double preparing = 1e3 * run.seconds();
    const auto estimate = [&](Vertex a, Vertex b) { return graph.straight_line(a, b); };
    const Costs ms =
        time({[&] { return peer.dijkstra(pairs); }, [&] { return ours(Method::ucs, nullptr); },
              [&] { return peer.astar(pairs, estimate); },
              [&] { return ours(Method::astar, &landmarks); }});
    std::println(
        "| {}, {} vertices | {:.0f} | {:.0f} | {:.2f}x | {:.0f} | {:.0f} | {:.1f}x | {:.0f} |",
        name, graph.size(), ms[0], ms[1], ms[0] / ms[1], ms[2], ms[3], ms[2] / ms[3], preparing);
  }

  void run() const {
    std::println(
        "| Map, ms | Queries | Boost | `astar` | Ratio | `auto` | Ratio "
        "|\n|---|---|---|---|---|---|---|");
    for (const char* name :
         {"brc202d", "Berlin_0_256", "16room_000", "maze512-8-0", "random512-20-0"}) {
      if (wants(name)) grid(name);
    }
    std::println(
        "\n| 100 queries, ms | Boost's Dijkstra | `ucs` | Ratio | Boost's A* | 16 landmarks | "
        "Ratio | Making them |\n"
        "|---|---|---|---|---|---|---|---|");
    if (wants("road lengths")) roads("Road lengths", 1);
    if (wants("road times")) roads("Road times", 3);
  }
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5)
    throw InvalidInput("usage: reckon_search_race DATA_FOLDER SEED ROUNDS PART_OF_A_NAME");
  Race{.data = argv[1], .seed = std::stoi(argv[2]), .rounds = std::stoi(argv[3]), .only = argv[4]}
      .run();
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
