// The last resort for a linear or polynomial dual: betas, residuals and kernel values of 32 digits,
// on the host. Each round solves a block of the free rows and the worst violators by an active-set
// method, whose pace does not depend on how the features are scaled.
#include <algorithm>
#include <cmath>

#include "host/learn/svm.hpp"
#include "host/learn/svm_active_set.hpp"
#include "kernels/svm/extended_rows.hpp"
#include "kernels/svm/smo.hpp"

namespace reckon::svm {
namespace {

// The worst violators are much alike, and few of them move before the rest are content. A sample of
// the others balances them, so that many can reach a bound in one round.
constexpr Index kWorstEachSide = 24;
constexpr Index kSmallestBlock = 192;  // Under 1 MB.
constexpr double kRidge = 0x1p-96;

class ExtendedTrainer final : public TrainSteps {
 public:
  ExtendedTrainer(const Points& points, double block_bytes)
      : points_(points),
        room_(std::max(kSmallestBlock,
                       static_cast<Index>(std::sqrt(block_bytes / kExtendedEntryBytes))) -
              2 * kWorstEachSide) {}

  void start(Run& run, std::span<Problem> problems, double tolerance) override {
    problem_ = &problems.front();
    tolerance_ = tolerance;
    problem_->beta_tails.resize(problem_->size());
    residuals_.resize(problem_->size());
    std::ranges::transform(problem_->residual, residuals_.begin(), extend);
    all_rows_.set_targets(run.context(), points_, problem_->rows);
    publish();
  }

  void advance(Run& run) override {
    Problem& problem = *problem_;
    if (problem.standing.gap < tolerance_) return;
    const std::vector<Row> members = choose_block();
    std::vector<Row> rows;
    ActiveBlock block = {
        .members = members,
        .kernel_row = [&](Index i, auto& row) { block_rows_.values(points_, rows[i], row); },
        .ridge = kRidge};
    for (const Row member : members) {
      rows.push_back(problem.rows[member]);
      block.beta.push_back(beta_of(member));
      block.residual.push_back(residuals_[member]);
      block.largest_diagonal = std::max(block.largest_diagonal, diagonal(rows.back()));
    }
    block_rows_.set_targets(run.context(), points_, rows);
    problem.standing.iterations += solve_active_set(run.context(), problem, block,
                                                    block_target(problem.standing.gap, tolerance_));
    problem.standing.widest = std::max(problem.standing.widest, block.largest_diagonal);

    std::vector<Row> moved;
    std::vector<Extended> weights;
    for (std::size_t i = 0; i < members.size(); ++i) {
      const Extended weight = beta_of(members[i]) - block.beta[i];
      if (weight.high == 0) continue;
      moved.push_back(rows[i]);
      weights.push_back(weight);
      problem.beta[members[i]] = block.beta[i].high;
      problem.beta_tails[members[i]] = block.beta[i].low;
    }
    all_rows_.add(run.context(), points_, moved, weights, residuals_);
    problem.standing.stalled = moved.empty();
    publish();
  }

  void settle(Run&) override {}
  void reload(Run& run) override { start(run, {problem_, 1}, tolerance_); }

 private:
  Extended beta_of(Row i) const { return {problem_->beta[i], problem_->beta_tails[i]}; }

  // No kernel value of the row with a shorter one is larger.
  double diagonal(Row row) const {
    Formula formula = points_.formula;
    formula.shift = std::abs(formula.shift);
    return kernel_value(formula, points_.squared_norms[row], 0.0);
  }

  // Doubles keep the residuals' differences only if a large bias is taken out first.
  void publish() {
    Problem& problem = *problem_;
    problem.level = residuals_[0].high;
    for (Index i = 0; i < problem.size(); ++i) {
      problem.residual[i] = (residuals_[i].high - problem.level) + residuals_[i].low;
    }
    const Summary summary = summarize(problem);
    problem.standing.gap = summary.gap;
    bias_ = summary.bias;
  }

  // A round reads every row, and a step the block.
  Index sample_size() const { return std::clamp<Index>(problem_->size() / 128, 64, 1024); }

  std::vector<Row> choose_block() {
    const Problem& problem = *problem_;
    for (auto& kind : kinds_) kind.clear();
    for (Row i = 0; i < problem.size(); ++i) {
      const double excess = problem.residual[i] - bias_;
      const bool on_bound = problem.beta_tails[i] == 0;
      if (on_bound && problem.beta[i] == problem.lower[i]) {
        kinds_[1].emplace_back(-excess, i);
      } else if (on_bound && problem.beta[i] == problem.upper[i]) {
        kinds_[2].emplace_back(excess, i);
      } else {
        kinds_[0].emplace_back(-std::abs(excess), i);
      }
    }
    const Index free = std::min({std::ssize(kinds_[0]), kMostExtendedFree, room_});
    const Index most_sampled = std::min(sample_size(), (room_ - free) / 2);
    std::vector<Row> members;
    std::vector<Row> violators;
    for (auto& kind : kinds_) {
      const bool is_free = &kind == kinds_;
      for (const auto& [score, row] : kind) {
        if (!is_free && score < 0) violators.push_back(row);
      }
      const Index sampled = std::min(most_sampled, std::ssize(violators));
      for (Index i = 0; i < sampled; ++i)
        members.push_back(violators[i * violators.size() / sampled]);
      violators.clear();
      const auto end = kind.begin() + std::min(is_free ? free : kWorstEachSide, std::ssize(kind));
      std::partial_sort(kind.begin(), end, kind.end());
      for (auto at = kind.begin(); at != end; ++at) members.push_back(at->second);
    }
    std::ranges::sort(members);
    members.erase(std::ranges::unique(members).begin(), members.end());
    return members;
  }

  const Points& points_;
  Index room_;  // In a block, for free rows and samples.
  Problem* problem_ = nullptr;
  double tolerance_ = 0;
  double bias_ = 0;
  std::vector<Extended> residuals_;
  ExtendedRows all_rows_;
  ExtendedRows block_rows_;
  // The free rows, and those on each bound. The worst have the lowest scores.
  std::vector<std::pair<double, Row>> kinds_[3];
};

}  // namespace

std::unique_ptr<TrainSteps> make_extended_trainer(const Points& points, double block_bytes) {
  return std::make_unique<ExtendedTrainer>(points, block_bytes);
}

}  // namespace reckon::svm
