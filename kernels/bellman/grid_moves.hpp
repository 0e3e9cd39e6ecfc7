// The grid world's transition function, for the CPU and the GPU.
#pragma once

#include "reckon/mdp/grid_world.hpp"

namespace reckon::bellman {

struct GridCell {
  static constexpr std::uint8_t kEnds = 1 << 4;

  std::uint8_t kind;
  std::uint8_t exits;  // A bit for each direction that is open, or kEnds.
};

struct GridMoves {
  const GridCell* cells;
  const double* rewards;  // For each kind.
  std::int32_t count;
  std::int32_t columns;
  double slip;

  RECKON_HD std::int32_t states() const { return count; }
  RECKON_HD static constexpr std::int32_t actions() { return 4; }

  template <class Emit>
  RECKON_HD void transitions(std::int32_t state, std::int32_t action, Emit emit) const {
    const GridCell cell = cells[state];
    if (cell.exits == GridCell::kEnds) return;
    const auto reached = [&](int direction) {
      const Index stride = direction % 2 == 0 ? columns : 1;
      const Index move = direction == 1 || direction == 2 ? stride : -stride;
      return state + (cell.exits >> direction & 1) * move;
    };
    const double reward = rewards[cell.kind];
    emit(reached(action), 1 - slip, reward);
    emit(reached((action + 1) % 4), slip / 2, reward);
    emit(reached((action + 3) % 4), slip / 2, reward);
  }

  RECKON_HD double terminal_value(std::int32_t state) const { return rewards[cells[state].kind]; }
};

}  // namespace reckon::bellman
