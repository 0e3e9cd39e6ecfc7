// Fail-soft alpha-beta over the hero's return. At a fixed depth it gives the value that minimax
// gives, so it then uses nothing that sees past that depth.
#pragma once

#include <optional>

#include "reckon/games/detail/minimax.hpp"
#include "reckon/games/detail/targets.hpp"

namespace reckon::games::detail {

/// Bounds on values, by hash. It starts small, and doubles as it fills.
class ValueTable {
 public:
  struct Entry {
    std::uint64_t key = 0;
    double least = 0;
    double most = 0;
    Move move = kNoMove;
    std::int16_t depth = 0;  ///< 0 in an empty entry.
    bool exact = false;      ///< No evaluation went into it, so it holds at any greater depth.
  };

  /// It shares the context's memory with `tables` in all.
  ValueTable(const Context& context, std::size_t most_bytes, Index tables);

  /// Whatever is in the place of `key`, which must be well mixed.
  const Entry& at(std::uint64_t key) const { return entries_[key & (entries_.size() - 1)]; }
  void store(const Entry& entry);

 private:
  void grow();

  const Context& context_;
  Index tables_;
  std::size_t most_entries_;
  std::size_t used_ = 0;
  std::vector<Entry> entries_;
};

template <class G, class Target>
class AlphaBeta : public SearchBase<G> {
 public:
  static constexpr bool kPrunes = true;

  AlphaBeta(const Run& run, std::uint32_t random_players, int player, ValueTable table,
            bool fixed_depth)
      : SearchBase<G>(run, random_players, player),
        table_(std::move(table)),
        shortcuts_(random_players == 0 && !fixed_depth) {}

  /// The hero's value of a child of the root if it is above `floor`, and else a bound on it.
  double value(const G& position, int depth, double floor) {
    return search(position, depth, 1, floor, kUnbounded);
  }

 private:
  struct Window {
    double alpha;
    double beta;
  };
  struct Best {
    double value;
    Move move;
  };

  double search(const G& position, int depth, int ply, double alpha, double beta) {
    return Target::template call<enter_node>(this, &position, depth, ply, Window{alpha, beta});
  }

  [[gnu::always_inline]] static double enter_node(AlphaBeta* self, const G* position, int depth,
                                                  int ply, Window window) {
    return self->node(*position, depth, ply, window);
  }

  // A bound ends the search only from outside the window, so the best line stays whole.
  static std::optional<double> cutoff(double least, double most, Window window) {
    if (least >= window.beta) return least;
    if (most <= window.alpha) return most;
    return std::nullopt;
  }

  [[gnu::always_inline]] double node(const G& position, int depth, int ply, Window window) {
    this->enter(ply);
    if (position.is_over()) return final_value(position);
    if (depth == 0) return this->evaluate(position, this->hero);
    if (const auto bound = plain_cutoff(position, window)) return *bound;

    ValueTable::Entry entry;
    if constexpr (HasHash<G>) {
      entry.key = mix_bits(position.hash());
      if (const auto& known = table_.at(entry.key); known.key == entry.key && known.depth > 0) {
        entry.move = known.move;
        const bool applies =
            known.depth == depth || (known.exact && (known.depth < depth || shortcuts_));
        if (const auto bound = cutoff(known.least, known.most, window); applies && bound) {
          this->evaluations += !known.exact;
          return *bound;
        }
        // No line goes through chance, so its value may be taken as it is.
        if (applies && known.least == known.most && known.move == kNoMove) {
          this->evaluations += !known.exact;
          return known.least;
        }
      }
    }

    const Index evaluations_before = this->evaluations;
    MoveList<G> list = this->moves_of(position, shortcuts_);
    const Best best = this->moves_at_random(position.to_move())
                          ? Best{average(position, list, depth, ply, window), kNoMove}
                          : choose(position, list, entry.move, depth, ply, window);
    if constexpr (HasHash<G>) {
      entry.least = best.value > window.alpha ? best.value : -kUnbounded;
      entry.most = best.value < window.beta ? best.value : kUnbounded;
      entry.move = best.move;
      entry.depth = static_cast<std::int16_t>(depth);
      entry.exact = this->evaluations == evaluations_before;
      table_.store(entry);
    }
    return best.value;
  }

