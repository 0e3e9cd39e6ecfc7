#include "reckon/search/tiles.hpp"

#include <numeric>

#include "host/core/message.hpp"
#include "host/search/arrangement.hpp"

namespace reckon::search {
namespace {

constexpr int kEntryBits = 20;
constexpr std::uint8_t kUnseen = 0xFF;

int cell_of(const Tiles& tiles, int tile) {
  return static_cast<int>(std::ranges::find(tiles, tile) - tiles.begin());
}

// Tiles get in each other's way when their goals are close, so groups should be compact.
std::vector<int> cells_in_group_order(const TileBoard& board) {
  std::vector<int> cells(board.cells());
  std::ranges::iota(cells, 0);
  if (board.cells() == 16 && board.width() == 4) {
    cells = {0, 1, 2, 3, 6, 7, 4, 5, 8, 9, 12, 10, 11, 13, 14, 15};
  }
  const int blank = cell_of(board.goal(), 0);
  if (2 * blank >= board.cells()) {
    for (int& cell : cells) cell = board.cells() - 1 - cell;
  }
  std::erase(cells, blank);
  return cells;
}

// A breadth-first search back from the goal, where only the group's tiles count. The blank moves
// freely among the others, so it stands for the whole region that it can reach.
void fill_pattern(const TileBoard& board, std::span<const int> goal_cells, int bits,
                  std::uint8_t* moves) {
  std::uint32_t may_go[4] = {};
  for (int cell = 0; cell < board.cells(); ++cell) {
    for (int way = 0; way < 4; ++way) may_go[way] |= (board.exits(cell) >> way & 1) << cell;
  }
  const auto around = [&, width = board.width()](std::uint32_t cells) {
    return (cells & may_go[0]) << 1 | (cells & may_go[1]) << width | (cells & may_go[2]) >> 1 |
           (cells & may_go[3]) >> width;
  };
  struct Position {
    std::uint32_t entry, taken, region;
  };
  std::vector<std::uint32_t> seen(std::size_t{1} << bits * goal_cells.size());
  std::vector<Position> next;
  const auto reach = [&](std::uint32_t entry, std::uint32_t taken, std::uint32_t region,
                         int depth) {
    if ((seen[entry] & region) != 0) return;
    for (std::uint32_t before = 0; before != region;) {
      before = std::exchange(region, (region | around(region)) & ~taken);
    }
    if (seen[entry] == 0) moves[entry] = static_cast<std::uint8_t>(depth);
    seen[entry] |= region;
    next.push_back({entry, taken, region});
  };

  Position goal = {0, 0, 1U << cell_of(board.goal(), 0)};
  for (std::size_t i = 0; i < goal_cells.size(); ++i) {
    goal.entry |= goal_cells[i] << bits * i;
    goal.taken |= 1U << goal_cells[i];
  }
  reach(goal.entry, goal.taken, goal.region, 0);
  for (int depth = 1; !next.empty(); ++depth) {
    for (const auto [entry, taken, region] : std::exchange(next, {})) {
      for (int shift = 0; shift < bits * std::ssize(goal_cells); shift += bits) {
        const std::uint32_t from = entry >> shift & ((1U << bits) - 1);
        for (std::uint32_t open = around(1U << from) & region; open != 0; open &= open - 1) {
          const int to = std::countr_zero(open);
          reach(entry ^ (from ^ to) << shift, taken ^ 1U << from ^ 1U << to, 1U << from, depth);
        }
      }
    }
  }
}

}  // namespace

TileBoard::TileBoard(int width, int height, std::span<const int> goal) {
  if (width < 2 || height < 2 || Index{width} * height > kMostTileCells) {
    throw InvalidInput(message("a board must be 2 x 2 or more, with ", kMostTileCells,
                               " cells at most, not ", width, " x ", height));
  }
  cells_ = width * height;
  width_ = static_cast<Length>(width);
  std::iota(goal_.begin(), goal_.begin() + cells_, 0);
  if (!goal.empty()) goal_ = arrange(goal);
  for (int cell = 0; cell < cells_; ++cell) {
    const int x = cell % width;
    const int y = cell / width;
    exits_[cell] = (x + 1 < width) | (y + 1 < height) << 1 | (x > 0) << 2 | (y > 0) << 3;
    for (int other = 0; other < cells_; ++other) {
      distances_[goal_[cell]][other] =
          static_cast<Length>(std::abs(other % width - x) + std::abs(other / width - y));
    }
  }
}

Tiles TileBoard::arrange(std::span<const int> tiles) const {
  if (std::ssize(tiles) != cells_) {
    throw InvalidInput(
        message("the board has ", cells_, " cells, but there are ", tiles.size(), " tiles"));
  }
  require_arrangement(tiles, 0, "tile");
  Tiles arranged = {};
  std::ranges::copy(tiles, arranged.begin());
  return arranged;
}

// A move is one swap, and takes the blank one step.
bool TileBoard::can_solve(const Tiles& tiles) const {
  Tiles sorted = tiles;
  int swaps = 0;
  for (int cell = 0; cell < cells_; ++cell) {
    if (sorted[cell] == goal_[cell]) continue;
    std::swap(sorted[cell], sorted[cell_of(sorted, goal_[cell])]);
    ++swaps;
  }
  return (swaps + distance(0, cell_of(tiles, 0))) % 2 == 0;
}

TileManhattan::Tally TileManhattan::tally(const Tiles& tiles) const {
  Tally tally;
  for (int tile = 1; tile < board_.cells(); ++tile)
    tally.sum += board_.distance(tile, cell_of(tiles, tile));
  return tally;
}

TilePatterns::TilePatterns(const Context& context, const TileBoard& board) : board_(board) {
  const int bits = board.cells() <= 16 ? 4 : 5;
  const int size = kEntryBits / bits;
  const std::vector<int> order = cells_in_group_order(board);
  groups_ = static_cast<int>(divide_up(std::ssize(order), size));
  moves_.resize(std::size_t{1} * groups_ << kEntryBits, kUnseen);
  parallel_tasks(context, groups_, [&](Index group) {
    const std::span rest = std::span(order).subspan(group * size);
    fill_pattern(board, rest.first(std::min<std::size_t>(size, rest.size())), bits,
                 &moves_[group << kEntryBits]);
  });

  const int width = board.width();
  const Tiles& goal = board.goal();
  const bool mirrors = width * width == board.cells() && cell_of(goal, 0) % (width + 1) == 0;
  for (int cell = 0; cell < board.cells(); ++cell) {
    cells_[0][cell] = cell;
    cells_[1][cell] = mirrors ? cell % width * width + cell / width : cell;
  }
  for (int i = 0; i < std::ssize(order); ++i) {
    const Place place = {static_cast<std::uint8_t>(i / size),
                         static_cast<std::uint8_t>(i % size * bits)};
    for (int view = 0; view < 2; ++view) places_[view][goal[cells_[view][order[i]]]] = place;
  }
}

TilePatterns::Tally TilePatterns::tally(const Tiles& tiles) const {
  Tally tally;
  for (int view = 0; view < 2; ++view) {
    auto& entries = tally.entries[view];
    for (int tile = 1; tile < board_.cells(); ++tile) {
      const Place place = places_[view][tile];
      entries[place.group] |= place.group << kEntryBits | cells_[view][cell_of(tiles, tile)]
                                                              << place.shift;
    }
    for (int group = 0; group < groups_; ++group) tally.sums[view] += moves_[entries[group]];
  }
  return tally;
}

RECKON_SEARCHES_OF(, SlidingTiles<TileManhattan>);
RECKON_SEARCHES_OF(, SlidingTiles<TilePatterns>);

}  // namespace reckon::search
