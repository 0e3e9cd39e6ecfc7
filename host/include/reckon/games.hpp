// Games: the searches, the built-in games, their notation, and matches. See docs/games.md.
#pragma once

#include "reckon/games/connect_four.hpp"
#include "reckon/games/game_2048.hpp"
#include "reckon/games/game_tree.hpp"
#include "reckon/games/match.hpp"
#include "reckon/games/mcts.hpp"
#include "reckon/games/notation.hpp"
#include "reckon/games/othello.hpp"
#include "reckon/games/rollouts.hpp"
#include "reckon/games/tic_tac_toe.hpp"
#include "reckon/games/tree_search.hpp"
