// The coarse steps of rollouts and MCTS, which each backend implements.
#pragma once

#include <memory>

#include "reckon/core/run.hpp"
#include "reckon/games/detail/tree.hpp"

namespace reckon::games {
namespace detail {

/// Playout i starts from position i % positions and is added to column i % columns. A pass plays
/// one in each column. The columns are a multiple of the positions, so that few positions still
/// fill a machine, and the order of the additions is fixed.
template <class G>
struct RolloutTable {
  const G* positions;
  Index position_count;
  Index columns;
  Index playouts;
  std::uint64_t key;
  bool heavy;
  double* sums;  ///< columns x players. Pass 0 overwrites them.
};

/// For one player and position, adds every `step`-th of its columns, from the `first`.
template <class G>
RECKON_INLINE double sum_of_copies(const RolloutTable<G>& table, Index cell, int first, int step) {
  const Index stride = table.position_count * G::kPlayers;
  double sum = 0;
  for (Index i = cell + first * stride; i < table.columns * G::kPlayers; i += step * stride) {
    sum += table.sums[i];
  }
  return sum;
}

template <class G>
class RolloutSteps {
 public:
  virtual ~RolloutSteps() = default;
  /// Throws InvalidInput if the game is at fault.
  virtual void play(const RolloutTable<G>& table, Index first_pass, Index passes) = 0;
  /// After `playouts` from each position. `means` may be table.sums, if each position has one
  /// column.
  virtual void average(const RolloutTable<G>& table, Index playouts, double* means) = 0;
};

/// Tree t has the nodes from t * arena_size.
template <class G>
struct ForestView {
  Tree<G>* trees;
  Node* nodes;
  Index tree_count;
  Index arena_size;
};

template <class G>
class TreeSteps {
 public:
  virtual ~TreeSteps() = default;
  /// Called when the trees are new, before they grow. If `old_nodes` is not null, there is one
  /// tree, whose root's children still have their subtrees there.
  virtual void plant(const ForestView<G>& forest, const Node* old_nodes) = 0;
  virtual void grow(const Run& run, const ForestView<G>& forest, StepBudget budget) = 0;
};

}  // namespace detail

/// Defined in reckon/cuda/games.cuh. `template struct reckon::games::CudaKernels<MyGame>;` in one
/// .cu file puts a game on the GPU.
template <class G>
struct CudaKernels {
  static std::unique_ptr<detail::RolloutSteps<G>> rollout_steps(const Context& context);
  static std::unique_ptr<detail::TreeSteps<G>> tree_steps(const Context& context,
                                                          const detail::TreeRules& rules,
                                                          Index trees);
};

/// The same for the CPU, which needs no instantiation. `threads` work on one tree.
template <class G>
struct CpuKernels {
  static std::unique_ptr<detail::RolloutSteps<G>> rollout_steps(const Context& context);
  static std::unique_ptr<detail::TreeSteps<G>> tree_steps(const Context& context,
                                                          const detail::TreeRules& rules,
                                                          int threads);
};

namespace detail {

/// On a device, a round has room for this many visits to each simulation. Where a level would not
/// fit, the round's playouts start from the level above.
inline constexpr Index kDeviceVisitsPerSimulation = 10;

/// CPU threads take nodes in slabs of this many expansions, and leave a part of each unused.
inline constexpr Index kExpansionsInSlab = 64;

}  // namespace detail
}  // namespace reckon::games
