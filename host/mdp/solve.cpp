#include "reckon/mdp/solve.hpp"

#include <algorithm>
#include <cmath>

#include "host/core/staging.hpp"
#include "host/mdp/solver.hpp"

namespace reckon {
namespace bellman {
namespace {

// `solve(answer)` fills the arrays.
template <class Solve>
MdpSolution make_solution(Index states, const Solve& solve) {
  auto values = make_vector<double>(states);
  auto policy = make_vector<std::int32_t>(states);
  const MdpSummary summary = solve(Answer{values, policy});
  return {summary, std::move(values), std::move(policy)};
}

}  // namespace

void check(const MdpSolveOptions& options, Index states) {
  check_discount(options.discount);
  if (!(options.tolerance > 0 && options.tolerance < kInfinity)) {
    throw InvalidInput(message("tolerance must be above 0 and finite, not ", options.tolerance));
  }
  if (options.max_iterations < 1) {
    throw InvalidInput(message("max_iterations must be 1 or more, not ", options.max_iterations));
  }
  if (!options.initial_values.empty()) {
    require_size(options.initial_values, states, "initial_values");
  }
}

// Between the few dozen sweeps of a model that mixes well and the worst case.
Index likely_sweeps(const MdpSolveOptions& options) {
  const double worst =
      std::max(1.0, -std::log(options.tolerance)) / std::max(1 - options.discount, 1e-4);
  return std::min(options.max_iterations, static_cast<Index>(std::sqrt(30 * worst)));
}

MdpSolution solve(Run& run, const Mdp& mdp, const MdpSolveOptions& options, Idling idling) {
  check(options, mdp.states());
  return make_solution(mdp.states(), [&](const Answer& answer) {
    place(run,
          estimate_sweeps(mdp.packed(), likely_sweeps(options), options.initial_values.memory));
    if (options.discount == 1) {
      return solve_undiscounted(run, mdp, nullptr, idling, answer, options);
    }
    Workspace workspace(run, mdp);
    return solve_directly(run, workspace, answer, options);
  });
}

}  // namespace bellman

MdpSolution solve_mdp(const Context& context, const Mdp& mdp, const MdpSolveOptions& options) {
  Run run(context);
  return bellman::solve(run, mdp, options);
}

MdpSummary solve_mdp_into(const Context& context, PreparedMdp& mdp, VectorView<double> values,
                          VectorView<std::int32_t> policy, const MdpSolveOptions& options) {
  Run run(context);
  bellman::check(options, mdp.model().states());
  require_size(values, mdp.model().states(), "values");
  if (!policy.empty()) require_size(policy, values.size, "policy");
  run.resume(mdp.workspace().placement());
  if (options.discount < 1) return solve_directly(run, mdp.workspace(), {values, policy}, options);
  return solve_undiscounted(run, mdp.model(), &mdp.workspace(), bellman::Idling::free,
                            {values, policy}, options);
}

MdpSolution solve_mdp(const Context& context, const FunctionMdp& mdp,
                      const MdpSolveOptions& options) {
  Run run(context);
  bellman::check(options, mdp.states());
  if (options.discount == 1 || options.method == MdpMethod::policy ||
      options.method == MdpMethod::modified) {
    return bellman::solve(run, mdp.tabulate(context), options);
  }
  bellman::Workspace workspace(run, mdp, bellman::likely_sweeps(options),
                               options.initial_values.memory);
  return bellman::make_solution(mdp.states(), [&](const bellman::Answer& answer) {
    return solve_directly(run, workspace, answer, options);
  });
}

}  // namespace reckon
