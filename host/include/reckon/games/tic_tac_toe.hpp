// Tic-tac-toe. A move is a square, 3 * row + column from a1.
#pragma once

#include <string>

#include "reckon/games/built_in.hpp"

namespace reckon::games {

class TicTacToe {
 public:
  static constexpr int kPlayers = 2;
  static constexpr int kMaxMoves = 9;
  static constexpr double kLeastReturn = -1;
  static constexpr double kMostReturn = 1;
  static constexpr bool kCuda = true;

  RECKON_HD int to_move() const { return count_bits(own_ | other_) % 2; }
  RECKON_HD int legal_moves(Move* moves) const { return list_bits(empty(), moves); }
  RECKON_HD void apply(Move move) {
    const std::uint32_t mine = own_ | 1U << move;
    own_ = other_;
    other_ = mine;
  }
  RECKON_HD bool is_over() const { return lines(other_) > 0 || empty() == 0; }
  RECKON_HD double returns(int player) const {
    return lines(other_) == 0 ? 0 : player == to_move() ? -1 : 1;
  }

  RECKON_HD std::uint64_t hash() const { return own_ << 9 | other_; }

  /// The lead in lines that are still open.
  RECKON_HD double evaluate(int player) const {
    const int lead = lines(own_ | empty()) - lines(other_ | empty());
    return (player == to_move() ? lead : -lead) / 10.0;
  }

  /// Wins if it can.
  RECKON_HD Move rollout_move(Dice& dice) const {
    Move moves[kMaxMoves];
    const int count = legal_moves(moves);
    for (int i = 0; i < count; ++i) {
      if (lines(own_ | 1U << moves[i]) > 0) return moves[i];
    }
    return moves[dice.below(count)];
  }

  /// "a1" to "c3".
  std::string move_name(Move move) const;
  std::string picture() const;

 private:
  RECKON_HD static int lines(std::uint32_t marks) {
    return count_bits(marks & marks >> 1 & marks >> 2 & 0111) +
           count_bits(marks & marks >> 3 & marks >> 6) + ((marks & 0421) == 0421) +
           ((marks & 0124) == 0124);
  }
  RECKON_HD std::uint32_t empty() const { return 0777 ^ own_ ^ other_; }

  std::uint32_t own_ = 0;  // The marks of the player to move; an octal digit is a row.
  std::uint32_t other_ = 0;
};

RECKON_BUILT_IN_GAME(TicTacToe);

}  // namespace reckon::games
