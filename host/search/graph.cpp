#include "reckon/search/graph.hpp"

#include <numeric>

#include "host/core/message.hpp"
#include "host/search/distances.hpp"
#include "reckon/core/errors.hpp"

namespace reckon::search {
namespace {

// No sum of costs or of squared coordinates can then overflow.
constexpr double kLargestCost = 1e280;
constexpr double kLargestCoordinate = 1e150;

void require_vertex(Index vertex, Index size) {
  if (vertex >= 0 && vertex < size) return;
  throw InvalidInput(message("there is no vertex ", vertex, " in a graph of ", size));
}

void check(const Arc& arc, Index number, Index vertices) {
  try {
    require_vertex(arc.from, vertices);
    require_vertex(arc.to, vertices);
    if (!(arc.cost >= 0 && arc.cost <= kLargestCost)) {
      throw InvalidInput(message("the cost must be from 0 to ", kLargestCost, ", not ", arc.cost));
    }
  } catch (const InvalidInput& error) {
    throw InvalidInput(message("arc ", number, ": ", error.what()));
  }
}

struct Flood : GraphProblem {
  using GraphProblem::GraphProblem;
  bool is_goal(Vertex /*vertex*/) const { return false; }
};

}  // namespace

Graph::Graph(const Context& context, Index vertices, std::span<const Arc> arcs,
             std::span<const Point> points) {
  if (vertices < 0 || vertices >= INT32_MAX || arcs.size() >= UINT32_MAX) {
    throw InvalidInput("a graph can have up to 2^31 - 2 vertices and 2^32 - 2 arcs");
  }
  context.require_memory(Memory::host, 4.0 * vertices + 28.0 * arcs.size() + points.size_bytes(),
                         "the graph");
  first_.resize(vertices + 1);
  for (Index i = 0; i < std::ssize(arcs); ++i) {
    check(arcs[i], i, vertices);
    ++first_[arcs[i].from];
  }
  std::partial_sum(first_.begin(), first_.end(), first_.begin());
  auto grouped = make_vector<std::pair<Vertex, double>>(std::ssize(arcs));
  for (const Arc& arc : arcs) grouped[--first_[arc.from]] = {arc.to, arc.cost + 0.0};

  heads_.reserve(arcs.size());
  costs_.reserve(arcs.size());
  for (Vertex vertex = 0; vertex < vertices; ++vertex) {
    const std::span own(grouped.data() + first_[vertex], grouped.data() + first_[vertex + 1]);
    first_[vertex] = static_cast<std::uint32_t>(heads_.size());
    std::ranges::sort(own);
    for (Vertex last = -1; const auto& [head, cost] : own) {
      if (std::exchange(last, head) == head) continue;
      heads_.push_back(head);
      costs_.push_back(cost);
    }
  }
  first_.back() = static_cast<std::uint32_t>(heads_.size());
  if (!points.empty()) place(points);
}

void Graph::place(std::span<const Point> points) {
  if (std::ssize(points) != size()) {
    throw InvalidInput(message("there are ", points.size(), " points for ", size(), " vertices"));
  }
  for (const Point& point : points) {
    if (manhattan(point.x, point.y) <= kLargestCoordinate) continue;
    throw InvalidInput(message("point ", &point - points.data(), " is not finite, or too far out"));
  }
  points_.assign(points.begin(), points.end());
  per_length_ = 1;
  double least = kUnreachable;
  for (Vertex vertex = 0; vertex < size(); ++vertex) {
    arcs_from(vertex, [&](Vertex next, double cost) {
      if (const double length = straight_line(vertex, next); length > 0) {
        least = std::min(least, cost / length);
      }
    });
  }
  per_length_ = least < kLargestCoordinate ? least * (1 - 0x1p-48) : 0;
}

Graph Graph::reversed(const Context& context) const {
  std::vector<Arc> arcs;
  arcs.reserve(arc_count());
  for (Vertex vertex = 0; vertex < size(); ++vertex) {
    arcs_from(vertex, [&](Vertex next, double cost) { arcs.push_back({next, vertex, cost}); });
  }
  return {context, size(), arcs};
}

bool Graph::has_same_arcs(const Graph& other) const {
  return first_ == other.first_ && heads_ == other.heads_ && costs_ == other.costs_;
}

GraphProblem::GraphProblem(const Graph& graph, Vertex from, Vertex to, const Landmarks* landmarks)
    : graph_(&graph), landmarks_(landmarks), from_(from), to_(to) {
  require_vertex(from, graph.size());
  require_vertex(to, graph.size());
  if (landmarks != nullptr && landmarks->graph_size() != graph.size()) {
    throw InvalidInput("the landmarks are of another graph");
  }
}

std::optional<std::vector<double>> find_distances(const Run& run, const Graph& graph,
                                                  Vertex source) {
  const Flood flood(graph, source, source);
  run.context().require_memory(Memory::host, 48.0 * graph.size(), "searching the whole graph");
  std::vector<double> distances(graph.size(), kUnreachable);
  const auto record = [&](Vertex vertex, double cost) { distances[vertex] = cost; };
  detail::Watch watch(run, INT64_MAX, 1, false);
  detail::Storage<Flood> storage;
  storage.nodes.reset(flood, true, watch.index_bytes());
  detail::best_first(flood, {1, 0, false}, storage.nodes, storage.frontier, watch, record);
  if (watch.limit != Limit::none) return std::nullopt;
  return distances;
}

std::vector<double> distances_from(const Context& context, const Graph& graph, Vertex source) {
  std::optional<std::vector<double>> distances = find_distances(Run(context), graph, source);
  if (!distances) throw NoAnswer("the search was stopped before it had every distance");
  return *std::move(distances);
}

RECKON_SEARCHES_OF(, GraphProblem);

}  // namespace reckon::search
