// Block SMO on the device, for a batch of duals at once. A step queues several rounds, each of
// which chooses blocks, fills in the kernel rows that the caches lack, solves the blocks and
// updates the residuals. No rows are set aside, so the problems are always settled.
#include "kernels/svm/cuda_rounds.cuh"

namespace reckon::svm {
namespace {

constexpr int kMostRoundsInStep = 32;
// Planning figures for about 10 ms each, not measured on a device.
constexpr Index kShortStepIterations = 5000;
constexpr double kShortStepProducts = 2e11;

// One array of each kind for the whole batch, with the duals end to end.
enum Numbers { lowers, uppers, betas, residuals };
enum Marks { chosen_in, slot_of, owners, mark_arrays };

template <class T>
class CudaTrainer final : public TrainSteps {
 public:
  CudaTrainer(Run& run, const Points& points, double cache_bytes)
      : cache_cells_(cache_bytes / sizeof(T)),
        row_cells_(points.layout == Layout::sparse ? 20.0 * points.offsets.back() / points.count
                                                   : points.words) {
    points_.assign(run, points);
  }

  void start(Run& run, std::span<Problem> problems, double tolerance) override {
    problems_ = problems;
    tolerance_ = tolerance;
    rounds_ = 1;
    upload_problems(run);

    const Context& context = run.context();
    const Index count = std::ssize(problems);
    marks_.ensure(context, Memory::device, mark_arrays * total_);
    cuda::fill_bytes(context, marks_.data(), mark_arrays * total_, 0xFF);
    RoundState fresh = {};
    std::fill_n(fresh.block, kBlockRows, kNone);
    upload(run, std::vector(count, fresh), states_);
    standings_.ensure(context, Memory::device, count);
    Index cells = 0;
    for (const Problem& problem : problems) cells += count_slots(problem) * problem.size();
    cache_.ensure(context, Memory::device, cells);
    block_values_.ensure(context, Memory::device, count * kBlockRows * kBlockRows);
    const Index searchers = count_stretches(largest_) * kBlockRows;
    violators_.ensure(context, Memory::device, count * searchers);

    std::vector<DeviceDual<T>> duals;
    std::vector<ValueJob<T>> jobs;
    T* cache = cache_.data();
    for (Index i = 0, first = 0; i < count; first += problems[i++].size()) {
      const auto size = static_cast<int>(problems[i].size());
      const auto slots = static_cast<int>(count_slots(problems[i]));
      const auto numbers = [&](Numbers kind) { return numbers_.data() + kind * total_ + first; };
      const auto marks = [&](Marks kind) { return marks_.data() + kind * total_ + first; };
      RoundState* state = states_.data() + i;
      duals.push_back({size, slots, rows_.data() + first, numbers(lowers), numbers(uppers),
                       numbers(betas), numbers(residuals), marks(chosen_in), marks(slot_of),
                       marks(owners), cache, block_values_.data() + i * kBlockRows * kBlockRows,
                       violators_.data() + i * searchers, state, standings_.data() + i});
      jobs.push_back(
          {rows_.data() + first, state->missing_rows, state->missing_slots, cache, size, size, 0});
      cache += Index{slots} * size;
    }
    upload(run, duals, duals_);
    upload(run, jobs, jobs_);
  }

