// IDA* on a single state, by make and undo.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "reckon/search/detail/watch.hpp"

namespace reckon::search::detail {

template <class P, class Observer>
class InPlace {
 public:
  InPlace(const P& problem, std::vector<StateOf<P>>& path, Watch& watch, Observer& observer)
      : problem_(problem),
        state_(problem.start()),
        path_(path),
        watch_(watch),
        observer_(observer) {}

  /// Leaves the way to a goal in the path, or nothing. Returns false if the recursion got too deep.
  bool run() {
    for (next_bound_ = estimate(problem_, state_); next_bound_ < kBeyond;) {
      bound_ = next_bound_;
      if constexpr (std::floating_point<Sum>) bound_ = with_rounding(bound_);
      next_bound_ = kBeyond;
      if (visit(0, nullptr, 0)) break;
    }
    std::ranges::reverse(path_);
    return !too_deep_;
  }

 private:
  using Step = decltype(std::declval<const P&>().make(std::declval<StateOf<P>&>(),
                                                      std::declval<const ActionOf<P>&>()));
  using Estimate = decltype(estimate(std::declval<const P&>(), std::declval<const StateOf<P>&>()));
  using Sum = std::conditional_t<std::integral<Step> && std::integral<Estimate>, Index, double>;

  static constexpr Sum kBeyond = std::numeric_limits<Sum>::max();
  static constexpr int kMostDepth = 2000;
  static constexpr bool kChecksCycles = !KnowsSolvability<P>;

  bool is_on_path() const {
    return kChecksCycles && std::ranges::find(ancestors_, state_) != ancestors_.end();
  }

  // Returns whether the search is over.
  [[gnu::flatten, gnu::noinline]] bool visit(Sum cost, const ActionOf<P>* last, int depth) {
    const P& problem = problem_;
    if (problem.is_goal(state_)) return note_way_back(true);
    if (depth == kMostDepth) return too_deep_ = true;
    if (!watch_.expand([] { return 0; })) return true;
    observer_(std::as_const(state_), static_cast<double>(cost));
    if constexpr (kChecksCycles) ancestors_.push_back(state_);
    bool is_over = false;
    Index generated = 0;
    // The action is copied, as it may lie in the state that make() changes.
    const auto take = [&](const ActionOf<P> action) __attribute__((always_inline)) {
      if (is_over) return;
      if constexpr (requires { problem.undoes(*last, action); }) {
        if (last != nullptr && problem.undoes(*last, action)) return;
      }
      ++generated;
      const Step step = problem.make(state_, action);
      if (can_be_taken(step) && !is_on_path()) {
        const Sum total = cost + step + estimate(problem, state_);
        if (total <= bound_) {
          is_over = visit(cost + step, &action, depth + 1);
        } else if (total < next_bound_) {
          next_bound_ = total;
        }
      }
      problem.undo(state_, action);
    };
    problem.actions(std::as_const(state_), take);
    watch_.generated += generated;
    if constexpr (kChecksCycles) ancestors_.pop_back();
    return is_over && note_way_back(!path_.empty());
  }

  [[gnu::noinline]] bool note_way_back(bool leads_to_goal) {
    if (leads_to_goal) path_.push_back(state_);
    return true;
  }

  const P& problem_;
  StateOf<P> state_;
  std::vector<StateOf<P>>& path_;  // From the goal back, until run() ends.
  std::vector<StateOf<P>> ancestors_;
  Watch& watch_;
  Observer& observer_;
  Sum bound_ = 0;
  Sum next_bound_ = 0;
  bool too_deep_ = false;
};

}  // namespace reckon::search::detail
