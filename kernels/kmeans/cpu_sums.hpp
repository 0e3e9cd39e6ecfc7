// Each cluster's weighted sum, kept up to date from the points that move. The order of additions
// depends on the sizes alone, so the thread count changes no bit.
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

  const double* sums(Index cluster) const { return totals_.data() + cluster * stride(); }
  double total(Index cluster, Total which) const {
    return sums(cluster)[blocks_.features() + which];
  }

 private:
  Index stride() const { return blocks_.features() + total_count; }
  void add_to_part(const Context& context, Index part, Index block, std::span<const Move> moves);
  void merge_parts(const Context& context);
  void apply_by_owner(const Context& context, const std::int32_t* labels);

  const Blocks& blocks_;
  Index clusters_ = 0;
  std::vector<double> totals_;

  // While the totals are small, each part of the points has its own, filled while its rows are in
  // cache. Otherwise threads own clusters, and apply the moves after the pass.
  bool by_owner_ = false;
  Index blocks_per_part_ = 1;
  Index part_stride_ = 0;
  Buffer<double> part_totals_;
  std::vector<char> part_is_used_;
  Buffer<std::int32_t> applied_labels_;
};

}  // namespace reckon::lloyd
