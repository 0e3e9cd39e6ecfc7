// K-means on the CPU: OpenMP over blocks of points, with the search in cpu_search.cpp.
//
// A pass skips the points with `key > level[label]` (Hamerly, 2010, with one number a point). The
// key is the point's lead over its runner-up, plus the level at that time. A level rises by how far
// its own centroid and the fastest other one have moved.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/kmeans/cpu_seeding.hpp"
#include "kernels/kmeans/cpu_sums.hpp"
#include "kernels/kmeans/steps.hpp"

namespace reckon::lloyd {
namespace {

constexpr Index kCellsPerChunk = 32 << 10;
// A label, a key, the label that the sums know, the caller's label, and at times a distance.
constexpr Index kBytesPerPoint = 24;

float float_below(double value) {
  return static_cast<float>(value - std::abs(value) * kBoundRounding);
}
float float_above(double value) { return -float_below(-value); }

class CpuSteps final : public Steps {
 public:
  CpuSteps(const Context& context, const Points& points)
      : points_(points),
        blocks_(points.rows, points.weights.data),
        search_(points.frame),
        sums_(blocks_),
        block_sums_(blocks_.count()) {
    context.require_memory(Memory::host, static_cast<double>(kBytesPerPoint) * blocks_.points(),
                           "K-means");
    labels_ = Buffer<std::int32_t>(blocks_.points() + kMostLanes);
    keys_ = Buffer<float>(blocks_.points() + kMostLanes);
  }

  void add_seed(Run& run, int number, const double* seed, int trial) override {
    if (!seeder_) seeder_ = std::make_unique<CpuSeeder>(run, points_, blocks_);
    seeder_->add_seed(run.context(), number, seed, trial);
  }

  void draw(Run& /*run*/, std::span<const double> fractions, std::span<Index> rows) override {
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = seeder_->mass().draw(fractions[i]);
  }

  void try_seeds(Run& run, MatrixView<const double> trials, std::span<double> gains) override {
    seeder_->try_seeds(run.context(), trials, gains);
  }

  double stop_at_seeds(Run& run, MatrixView<const double> seeds, int last_trial) override {
    if (seeds.rows > CpuSeeder::kMostLabels) return Steps::stop_at_seeds(run, seeds, last_trial);
    const Index last = seeds.rows - 1;
    add_seed(run, static_cast<int>(last), &seeds(last, 0), last_trial);
    const double total = seeder_->mass().total();
    const Buffer<std::uint16_t> nearest = seeder_->take_labels();
    set_centroids(run.context(), seeds);
    const Index grain =
        std::max(kCellsPerChunk, divide_up(blocks_.points(), run.context().threads()));
    std::vector<std::vector<Index>> parts(divide_up(blocks_.points(), grain));
    parallel_for(run.context(), blocks_.points(), grain, [&](const Chunk chunk) {
      std::copy(&nearest[chunk.begin], nearest.data() + chunk.end, &labels_[chunk.begin]);
      std::vector<Index> counts(clusters_);
      const double* weights = points_.weights.data;
      for (Index i = chunk.begin; i < chunk.end; ++i) {
        counts[nearest[i]] += weights == nullptr || weights[i] > 0 ? 1 : 0;
      }
      parts[chunk.index] = std::move(counts);
    });
    for (Index c = 0; c < clusters_; ++c) {
      members_[c] = 0;
      for (const std::vector<Index>& counts : parts) members_[c] += counts[c];
    }
    return total;
  }

  Pass start(Run& run, MatrixView<const double> centroids) override {
    set_centroids(run.context(), centroids);
    drifts_.resize(clusters_);
    sums_.reset(run.context(), clusters_);
    search_.restart();
    return assign(run.context(), Keys::and_labels_unset);
  }

  Pass iterate(Run& run) override {
    const double gain = update_centroids(run.context());
    Pass pass = assign(run.context(), reassigned_ ? Keys::stale : Keys::valid);
    pass.gain = gain;
    return pass;
  }

  void reassign(Run& run, std::span<const Index> rows,
                std::span<const std::int32_t> clusters) override {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      sums_.move(run.context(), rows[i], labels_[rows[i]], clusters[i]);
      labels_[rows[i]] = clusters[i];
    }
    sums_.refresh_if_needed(run.context(), labels_.data());
    reassigned_ = true;
  }

