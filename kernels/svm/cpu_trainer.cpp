// Block SMO on the CPU. Each round picks the worst violators beside half of the last block, solves
// the dual on that block, and updates the residuals with kernel rows for the betas that moved.
// Rows that sit firmly on a bound are set aside, and caught up in one pass at the end.
// Each residual is summed by one thread in a fixed order, so the thread count changes no bit.
#include <utility>

#include "kernels/svm/cpu_update.hpp"
#include "kernels/svm/steps.hpp"

namespace reckon::svm {
namespace {

constexpr int kRoundsInStep = 8;
// Setting rows aside repacks the others, so it waits until it can drop this part of them.
constexpr double kLeastShrink = 0.25;
constexpr Index kLeastRowsToShrink = 1024;

template <class T>
class CpuTrainer final : public TrainSteps {
 public:
  CpuTrainer(const Points& points, double cache_bytes)
      : points_(points), updater_(points, cache_bytes) {}

  void start(Run& run, std::span<Problem> problems, double tolerance) override {
    problem_ = &problems.front();
    tolerance_ = tolerance;
    lanes_ = lane_kernels<T>(run.context().simd());
    block_rows_ = choose_block_rows();
    const Index cells = block_rows_ * (block_rows_ + 4);
    block_cells_.ensure(run.context(), Memory::host, cells);
    set_aside_.clear();
    may_shrink_ = true;
    const bool has_residuals = !problem_->residual.empty();
    problem_->residual.resize(problem_->size());
    activate(run.context(), count_rows(problem_->size()));
    if (!has_residuals) compute_residuals(run.context());
  }

  void advance(Run& run) override {
    Standing& standing = problem_->standing;
    for (int round = 0; round < kRoundsInStep; ++round) {
      find_violators(run.context());
      if (standing.gap < tolerance_ || standing.stalled) break;
      if (round == 0 && shrink(run.context())) find_violators(run.context());
      choose_block();
      solve_block(run.context());
      foresee_moves(updater_.spare_rows(moves_));
      updater_.apply(run.context(), moves_, residuals_.data());
    }
    publish_residuals();
  }

  void settle(Run& run) override {
    if (set_aside_.empty()) return;
    Problem& problem = *problem_;
    for (const SetAside& group : set_aside_) {
      moves_.clear();
      for (const auto& [member, beta] : group.betas) {
        const double change = problem.beta[member] - beta;
        if (change != 0) moves_.push_back({problem.rows[member], -1, change, false});
      }
      load(run.context(), group.members);
      updater_.apply(run.context(), moves_, residuals_.data());
      publish_residuals();
    }
    set_aside_.clear();
    activate(run.context(), count_rows(problem.size()));
    find_violators(run.context());
    // The other rows may end a stall. If they do not, it must come back as a settled one.
    if (std::exchange(problem.standing.stalled, false)) may_shrink_ = false;
  }

  void reload(Run&) override {
    may_shrink_ = true;
    for (Row i = 0; i < std::ssize(members_); ++i) {
      residuals_[i] = problem_->residual[members_[i]];
      set_bars(i);
    }
  }

 private:
  // Rows that were dropped together, and the betas that the others had then.
  struct SetAside {
    std::vector<Row> members;
    std::vector<std::pair<Row, double>> betas;
  };

  // A block's own matrix and steps grow with its square, and must stay small beside the update.
  Index choose_block_rows() const {
    const Index rows = problem_->size();
    if (rows <= 256) return round_up(rows, kWidestPanel);
    return rows < 4096 ? 128 : 256;
  }

  void load(const Context& context, std::vector<Row> members) {
    members_ = std::move(members);
    rows_.resize(members_.size());
    residuals_.assign(round_up(std::ssize(members_), kWidestPanel), 0);
    for (std::size_t i = 0; i < members_.size(); ++i) {
      rows_[i] = problem_->rows[members_[i]];
      residuals_[i] = problem_->residual[members_[i]];
    }
    updater_.set_targets(context, rows_);
  }

