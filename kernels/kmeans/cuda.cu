// K-means on the GPU. Rows, labels, sums and centroids stay on the device from one pass to the
// next, and a pass sends back three numbers. Rows that do not fit stream through on every pass.
// A seeding step's floor is one read of the rows, and 3 n d double operations for each trial.
#include <cmath>

#include "kernels/kmeans/cuda_search.cuh"
#include "kernels/kmeans/cuda_sums.cuh"

namespace reckon::lloyd {
namespace {

// Two labels, a distance, the seeding's marks and partial gains, and a weight.
constexpr double kBytesPerPoint = 28;
// Of the memory budget. The last eighth is left for the centroids and their sums.
constexpr double kRowShare = 0.75;
constexpr double kScratchShare = 0.125;

template <int Width>
constexpr int kTrialTileRows = Width == 1 ? kThreads : 64;

// Which distances to take: to each point's own centroid, or to a new seed for its marked points.
struct Targets {
  const double* centroids;
  const std::int32_t* labels;  // Null: the first centroid.
  const std::uint16_t* marks;  // Null: every point.
  int trial;
};

template <int Width>
__global__ void __launch_bounds__(kThreads)
    measure_rows(DeviceRows rows, Targets targets, double* distances) {
  const Index row = cuda::global_thread() / Width;
  if (row >= rows.count) return;
  if (targets.marks != nullptr && (targets.marks[row] >> targets.trial & 1) == 0) return;
  const Index centroid = targets.labels != nullptr ? targets.labels[row] : 0;
  const double distance =
      squared_distance<Width>(rows, row, targets.centroids + centroid * rows.features);
  if (threadIdx.x % Width == 0) distances[row] = distance;
}

void measure(const Context& context, const DeviceRows& rows, const Targets& targets,
             double* distances) {
  const int width = rows.wants_warps() ? cuda::kWarpSize : 1;
  cuda::launch(context, width == 1 ? measure_rows<1> : measure_rows<cuda::kWarpSize>,
               {divide_up(rows.count * width, kThreads), kThreads}, rows, targets, distances);
}

// A block to a tile of points. A group of lanes tries every trial on a row while it is in cache.
template <int Width>
__global__ void __launch_bounds__(kThreads)
    try_trials(DeviceRows rows, const double* trials, int trial_count, const double* closest,
               const double* weights, std::uint16_t* marks, double* tile_gains) {
  constexpr int kTileRows = kTrialTileRows<Width>;
  __shared__ double saved[kMostTrials][kTileRows];
  const bool leads = threadIdx.x % Width == 0;
  for (int r = threadIdx.x / Width; r < kTileRows; r += kThreads / Width) {
    const Index row = Index{blockIdx.x} * kTileRows + r;
    unsigned nearer = 0;
    for (int t = 0; t < trial_count; ++t) {
      double gain = 0;
      if (row < rows.count) {
        const double distance = squared_distance<Width>(rows, row, trials + t * rows.features);
        gain = scalar::Max(closest[row] - distance, 0.0);
        nearer |= (gain > 0 ? 1U : 0U) << t;
        if (weights != nullptr) gain *= weights[row];
      }
      if (leads) saved[t][r] = gain;
    }
    if (leads && row < rows.count) marks[row] = static_cast<std::uint16_t>(nearer);
  }
  __syncthreads();
  for (int t = cuda::warp_id(); t < trial_count; t += kThreads / cuda::kWarpSize) {
    double gain = 0;
    for (int r = cuda::lane_id(); r < kTileRows; r += cuda::kWarpSize) gain += saved[t][r];
    gain = cuda::group_sum(gain);
    if (cuda::lane_id() == 0) tile_gains[Index{blockIdx.x} * kMostTrials + t] = gain;
  }
}

// Block b writes the sum of `terms(b, i)` over the i below `count`.
template <class Terms>
__global__ void __launch_bounds__(kThreads) sum_by_block(Terms terms, Index count, double* sums) {
  double sum = 0;
  for (Index i = threadIdx.x; i < count; i += kThreads) sum += terms(blockIdx.x, i);
  sum = cuda::block_reduce<kThreads>(sum, cuda::Plus{});
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

struct TileGain {
  const double* gains;
  __device__ double operator()(Index trial, Index tile) const {
    return gains[tile * kMostTrials + trial];
  }
};

struct RowMass {
  SeedMass mass;
  __device__ double operator()(Index block, Index i) const {
    const Index row = block * mass.block_rows + i;
    return row < mass.rows ? mass.of(row) : 0;
  }
};

struct DrawRow {
  SeedMass mass;
  double fractions[kMostTrials];
  Index* rows;
  __device__ void operator()(Index i) const { rows[i] = mass.draw(fractions[i]); }
};

struct SetLabel {
  const Index* rows;
  const std::int32_t* clusters;
  std::int32_t* labels;
  __device__ void operator()(Index i) const { labels[rows[i]] = clusters[i]; }
};

template <class T>
T* offset_or_null(T* data, Index offset) {
  return data != nullptr ? data + offset : nullptr;
}

double budget_of(const Run& run) {
  return static_cast<double>(run.context().memory_budget(Memory::device));
}

class CudaSteps final : public Steps {
 public:
  CudaSteps(Run& run, const Points& points, double budget)
      : count_(points.rows.rows()),
        features_(points.rows.columns()),
        search_(run, points.frame, kScratchShare * budget),
        sums_(load(run, points, kRowShare * budget - kBytesPerPoint * count_)),
        labels_(run.context(), Memory::device, count_),
        nearest_(run.context(), Memory::device, count_),
        distances_(run.context(), Memory::device, count_) {}

  void add_seed(Run& run, int /*number*/, const double* seed, int trial) override {
    const bool first_seed = trial == kFirstSeed;
    const double* target =
        first_seed ? upload(run, seed, features_, trials_) : trials_.data() + trial * features_;
    feed_.for_each_slab(run, [&](const DeviceRows& rows, Index first) {
      measure(run.context(), rows,
              {target, nullptr, first_seed ? nullptr : marks_.data() + first, trial},
              distances_.data() + first);
    });
  }

  void draw(Run& run, std::span<const double> fractions, std::span<Index> rows) override {
    const Context& context = run.context();
    // A draw walks the blocks and then one block's rows, which is shortest at the square root.
    const Index block_rows = round_up(static_cast<Index>(std::sqrt(count_)), kThreads);
    const Index blocks = divide_up(count_, block_rows);
    block_sums_.ensure(context, Memory::device, std::max<Index>(blocks, kMostTrials));
    rows_.ensure(context, Memory::device, kMostTrials);
    const SeedMass mass = {distances_.data(), weights_.data(), block_sums_.data(), count_,
                           block_rows};
    cuda::launch(context, sum_by_block<RowMass>, {blocks, kThreads}, RowMass{mass}, block_rows,
                 block_sums_.data());
    DrawRow draw_row = {mass, {}, rows_.data()};
    std::ranges::copy(fractions, draw_row.fractions);
    cuda::for_each(context, std::ssize(rows), draw_row);
    copy(context, rows_.view().slice(0, std::ssize(rows)), VectorView<Index>(rows));
  }

  void try_seeds(Run& run, MatrixView<const double> trials, std::span<double> gains) override {
    const Context& context = run.context();
    upload(run, trials.data, trials.rows * features_, trials_);
    marks_.ensure(context, Memory::device, count_);
    Index tiles = 0;
    feed_.for_each_slab(run, [&](const DeviceRows& rows, Index first) {
      const bool warps = rows.wants_warps();
      const int tile_rows = warps ? kTrialTileRows<cuda::kWarpSize> : kTrialTileRows<1>;
      tiles = divide_up(count_, tile_rows);
      tile_gains_.ensure(context, Memory::device, tiles * kMostTrials);
      cuda::launch(context, warps ? try_trials<cuda::kWarpSize> : try_trials<1>,
                   {divide_up(rows.count, tile_rows), kThreads}, rows, trials_.data(),
                   static_cast<int>(trials.rows), distances_.data() + first,
                   offset_or_null(weights_.data(), first), marks_.data() + first,
                   tile_gains_.data() + first / tile_rows * kMostTrials);
    });
    cuda::launch(context, sum_by_block<TileGain>, {trials.rows, kThreads},
                 TileGain{tile_gains_.data()}, tiles, block_sums_.data());
    copy(context, block_sums_.view().slice(0, trials.rows), VectorView<double>(gains));
  }

  Pass start(Run& run, MatrixView<const double> centroids) override {
    clusters_ = centroids.rows;
    upload(run, centroids.data, clusters_ * features_, centroids_);
    sums_.reset(run.context(), clusters_);
    cuda::fill_bytes(run.context(), labels_.data(), count_, 0xFF);
    return assign(run);
  }

  Pass iterate(Run& run) override {
    sums_.move_centroids(run.context(), centroids_.data());
    return assign(run);
  }

  void reassign(Run& run, std::span<const Index> rows,
                std::span<const std::int32_t> clusters) override {
    const Index count = std::ssize(rows);
    cuda::for_each(run.context(), count,
                   SetLabel{upload(run, rows.data(), count, rows_),
                            upload(run, clusters.data(), count, new_clusters_), nearest_.data()});
    feed_.for_each_slab(run, [&](const DeviceRows& slab, Index first) { apply(run, slab, first); });
    sums_.summarize(run.context());  // These moves are not the next pass's.
  }

  double inertia(Run& run) override {
    return weighted_sum(run.context(), squared_distances(run).data, weights_.data(), count_,
                        scratch_);
  }

  VectorView<const double> squared_distances(Run& run) override {
    feed_.for_each_slab(run, [&](const DeviceRows& rows, Index first) {
      measure(run.context(), rows, {centroids_.data(), labels_.data() + first, nullptr, 0},
              distances_.data() + first);
    });
    return distances_.view();
  }

  MatrixView<const double> centroids() const override {
    return device_view(centroids_.data(), clusters_, features_);
  }
  VectorView<const std::int32_t> labels() const override { return labels_.view(); }
  VectorView<const Index> members() const override { return sums_.members(); }

 private:
  // Brings the points over, checks them, and sizes the sums to their range.
  CudaSums load(Run& run, const Points& points, double room) {
    feed_.attach(run, points.rows, room);
    const bool keep_codes =
        feed_.is_resident() && feed_.bytes() + search_.code_bytes(count_) <= room;
    Magnitudes cells;
    feed_.for_each_slab(run, [&](const DeviceRows& rows, Index) {
      cells = cells + survey(run.context(), rows, scratch_);
      if (keep_codes) search_.keep_codes(run.context(), rows);
    });
    if (!is_usable(cells.greatest)) throw BadCell{};

    const VectorView<const double> weights = points.weights;
    Magnitudes weight_range = weights.empty() ? Magnitudes::of(1) : Magnitudes{};
    for (Index i = 0; i < weights.size; ++i)
      weight_range = weight_range + Magnitudes::of(weights[i]);
    upload(run, weights.data, weights.size, weights_);
    return {features_, cells, weight_range};
  }

  void apply(Run& run, const DeviceRows& rows, Index first) {
    sums_.apply(run.context(), rows, offset_or_null(weights_.data(), first),
                nearest_.data() + first, labels_.data() + first);
  }

  Pass assign(Run& run) {
    search_.prepare(run.context(), centroids_.data(), clusters_);
    feed_.for_each_slab(run, [&](const DeviceRows& rows, Index first) {
      search_.nearest(run.context(), rows, nearest_.data() + first);
      apply(run, rows, first);
    });
    return sums_.summarize(run.context());
  }

  Index count_;
  Index features_;
  Index clusters_ = 0;
  RowFeed feed_;
  Buffer<double> weights_;
  Buffer<char> scratch_;
  CudaSearch search_;
  CudaSums sums_;  // Made by load(), which needs the members above.

  Buffer<double> centroids_;
  Buffer<std::int32_t> labels_;
  Buffer<std::int32_t> nearest_;
  Buffer<double> distances_;
  Buffer<Index> rows_;
  Buffer<std::int32_t> new_clusters_;

  Buffer<double> trials_;
  Buffer<std::uint16_t> marks_;
  Buffer<double> tile_gains_;
  Buffer<double> block_sums_;
};

class CudaAssigner final : public AssignSteps {
 public:
  CudaAssigner(Run& run, const Frame& frame, MatrixView<const double> centroids, double budget)
      : budget_(budget), search_(run, frame, kScratchShare * budget) {
    upload(run, centroids.data, centroids.rows * centroids.columns, centroids_);
    search_.prepare(run.context(), centroids_.data(), centroids.rows);
  }

  void assign(Run& run, RowsView points, std::int32_t* labels, double* squared_distances) override {
    // The rows are read once, so a larger slab would only take memory.
    constexpr double kMostSlabBytes = 256 << 20;
    feed_.attach(run, points, std::min(kMostSlabBytes, kRowShare * budget_));
    feed_.for_each_slab(run, [&](const DeviceRows& rows, Index first) {
      search_.nearest(run.context(), rows, labels + first);
      if (squared_distances == nullptr) return;
      measure(run.context(), rows, {centroids_.data(), labels + first, nullptr, 0},
              squared_distances + first);
    });
    search_.check(run);
  }

 private:
  double budget_;
  CudaSearch search_;
  RowFeed feed_;
  Buffer<double> centroids_;
};

}  // namespace

std::unique_ptr<Steps> make_cuda_steps(Run& run, const Points& points) {
  return std::make_unique<CudaSteps>(run, points, budget_of(run));
}

std::unique_ptr<AssignSteps> make_cuda_assigner(Run& run, const Frame& frame,
                                                MatrixView<const double> centroids) {
  return std::make_unique<CudaAssigner>(run, frame, centroids, budget_of(run));
}

}  // namespace reckon::lloyd
