#pragma once

#include <algorithm>

#include "kernels/kmeans/cpu_block_kernels.hpp"
#include "kernels/kmeans/cpu_search.hpp"

namespace reckon::lloyd {

/// Host rows, cut into blocks.
class Blocks {
 public:
  Blocks(RowsView rows, const double* weights)
      : rows_(rows), weights_(weights), points_(rows.rows()), block_rows_(block_rows_for(rows)) {}

  Index points() const { return points_; }
  Index features() const { return rows_.columns(); }
  Index count() const { return divide_up(points_, block_rows_); }
  int block_rows() const { return block_rows_; }
  Index first(Index block) const { return block * block_rows_; }
  int size(Index block) const {
    return static_cast<int>(std::min<Index>(block_rows_, points_ - first(block)));
  }

  const double* weights(Index block) const { return weights_ ? weights_ + first(block) : nullptr; }
  RowsView rows(Index block) const {
    return rows_.visit([&](auto all) { return RowsView(all.slice(first(block), size(block))); });
  }
  Batch batch(Index block, const std::int32_t* offsets, int selected, int worker,
              StoredCodes* stored) const {
    return {rows_, first(block), size(block), offsets, selected, worker, stored, block};
  }

  /// Calls `function(block, worker)` for every block. `row_cycles` is about what a row costs; it
  /// keeps small jobs on one thread.
  template <class Function>
  void for_each(const Context& context, Index row_cycles, const Function& function) const {
    constexpr Index kLeastChunkCycles = 40'000;
    const Index least = divide_up(kLeastChunkCycles, row_cycles * block_rows_);
    const Index grain = std::max(least, count() / (32 * context.threads()));
    parallel_for(context, count(), grain, [&](const Chunk& chunk) {
      for (Index block = chunk.begin; block < chunk.end; ++block) function(block, chunk.worker);
    });
  }

 private:
  RowsView rows_;
  const double* weights_;
  Index points_;
  int block_rows_;
};

}  // namespace reckon::lloyd