  double inertia(Run& run) override {
    const BlockKernels& kernels = block_kernels(run.context().simd());
    blocks_.for_each(run.context(), row_cycles(), [&](Index block, int) {
      BlockArray<double> distances;
      measure_block(kernels, block, distances);
      block_sums_[block] =
          kernels.weighted_sum(distances, blocks_.weights(block), blocks_.size(block));
    });
    return std::accumulate(block_sums_.begin(), block_sums_.end(), 0.0);
  }

  VectorView<const double> squared_distances(Run& run) override {
    distances_.ensure(run.context(), Memory::host, blocks_.points());
    blocks_.for_each(run.context(), row_cycles(), [&](Index block, int) {
      measure_block(block_kernels(run.context().simd()), block, &distances_[blocks_.first(block)]);
    });
    return distances_.view();
  }

  MatrixView<const double> centroids() const override {
    return {centroids_.data(), clusters_, blocks_.features()};
  }
  VectorView<const std::int32_t> labels() const override {
    return {labels_.data(), blocks_.points()};
  }
  VectorView<const Index> members() const override { return members_; }

 private:
  enum class Keys { valid, stale, and_labels_unset };

  Index row_cycles() const { return 4 + blocks_.features() / 4; }

  void measure_block(const BlockKernels& kernels, Index block, double* to) const {
    kernels.distances(blocks_.rows(block), {all_offsets(), std::size_t(blocks_.size(block))},
                      labels_.data() + blocks_.first(block), centroids_.data(), to);
  }

  // Codes are kept when they add no more than half to the data, and the budget allows it.
  StoredCodes* stored_codes(const Context& context) {
    if (search_.method() != Method::bytes) return nullptr;
    if (!stored_is_decided_) {
      stored_is_decided_ = true;
      const Index stride = CpuSearch::code_stride(blocks_.features());
      const Index bytes_per_point = stride + Index{sizeof(ByteCode)} + kBytesPerPoint;
      if (2 * bytes_per_point <= blocks_.features() * points_.rows.cell_bytes() &&
          context.fits(Memory::host, static_cast<double>(bytes_per_point) * blocks_.points())) {
        stored_ = {
            Buffer<std::uint8_t>(StoredCodes::offset(blocks_.count(), blocks_.points(), stride)),
            Buffer<ByteCode>(blocks_.points()), std::vector<char>(blocks_.count())};
      }
    }
    return stored_.bytes.empty() ? nullptr : &stored_;
  }

  void set_centroids(const Context& context, MatrixView<const double> centroids) {
    if (!points_.are_kept) seeder_.reset();  // Its memory goes to the passes.
    clusters_ = centroids.rows;
    centroids_.ensure(context, Memory::host, clusters_ * centroids.columns);
    std::copy_n(centroids.data, clusters_ * centroids.columns, centroids_.data());
    members_.resize(clusters_);
  }

  // Leaves each centroid's squared movement in drifts_, and returns the inertia that it removed.
  double update_centroids(const Context& context) {
    const Index features = blocks_.features();
    const auto mean = block_kernels(context.simd()).move_to_mean;
    parallel_for(context, clusters_, kCellsPerChunk / features + 1, [&](const Chunk& chunk) {
      for (Index c = chunk.begin; c < chunk.end; ++c) {
        drifts_[c] = sums_.total(c, Total::members) == 0
                         ? 0
                         : mean(sums_.of(c), features, &centroids_[c * features]);
      }
    });
    double gain = 0;
    for (Index c = 0; c < clusters_; ++c) gain += sums_.total(c, Total::weight) * drifts_[c];
    return gain;
  }

  void raise_levels(Keys keys) {
    if (keys != Keys::valid) {
      erosion_.assign(clusters_, 0);
    } else {
      const Index fastest = std::ranges::max_element(drifts_) - drifts_.begin();
      double runner_up = 0;
      for (Index c = 0; c < clusters_; ++c) {
        if (c != fastest) runner_up = std::max(runner_up, drifts_[c]);
      }
      for (Index c = 0; c < clusters_; ++c) {
        const double other = c == fastest ? runner_up : drifts_[fastest];
        erosion_[c] += (std::sqrt(drifts_[c]) + std::sqrt(other)) * points_.frame.scale;
      }
    }
    // Comparisons use a level that is rounded up, and new keys one that is rounded down.
    levels_.resize(clusters_);
    key_bases_.resize(clusters_);
    for (Index c = 0; c < clusters_; ++c) {
      levels_[c] = float_above(erosion_[c] + kLeastError);
      key_bases_[c] = float_below(std::min(erosion_[c], 1e30));
    }
  }

