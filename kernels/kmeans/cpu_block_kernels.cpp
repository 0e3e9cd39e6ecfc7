#include "kernels/kmeans/cpu_block_kernels.hpp"

#include "reckon/simd/dispatch.hpp"

#include "kernels/kmeans/cpu_search.hpp"
#include "reckon/kernel/sums.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/kmeans/cpu_block_kernels.cpp"
#include <hwy/foreach_target.h>

#include "kernels/kmeans/cpu_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reckon::lloyd::HWY_NAMESPACE {
namespace {

// How far ahead to ask for rows, in a list of `count`. Short rows in order need no help.
template <class T>
Index prefetch_distance(const MatrixView<const T>& rows, Index count) {
  const Index row_bytes = rows.columns * sizeof(T);
  const bool reads_most_lines = 2 * count * std::max<Index>(64, row_bytes) >= rows.rows * row_bytes;
  if (row_bytes < 256 && reads_most_lines) return count;
  return std::clamp<Index>(2048 / row_bytes, 1, 16);
}

// Lists the offsets in [0, count) whose lanes are set in `test(i)`, which may read whole vectors.
template <class Test>
HWY_INLINE int list_where(int count, std::int32_t* offsets, const Test& test) {
  auto here = LoadU(kInts, all_offsets());
  int selected = 0;
  for (int i = 0; i < count; i += kFloatLanes) {
    auto chosen = test(i);
    if (count - i < kFloatLanes) chosen = And(chosen, FirstN(kInts, count - i));
    StoreU(Compress(here, chosen), kInts, offsets + selected);
    selected += static_cast<int>(CountTrue(kInts, chosen));
    here = here + Set(kInts, kFloatLanes);
  }
  return selected;
}

// Calls `function(look_up)`, where `look_up(labels)` gives their levels. A short table is searched
// by permutes, which are several times as quick as a gather. Any label is safe to look up.
template <class Function>
HWY_INLINE auto with_lookup(const Levels& levels, const Function& function) {
  const float* table = levels.data();
  const auto size = static_cast<std::int32_t>(levels.padded_size());
  if (size > 8 * kFloatLanes || kFloatLanes == 1) {
    return function([=](Vector<std::int32_t> labels) HWY_ATTR {
      return GatherIndex(kFloats, table, Min(Max(labels, Zero(kInts)), Set(kInts, size - 1)));
    });
  }
  return function([=](Vector<std::int32_t> labels) HWY_ATTR {
    const auto lanes = IndicesFromVec(kFloats, And(labels, Set(kInts, kFloatLanes - 1)));
    auto found = TableLookupLanes(LoadU(kFloats, table), lanes);
    for (std::int32_t first = kFloatLanes; first < size; first += kFloatLanes) {
      found = IfThenElse(RebindMask(kFloats, labels > Set(kInts, first - 1)),
                         TableLookupLanes(LoadU(kFloats, table + first), lanes), found);
    }
    return found;
  });
}

int select(const float* keys, const std::int32_t* labels, const Levels& levels, int count,
           std::int32_t* offsets) {
  return with_lookup(levels, [&](const auto& look_up) HWY_ATTR {
    return list_where(count, offsets, [=](int i) HWY_ATTR {
      return RebindMask(kInts, Not(LoadU(kFloats, keys + i) > look_up(LoadU(kInts, labels + i))));
    });
  });
}

int relabel(std::span<const std::int32_t> offsets, const std::int32_t* nearest, float* gaps,
            const Levels& bases, float* keys, std::int32_t* labels, Move* moves) {
  const int count = static_cast<int>(offsets.size());
  const bool dense = offsets.back() == count - 1;
  with_lookup(bases, [&](const auto& look_up) HWY_ATTR {
    for (int i = 0; i < count; i += kFloatLanes) {
      StoreU(LoadU(kFloats, gaps + i) + look_up(LoadU(kInts, nearest + i)), kFloats, gaps + i);
    }
  });
  BlockArray<std::int32_t> gathered;
  if (dense) std::copy_n(gaps, count, keys);
  for (int i = 0; !dense && i < count; ++i) {
    keys[offsets[i]] = gaps[i];
    gathered[i] = labels[offsets[i]];
  }
  const std::int32_t* before = dense ? labels : gathered;
  BlockArray<std::int32_t> changed;
  const int moved = list_where(count, changed, [=](int i) HWY_ATTR {
    return LoadU(kInts, before + i) != LoadU(kInts, nearest + i);
  });
  for (int m = 0; m < moved; ++m) {
    const int i = changed[m];
    moves[m] = {offsets[i], before[i], nearest[i]};
    labels[offsets[i]] = nearest[i];
  }
  return moved;
}

std::size_t list_moves(const std::int32_t* before, const std::int32_t* after, int count,
                       Index begin, Index end, Move* moves) {
  const auto if_owned = [&](auto tag, const std::int32_t* labels) HWY_ATTR {
    const auto label = LoadU(tag, labels);
    const auto owned = AndNot(label < Set(tag, static_cast<std::int32_t>(begin)),
                              label < Set(tag, static_cast<std::int32_t>(end)));
    return IfThenElse(owned, label, Set(tag, kNoCluster));
  };
  BlockArray<std::int32_t> changed;
  const int moved = list_where(count, changed, [&](int i) HWY_ATTR {
    return if_owned(kInts, before + i) != if_owned(kInts, after + i);
  });
  const hn::CappedTag<std::int32_t, 1> one;
  for (int m = 0; m < moved; ++m) {
    const int i = changed[m];
    moves[m] = {i, GetLane(if_owned(one, before + i)), GetLane(if_owned(one, after + i))};
  }
  return moved;
}

#include "reckon/kernel/two_sum-inl.h"

template <class D>
HWY_INLINE void add_to(D tag, Totals at, hn::Vec<D> term) {
  auto sum = LoadU(tag, at.sums);
  auto lost = LoadU(tag, at.lost);
  add_carrying(sum, lost, term);
  StoreU(sum, tag, at.sums);
  StoreU(lost, tag, at.lost);
}

// Adds `weight` times a row to a cluster. Returns the row's largest magnitude.
template <bool Weighted, class T, class Count>
HWY_INLINE double add_row(const T* row, Index stride, Count features, double weight,
                          Totals cluster) {
  double largest = 0;
  Index j = 0;
  const auto add_vectors = [&](auto tag) HWY_ATTR {
    constexpr Index kStep = MaxLanes(decltype(tag)());
    if (j + kStep > features || (stride != 1 && kStep > 1)) return;
    auto magnitudes = Zero(tag);
    for (; j + kStep <= features; j += kStep) {
      const auto cells = load_as_double(tag, row + j * stride);
      const auto product = Set(tag, weight) * cells;
      add_to(tag, cluster + j, product);
      if constexpr (Weighted) {
        const auto rest = FusedMulAdd(Set(tag, weight), cells, Neg(product));
        StoreU(LoadU(tag, cluster.lost + j) + rest, tag, cluster.lost + j);
      }
      magnitudes = Max(magnitudes, Abs(cells));
    }
    largest = scalar::Max(largest, max_of_lanes(magnitudes));
  };
  add_vectors(kDoubles);
  add_vectors(hn::CappedTag<double, 4>());
  add_vectors(hn::CappedTag<double, 2>());
  add_vectors(hn::CappedTag<double, 1>());
  double& total_weight = cluster.sums[features + Total::weight];
  if constexpr (Weighted) {
    scalar::add_carrying(total_weight, cluster.lost[features + Total::weight], weight);
  } else {
    total_weight += weight;
  }
  return largest;
}

template <bool Weighted, class T, class Count>
HWY_INLINE void move_rows(const MatrixView<const T> rows, Count features, const double* weights,
                          std::span<const Move> moves, Totals totals) {
  const Index count = std::ssize(moves);
  const Index ahead = prefetch_distance(rows, count);
  for (Index i = 0; i < count; ++i) {
    if (i + ahead < count) prefetch_row(rows, moves[i + ahead].offset);
    const Move move = moves[i];
    const double weight = Weighted ? weights[move.offset] : 1;
    if (weight == 0) continue;
    const T* row = &rows(move.offset, 0);
    if (move.to != kNoCluster) {
      const Totals cluster = totals + move.to * (features + total_count);
      add_row<Weighted>(row, rows.column_stride, features, weight, cluster);
      cluster.sums[features + Total::members] += 1;
    }
    if (move.from != kNoCluster) {
      const Totals cluster = totals + move.from * (features + total_count);
      const double largest = add_row<Weighted>(row, rows.column_stride, features, -weight, cluster);
      cluster.sums[features + Total::members] -= 1;
      cluster.sums[features + Total::departed_cells] += weight * largest;
      cluster.sums[features + Total::departed_weight] += weight;
    }
  }
}

void apply_moves(const BlockRows& block, std::span<const Move> moves, Totals totals) {
  block.rows.visit([&](const auto rows) HWY_ATTR {
    if (block.weights != nullptr)
      return move_rows<true>(rows, rows.columns, block.weights, moves, totals);
    with_features(rows.columns, [&](auto features) HWY_ATTR {
      move_rows<false>(rows, features, nullptr, moves, totals);
    });
  });
}

void add_totals(Totals from, Index count, Totals to) {
  for_lanes<double>(count, [&](auto tag, Index i) HWY_ATTR {
    add_to(tag, to + i, LoadU(tag, from.sums + i));
    StoreU(LoadU(tag, to.lost + i) + LoadU(tag, from.lost + i), tag, to.lost + i);
  });
}

void distances(RowsView block, std::span<const std::int32_t> offsets, const std::int32_t* labels,
               const double* centroids, double* HWY_RESTRICT to) {
  block.visit([&](const auto rows) HWY_ATTR {
    const Index count = std::ssize(offsets);
    const Index ahead = prefetch_distance(rows, count);
    const Buffer<double> spare(rows.column_stride == 1 ? 0 : rows.columns);
    with_features(rows.columns, [&](auto features) HWY_ATTR {
      const auto measure = [&](const auto& centroid_of) HWY_ATTR {
        const auto local = rows;  // The stores cannot alias a copy.
        const std::int32_t* at = offsets.data();
        for (Index i = 0; i < count; ++i) {
          if (i + ahead < count) prefetch_row(local, at[i + ahead]);
          to[i] = squared_distance(packed_row(local, at[i], spare.data()), centroid_of(at[i]),
                                   features);
        }
      };
      if (labels == nullptr) return measure([=](std::int32_t) { return centroids; });
      measure([=](std::int32_t offset) { return centroids + labels[offset] * features; });
    });
  });
}

template <class Term>
HWY_INLINE double sum_over(Index count, const Term& term) {
  auto sums = Zero(kDoubles);
  Index i = 0;
  for (; i + kDoubleLanes <= count; i += kDoubleLanes) sums = sums + term(kDoubles, i);
  double sum = sum_of_lanes(sums);
  for (; i < count; ++i) sum += GetLane(term(hn::CappedTag<double, 1>(), i));
  return sum;
}

double move_to_mean(Totals cluster, Index features, double* centroid) {
  const double weight = cluster.sums[features + Total::weight];
  const double weight_lost = cluster.lost[features + Total::weight];
  const auto move = [&](auto tag, Index j) HWY_ATTR {
    const auto mean = divide_carrying(LoadU(tag, cluster.sums + j), LoadU(tag, cluster.lost + j),
                                      weight, weight_lost);
    const auto step = mean - LoadU(tag, centroid + j);
    StoreU(mean, tag, centroid + j);
    return step * step;
  };
  return sum_over(features, move);
}

double weighted_sum(const double* values, const double* weights, int count) {
  const auto term = [&](auto tag, Index i) HWY_ATTR {
    return weights != nullptr ? LoadU(tag, values + i) * LoadU(tag, weights + i)
                              : LoadU(tag, values + i);
  };
  return sum_over(count, term);
}

const BlockKernels& kernels() {
  static constexpr BlockKernels kKernels = {select,     relabel,   list_moves,   apply_moves,
                                            add_totals, distances, move_to_mean, weighted_sum};
  return kKernels;
}

}  // namespace
}  // namespace reckon::lloyd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reckon::lloyd {

const BlockKernels& block_kernels(Simd simd) { return RECKON_SIMD_DISPATCH(simd, kernels)(); }

}  // namespace reckon::lloyd
#endif
