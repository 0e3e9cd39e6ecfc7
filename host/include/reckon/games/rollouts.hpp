// The rollout kernel: many positions in, the returns of random playouts out.
// A seed gives the same playouts on every backend, instruction set and thread count.
#pragma once

#include <cstdint>
#include <vector>

#include "reckon/core/matrix.hpp"
#include "reckon/core/report.hpp"
#include "reckon/games/game.hpp"

namespace reckon::games {

enum class Playouts {
  light,  ///< Uniformly random moves.
  heavy,  ///< By the game's rollout policy. An error for a game that has none.
};

struct RolloutOptions {
  Index playouts = 1;  ///< From each position.
  Playouts policy = Playouts::light;
  std::uint64_t seed = 0;
};

struct RolloutSummary {
  Index playouts = 0;  ///< From each position. A limit may leave fewer than were asked for, or 1.
  StopReason stopped = StopReason::converged;
  RunReport report;
};

struct RolloutResult : RolloutSummary {
  Matrix<double> returns;  ///< positions x players: the means over the playouts.
};

/// Writes the mean returns to `returns`. Either view may be on the host or the device.
/// Throws InvalidInput for a bad option, or for a game that breaks its contract.
template <Game G>
RolloutSummary rollouts_into(const Context& context, VectorView<const G> positions,
                             MatrixView<double> returns, const RolloutOptions& options = {});

template <Game G>
[[nodiscard]] RolloutResult rollouts(const Context& context, const std::vector<G>& positions,
                                     const RolloutOptions& options = {}) {
  Matrix<double> returns(std::ssize(positions), G::kPlayers);
  const RolloutSummary summary = rollouts_into<G>(context, positions, returns.view(), options);
  return {summary, std::move(returns)};
}

}  // namespace reckon::games

#include "reckon/games/detail/rollout_loop.hpp"
