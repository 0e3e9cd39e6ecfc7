// What a grid's own searches share: the padded map, exact costs, and memory that is never cleared.
#pragma once

#include "reckon/search/grid.hpp"

namespace reckon::search::detail {

/// A bit for each cell along the rows, or along the columns.
struct Lines {
  Index words = 0;  // In a line.
  std::vector<std::uint64_t> open;
  /// Where a run that goes up the line, or down it, must stop: at a wall, or where one beside it
  /// ends.
  std::vector<std::uint64_t> stops[2];
};

/// With a wall all round, so that cell (x, y) is at (x + 1, y + 1).
struct GridTables {
  Index stride = 0;
  std::vector<Terrain> terrain;
  std::vector<std::uint8_t> exits;
  Lines lines[2];
};

/// A cost in units for which sums compare as exactly as a + b sqrt(2) does, while b < kStraight.
/// This holds because kDiagonal^2 = 2 kStraight^2 + 1.
using Units = std::int64_t;
inline constexpr Units kStraight = 543339720;
inline constexpr Units kDiagonal = 768398401;

/// Whether `cost` is better than a cell's `known` one, which is negative if it has none.
inline bool improves(Units cost, Units known) {
  return static_cast<std::uint64_t>(cost) < static_cast<std::uint64_t>(known);
}

/// Padded coordinates.
struct Spot {
  std::uint16_t x;
  std::uint16_t y;

  Spot beside(int way, int steps = 1) const {
    return {static_cast<std::uint16_t>(x + steps * kSteps[way].x),
            static_cast<std::uint16_t>(y + steps * kSteps[way].y)};
  }
  Cell cell() const { return {x - 1, y - 1}; }
  bool operator==(const Spot&) const = default;
};

struct BucketEntry {
  Spot spot;
  /// The low 24 bits of its credit, which show whether a better way has been found since, over a
  /// bit for each way that is worth taking from it.
  std::uint32_t bits;
};

struct JumpPoint {
  Units total;
  Units credit;
  Spot spot;
  int way;  // In which it was reached.
};

struct GridScratch {
  /// For each cell, the ceiling less its cost. Each search's ceiling is under all older entries,
  /// so their costs come out negative, and as unsigned numbers lose every comparison.
  Zeroed<Units> credits;
  Units ceiling = 0;
  Units floor = 0;  ///< No entry is under it.
  std::vector<std::vector<BucketEntry>> buckets;
  Zeroed<Spot> parents;
  std::vector<JumpPoint> heap;
};

struct GridQuery {
  const GridTables& tables;
  bool eight;
  Spot start;
  Spot goal;
  GridScratch& scratch;
  Watch& watch;
  const std::function<void(const Cell&, double)>& observer;

  Index at(Spot spot) const { return spot.y * tables.stride + spot.x; }
  Units estimate(Spot spot) const {
    const Units across = std::abs(spot.x - goal.x);
    const Units down = std::abs(spot.y - goal.y);
    return (across + down) * kStraight +
           std::min(across, down) * (eight ? kDiagonal - 2 * kStraight : 0);
  }
  /// Counts an expansion and shows it, unless a limit forbids it.
  bool expand(Spot spot, Units credit) const {
    // Each cell that was generated has a credit, and a parent or a place in a bucket.
    const auto bytes = [&] {
      return std::min(watch.generated, std::ssize(tables.terrain)) * (sizeof(Units) + sizeof(Spot));
    };
    if (!watch.expand(bytes)) return false;
    if (observer) observer(spot.cell(), cost_of(credit));
    return true;
  }
  double cost_of(Units credit) const;
};

// Each returns whether it found the goal, and fills `path`, if there is one, from the goal back.
bool run_astar(const GridQuery& query, std::vector<Cell>* path);
bool run_jump_points(const GridQuery& query, std::vector<Cell>* path);

}  // namespace reckon::search::detail
