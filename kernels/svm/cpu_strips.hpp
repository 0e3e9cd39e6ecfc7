// Kernel values between a list of targets and any sources, a strip at a time, in every layout.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "kernels/svm/cpu_lanes.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon::svm {

/// values[s][i] belongs to source `first_source + s` and target `first_target + i`. A strip is one
/// panel wide, so the last one runs past the targets, with finite values.
template <class T>
struct Strip {
  Index first_target;
  Index first_source;
  int sources;
  const T* const* values;
};

template <class T>
class Strips {
 public:
  /// `points` and `rows` must stay as they are while they are the targets.
  void set_targets(const Context& context, const Points& points, std::span<const Row> rows) {
    lanes_ = lane_kernels<T>(context.simd());
    points_ = &points;
    rows_ = rows;
    if (points.layout != Layout::dense) return;
    const Index panels = divide_up(std::ssize(rows), lanes_.width);
    const Index panel_cells = points.words * lanes_.width;
    cells_.ensure(context, Memory::host, panels * panel_cells);
    shifts_.resize(panels * lanes_.width);
    parallel_for(context, panels, 1 + kCellsInChunk / (panel_cells + 1), [&](const Chunk& chunk) {
      for (Index panel = chunk.begin; panel < chunk.end; ++panel) pack(panel);
    });
  }

  const LaneKernels<T>& lanes() const { return lanes_; }

  /// Calls `use(strip)` for every strip: in parallel over the targets, and for each target in the
  /// order of the sources. Where `keep[s]` is not null, it receives the row of source s, padded to
  /// whole panels. `keep` may be empty.
  template <class Use>
  void evaluate(const Context& context, const Points& points, std::span<const Row> sources,
                std::span<T* const> keep, const Use& use) {
    const Index count = std::ssize(sources);
    if (count == 0) return;
    if (points.layout != Layout::sparse)
      return sweep(context, points, sources, keep, 0, count, use);
    for (Index first = 0; first < count; first += lanes_.width) {
      const Index end = std::min(count, first + lanes_.width);
      scatter(context, points, sources.subspan(first, end - first));
      sweep(context, points, sources, keep, first, end, use);
    }
  }

 private:
  using Word = std::conditional_t<sizeof(T) == sizeof(float), std::uint32_t, std::uint64_t>;

  static constexpr Index kCellsInChunk = 1 << 16;
  static constexpr Index kProductsInChunk = 1 << 20;
  static constexpr int kDenseSources = 48;  // Whole register tiles, whose values fit the L1 cache.

  void pack(Index panel) {
    const Index words = points_->words;
    const Index width = lanes_.width;
    const Word flip = points_->encoding == Encoding::bytes ? 0x80808080 : 0;
    // Four rows at a time make whole 16-byte stores.
    for (Index lane = 0; lane < width; lane += 4) {
      const std::byte* from[4];
      for (int i = 0; i < 4; ++i) {
        const Row row = rows_[std::min(panel * width + lane + i, std::ssize(rows_) - 1)];
        shifts_[panel * width + lane + i] = static_cast<T>(points_->shifts[row]);
        from[i] = points_->cells.data() + row * words * sizeof(Word);
      }
      T* to = cells_.data() + panel * words * width + lane;
      for (Index word = 0; word < words; ++word) {
        Word four[4];
        for (int i = 0; i < 4; ++i) {
          std::memcpy(&four[i], from[i] + word * sizeof(Word), sizeof(Word));
          four[i] ^= flip;
        }
        std::memcpy(to + word * width, four, sizeof(four));
      }
    }
  }

  // Makes one panel of sparse sources, with a word for each column that any of them has. Every
  // other column leads to word 0, which is zeros and stays in the nearest cache.
  void scatter(const Context& context, const Points& points, std::span<const Row> sources) {
    const Index width = lanes_.width;
    for (const Row column : scattered_) slots_[column] = 0;
    scattered_.clear();
    slots_.resize(points.words);
    Index entries = 1;
    for (const Row row : sources) entries += points.offsets[row + 1] - points.offsets[row];
    entries = std::min(entries, points.words + 1);
    cells_.ensure(context, Memory::host, std::bit_ceil<std::uint64_t>(entries) * width);
    std::fill_n(cells_.data(), width, 0);
    shifts_.assign(width, 0);
    for (Index lane = 0; lane < std::ssize(sources); ++lane) {
      const Row row = sources[lane];
      shifts_[lane] = static_cast<T>(points.shifts[row]);
      for (Index at = points.offsets[row]; at < points.offsets[row + 1]; ++at) {
        Row& slot = slots_[points.indices[at]];
        if (slot == 0) {
          scattered_.push_back(points.indices[at]);
          slot = static_cast<Row>(scattered_.size());
          std::fill_n(cells_.data() + slot * width, width, 0);
        }
        cells_[slot * width + lane] = points.cells_as<T>()[at];
      }
    }
  }

  void fill(const Points& points, const Row* sources, int count, Index first, T* const* out) const {
    const int width = lanes_.width;
    const int targets = static_cast<int>(std::min<Index>(width, std::ssize(rows_) - first));
    if (points.layout == Layout::dense) {
      lanes_.dense_values(points, sources, count,
                          {cells_.data() + first * points.words, shifts_.data() + first}, out);
    } else if (points.layout == Layout::sparse) {
      lanes_.sparse_values(*points_, &rows_[first], targets, {cells_.data(), shifts_.data()},
                           slots_.data(), out);
    } else {
      for (int t = 0; t < width; ++t) {
        const T* row =
            points_->cells_as<T>() + rows_[first + std::min(t, targets - 1)] * points_->words;
        for (int s = 0; s < count; ++s) out[s][t] = row[points.numbers[sources[s]]];
      }
    }
  }

  template <class Use>
  void sweep(const Context& context, const Points& points, std::span<const Row> sources,
             std::span<T* const> keep, Index begin, Index end, const Use& use) const {
    const int width = lanes_.width;
    const bool sparse = points.layout == Layout::sparse;
    const int group = sparse ? width : kDenseSources;
    const Index depth = 16 + (sparse ? points.offsets.back() / points.count : points.words);
    const Index grain = width * divide_up(kProductsInChunk, width * depth * (end - begin));
    parallel_for(context, std::ssize(rows_), grain, [&](const Chunk& chunk) {
      alignas(64) T scratch[kWidestPanel * kWidestPanel];
      T* out[kWidestPanel];
      for (Index target = chunk.begin; target < chunk.end; target += width) {
        for (Index first = begin; first < end; first += group) {
          const int count = static_cast<int>(std::min<Index>(group, end - first));
          for (int s = 0; s < group; ++s) {
            T* kept = s < count && !keep.empty() ? keep[first + s] : nullptr;
            out[s] = kept != nullptr ? kept + target : scratch + s * width;
          }
          fill(points, &sources[first], count, target, out);
          use(Strip<T>{target, first, count, out});
        }
      }
    });
  }

  LaneKernels<T> lanes_ = {};
  const Points* points_ = nullptr;
  std::span<const Row> rows_;
  Buffer<T> cells_;  // Panels of the dense targets, or one of sparse sources.
  std::vector<T> shifts_;
  std::vector<Row> slots_;
  std::vector<Row> scattered_;  // The columns that have a slot.
};

}  // namespace reckon::svm
