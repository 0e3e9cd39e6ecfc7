// Wide RBF rows that lie on no grid. Rounded to bytes, they give a rough solution at a quarter of
// the cost. Floats finish it on the support vectors and the rows near them. Bytes then screen the
// other rows, and any that comes within twice their measured error of violating joins in.
#include <numbers>
#include <numeric>
#include <utility>

#include "kernels/svm/cpu_update.hpp"
#include "kernels/svm/steps.hpp"

namespace reckon::svm {
namespace {

constexpr double kDraftTolerance = 0.15;
// A row joins if its residual is this near to violating, as finishing will move it.
constexpr double kNear = 0.1;
// Byte values cost about as much to compute as fresh memory does to touch.
constexpr double kMostDraftCacheBytes = 1 << 27;
// Of the largest error that bytes make on the rows that are worked on, which include a sample.
constexpr double kErrorAllowance = 2;
constexpr Index kSampledRows = 256;
// With more support vectors, rows or screenings than these, floats take all the rows.
constexpr double kMostSupportPart = 0.3;
constexpr double kMostWorkedPart = 0.7;
constexpr int kMostScreenings = 4;

class DraftTrainer final : public TrainSteps {
 public:
  DraftTrainer(const Frame& frame, SamplesView rows, const Points& bytes, double cache_bytes)
      : frame_(frame), rows_(rows), bytes_(bytes), screen_(bytes, 0) {
    const double draft_bytes = std::min(cache_bytes / 4, kMostDraftCacheBytes);
    floats_.encoding = Encoding::floats;
    draft_ = make_cpu_trainer(bytes, draft_bytes);
    finish_ = make_cpu_trainer(floats_, cache_bytes - draft_bytes);
  }

  void start(Run& run, std::span<Problem> problems, double tolerance) override {
    problem_ = &problems.front();
    tolerance_ = tolerance;
    screenings_ = 0;
    problem_->worked.clear();
    if (problem_->size() < kLeastDraftRows) return work_on(run, count_rows(problem_->size()));
    part_ = *problem_;
    draft_->start(run, {&part_, 1}, kDraftTolerance);
  }

  void advance(Run& run) override {
    (is_drafting() ? draft_ : finish_)->advance(run);
    if (is_drafting()) {
      const Index supports = part_.size() - std::ranges::count(part_.beta, 0.0);
      const bool is_crowded = supports > kMostSupportPart * part_.size();
      if (is_crowded || part_.standing.gap < kDraftTolerance || part_.standing.stalled)
        end_draft(run, is_crowded);
    }
    publish();
  }

  void settle(Run& run) override {
    if (is_drafting()) end_draft(run, false);
    finish_->settle(run);
    publish();
    if (part_.size() < problem_->size()) {
      const double allowance = screen(run.context());
      if (std::ssize(find_members(allowance)) > part_.size()) {
        work_on(run, ++screenings_ < kMostScreenings ? find_members(allowance + kNear)
                                                     : count_rows(problem_->size()));
        publish();
      }
    }
    problem_->standing.settled = true;
  }

  void reload(Run& run) override {
    gather();
    finish_->reload(run);
  }

 private:
  bool is_drafting() const { return problem_->worked.empty(); }

  void end_draft(Run& run, bool takes_all) {
    Problem& problem = *problem_;
    if (!takes_all) draft_->settle(run);
    publish();
    if (takes_all) return work_on(run, count_rows(problem.size()));
    screened_beta_ = problem.beta;
    screened_ = problem.residual;
    screened_.resize(round_up(problem.size(), kWidestPanel));
    has_targets_ = false;
    work_on(run, find_members(kErrorAllowance * foresee_error() + kNear));
  }

  // Rounding moves a row by 0.29 steps in any direction, and a kernel value has a slope of at most
  // 0.86 sqrt(gamma). The largest error of many is about four deviations.
  double foresee_error() const {
    const std::vector<double>& beta = problem_->beta;
    const double squares = std::inner_product(beta.begin(), beta.end(), beta.begin(), 0.0);
    return std::sqrt(squares * bytes_.formula.scale / (2 * std::numbers::log2e));
  }

