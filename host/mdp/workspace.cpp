#include "host/mdp/workspace.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/core/message.hpp"
#include "reckon/core/errors.hpp"

namespace reckon::bellman {
namespace {

constexpr KernelFamily kFamily = {"solving the MDP", backends_agree};
constexpr double kBytesPerState = 20;  // Two values and an action.

WorkEstimate estimate(double resident, double moved, Index sweeps, Memory input) {
  constexpr double kThreadBytesPerSecond = 10e9;
  constexpr double kDeviceBytesPerSecond = 500e9;
  constexpr double kGridBarrierSeconds = 5e-6;
  return {.cpu_seconds = sweeps * moved / kThreadBytesPerSecond,
          .device_seconds = sweeps * (moved / kDeviceBytesPerSecond + kGridBarrierSeconds),
          .transfer_bytes = resident,
          .device_bytes = resident,
          .input = input};
}

// `step(sweeps)` does up to that many. `at_once` learns how many make a step of the right length.
template <class Step>
std::optional<StopReason> in_short_steps(Run& run, Index count, const StopTest& test,
                                         Index& at_once, const Step& step) {
  for (const Index first = test.sweeps();;) {
    const double started = run.seconds();
    const Index sweeps = std::min(at_once, count - (test.sweeps() - first));
    step(sweeps);
    if (test.verdict() != Verdict::go_on) return std::nullopt;
    const double seconds = run.seconds() - started;
    if (sweeps == at_once && seconds < kShortStepSeconds) at_once *= 4;
    if (seconds > 5 * kShortStepSeconds) at_once = std::max<Index>(1, sweeps / 4);
    if (test.sweeps() - first == count) return std::nullopt;
    if (const auto reason = run.interrupted()) return reason;
  }
}

}  // namespace

WorkEstimate estimate_sweeps(const PackedModel& model, Index sweeps, Memory input) {
  const double resident = static_cast<double>(model.bytes()) + kBytesPerState * model.states;
  const double moved = resident + (model.layout == Layout::stencils ? model.transitions : 0);
  WorkEstimate work = estimate(resident, moved, sweeps, input);
  work.device_bytes += 8.0 * model.rows + 2 * kBytesPerState * model.states;
  return work;
}

Placement place(Run& run, const WorkEstimate& work) { return run.place(kFamily, work); }

Workspace::Workspace(Run& run, const Mdp& mdp, Index expected_sweeps, Memory input)
    : table_(mdp), placement_(place(run, estimate_sweeps(mdp.packed(), expected_sweeps, input))) {
  load_table(run);
}

Workspace::Workspace(Run& run, const Mdp& mdp) : table_(mdp), placement_(run.placement()) {
  load_table(run);
}

Workspace::Workspace(Run& run, const FunctionMdp& mdp, Index expected_sweeps, Memory input) {
  static_cast<ModelFacts&>(model_) = mdp.facts();
  const ErasedFunction& function = mdp.function();
  const double resident = kBytesPerState * model_.states;
  if (function.prepare_device) {
    constexpr double kBytesLikeATransition = 8;
    const double moved = resident + kBytesLikeATransition * model_.transitions;
    placement_ = place(run, estimate(resident, moved, expected_sweeps, input));
  } else if (run.context().options().backend == Backend::cuda) {
    throw BackendError("this model has no GPU kernel; make it with reckon::cuda::function_mdp");
  } else {
    run.resume(placement_ = {Backend::cpu, "the model's function has no GPU kernel"});
  }
  if (placement_.backend == Backend::cuda) {
    sweeper_ = make_cuda_sweeper(run.context(), model_, function.prepare_device(run));
  } else {
    run.context().require_memory(Memory::host, resident, kFamily.name);
    sweeper_ = make_cpu_sweeper(model_, function.sweep);
  }
}

void Workspace::load_table(Run& run) {
  const PackedModel& packed = mdp().packed();
  if (placement_.backend == Backend::cpu) {
    run.context().require_memory(Memory::host, kBytesPerState * packed.states, kFamily.name);
    model_ = packed.view();
    sweeper_ = make_cpu_sweeper(model_);
    return;
  }
  static_cast<ModelFacts&>(uploaded_) = packed;
  for_each_array(packed, uploaded_, [&](const auto& host, auto& device) {
    device.ensure(run.context(), Memory::device, host.size());
    run.transfer(host.view(), device.view());
  });
  model_ = uploaded_.view();
  sweeper_ = make_cuda_sweeper(run.context(), model_);
}

std::optional<StopReason> Workspace::sweep(Run& run, Iterate& iterate, const Operator& backup,
                                           Index count, StopTest& test) {
  const Index total = test.runs_to_the_end() ? test.sweeps() + count : 0;
  return in_short_steps(run, count, test, sweeps_at_once_, [&](Index sweeps) {
    const Index before = test.sweeps();
    const SweepJob job = {iterate.current, iterate.next, iterate.other,        iterate.policy,
                          backup,          sweeps,       iterate.policy_stride};
    sweeper_->sweep(run.context(), job, test);
    const Index done = test.sweeps() - before;
    if (test.verdict() == Verdict::not_finite) {
      refuse_infinite_values(run, job.input(done - 1), test.sweeps());
    }
    // The last policy may start its array, so the pointer stops there.
    const bool is_last = total > 0 && test.sweeps() == total;
    iterate = {job.input(done), job.output(done), job.output(done + 1),
               job.policy_of(is_last ? done - 1 : done), iterate.policy_stride};
    run.progress({.stage = "sweeps",
                  .done = test.sweeps(),
                  .total = total,
                  .measure = test.certifies() ? test.error_bound() : test.change().residual()});
  });
}

std::optional<StopReason> Workspace::relax(Run& run, RelaxJob job, Index count, StopTest& test) {
  if (!relaxer_) {
    relaxer_ = placement_.backend == Backend::cuda ? make_cuda_relaxer(run.context(), model_)
                                                   : make_cpu_relaxer(model_);
  }
  return in_short_steps(run, count, test, terms_at_once_, [&](Index sweeps) {
    job.sweeps = sweeps;
    relaxer_->relax(run.context(), job, test);
    job.narrow = job.narrow.at(sweeps);
    job.wide = job.wide.at(sweeps);
  });
}

void Workspace::find_terminals(Run& run, double sign, double* fixed, std::int32_t* policy,
                               double* zeros) {
  for_each_state(run, Clear{zeros});
  StopTest test;
  sweeper_->sweep(run.context(), {zeros, fixed, nullptr, policy, {0, sign}, 1}, test);
}

void Workspace::for_each(Run& run, Index count, Index work, const Elementwise& function) const {
  if (placement_.backend == Backend::cuda) return cuda_for_each(run.context(), count, function);
  cpu_for_each(run.context(), count, work, function);
}

Change Workspace::measure(Run& run, const double* before, const double* after) {
  return placement_.backend == Backend::cuda
             ? cuda_measure(run.context(), before, after, model_.states, changes_)
             : cpu_measure(run.context(), before, after, model_.states);
}

void Workspace::refuse_infinite_values(Run& run, const double* last_input, Index sweeps) const {
  if (sweeps == 1) {
    std::vector<double> values = make_vector<double>(model_.states);
    run.transfer(VectorView<const double>(last_input, model_.states, 1, placement_.memory()),
                 VectorView<double>(values));
    const auto bad = std::ranges::find_if(values, [](double v) { return !std::isfinite(v); });
    if (bad != values.end()) {
      throw InvalidInput(message("state ", bad - values.begin(), " starts at the value ", *bad));
    }
  }
  throw NoAnswer(message("the values overflow in sweep ", sweeps, "; scale the rewards down"));
}

void check_discount(double discount) {
  if (discount >= 0 && discount <= 1) return;
  throw InvalidInput(message("discount must be set between 0 and 1, not ", discount));
}

}  // namespace reckon::bellman
