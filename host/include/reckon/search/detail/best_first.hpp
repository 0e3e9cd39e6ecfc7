// The searches that keep a frontier. Each returns the goal's node, or kNoNode.
#pragma once

#include "reckon/search/detail/frontier.hpp"
#include "reckon/search/detail/watch.hpp"

namespace reckon::search::detail {

/// Nodes are numbered as they are met, so they are their own queue.
template <class P, class Observer>
Node breadth_first(const P& problem, Nodes<P>& nodes, Watch& watch, Observer& observer) {
  const StateOf<P> start = problem.start();
  nodes.links[nodes.offer(problem, start).first].cost = 0;
  Node goal = problem.is_goal(start) ? 0 : kNoNode;
  for (Node node = 0; node < nodes.size() && goal == kNoNode; ++node) {
    if (!watch.expand([&] { return nodes.bytes(); })) break;
    const StateOf<P>& state = nodes.state(node);
    const double cost = nodes.links[node].cost;
    observer(state, cost);
    for_each_successor(problem, state, [&](const auto&, const StateOf<P>& next, double step) {
      ++watch.generated;
      const auto [child, is_new] = nodes.offer(problem, next);
      if (!is_new) return;
      nodes.links[child] = {cost + step, node};
      if (goal == kNoNode && problem.is_goal(next)) goal = child;
    });
  }
  return goal;
}

/// A node's priority is cost_weight x its cost + estimate_weight x its estimate.
struct Ranking {
  double cost_weight;
  double estimate_weight;
  bool reopens;
};

template <class P, class Observer>
Node best_first(const P& problem, Ranking ranking, Nodes<P>& nodes, Frontier& frontier,
                Watch& watch, Observer& observer) {
  const auto reach = [&](const StateOf<P>& state, double cost, Node parent) {
    const auto [node, is_new] = nodes.offer(problem, state);
    Link& link = nodes.links[node];
    if (!is_new) {
      if (!(cost < link.cost)) return;
      if (link.mark == kNoNode && !(ranking.reopens && with_rounding(cost) < link.cost)) return;
    }
    link.cost = cost;
    link.parent = parent;
    const double left = ranking.estimate_weight > 0 ? estimate(problem, state) : 0;
    if (left == kUnreachable) return;
    frontier.put(node, ranking.cost_weight * cost + ranking.estimate_weight * left, left,
                 nodes.links);
  };

  frontier.clear();
  reach(problem.start(), 0, kNoNode);
  while (!frontier.empty()) {
    const Node node = frontier.pop(nodes.links);
    const StateOf<P>& state = nodes.state(node);
    if (problem.is_goal(state)) return node;
    if (!watch.expand([&] { return nodes.bytes() + frontier.bytes(); })) break;
    const double cost = nodes.links[node].cost;
    observer(state, cost);
    for_each_successor(problem, state, [&](const auto&, const StateOf<P>& next, double step) {
      ++watch.generated;
      reach(next, cost + step, node);
    });
  }
  return kNoNode;
}

}  // namespace reckon::search::detail