  Pass assign(const Context& context, Keys keys) {
    // A copy of another centroid is left out of the search, and so of the keys.
    if (!search_.prepare(context, centroids()) && keys == Keys::valid) keys = Keys::stale;
    reassigned_ = false;
    raise_levels(keys);
    StoredCodes* stored = stored_codes(context);
    const BlockKernels& kernels = block_kernels(context.simd());

    Pass pass;
    pass.moved = sums_.update(context, labels_.data(), [&](Index block, int worker, Move* moves) {
      std::int32_t* labels = labels_.data() + blocks_.first(block);
      float* block_keys = keys_.data() + blocks_.first(block);
      BlockArray<std::int32_t> selected;
      const std::int32_t* offsets = keys == Keys::valid ? selected : all_offsets();
      int count = blocks_.size(block);
      if (keys == Keys::and_labels_unset) std::fill_n(labels, count, kNoCluster);
      if (keys == Keys::valid) count = kernels.select(block_keys, labels, levels_, count, selected);
      if (count == 0) return 0;

      BlockArray<std::int32_t> nearest;
      BlockArray<float> gaps;
      search_.nearest(blocks_.batch(block, offsets, count, worker, stored), nearest, gaps);
      return kernels.relabel({offsets, std::size_t(count)}, nearest, gaps, key_bases_, block_keys,
                             labels, moves);
    });
    sums_.refresh_if_needed(context, labels_.data());
    for (Index c = 0; c < clusters_; ++c) {
      members_[c] = static_cast<Index>(sums_.total(c, Total::members));
      pass.empty_clusters += members_[c] == 0 ? 1 : 0;
    }
    return pass;
  }

  const Points& points_;
  Blocks blocks_;
  CpuSearch search_;
  ClusterSums sums_;
  StoredCodes stored_;
  bool stored_is_decided_ = false;

  Buffer<std::int32_t> labels_;
  Buffer<float> keys_;
  Levels levels_;
  std::vector<double> block_sums_;
  Buffer<double> distances_;

  std::unique_ptr<CpuSeeder> seeder_;

  Index clusters_ = 0;
  Buffer<double> centroids_;
  std::vector<Index> members_;
  std::vector<double> drifts_;
  std::vector<double> erosion_;
  Levels key_bases_;
  bool reassigned_ = false;
};

class CpuAssigner final : public AssignSteps {
 public:
  CpuAssigner(const Context& context, const Frame& frame, MatrixView<const double> centroids)
      : centroids_(centroids), search_(frame) {
    search_.prepare(context, centroids);
  }

  void assign(Run& run, RowsView rows, std::int32_t* labels, double* squared_distances) override {
    const Context& context = run.context();
    search_.adapt(context);
    const Blocks blocks(rows, nullptr);
    const Index row_cycles = 8 + centroids_.rows * centroids_.columns / 64;
    blocks.for_each(context, row_cycles, [&](Index block, int worker) {
      const Index first = blocks.first(block);
      const int size = blocks.size(block);
      BlockArray<std::int32_t> nearest;
      BlockArray<float> gaps;
      search_.nearest(blocks.batch(block, all_offsets(), size, worker, nullptr), nearest, gaps);
      std::copy_n(nearest, size, labels + first);
      if (squared_distances == nullptr) return;
      block_kernels(context.simd())
          .distances(blocks.rows(block), {all_offsets(), std::size_t(size)}, nearest,
                     centroids_.data, squared_distances + first);
    });
  }

 private:
  MatrixView<const double> centroids_;
  CpuSearch search_;
};

}  // namespace

std::unique_ptr<Steps> make_cpu_steps(Run& run, const Points& points) {
  return std::make_unique<CpuSteps>(run.context(), points);
}

std::unique_ptr<AssignSteps> make_cpu_assigner(Run& run, const Frame& frame,
                                               MatrixView<const double> centroids) {
  return std::make_unique<CpuAssigner>(run.context(), frame, centroids);
}

}  // namespace reckon::lloyd
