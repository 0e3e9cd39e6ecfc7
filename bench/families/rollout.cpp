#include <memory>

#include "bench/families/families.hpp"
#include "reckon/games.hpp"

namespace reckon::bench {
namespace {

template <class G>
Input random_openings(const Context& /*context*/, const Settings& settings, std::uint64_t seed) {
  Openings openings(whole(settings, "positions"));
  for (std::size_t i = 0; i < openings.size(); ++i) {
    RandomStream random(seed, i);
    G position;
    for (int ply = 0; ply < whole(settings, "plies") && !position.is_over(); ++ply) {
      const games::Move move = games::random_move(position, random);
      openings[i] += position.move_name(move);
      position.apply(move);
    }
  }
  return openings;
}

template <class G>
std::vector<G> positions_of(const Input& input) {
  std::vector<G> positions;
  for (const std::string& moves : std::get<Openings>(input)) {
    positions.push_back(games::parse_position(G(), moves));
  }
  return positions;
}

template <class G>
Trial playouts(const Context& context, const Input& input, const Settings& settings) {
  const games::RolloutOptions options = {.playouts = whole(settings, "playouts")};
  return [positions = positions_of<G>(input), options, &context] {
    const games::RolloutResult result = games::rollouts(context, positions, options);
    const auto work = static_cast<double>(result.playouts * std::ssize(positions));
    return Outcome{result.report, work, result.returns.cells()};
  };
}

// Without proofs, every backend does the same number of simulations. A device's trees differ from
// the CPU's by rounding and by the size of the rounds, so only the mean value is compared.
template <class G>
Trial simulations(const Context& context, const Input& input, const Settings& settings) {
  const games::MctsOptions options = {.simulations = whole(settings, "simulations"),
                                      .prove = false};
  return [positions = positions_of<G>(input), options, &context] {
    const games::MctsBatchResult result = games::mcts(context, positions, options);
    double mean = 0;
    for (const games::MctsChoice& choice : result.choices)
      mean += choice.value / std::ssize(positions);
    return Outcome{
        result.report, static_cast<double>(result.simulations), {mean, G::kMostReturn}, 0.1};
  };
}

}  // namespace

std::vector<Workload> rollout_workloads() {
  using games::ConnectFour;
  using games::Othello;
  return {
      {"rollout",
       "connect4",
       "playouts",
       {fixed("positions", 1000), fixed("plies", 4), {"playouts", {100, 1e4, 2e5}}},
       random_openings<ConnectFour>,
       playouts<ConnectFour>},
      {"rollout",
       "othello",
       "playouts",
       {fixed("positions", 1000), fixed("plies", 4), {"playouts", {10, 1e3, 2e4}}},
       random_openings<Othello>,
       playouts<Othello>},
      {"rollout",
       "mcts",
       "simulations",
       {fixed("positions", 1), fixed("plies", 2), {"simulations", {2e4, 2e6, 3e7}}},
       random_openings<ConnectFour>,
       simulations<ConnectFour>},
      {"rollout",
       "mcts-batch",
       "simulations",
       {{"positions", {16, 256, 4096}}, fixed("plies", 8), {"simulations", {1e3, 1e4, 1e4}}},
       random_openings<ConnectFour>,
       simulations<ConnectFour>},
  };
}

}  // namespace reckon::bench
