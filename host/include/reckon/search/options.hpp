// What a search is asked, and what it answers.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "reckon/core/report.hpp"
#include "reckon/search/problem.hpp"

namespace reckon::search {

enum class Method {
  automatic,  ///< The problem's preferred_method(); else A* with a heuristic, and else ucs.
  dfs,
  bfs,
  dls,  ///< Depth-limited.
  ids,  ///< Iterative deepening.
  ucs,  ///< Uniform cost.
  greedy,
  astar,
  weighted_astar,
  idastar,
  jps,  ///< Jump points, on a Grid.
};

/// A graph search remembers the states that it has met. A tree search does not, though the
/// depth-first methods still keep a path from crossing itself.
enum class Mode {
  automatic,  ///< Tree for dls, ids and idastar on a problem with no index, and else graph.
  graph,
  tree,
};

struct Options {
  Method method = Method::automatic;
  Mode mode = Mode::automatic;
  double weight = 2;                      ///< Of the heuristic, in weighted_astar.
  std::optional<Index> depth_limit = {};  ///< dls needs it, and ids stops at it.
  Index max_expansions = INT64_MAX;       ///< The limits on time and memory are the context's.
  bool keep_path = true;                  ///< Whether to return the states and the actions.
};

enum class Status { found, no_path, cut_off };
enum class Limit { none, depth, expansions, time, memory, cancelled };

[[nodiscard]] std::string_view to_string(Method method);
[[nodiscard]] std::string_view to_string(Status status);
[[nodiscard]] std::string_view to_string(Limit limit);

struct Outcome {
  Status status = Status::no_path;
  Limit limit = Limit::none;          ///< What cut it off.
  Method method = Method::automatic;  ///< The one that ran.
  double cost = kUnreachable;
  Index expanded = 0;
  Index generated = 0;
};

template <class P>
struct Path : Outcome {
  std::vector<StateOf<P>> states;    ///< From the start to the goal.
  std::vector<ActionOf<P>> actions;  ///< One fewer.
};

template <class P>
struct Result : Path<P> {
  RunReport report;
};

template <class P>
struct BatchResult {
  std::vector<Path<P>> paths;
  RunReport report;
};

}  // namespace reckon::search
