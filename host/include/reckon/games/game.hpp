// What a game is: a small, trivially copyable position that knows its rules. docs/games.md has an
// example. Mark the members RECKON_HD, and the same header runs on a GPU.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "reckon/games/bits.hpp"

namespace reckon::games {

/// A number from 0 to kLargestMove, whose meaning is the game's own.
using Move = std::int32_t;
inline constexpr Move kLargestMove = 65535;
inline constexpr Move kNoMove = -1;

/// What to_move() gives when dice, cards or the like decide. Players count from 0.
inline constexpr int kChance = -1;

/// The deepest line that a search follows. A longer one is an error.
inline constexpr int kMostPlies = 1000;

template <class G>
concept Game = std::is_trivially_copyable_v<G> && G::kPlayers >= 1 && G::kPlayers <= 32 &&
               G::kMaxMoves >= 1 && G::kMaxMoves <= 1024 &&
               requires(G position, const G& fixed, Move* moves, Move move, int player) {
                 { fixed.to_move() } -> std::convertible_to<int>;
                 /// Writes at most kMaxMoves moves or chance outcomes, and returns their number. A
                 /// pass is a move.
                 { fixed.legal_moves(moves) } -> std::convertible_to<int>;
                 position.apply(move);
                 { fixed.is_over() } -> std::convertible_to<bool>;
                 { fixed.returns(player) } -> std::convertible_to<double>;
               };

/// Marsaglia's xorshift, for one playout or for one in each lane. It costs six operations a draw.
template <class Word>
RECKON_INLINE Word next_random(Word& state) {
  state = state ^ (state << 13);
  state = state ^ (state >> 7);
  state = state ^ (state << 17);
  return state;
}

/// In [0, count), from the high half of `random`. The bias is below count / 2^32.
template <class Word, class Count>
RECKON_INLINE Word scale_random(const Word& random, const Count& count) {
  return ((random >> 32) * count) >> 32;
}

/// The random numbers of one playout.
struct Dice {
  std::uint64_t state = 1;  ///< Never 0.

  RECKON_INLINE int below(int count) {
    return static_cast<int>(scale_random(next_random(state), static_cast<std::uint64_t>(count)));
  }
  RECKON_INLINE double uniform() { return static_cast<double>(next_random(state) >> 11) * 0x1p-53; }
};

/// Both ends are included.
struct ScoreBounds {
  int least = 0;
  int most = 0;
};

// The optional members. Those that look at moves are called only where the game is not over.

/// No return or evaluation is outside these. They allow proofs, and pruning at chance nodes.
template <class G>
concept HasReturnBounds = requires { G::kLeastReturn <= G::kMostReturn; };

/// Positions with one hash are taken to have one value, so it must cover the player to move.
template <class G>
concept HasHash = requires(const G& position) { std::uint64_t{position.hash()}; };

/// A guess at a player's return, for searches that stop short of the end.
template <class G>
concept HasEvaluation = requires(const G& position) { position.evaluate(0); };

/// Of a chance outcome. Without it, all are equally likely.
template <class G>
concept HasProbabilities = requires(const G& position) { position.probability(Move{}); };

/// Searches try moves of higher priority (an int) first.
template <class G>
concept HasPriorities = requires(const G& position) { int{position.priority(Move{})}; };

/// Like legal_moves, but it may leave out moves as long as a best one stays.
template <class G>
concept HasCandidates =
    requires(const G& position, Move* moves) { position.candidate_moves(moves); };

/// A whole number within +-127 that says by how much a finished game was won. Clamped to the
/// bounds of the returns, it is the return.
template <class G>
concept HasScore = requires(const G& position) { int{position.score(0)}; };

/// What the score of the player to move will be under perfect play, as far as is plain to see.
template <class G>
concept HasScoreBounds = requires(const G& position) { ScoreBounds{position.score_bounds()}; };

/// A quicker way to draw a move than to list them all: uniform, or by chance's probabilities.
template <class G>
concept HasRandomMove = requires(const G& position, Dice& dice) { position.random_move(dice); };

/// The policy of heavy playouts. It is not asked for chance's moves.
template <class G>
concept HasRolloutMove = requires(const G& position, Dice& dice) { position.rollout_move(dice); };

template <class G>
inline constexpr int kWordsOf = static_cast<int>(sizeof(G) / sizeof(std::uint64_t));

/// Light playouts across vector lanes, for a position that consists of 64-bit words. Each Word
/// holds one of them for one game or for many. The step plays at most one uniformly random move in
/// each game, and returns all ones for those that were over, whose returns it must not change.
template <class G>
concept HasLanes = sizeof(G) % sizeof(std::uint64_t) == 0 &&
                   requires(std::uint64_t (&words)[kWordsOf<G>], std::uint64_t random) {
                     G::random_step(words, random);
                   };

/// The same for heavy playouts, in place of rollout_move().
template <class G>
concept HasPolicyLanes = sizeof(G) % sizeof(std::uint64_t) == 0 &&
                         requires(std::uint64_t (&words)[kWordsOf<G>], std::uint64_t random) {
                           G::policy_step(words, random);
                         };

template <class G>
concept HasRolloutPolicy = HasRolloutMove<G> || HasPolicyLanes<G>;

/// `kCuda = true` promises an instantiation of CudaKernels in some .cu file. A position that points
/// to data may add ready_for_cuda(), to say whether that data is on the device.
template <class G>
concept HasCuda = requires { requires G::kCuda; };

}  // namespace reckon::games
