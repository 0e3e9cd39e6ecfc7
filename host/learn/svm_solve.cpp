// The loop around a backend's steps: when a dual is solved, when it has no solution, and when its
// kernel values need more digits.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>
#include <thread>

#include "host/core/message.hpp"
#include "host/learn/svm.hpp"
#include "host/learn/svm_exact_rows.hpp"
#include "reckon/core/parallel.hpp"
#include "reckon/kernel/sums.hpp"

namespace reckon::svm {
namespace {

// Floats are not tried for a finer tolerance, or for coarser kernel values.
constexpr double kFinestFloatTolerance = 1e-5;
constexpr double kCoarsestFloatRbf = 1e-3;
// Frame::rounding assumes the worst rows throughout, so a run is only given up on far beyond it.
constexpr double kHopelessRounding = 300;
// The part of the tolerance that an audited residual may be off.
constexpr double kAuditedError = 0.25;
constexpr Index kAuditedRows = 18;
constexpr Index kAuditedOutliers = 6;
// In a dual of at most this many rows, the roundings are too few to average out of the objective.
constexpr Index kFewRows = 1000;
constexpr double kObjectiveError = 1e-5;
// A hard margin narrower than this part of the data's extent counts as none.
constexpr double kNarrowestMargin = 1e-5;
constexpr double kNarrowestExtendedMargin = 1e-11;
// Betas keep their tails if dropping them could cost this part of the tolerance.
constexpr double kTailError = 0.01;
// More would be fresh memory, which costs as much to touch as the rows do to compute.
constexpr double kMostHostCacheBytes = 1 << 30;
// A dual that takes more steps than these two allow is ill-conditioned, and gets Newton steps.
constexpr Index kSlowSteps = 2000;
constexpr Index kSlowStepsPerRow = 20;

struct Rounding {
  double likely;  // If the errors of the kernel values are independent.
  double worst;   // If they all pull one way.
};

enum class Verdict { go_on, solved, cut_short, needs_digits };

// Of a linear or polynomial kernel's feature space, or `most` if that is less.
double count_dimensions(const Frame& frame, double most) {
  const auto columns = static_cast<double>(frame.columns);
  if (frame.kernel.type == KernelType::linear) return std::min(columns, most);
  const double variables = frame.kernel.coef0 == 0 ? columns - 1 : columns;
  double count = 1;
  for (int i = 1; i <= frame.kernel.degree && count < most; ++i) count *= (variables + i) / i;
  return std::min(count, most);
}

// The active-set method takes a few steps a row, and each costs the square of the free rows, which
// are no more than the dimensions. It takes over from a slow dual that has cost as much already, or
// far sooner if the gap has hardly fallen from the 2 that it starts at.
bool active_set_pays(const Frame& frame, const Problem& problem) {
  // Its cost in steps of pairs, as measured: 100 a row, and one more for each 40 of that square.
  constexpr double kFixedSteps = 100;
  constexpr double kCellsInStep = 40;
  const auto rows = static_cast<double>(problem.size());
  const double free = count_dimensions(frame, std::min<double>(rows, kMostExtendedFree));
  const double steps_per_row = static_cast<double>(problem.standing.iterations) / rows;
  const double varying = free * free / kCellsInStep;
  return steps_per_row >
         (problem.standing.gap > 1 ? std::min(kFixedSteps, varying) : kFixedSteps + varying);
}

class Solver {
 public:
  Solver(Run& run, const Frame& frame, SamplesView rows, const SvmOptions& options,
         const Duals& duals)
      : run_(run), frame_(frame), rows_(rows), options_(options), duals_(duals) {}

  StopReason solve() {
    std::vector<Row> pending = count_rows(std::ssize(duals_.sizes));
    std::ranges::stable_sort(pending, std::greater(), [&](Row i) { return duals_.sizes[i]; });
    if (encode_narrow()) pending = solve_all(pending);
    if (!pending.empty()) {
      encode(frame_, Encoding::doubles);
      pending = solve_all(pending);
    }
    extended_ = true;
    if (!pending.empty()) solve_all(pending);
    return stopped_;
  }

