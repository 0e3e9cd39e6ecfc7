// The errors of the games' templates, compiled once.
#include <cmath>

#include "host/core/message.hpp"
#include "host/core/staging.hpp"
#include "reckon/games/built_in.hpp"

namespace reckon::games::detail {
namespace {

std::string describe(Fault fault) {
  switch (fault) {
    case Fault::no_moves:
      return "a position is not over, but it has no moves; a player who must pass needs a move for "
             "that";
    case Fault::too_many_moves:
      return "a position has more moves than the game's kMaxMoves";
    case Fault::bad_move:
      return message("a move is not a number from 0 to ", kLargestMove);
    case Fault::bad_player:
      return "to_move() gave neither kChance nor a player below the game's kPlayers";
    case Fault::bad_return:
      return "a return or an evaluation is not finite, or is outside the game's bounds";
    case Fault::bad_probabilities:
      return "the probabilities of a chance node are negative or do not sum to 1";
    case Fault::bad_score:
      return message("solve needs scores that are whole numbers from -", kMostScore, " to ",
                     kMostScore, "; alpha-beta takes any");
    case Fault::endless_playout:
      return message("a playout did not end in ", kMostPlayoutSteps, " moves");
    case Fault::too_deep:
      return message("a line of play is longer than ", kMostPlies, " plies, or needs more than ",
                     kMostStackBytes >> 20, " MiB of stack; give a smaller depth");
    case Fault::no_evaluation:
      return "the search reached its depth, and the game has no evaluate() to judge a position by";
    case Fault::not_zero_sum:
      return "this search needs one player, or two whose returns are opposed; max-n takes any game";
    case Fault::chance_in_solve:
      return "a game with chance has no exact score; search it by expectimax or MCTS";
    case Fault::none:
      break;
  }
  return "the game broke its contract";
}

}  // namespace

void throw_fault(Fault fault) { throw InvalidInput(describe(fault)); }

void throw_illegal_move(Move move) {
  throw InvalidInput(message("move ", move, " is not legal in this position"));
}

void check_policy(Playouts policy, bool game_has_policy) {
  if (policy == Playouts::heavy && !game_has_policy) {
    throw InvalidInput("heavy playouts need a rollout policy, and this game has none");
  }
}

void check_rollouts(const RolloutOptions& options, Index positions, int players,
                    MatrixView<double> returns) {
  constexpr double kMostPlayouts = 1e18;
  if (options.playouts < 1 || static_cast<double>(options.playouts) * positions > kMostPlayouts) {
    throw InvalidInput(message("playouts must be 1 or more, and ", kMostPlayouts,
                               " in all at most, not ", options.playouts));
  }
  require_shape(returns, positions, players, "returns");
}

void check_depth(int depth, int least) {
  if (depth < least || depth > kMostPlies) {
    throw InvalidInput(message("depth must be from ", least, " to ", kMostPlies, ", not ", depth));
  }
}

std::uint32_t check_search(const SearchOptions& options, int players) {
  if (options.depth) check_depth(*options.depth, 1);
  if (const double seconds = options.seconds.value_or(1); !(seconds > 0)) {
    throw InvalidInput(message("seconds must be above 0, not ", seconds));
  }
  std::uint32_t random = 0;
  for (const int player : options.random_players) {
    if (player < 0 || player >= players) {
      throw InvalidInput(message("a random player is not one of the game's ", players, " players"));
    }
    random |= 1U << player;
  }
  return random;
}

}  // namespace reckon::games::detail
