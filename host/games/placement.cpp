#include "reckon/games/detail/placement.hpp"

#include "host/core/message.hpp"
#include "reckon/core/errors.hpp"
#include "reckon/games/connect_four.hpp"

namespace reckon::games::detail {
namespace {

// Playouts agree exactly. Trees may differ by rounding, but not on a forced win.
bool backends_agree(const Context& cpu, const Context& cuda) {
  ConnectFour open_three;
  for (const Move move : {3, 3, 2, 2}) open_three.apply(move);
  const std::vector<ConnectFour> positions(3, open_three);
  const RolloutOptions playouts = {.playouts = 300};
  if (rollouts(cpu, positions, playouts).returns != rollouts(cuda, positions, playouts).returns) {
    return false;
  }
  const auto wins = [](const MctsChoice& choice) {
    return choice.proven && choice.value == 1 && (choice.move == 1 || choice.move == 4);
  };
  const MctsOptions options = {.simulations = 2000};
  const std::vector<MctsChoice> choices = mcts(cuda, positions, options).choices;
  return std::ranges::all_of(choices, wins) && wins(mcts(cuda, open_three, options));
}

}  // namespace

void show_progress(const Run& run, std::string_view stage, Index done, Index total) {
  run.progress({stage, done, total});
}

Placement place_playouts(Run& run, const WorkEstimate& work, const char* why_not_cuda) {
  if (why_not_cuda == nullptr) return run.place({"rollouts", backends_agree}, work);
  if (run.context().options().backend == Backend::cuda) {
    throw BackendError(message("the cuda backend is not available: ", why_not_cuda));
  }
  run.resume({Backend::cpu, why_not_cuda});
  return run.placement();
}

}  // namespace reckon::games::detail