  void activate(const Context& context, std::vector<Row> members) {
    load(context, std::move(members));
    rise_bars_.assign(residuals_.size(), kFloatInfinity);
    fall_bars_.assign(residuals_.size(), kFloatInfinity);
    for (Row i = 0; i < std::ssize(members_); ++i) set_bars(i);
    in_block_.assign(members_.size(), false);
    block_.clear();
    problem_->standing.settled = set_aside_.empty();
  }

  void compute_residuals(const Context& context) {
    moves_.clear();
    for (Row i = 0; i < problem_->size(); ++i) {
      residuals_[i] = problem_->label(i);
      if (problem_->beta[i] != 0) moves_.push_back({rows_[i], i, problem_->beta[i], is_free(i)});
    }
    updater_.apply(context, moves_, residuals_.data());
    publish_residuals();
    find_violators(context);
  }

  void publish_residuals() {
    for (std::size_t i = 0; i < members_.size(); ++i)
      problem_->residual[members_[i]] = residuals_[i];
  }

  void set_bars(Row position) {
    const Row member = members_[position];
    const double beta = problem_->beta[member];
    rise_bars_[position] = beta < problem_->upper[member] ? 0 : kFloatInfinity;
    fall_bars_[position] = beta > problem_->lower[member] ? 0 : kFloatInfinity;
  }

  bool is_free(Row position) const {
    return rise_bars_[position] == 0 && fall_bars_[position] == 0;
  }

  void find_violators(const Context& context) {
    const Index padded = std::ssize(residuals_);
    const int wanted = static_cast<int>(block_rows_ / 4);
    parallel_for(context, 2, padded < 8192 ? 2 : 1, [&](const Chunk& chunk) {
      for (Index side = chunk.begin; side < chunk.end; ++side) {
        lanes_.find_best(residuals_.data(), (side == 0 ? rise_bars_ : fall_bars_).data(),
                         side == 0 ? 1 : -1, padded, wanted, violators_[side]);
      }
    });
    problem_->standing.gap = violators_[0].empty() || violators_[1].empty()
                                 ? 0
                                 : violators_[0][0].score + violators_[1][0].score;
  }

  // Drops the rows that can pair with no other.
  bool shrink(const Context& context) {
    if (!may_shrink_ || updater_.caches_all() || std::ssize(members_) < kLeastRowsToShrink)
      return false;
    const double highest = violators_[0][0].score;
    const double lowest = -violators_[1][0].score;
    const auto stays = [&](std::size_t i) {
      return std::max(residuals_[i] - rise_bars_[i] - lowest,
                      highest - residuals_[i] - fall_bars_[i]) >= 0;
    };
    double staying = 0;
    for (std::size_t i = 0; i < members_.size(); ++i) staying += stays(i);
    if (staying > (1 - kLeastShrink) * members_.size()) return false;

    publish_residuals();
    SetAside& group = set_aside_.emplace_back();
    std::vector<Row> kept;
    for (std::size_t i = 0; i < members_.size(); ++i) {
      (stays(i) ? kept : group.members).push_back(members_[i]);
    }
    for (const Row member : kept) group.betas.emplace_back(member, problem_->beta[member]);
    activate(context, std::move(kept));
    return true;
  }

  // The block lists its newest rows first. Of the old ones, free rows are the likeliest to move.
  void choose_block() {
    if (std::ssize(members_) <= block_rows_) {
      block_ = count_rows(std::ssize(members_));
      return;
    }
    std::swap(block_, last_block_);
    block_.clear();
    const auto add = [&](Row position) {
      if (in_block_[position] || std::ssize(block_) == block_rows_) return;
      in_block_[position] = true;
      block_.push_back(position);
    };
    for (const auto& side : violators_) {
      for (const Candidate& candidate : side) add(candidate.position);
    }
    for (const Row position : last_block_) {
      if (is_free(position)) add(position);
    }
    for (const Row position : last_block_) add(position);
    for (const Row position : block_) in_block_[position] = false;
  }