  void advance(Run& run) override {
    const Context& context = run.context();
    const Index count = std::ssize(problems_);
    std::vector<Standing> standings;
    standings.reserve(count);
    for (const Problem& problem : problems_) standings.push_back(problem.standing);
    upload(run, standings, standings_);

    const auto blocks_each = static_cast<int>(divide_up(largest_, kBlockRows));
    const Index block_rows = std::min<Index>(largest_, kBlockRows);
    const int stretches = count_stretches(largest_);
    for (int round = 0; round < rounds_; ++round) {
      cuda::launch(context, find_violators<T>, {count * stretches, kBlockRows}, duals_.data(),
                   stretches, tolerance_);
      cuda::launch(context, choose_blocks<T>, {count, kBlockRows}, duals_.data(), jobs_.data(),
                   stretches, tolerance_);
      values_.launch(context, points_, points_, jobs_.data(), {count, largest_, block_rows});
      cuda::launch(context, gather_blocks<T>, {count * block_rows, kBlockRows}, duals_.data(),
                   static_cast<unsigned>(block_rows), tolerance_);
      cuda::launch(context, solve_blocks<T>, {count, kBlockRows}, duals_.data(), tolerance_);
      cuda::launch(context, update_residuals<T>, {count * blocks_each, kBlockRows}, duals_.data(),
                   blocks_each);
    }
    download<Standing>(run, standings_.data(), count, standings.data());
    plan_next_step(standings);

    download<double>(run, numbers_.data() + betas * total_, 2 * total_, staged_.data());
    for (Index i = 0, first = 0; i < count; first += problems_[i++].size()) {
      Problem& problem = problems_[i];
      problem.standing = standings[i];
      std::copy_n(&staged_[first], problem.size(), problem.beta.begin());
      std::copy_n(&staged_[total_ + first], problem.size(), problem.residual.begin());
    }
  }

  void settle(Run&) override {}
  void reload(Run& run) override { upload_problems(run); }

 private:
  // The caller makes batches whose matrices fit whole, unless one alone does not.
  Index count_slots(const Problem& problem) const {
    const double fitting = std::max<double>(cache_cells_ / problem.size(), kBlockRows);
    return static_cast<Index>(std::min<double>(problem.size(), fitting));
  }

  // Steps grow while they are short. They are sized by counting, as a clock would not repeat.
  void plan_next_step(std::span<const Standing> standings) {
    Index iterations = 0;
    for (std::size_t i = 0; i < standings.size(); ++i) {
      const Index taken = standings[i].iterations - problems_[i].standing.iterations;
      if (taken == 0 && !is_done(standings[i], tolerance_))
        throw BackendError("the SVM's kernels did no work");
      iterations = std::max(iterations, taken);
    }
    const double products = 1.0 * rounds_ * kBlockRows * total_ * row_cells_;
    const bool is_short = iterations < kShortStepIterations && products < kShortStepProducts;
    rounds_ = std::clamp(is_short ? 2 * rounds_ : rounds_ / 2, 1, kMostRoundsInStep);
  }

  void upload_problems(Run& run) {
    std::vector<Row> rows;
    largest_ = 0;
    for (const Problem& problem : problems_) {
      rows.insert(rows.end(), problem.rows.begin(), problem.rows.end());
      largest_ = std::max(largest_, problem.size());
    }
    total_ = std::ssize(rows);
    staged_.clear();
    for (const auto array :
         {&Problem::lower, &Problem::upper, &Problem::beta, &Problem::residual}) {
      for (const Problem& problem : problems_) {
        staged_.insert(staged_.end(), (problem.*array).begin(), (problem.*array).end());
      }
    }
    upload(run, rows, rows_);
    upload(run, staged_, numbers_);
  }

  double cache_cells_;
  double row_cells_;  // Dense ones, or as many as would take as long.
  DevicePoints points_;
  ValueKernels<T> values_;

  std::span<Problem> problems_;
  double tolerance_ = 0;
  Index total_ = 0;
  Index largest_ = 0;
  int rounds_ = 0;
  std::vector<double> staged_;

  Buffer<Row> rows_;
  Buffer<double> numbers_;
  Buffer<Row> marks_;
  Buffer<T> cache_;
  Buffer<T> block_values_;
  Buffer<Violators> violators_;
  Buffer<RoundState> states_;
  Buffer<Standing> standings_;
  Buffer<DeviceDual<T>> duals_;
  Buffer<ValueJob<T>> jobs_;
};

}  // namespace

std::unique_ptr<TrainSteps> make_cuda_trainer(Run& run, const Points& points, double cache_bytes) {
  if (points.encoding == Encoding::doubles)
    return std::make_unique<CudaTrainer<double>>(run, points, cache_bytes);
  return std::make_unique<CudaTrainer<float>>(run, points, cache_bytes);
}

}  // namespace reckon::svm
