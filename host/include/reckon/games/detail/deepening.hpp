// The root of a search, and its iterative deepening, for minimax and alpha-beta alike.
#pragma once

#include <limits>

#include "reckon/games/detail/minimax.hpp"
#include "reckon/games/tree_search.hpp"

namespace reckon::games::detail {

/// Values of chance nodes that are equal on paper may differ by rounding.
inline double lowest_equal(double value) {
  return std::nextafter(value - 1e-12 * std::abs(value), -kUnbounded);
}

/// Of equally good moves, `move` is the first in `list`.
template <class G, class Method>
SearchChoice search_root(Method& method, const G& position, const MoveList<G>& list, int depth,
                         bool all_best_moves) {
  SearchChoice choice;
  const Index evaluations_before = method.evaluations;
  if (method.moves_at_random(position.to_move())) {
    for (const Move move : list) {
      choice.value += detail::probability(position, move, list.count) *
                      method.value(detail::after(position, move), depth - 1, -kUnbounded);
    }
  } else {
    for (const Move move : list) {
      const bool first = choice.move == kNoMove;
      const double floor = first            ? -kUnbounded
                           : all_best_moves ? lowest_equal(choice.value)
                                            : choice.value;
      const double value = method.value(detail::after(position, move), depth - 1, floor);
      if (value <= floor) continue;
      if (first || choice.value <= lowest_equal(value)) {
        choice.move = move;
        choice.value = value;
        choice.best_moves.clear();
        choice.principal_variation.assign(method.line(1).rbegin(), method.line(1).rend());
        choice.principal_variation.insert(choice.principal_variation.begin(), move);
      }
      choice.best_moves.push_back(move);
      if (Method::kPrunes && !all_best_moves && value >= kMostOf<G>) break;
    }
  }
  choice.depth = depth == kNoDepthLimit ? 0 : depth;
  choice.exact = method.evaluations == evaluations_before;
  return choice;
}

/// Each depth starts from the best move of the one before, so the quickest win is the one chosen.
template <class G, class Method>
SearchChoice deepen(const Run& run, Method& method, const G& position,
                    const SearchOptions& options) {
  SearchChoice choice;
  if (position.is_over()) {
    choice.value = position.returns(method.hero);
    choice.exact = true;
    return choice;
  }
  const MoveList<G> legal = method.moves_of(position, false);
  MoveList<G> list = legal;
  if (Method::kPrunes && !method.moves_at_random(position.to_move())) list.sort(position);

  const bool timed = options.seconds || std::isfinite(run.context().options().time_limit);
  const bool stepwise = HasEvaluation<G> && (timed || (Method::kPrunes && options.depth));
  const int last = options.depth.value_or(stepwise ? kMostPlies : kNoDepthLimit);
  method.deadline = run.seconds() + options.seconds.value_or(kUnbounded);
  choice.value = std::numeric_limits<double>::quiet_NaN();
  try {
    for (int depth = stepwise ? 1 : last; depth <= last; ++depth) {
      method.interruptible = depth > 1;
      if (method.interruptible) method.watch.throw_if_stopped(method.deadline);
      choice = search_root(method, position, list, depth, options.all_best_moves);
      if (choice.exact) break;
      // A forced win or loss holds whatever the other lines were judged to be. Deeper searches can
      // only find more moves that win.
      const bool won = choice.value >= kMostOf<G>;
      choice.exact =
          Method::kPrunes && !method.guessed_a_bound && (won || choice.value <= kLeastOf<G>);
      if (choice.exact && !(won && options.all_best_moves)) break;
      Move* const best = std::find(list.moves, list.moves + list.count, choice.move);
      if (best != list.end()) std::rotate(list.moves, best, best + 1);
    }
  } catch (const SearchStopped& stop) {
    choice.stopped = stop.reason;
  }
  std::sort(choice.best_moves.begin(), choice.best_moves.end(), [&](Move a, Move b) {
    return std::find(legal.begin(), legal.end(), a) < std::find(legal.begin(), legal.end(), b);
  });
  choice.nodes = method.watch.nodes() + 1;
  return choice;
}

}  // namespace reckon::games::detail
