#include "host/mdp/iteration.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/core/staging.hpp"
#include "host/mdp/elimination.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon::bellman {
namespace {

// A round is some sweeps, or some terms and one sweep. It is slow if it leaves this much of the
// width; rounds then double in length until a leap works.
constexpr double kSlowRound = 0.25;
constexpr Index kFirstSweeps = 8;
constexpr Index kFirstTerms = 32;
constexpr Index kFirstTermsOfPolicyIteration = 256;
constexpr Index kLongestRound = 1 << 16;

// The finest is about what floats can do.
constexpr double kFinestForcing = 1e-5;
constexpr double kCoarsestForcing = 0.1;
constexpr double kHighestFloatDiscount = 0.99999;
constexpr Index kLongestPackedRow = 64;

// Elimination may spend what the sweeps have spent, so it can at most double the time. If one costs
// no more than some dozens of terms, the first few are on trust.
constexpr double kCheapElimination = 64;
constexpr double kCheapEliminationOfPolicyIteration = 2048;
constexpr double kTrustedEliminations = 8;

// A larger function model keeps its promise of two arrays, and does not leap.
constexpr Index kMostAnchoredStates = 1 << 25;

double term_work(const ModelFacts& model) {
  return (static_cast<double>(model.transitions) / model.choices + 2) * model.states;
}

// Stencils go across vector lanes, but each change of stencil breaks the stride.
double sweep_work(const ModelFacts& model) {
  const auto work = static_cast<double>(model.transitions + 2 * model.choices);
  if (model.layout == Layout::stencils)
    return work / 4 + 2 * work * model.stencil_runs / model.states;
  return work - static_cast<double>(model.transitions - model.entries);
}

double packed_bytes(const ModelFacts& model) {
  return (8.0 * model.longest_row + 16) * model.states;
}

// Padding must be modest, and runs are quicker as they are.
bool packing_pays(const Run& run, const ModelFacts& model, double discount) {
  return discount <= kHighestFloatDiscount && model.encoding != Encoding::runs &&
         model.longest_row <= std::min(kLongestPackedRow, 2 * model.entries / model.rows + 2) &&
         run.context().fits(run.placement().memory(), 2 * packed_bytes(model));
}

bool relaxing_pays(const Run& run, const Workspace& workspace, const MdpSolveOptions& options) {
  if (options.method != MdpMethod::automatic) return options.method != MdpMethod::value;
  const ModelFacts& model = workspace.facts();
  if (!workspace.is_table() || sweep_work(model) < 1.5 * term_work(model)) return false;
  if (!run.context().fits(run.placement().memory(), 52.0 * model.states)) return false;
  const bool sweeps_are_terms = run.placement().backend == Backend::cpu && skips_rows(model);
  return !sweeps_are_terms || packing_pays(run, model, options.discount);
}

}  // namespace

Iteration::Iteration(Run& run, Workspace& workspace, const MdpSolveOptions& options, double* room,
                     std::int32_t* policy)
    : run_(run),
      workspace_(workspace),
      model_(workspace.facts()),
      method_(workspace.is_table() ? options.method : MdpMethod::value),
      max_sweeps_(options.max_iterations),
      backup_{options.discount, options.minimize ? -1.0 : 1.0},
      relaxes_(relaxing_pays(run, workspace, options)),
      packs_(relaxes_ && packing_pays(run, model_, options.discount)),
      current_(borrow(run, workspace.spare_values[1], model_.states).data),
      previous_(room),
      policy_(policy),
      is_cold_(options.initial_values.empty()),
      round_length_(relaxes_ ? kFirstTerms : kFirstSweeps),
      forcing_(method_ == MdpMethod::policy ? kFinestForcing : kCoarsestForcing) {
  if (method_ == MdpMethod::policy) round_length_ = kFirstTermsOfPolicyIteration;
  if (is_cold_) {
    workspace.for_each_state(run, Clear{current_});
    return;
  }
  run.transfer(options.initial_values, workspace.spare_values[1].view().slice(0, model_.states));
  workspace.for_each_state(run, Blend{.to = current_, .from = current_, .sign = backup_.sign});
}

std::optional<StopReason> Iteration::stopped() const {
  if (!interruption_ && sweeps_ >= max_sweeps_) return StopReason::iteration_limit;
  return interruption_;
}

