// Monte Carlo tree search by UCT (Kocsis and Szepesvari, 2006): select by q/n + c sqrt(ln N / n),
// expand, play out, back up. A node's q is seen by the player who chose the move into it, so any
// number of players may move in any order. Chance is sampled. Wins, draws and losses that the tree
// proves are backed up as such (Winands, Bjornsson and Saito, 2008). Hidden information and
// simultaneous moves are not handled.
//
// With a budget in simulations, a seed gives the same result at any thread count.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "reckon/games/rollouts.hpp"

namespace reckon::games {

struct MctsOptions {
  /// For each position, 2 billion at most. Unless `seconds` is given, the default is 10,000.
  std::optional<Index> simulations = {};
  std::optional<double> seconds = {};  ///< For each position.
  /// c, for returns from -1 to 1. It is scaled to the game's bounds, or else to the standard
  /// deviation of the returns.
  double exploration = 1.0;
  std::optional<Playouts> policy = {};  ///< By default heavy, if the game has a policy.
  /// Backs up proofs, stops once the root is proven, and keeps to the game's candidate moves below
  /// the root.
  bool prove = true;
  int expand_after = 4;  ///< The playouts from a leaf before it gets children.
  /// Simulations are played in rounds, each this part of the root's visits. 0 plays one at a time.
  double round_fraction = 0.03125;
  /// The most memory for a tree's nodes. When it is full, the search goes on from its leaves.
  std::size_t tree_bytes = std::size_t{1} << 30;
  std::uint64_t seed = 0;
};

struct MoveStatistics {
  Move move = kNoMove;
  Index visits = 0;
  double value = 0;  ///< The mean return of the player to move; NaN without a visit.
  bool proven = false;

  bool operator==(const MoveStatistics&) const = default;
};

struct MctsChoice {
  /// The most visited move, unless a proven one is at least as good. kNoMove if the game is over or
  /// chance is to move.
  Move move = kNoMove;
  double value = 0;     ///< Of that move, for the player to move. At a chance node, for player 0.
  bool proven = false;  ///< Whether `value` is the position's exact value.
  std::vector<MoveStatistics> moves;  ///< Every legal move, in the game's order.
  Index simulations = 0;              ///< Without those of a tree that was kept.
  Index nodes = 0;
  /// `converged` when the options' budget was spent or the value was proven; else the context's
  /// limit that came first.
  StopReason stopped = StopReason::converged;
};

struct MctsResult : MctsChoice {
  RunReport report;
};

struct MctsBatchResult {
  std::vector<MctsChoice> choices;  ///< One for each position.
  Index simulations = 0;
  RunReport report;
};

/// One position on all threads, or on the whole device.
/// Throws InvalidInput for a bad option, or for a game that breaks its contract.
template <Game G>
[[nodiscard]] MctsResult mcts(const Context& context, const G& position,
                              const MctsOptions& options = {});

/// Many positions: a tree to a thread, or to a block of the device.
template <Game G>
[[nodiscard]] MctsBatchResult mcts(const Context& context, const std::vector<G>& positions,
                                   const MctsOptions& options = {});

namespace detail {
template <class G>
class Forest;
}

/// Follows one game, and keeps the part of the tree that is still of use. The context must outlive
/// it. The tree stays on the backend of the first search.
template <Game G>
class MctsPlayer {
 public:
  MctsPlayer(const Context& context, const G& position, const MctsOptions& options = {})
      : context_(&context), position_(position), options_(options) {}

  const G& position() const { return position_; }
  /// Spends the options' budget on the current position.
  MctsResult search();
  /// Makes a move of any player or of chance. Throws InvalidInput unless it is legal.
  void play(Move move);
  /// Starts another game in the same memory.
  void restart(const G& position);

 private:
  const Context* context_;
  G position_;
  MctsOptions options_;
  std::optional<std::vector<Move>> moves_since_search_;
  std::uint64_t searches_ = 0;
  std::unique_ptr<detail::Forest<G>> forest_;
};

}  // namespace reckon::games

#include "reckon/games/detail/forest.hpp"
