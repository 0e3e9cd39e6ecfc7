// The two certificates: MacQueen's band, and a bracket of two solutions.
#include <algorithm>
#include <cmath>

#include "host/core/staging.hpp"
#include "host/mdp/iteration.hpp"
#include "host/mdp/solver.hpp"

namespace reckon::bellman {
namespace {

struct Outcome {
  double error_bound = kInfinity;
  std::optional<double> reachable;  // Set if rounding rules out the tolerance.
};

struct Arrays {
  double* result;
  std::int32_t* policy;
};

void write_result(Run& run, Workspace& workspace, const Iteration& iteration, const Arrays& to,
                  const double* values, double shift) {
  workspace.for_each_state(
      run, Blend{to.result, values, nullptr, 0, shift, iteration.sign(), to.policy, values});
}

Outcome close_band(Run& run, Workspace& workspace, Iteration& iteration, const Arrays& to,
                   const MdpSolveOptions& options) {
  StopTest test(workspace.facts(), options.discount, options.tolerance);
  iteration.converge(test);
  const bool is_refused = test.verdict() == Verdict::out_of_reach;
  if (is_refused && !iteration.stopped()) return {.reachable = test.reachable_tolerance()};
  write_result(run, workspace, iteration, to, iteration.values(), test.shift());
  return {test.error_bound(), {}};
}

// Let every step cost a further b, and iterate until no value L moves by as much as b. Then the
// true sweep raises L everywhere, so its policy ends and is worth at least L. With a bonus of b,
// the true sweep lowers U everywhere, so no policy is worth more. U - L is about 2 b times the
// length of an episode, whatever the discount.
class Bracket {
 public:
  Bracket(Run& run, Workspace& workspace, Iteration& iteration, const Arrays& to,
          const MdpSolveOptions& options)
      : run_(run),
        workspace_(workspace),
        iteration_(iteration),
        to_(to),
        options_(options),
        tolerance_(options.tolerance),
        bonus_(options.tolerance * std::max(1 / kLikelySteps, (1 - options.discount) / 2)),
        lower_(borrow(run, workspace.spare_values[3], workspace.facts().states).data),
        spare_policy_(borrow(run, workspace.spare_policies[1], workspace.facts().states).data) {}

  Outcome close() {
    for (int failures = 0;; ++failures) {
      iteration_.write_policy_to(to_.policy);
      const bool has_lower = settle(-1, {});
      workspace_.for_each_state(run_, Blend{lower_, iteration_.values()});
      if (!has_lower || iteration_.stopped()) return finish(kInfinity);

      // A bonus can make a cheap cycle pay, and then U never settles.
      const bool is_last_try = bonus_ <= 2 * least_bonus_ && (compensated_ || !can_compensate());
      if (options_.discount == 1 && (failures == 1 || is_last_try)) {
        if (const double bound = close_over_plateaus(); bound <= tolerance_) return finish(bound);
        workspace_.for_each_state(run_, Blend{iteration_.values(), lower_});
      }
      const double hopeless = is_last_try ? std::max(1e6 * tolerance_, magnitude_) : tolerance_;
      iteration_.write_policy_to(spare_policy_);
      const bool has_upper = settle(1, [&] { return half_gap() > hopeless; });
      const double bound = half_gap();
      if (has_upper && (bound <= tolerance_ || iteration_.stopped())) return finish(bound);
      if (iteration_.stopped()) return finish(kInfinity);
      if (is_last_try) return {.reachable = has_upper ? 2 * bound : kInfinity};
      shrink_bonus(bound);
      workspace_.for_each_state(run_, Blend{iteration_.values(), lower_});
    }
  }

 private:
  static constexpr double kLikelySteps = 16384;

  bool can_compensate() const { return workspace_.facts().longest_row > 4; }

  // Whether the values are now a bound on that side.
  bool settle(double side, const std::function<bool()>& give_up) {
    while (!iteration_.stopped()) {
      StopTest test = StopTest::settling(workspace_.facts(), bonus_ / 4, compensated_);
      iteration_.converge(test, side * bonus_, give_up);
      if (test.verdict() != Verdict::certified) return false;
      const bool is_bound = test.width() + test.noise() < bonus_;
      // Values that have run away say nothing about the answer's rounding.
      if (give_up && give_up()) return is_bound;
      least_bonus_ = 2.5 * test.noise();
      magnitude_ = test.change().magnitude();
      if (is_bound) return true;
      bonus_ = std::max(least_bonus_, 1.25 * bonus_);
    }
    return false;
  }

