#include "reckon/mdp/horizon.hpp"

#include <algorithm>

#include "host/core/staging.hpp"
#include "host/mdp/workspace.hpp"

namespace reckon {
namespace {

using bellman::Blend;

template <class Model>
HorizonSolution induct(const Context& context, const Model& mdp, const HorizonOptions& options) {
  Run run(context);
  const Index states = mdp.states();
  bellman::check_discount(options.discount);
  if (options.horizon < 1) {
    throw InvalidInput(message("horizon must be 1 or more, not ", options.horizon));
  }
  if (!options.final_values.empty()) require_size(options.final_values, states, "final_values");
  const Index kept = options.keep_policies ? options.horizon : 1;
  context.require_memory(Memory::host, 4.0 * kept * states, "a policy for each step");
  bellman::Workspace workspace(run, mdp, options.horizon, options.final_values.memory);

  HorizonSolution solution;
  solution.values = make_vector<double>(states);
  std::vector<std::int32_t> policies = make_vector<std::int32_t>(kept * states);
  const VectorView<double> values(solution.values);
  double* result = stage_output(run, values, workspace.spare_values[0]);
  const VectorView<double> start = borrow(run, workspace.spare_values[1], states);
  std::int32_t* staged =
      stage_output(run, VectorView<std::int32_t>(policies), workspace.spare_policies[0]);
  std::int32_t* last_policy = staged + (kept - 1) * states;

  const double sign = options.minimize ? -1 : 1;
  if (options.final_values.empty()) {
    workspace.find_terminals(run, sign, result, last_policy, start.data);
    workspace.for_each_state(
        run, Blend{.to = start.data, .from = start.data, .policy = last_policy, .fixed = result});
  } else {
    run.transfer(options.final_values, start);
    workspace.for_each_state(run, Blend{.to = start.data, .from = start.data, .sign = sign});
  }

  bellman::Iterate iterate = {start.data, result, start.data, last_policy,
                              options.keep_policies ? -states : 0};
  bellman::StopTest test(workspace.facts(), options.discount, 0);
  solution.stopped = workspace.sweep(run, iterate, {options.discount, sign}, options.horizon, test)
                         .value_or(StopReason::converged);
  workspace.for_each_state(run, Blend{.to = result, .from = iterate.current, .sign = sign});
  deliver(run, result, values);
  deliver(run, staged, VectorView<std::int32_t>(policies));

  solution.iterations = test.sweeps();
  const auto first = policies.begin() + std::max<Index>(kept - test.sweeps(), 0) * states;
  std::fill(policies.begin(), first, kNoAction);
  if (options.keep_policies) {
    solution.policy.assign(first, first + states);
    solution.policies = {kept, states, std::move(policies)};
  } else {
    solution.policy = std::move(policies);
  }
  const double steps = std::min<double>(test.sweeps(), 1 / (1 - options.discount));
  solution.error_bound =
      solution.stopped == StopReason::converged ? steps * test.loudest_noise() : kInfinity;
  solution.report = run.report();
  return solution;
}

}  // namespace

HorizonSolution solve_horizon(const Context& context, const Mdp& mdp,
                              const HorizonOptions& options) {
  return induct(context, mdp, options);
}

HorizonSolution solve_horizon(const Context& context, const FunctionMdp& mdp,
                              const HorizonOptions& options) {
  return induct(context, mdp, options);
}

}  // namespace reckon
