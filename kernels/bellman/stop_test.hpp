// When a solver stops, and what it may then claim. The CPU loop and the device loops all run this
// after every sweep.
#pragma once

#include "kernels/bellman/model.hpp"
#include "reckon/kernel/change.hpp"

namespace reckon::bellman {

enum class Verdict {
  go_on,
  certified,
  needs_compensation,  // Only compensated sums can go further.
  needs_damping,       // Rounding has settled into a cycle, as it does on periodic chains.
  out_of_reach,        // Rounding alone exceeds the tolerance.
  not_finite,
};

class StopTest {
 public:
  /// Never stops while the values are finite.
  StopTest() = default;
  /// Stops when MacQueen's bounds are within `tolerance`; with a tolerance of 0, never.
  StopTest(const ModelFacts& model, double discount, double tolerance)
      : discount_(discount),
        tolerance_(tolerance),
        longest_row_(static_cast<double>(model.longest_row)),
        extra_roundings_(model.extra_roundings),
        largest_reward_(model.largest_reward),
        cancelled_reward_(model.cancelled_reward),
        has_terminals_(model.has_terminals) {}

  /// Stops when width() is down to `goal`, or to noise().
  static StopTest settling(const ModelFacts& model, double goal, bool compensated = false) {
    StopTest test(model, 0, 0);
    test.goal_ = goal;
    test.compensated_ = compensated;
    return test;
  }

  RECKON_HD void observe(const Change& change) {
    change_ = change;
    ++sweeps_;
    loudest_noise_ = scalar::Max(loudest_noise_, noise());
    if (!change.finite()) {
      verdict_ = Verdict::not_finite;
    } else if (is_settling()) {
      if (width() <= scalar::Max(goal_, noise())) verdict_ = Verdict::certified;
    } else if (tolerance_ > 0) {
      verdict_ = judge();
    }
  }

  /// Goes on after Verdict::needs_compensation or Verdict::needs_damping, with that remedy.
  void accept_remedy() {
    (verdict_ == Verdict::needs_damping ? damped_ : compensated_) = true;
    verdict_ = Verdict::go_on;
    mark_ = kInfinity;
  }

  RECKON_HD Verdict verdict() const { return verdict_; }
  RECKON_HD Index sweeps() const { return sweeps_; }
  bool compensated() const { return compensated_; }
  bool damped() const { return damped_; }
  RECKON_HD bool is_settling() const { return goal_ >= 0; }
  bool certifies() const { return tolerance_ > 0; }
  bool runs_to_the_end() const { return !certifies() && !is_settling(); }
  const Change& change() const { return change_; }

  /// The spread of the last sweep's steps, which the solvers drive down.
  RECKON_HD double width() const { return high() - low(); }
  /// About the width at which this test is content.
  double wanted_width() const { return is_settling() ? goal_ : tolerance_ / horizon(); }
  /// What may be taken off every step without changing the bounds.
  double common_step() const { return has_terminals_ ? 0 : (low() + high()) / 2; }
  /// The most that rounding moved any value in the last sweep, and in any sweep.
  RECKON_HD double noise() const {
    const double magnitude = swept_magnitude();
    return kUnitRoundoff * (backup_error(compensated_, magnitude) + kOperatorRoundings * magnitude);
  }
  double loudest_noise() const { return loudest_noise_; }

  /// V* lies within error_bound() of V' + shift().
  RECKON_HD double shift() const { return horizon() * (low() + high()) / 2; }
  RECKON_HD double error_bound() const {
    return half_band() + rounding(compensated_, swept_magnitude());
  }
  /// After Verdict::out_of_reach, a tolerance with room to spare.
  double reachable_tolerance() const {
    const double floor = rounding(true, answer_magnitude());
    return stalled() ? 2 * (mark_ + floor) : 4 * floor;
  }

