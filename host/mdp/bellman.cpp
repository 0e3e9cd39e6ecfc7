#include "reckon/mdp/bellman.hpp"

#include <functional>
#include <utility>

#include "host/core/staging.hpp"
#include "host/mdp/workspace.hpp"

namespace reckon {
namespace {

using bellman::Workspace;

void check(const Mdp& mdp, VectorView<const double> values, const SweepOptions& options) {
  bellman::check_discount(options.discount);
  if (options.sweeps < 1) {
    throw InvalidInput(message("sweeps must be 1 or more, not ", options.sweeps));
  }
  require_size(values, mdp.states(), "values");
}

bool overlap(const double* a, const double* b, Index size) {
  return std::less<>()(a, b + size) && std::less<>()(b, a + size);
}

SweepSummary run_sweeps(Run& run, Workspace& workspace, VectorView<const double> values,
                        VectorView<double> next, VectorView<std::int32_t> policy,
                        const SweepOptions& options) {
  // Sweeps write two arrays in turn. They are ordered so that the last one lands in `result`, and
  // so that the first does not write over its input.
  Buffer<double>& spare = workspace.spare_values[1];
  const Index states = values.size;
  const bool odd = options.sweeps % 2 == 1;
  double* result = stage_output(run, next, workspace.spare_values[0]);
  const double* start = stage_input(run, values, spare);
  bellman::Iterate iterate = {start, result, nullptr,
                              stage_output(run, policy, workspace.spare_policies[0])};
  if (options.sweeps > 1 || overlap(start, result, states)) {
    iterate.other = borrow(run, spare, states).data;
    const bool spare_first = overlap(start, result, states) || (!odd && start != iterate.other);
    if (spare_first) std::swap(iterate.next, iterate.other);
  }

  bellman::StopTest test;
  const auto interruption = workspace.sweep(run, iterate, {options.discount}, options.sweeps, test);
  deliver(run, iterate.current, next);
  deliver(run, iterate.policy, policy);
  return {test.sweeps(), test.change().residual(),
          interruption.value_or(StopReason::iteration_limit), run.report()};
}

RunReport run_q_values(Run& run, Workspace& workspace, VectorView<const double> values,
                       double discount, MatrixView<double> q) {
  const Memory memory = run.placement().memory();
  MatrixView<double> target = q;
  if (q.memory != memory) {
    target = {borrow(run, workspace.spare_q, q.rows * q.columns).data, q.rows, q.columns, memory};
  }
  const double* staged = stage_input(run, values, workspace.spare_values[0]);
  workspace.for_each(run, q.rows, workspace.facts().transitions,
                     bellman::WriteQValues{workspace.model(), staged, discount, target});
  if (q.memory != memory) run.transfer(target, q);
  return run.report();
}

}  // namespace

PreparedMdp::PreparedMdp(const Context& context, const Mdp& mdp, Index expected_sweeps) {
  Run run(context);
  workspace_ = std::make_unique<Workspace>(run, mdp, expected_sweeps, Memory::host);
  report_ = run.report();
}

PreparedMdp::PreparedMdp(PreparedMdp&&) noexcept = default;
PreparedMdp& PreparedMdp::operator=(PreparedMdp&&) noexcept = default;
PreparedMdp::~PreparedMdp() = default;

const Mdp& PreparedMdp::model() const { return workspace_->mdp(); }

SweepResult bellman_sweeps(const Context& context, const Mdp& mdp, VectorView<const double> values,
                           const SweepOptions& options) {
  Run run(context);
  check(mdp, values, options);
  Workspace workspace(run, mdp, options.sweeps, values.memory);
  auto next = make_vector<double>(mdp.states());
  auto policy = make_vector<std::int32_t>(mdp.states());
  const SweepSummary summary = run_sweeps(run, workspace, values, next, policy, options);
  return {summary, std::move(next), std::move(policy)};
}

SweepSummary bellman_sweeps_into(const Context& context, PreparedMdp& mdp,
                                 VectorView<const double> values, VectorView<double> next,
                                 VectorView<std::int32_t> policy, const SweepOptions& options) {
  Run run(context);
  check(mdp.model(), values, options);
  require_size(next, values.size, "next");
  if (!policy.empty()) require_size(policy, values.size, "policy");
  run.resume(mdp.workspace().placement());
  return run_sweeps(run, mdp.workspace(), values, next, policy, options);
}

QValuesResult q_values(const Context& context, const Mdp& mdp, VectorView<const double> values,
                       double discount) {
  Run run(context);
  check(mdp, values, {.discount = discount});
  context.require_memory(Memory::host, 8.0 * mdp.states() * mdp.actions(), "the table of Q-values");
  Workspace workspace(run, mdp, 1, values.memory);
  Matrix<double> q(mdp.states(), mdp.actions());
  const RunReport report = run_q_values(run, workspace, values, discount, q.view());
  return {std::move(q), report};
}

RunReport q_values_into(const Context& context, PreparedMdp& mdp, VectorView<const double> values,
                        double discount, MatrixView<double> q) {
  Run run(context);
  check(mdp.model(), values, {.discount = discount});
  require_shape(q, values.size, mdp.model().actions(), "q");
  run.resume(mdp.workspace().placement());
  return run_q_values(run, mdp.workspace(), values, discount, q);
}

}  // namespace reckon