 private:
  bool encode(const Frame& frame, Encoding encoding) {
    if (!points_.assign(run_.context(), frame, encoding, rows_, count_rows(rows_.rows())))
      return false;
    is_draft_ = frame.rounds_to_grid;
    rounding_roots_.clear();
    for (const double norm : points_.squared_norms) {
      rounding_roots_.push_back(std::sqrt(
          frame.rounding(is_draft_ ? Encoding::floats : encoding, run_.placement().backend, norm)));
    }
    return true;
  }

  bool encode_narrow() {
    const Backend backend = run_.placement().backend;
    const Encoding cheapest = frame_.cheapest(run_.context(), backend);
    if (cheapest == Encoding::doubles || options_.c == kHardMargin ||
        options_.tolerance < kFinestFloatTolerance) {
      return false;
    }
    if (cheapest != Encoding::bytes || !encode(frame_, cheapest)) {
      const std::optional<Frame> draft =
          backend == Backend::cpu && std::ranges::max(duals_.sizes) >= kLeastDraftRows
              ? frame_.draft(run_.context())
              : std::nullopt;
      if (!draft || !encode(*draft, Encoding::bytes)) encode(frame_, Encoding::floats);
    }
    return std::pow(std::ranges::max(rounding_roots_), 2) <
           (frame_.kernel.type == KernelType::rbf ? kCoarsestFloatRbf : kInfinity);
  }

  // Returns the duals that need more digits.
  std::vector<Row> solve_all(std::span<const Row> pending) {
    unsolved_.clear();
    if (run_.placement().backend == Backend::cuda && !extended_) {
      solve_on_device(pending);
    } else {
      solve_on_host(pending);
    }
    std::ranges::sort(unsolved_);
    return unsolved_;
  }

  double value_bytes() const { return points_.encoding == Encoding::doubles ? 8 : 4; }

  // Batches are as large as lets their kernel matrices stay whole on the device.
  void solve_on_device(std::span<const Row> pending) {
    constexpr std::size_t kMostInBatch = 1024;
    const double cell_bytes = points_.encoding == Encoding::doubles ? 8 : 10;  // With the halves.
    const double row_bytes = frame_.row_cells * (frame_.layout == Layout::sparse ? 12 : cell_bytes);
    const double room =
        0.5 *
        std::max(run_.context().memory_budget(Memory::device) - points_.count * row_bytes, 0.0);
    const auto steps = make_cuda_trainer(run_, points_, room);
    while (!pending.empty()) {
      std::size_t count = 0;
      for (double bytes = 0; count < std::min(pending.size(), kMostInBatch); ++count) {
        const auto size = static_cast<double>(duals_.sizes[pending[count]] + kDeviceBlockRows);
        bytes += size * size * value_bytes() + kDeviceBlockRows * row_bytes;
        if (count > 0 && bytes > room) break;
      }
      solve_batch(run_, *steps, pending.first(count));
      pending = pending.subspan(count);
    }
  }

