// Picks the algorithm for a method, and turns its states into a Path.
#pragma once

#include <variant>

#include "reckon/search/detail/best_first.hpp"
#include "reckon/search/detail/depth_first.hpp"
#include "reckon/search/detail/in_place.hpp"

namespace reckon::search::detail {

/// Throws InvalidInput for options that make no sense.
void check(const Options& options);
[[noreturn]] void throw_unfit(Method method, const char* needs);
[[noreturn]] void throw_unrepeatable();

/// A problem with quicker code of its own for some methods, which keeps a `Scratch`.
template <class P>
concept HasOwnMethods = P::kOwnMethods;

template <class P>
struct ScratchOf {
  using Type = std::monostate;
};
template <HasOwnMethods P>
struct ScratchOf<P> {
  using Type = typename P::Scratch;
};

template <class P>
struct Storage {
  Nodes<P> nodes;
  Frontier frontier;
  std::vector<Pending<P>> stack;
  typename ScratchOf<P>::Type own;
};

template <class P>
Method choose_method(const P& problem, const Options& options) {
  if (options.method != Method::automatic) return options.method;
  if constexpr (requires { problem.preferred_method(); }) {
    const Method preferred = problem.preferred_method();
    if (preferred != Method::jps || options.mode != Mode::tree) return preferred;
  }
  return HasHeuristic<P> ? Method::astar : Method::ucs;
}

template <class P>
Ranking ranking_for(Method method, double weight) {
  const bool reopens = !requires { requires P::kConsistent; };
  if (method == Method::greedy) return {0, 1, false};
  if (method == Method::ucs || !HasHeuristic<P>) return {1, 0, false};
  return {1, method == Method::astar ? 1 : weight, reopens};
}

/// No node keeps its action, so each is found again: the cheapest that leads to the next state.
template <class P>
void add_actions(const P& problem, Path<P>& path) {
  path.cost = 0;
  for (std::size_t i = 1; i < path.states.size(); ++i) {
    double least = kUnreachable;
    std::optional<ActionOf<P>> taken;
    const auto compare = [&](const ActionOf<P>& action, const StateOf<P>& next, double cost) {
      if (cost >= least || !(next == path.states[i])) return;
      least = cost;
      taken.emplace(action);
    };
    for_each_successor(problem, path.states[i - 1], compare);
    if (!taken) throw_unrepeatable();
    path.actions.push_back(*std::move(taken));
    path.cost += least;
  }
}

template <class P, class Observer>
void find_states(const P& problem, const Options& options, Storage<P>& storage, Watch& watch,
                 Observer& observer, Path<P>& path) {
  using enum Method;
  const Method method = path.method;
  const bool deepens = method == dls || method == ids || method == idastar;
  const bool merges =
      options.mode == Mode::automatic ? !deepens || HasIndex<P> : options.mode == Mode::graph;
  if constexpr (HasUndo<P>) {
    if (method == idastar && !merges && InPlace(problem, path.states, watch, observer).run())
      return;
  }
  Nodes<P>& nodes = storage.nodes;
  nodes.reset(problem, merges, watch.index_bytes());
  if (deepens || method == dfs) {
    return DepthFirst<P, Observer>{
        problem, method, merges ? &nodes : nullptr, storage.stack, path.states, watch, observer}
        .run(options.depth_limit);
  }
  nodes.trace(method == bfs ? breadth_first(problem, nodes, watch, observer)
                            : best_first(problem, ranking_for<P>(method, options.weight), nodes,
                                         storage.frontier, watch, observer),
              path.states);
}

template <class P, class Observer>
void solve(const P& problem, const Options& options, Storage<P>& storage, Watch& watch,
           Observer& observer, Path<P>& path) {
  path.method = choose_method(problem, options);
  if (path.method == Method::jps && !(HasOwnMethods<P> && options.mode != Mode::tree)) {
    throw_unfit(path.method, "a graph search of a grid, with its own heuristic");
  }
  if (path.method == Method::greedy && !HasHeuristic<P>) throw_unfit(path.method, "a heuristic");
  if constexpr (KnowsSolvability<P>) {
    if (!problem.is_solvable()) return;
  }
  bool done = false;
  if constexpr (HasOwnMethods<P>) {
    using Watcher = std::function<void(const StateOf<P>&, double)>;
    const Watcher watcher =
        std::same_as<Observer, Ignore> ? Watcher() : Watcher(std::ref(observer));
    done = options.mode != Mode::tree &&
           problem.solve_its_own_way(options.keep_path, storage.own, watch, watcher, path);
  }
  if (!done) {
    find_states(problem, options, storage, watch, observer, path);
    if (!path.states.empty()) {
      add_actions(problem, path);
      path.status = Status::found;
    }
  }
  if (!options.keep_path) {
    path.states = std::vector<StateOf<P>>();
    path.actions = std::vector<ActionOf<P>>();
  }
  path.limit = watch.limit;
  if (path.limit != Limit::none) path.status = Status::cut_off;
  path.expanded = watch.expanded;
  path.generated = watch.generated;
}

}  // namespace reckon::search::detail

/// With `extern` in a problem's header, and with nothing in one source file, so that its searches
/// are compiled once.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define RECKON_SEARCHES_OF(linkage, P)                                               \
  linkage template void detail::solve(const P&, const Options&, detail::Storage<P>&, \
                                      detail::Watch&, Ignore&, Path<P>&)
// NOLINTEND(bugprone-macro-parentheses)
