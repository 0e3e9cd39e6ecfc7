// The shortest walk through a maze that passes every dot.
#pragma once

#include <span>

#include "reckon/search/grid.hpp"

namespace reckon::search {

class DotsProblem {
 public:
  static constexpr int kMostDots = 64;

  struct State {
    Cell cell;
    std::uint64_t left = 0;  ///< A bit for each dot that is not eaten yet.

    bool operator==(const State&) const = default;
  };
  using Action = Direction;

  /// Throws InvalidInput unless the start and the dots are on the grid's ground.
  /// If the context stops it, its heuristic is 0.
  DotsProblem(const Context& context, Grid grid, Cell start, std::span<const Cell> dots);

  State start() const { return start_; }
  bool is_goal(const State& state) const { return state.left == 0; }
  bool is_solvable() const { return heuristic(start_) < kUnreachable; }
  template <class Visit>
  void successors(const State& state, const Visit& visit) const {
    detail::for_each_step(grid_, state.cell, [&](Direction way, Cell next, double cost) {
      visit(way, arrive(next, state.left), cost);
    });
  }
  /// The way to the nearest dot, and a minimum spanning tree of the dots.
  double heuristic(const State& state) const;

 private:
  Index number(Cell cell) const { return Index{cell.y} * grid_.width() + cell.x; }
  State arrive(Cell cell, std::uint64_t left) const {
    return {cell, left & ~dots_at_[number(cell)]};
  }

  Grid grid_;
  std::vector<std::uint64_t> dots_at_;
  std::vector<std::vector<double>> distances_;  // For each dot, to each cell.
  std::vector<double> between_;                 // For each dot, to each dot.
  State start_;
};

RECKON_SEARCHES_OF(extern, DotsProblem);

}  // namespace reckon::search
