// The library holds the compiled algorithms of its own games, so that programs need not build them.
#pragma once

#include "reckon/games/mcts.hpp"
#include "reckon/games/rollouts.hpp"
#include "reckon/games/tree_search.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define RECKON_BUILT_IN_GAME(G)               \
  extern template struct CpuKernels<G>;       \
  extern template struct CudaKernels<G>;      \
  extern template struct detail::Rollouts<G>; \
  extern template class detail::Forest<G>;    \
  extern template struct detail::Searches<G>
// NOLINTEND(bugprone-macro-parentheses)