  // Many duals take a thread each, and few share all the threads in turn. The size of the cache
  // steers the solver, so it must not depend on which.
  void solve_on_host(std::span<const Row> pending) {
    const Context& context = run_.context();
    const Index count = std::ssize(pending);
    const auto rows = static_cast<double>(duals_.sizes[pending.front()]);
    // A draft may come to hold its rows as floats too, plain and packed.
    const Index copies = is_draft_ ? 9 : 1;
    const double own_bytes =
        rows *
        (100 + (frame_.layout == Layout::dense ? copies * points_.words : 0) * value_bytes());
    context.require_memory(Memory::host, own_bytes + points_.cells.size(), "training the SVM");
    const double room = context.memory_budget(Memory::host) - 1.0 * points_.cells.size();
    const double cache =
        std::clamp((room - own_bytes) / (count == 1 ? 1 : 4), 0.0, kMostHostCacheBytes);
    const double entry_bytes = extended_ ? kExtendedEntryBytes : value_bytes();
    const double fitting = room / (own_bytes + std::min(cache, rows * rows * entry_bytes));
    const int threads = context.threads();
    const auto make_trainer = [&] {
      if (is_draft_) return make_draft_trainer(frame_, rows_, points_, cache);
      return extended_ ? make_extended_trainer(points_, cache) : make_cpu_trainer(points_, cache);
    };
    if (threads == 1 || fitting < threads || (count < 2 * threads && rows > 2048)) {
      const auto steps = make_trainer();
      for (Index i = 0; i < count; ++i) solve_batch(run_, *steps, pending.subspan(i, 1));
      return;
    }
    const Context alone({.backend = Backend::cpu,
                         .threads = 1,
                         .simd = context.simd(),
                         .memory_budget = context.memory_budget(Memory::host)});
    std::atomic<Index> taken = 0;
    parallel_tasks(context, std::min<Index>(threads, count), [&](Index) {
      Run own(alone);
      const auto steps = make_trainer();
      try {
        for (Index i = taken++; i < count; i = taken++)
          solve_batch(own, *steps, pending.subspan(i, 1));
      } catch (...) {
        taken = count;
        throw;
      }
    });
  }

  // Until every problem has a verdict, or the run is interrupted.
  std::optional<StopReason> iterate(Run& run, TrainSteps& steps, std::span<const Row> batch,
                                    std::span<Problem> problems, std::span<Verdict> verdicts) {
    std::vector<Index> last_newton(batch.size());
    std::optional<StopReason> interruption = run_.interrupted();
    steps.start(run, problems, options_.tolerance);
    while (!interruption && std::ranges::count(verdicts, Verdict::go_on) > 0) {
      steps.advance(run);
      interruption = run_.interrupted();
      double gap = 0;
      bool changed = false;
      for (std::size_t i = 0; i < batch.size(); ++i) {
        if (verdicts[i] != Verdict::go_on) continue;
        Standing& standing = problems[i].standing;
        const bool is_slow = !extended_ && standing.iterations - last_newton[i] >
                                               kSlowSteps + kSlowStepsPerRow * problems[i].size();
        if (interruption || is_slow || standing.gap < options_.tolerance || standing.stalled ||
            standing.iterations >= options_.max_iterations) {
          steps.settle(run);
        }
        verdicts[i] = judge(problems[i], batch[i], is_slow && !interruption);
        standing.retired = verdicts[i] != Verdict::go_on;
        gap = std::max(gap, standing.gap);
        if (!is_slow || standing.retired || interruption) continue;
        take_newton_steps(run.context(), frame_, rows_, problems[i]);
        last_newton[i] = standing.iterations;
        changed = true;
      }
      if (changed) steps.reload(run);
      if (std::this_thread::get_id() == caller_) {
        run_.progress({"class pairs", finished_, std::ssize(duals_.sizes), gap});
      }
    }
    return interruption;
  }

  void solve_batch(Run& run, TrainSteps& steps, std::span<const Row> batch) {
    std::vector<Problem> problems;
    for (const Row dual : batch) problems.push_back(duals_.make(dual));
    std::vector<Verdict> verdicts(batch.size(), Verdict::go_on);
    const std::optional<StopReason> interruption = iterate(run, steps, batch, problems, verdicts);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (verdicts[i] == Verdict::solved && !is_accurate(run.context(), problems[i])) {
        verdicts[i] = Verdict::needs_digits;
      }
      if (extended_ && bound_rounding(problems[i]).worst < kTailError * options_.tolerance) {
        problems[i].beta_tails.clear();
      }
      if (verdicts[i] != Verdict::needs_digits) {
        duals_.accept(batch[i], problems[i], points_.encoding);
        ++finished_;
      }
      const std::scoped_lock lock(mutex_);
      if (verdicts[i] == Verdict::needs_digits) unsolved_.push_back(batch[i]);
      if (verdicts[i] == Verdict::go_on) stopped_ = *interruption;
      if (verdicts[i] == Verdict::cut_short && stopped_ == StopReason::converged) {
        stopped_ = StopReason::iteration_limit;
      }
    }
  }

