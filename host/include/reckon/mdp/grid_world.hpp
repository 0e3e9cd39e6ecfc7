// A grid world, as a function model that holds two bytes a cell.
//
// The state of a cell is row * columns + column. A move goes where it is aimed, or to either side
// with probability slip / 2, and stays put at an edge or a wall.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "reckon/core/matrix.hpp"
#include "reckon/mdp/function_model.hpp"

namespace reckon {

enum class CellRole {
  open,      ///< Each move from the cell earns its reward.
  terminal,  ///< The process ends here, and the reward is the cell's value.
  wall,      ///< No move enters it. As a state, it is terminal and worth 0.
};

struct CellKind {
  CellRole role = CellRole::open;
  double reward = 0;
};

/// Immutable; copies share their storage.
class GridWorld {
 public:
  static constexpr std::array<std::string_view, 4> kActionNames = {"up", "right", "down", "left"};

  /// Each of `cells`, in host memory, is an index into `kinds`.
  GridWorld(const Context& context, MatrixView<const std::uint8_t> cells,
            std::vector<CellKind> kinds, double slip);

  Index rows() const;
  Index columns() const;
  const CellKind& kind(std::int32_t state) const;

  /// For solve_mdp and solve_horizon, on either backend. It keeps the grid alive.
  const FunctionMdp& model() const { return model_; }

 private:
  struct Map;

  std::shared_ptr<const Map> map_;
  FunctionMdp model_;
};

}  // namespace reckon
