// The options that pick a game, its positions and an engine, which the game subcommands share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/cli/command.hpp"
#include "reckon/games.hpp"
#include "reckon/io/game_file.hpp"

namespace reckon::cli {

enum class GameName { tictactoe, connect4, othello, game2048, tree };

struct GameSettings {
  GameName name = GameName::tictactoe;
  std::optional<std::string> moves;
  std::string positions;
  std::string tree;
  std::string encoding = "UTF-8";
  bool on_device = false;  ///< Whether a tree is needed there, whatever --backend says.
};

/// GAME, --moves, --tree and --encoding; with `many`, also --positions.
std::vector<Option> game_options(GameSettings& settings, bool many);

enum class EngineMethod { mcts, minimax, alphabeta, expectimax, random };

struct EngineSettings {
  EngineMethod method = EngineMethod::mcts;
  games::MctsOptions mcts;
  games::SearchOptions search;
  std::vector<std::string> given;  ///< The names of the options that were set.

  /// Of a method other than MCTS.
  games::SearchMethod search_method() const;
  /// Throws InvalidInput for an option that the method would ignore.
  void check() const;
  /// With neither a depth nor a time, a search of a large game would never end.
  games::SearchOptions bounded_search(GameName game) const;
};

/// --method, and the options of each method.
std::vector<Option> engine_options(EngineSettings& settings);

Command game_play_command();
Command game_match_command();

/// Calls `function(opening)` with the game's type.
template <class Function>
void with_game(Invocation& invocation, const GameSettings& settings, const Function& function) {
  if (settings.tree.empty() == (settings.name == GameName::tree)) {
    throw InvalidInput("the game 'tree' and --tree FILE go together");
  }
  switch (settings.name) {
    case GameName::tictactoe:
      return function(games::TicTacToe());
    case GameName::connect4:
      return function(games::ConnectFour());
    case GameName::othello:
      return function(games::Othello());
    case GameName::game2048:
      return function(games::Game2048());
    case GameName::tree:
      break;
  }
  const Context& context = invocation.context();
  io::GameTreeFile file = invocation.load(
      [&] { return io::read_game_tree(context, settings.tree, settings.encoding); });
  const bool on_device = settings.on_device || context.options().backend == Backend::cuda;
  if (on_device && !list_devices().devices.empty()) file.tree.upload(context);
  function(file.tree.root());
}

/// The position of --moves.
template <class G>
G given_position(const GameSettings& settings, const G& opening) {
  try {
    return games::parse_position(opening, settings.moves.value_or(""));
  } catch (const InvalidInput& error) {
    throw InvalidInput(std::string("--moves: ") + error.what());
  }
}

}  // namespace reckon::cli
