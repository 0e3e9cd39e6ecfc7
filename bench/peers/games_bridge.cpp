#include <sstream>
#include <vector>

#include "bench/peers/bridge.hpp"
#include "reckon/games.hpp"

using namespace reckon;
using namespace reckon::games;

namespace {

// A position to a line.
template <class G>
std::vector<G> positions_of(const char* lines) {
  std::vector<G> positions;
  std::istringstream stream(lines);
  for (std::string line; std::getline(stream, line);)
    positions.push_back(parse_position(G(), line));
  return positions;
}

template <class Function>
const char* for_game(bool othello, const char* lines, const Function& function) {
  return guarded([&] {
    othello ? function(positions_of<Othello>(lines)) : function(positions_of<ConnectFour>(lines));
  });
}

// The yardstick for the lanes: the same bitboards, a game at a time, with the bit instructions.
template <class G>
[[gnu::always_inline]] inline double scalar_playouts(const std::vector<G>* positions,
                                                     Index playouts) {
  Dice dice = {0x9e3779b97f4a7c15};
  double total = 0;
  for (const G& start : *positions) {
    for (Index playout = 0; playout < playouts; ++playout) {
      G position = start;
      while (!position.is_over()) {
        Move moves[G::kMaxMoves];
        const int count = position.legal_moves(moves);
        position.apply(moves[dice.below(count)]);
      }
      total += position.returns(0);
    }
  }
  return total;
}

// The same by the lane step on one word, which is the quicker of the two for some games.
template <class G>
[[gnu::always_inline]] inline double scalar_steps(const std::vector<G>* positions, Index playouts) {
  std::uint64_t random = 0x9e3779b97f4a7c15;
  double total = 0;
  for (const G& start : *positions) {
    for (Index playout = 0; playout < playouts; ++playout) {
      games::detail::Playout<G, false> game = {start, {random}};
      for (games::detail::Fault fault = {}; game.step(fault);) continue;
      random = game.dice.state;
      total += game.position.returns(0);
    }
  }
  return total;
}

}  // namespace

extern "C" {

// `loop` is 0 for the rollout kernel, and 1 or 2 for a scalar loop on one thread.
const char* reckon_rollouts(const Context* context, bool othello, const char* lines, Index playouts,
                            int loop, double* mean) {
  return for_game(othello, lines, [&]<class G>(const std::vector<G>& positions) {
    *mean = 0;
    if (loop == 0) {
      const Matrix<double> returns = rollouts(*context, positions, {.playouts = playouts}).returns;
      for (Index i = 0; i < returns.rows(); ++i) *mean += returns(i, 0);
    } else {
      *mean = games::detail::with_scalar_target(
                  context->simd(),
                  [&]<class Target>(Target) {
                    return loop == 1
                               ? Target::template call<scalar_playouts<G>>(&positions, playouts)
                               // NOLINTNEXTLINE(misc-redundant-expression): the functions differ.
                               : Target::template call<scalar_steps<G>>(&positions, playouts);
                  }) /
              static_cast<double>(playouts);
    }
    *mean /= static_cast<double>(positions.size());
  });
}

const char* reckon_mcts(const Context* context, bool othello, const char* lines, Index simulations,
                        std::uint64_t seed, std::int32_t* moves, Index* played) {
  return for_game(othello, lines, [&](const auto& positions) {
    const MctsBatchResult result =
        mcts(*context, positions, {.simulations = simulations, .seed = seed});
    for (const MctsChoice& choice : result.choices) *moves++ = choice.move;
    *played = result.simulations;
  });
}

const char* reckon_solve_connect_four(const Context* context, const char* lines,
                                      std::int32_t* scores) {
  return guarded([&] {
    const SolveBatchResult result = solve(*context, positions_of<ConnectFour>(lines));
    for (const Solution& solution : result.solutions)
      *scores++ = solution.score.value_or(INT32_MIN);
  });
}
}
