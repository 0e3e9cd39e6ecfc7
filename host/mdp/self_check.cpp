#include <algorithm>
#include <cmath>

#include "host/mdp/workspace.hpp"
#include "reckon/core/random.hpp"
#include "reckon/mdp/grid_world.hpp"
#include "reckon/mdp/solve.hpp"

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

bool close(const std::vector<double>& a, const std::vector<double>& b, double tolerance) {
  return std::equal(a.begin(), a.end(), b.begin(),
                    [&](double x, double y) { return std::abs(x - y) <= tolerance; });
}

bool sweeps_agree(const Context& cpu, const Context& cuda, const Mdp& mdp) {
  const std::vector<double> start = mdp.initial_values();
  const SweepOptions options = {.discount = 0.9, .sweeps = 4};
  const SweepResult expected = bellman_sweeps(cpu, mdp, start, options);
  const SweepResult actual = bellman_sweeps(cuda, mdp, start, options);
  return std::abs(expected.residual - actual.residual) < 1e-12 &&
         close(expected.values, actual.values, 1e-12);
}

}  // namespace

// The other steps need no check: whatever they do, a sweep judges it.
bool backends_agree(const Context& cpu, const Context& cuda) {
  for (const Layout layout : {Layout::direct, Layout::shared_rows, Layout::stencils}) {
    if (!sweeps_agree(cpu, cuda, model_with(cpu, layout))) return false;
  }
  const MdpSolveOptions options = {
      .discount = 0.9, .max_iterations = 3, .method = MdpMethod::value};
  Matrix<std::uint8_t> cells(20, 30);
  cells(9, 9) = 1;
  const GridWorld grid(cpu, cells, {{CellRole::open, -1}, {CellRole::terminal, 5}}, 0.2);
  const std::vector<MdpProblem> batch(2, {grid.model().tabulate(cpu), options});
  const std::vector<double> expected = solve_mdp(cpu, grid.model(), options).values;
  return close(expected, solve_mdp(cuda, grid.model(), options).values, 1e-11) &&
         close(expected, solve_mdp_batch(cuda, batch).solutions[1].values, 1e-11);
}

}  // namespace reckon::bellman
