// Exhaustive search of a game's tree, on the CPU: minimax, max-n (Luckhardt and Irani, 1986),
// alpha-beta with Star1 pruning at chance nodes (Ballard, 1983), and exact solving by null windows.
// Values follow to_move(), so players may pass or move twice. A chance node is worth the weighted
// mean of its children, which makes each of the searches an expectiminimax.
//
// All throw InvalidInput for a bad option, or for a game that breaks its contract.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "reckon/core/report.hpp"
#include "reckon/games/game.hpp"

namespace reckon::games {

struct SearchOptions {
  /// In plies, chance's included. Positions there are judged by the game's evaluate().
  std::optional<int> depth = {};
  /// For each position. The answer is that of the deepest search that finished.
  std::optional<double> seconds = {};
  /// These players move uniformly at random, as if they were chance.
  std::vector<int> random_players = {};
  /// Without it, alpha-beta lists one best move, and is quicker.
  bool all_best_moves = true;
  std::size_t table_bytes = std::size_t{128} << 20;  ///< The most for a transposition table.
};

struct SearchChoice {
  /// kNoMove if the game is over, or if chance or a random player is to move.
  Move move = kNoMove;
  /// For the player to move; at a chance node, for player 0. NaN if no search finished.
  double value = 0;
  std::vector<Move> best_moves;           ///< All that are as good, in the game's order.
  std::vector<Move> principal_variation;  ///< The best line, up to chance's first move.
  int depth = 0;                          ///< Of the search that finished; 0 if it had no limit.
  bool exact = false;                     ///< Whether the value rests on no evaluation.
  Index nodes = 0;
  /// `converged` unless `seconds` or a limit of the context ended the search.
  StopReason stopped = StopReason::converged;
};

struct SearchResult : SearchChoice {
  RunReport report;
};

struct SearchBatchResult {
  std::vector<SearchChoice> choices;
  RunReport report;
};

enum class SearchMethod {
  /// Visits every node. Each player maximizes their own return, so with more than two players or
  /// without a zero sum, this is max-n.
  minimax,
  /// The same values for one player, or for two whose returns have a constant sum.
  alpha_beta,
  /// Alpha-beta, with every player random but the one to move.
  expectimax,
};

/// Many positions, each on one thread.
template <Game G>
[[nodiscard]] SearchBatchResult search(const Context& context, const std::vector<G>& positions,
                                       SearchMethod method, const SearchOptions& options = {});

template <Game G>
[[nodiscard]] SearchResult search(const Context& context, const G& position, SearchMethod method,
                                  const SearchOptions& options = {}) {
  SearchBatchResult batch = search(context, std::vector<G>{position}, method, options);
  return {std::move(batch.choices.front()), batch.report};
}

template <Game G>
[[nodiscard]] SearchResult minimax(const Context& context, const G& position,
                                   const SearchOptions& options = {}) {
  return search(context, position, SearchMethod::minimax, options);
}

template <Game G>
[[nodiscard]] SearchResult max_n(const Context& context, const G& position,
                                 const SearchOptions& options = {}) {
  return minimax(context, position, options);
}

template <Game G>
[[nodiscard]] SearchResult alpha_beta(const Context& context, const G& position,
                                      const SearchOptions& options = {}) {
  return search(context, position, SearchMethod::alpha_beta, options);
}

template <Game G>
[[nodiscard]] SearchResult expectimax(const Context& context, const G& position,
                                      const SearchOptions& options = {}) {
  return search(context, position, SearchMethod::expectimax, options);
}

inline constexpr int kMostScore = 127;

struct SolveOptions {
  /// The most for the transposition table. Only hard positions make it grow that far.
  std::size_t table_bytes = std::size_t{512} << 20;
};

struct Solution {
  /// The game's score(), or else its return, for the player to move. Nothing if the search stopped.
  std::optional<int> score;
  ScoreBounds bounds;   ///< What is proven of the score, even then.
  Move move = kNoMove;  ///< One that reaches the score. With several threads, which one may vary.
  StopReason stopped = StopReason::converged;
};

struct SolveResult : Solution {
  Index nodes = 0;
  RunReport report;
};

struct SolveBatchResult {
  std::vector<Solution> solutions;
  Index nodes = 0;
  RunReport report;
};

/// Exact scores, for one player or two with a zero sum, and no chance. Threads take a position
/// each, and join in on the hard ones.
template <Game G>
[[nodiscard]] SolveBatchResult solve(const Context& context, const std::vector<G>& positions,
                                     const SolveOptions& options = {});

template <Game G>
[[nodiscard]] SolveResult solve(const Context& context, const G& position,
                                const SolveOptions& options = {}) {
  const SolveBatchResult batch = solve(context, std::vector<G>{position}, options);
  return {batch.solutions.front(), batch.nodes, batch.report};
}

struct PerftResult {
  std::uint64_t count = 0;  ///< Too low if the count was stopped.
  StopReason stopped = StopReason::converged;
  RunReport report;
};

/// Counts the sequences of exactly `depth` moves, to check a game's rules against known figures.
template <Game G>
[[nodiscard]] PerftResult perft(const Context& context, const G& position, int depth);

}  // namespace reckon::games

#include "reckon/games/detail/searches.hpp"
