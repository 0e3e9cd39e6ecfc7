#include "host/core/message.hpp"
#include "host/search/grid_search.hpp"
#include "reckon/core/errors.hpp"

namespace reckon::search {
namespace {

using detail::GridTables;
using detail::Lines;
using detail::Spot;

void find_exits(GridTables& tables, Moves moves) {
  const Index stride = tables.stride;
  const std::uint8_t allowed = moves == Moves::eight ? 0xFF : 0x0F;
  tables.exits = make_vector<std::uint8_t>(std::ssize(tables.terrain));
  const Terrain* __restrict terrain = tables.terrain.data();
  std::uint8_t* __restrict exits = tables.exits.data();
  for (Index at = stride + 1, end = std::ssize(tables.terrain) - stride - 1; at < end; ++at) {
    const auto enters = [&](int way) -> std::uint8_t {
      const Cell step = detail::kSteps[way];
      return terrain[at + step.y * stride + step.x] <= terrain[at] ? 1 << way : 0;
    };
    const std::uint8_t straight = enters(0) | enters(1) | enters(2) | enters(3);
    const std::uint8_t corners = straight << 4 & (straight << 3 | straight << 7);
    const std::uint8_t diagonal = (enters(4) | enters(5) | enters(6) | enters(7)) & corners;
    exits[at] = terrain[at] == Terrain::wall ? 0 : (straight | diagonal) & allowed;
  }
}

Lines ground_along_rows(const GridTables& tables) {
  const Index rows = std::ssize(tables.terrain) / tables.stride;
  Lines lines = {divide_up(tables.stride, 64), {}, {}};
  lines.open.resize(round_up(rows, 64) * lines.words);
  for (Index y = 0; y < rows; ++y) {
    const Terrain* row = &tables.terrain[y * tables.stride];
    for (Index first = 0; first < tables.stride; first += 64) {
      std::uint64_t word = 0;
      for (Index i = 0, count = std::min<Index>(64, tables.stride - first); i < count; ++i) {
        word |= std::uint64_t{row[first + i] == Terrain::ground} << i;
      }
      lines.open[y * lines.words + first / 64] = word;
    }
  }
  return lines;
}

// Each square of 64 x 64 bits swaps its corner quarters, then those of each quarter, and so on.
Lines transposed(const Lines& rows) {
  Lines columns = {std::ssize(rows.open) / rows.words / 64, {}, {}};
  columns.open.resize(rows.open.size());
  for (Index down = 0; down < columns.words; ++down) {
    for (Index across = 0; across < rows.words; ++across) {
      std::uint64_t square[64];
      for (int i = 0; i < 64; ++i) square[i] = rows.open[(64 * down + i) * rows.words + across];
      std::uint64_t low = UINT32_MAX;
      for (int half = 32; half > 0; half /= 2, low ^= low << half) {
        for (int i = 0; i < 64; i = (i + half + 1) & ~half) {
          const std::uint64_t differing = (square[i] >> half ^ square[i + half]) & low;
          square[i] ^= differing << half;
          square[i + half] ^= differing;
        }
      }
      for (int i = 0; i < 64; ++i)
        columns.open[(64 * across + i) * columns.words + down] = square[i];
    }
  }
  return columns;
}

// Every line starts and ends with a wall, so bits may be shifted from one into the next.
void find_stops(Lines& lines) {
  const Index size = std::ssize(lines.open);
  const auto word = [&](Index i) { return i >= 0 && i < size ? lines.open[i] : 0; };
  for (std::vector<std::uint64_t>& stops : lines.stops) stops.resize(size);
  for (Index i = 0; i < size; ++i) {
    lines.stops[0][i] = lines.stops[1][i] = ~word(i);
    for (const Index side : {i - lines.words, i + lines.words}) {
      lines.stops[0][i] |= word(side) & ~(word(side) << 1 | word(side - 1) >> 63);
      lines.stops[1][i] |= word(side) & ~(word(side) >> 1 | word(side + 1) << 63);
    }
  }
}

// Among dense obstacles a jump is too short to repay its place in a heap. Among sparse specks,
// which make more stops than they fill cells, A* goes nearly straight.
bool is_cluttered(const Lines& lines, Index count, Index length) {
  constexpr Index kShortestMeanJump = 12;
  constexpr Index kLongestAmongSpecks = 1000;
  Index open = 0;
  Index stops = 0;
  for (const auto [ground, stop] : std::views::zip(lines.open, lines.stops[0])) {
    open += std::popcount(ground);
    stops += std::popcount(ground & stop);
  }
  const bool has_specks =
      stops - count > count * length - open;  // The edge is a stop in each line.
  return (has_specks ? kLongestAmongSpecks : kShortestMeanJump) * stops > open;
}

Spot padded(Cell cell) {
  return {static_cast<std::uint16_t>(cell.x + 1), static_cast<std::uint16_t>(cell.y + 1)};
}

void begin_search(detail::GridScratch& scratch, Index cells) {
  if (std::cmp_less(scratch.credits.size(), cells) || scratch.floor < INT64_MIN / 2) {
    scratch.credits.renew(cells);
    scratch.floor = 0;
  }
  scratch.ceiling = scratch.floor - 1;
  scratch.floor = scratch.ceiling - 2 * cells * detail::kDiagonal;
}

// Gives back the numbers that a search did not use, as running out of them means fresh pages. No
// cell was expanded beyond the goal's cost, and a jump's sweep and run each stop near that length.
void end_search(detail::GridScratch& scratch, detail::Units cost) {
  scratch.floor = std::max(scratch.floor, scratch.ceiling - 4 * cost - 128 * detail::kDiagonal);
}

Direction direction_between(Cell from, Cell to) {
  const auto* step = std::ranges::find(detail::kSteps, Cell{to.x - from.x, to.y - from.y});
  return static_cast<Direction>(step - detail::kSteps.data());
}

}  // namespace

// kDiagonal is its own inverse modulo kStraight, which recovers the number of diagonals.
double detail::GridQuery::cost_of(Units credit) const {
  const Units cost = scratch.ceiling - credit;
  const Units diagonals = cost % kStraight * kDiagonal % kStraight;
  const Units straights = (cost - diagonals * kDiagonal) / kStraight;
  return static_cast<double>(straights) + static_cast<double>(diagonals) * std::numbers::sqrt2;
}

Grid::Grid(const Context& context, MatrixView<const Terrain> terrain, Moves moves)
    : width_(static_cast<std::int32_t>(terrain.columns)),
      height_(static_cast<std::int32_t>(terrain.rows)),
      moves_(moves) {
  const auto [shortest, longest] = std::minmax(terrain.rows, terrain.columns);
  if (shortest < 1 || longest > kLongestSide || shortest * longest > kMostCells) {
    throw InvalidInput(message("a grid's sides must be 1 to ", kLongestSide,
                               ", with 2^28 cells at most, not ", terrain.columns, " x ",
                               terrain.rows));
  }
  const auto tables = std::make_shared<GridTables>();
  tables->stride = width_ + 2;
  const Index cells = tables->stride * (height_ + 2);
  context.require_memory(Memory::host, 3.0 * cells, "the grid");
  tables->terrain = make_vector<Terrain>(cells);
  std::ranges::fill(tables->terrain, Terrain::wall);
  copy(context, terrain,
       MatrixView<Terrain>(&tables->terrain[tables->stride + 1], height_, width_, tables->stride, 1,
                           Memory::host));
  if (std::ranges::max(tables->terrain) > Terrain::wall) {
    throw InvalidInput("a cell of the grid is not a Terrain");
  }
  find_exits(*tables, moves);
  tables->lines[0] = ground_along_rows(*tables);
  tables->lines[1] = transposed(tables->lines[0]);
  for (Lines& lines : tables->lines) find_stops(lines);
  is_cluttered_ = is_cluttered(tables->lines[0], height_, width_) &&
                  is_cluttered(tables->lines[1], width_, height_);
  exits_ = &tables->exits[tables->stride + 1];
  tables_ = tables;
}

Terrain Grid::terrain(Cell cell) const {
  return contains(cell) ? tables_->terrain[(cell.y + 1) * tables_->stride + cell.x + 1]
                        : Terrain::wall;
}

GridProblem::GridProblem(const Grid& grid, Cell from, Cell to)
    : grid_(&grid), from_(from), to_(to), goal_is_open_(grid.terrain(to) != Terrain::wall) {
  for (const Cell cell : {from, to}) {
    if (grid.contains(cell)) continue;
    throw InvalidInput(message("the cell ", cell.x, ",", cell.y,
                               " is outside the map, where x is 0 to ", grid.width() - 1,
                               " and y is 0 to ", grid.height() - 1));
  }
}

bool GridProblem::solve_its_own_way(bool keep_path, Scratch& scratch, detail::Watch& watch,
                                    const std::function<void(const Cell&, double)>& observer,
                                    Path<GridProblem>& path) const {
  if (path.method != Method::astar && path.method != Method::jps) return false;
  const Terrain start = grid_->terrain(from_);
  if (start == Terrain::wall || grid_->terrain(to_) > start) return true;
  if (start == Terrain::water) path.method = Method::astar;  // Jumps know only ground and walls.

  if (!scratch) scratch = std::make_shared<detail::GridScratch>();
  const GridTables& tables = *grid_->tables_;
  begin_search(*scratch, std::ssize(tables.terrain));
  const detail::GridQuery query = {
      tables,  grid_->moves() == Moves::eight, padded(from_), padded(to_), *scratch, watch,
      observer};
  const auto run = path.method == Method::jps ? detail::run_jump_points : detail::run_astar;
  if (!run(query, keep_path ? &path.states : nullptr)) return true;

  path.status = Status::found;
  const detail::Units credit = scratch->credits[query.at(query.goal)];
  path.cost = query.cost_of(credit);
  end_search(*scratch, scratch->ceiling - credit);
  std::ranges::reverse(path.states);
  for (const auto& [from, to] : path.states | std::views::pairwise) {
    path.actions.push_back(direction_between(from, to));
  }
  return true;
}

RECKON_SEARCHES_OF(, GridProblem);

}  // namespace reckon::search
