// Sliding-tile puzzles. An action moves the blank, and costs 1.
#pragma once

#include <array>
#include <span>

#include "reckon/search/grid.hpp"

namespace reckon::search {

inline constexpr int kMostTileCells = 25;
/// Row by row; 0 is the blank. A store of a byte could alias anything, and would slow each move.
using Tiles = std::array<std::uint16_t, kMostTileCells>;

/// A shape and a goal.
class TileBoard {
 public:
  /// The goal is 0, 1, 2, ... unless it is given. Throws InvalidInput for a side under 2, too many
  /// cells, or a goal that is no arrangement of the tiles.
  TileBoard(int width, int height, std::span<const int> goal = {});

  int width() const { return static_cast<int>(width_); }
  int cells() const { return cells_; }
  const Tiles& goal() const { return goal_; }
  /// Throws InvalidInput unless it has each of 0 to cells() - 1 once.
  Tiles arrange(std::span<const int> tiles) const;
  bool can_solve(const Tiles& tiles) const;

  /// The steps from `cell` to the tile's goal.
  int distance(int tile, int cell) const { return static_cast<int>(distances_[tile][cell]); }
  /// Bit d is set if the blank can go in Direction d.
  unsigned exits(int cell) const { return exits_[cell]; }
  int beside(int cell, Direction way) const {
    const int step = way == Direction::east || way == Direction::west ? 1 : width();
    return way < Direction::west ? cell + step : cell - step;
  }

 private:
  // No store to a state can alias it, so a move and its undoing share their loads.
  enum class Length : std::uint8_t {};

  Length width_;
  int cells_;
  Tiles goal_ = {};
  std::array<std::uint8_t, kMostTileCells> exits_ = {};
  std::array<std::array<Length, 32>, kMostTileCells> distances_ = {};
};

/// The sum of each tile's distance from its goal.
class TileManhattan {
 public:
  struct Tally {
    std::int32_t sum = 0;

    bool operator==(const Tally&) const = default;
  };

  explicit TileManhattan(const TileBoard& board) : board_(board) {}

  const TileBoard& board() const { return board_; }
  Tally tally(const Tiles& tiles) const;
  void move(Tally& tally, int tile, int from, int to) const {
    tally.sum += board_.distance(tile, to) - board_.distance(tile, from);
  }
  int estimate(const Tally& tally) const { return tally.sum; }

 private:
  TileBoard board_;
};

/// Disjoint pattern databases (Korf and Felner, 2002): the moves that each group of five tiles
/// needs by itself, or of four on more than 16 cells. Each takes 1 MiB. A board that mirrors onto
/// itself is also looked up that way.
class TilePatterns {
 public:
  static constexpr int kMostGroups = 6;

  struct Tally {
    std::array<std::array<std::uint32_t, kMostGroups>, 2> entries = {};
    std::array<std::int32_t, 2> sums = {};

    bool operator==(const Tally&) const = default;
  };

  TilePatterns(const Context& context, const TileBoard& board);

  const TileBoard& board() const { return board_; }
  Tally tally(const Tiles& tiles) const;
  void move(Tally& tally, int tile, int from, int to) const {
    for (int view = 0; view < 2; ++view) {
      const Place place = places_[view][tile];
      std::uint32_t& entry = tally.entries[view][place.group];
      const int before = moves_[entry];
      entry ^= static_cast<std::uint32_t>(cells_[view][from] ^ cells_[view][to]) << place.shift;
      tally.sums[view] += moves_[entry] - before;
    }
  }
  int estimate(const Tally& tally) const { return std::max(tally.sums[0], tally.sums[1]); }

 private:
  struct Place {
    std::uint8_t group = 0;
    std::uint8_t shift = 0;
  };

  TileBoard board_;
  int groups_ = 0;
  // For the board as it is, and mirrored.
  std::array<std::array<Place, kMostTileCells>, 2> places_ = {};
  std::array<Tiles, 2> cells_ = {};
  std::vector<std::uint8_t> moves_;
};

/// The guide, a TileManhattan or a TilePatterns, must outlive it.
template <class Guide>
class SlidingTiles {
 public:
  struct State {
    Tiles tiles;
    std::int32_t blank;
    typename Guide::Tally tally;

    bool operator==(const State& other) const { return tiles == other.tiles; }
  };
  using Action = Direction;

  SlidingTiles(const Guide& guide, std::span<const int> tiles) : guide_(&guide) {
    start_.tiles = guide.board().arrange(tiles);
    start_.blank = static_cast<int>(std::ranges::find(tiles, 0) - tiles.begin());
    start_.tally = guide.tally(start_.tiles);
  }

  State start() const { return start_; }
  bool is_goal(const State& state) const { return heuristic(state) == 0; }
  bool is_solvable() const { return guide_->board().can_solve(start_.tiles); }
  template <class Visit>
  void actions(const State& state, const Visit& visit) const {
    // Unrolled, so that each way is a constant with branches of its own.
    const unsigned exits = guide_->board().exits(state.blank);
    if ((exits & 1) != 0) visit(Direction::east);
    if ((exits & 2) != 0) visit(Direction::south);
    if ((exits & 4) != 0) visit(Direction::west);
    if ((exits & 8) != 0) visit(Direction::north);
  }
  int make(State& state, Direction way) const {
    const int to = state.blank;
    const int from = guide_->board().beside(to, way);
    const std::uint16_t tile = state.tiles[from];
    guide_->move(state.tally, tile, from, to);
    state.tiles[to] = tile;
    state.tiles[from] = 0;
    state.blank = from;
    return 1;
  }
  void undo(State& state, Direction way) const { make(state, opposite(way)); }
  bool undoes(Direction last, Direction way) const { return way == opposite(last); }
  int heuristic(const State& state) const { return guide_->estimate(state.tally); }
  std::size_t hash(const State& state) const {
    return std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(state.tiles.data()), sizeof(Tiles)});
  }
  Method preferred_method() const { return Method::idastar; }

 private:
  static Direction opposite(Direction way) {
    return static_cast<Direction>(static_cast<int>(way) ^ 2);
  }

  const Guide* guide_;
  State start_;
};

RECKON_SEARCHES_OF(extern, SlidingTiles<TileManhattan>);
RECKON_SEARCHES_OF(extern, SlidingTiles<TilePatterns>);

}  // namespace reckon::search
