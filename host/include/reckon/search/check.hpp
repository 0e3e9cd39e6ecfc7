// Tests a heuristic on every state that can be reached from a finite problem's start.
#pragma once

#include "reckon/search/graph.hpp"

namespace reckon::search {

template <class P>
struct HeuristicCheck {
  struct Overestimate {
    StateOf<P> state;
    double estimate;
    double cost;  ///< Of the cheapest way from it to a goal.
  };
  /// A step over which the estimate falls by more than the cost.
  struct Drop {
    StateOf<P> from;
    StateOf<P> to;
    double fall;
    double cost;
  };

  /// Of the counterexamples, those in the fewest steps from the start.
  std::optional<Overestimate> overestimate;
  std::optional<Drop> drop;
  Index states = 0;

  bool is_admissible() const { return !overestimate; }
  bool is_consistent() const { return !drop && !overestimate; }
};

namespace detail {
[[noreturn]] void throw_unchecked(Limit limit);
}

/// Throws OutOfMemory or NoAnswer if the states outlast the context's memory or time.
template <Problem P>
  requires HasHeuristic<P>
[[nodiscard]] HeuristicCheck<P> check_heuristic(const Context& context, const P& problem) {
  constexpr double kSlack = 1 + 1e-12;
  const Run run(context);
  detail::Watch watch(run, INT64_MAX);
  detail::Nodes<P> nodes;
  nodes.reset(problem, true, watch.index_bytes());
  nodes.offer(problem, problem.start());
  HeuristicCheck<P> check;
  std::vector<Arc> backward;  // Vertex 0 stands for every goal, and n + 1 for node n.
  for (detail::Node node = 0; node < nodes.size(); ++node) {
    if (!watch.expand([&] { return 3 * (nodes.bytes() + backward.size() * sizeof(Arc)); })) {
      detail::throw_unchecked(watch.limit);
    }
    const StateOf<P>& state = nodes.state(node);
    const auto vertex = static_cast<Vertex>(node + 1);
    const double here = detail::estimate(problem, state);
    if (problem.is_goal(state)) backward.push_back({0, vertex, 0});
    const auto follow = [&](const auto&, const StateOf<P>& next, double cost) {
      backward.push_back({static_cast<Vertex>(nodes.offer(problem, next).first + 1), vertex, cost});
      const double there = detail::estimate(problem, next);
      if (!check.drop && here > (cost + there) * kSlack) {
        check.drop = {{state, next, here - there, cost}};
      }
    };
    detail::for_each_successor(problem, state, follow);
  }
  check.states = nodes.size();
  const std::vector<double> costs =
      distances_from(context, Graph(context, check.states + 1, backward), 0);
  for (detail::Node node = 0; node < nodes.size() && !check.overestimate; ++node) {
    const double estimate = detail::estimate(problem, nodes.state(node));
    if (estimate > costs[node + 1] * kSlack) {
      check.overestimate = {{nodes.state(node), estimate, costs[node + 1]}};
    }
  }
  return check;
}

}  // namespace reckon::search