  [[gnu::always_inline]] std::optional<double> plain_cutoff(const G& position,
                                                            Window window) const {
    if constexpr (HasScoreBounds<G>) {
      if (shortcuts_ && position.to_move() != kChance) {
        ScoreBounds bounds = position.score_bounds();
        if (position.to_move() != this->hero) bounds = {-bounds.most, -bounds.least};
        return cutoff(std::clamp<double>(bounds.least, kLeastOf<G>, kMostOf<G>),
                      std::clamp<double>(bounds.most, kLeastOf<G>, kMostOf<G>), window);
      }
    }
    return std::nullopt;
  }

  [[gnu::always_inline]] Best choose(const G& position, MoveList<G>& list, Move hint, int depth,
                                     int ply, Window window) {
    const bool maximizing = position.to_move() == this->hero;
    if (!maximizing) meet_rival(position.to_move());
    if (depth > 1) list.sort(position);
    Move* const hinted = std::find(list.moves, list.moves + list.count, hint);
    if (hinted != list.end()) std::rotate(list.moves, hinted, hinted + 1);

    Best best = {maximizing ? -kUnbounded : kUnbounded, kNoMove};
    for (const Move move : list) {
      const double value =
          search(detail::after(position, move), depth - 1, ply + 1, window.alpha, window.beta);
      if (maximizing ? value <= best.value : value >= best.value) continue;
      best = {value, move};
      if (maximizing ? value >= window.beta : value <= window.alpha) break;
      if (value > window.alpha && value < window.beta) {
        this->extend_line(ply, move);
        (maximizing ? window.alpha : window.beta) = value;
      }
      if (maximizing ? value >= kMostOf<G> : value <= kLeastOf<G>) break;
    }
    return best;
  }

  // Star1: the outcomes still to come lie within the game's bounds. Without those, nothing is cut.
  [[gnu::always_inline]] double average(const G& position, const MoveList<G>& list, int depth,
                                        int ply, Window window) {
    double sum = 0;
    double rest = 1;
    for (const Move move : list) {
      const double chance = detail::probability(position, move, list.count);
      if (chance == 0) continue;
      rest = std::max(0.0, rest - chance);
      Window inner = {-kUnbounded, kUnbounded};
      if constexpr (HasReturnBounds<G>) {
        // The margin keeps rounding, and probabilities that sum to nearly 1, from causing a cut.
        const double margin = 4e-6 * std::max(std::abs(kLeastOf<G>), std::abs(kMostOf<G>));
        inner = {(window.alpha - margin - sum - rest * kMostOf<G>) / chance,
                 (window.beta + margin - sum - rest * kLeastOf<G>) / chance};
      }
      const double value =
          search(detail::after(position, move), depth - 1, ply + 1, inner.alpha, inner.beta);
      if (value <= inner.alpha) return window.alpha;
      if (value >= inner.beta) return window.beta;
      sum += chance * value;
    }
    return sum;
  }

  void meet_rival(int player) {
    if (rival_ >= 0 && rival_ != player) throw_fault(Fault::not_zero_sum);
    rival_ = player;
  }

  [[gnu::always_inline]] double final_value(const G& position) {
    const double value = this->checked(position.returns(this->hero));
    if (rival_ >= 0) {
      const double sum = value + position.returns(rival_);
      if (!constant_sum_) constant_sum_ = sum;
      if (!(std::abs(sum - *constant_sum_) <=
            1e-9 * (std::abs(value) + std::abs(*constant_sum_)))) {
        throw_fault(Fault::not_zero_sum);
      }
    }
    return value;
  }

  ValueTable table_;
  bool shortcuts_;  // The game's candidates and score bounds, and exact values from any depth.
  int rival_ = -1;
  std::optional<double> constant_sum_;
};

}  // namespace reckon::games::detail
