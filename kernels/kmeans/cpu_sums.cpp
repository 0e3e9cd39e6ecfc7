#include "kernels/kmeans/cpu_sums.hpp"

#include <cmath>

namespace reckon::lloyd {
namespace {

// Clearing and merging a part's totals should cost little beside reading its points.
constexpr Index kPointsPerPartAndCluster = 128;
constexpr Index kLeastParts = 32;
constexpr Index kMostParts = 256;
constexpr Index kMergedCellsPerChunk = 32 << 10;

// Up to 12 bits of a sum may be lost to points that have left.
constexpr double kMostCancellation = 4096;

}  // namespace

void ClusterSums::reset(const Context& context, Index clusters) {
  clusters_ = clusters;
  totals_.assign(clusters * stride(), 0);
  const Index affordable = blocks_.points() / (kPointsPerPartAndCluster * clusters);
  by_owner_ = blocks_.count() > 1 && affordable < std::min(kLeastParts, blocks_.count());
  if (by_owner_) {
    blocks_per_part_ = 1;
    applied_labels_.ensure(context, Memory::host, blocks_.points() + kMostLanes);
    std::fill_n(applied_labels_.data(), blocks_.points(), kNoCluster);
    return;
  }
  blocks_per_part_ = divide_up(blocks_.count(), std::clamp<Index>(affordable, 1, kMostParts));
  part_stride_ = round_up(std::ssize(totals_), 16);  // Parts share no cache line.
  part_is_used_.assign(divide_up(blocks_.count(), blocks_per_part_), 0);
  part_totals_.ensure(context, Memory::host, std::ssize(part_is_used_) * part_stride_);
}

void ClusterSums::add_to_part(const Context& context, Index part, Index block,
                              std::span<const Move> moves) {
  double* totals = part_totals_.data() + part * part_stride_;
  if (part_is_used_[part] == 0) std::fill_n(totals, totals_.size(), 0.0);
  part_is_used_[part] = 1;
  block_kernels(context.simd())
      .apply_moves({blocks_.rows(block), blocks_.weights(block)}, moves, totals);
}

void ClusterSums::merge_parts(const Context& context) {
  const Index parts = std::ssize(part_is_used_);
  parallel_for(context, std::ssize(totals_), round_up(kMergedCellsPerChunk / parts, 16),
               [&](const Chunk& cells) {
                 for (Index part = 0; part < parts; ++part) {
                   if (part_is_used_[part] == 0) continue;
                   const double* from = part_totals_.data() + part * part_stride_;
                   for (Index i = cells.begin; i < cells.end; ++i) totals_[i] += from[i];
                 }
               });
  std::fill(part_is_used_.begin(), part_is_used_.end(), 0);
}

void ClusterSums::apply_by_owner(const Context& context, const std::int32_t* labels) {
  const BlockKernels& kernels = block_kernels(context.simd());
  parallel_for(context, clusters_, divide_up(clusters_, context.threads()),
               [&](const Chunk& owned) {
                 BlockArray<Move> moves;
                 for (Index block = 0; block < blocks_.count(); ++block) {
                   const Index first = blocks_.first(block);
                   const std::size_t count =
                       kernels.list_moves(applied_labels_.data() + first, labels + first,
                                          blocks_.size(block), owned.begin, owned.end, moves);
                   kernels.apply_moves({blocks_.rows(block), blocks_.weights(block)},
                                       {moves, count}, totals_.data());
                 }
               });
  std::copy_n(labels, blocks_.points(), applied_labels_.data());
}

void ClusterSums::move(const Context& context, Index row, std::int32_t from, std::int32_t to) {
  const Index block = row / blocks_.block_rows();
  const Move move = {static_cast<std::int32_t>(row - blocks_.first(block)), from, to};
  block_kernels(context.simd())
      .apply_moves({blocks_.rows(block), blocks_.weights(block)}, {&move, 1}, totals_.data());
  if (by_owner_) applied_labels_[row] = to;
}

void ClusterSums::refresh_if_needed(const Context& context, const std::int32_t* labels) {
  bool polluted = false;
  for (Index cluster = 0; cluster < clusters_ && !polluted; ++cluster) {
    const double enough = total(cluster, departed_cells) / kMostCancellation;
    const double* cells = sums(cluster);
    polluted = total(cluster, members) > 0 &&
               (total(cluster, departed_weight) / kMostCancellation > total(cluster, weight) ||
                std::none_of(cells, cells + blocks_.features(),
                             [&](double sum) { return std::abs(sum) >= enough; }));
    if (total(cluster, members) == 0) std::fill_n(&totals_[cluster * stride()], stride(), 0.0);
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
