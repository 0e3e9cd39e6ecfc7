// Minimax and max-n over every node, and what they share with alpha-beta.
#pragma once

#include <array>
#include <vector>

#include "reckon/games/detail/search_watch.hpp"

namespace reckon::games::detail {

/// The depth of a search with no limit, which kMostPlies ends first.
inline constexpr int kNoDepthLimit = kMostPlies + 2;

/// The state of a search of one position, apart from its method.
template <class G>
class SearchBase {
 public:
  SearchBase(const Run& run, std::uint32_t random_players, int player)
      : watch(run), hero(player), random_players_(random_players), lines_(2) {}

  bool moves_at_random(int mover) const {
    return mover == kChance || (random_players_ >> mover & 1) != 0;
  }

  /// Checks the position, which is not over.
  MoveList<G> moves_of(const G& position, bool prune) const {
    const int mover = position.to_move();
    if (!is_valid_mover<G>(mover)) throw_fault(Fault::bad_player);
    const MoveList<G> list(position, prune && !moves_at_random(mover));
    throw_if_faulty(list.fault());
    if (mover == kChance) throw_if_faulty(probabilities_fault(position, list));
    return list;
  }

  /// The best line from the node that was last searched at `ply`, from its end backwards.
  const std::vector<Move>& line(int ply) const { return lines_[ply]; }

  SearchWatch watch;
  int hero;  ///< Whose value is asked for.
  double deadline = kUnbounded;
  bool interruptible = true;
  Index evaluations = 0;
  /// Whether an evaluation was as good or as bad as a return can be.
  bool guessed_a_bound = false;

 protected:
  void enter(int ply) {
    if (watch.count_node() && interruptible) watch.throw_if_stopped(deadline);
    if (ply + 1 >= std::ssize(lines_)) deepen_lines(ply);
    lines_[ply].clear();
  }

  [[gnu::noinline]] void extend_line(int ply, Move move) {
    lines_[ply].swap(lines_[ply + 1]);
    lines_[ply].push_back(move);
  }

  static double checked(double value) {
    if (!is_valid_return<G>(value)) throw_fault(Fault::bad_return);
    return value;
  }

  double evaluate(const G& position, int player) {
    if constexpr (HasEvaluation<G>) {
      ++evaluations;
      const double value = checked(position.evaluate(player));
      guessed_a_bound |= value == kLeastOf<G> || value == kMostOf<G>;
      return value;
    } else {
      throw_fault(Fault::no_evaluation);
    }
  }

 private:
  [[gnu::noinline]] void deepen_lines(int ply) {
    watch.check_ply(ply);
    lines_.resize(ply + 2);
  }

  std::uint32_t random_players_;
  std::vector<std::vector<Move>> lines_;
};

template <class G>
class Minimax : public SearchBase<G> {
 public:
  static constexpr bool kPrunes = false;

  using SearchBase<G>::SearchBase;

  /// The hero's value of a child of the root.
  double value(const G& position, int depth, double /*floor*/) {
    return values(position, depth, 1)[this->hero];
  }

 private:
  using Values = std::array<double, G::kPlayers>;

  // Of moves that are equally good for the player who chooses, the first counts.
  Values values(const G& position, int depth, int ply) {
    this->enter(ply);
    Values result = {};
    if (const bool over = position.is_over(); over || depth == 0) {
      for (int player = 0; player < G::kPlayers; ++player) {
        result[player] =
            over ? this->checked(position.returns(player)) : this->evaluate(position, player);
      }
      return result;
    }
    const MoveList<G> list = this->moves_of(position, false);
    const int mover = position.to_move();
    for (int i = 0; i < list.count; ++i) {
      const Values child = values(detail::after(position, list.moves[i]), depth - 1, ply + 1);
      if (this->moves_at_random(mover)) {
        const double chance = detail::probability(position, list.moves[i], list.count);
        for (int player = 0; player < G::kPlayers; ++player)
          result[player] += chance * child[player];
      } else if (i == 0 || child[mover] > result[mover]) {
        result = child;
        this->extend_line(ply, list.moves[i]);
      }
    }
    return result;
  }
};

}  // namespace reckon::games::detail
