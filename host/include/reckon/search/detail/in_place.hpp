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
    for (next_bound_ = estimate(problem_, state_); next_bound_ < kBeyond && !stopped_;) {
      bound_ = next_bound_;
      if constexpr (std::floating_point<Sum>) bound_ *= kRounding;
      next_bound_ = kBeyond;
      visit(0, nullptr, 0);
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

  void visit(Sum cost, const ActionOf<P>* last, int depth) {
    if (problem_.is_goal(state_)) {
      stopped_ = true;
      return path_.push_back(state_);
    }
    too_deep_ = depth == kMostDepth;
    stopped_ = too_deep_ || !watch_.expand([] { return 0; });
    if (stopped_) return;
    observer_(std::as_const(state_), static_cast<double>(cost));
    if constexpr (kChecksCycles) ancestors_.push_back(state_);
    problem_.actions(std::as_const(state_), [&](const ActionOf<P>& action) {
      if (stopped_) return;
      if constexpr (requires { problem_.undoes(*last, action); }) {
        if (last != nullptr && problem_.undoes(*last, action)) return;
      }
      ++watch_.generated;
      const Step step = problem_.make(state_, action);
      if (can_be_taken(step) && !is_on_path()) {
        const Sum total = cost + step + estimate(problem_, state_);
        if (total <= bound_) {
          visit(cost + step, &action, depth + 1);
        } else {
          next_bound_ = std::min(next_bound_, total);
        }
      }
      problem_.undo(state_, action);
    });
    if constexpr (kChecksCycles) ancestors_.pop_back();
    if (stopped_ && !path_.empty()) path_.push_back(state_);
  }

  const P& problem_;
  StateOf<P> state_;
  std::vector<StateOf<P>>& path_;  // From the goal back, until run() ends.
  std::vector<StateOf<P>> ancestors_;
  Watch& watch_;
  Observer& observer_;
  Sum bound_ = 0;
  Sum next_bound_ = 0;
  bool stopped_ = false;
  bool too_deep_ = false;
};

}  // namespace reckon::search::detail
