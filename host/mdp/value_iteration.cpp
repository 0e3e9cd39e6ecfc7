#include "reckon/mdp/value_iteration.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/core/staging.hpp"
#include "host/mdp/workspace.hpp"

namespace reckon {
namespace {

using bellman::Verdict;
using bellman::Workspace;

void check(const Mdp& mdp, const ValueIterationOptions& options) {
  bellman::check_discount(options.discount);
  if (options.discount == 1) {
    throw InvalidInput("value iteration needs a discount below 1 to bound its error");
  }
  if (!(options.tolerance > 0)) {
    throw InvalidInput(message("tolerance must be above 0, not ", options.tolerance));
  }
  if (options.max_iterations < 1) {
    throw InvalidInput(message("max_iterations must be 1 or more, not ", options.max_iterations));
  }
  if (!options.initial_values.empty()) {
    require_size(options.initial_values, mdp.states(), "initial_values");
  }
}

// Between the few dozen sweeps of a model that mixes well and the worst case.
Index likely_sweeps(const ValueIterationOptions& options) {
  const double worst = std::max(1.0, -std::log(options.tolerance)) / (1 - options.discount);
  return std::min(options.max_iterations, static_cast<Index>(std::sqrt(30 * worst)));
}

[[noreturn]] void refuse_tolerance(const bellman::StopTest& test, double tolerance) {
  const double reachable = test.reachable_tolerance();
  const double unit = std::pow(10.0, std::floor(std::log10(reachable)));
  throw NoAnswer(message("rounding rules out a tolerance of ", tolerance,
                         " at this discount and size of values; ",
                         std::ceil(reachable / unit) * unit, " can be reached"));
}

MdpSummary solve(Run& run, Workspace& workspace, VectorView<double> values,
                 VectorView<std::int32_t> policy, const ValueIterationOptions& options) {
  const bellman::ModelView& model = workspace.model();
  double* result = stage_output(run, values, workspace.spare_values[0]);
  const VectorView<double> start = borrow(run, workspace.spare_values[1], model.states);
  if (options.initial_values.empty()) {
    workspace.steps().for_each_state(run, bellman::WriteInitialValue{model, start.data});
  } else {
    run.transfer(options.initial_values, start);
  }

  bellman::Iterate iterate = {start.data, result, start.data,
                              stage_output(run, policy, workspace.spare_policy)};
  bellman::StopTest test(model, options.discount, options.tolerance);
  const auto sweep_until = [&](Index total) {
    return workspace.sweep(run, iterate, options.discount, total, true, test);
  };
  std::optional<StopReason> interruption = sweep_until(options.max_iterations);
  const auto needs = [&](Verdict verdict) {
    return test.verdict() == verdict && test.sweeps() < options.max_iterations && !interruption;
  };
  if (needs(Verdict::needs_compensation)) {
    test.accept_remedy();
    interruption = sweep_until(options.max_iterations);
  }
  if (needs(Verdict::needs_damping)) {
    // The bounds hold from any values, so averaging may come between sweeps.
    for (test.accept_remedy(); needs(Verdict::go_on); interruption = run.interrupted()) {
      workspace.steps().for_each_state(run,
                                       bellman::AverageValues{model, iterate.next, iterate.other});
      sweep_until(test.sweeps() + 1);
    }
  }
  if (test.verdict() == Verdict::out_of_reach) refuse_tolerance(test, options.tolerance);

  workspace.steps().for_each_state(
      run, bellman::ShiftValue{model, iterate.current, test.shift(), result});
  deliver(run, result, values);
  deliver(run, iterate.policy, policy);
  const bool certified = test.verdict() == Verdict::certified;
  return {test.error_bound(), test.sweeps(),
          certified ? StopReason::converged : interruption.value_or(StopReason::iteration_limit),
          run.report()};
}

}  // namespace

MdpSolution value_iteration(const Context& context, const Mdp& mdp,
                            const ValueIterationOptions& options) {
  Run run(context);
  check(mdp, options);
  Workspace workspace(run, mdp, likely_sweeps(options), options.initial_values.memory);
  auto values = make_vector<double>(mdp.states());
  auto policy = make_vector<std::int32_t>(mdp.states());
  const MdpSummary summary = solve(run, workspace, values, policy, options);
  return {summary, std::move(values), std::move(policy)};
}

MdpSummary value_iteration_into(const Context& context, PreparedMdp& mdp, VectorView<double> values,
                                VectorView<std::int32_t> policy,
                                const ValueIterationOptions& options) {
  Run run(context);
  check(mdp.model(), options);
  require_size(values, mdp.model().states(), "values");
  if (!policy.empty()) require_size(policy, values.size, "policy");
  run.resume(mdp.workspace().placement());
  return solve(run, mdp.workspace(), values, policy, options);
}

}  // namespace reckon