  // Those that are worked on already, the support vectors, a sample, and the rows that are within
  // `margin` of pairing with another.
  std::vector<Row> find_members(double margin) const {
    const Problem& problem = *problem_;
    const auto [highest, lowest] = part_.extremes();
    const double top = std::max(highest, lowest);
    const double bottom = std::min(highest, lowest);
    std::vector<char> is_worked(problem.size());
    for (const Row i : problem.worked) is_worked[i] = true;
    std::vector<Row> members = count_rows(problem.size());
    std::erase_if(members, [&](Row i) {
      const double slack =
          problem.label(i) > 0 ? bottom - problem.residual[i] : problem.residual[i] - top;
      return slack > margin && !is_worked[i] && problem.beta[i] == 0 &&
             i % (problem.size() / kSampledRows) != 0;
    });
    return members;
  }

  void work_on(Run& run, std::vector<Row> members) {
    Problem& problem = *problem_;
    if (std::ssize(members) > kMostWorkedPart * problem.size())
      members = count_rows(problem.size());
    problem.worked = std::move(members);
    std::vector<Row> picks;
    picks.reserve(problem.worked.size());
    for (const Row i : problem.worked) picks.push_back(problem.rows[i]);
    floats_.assign(run.context(), frame_, Encoding::floats, rows_, picks);
    part_.rows = count_rows(floats_.count);
    part_.standing = {.iterations = problem.standing.iterations};
    gather();
    part_.residual.clear();
    finish_->start(run, {&part_, 1}, tolerance_);
  }

  void gather() {
    for (const auto array :
         {&Problem::lower, &Problem::upper, &Problem::beta, &Problem::residual}) {
      (part_.*array).clear();
      for (const Row i : problem_->worked) (part_.*array).push_back((problem_->*array)[i]);
    }
  }

  void publish() {
    Problem& problem = *problem_;
    for (Index i = 0; i < part_.size(); ++i) {
      const Index place = is_drafting() ? i : problem.worked[i];
      problem.beta[place] = part_.beta[i];
      problem.residual[place] = part_.residual[i];
    }
    problem.standing = part_.standing;
    problem.standing.settled = false;
  }

  // Brings the residuals of the other rows up to date, and returns how far they may be off.
  double screen(const Context& context) {
    Problem& problem = *problem_;
    std::vector<Move> moves;
    for (const Row i : problem.worked) {
      const double change = problem.beta[i] - std::exchange(screened_beta_[i], problem.beta[i]);
      if (change != 0) moves.push_back({problem.rows[i], -1, change, false});
    }
    if (!std::exchange(has_targets_, true)) screen_.set_targets(context, problem.rows);
    screen_.apply(context, moves, screened_.data());
    std::copy_n(screened_.begin(), problem.size(), problem.residual.begin());
    double error = 0;
    for (Index i = 0; i < part_.size(); ++i) {
      error = std::max(error, std::abs(screened_[problem.worked[i]] - part_.residual[i]));
    }
    publish();
    return kErrorAllowance * error;
  }

  const Frame& frame_;
  SamplesView rows_;
  const Points& bytes_;
  Problem* problem_ = nullptr;
  double tolerance_ = 0;

  Points floats_;
  Problem part_;  // The draft, and then the rows of `floats_`.
  std::unique_ptr<TrainSteps> draft_;
  std::unique_ptr<TrainSteps> finish_;

  Updater<float> screen_;
  bool has_targets_ = false;
  std::vector<double> screened_;  // The residuals that bytes give for `screened_beta_`.
  std::vector<double> screened_beta_;
  int screenings_ = 0;
};

}  // namespace

std::unique_ptr<TrainSteps> make_draft_trainer(const Frame& frame, SamplesView rows,
                                               const Points& bytes, double cache_bytes) {
  return std::make_unique<DraftTrainer>(frame, rows, bytes, cache_bytes);
}

}  // namespace reckon::svm
