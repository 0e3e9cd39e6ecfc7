#include "kernels/kmeans/cpu_sums.hpp"

#include <cmath>
#include <utility>

namespace reckon::lloyd {
namespace {

// Clearing and merging a part's totals should cost little beside reading its points.
constexpr Index kPointsPerPartAndCluster = 128;
constexpr Index kLeastParts = 32;
constexpr Index kMostParts = 256;
constexpr Index kMergedCellsPerChunk = 32 << 10;

// Up to 20 of a sum's 106 bits may be lost to points that have left.
constexpr double kMostCancellation = 1 << 20;

}  // namespace

void ClusterSums::reset(const Context& context, Index clusters) {
  clusters_ = clusters;
  plane_ = round_up(clusters * stride(), 16) + 8;  // Whole cache lines, in different sets.
  const Index affordable = blocks_.points() / (kPointsPerPartAndCluster * clusters);
  by_owner_ = blocks_.count() > 1 && affordable < std::min(kLeastParts, blocks_.count());
  blocks_per_part_ =
      by_owner_ ? 1 : divide_up(blocks_.count(), std::clamp<Index>(affordable, 1, kMostParts));
  const bool has_parts = !by_owner_ && blocks_.count() > 1;
  part_is_used_.assign(has_parts ? divide_up(blocks_.count(), blocks_per_part_) : 0, 0);
  totals_.ensure(context, Memory::host, 2 * plane_ * (1 + std::ssize(part_is_used_)));
  std::fill_n(totals_.data(), 2 * plane_, 0.0);
  if (!by_owner_) return;
  applied_labels_.ensure(context, Memory::host, blocks_.points() + kMostLanes);
  std::fill_n(applied_labels_.data(), blocks_.points(), kNoCluster);
}

void ClusterSums::add_to_part(const Context& context, Index part, Index block,
                              std::span<const Move> moves) {
  const Totals totals = totals_at(part_is_used_.empty() ? 0 : 1 + part);
  if (!part_is_used_.empty() && std::exchange(part_is_used_[part], 1) == 0) {
    std::fill_n(totals.sums, 2 * plane_, 0.0);
  }
  block_kernels(context.simd())
      .apply_moves({blocks_.rows(block), blocks_.weights(block)}, moves, totals);
}

void ClusterSums::merge_parts(const Context& context) {
  const Index parts = std::ssize(part_is_used_);
  if (parts == 0) return;
  const auto add = block_kernels(context.simd()).add_totals;
  parallel_for(
      context, plane_, round_up(kMergedCellsPerChunk / parts, 16), [&](const Chunk& cells) {
        for (Index part = 0; part < parts; ++part) {
          if (part_is_used_[part] == 0) continue;
          add(totals_at(1 + part) + cells.begin, cells.end - cells.begin, all() + cells.begin);
        }
      });
  std::ranges::fill(part_is_used_, 0);
}

void ClusterSums::apply_by_owner(const Context& context, const std::int32_t* labels) {
  const BlockKernels& kernels = block_kernels(context.simd());
  parallel_for(
      context, clusters_, divide_up(clusters_, context.threads()), [&](const Chunk& owned) {
        BlockArray<Move> moves;
        for (Index block = 0; block < blocks_.count(); ++block) {
          const Index first = blocks_.first(block);
          const std::size_t count =
              kernels.list_moves(applied_labels_.data() + first, labels + first,
                                 blocks_.size(block), owned.begin, owned.end, moves);
          kernels.apply_moves({blocks_.rows(block), blocks_.weights(block)}, {moves, count}, all());
        }
      });
  std::copy_n(labels, blocks_.points(), applied_labels_.data());
}

void ClusterSums::move(const Context& context, Index row, std::int32_t from, std::int32_t to) {
  const Index block = row / blocks_.block_rows();
  const Move move = {static_cast<std::int32_t>(row - blocks_.first(block)), from, to};
  block_kernels(context.simd())
      .apply_moves({blocks_.rows(block), blocks_.weights(block)}, {&move, 1}, all());
  if (by_owner_) applied_labels_[row] = to;
}

void ClusterSums::refresh_if_needed(const Context& context, const std::int32_t* labels) {
  bool polluted = false;
  for (Index cluster = 0; cluster < clusters_ && !polluted; ++cluster) {
    const Totals totals = of(cluster);
    if (total(cluster, members) == 0) {
      std::fill_n(totals.sums, stride(), 0.0);
      std::fill_n(totals.lost, stride(), 0.0);
      continue;
    }
    const double enough = total(cluster, departed_cells) / kMostCancellation;
    polluted = total(cluster, departed_weight) / kMostCancellation > total(cluster, weight) ||
               std::none_of(totals.sums, totals.sums + blocks_.features(),
                            [&](double sum) { return std::abs(sum) >= enough; });
  }
  if (!polluted) return;
  reset(context, clusters_);
  update(context, labels, [&](Index block, int, Move* moves) {
    const int size = blocks_.size(block);
    for (int i = 0; i < size; ++i) moves[i] = {i, kNoCluster, labels[blocks_.first(block) + i]};
    return size;
  });
}

}  // namespace reckon::lloyd
