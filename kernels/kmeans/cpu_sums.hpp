// Each cluster's weighted sum, kept up to date from the points that move. The order of additions
// depends on the sizes alone, so the thread count changes no bit. Sums carry about 106 bits: a mean
// that was a few bits off would set copies of a point apart from their own centroid.
#pragma once

#include <vector>

#include "kernels/kmeans/cpu_blocks.hpp"

namespace reckon::lloyd {

class ClusterSums {
 public:
  explicit ClusterSums(const Blocks& blocks) : blocks_(blocks) {}

  /// Empties every cluster.
  void reset(const Context& context, Index clusters);

  /// Calls `relabel(block, worker, moves)` for every block. It updates `labels`, lists what changed
  /// in `moves`, and returns how many. Returns the total.
  template <class Relabel>
  Index update(const Context& context, const std::int32_t* labels, const Relabel& relabel) {
    std::atomic<Index> moved = 0;
    parallel_for(context, blocks_.count(), blocks_per_part_, [&](const Chunk& part) {
      BlockArray<Move> moves;
      for (Index block = part.begin; block < part.end; ++block) {
        const int count = relabel(block, part.worker, moves);
        if (count == 0) continue;
        moved += count;
        if (!by_owner_) add_to_part(context, part.index, block, {moves, std::size_t(count)});
      }
    });
    if (moved > 0) by_owner_ ? apply_by_owner(context, labels) : merge_parts(context);
    return moved;
  }

  void move(const Context& context, Index row, std::int32_t from, std::int32_t to);

  /// Sums everything afresh if a point that has left a cluster was so large that its rounding could
  /// show in what remains.
  void refresh_if_needed(const Context& context, const std::int32_t* labels);

  Totals of(Index cluster) const { return all() + cluster * stride(); }
  double total(Index cluster, Total which) const {
    const Totals at = of(cluster) + (blocks_.features() + which);
    return *at.sums + *at.lost;
  }

 private:
  Index stride() const { return blocks_.features() + total_count; }
  // The first is for all the points, and then comes one for each part.
  Totals totals_at(Index slot) const {
    return {totals_.data() + 2 * slot * plane_, totals_.data() + (2 * slot + 1) * plane_};
  }
  Totals all() const { return totals_at(0); }
  void add_to_part(const Context& context, Index part, Index block, std::span<const Move> moves);
  void merge_parts(const Context& context);
  void apply_by_owner(const Context& context, const std::int32_t* labels);

  const Blocks& blocks_;
  Index clusters_ = 0;
  Index plane_ = 0;
  Buffer<double> totals_;

  // While the totals are small, each part of the points has its own, filled while its rows are in
  // cache. Otherwise threads own clusters, and apply the moves after the pass.
  bool by_owner_ = false;
  Index blocks_per_part_ = 1;
  std::vector<char> part_is_used_;
  Buffer<std::int32_t> applied_labels_;
};

}  // namespace reckon::lloyd