  // Of the worst residual. A kernel value's rounding is the geometric mean of its two rows'.
  Rounding bound_rounding(const Problem& problem) const {
    double worst = 0;
    double squares = 0;
    double sum = 0;
    for (Index i = 0; i < problem.size(); ++i) {
      const double root = rounding_roots_[problem.rows[i]];
      const double term = std::abs(problem.beta[i]) * root;
      worst = std::max(worst, root);
      squares += term * term;
      sum += term;
    }
    return {worst * std::sqrt(squares), worst * sum};
  }

  // Whether extended precision is still to come. Its method needs a semidefinite kernel.
  bool may_extend() const {
    const Kernel& kernel = frame_.kernel;
    return !extended_ && is_extensible(kernel.type) &&
           (kernel.type == KernelType::linear || kernel.coef0 >= 0);
  }

  Verdict judge(const Problem& problem, Index dual, bool is_slow) const {
    const Standing& standing = problem.standing;
    const Summary summary = summarize(problem);
    const bool narrow = points_.encoding != Encoding::doubles;
    const bool solved = standing.settled && standing.gap < options_.tolerance;
    if (options_.c == kHardMargin && !solved && summary.alpha_sum > 0) {
      // The betas weigh a point in each class's convex hull, and these are this far apart.
      const double distance = 2 * std::sqrt(std::max(summary.squared_w, 0.0)) / summary.alpha_sum;
      const double narrowest = extended_ ? kNarrowestExtendedMargin : kNarrowestMargin;
      if (distance <= narrowest * std::sqrt(standing.widest) || standing.widest <= 0) {
        if (may_extend()) return Verdict::needs_digits;
        throw NoAnswer(message(
            "no hard margin separates ", duals_.name(dual), ": they overlap, or come within ",
            narrowest, " of the data's extent; standardize the features, or give a finite C"));
      }
    }
    // Repeated rows round alike. Doubles are held to that worst case where more digits are at hand.
    const Rounding rounding = bound_rounding(problem);
    const double error = (!narrow && may_extend() ? rounding.worst : rounding.likely) /
                             (extended_ ? kExtendedGain : 1) +
                         (8 + std::abs(problem.level)) * kUnitRoundoff;
    // The betas may yet shrink, so the bound is held to the tolerance only near the end.
    const bool is_final =
        !narrow && (solved || standing.gap < 10 * error || (is_slow && may_extend()));
    const double allowed = options_.tolerance * (is_final ? 1 : kHopelessRounding);
    // Steps only lower the objective from 0, unless huge betas have come and gone with its digits.
    const bool is_lost = !std::isfinite(summary.objective) ||
                         (standing.settled && summary.objective > summary.alpha_sum);
    if (!(error <= allowed) || is_lost || (standing.stalled && !solved)) {
      if (narrow || may_extend()) return Verdict::needs_digits;
      refuse(dual, error);
    }
    if (solved) return Verdict::solved;
    if (standing.iterations >= options_.max_iterations) return Verdict::cut_short;
    return is_slow && may_extend() && active_set_pays(frame_, problem) ? Verdict::needs_digits
                                                                       : Verdict::go_on;
  }

  [[noreturn]] void refuse(Index dual, double error) const {
    if (options_.c == kHardMargin && frame_.kernel.type == KernelType::sigmoid) {
      throw NoAnswer(
          message("the dual for ", duals_.name(dual),
                  " is unbounded, as a sigmoid kernel can be with a hard margin; give a finite C"));
    }
    if (options_.c == kHardMargin) {
      throw NoAnswer(message("no hard margin for ", duals_.name(dual),
                             " is wide enough for rounding to meet the tolerance ",
                             options_.tolerance, "; standardize the features, or give a finite C"));
    }
    throw NoAnswer(message("the tolerance ", options_.tolerance, " is out of reach for ",
                           duals_.name(dual), ", as rounding at ", extended_ ? 32 : 16,
                           " digits is about ", error,
                           "; standardize the features, lower C or raise the tolerance"));
  }

