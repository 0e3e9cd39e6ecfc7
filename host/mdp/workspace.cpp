#include "host/mdp/workspace.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/core/message.hpp"
#include "reckon/core/errors.hpp"

namespace reckon::bellman {
namespace {

constexpr KernelFamily kFamily = {"value iteration", backends_agree};

// Steps grow fourfold while they take less than this, so they stay under 50 ms.
constexpr double kShortStepSeconds = 0.01;

WorkEstimate estimate(const PackedModel& model, Index sweeps, Memory input) {
  constexpr double kThreadBytesPerSecond = 10e9;
  constexpr double kDeviceBytesPerSecond = 500e9;
  constexpr double kGridBarrierSeconds = 5e-6;
  const double resident = static_cast<double>(model.bytes()) + 20.0 * model.states;
  const double moved = resident + (model.layout == Layout::stencils ? model.transitions : 0);
  return {.cpu_seconds = sweeps * moved / kThreadBytesPerSecond,
          .device_seconds = sweeps * (moved / kDeviceBytesPerSecond + kGridBarrierSeconds),
          .transfer_bytes = resident,
          .device_bytes = resident + 8.0 * model.rows,
          .input = input};
}

}  // namespace

Workspace::Workspace(Run& run, Mdp mdp, Index expected_sweeps, Memory input)
    : mdp_(std::move(mdp)),
      placement_(run.place(kFamily, estimate(mdp_.packed(), expected_sweeps, input))),
      model_(mdp_.packed().view()) {
  if (placement_.backend == Backend::cpu) {
    run.context().require_memory(Memory::host, 20.0 * model_.states, kFamily.name);
    steps_ = make_cpu_steps(model_);
    return;
  }
  static_cast<ModelFacts&>(uploaded_) = mdp_.packed();
  for_each_array(mdp_.packed(), uploaded_, [&](const auto& host, auto& device) {
    device.ensure(run.context(), Memory::device, host.size());
    run.transfer(host.view(), device.view());
  });
  model_ = uploaded_.view();
  steps_ = make_cuda_steps(run.context(), model_);
}

std::optional<StopReason> Workspace::sweep(Run& run, Iterate& iterate, double discount, Index total,
                                           bool certifying, StopTest& test) {
  for (Index step = 1;;) {
    const Index before = test.sweeps();
    const double started = run.seconds();
    const SweepJob job = {iterate.current, iterate.next, iterate.other,
                          iterate.policy,  discount,     std::min(step, total - before)};
    steps_->sweep(run, job, test);
    const Index done = test.sweeps() - before;
    if (test.verdict() == Verdict::not_finite) {
      refuse_infinite_values(run, job.input(done - 1), test.sweeps());
    }
    iterate = {job.input(done), job.output(done), job.output(done + 1), iterate.policy};

    run.progress({.stage = "sweeps",
                  .done = test.sweeps(),
                  .total = certifying ? 0 : total,
                  .measure = certifying ? test.error_bound() : test.change().residual()});
    if (test.verdict() != Verdict::go_on || test.sweeps() == total) return std::nullopt;
    if (const auto reason = run.interrupted()) return reason;
    if (run.seconds() - started < kShortStepSeconds) step *= 4;
  }
}

void Workspace::refuse_infinite_values(Run& run, const double* last_input, Index sweeps) const {
  if (sweeps == 1) {
    std::vector<double> values = make_vector<double>(model_.states);
    run.transfer(VectorView<const double>(last_input, model_.states, 1, placement_.memory()),
                 VectorView<double>(values));
    const auto bad =
        std::find_if(values.begin(), values.end(), [](double v) { return !std::isfinite(v); });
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