void Iteration::converge(StopTest& test, double bonus, const std::function<bool()>& give_up) {
  backup_.bonus = bonus;
  plunged_rounds_ = 1;
  sweep(test, 1);
  bool is_slow = false;
  while (goes_on(test) && !(give_up && give_up())) {
    // A periodic chain can keep its rounding errors circling for ever.
    constexpr double kNearNoise = 1024;
    const bool may_circle =
        is_slow && test.is_settling() && test.width() < kNearNoise * test.noise();
    if (test.damped() || may_circle) damp(test);
    if (test.damped() || !goes_on(test)) continue;
    if (test.width() <= test.noise()) {
      // A warm start far from the answer keeps its level, and its rounding, for a whole horizon.
      if (test.change().magnitude(test.shift()) < test.change().magnitude() / 2) {
        workspace_.for_each_state(run_,
                                  Blend{.to = current_, .from = current_, .shift = test.shift()});
      }
      sweep(test, round_length_);
      continue;
    }
    if ((is_slow || cost_ || method_ == MdpMethod::policy) && try_to_eliminate(test)) continue;

    const bool is_anchored = is_slow && drop_anchor();
    const double width = test.width();
    const bool ran_its_length = advance(test);
    const double ratio = test.width() / width;
    is_slow = ran_its_length && ratio > kSlowRound;
    if (!is_slow || !is_anchored || !goes_on(test)) continue;
    if (is_sinking(test, ratio)) {
      plunge(test);
    } else if (!leap(test, ratio)) {
      round_length_ = std::min(2 * round_length_, kLongestRound);
      continue;
    }
    is_slow = false;  // A jump stirs up the quick parts of the error, which must die down first.
  }
}

bool Iteration::goes_on(StopTest& test) {
  const Verdict verdict = test.verdict();
  if (verdict == Verdict::needs_compensation || verdict == Verdict::needs_damping) {
    test.accept_remedy();
  }
  if (test.verdict() != Verdict::go_on) return false;
  if (!interruption_) interruption_ = run_.interrupted();
  return !stopped();
}

void Iteration::sweep(StopTest& test, Index count) {
  Operator backup = backup_;
  if (std::exchange(is_cold_, false)) backup.discount = 0;  // From zeros, no row need be read.
  Iterate iterate = {current_, previous_, current_, policy_};
  const Index before = test.sweeps();
  const auto interruption =
      workspace_.sweep(run_, iterate, backup, std::min(count, max_sweeps_ - sweeps_), test);
  if (interruption) interruption_ = interruption;
  if (iterate.current != current_) std::swap(current_, previous_);
  sweeps_ += test.sweeps() - before;
  credit_ += static_cast<double>(test.sweeps() - before) * sweep_work(model_);
}

void Iteration::damp(StopTest& test) {
  workspace_.for_each_state(run_, Blend{current_, current_, previous_, 0.5});
  sweep(test, 1);
}

// Returns whether a longer round would have gone further.
bool Iteration::advance(StopTest& test) {
  if (relaxes_) return relax(test);
  sweep(test, round_length_);
  return true;
}

bool Iteration::relax(StopTest& test) {
  const double width = test.width();
  const double goal =
      std::max({forcing_, kFinestForcing, std::min(kCoarsestForcing, test.wanted_width() / width)});
  RelaxJob job = {policy_, backup_.discount, packs_ ? pack_rows() : PackedRows{}, {}, {}, 0};
  const StopTest terms = packs_ ? add_series(workspace_.narrow_series, job.narrow, job, test, goal)
                                : add_series(workspace_.wide_series, job.wide, job, test, goal);
  sweep(test, 1);

  // While the policy still changes, it is what sets the width, and a closer evaluation is wasted.
  // Newton's method squares its ratio each time.
  const double ratio = test.width() / width;
  if (method_ != MdpMethod::policy) forcing_ = std::min(kCoarsestForcing, ratio * ratio / 4);
  return terms.verdict() == Verdict::go_on && (ratio <= 2 * terms.width() || !cost_);
}

template <class Real>
StopTest Iteration::add_series(SeriesBuffers<Real>& buffers, Series<Real>& series, RelaxJob& job,
                               const StopTest& test, double goal) {
  series = {borrow(run_, buffers.last, model_.states).data,
            borrow(run_, buffers.next, model_.states).data,
            borrow(run_, buffers.total, model_.states).data};
  const double unit = test.width();
  workspace_.for_each_state(
      run_, StartSeries<Real>{previous_, current_, test.common_step(), unit, series});
  StopTest terms = StopTest::settling({.has_terminals = model_.has_terminals}, goal);
  interruption_ = workspace_.relax(run_, job, round_length_, terms);
  workspace_.for_each_state(run_, AddSeries<Real>{series.total, unit, current_});
  credit_ += static_cast<double>(terms.sweeps()) * term_work(model_);
  return terms;
}

