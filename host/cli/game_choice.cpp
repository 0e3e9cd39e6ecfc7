#include "host/cli/game_choice.hpp"

#include <algorithm>

#include "host/cli/input_options.hpp"
#include "host/core/message.hpp"

namespace reckon::cli {
namespace {

constexpr double kDefaultSearchSeconds = 1;

std::vector<Option> mcts_options(games::MctsOptions& mcts) {
  return {
      option("--simulations", "N", mcts.simulations,
             "Playouts for each position (default: 10000, unless a time is given)"),
      option("--exploration", "C", mcts.exploration,
             message("UCT's constant (default: ", mcts.exploration, ")")),
      choice("--playouts", mcts.policy,
             {{"light", games::Playouts::light}, {"heavy", games::Playouts::heavy}},
             "Random moves, or the game's rollout policy (default: heavy, if it has one)"),
      choice("--prove", mcts.prove, {{"yes", true}, {"no", false}},
             "Back up proven results, and stop at a proof (default: yes)"),
      option("--expand-after", "N", mcts.expand_after,
             message("Playouts from a leaf before it grows (default: ", mcts.expand_after, ")")),
      option("--round-fraction", "F", mcts.round_fraction,
             message("A round's simulations, as a part of all so far (default: ",
                     mcts.round_fraction, ")")),
  };
}

std::vector<Option> search_options(games::SearchOptions& search) {
  const auto add_random_player = [&search](const std::string& text) {
    int player = 0;
    parse_value(text, player);
    if (player < 1) throw InvalidInput("players count from 1");
    search.random_players.push_back(player - 1);
  };
  return {
      option("--depth", "D", search.depth,
             message("In plies (default: to the end, or as deep as ", kDefaultSearchSeconds,
                     " s allows)")),
      {.names = "--random-player",
       .value_name = "P",
       .help = "This player, counted from 1, moves at random; may be repeated",
       .set = add_random_player,
       .repeats = true},
  };
}

bool has_option(const std::vector<Option>& options, const std::string& name) {
  return std::ranges::contains(options, name, &Option::names);
}

}  // namespace

std::vector<Option> game_options(GameSettings& settings, bool many) {
  using enum GameName;
  std::vector<Option> options = {
      required(choice("GAME", settings.name,
                      {{"tictactoe", tictactoe},
                       {"connect4", connect4},
                       {"othello", othello},
                       {"2048", game2048},
                       {"tree", tree}},
                      "tictactoe, connect4, othello, 2048, or tree with --tree")),
      {"--moves", "TEXT", "The moves so far, such as 4453 or d3c5 (default: none)",
       [&settings](const std::string& text) { settings.moves = text; }},
      option("--tree", "FILE", settings.tree, "A game written out as max(min(3, 12), min(2, 4))"),
      encoding_option(settings.encoding),
  };
  if (many) {
    options.insert(options.begin() + 2, option("--positions", "FILE", settings.positions,
                                               "A position in the first field of each line"));
  }
  return options;
}

std::vector<Option> engine_options(EngineSettings& settings) {
  using enum EngineMethod;
  const auto set_seconds = [&settings](const std::string& text) {
    parse_value(text, settings.mcts.seconds);
    settings.search.seconds = settings.mcts.seconds;
  };
  std::vector<Option> options = {
      choice("--method", settings.method,
             {{"mcts", mcts},
              {"minimax", minimax},
              {"maxn", minimax},
              {"alphabeta", alphabeta},
              {"expectimax", expectimax},
              {"random", random}},
             "Expectimax takes the other players to move at random (default: mcts)"),
      {"--seconds", "S", "The time for each position", set_seconds},
  };
  add_group(options, "MCTS", mcts_options(settings.mcts));
  add_group(options, "Minimax, alpha-beta and expectimax", search_options(settings.search));
  for (Option& each : options) {
    each.set = [&settings, name = each.names, set = each.set](const std::string& text) {
      set(text);
      settings.given.push_back(name);
    };
  }
  return options;
}

games::SearchMethod EngineSettings::search_method() const {
  if (method == EngineMethod::minimax) return games::SearchMethod::minimax;
  return method == EngineMethod::alphabeta ? games::SearchMethod::alpha_beta
                                           : games::SearchMethod::expectimax;
}

void EngineSettings::check() const {
  EngineSettings unused;
  const bool searches = method != EngineMethod::mcts && method != EngineMethod::random;
  for (const std::string& name : given) {
    if (method != EngineMethod::mcts && has_option(mcts_options(unused.mcts), name)) {
      throw InvalidInput(name + " is only for --method mcts");
    }
    if (!searches && has_option(search_options(unused.search), name)) {
      throw InvalidInput(name + " is only for --method minimax, alphabeta or expectimax");
    }
  }
}

games::SearchOptions EngineSettings::bounded_search(GameName game) const {
  games::SearchOptions options = search;
  const bool small = game == GameName::tictactoe || game == GameName::tree;
  if (!small && !options.depth && !options.seconds) options.seconds = kDefaultSearchSeconds;
  return options;
}

}  // namespace reckon::cli
