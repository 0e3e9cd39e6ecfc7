// Two engines against each other, which is how to tell whether a change makes one stronger.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "reckon/games/mcts.hpp"

namespace reckon::games {

/// Chooses a move for the player to move. `moves` led there from the start of the game.
template <class G>
using Engine = std::function<Move(const G& position, std::span<const Move> moves)>;

/// MCTS that keeps its tree for as long as it is asked about one game from `start`. `observe` is
/// shown the result of each search.
template <Game G>
[[nodiscard]] Engine<G> mcts_engine(const Context& context, const G& start,
                                    const MctsOptions& options = {},
                                    const std::function<void(const MctsResult&)>& observe = {}) {
  return [player = std::make_shared<MctsPlayer<G>>(context, start, options),
          seen = std::make_shared<std::vector<Move>>(), start,
          observe](const G&, std::span<const Move> moves) {
    if (moves.size() <= seen->size() || !std::equal(seen->begin(), seen->end(), moves.begin())) {
      player->restart(start);
      seen->clear();
    }
    for (const Move move : moves.subspan(seen->size())) {
      player->play(move);
      seen->push_back(move);
    }
    const MctsResult result = player->search();
    if (observe) observe(result);
    return result.move;
  };
}

/// A uniform move of a player, or an outcome of chance by its probability. The game is not over.
template <Game G>
[[nodiscard]] Move random_move(const G& position, RandomStream& random) {
  Dice dice = {random.bits() | 1};
  detail::Fault fault = detail::Fault::none;
  const Move move = detail::draw_move(position, dice, fault);
  detail::throw_if_faulty(fault);
  return move;
}

struct MatchOptions {
  Index games = 100;
  /// Random moves of the players that open each game, so that the games differ.
  int opening_plies = 2;
  std::uint64_t seed = 0;
};

struct MatchResult {
  Index wins = 0;  ///< Of the first engine, as are the next two.
  Index draws = 0;
  Index losses = 0;
  std::array<double, 2> mean_returns = {};
  std::array<double, 2> seconds = {};          ///< That each engine thought for.
  StopReason stopped = StopReason::converged;  ///< A limit leaves out the game that it cut short.
  RunReport report;

  Index games() const { return wins + draws + losses; }
  /// The first engine's part of the points, with half a point for a draw.
  double score() const;
  double standard_error() const;
};

namespace detail {

void check_match(const MatchOptions& options);

/// Plays one game, in which player 0 is engine `leader` and all others the other engine.
template <class G>
std::optional<G> play_game(const Run& run, G position, const std::array<Engine<G>, 2>& engines,
                           int leader, int opening_plies, RandomStream random,
                           MatchResult& result) {
  for (std::vector<Move> moves; !position.is_over(); position.apply(moves.back())) {
    if (const auto reason = run.interrupted()) {
      result.stopped = *reason;
      return std::nullopt;
    }
    if (moves.size() > kMostPlayoutSteps) throw_fault(Fault::endless_playout);
    if (position.to_move() == kChance || opening_plies-- > 0) {
      moves.push_back(random_move(position, random));
      continue;
    }
    const int engine = position.to_move() == 0 ? leader : 1 - leader;
    const double start = run.seconds();
    moves.push_back(engines[engine](position, moves));
    result.seconds[engine] += run.seconds() - start;
    require_legal(position, moves.back());
  }
  return position;
}

}  // namespace detail

/// The engines swap sides after each game, and play each opening from both. The returns of players
/// 0 and 1 decide. In a game for one player, each engine plays it with the same seed for chance.
template <Game G>
[[nodiscard]] MatchResult play_match(const Context& context, const G& start,
                                     const std::array<Engine<G>, 2>& engines,
                                     const MatchOptions& options = {}) {
  constexpr bool kAlone = G::kPlayers == 1;
  Run run(context);
  detail::check_match(options);
  MatchResult result;
  for (Index game = 0; game < options.games; ++game) {
    detail::show_progress(run, "games", game, options.games);
    const auto play = [&](int leader) {
      const RandomStream random(options.seed, kAlone ? game : game / 2);
      return detail::play_game(run, start, engines, leader, options.opening_plies, random, result);
    };
    const int leader = kAlone ? 0 : static_cast<int>(game % 2);
    const std::optional<G> end = play(leader);
    const std::optional<G> other_end = kAlone && end ? play(1) : end;
    if (!end || !other_end) break;
    const double first = end->returns(leader);
    const double second = other_end->returns(kAlone ? 0 : 1 - leader);
    ++(first > second ? result.wins : first < second ? result.losses : result.draws);
    result.mean_returns[0] += first;
    result.mean_returns[1] += second;
  }
  for (double& total : result.mean_returns) total /= static_cast<double>(result.games());
  result.report = run.report();
  return result;
}

}  // namespace reckon::games
