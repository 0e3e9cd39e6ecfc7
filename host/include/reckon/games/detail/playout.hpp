// One playout, as both backends run it. Its moves depend on its seed alone.
#pragma once

#include <cstring>

#include "reckon/core/random.hpp"
#include "reckon/core/view.hpp"
#include "reckon/games/detail/rules.hpp"

namespace reckon::games::detail {

inline constexpr int kMostPlayoutSteps = 1'000'000;

/// Philox keys a whole call or search, as it costs more than a playout of Connect Four.
inline std::uint64_t stream_key(std::uint64_t seed, std::uint64_t stream) {
  return RandomStream(seed, stream).bits();
}

RECKON_INLINE std::uint64_t playout_seed(std::uint64_t key, std::uint64_t playout) {
  return mix_bits(key + playout * 0x9e3779b97f4a7c15) | 1;
}

/// A uniform move of a player, or an outcome by its probability. kNoMove after a fault.
template <class G>
RECKON_INLINE Move draw_move(const G& position, Dice& dice, Fault& fault) {
  if constexpr (HasRandomMove<G>) {
    return position.random_move(dice);
  } else {
    const MoveList<G> list(position);
    if (list.fault() != Fault::none) {
      fault = list.fault();
      return kNoMove;
    }
    if constexpr (HasProbabilities<G>) {
      if (position.to_move() == kChance) {
        if (probabilities_fault(position, list) != Fault::none) fault = Fault::bad_probabilities;
        double left = dice.uniform();
        int i = 0;
        while (i + 1 < list.count && (left -= position.probability(list.moves[i])) >= 0) ++i;
        return list.moves[i];
      }
    }
    return list.moves[dice.below(list.count)];
  }
}

template <class G>
RECKON_INLINE void write_returns(const G& position, double* returns, Fault& fault) {
  double values[G::kPlayers];  // Apart from `returns`, so that the players' common work is shared.
  bool valid = true;
  for (int player = 0; player < G::kPlayers; ++player) {
    values[player] = position.returns(player);
    valid &= is_valid_return<G>(values[player]);
  }
  for (int player = 0; player < G::kPlayers; ++player) returns[player] = values[player];
  if (!valid) fault = Fault::bad_return;
}

template <class G, bool Heavy>
inline constexpr bool kHasLaneStep = Heavy ? HasPolicyLanes<G> : HasLanes<G>;

template <class G, bool Heavy, class Word>
RECKON_INLINE Word lane_step(Word (&words)[kWordsOf<G>], Word& random) {
  if constexpr (Heavy) {
    return G::policy_step(words, next_random(random));
  } else {
    return G::random_step(words, next_random(random));
  }
}

template <class G, bool Heavy>
struct Playout {
  G position;
  Dice dice;
  int steps = 0;

  /// Plays a move at most. False once the game is over, or after a fault.
  RECKON_INLINE bool step(Fault& fault) {
    if (++steps > kMostPlayoutSteps) {
      fault = Fault::endless_playout;
      return false;
    }
    if constexpr (kHasLaneStep<G, Heavy>) {
      std::uint64_t words[kWordsOf<G>];
      memcpy(words, &position, sizeof(G));
      const std::uint64_t over = lane_step<G, Heavy>(words, dice.state);
      memcpy(static_cast<void*>(&position), words, sizeof(G));
      return over == 0;
    } else {
      if (position.is_over()) return false;
      const Move move = choose(fault);
      if (move != kNoMove) position.apply(move);
      return move != kNoMove;
    }
  }

  RECKON_INLINE Move choose(Fault& fault) {
    if constexpr (Heavy && HasRolloutMove<G>) {
      if (position.to_move() != kChance) return position.rollout_move(dice);
    }
    return draw_move(position, dice, fault);
  }

  /// After the last step. An unfinished game has no returns, so it gives zeros.
  RECKON_INLINE void finish(double* returns, Fault& fault) const {
    if (fault == Fault::none) return write_returns(position, returns, fault);
    for (int player = 0; player < G::kPlayers; ++player) returns[player] = 0;
  }
};

/// Calls `function` with std::true_type for heavy playouts, which only some games have.
template <class G, class Function>
auto with_weight(bool heavy, const Function& function) {
  if constexpr (HasRolloutPolicy<G>) {
    if (heavy) return function(std::true_type{});
  }
  return function(std::false_type{});
}

}  // namespace reckon::games::detail
