// Greedy k-means++ on the CPU. Every step must look at every point, so it looks at a copy that has
// one byte a cell, on a grid, with points across the lanes.
//
// Distances on the grid bound the true ones from below, so they prove which points a trial cannot
// win. They also estimate each trial's gain. Doubles then settle the trials that come close to the
// best, and give the winner's points their exact distances.
// Bound by memory: d + 10 bytes a point for each seed.
#pragma once

#include <vector>

#include "kernels/kmeans/cpu_blocks.hpp"
#include "kernels/kmeans/steps.hpp"

namespace reckon::lloyd {

/// Points in a group, which is [word of four features][point]. A bit for each fills a word.
inline constexpr int kGroupRows = 32;
inline constexpr int kTrialsAtOnce = 4;
inline constexpr float kGridEdge = 127;

/// Cell j of a row is at (cell - center[j]) / step, rounded, and clipped to 127 either way.
struct ByteGrid {
  std::vector<double> double_center;  // Both are followed by a vector of zeros.
  std::vector<float> float_center;
  double inverse_step = 1;
  Index words = 0;
  Buffer<std::int32_t> groups;
  Buffer<std::uint32_t> clipped;  // For each group.
};

/// In the grid's squared steps. The true gain is very likely within `doubt` of `gain`.
struct GainEstimate {
  double gain = 0;
  double doubt = 0;
};

/// Trials on the grid, padded with zeros to kMostTrials.
struct GridTrials {
  int count = 0;
  bool use_vnni = false;
  std::vector<std::int32_t> words;           // [word][trial], as signed bytes.
  std::int32_t constants[kMostTrials] = {};  // (c + 256).c
  std::vector<float> floats;                 // [word][trial][4], plus 128. Only without VNNI.
};

/// A block's share of a step. `closest` and `weights` (or null) run on to a whole group.
struct GridBlock {
  Index first_group;
  int rows;
  const double* closest;
  const double* weights;
  std::uint32_t* marks;  // Of all the blocks.
  Index marks_stride;
  GainEstimate* estimates;
};

class CpuSeeder {
 public:
  static constexpr Index kMostLabels = 1 << 16;

  CpuSeeder(Run& run, const Points& points, const Blocks& blocks);

  void add_seed(const Context& context, int number, const double* seed, int trial);
  void try_seeds(const Context& context, MatrixView<const double> trials, std::span<double> gains);
  SeedMass mass() const {
    return {closest_.data(), weights_, mass_sums_.data(), blocks_.points(), mass_rows_};
  }
  /// Each point's nearest seed, modulo kMostLabels. The next seeding makes new ones.
  Buffer<std::uint16_t> take_labels() { return std::move(labels_); }

 private:
  Index group_count() const { return divide_up(blocks_.points(), kGroupRows); }
  std::span<const std::int32_t> marked(const Context& context, Index block, int trial,
                                       std::int32_t* offsets) const;
  std::uint32_t put_on_grid(const Context& context, MatrixView<const double> trials);
  void find_gains(const Context& context, MatrixView<const double> trials, std::uint32_t which,
                  std::span<double> gains);

  const Blocks& blocks_;
  const double* weights_;
  ByteGrid grid_;
  bool is_coded_ = false;

  Buffer<double> closest_;
  Buffer<std::uint16_t> labels_;
  Index mass_rows_;
  std::vector<double> mass_sums_;

  GridTrials trials_;
  Buffer<std::uint32_t> marks_;          // [trial][group]: the points that it may win.
  std::vector<GainEstimate> estimates_;  // [block][trial]
};

}  // namespace reckon::lloyd
