// Shortest paths in a directed graph with costs.
#pragma once

#include <span>

#include "reckon/search/find_path.hpp"
#include "reckon/search/heuristics.hpp"

namespace reckon::search {

using Vertex = std::int32_t;

struct Arc {
  Vertex from = 0;
  Vertex to = 0;
  double cost = 0;
};

struct Point {
  double x = 0;
  double y = 0;
};

class Graph {
 public:
  /// `points` is empty, or places each vertex in any units. Of parallel arcs the cheapest is kept.
  /// Throws InvalidInput naming the first bad arc or point.
  Graph(const Context& context, Index vertices, std::span<const Arc> arcs,
        std::span<const Point> points = {});

  Vertex size() const { return static_cast<Vertex>(first_.size() - 1); }
  Index arc_count() const { return std::ssize(heads_); }
  bool has_points() const { return !points_.empty(); }

  /// Calls `visit(to, cost)` for each arc, in the order of `to`.
  template <class Visit>
  void arcs_from(Vertex vertex, const Visit& visit) const {
    for (std::uint32_t i = first_[vertex]; i < first_[vertex + 1]; ++i) visit(heads_[i], costs_[i]);
  }

  /// The straight line at the least cost per length of any arc, so never too much. 0 without
  /// points.
  double straight_line(Vertex from, Vertex to) const {
    if (points_.empty()) return 0;
    return euclidean(points_[from].x - points_[to].x, points_[from].y - points_[to].y) *
           per_length_;
  }

  /// Without the points.
  [[nodiscard]] Graph reversed(const Context& context) const;
  bool has_same_arcs(const Graph& other) const;

 private:
  void place(std::span<const Point> points);

  std::vector<std::uint32_t> first_;
  std::vector<Vertex> heads_;
  std::vector<double> costs_;
  std::vector<Point> points_;
  double per_length_ = 0;
};

/// kUnreachable where there is no path. Throws NoAnswer if the context stops it.
[[nodiscard]] std::vector<double> distances_from(const Context& context, const Graph& graph,
                                                 Vertex source);

/// Lower bounds from the distances to and from a few far vertices (Goldberg and Harrelson, 2005).
/// Each costs one search of the whole graph and 4 bytes a vertex; twice that if arcs are one-way.
class Landmarks {
 public:
  /// If the context stops it, it keeps fewer.
  Landmarks(const Context& context, const Graph& graph, int count = 16);

  Vertex graph_size() const { return graph_size_; }
  /// Admissible, and kUnreachable where it can tell that there is no path.
  double lower_bound(Vertex from, Vertex to) const;

 private:
  Vertex graph_size_;
  Index width_ = 0;
  bool symmetric_ = false;
  std::vector<std::int32_t> table_;  // For each vertex, distances in units.
  double unit_ = 1;
  std::int32_t slack_ = 0;  // For their rounding.
};

/// The graph and the landmarks must outlive it. An action is the vertex to go to.
class GraphProblem {
 public:
  using State = Vertex;
  using Action = Vertex;

  /// Throws InvalidInput for a vertex that is not in the graph.
  GraphProblem(const Graph& graph, Vertex from, Vertex to, const Landmarks* landmarks = nullptr);

  Vertex start() const { return from_; }
  bool is_goal(Vertex vertex) const { return vertex == to_; }
  template <class Visit>
  void successors(Vertex vertex, const Visit& visit) const {
    graph_->arcs_from(vertex, [&](Vertex next, double cost) { visit(next, next, cost); });
  }
  double heuristic(Vertex vertex) const {
    return landmarks_ != nullptr ? landmarks_->lower_bound(vertex, to_)
                                 : graph_->straight_line(vertex, to_);
  }
  Index index(Vertex vertex) const { return vertex; }
  Index state_count() const { return graph_->size(); }
  Method preferred_method() const {
    return landmarks_ != nullptr || graph_->has_points() ? Method::astar : Method::ucs;
  }

 private:
  const Graph* graph_;
  const Landmarks* landmarks_;
  Vertex from_;
  Vertex to_;
};

RECKON_SEARCHES_OF(extern, GraphProblem);

}  // namespace reckon::search
