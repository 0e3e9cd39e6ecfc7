#include "kernels/kmeans/cpu_seeding.hpp"

#include "reckon/simd/dispatch.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/kmeans/cpu_seeding.cpp"
#include <hwy/foreach_target.h>

#include "kernels/kmeans/cpu_grid-inl.h"

#if HWY_ONCE
namespace reckon::lloyd {
namespace {

constexpr Index kMostVnniFeatures = 1 << 14;  // More could overflow a 32-bit squared distance.
constexpr Index kSampleCells = 16 << 10;

// Half the side of a box around the center that holds nearly every row.
double choose_edge(RowsView rows, const std::vector<double>& center) {
  const Index count = std::clamp<Index>(std::min(rows.rows() / 16, kSampleCells / rows.columns()),
                                        std::min<Index>(rows.rows(), 32), rows.rows());
  std::vector<double> reaches(count);
  rows.visit([&](auto view) {
    for (Index i = 0; i < count; ++i) {
      const auto row = view.row(i * (view.rows / count));
      double reach = 0;
      for (Index j = 0; j < row.size; ++j) reach = scalar::Max(std::abs(row[j] - center[j]), reach);
      reaches[i] = reach;
    }
  });
  // An outlier in the sample must not make the grid coarse.
  const auto most = reaches.begin() + count * 15 / 16;
  std::nth_element(reaches.begin(), most, reaches.end());
  return std::clamp(1.2 * std::min(*std::max_element(most, reaches.end()), 2 * *most), 1e-30, 1e30);
}

// A draw walks the sums and then one sum's rows. These all divide a block.
Index mass_rows_for(const Blocks& blocks) {
  if (blocks.points() <= 16 << 10) return kLaneTileRows;
  return blocks.points() <= 128 << 10 ? kBlockStep : blocks.block_rows();
}

}  // namespace

CpuSeeder::CpuSeeder(Run& run, const Points& points, const Blocks& blocks)
    : blocks_(blocks),
      weights_(points.weights.data),
      mass_rows_(mass_rows_for(blocks)),
      mass_sums_(divide_up(blocks.points(), mass_rows_)) {
  grid_.words = divide_up(blocks.features(), 4);
  const Index padded = group_count() * kGroupRows;
  run.context().require_memory(Memory::host, static_cast<double>(padded * (4 * grid_.words + 12)),
                               "k-means++ seeding");
  grid_.double_center = points.frame.center;
  grid_.double_center.resize(blocks.features() + kMostLanes);
  grid_.float_center.assign(grid_.double_center.begin(), grid_.double_center.end());
  grid_.inverse_step =
      static_cast<float>(kGridEdge / choose_edge(points.rows, points.frame.center));
  grid_.groups = Buffer<std::int32_t>(padded * grid_.words);
  grid_.clipped = Buffer<std::uint32_t>(group_count());
  closest_ = Buffer<double>(padded);
  std::fill(closest_.data() + blocks.points(), closest_.data() + padded, 0.0);
}

std::span<const std::int32_t> CpuSeeder::marked(const Context& context, Index block, int trial,
                                                std::int32_t* offsets) const {
  const std::uint32_t* marks = &marks_[trial * group_count() + blocks_.first(block) / kGroupRows];
  const int count =
      RECKON_SIMD_DISPATCH(context.simd(), list_marks)(marks, blocks_.size(block), offsets);
  return {offsets, std::size_t(count)};
}

void CpuSeeder::add_seed(const Context& context, int number, const double* seed, int trial) {
  const BlockKernels& kernels = block_kernels(context.simd());
  const bool is_first = trial == kFirstSeed;
  labels_.ensure(context, Memory::host, blocks_.points());
  blocks_.for_each(
      context, 1 + (16 + blocks_.features()) / (4 + 2 * number), [&](Index block, int) {
        const Index first = blocks_.first(block);
        const int size = blocks_.size(block);
        double* closest = closest_.data() + first;
        std::uint16_t* labels = labels_.data() + first;
        if (is_first) {
          kernels.distances(blocks_.rows(block), {all_offsets(), std::size_t(size)}, nullptr, seed,
                            closest);
          std::fill_n(labels, size, 0);
        } else {
          BlockArray<std::int32_t> list;
          BlockArray<double> distances;
          const auto offsets = marked(context, block, trial, list);
          if (offsets.empty()) return;
          kernels.distances(blocks_.rows(block), offsets, nullptr, seed, distances);
          for (std::size_t i = 0; i < offsets.size(); ++i) {
            const std::int32_t at = offsets[i];
            const double before = closest[at];
            const int wins =
                -static_cast<int>(distances[i] < before);  // A branch would mispredict.
            labels[at] ^= (labels[at] ^ number) & wins;
            closest[at] = scalar::Min(distances[i], before);
          }
        }
        for (int i = 0; i < size; i += static_cast<int>(mass_rows_)) {
          const double sum =
              kernels.weighted_sum(closest + i, weights_ ? weights_ + first + i : nullptr,
                                   std::min(static_cast<int>(mass_rows_), size - i));
          if (!(sum < kInfinity)) throw BadCell{};
          mass_sums_[(first + i) / mass_rows_] = sum;
        }
        if (is_coded_) return;
        RECKON_SIMD_DISPATCH(context.simd(), code_block)
        (grid_, blocks_.rows(block), first / kGroupRows);
      });
  is_coded_ = true;
}

// Returns a bit for each trial that had to be clipped.
std::uint32_t CpuSeeder::put_on_grid(const Context& context, MatrixView<const double> trials) {
  trials_.count = static_cast<int>(trials.rows);
  trials_.use_vnni = simd::has_vnni(context.simd()) && trials.columns <= kMostVnniFeatures;
  trials_.words.assign(grid_.words * kMostTrials, 0);
  trials_.floats.assign(trials_.use_vnni ? 0 : 4 * grid_.words * kMostTrials, 128);
  std::uint32_t clipped = 0;
  for (int t = 0; t < trials_.count; ++t) {
    std::int64_t constant = 0;
    for (Index j = 0; j < trials.columns; ++j) {
      const double place = (trials(t, j) - grid_.double_center[j]) * grid_.inverse_step;
      const double inside = std::clamp<double>(place, -kGridEdge, kGridEdge);
      const int cell = static_cast<int>(inside + 128.5) - 128;
      const Index word = j / 4 * kMostTrials + t;
      clipped |= (place != inside ? 1U : 0U) << t;
      constant += (cell + 256) * cell;
      trials_.words[word] |= static_cast<std::int32_t>((cell & 0xffU) << j % 4 * 8);
      if (!trials_.use_vnni) trials_.floats[4 * word + j % 4] += static_cast<float>(cell);
    }
    trials_.constants[t] = static_cast<std::int32_t>(constant);
  }
  return clipped;
}

void CpuSeeder::try_seeds(const Context& context, MatrixView<const double> trials,
                          std::span<double> gains) {
  const std::uint32_t clipped = put_on_grid(context, trials);
  marks_.ensure(context, Memory::host, trials.rows * group_count());
  estimates_.resize(blocks_.count() * trials.rows);
  const auto try_on = RECKON_SIMD_DISPATCH(context.simd(), try_block);
  blocks_.for_each(context, 3 + blocks_.features() / 8, [&](Index block, int) {
    const int size = blocks_.size(block);
    const double* weights = blocks_.weights(block);
    BlockArray<double> padded;
    if (weights != nullptr && size % kGroupRows != 0) {
      std::fill_n(std::copy_n(weights, size, padded), kGroupRows, 0.0);
      weights = padded;
    }
    try_on(grid_, trials_,
           {blocks_.first(block) / kGroupRows, size, &closest_[blocks_.first(block)], weights,
            marks_.data(), group_count(), &estimates_[block * trials.rows]});
  });

  GainEstimate totals[kMostTrials];
  double assured = 0;
  for (Index t = 0; t < trials.rows; ++t) {
    for (Index block = 0; block < blocks_.count(); ++block) {
      totals[t].gain += estimates_[block * trials.rows + t].gain;
      totals[t].doubt += estimates_[block * trials.rows + t].doubt;
    }
    totals[t].doubt += (clipped >> t & 1) != 0 ? kInfinity : 1e-4 * totals[t].gain;  // Float sums.
    assured = scalar::Max(totals[t].gain - totals[t].doubt, assured);
  }
  std::uint32_t contenders = 0;
  for (Index t = 0; t < trials.rows; ++t) {
    gains[t] = totals[t].gain + totals[t].doubt < assured ? 0 : 1;
    contenders |= static_cast<std::uint32_t>(gains[t]) << t;
  }
  if (!std::has_single_bit(contenders)) find_gains(context, trials, contenders, gains);
}

void CpuSeeder::find_gains(const Context& context, MatrixView<const double> trials,
                           std::uint32_t which, std::span<double> gains) {
  const BlockKernels& kernels = block_kernels(context.simd());
  blocks_.for_each(context, 2 + blocks_.features() / 8, [&](Index block, int) {
    const double* closest = &closest_[blocks_.first(block)];
    const double* weights = blocks_.weights(block);
    for (int t = 0; t < trials.rows; ++t) {
      double gain = 0;
      if ((which >> t & 1) != 0) {
        BlockArray<std::int32_t> list;
        BlockArray<double> distances;
        const auto offsets = marked(context, block, t, list);
        kernels.distances(blocks_.rows(block), offsets, nullptr, &trials(t, 0), distances);
        for (std::size_t i = 0; i < offsets.size(); ++i) {
          const double saved = closest[offsets[i]] - scalar::Min(distances[i], closest[offsets[i]]);
          gain += weights != nullptr ? weights[offsets[i]] * saved : saved;
        }
      }
      estimates_[block * trials.rows + t].gain = gain;
    }
  });
  std::ranges::fill(gains, 0.0);
  for (Index block = 0; block < blocks_.count(); ++block) {
    for (Index t = 0; t < trials.rows; ++t) gains[t] += estimates_[block * trials.rows + t].gain;
  }
}

}  // namespace reckon::lloyd
#endif
