#pragma once

#include <reckon/games/game.hpp>

// Two players take one to three stones in turn, and whoever takes the last one wins.
struct Nim {
  static constexpr int kPlayers = 2;
  static constexpr int kMaxMoves = 3;
  static constexpr double kLeastReturn = -1;
  static constexpr double kMostReturn = 1;
#ifdef WITH_GPU
  static constexpr bool kCuda = true;
#endif

  int stones = 14;
  int player = 0;

  RECKON_HD int to_move() const { return player; }
  RECKON_HD int legal_moves(reckon::games::Move* moves) const {
    int count = 0;
    for (; count < 3 && count < stones; ++count) moves[count] = count + 1;
    return count;
  }
  RECKON_HD void apply(reckon::games::Move taken) {
    stones -= taken;
    player = 1 - player;
  }
  RECKON_HD bool is_over() const { return stones == 0; }
  RECKON_HD double returns(int whose) const { return whose == player ? -1 : 1; }
};
