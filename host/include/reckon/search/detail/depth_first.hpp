// Depth-first search, and the methods that bound it. The stack is explicit, so any depth is safe.
#pragma once

#include "reckon/search/detail/nodes.hpp"
#include "reckon/search/detail/watch.hpp"

namespace reckon::search::detail {

template <class P>
struct Pending {
  StateOf<P> state;
  double cost;
  Index depth;
};

template <class P, class Observer>
struct DepthFirst {
  const P& problem;
  Method method;
  Nodes<P>* nodes;  ///< Null in a tree search.
  std::vector<Pending<P>>& stack;
  std::vector<StateOf<P>>& path;  ///< Ends at the goal, or is left empty.
  Watch& watch;
  Observer& observer;
  std::uint32_t iteration = 0;

  void run(std::optional<Index> depth_limit) {
    const double last = depth_limit ? static_cast<double>(*depth_limit) : kUnreachable;
    double bound = method == Method::dls ? last : 0;
    while (!explore(bound) && watch.limit == Limit::none && bound < kUnreachable) {
      if (bound <= last) continue;
      watch.limit = Limit::depth;
      return;
    }
  }

  // If it finds no goal, it raises `bound` to the least that would let it go further.
  bool explore(double& bound) {
    double next_bound = kUnreachable;
    ++iteration;
    stack.clear();
    stack.push_back({problem.start(), 0, 0});
    while (!stack.empty()) {
      Pending<P> top = std::move(stack.back());
      stack.pop_back();
      path.erase(path.begin() + top.depth, path.end());
      if (is_repeat(top)) continue;
      if (method == Method::idastar) {
        const double total = top.cost + estimate(problem, top.state);
        if (total > with_rounding(bound)) {
          next_bound = std::min(next_bound, total);
          continue;
        }
      }
      path.push_back(std::move(top.state));
      if (problem.is_goal(path.back())) return true;
      if (counts_steps() && static_cast<double>(top.depth) == bound) {
        next_bound = bound + 1;
      } else if (!expand(top.cost)) {
        break;
      }
    }
    path.clear();
    bound = next_bound;
    return false;
  }

  bool counts_steps() const { return method == Method::dls || method == Method::ids; }

  // In a graph search, a state is worth another visit only by a shorter way than any before, or by
  // as short a way in a new iteration.
  bool is_repeat(const Pending<P>& top) {
    if (nodes == nullptr) return std::ranges::find(path, top.state) != path.end();
    const double length = counts_steps()              ? static_cast<double>(top.depth)
                          : method == Method::idastar ? top.cost
                                                      : 0;
    const Node node = nodes->offer(problem, top.state).first;
    Link& link = nodes->links[node];
    if (link.mark == iteration ? with_rounding(length) >= link.cost
                               : length > with_rounding(link.cost)) {
      return true;
    }
    link.cost = std::min(link.cost, length);
    link.mark = iteration;
    return false;
  }

  bool expand(double cost) {
    const auto bytes = [&] {
      return (stack.size() + path.size()) * sizeof(Pending<P>) + (nodes ? nodes->bytes() : 0);
    };
    if (!watch.expand(bytes)) return false;
    observer(path.back(), cost);
    const Index first = std::ssize(stack);
    for_each_successor(problem, path.back(), [&](const auto&, const StateOf<P>& next, double step) {
      stack.push_back({next, cost + step, std::ssize(path)});
    });
    watch.generated += std::ssize(stack) - first;
    std::reverse(stack.begin() + first, stack.end());  // The first successor is tried first.
    return true;
  }
};

}  // namespace reckon::search::detail
