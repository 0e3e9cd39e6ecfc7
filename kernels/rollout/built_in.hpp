#pragma once

#include "reckon/games.hpp"

/// Expands to `prefix Template<G>` for each built-in game. The kernels are templates in public
/// headers, as users' games need them too, so this folder only instantiates them.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations.
#define RECKON_FOR_BUILT_IN_GAMES(prefix, Template) \
  prefix Template<ConnectFour>;                     \
  prefix Template<Game2048>;                        \
  prefix Template<Othello>;                         \
  prefix Template<TicTacToe>;                       \
  prefix Template<TreePosition>
// NOLINTEND(bugprone-macro-parentheses)