 private:
  // Roundings in a compensated backup: 5 in a stored probability (reading it, merging repeats, the
  // row's sum, the division), and 1 each in the product, the sum, the discount and the reward.
  static constexpr double kBackupRoundings = 9;
  static constexpr double kRewardRoundings = 8;
  static constexpr double kShiftRoundings = 8;
  static constexpr double kOperatorRoundings = 2;  // The bonus, and the discount as it was written.
  static constexpr double kMostPatience = 100'000;

  RECKON_HD double horizon() const { return discount_ / (1 - discount_); }
  // A terminal state takes no part in a shift, which widens the band to include 0.
  RECKON_HD double low() const {
    return has_terminals_ ? scalar::Min(change_.least_step, 0.0) : change_.least_step;
  }
  RECKON_HD double high() const {
    return has_terminals_ ? scalar::Max(change_.greatest_step, 0.0) : change_.greatest_step;
  }
  RECKON_HD double half_band() const { return horizon() * width() / 2; }
  RECKON_HD double swept_magnitude() const { return change_.magnitude() + change_.residual(); }
  RECKON_HD double answer_magnitude() const { return change_.magnitude(shift()) + half_band(); }

  // In units of roundoff. An action that can win has a reward of at most twice the values'
  // magnitude, so huge penalties do not loosen the bound.
  RECKON_HD double backup_error(bool compensated, double magnitude) const {
    const double reward = scalar::Min(largest_reward_, 2 * magnitude) + cancelled_reward_;
    return (kBackupRoundings + extra_roundings_ + (compensated ? 0 : longest_row_)) * magnitude +
           (kRewardRoundings + extra_roundings_) * reward;
  }

  // A backup that errs by e moves the fixed point by e / (1 - discount).
  RECKON_HD double rounding(bool compensated, double magnitude) const {
    const double backup = backup_error(compensated, magnitude);
    const double discount_as_written = answer_magnitude() / 2;
    return kUnitRoundoff * ((backup + discount_as_written) / (1 - discount_) +
                            kShiftRoundings * (answer_magnitude() + magnitude));
  }

  // In exact arithmetic the band shrinks to 1/e of its width within the horizon, or two if damped.
  RECKON_HD bool stalled() const {
    const auto waited = static_cast<double>(sweeps_ - marked_at_);
    return waited > 2 * horizon() + 16 || (waited > kMostPatience && width() <= noise());
  }

  RECKON_HD Verdict judge() {
    if (error_bound() <= tolerance_) return Verdict::certified;
    const double half = half_band();
    if (!(half < kInfinity)) return Verdict::not_finite;
    // Values that start far too large still shrink, and their rounding with them.
    const double floor = rounding(true, scalar::Min(swept_magnitude(), answer_magnitude()));
    const bool values_known = 4 * half <= answer_magnitude() || width() <= noise();
    if (floor >= tolerance_ && values_known) return Verdict::out_of_reach;
    const double compensated_bound = 2 * half + rounding(true, swept_magnitude());
    if (!compensated_ && compensated_bound <= tolerance_) return Verdict::needs_compensation;

    if (error_bound() - floor < 0.9 * mark_) {
      mark_ = error_bound() - floor;
      marked_at_ = sweeps_;
    }
    if (!stalled()) return Verdict::go_on;
    if (!compensated_) return Verdict::needs_compensation;
    return damped_ ? Verdict::out_of_reach : Verdict::needs_damping;
  }

  double discount_ = 0;
  double tolerance_ = 0;
  double goal_ = -1;
  double longest_row_ = 0;
  double extra_roundings_ = 0;
  double largest_reward_ = 0;
  double cancelled_reward_ = 0;
  Change change_;
  double loudest_noise_ = 0;
  Index sweeps_ = 0;
  double mark_ = kInfinity;  // The part of the bound above its floor, when it last fell by a tenth.
  Index marked_at_ = 0;
  Verdict verdict_ = Verdict::go_on;
  bool has_terminals_ = false;
  bool compensated_ = false;
  bool damped_ = false;
};

}  // namespace reckon::bellman
