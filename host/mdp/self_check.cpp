#include <algorithm>
#include <cmath>

#include "host/mdp/workspace.hpp"
#include "reckon/core/random.hpp"
#include "reckon/mdp/bellman.hpp"

namespace reckon::bellman {
namespace {

constexpr std::int32_t kStates = 700;
constexpr std::int32_t kActions = 3;
constexpr std::int32_t kSuccessors = 8;

Mdp model_with(const Context& context, Layout layout) {
  std::vector<Transition> transitions;
  for (std::int32_t state = 0; state < kStates; ++state) {
    for (std::int32_t action = 0; action < kActions; ++action) {
      const Index choice = state * kActions + action;
      RandomStream random(0, layout == Layout::direct ? choice : choice % 101);
      const double reward = random.uniform();
      for (std::int32_t i = 0; i < kSuccessors; ++i) {
        const Index next = layout == Layout::stencils ? state + action * i : random.below(kStates);
        transitions.push_back(
            {state, action, static_cast<std::int32_t>(next % kStates), 1.0 / kSuccessors, reward});
      }
    }
  }
  return Mdp::from_transitions(context, transitions);
}

}  // namespace

bool backends_agree(const Context& cpu, const Context& cuda) {
  const auto layouts = {Layout::direct, Layout::shared_rows, Layout::stencils};
  return std::all_of(layouts.begin(), layouts.end(), [&](Layout layout) {
    const Mdp mdp = model_with(cpu, layout);
    const std::vector<double> start = mdp.initial_values();
    const SweepOptions options = {.discount = 0.9, .sweeps = 4};
    const SweepResult expected = bellman_sweeps(cpu, mdp, start, options);
    const SweepResult actual = bellman_sweeps(cuda, mdp, start, options);
    const auto close = [](double a, double b) { return std::abs(a - b) < 1e-12; };
    return close(expected.residual, actual.residual) &&
           std::equal(expected.values.begin(), expected.values.end(), actual.values.begin(), close);
  });
}

}  // namespace reckon::bellman