PackedRows Iteration::pack_rows() {
  const int slice = run_.placement().backend == Backend::cuda ? PackedRows::kDeviceSlice : 1;
  const Index entries = round_up(model_.states, slice) * model_.longest_row;
  const PackedRows rows = {borrow(run_, workspace_.packed_entries, entries).data,
                           borrow(run_, workspace_.packed_actions, model_.states).data,
                           static_cast<int>(model_.longest_row)};
  const bool is_first = !std::exchange(has_packed_, true);
  workspace_.for_each(
      run_, model_.states, entries,
      PackRow{workspace_.model(), policy_, backup_.discount, rows, slice, is_first});
  return rows;
}

bool Iteration::try_to_eliminate(StopTest& test) {
  if (method_ == MdpMethod::value || (cost_ && *cost_ > credit_)) return false;
  const auto fetch = [&]<class T>(const T* array) {
    std::vector<T> copy = make_vector<T>(model_.states);
    run_.transfer(VectorView<const T>(array, model_.states, 1, run_.placement().memory()),
                  VectorView<T>(copy));
    return copy;
  };
  const ModelView model = workspace_.mdp().packed().view();
  const std::vector<std::int32_t> policy = fetch(policy_);
  const double cost = elimination_cost(run_.context(), model, policy);
  const double cheap =
      method_ == MdpMethod::policy ? kCheapEliminationOfPolicyIteration : kCheapElimination;
  if (!cost_ && cost <= cheap * term_work(model_)) credit_ += kTrustedEliminations * cost;
  cost_ = cost;
  if (cost > credit_) return false;

  std::vector<double> values = fetch(previous_);
  std::vector<double> steps = fetch(current_);
  const double common_step = test.common_step();
  for (Index state = 0; state < model_.states; ++state) {
    steps[state] = steps[state] - values[state] - common_step;
  }
  eliminate(model, policy, backup_.discount, steps);
  credit_ -= cost;
  // Without terminal states a constant changes no bound, and small values round less.
  const double level = model_.has_terminals ? 0 : values[0] + steps[0];
  bool is_sane = true;
  for (Index state = 0; state < model_.states; ++state) {
    values[state] += steps[state] - level;
    is_sane = is_sane && std::abs(values[state]) < 1e300;
  }
  if (!is_sane) return false;

  run_.transfer(VectorView<const double>(values),
                VectorView<double>(current_, model_.states, 1, run_.placement().memory()));
  const double width = test.width();
  sweep(test, 1);
  if (test.width() < kSlowRound * width) credit_ += cost;
  return true;
}

bool Iteration::drop_anchor() {
  if (anchor_ == nullptr) {
    if (!workspace_.is_table() && model_.states > kMostAnchoredStates) return false;
    if (!run_.context().fits(run_.placement().memory(), 28.0 * model_.states)) return false;
    anchor_ = borrow(run_, workspace_.spare_values[2], model_.states).data;
  }
  workspace_.for_each_state(run_, Blend{anchor_, current_});
  return true;
}

// If one slow mode is all that is left, each round moves the values by `ratio` times the one
// before. A sweep from the sum of that series shows whether it was so.
bool Iteration::leap(StopTest& test, double ratio) {
  if (ratio >= 1 || max_sweeps_ - sweeps_ < 2) return false;
  workspace_.for_each_state(run_, Blend{anchor_, current_, anchor_, -ratio / (1 - ratio)});
  std::swap(current_, anchor_);
  StopTest trial = test;
  sweep(trial, 1);
  if (trial.width() <= test.width() / 2) {
    test = trial;
    return true;
  }
  std::swap(current_, anchor_);
  sweep(test, 1);
  return false;
}

// Without a discount, values sink at a steady rate while the policy circles at a small cost.
bool Iteration::is_sinking(const StopTest& test, double ratio) {
  return backup_.discount == 1 && std::abs(ratio - 1) < 1e-3 &&
         workspace_.measure(run_, anchor_, current_).greatest_step <= test.noise();
}

// From too far below they rise quickly, so it is better to overshoot than to wait.
void Iteration::plunge(StopTest& test) {
  plunged_rounds_ = std::min(8 * plunged_rounds_, 1e15);
  workspace_.for_each_state(run_, Blend{current_, current_, anchor_, -plunged_rounds_});
  sweep(test, 1);
}

}  // namespace reckon::bellman
