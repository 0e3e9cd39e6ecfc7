// The entry points of the tree searches. Included by tree_search.hpp.
#pragma once

#include "reckon/games/detail/alpha_beta.hpp"
#include "reckon/games/detail/deepening.hpp"
#include "reckon/games/detail/perft.hpp"
#include "reckon/games/detail/placement.hpp"
#include "reckon/games/detail/solver.hpp"

namespace reckon::games {
namespace detail {

void check_depth(int depth, int least);
/// Returns a bit for each random player.
std::uint32_t check_search(const SearchOptions& options, int players);

template <class G>
struct Searches {
  static SearchBatchResult search(const Context& context, const std::vector<G>& positions,
                                  SearchMethod method, const SearchOptions& options);
  static SolveBatchResult solve(const Context& context, const std::vector<G>& positions,
                                const SolveOptions& options);
  static PerftResult perft(const Context& context, const G& position, int depth);
};

template <class G>
SearchBatchResult Searches<G>::search(const Context& context, const std::vector<G>& positions,
                                      SearchMethod method, const SearchOptions& options) {
  Run run(context);
  const std::uint32_t random_players = check_search(options, G::kPlayers);
  const Index tables = std::min<Index>(std::ssize(positions), context.threads());
  SearchBatchResult result;
  result.choices.resize(positions.size());
  parallel_tasks(context, std::ssize(positions), [&](Index i) {
    const int hero = detail::viewer(positions[i]);
    if (method == SearchMethod::minimax) {
      Minimax<G> minimax(run, random_players, hero);
      result.choices[i] = deepen(run, minimax, positions[i], options);
      return;
    }
    const std::uint32_t others = G::kPlayers > 1 ? ~(1U << hero) : 0;
    const std::uint32_t random = random_players | (method == SearchMethod::expectimax ? others : 0);
    result.choices[i] = with_scalar_target(context.simd(), [&]<class Target>(Target) {
      ValueTable table(context, HasHash<G> ? options.table_bytes : 0, tables);
      AlphaBeta<G, Target> alpha_beta(run, random, hero, std::move(table),
                                      options.depth.has_value());
      return deepen(run, alpha_beta, positions[i], options);
    });
  });
  result.report = run.report();
  return result;
}

template <class G>
SolveBatchResult Searches<G>::solve(const Context& context, const std::vector<G>& positions,
                                    const SolveOptions& options) {
  Run run(context);
  std::vector<Puzzle> puzzles(positions.size());
  std::vector<Index> open;
  for (Index i = 0; i < std::ssize(positions); ++i) {
    if (positions[i].is_over()) continue;
    open.push_back(i);
    if constexpr (HasScoreBounds<G>) puzzles[i].learn(positions[i].score_bounds(), kNoMove);
  }

  SolveBatchResult result;
  for (const SolveStage& stage : solve_stages(context, options)) {
    if (open.empty()) break;
    show_progress(run, "positions", std::ssize(positions) - std::ssize(open),
                  std::ssize(positions));
    result.nodes += with_scalar_target(context.simd(), [&]<class Target>(Target) {
      return solve_stage<G, Target>(run, fit_stage(context, stage), positions, puzzles, open);
    });
    std::erase_if(open, [&](Index i) { return !puzzles[i].is_open(); });
  }
  for (Index i = 0; i < std::ssize(positions); ++i) {
    result.solutions.push_back(puzzles[i].read());
    if (!positions[i].is_over()) continue;
    const int score = final_score(positions[i], detail::viewer(positions[i]));
    result.solutions.back() = {.score = score, .bounds = {score, score}};
  }
  result.report = run.report();
  return result;
}

template <class G>
PerftResult Searches<G>::perft(const Context& context, const G& position, int depth) {
  Run run(context);
  check_depth(depth, 0);
  return with_scalar_target(context.simd(), [&]<class Target>(Target) {
    return count_sequences<G, Target>(run, position, depth);
  });
}

}  // namespace detail

template <Game G>
SearchBatchResult search(const Context& context, const std::vector<G>& positions,
                         SearchMethod method, const SearchOptions& options) {
  return detail::Searches<G>::search(context, positions, method, options);
}

template <Game G>
SolveBatchResult solve(const Context& context, const std::vector<G>& positions,
                       const SolveOptions& options) {
  return detail::Searches<G>::solve(context, positions, options);
}

template <Game G>
PerftResult perft(const Context& context, const G& position, int depth) {
  return detail::Searches<G>::perft(context, position, depth);
}

}  // namespace reckon::games
