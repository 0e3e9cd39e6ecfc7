// A game of our own, under MCTS on each backend and under alpha-beta.
#include <iostream>
#include <reckon/games.hpp>

#include "nim.hpp"

using namespace reckon;

int main() try {
  std::cout << "alpha-beta takes " << games::alpha_beta(Context(), Nim()).move << "\n";
  for (const Backend backend : {Backend::cpu, Backend::cuda}) {
    if (backend == Backend::cuda && (!games::HasCuda<Nim> || list_devices().devices.empty())) break;
    const games::MctsResult result = games::mcts(Context({.backend = backend}), Nim());
    std::cout << "MCTS on " << to_string(result.report.backend) << " takes " << result.move << "\n";
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