  // If the errors of all kernel values, pulling one way, could matter, this measures them: it
  // recomputes some residuals in double, among them those of the rows that round worst.
  bool is_accurate(const Context& context, const Problem& problem) const {
    const double allowed = kAuditedError * options_.tolerance;
    if (points_.encoding == Encoding::doubles) return true;
    const Rounding rounding = bound_rounding(problem);
    if (problem.size() <= kFewRows) {
      double squares = 0;
      for (Index i = 0; i < problem.size(); ++i) squares += problem.beta[i] * problem.beta[i];
      const double error = rounding.likely * std::sqrt(squares) / 2;
      if (error > kObjectiveError * std::abs(summarize(problem).objective)) return false;
    }
    if (rounding.worst < allowed) return true;
    const std::vector<Row> all =
        problem.worked.empty() ? count_rows(problem.size()) : problem.worked;
    std::vector<Row> members = all;
    if (std::ssize(all) > kAuditedRows) {
      std::ranges::partial_sort(members, members.begin() + kAuditedOutliers, std::greater(),
                                [&](Row i) { return points_.squared_norms[problem.rows[i]]; });
      for (Index i = kAuditedOutliers; i < kAuditedRows; ++i) {
        members[i] = all[(i - kAuditedOutliers) * all.size() / (kAuditedRows - kAuditedOutliers)];
      }
      members.resize(kAuditedRows);
    }
    std::vector<double> errors(members.size());
    std::ranges::transform(members, errors.begin(),
                           [&](Row i) { return problem.label(i) - problem.residual[i]; });
    std::vector<Row> supports = count_rows(problem.size());
    std::erase_if(supports, [&](Row i) { return problem.beta[i] == 0; });
    ExactRows(context, frame_, rows_, problem, members)
        .visit(supports, [&](Index s, Index t, double value) {
          errors[s] -= problem.beta[supports[t]] * value;
        });
    return std::ranges::all_of(errors, [&](double error) { return std::abs(error) < allowed; });
  }

  Run& run_;
  const Frame& frame_;
  SamplesView rows_;
  const SvmOptions& options_;
  const Duals& duals_;
  Points points_;
  std::vector<double> rounding_roots_;  // For each row.
  bool is_draft_ = false;
  bool extended_ = false;
  std::thread::id caller_ = std::this_thread::get_id();
  std::atomic<Index> finished_ = 0;

  std::mutex mutex_;
  std::vector<Row> unsolved_;
  StopReason stopped_ = StopReason::converged;
};

}  // namespace

Summary summarize(const Problem& problem) {
  Summary summary;
  const auto [highest, lowest] = problem.extremes();
  double free_sum = 0;
  double free_rows = 0;
  for (Index i = 0; i < problem.size(); ++i) {
    const double beta = problem.beta[i];
    const double residual = problem.residual[i];
    const bool is_free = beta < problem.upper[i] && beta > problem.lower[i];
    free_sum += is_free ? residual : 0;
    free_rows += is_free;
    summary.squared_w += std::abs(beta) - beta * residual;
    summary.alpha_sum += std::abs(beta);
  }
  summary.gap = std::max(highest - lowest, 0.0);
  summary.bias = free_rows > 0 ? free_sum / free_rows : (highest + lowest) / 2;
  summary.objective = summary.squared_w / 2 - summary.alpha_sum;
  return summary;
}

StopReason solve_duals(Run& run, const Frame& frame, SamplesView rows, const SvmOptions& options,
                       const Duals& duals) {
  return Solver(run, frame, rows, options, duals).solve();
}

}  // namespace reckon::svm
