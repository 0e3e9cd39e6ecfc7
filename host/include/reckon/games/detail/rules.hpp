// The checked calls into a game that every algorithm shares.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "reckon/games/game.hpp"

namespace reckon::games::detail {

/// What is wrong with a game. Kernels cannot throw, so they record one of these.
enum class Fault : int {
  none,
  no_moves,
  too_many_moves,
  bad_move,
  bad_player,
  bad_return,
  bad_probabilities,
  bad_score,
  endless_playout,
  too_deep,
  no_evaluation,
  not_zero_sum,
  chance_in_solve,
};

/// Throws InvalidInput.
[[noreturn]] void throw_fault(Fault fault);

inline void throw_if_faulty(Fault fault) {
  if (fault != Fault::none) throw_fault(fault);
}

inline constexpr double kUnbounded = std::numeric_limits<double>::infinity();

template <class G>
inline constexpr double kLeastOf = -kUnbounded;
template <HasReturnBounds G>
inline constexpr double kLeastOf<G> = G::kLeastReturn;
template <class G>
inline constexpr double kMostOf = kUnbounded;
template <HasReturnBounds G>
inline constexpr double kMostOf<G> = G::kMostReturn;

template <class G>
RECKON_INLINE bool is_valid_return(double value) {
  return value >= kLeastOf<G> && value <= kMostOf<G> && value - value == 0;  // NOLINT: finite.
}

/// The moves of a position that is not over.
template <class G>
struct MoveList {
  Move moves[G::kMaxMoves];
  int count;

  /// With `prune`, only the game's candidates.
  RECKON_INLINE explicit MoveList(const G& position, bool prune = false) {
    if constexpr (G::kMaxMoves <= 4) {  // So short a list is copied whole, in registers.
      for (Move& move : moves) move = kNoMove;
    }
    if constexpr (HasCandidates<G>) {
      if (prune) {
        count = position.candidate_moves(moves);
        return;
      }
    }
    count = position.legal_moves(moves);
  }

  RECKON_INLINE Fault fault() const {
    if (count > G::kMaxMoves) return Fault::too_many_moves;
    return count > 0 ? Fault::none : Fault::no_moves;
  }
  RECKON_INLINE const Move* begin() const { return moves; }
  RECKON_INLINE const Move* end() const { return moves + count; }

  /// By falling priority, and otherwise as the game listed them.
  RECKON_INLINE void sort(const G& position) {
    if constexpr (HasPriorities<G>) {
      if (count < 2) return;
      int priorities[G::kMaxMoves];
      for (int next = 0; next < count; ++next) {
        const Move move = moves[next];
        const int priority = position.priority(move);
        int i = next;
        for (; i > 0 && priorities[i - 1] < priority; --i) {
          priorities[i] = priorities[i - 1];
          moves[i] = moves[i - 1];
        }
        priorities[i] = priority;
        moves[i] = move;
      }
    }
  }
};

template <class G>
RECKON_INLINE G after(G position, Move move) {
  position.apply(move);
  return position;
}

template <class G>
RECKON_INLINE bool is_valid_mover(int mover) {
  return mover >= kChance && mover < G::kPlayers;
}

/// The player whose value a result gives: the one to move, or else the first.
template <class G>
RECKON_INLINE int viewer(const G& position) {
  const int mover = position.to_move();
  return mover >= 0 && mover < G::kPlayers ? mover : 0;
}

/// Of one of the `count` moves of chance, or of a player who moves at random.
template <class G>
RECKON_INLINE double probability(const G& position, Move move, int count) {
  if constexpr (HasProbabilities<G>) {
    if (position.to_move() == kChance) return position.probability(move);
  }
  return 1.0 / count;
}

template <class G>
RECKON_INLINE Fault probabilities_fault(const G& position, const MoveList<G>& list) {
  double sum = 0;
  for (const Move move : list) {
    const double chance = detail::probability(position, move, list.count);
    if (!(chance >= 0)) return Fault::bad_probabilities;
    sum += chance;
  }
  return sum > 1 - 1e-6 && sum < 1 + 1e-6 ? Fault::none : Fault::bad_probabilities;
}

}  // namespace reckon::games::detail
