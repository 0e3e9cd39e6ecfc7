#include "reckon/search/dots.hpp"

#include "host/core/message.hpp"
#include "reckon/core/errors.hpp"

namespace reckon::search {
namespace {

struct Flood : GridProblem {
  static constexpr bool kOwnMethods = false;
  bool is_goal(Cell /*cell*/) const { return false; }
};

}  // namespace

DotsProblem::DotsProblem(const Context& context, Grid grid, Cell start, std::span<const Cell> dots)
    : grid_(std::move(grid)) {
  const Index count = std::ssize(dots);
  if (count > kMostDots) {
    throw InvalidInput(message("a maze can have ", kMostDots, " dots at most, not ", count));
  }
  const auto require_ground = [&](Cell cell) {
    if (grid_.terrain(cell) == Terrain::ground) return;
    throw InvalidInput(message("the cell ", cell.x, ",", cell.y, " is not on the maze's ground"));
  };
  require_ground(start);
  std::ranges::for_each(dots, require_ground);

  const Index cells = Index{grid_.width()} * grid_.height();
  context.require_memory(Memory::host, (8.0 * count + 40) * cells, "the distances to the dots");
  dots_at_.resize(cells);
  std::uint64_t all = 0;
  for (Index dot = 0; dot < count; ++dot) {
    all |= dots_at_[number(dots[dot])] |= std::uint64_t{1} << dot;
  }
  start_ = arrive(start, all);

  const Run run(context);
  const Method method = grid_.moves() == Moves::four ? Method::bfs : Method::ucs;
  Workspace<Flood> workspace;
  for (const Cell dot : dots) {
    std::vector<double>& distances = distances_.emplace_back(cells, kUnreachable);
    const auto record = [&](Cell cell, double cost) { distances[number(cell)] = cost; };
    if (run.interrupted() ||
        find_path(context, Flood{{grid_, dot, dot}}, workspace, {method}, record).status ==
            Status::cut_off) {
      distances_.clear();
      return;
    }
    for (const Cell other : dots) between_.push_back(distances[number(other)]);
  }
}

// By Prim's method, with the dots that are not yet in the tree at the front of the lists.
double DotsProblem::heuristic(const State& state) const {
  if (state.left == 0 || distances_.empty()) return 0;
  std::array<int, kMostDots> dots;
  std::array<double, kMostDots> links;
  int count = 0;
  double total = kUnreachable;
  for (std::uint64_t left = state.left; left != 0; left &= left - 1, ++count) {
    dots[count] = std::countr_zero(left);
    links[count] = kUnreachable;
    total = std::min(total, distances_[dots[count]][number(state.cell)]);
  }
  while (--count > 0) {
    const double* from_newest = &between_[dots[count] * distances_.size()];
    int nearest = 0;
    for (int i = 0; i < count; ++i) {
      links[i] = std::min(links[i], from_newest[dots[i]]);
      if (links[i] < links[nearest]) nearest = i;
    }
    total += links[nearest];
    std::swap(dots[nearest], dots[count - 1]);
    std::swap(links[nearest], links[count - 1]);
  }
  return total;
}

RECKON_SEARCHES_OF(, DotsProblem);

}  // namespace reckon::search
