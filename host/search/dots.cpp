#include "reckon/search/dots.hpp"

#include "host/core/message.hpp"
#include "reckon/core/errors.hpp"
#include "reckon/search/graph.hpp"

namespace reckon::search {

DotsProblem::DotsProblem(const Context& context, Grid grid, Cell start, std::span<const Cell> dots)
    : grid_(std::move(grid)), dots_(dots.begin(), dots.end()) {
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
  context.require_memory(Memory::host, (8.0 * count + 200) * cells, "the distances to the dots");
  std::vector<Arc> arcs;
  for (Cell cell; cell.y < grid_.height(); ++cell.y) {
    for (cell.x = 0; cell.x < grid_.width(); ++cell.x) {
      detail::for_each_step(grid_, cell, [&](Direction, Cell next, double cost) {
        arcs.push_back(
            {static_cast<Vertex>(number(cell)), static_cast<Vertex>(number(next)), cost});
      });
    }
  }
  const Graph graph(context, cells, arcs);
  dots_at_.resize(cells);
  distances_.resize(cells * count);
  std::uint64_t all = 0;
  for (Index dot = 0; dot < count; ++dot) {
    all |= dots_at_[number(dots[dot])] |= std::uint64_t{1} << dot;
    const std::vector<double> from_dot =
        distances_from(context, graph, static_cast<Vertex>(number(dots[dot])));
    for (Index cell = 0; cell < cells; ++cell) distances_[cell * count + dot] = from_dot[cell];
  }
  start_ = arrive(start, all);
}

// By Prim's method, with the dots that are not yet in the tree at the front of the lists.
double DotsProblem::heuristic(const State& state) const {
  if (state.left == 0) return 0;
  const auto distances_at = [&](Cell cell) {
    return &distances_[number(cell) * std::ssize(dots_)];
  };
  std::array<int, kMostDots> dots;
  std::array<double, kMostDots> links;
  int count = 0;
  double total = kUnreachable;
  for (std::uint64_t left = state.left; left != 0; left &= left - 1, ++count) {
    dots[count] = std::countr_zero(left);
    links[count] = kUnreachable;
    total = std::min(total, distances_at(state.cell)[dots[count]]);
  }
  while (--count > 0) {
    const double* from_newest = distances_at(dots_[dots[count]]);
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