  void solve_block(const Context& context) {
    Problem& problem = *problem_;
    const int size = static_cast<int>(block_.size());
    const int padded = static_cast<int>(round_up(size, lanes_.width));
    T* kernel = block_cells_.data();
    T* vectors = kernel + block_rows_ * block_rows_;
    bounds_.resize(3 * size);
    const Block<T> block = {size,
                            padded,
                            kernel,
                            vectors,
                            vectors + padded,
                            vectors + 2 * padded,
                            vectors + 3 * padded,
                            &bounds_[0],
                            &bounds_[size],
                            &bounds_[2 * size]};
    // Only differences of residuals matter, and small numbers keep them best.
    const double middle = middle_residual();
    std::fill_n(block.residual, padded, 0);
    block_points_.resize(size);
    kernel_rows_.resize(size);
    for (int i = 0; i < size; ++i) {
      const Row member = members_[block_[i]];
      block_points_[i] = problem.rows[member];
      kernel_rows_[i] = kernel + i * padded;
      block.residual[i] = static_cast<T>(residuals_[block_[i]] - middle);
      bounds_[i] = problem.beta[member];
      bounds_[size + i] = problem.lower[member];
      bounds_[2 * size + i] = problem.upper[member];
    }
    block_strips_.set_targets(context, points_, block_points_);
    block_strips_.evaluate(context, points_, block_points_, kernel_rows_, [](const Strip<T>&) {});

    const BlockOutcome outcome = lanes_.solve_block(block, tolerance_);
    moves_.clear();
    for (int i = 0; i < size; ++i) {
      double& beta = problem.beta[members_[block_[i]]];
      if (block.beta[i] == beta) continue;
      const double change = block.beta[i] - beta;
      beta = block.beta[i];
      set_bars(block_[i]);
      moves_.push_back({block_points_[i], block_[i], change, is_free(block_[i])});
    }
    problem.standing.iterations += outcome.steps;
    problem.standing.widest = std::max(problem.standing.widest, outcome.widest);
    problem.standing.stalled = moves_.empty();
  }

  // Adds moves of 0 for the uncached rows that come nearest to violating, so that they get cached.
  void foresee_moves(Index count) {
    if (count == 0) return;
    const double middle = middle_residual();
    foreseen_.clear();
    for (const Move& move : moves_) in_block_[move.position] = true;
    for (Row i = 0; i < std::ssize(members_); ++i) {
      if (in_block_[i] || updater_.has_cached(i)) continue;
      const double excess = residuals_[i] - middle;
      foreseen_.push_back({std::max(excess - rise_bars_[i], -excess - fall_bars_[i]), i});
    }
    for (const Move& move : moves_) in_block_[move.position] = false;
    count = std::min(count, std::ssize(foreseen_));
    std::ranges::partial_sort(foreseen_, foreseen_.begin() + count, std::greater(),
                              &Candidate::score);
    for (const Candidate& row : std::span(foreseen_).first(count)) {
      moves_.push_back({rows_[row.position], row.position, 0, true});
    }
  }

  double middle_residual() const { return (violators_[0][0].score - violators_[1][0].score) / 2; }

  const Points& points_;
  Updater<T> updater_;
  LaneKernels<T> lanes_ = {};
  Problem* problem_ = nullptr;
  double tolerance_ = 0;
  std::vector<SetAside> set_aside_;
  bool may_shrink_ = true;

  // By position among the rows that are worked on.
  std::vector<Row> members_;  // Indices into the problem.
  std::vector<Row> rows_;
  std::vector<double> residuals_;
  std::vector<float> rise_bars_;
  std::vector<float> fall_bars_;
  std::vector<char> in_block_;

  std::vector<Candidate> violators_[2];  // Those that may rise, and those that may fall.
  Index block_rows_ = 0;
  std::vector<Row> block_;
  std::vector<Row> last_block_;
  std::vector<Row> block_points_;
  Strips<T> block_strips_;
  Buffer<T> block_cells_;
  std::vector<T*> kernel_rows_;
  std::vector<double> bounds_;  // The block's betas, lower bounds and upper bounds.
  std::vector<Move> moves_;
  std::vector<Candidate> foreseen_;
};

}  // namespace

std::unique_ptr<TrainSteps> make_cpu_trainer(const Points& points, double cache_bytes) {
  if (points.encoding == Encoding::doubles) {
    return std::make_unique<CpuTrainer<double>>(points, cache_bytes);
  }
  return std::make_unique<CpuTrainer<float>>(points, cache_bytes);
}

}  // namespace reckon::svm
