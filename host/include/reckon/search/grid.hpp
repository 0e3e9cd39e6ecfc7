// Shortest paths on a map of square cells. A step costs 1, or the square root of 2 on a diagonal,
// which needs both cells beside it to be open.
#pragma once

#include <array>
#include <memory>

#include "reckon/search/find_path.hpp"
#include "reckon/search/heuristics.hpp"

namespace reckon::search {

/// Water can be left, but entered only from water.
enum class Terrain : std::uint8_t { ground, water, wall };
enum class Moves { four, eight };
enum class Direction : std::uint8_t {
  east,
  south,
  west,
  north,
  southeast,
  southwest,
  northwest,
  northeast
};

/// (0, 0) is the top left.
struct Cell {
  std::int32_t x = 0;
  std::int32_t y = 0;

  bool operator==(const Cell&) const = default;
};

namespace detail {

inline constexpr std::array<Cell, 8> kSteps = {
    {{1, 0}, {0, 1}, {-1, 0}, {0, -1}, {1, 1}, {-1, 1}, {-1, -1}, {1, -1}}};

struct GridTables;
struct GridScratch;

}  // namespace detail

/// Immutable, and cheap to copy. It takes under 3 bytes a cell.
class Grid {
 public:
  static constexpr Index kLongestSide = 65000;
  static constexpr Index kMostCells = Index{1} << 28;

  /// A row of `terrain` for each y. Throws InvalidInput for a map that is empty or too large.
  Grid(const Context& context, MatrixView<const Terrain> terrain, Moves moves = Moves::eight);

  std::int32_t width() const { return width_; }
  std::int32_t height() const { return height_; }
  Moves moves() const { return moves_; }
  bool contains(Cell cell) const {
    return cell.x >= 0 && cell.x < width_ && cell.y >= 0 && cell.y < height_;
  }
  /// Walls surround the map.
  Terrain terrain(Cell cell) const;
  /// Bit d is set if a step in Direction d is legal. The map must contain the cell.
  unsigned exits(Cell cell) const { return exits_[Index{cell.y} * (width_ + 2) + cell.x]; }

 private:
  friend class GridProblem;

  std::int32_t width_;
  std::int32_t height_;
  Moves moves_;
  bool is_cluttered_;
  std::shared_ptr<const detail::GridTables> tables_;
  const std::uint8_t* exits_;
};

namespace detail {

template <class Visit>
void for_each_step(const Grid& grid, Cell cell, const Visit& visit) {
  for (unsigned exits = grid.exits(cell); exits != 0; exits &= exits - 1) {
    const int way = std::countr_zero(exits);
    visit(static_cast<Direction>(way), Cell{cell.x + kSteps[way].x, cell.y + kSteps[way].y},
          way < 4 ? 1 : std::numbers::sqrt2);
  }
}

}  // namespace detail

/// The grid must outlive it. A* and jump point search (Harabor and Grastien, 2011) have code of
/// their own here, with exact integer costs.
class GridProblem {
 public:
  using State = Cell;
  using Action = Direction;
  using Scratch = std::shared_ptr<detail::GridScratch>;
  static constexpr bool kConsistent = true;
  static constexpr bool kOwnMethods = true;

  /// Throws InvalidInput for a cell outside the map. From or to a wall there is no path.
  GridProblem(const Grid& grid, Cell from, Cell to);

  Cell start() const { return from_; }
  Cell goal() const { return to_; }
  bool is_goal(Cell cell) const { return cell == to_ && goal_is_open_; }
  template <class Visit>
  void successors(Cell cell, const Visit& visit) const {
    detail::for_each_step(*grid_, cell, visit);
  }
  double heuristic(Cell cell) const {
    if (!goal_is_open_) return kUnreachable;
    return grid_->moves() == Moves::four ? manhattan(cell.x - to_.x, cell.y - to_.y)
                                         : octile(cell.x - to_.x, cell.y - to_.y);
  }
  Index index(Cell cell) const { return Index{cell.y} * grid_->width() + cell.x; }
  Index state_count() const { return Index{grid_->width()} * grid_->height(); }
  Method preferred_method() const { return grid_->is_cluttered_ ? Method::astar : Method::jps; }

  /// For find_path. Returns false if it has no code for the path's method.
  bool solve_its_own_way(bool keep_path, Scratch& scratch, detail::Watch& watch,
                         const std::function<void(const Cell&, double)>& observer,
                         Path<GridProblem>& path) const;

 private:
  const Grid* grid_;
  Cell from_;
  Cell to_;
  bool goal_is_open_;
};

RECKON_SEARCHES_OF(extern, GridProblem);

}  // namespace reckon::search
