#include "reckon/mdp/grid_world.hpp"

#include <cmath>

#include "host/core/message.hpp"
#include "kernels/bellman/steps.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon {

using bellman::GridCell;
using bellman::GridMoves;

struct GridWorld::Map {
  Map(const Context& context, MatrixView<const std::uint8_t> grid, std::vector<CellKind> all_kinds,
      double slip)
      : kinds(std::move(all_kinds)) {
    if (grid.empty() || grid.memory != Memory::host) {
      throw InvalidInput("a grid needs at least one cell, in host memory");
    }
    if (grid.rows > INT32_MAX / grid.columns) {
      throw InvalidInput(
          message("a grid of ", grid.rows, " x ", grid.columns, " has more than 2147483647 cells"));
    }
    if (!(slip >= 0 && slip <= 1)) {
      throw InvalidInput(message("slip must be between 0 and 1, not ", slip));
    }
    for (const CellKind& kind : kinds) {
      rewards.push_back(kind.role == CellRole::wall ? 0 : kind.reward);
    }
    context.require_memory(Memory::host, 2.0 * grid.rows * grid.columns, "the grid");
    cells = Buffer<GridCell>(grid.rows * grid.columns);
    parallel_for(context, grid.rows, [&](const Chunk& chunk) {
      for (Index row = chunk.begin; row < chunk.end; ++row) {
        for (Index column = 0; column < grid.columns; ++column) {
          cells[row * grid.columns + column] = {grid(row, column), exits(grid, row, column)};
        }
      }
    });
    moves = {cells.data(), rewards.data(), static_cast<std::int32_t>(cells.size()),
             static_cast<std::int32_t>(grid.columns), slip};
  }

  CellRole role(MatrixView<const std::uint8_t> grid, Index row, Index column) const {
    if (row < 0 || row >= grid.rows || column < 0 || column >= grid.columns) return CellRole::wall;
    if (grid(row, column) < kinds.size()) return kinds[grid(row, column)].role;
    throw InvalidInput(message("row ", row, ", column ", column, ": there is no kind of cell ",
                               int{grid(row, column)}));
  }

  std::uint8_t exits(MatrixView<const std::uint8_t> grid, Index row, Index column) const {
    if (role(grid, row, column) != CellRole::open) return GridCell::kEnds;
    const auto open = [&](Index down, Index right) {
      return role(grid, row + down, column + right) != CellRole::wall ? 1 : 0;
    };
    return open(-1, 0) | open(0, 1) << 1 | open(1, 0) << 2 | open(0, -1) << 3;
  }

  // The sweep owns its copy on the device.
  bellman::DeviceSweep upload(Run& run) const {
    const Context& context = run.context();
    const auto device_cells =
        std::make_shared<Buffer<GridCell>>(context, Memory::device, cells.size());
    const auto device_rewards =
        std::make_shared<Buffer<double>>(context, Memory::device, std::ssize(rewards));
    run.transfer(cells.view(), device_cells->view());
    run.transfer(VectorView<const double>(rewards), device_rewards->view());
    GridMoves on_device = moves;
    on_device.cells = device_cells->data();
    on_device.rewards = device_rewards->data();
    return [device_cells, device_rewards, sweep = bellman::cuda_grid_sweep(on_device)](
               const auto&... arguments) { sweep(arguments...); };
  }

  std::vector<CellKind> kinds;
  std::vector<double> rewards;
  Buffer<GridCell> cells;
  GridMoves moves = {};
};

GridWorld::GridWorld(const Context& context, MatrixView<const std::uint8_t> cells,
                     std::vector<CellKind> kinds, double slip)
    : map_(std::make_shared<Map>(context, cells, std::move(kinds), slip)),
      model_(context, map_->moves, [map = map_](Run& run) { return map->upload(run); }) {}

Index GridWorld::rows() const { return map_->moves.count / columns(); }
Index GridWorld::columns() const { return map_->moves.columns; }

const CellKind& GridWorld::kind(std::int32_t state) const {
  if (state < 0 || state >= model_.states()) {
    throw InvalidInput(message("state ", state, " is not one of the ", model_.states(), " cells"));
  }
  return map_->kinds[map_->cells[state].kind];
}

}  // namespace reckon
