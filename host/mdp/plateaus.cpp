// On a plateau, free moves hardly change the value, and a policy can linger for 1e20 steps before
// its tiny risks tell. A bonus on every step then gives no upper bound. But free jumps within each
// plateau turn it into a circle, which the reduction collapses, and more choices never lower a
// value.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/mdp/build.hpp"
#include "host/mdp/graph.hpp"
#include "host/mdp/solver.hpp"

namespace reckon::bellman {
namespace {

// The part of the tolerance by which a move on a plateau may change the value.
constexpr double kFlatness = 1.0 / 16;

// The next state in a ring through each plateau. Any other state is its own.
std::vector<std::int32_t> ring_plateaus(const Run& run, const ModelView& model,
                                        std::span<const double> values, double flatness) {
  const ChoiceGraph graph(run, model);
  const Flags flat = flags_where(graph.choices(), [&](std::int32_t choice) {
    bool is_flat = graph.reward(choice) == 0;
    graph.for_each_successor(choice, [&](double, std::int32_t next) {
      is_flat = is_flat && std::abs(values[next] - values[graph.owner(choice)]) <= flatness;
    });
    return is_flat;
  });
  const std::vector<std::int32_t> plateau = graph.strong_components(flat);
  std::vector<std::int32_t> ring(model.states);
  std::ranges::iota(ring, 0);
  for (std::int32_t state = 0; state < model.states; ++state) {
    std::swap(ring[state], ring[plateau[state]]);
  }
  return ring;
}

}  // namespace

std::optional<MdpSolution> solve_with_plateaus_joined(Run& run, const Mdp& mdp,
                                                      std::span<const double> values,
                                                      const MdpSolveOptions& options) {
  const ModelView model = mdp.packed().view();
  const std::vector<std::int32_t> ring =
      ring_plateaus(run, model, values, kFlatness * options.tolerance);
  if (std::ranges::is_sorted(ring)) return std::nullopt;
  const auto append = [&](std::int32_t state, std::vector<Transition>& to) {
    append_transitions(model, state, to);
    if (ring[state] != state) to.push_back({state, model.action_count, ring[state], 1, 0});
  };
  const Mdp joined = derive(run.context(), model, model.states, append,
                            [&](std::int32_t state) { return model.fixed_value(state); });
  MdpSolution solution;
  solution.values = make_vector<double>(model.states);
  try {
    static_cast<MdpSummary&>(solution) =
        solve_undiscounted(run, joined, nullptr, Idling::forbidden, {solution.values, {}}, options);
  } catch (const NoAnswer&) {
    return std::nullopt;
  }
  return solution;
}

}  // namespace reckon::bellman