  // Takes the upper bound from the model with its plateaus joined, and returns the error bound.
  double close_over_plateaus() {
    const Index states = workspace_.facts().states;
    const VectorView<double> upper(iteration_.values(), states, 1, run_.placement().memory());
    std::vector<double> lower = make_vector<double>(states);
    run_.transfer(VectorView<const double>(upper), VectorView<double>(lower));
    const std::optional<MdpSolution> joined =
        solve_with_plateaus_joined(run_, workspace_.mdp(), lower,
                                   {.discount = 1,
                                    .tolerance = tolerance_ / 2,
                                    .max_iterations = options_.max_iterations - iteration_.sweeps(),
                                    .method = options_.method,
                                    .minimize = options_.minimize});
    if (!joined) return kInfinity;
    iteration_.add_sweeps(joined->iterations);
    if (joined->stopped != StopReason::converged) return kInfinity;
    run_.transfer(VectorView<const double>(joined->values), upper);
    const double sign = iteration_.sign();
    workspace_.for_each_state(run_, Blend{.to = upper.data,
                                          .from = upper.data,
                                          .shift = sign * joined->error_bound,
                                          .sign = sign});
    return half_gap();
  }

  double half_gap() {
    const Change gap = workspace_.measure(run_, lower_, iteration_.values());
    return gap.residual() / 2 + 4 * kUnitRoundoff * (gap.magnitude() + gap.residual());
  }

  void shrink_bonus(double bound) {
    bonus_ *= std::clamp(tolerance_ / bound / 2, 1.0 / 1024, 1.0 / 8);
    if (bonus_ >= least_bonus_) return;
    if (!compensated_ && can_compensate()) {
      compensated_ = true;
    } else {
      bonus_ = least_bonus_;
    }
  }

  Outcome finish(double bound) {
    double* upper = iteration_.values();
    if (bound < kInfinity) workspace_.for_each_state(run_, Blend{lower_, lower_, upper, 0.5});
    // The bonus has moved the terminal states too.
    double* spare = upper == to_.result ? workspace_.spare_values[1].data() : to_.result;
    workspace_.find_terminals(run_, iteration_.sign(), upper, spare_policy_, spare);
    workspace_.for_each_state(
        run_, Blend{to_.result, lower_, nullptr, 0, 0, iteration_.sign(), to_.policy, upper});
    return {bound, {}};
  }

  Run& run_;
  Workspace& workspace_;
  Iteration& iteration_;
  Arrays to_;
  const MdpSolveOptions& options_;
  double tolerance_;
  double bonus_;
  double* lower_;
  std::int32_t* spare_policy_;
  double least_bonus_ = 0;  // Rounding would hide a smaller one.
  double magnitude_ = 0;
  bool compensated_ = false;
};

[[noreturn]] void refuse_tolerance(double tolerance, double reachable) {
  const std::string cause = message("rounding rules out a tolerance of ", tolerance);
  if (reachable == kInfinity) {
    throw NoAnswer(cause + ": the best policies may run for too many steps; use a lower discount");
  }
  const double unit = std::pow(10.0, std::floor(std::log10(reachable)));
  throw NoAnswer(message(cause, " at this discount and size of values; ",
                         std::ceil(reachable / unit) * unit, " can be reached"));
}

}  // namespace

MdpSummary solve_directly(Run& run, Workspace& workspace, const Answer& answer,
                          const MdpSolveOptions& options) {
  const ModelFacts& model = workspace.facts();
  const Arrays to = {stage_output(run, answer.values, workspace.spare_values[0]),
                     answer.policy.empty()
                         ? borrow(run, workspace.spare_policies[0], model.states).data
                         : stage_output(run, answer.policy, workspace.spare_policies[0])};
  Iteration iteration(run, workspace, options, to.result, to.policy);
  Outcome outcome = {.reachable = kInfinity};
  if (options.discount < 1) outcome = close_band(run, workspace, iteration, to, options);
  if (outcome.reachable && model.has_terminals) {
    const double by_band = *outcome.reachable;
    outcome = Bracket(run, workspace, iteration, to, options).close();
    if (outcome.reachable) outcome.reachable = std::min(by_band, *outcome.reachable);
  }
  if (outcome.reachable) refuse_tolerance(options.tolerance, *outcome.reachable);

  deliver(run, to.result, answer.values);
  deliver(run, to.policy, answer.policy);
  const StopReason stopped = outcome.error_bound <= options.tolerance
                                 ? StopReason::converged
                                 : iteration.stopped().value_or(StopReason::iteration_limit);
  return {outcome.error_bound, iteration.sweeps(), stopped, run.report()};
}

}  // namespace reckon::bellman
