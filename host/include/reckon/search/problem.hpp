// What a search needs of a problem. It has the types State and Action, and these const members:
//
//   State start();
//   bool is_goal(const State&);
//   void successors(const State&, auto&& visit);   calls visit(action, next_state, cost) for each
//
// States are compared with ==. A cost is 0 or more; an infinite one is a step that cannot be taken.
// The other concepts here are optional.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <limits>

#include "reckon/core/view.hpp"

namespace reckon::search {

/// The cost of no path.
inline constexpr double kUnreachable = std::numeric_limits<double>::infinity();

template <class P>
using StateOf = typename P::State;
template <class P>
using ActionOf = typename P::Action;

/// Takes any arguments and does nothing.
struct Ignore {
  void operator()(const auto&... /*arguments*/) const {}
};

template <class P>
concept HasSuccessors =
    requires(const P& problem, const StateOf<P>& state) { problem.successors(state, Ignore{}); };

/// In place of `successors`, for IDA* on one state: actions() calls visit(action) for each, make()
/// returns the cost, and undo() takes the action back. An undoes(last, action) that is true of an
/// action's inverse spares trying it.
template <class P>
concept HasUndo = requires(const P& problem, StateOf<P>& state, const ActionOf<P>& action) {
  problem.actions(state, Ignore{});
  { problem.make(state, action) } -> std::convertible_to<double>;
  problem.undo(state, action);
};

template <class P>
concept Problem = std::copyable<StateOf<P>> && std::equality_comparable<StateOf<P>> &&
                  std::copyable<ActionOf<P>> && (HasSuccessors<P> || HasUndo<P>) &&
                  requires(const P& problem, const StateOf<P>& state) {
                    { problem.start() } -> std::convertible_to<StateOf<P>>;
                    { problem.is_goal(state) } -> std::convertible_to<bool>;
                  };

/// An estimate of the cost that is left; kUnreachable rules a state out. With
/// `static constexpr bool kConsistent = true`, no state is expanded twice.
template <class P>
concept HasHeuristic = requires(const P& problem, const StateOf<P>& state) {
  { problem.heuristic(state) } -> std::convertible_to<double>;
};

/// Numbers the states from 0 to state_count() - 1, which replaces hashing. Without it, states are
/// hashed by a member hash(state), by std::hash, by their bytes if they have no padding, or part
/// by part if they are tuples or ordered ranges.
template <class P>
concept HasIndex = requires(const P& problem, const StateOf<P>& state) {
  { problem.index(state) } -> std::convertible_to<Index>;
  { problem.state_count() } -> std::convertible_to<Index>;
};

/// Knows whether a goal can be reached. IDA* in place then does not look for cycles, so each must
/// cost more than 0.
template <class P>
concept KnowsSolvability = requires(const P& problem) {
  { problem.is_solvable() } -> std::convertible_to<bool>;
};

namespace detail {

[[noreturn]] void throw_bad_cost(double cost);
[[noreturn]] void throw_bad_estimate();

template <class Cost>
bool can_be_taken(Cost cost) {
  if (!(cost >= 0)) throw_bad_cost(static_cast<double>(cost));
  return std::integral<Cost> || cost < kUnreachable;
}

template <class P, class Visit>
void for_each_successor(const P& problem, const StateOf<P>& state, const Visit& visit) {
  const auto checked = [&](const ActionOf<P>& action, const StateOf<P>& next, auto cost) {
    if (can_be_taken(cost)) visit(action, next, static_cast<double>(cost));
  };
  if constexpr (HasSuccessors<P>) {
    problem.successors(state, checked);
  } else {
    StateOf<P> next = state;
    problem.actions(state, [&](const ActionOf<P>& action) {
      const auto cost = problem.make(next, action);
      checked(action, next, cost);
      problem.undo(next, action);
    });
  }
}

/// The heuristic, in its own type and raised to 0; or 0 if there is none.
template <class P>
auto estimate(const P& problem, const StateOf<P>& state) {
  if constexpr (HasHeuristic<P>) {
    const auto value = problem.heuristic(state);
    if constexpr (std::floating_point<decltype(value)>) {
      if (!(value <= kUnreachable)) throw_bad_estimate();
    }
    return value > 0 ? value : 0;
  } else {
    return 0;
  }
}

/// Sums up to this count as equal to `sum`, as rounding can part them. Whole numbers stay apart.
inline double with_rounding(double sum) { return sum + std::min(sum * 0x1p-44, 0.5); }

}  // namespace detail
}  // namespace reckon::search
