#include "kernels/kmeans/cpu_block_kernels.hpp"

#include "reckon/simd/dispatch.hpp"

#include <array>
#include <numeric>

#include "kernels/kmeans/cpu_search.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/kmeans/cpu_block_kernels.cpp"
#include <hwy/foreach_target.h>

#include "kernels/kmeans/cpu_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reckon::lloyd::HWY_NAMESPACE {
namespace {

constexpr Index kPrefetchedBytes = 256;  // Shorter rows are left to the hardware.

// Lists the offsets in [0, count) whose lanes are set in `test(tag, i)`.
template <class Test>
HWY_INLINE int list_where(int count, std::int32_t* offsets, const Test& test) {
  const std::int32_t* all = all_offsets();
  int selected = 0;
  for_lanes<std::int32_t>(count, [&](auto tag, Index i) HWY_ATTR {
    const auto chosen = test(tag, i);
    StoreU(Compress(LoadU(tag, all + i), chosen), tag, offsets + selected);
    selected += static_cast<int>(CountTrue(tag, chosen));
  });
  return selected;
}

int select(const float* keys, const std::int32_t* labels, const float* levels, int count,
           std::int32_t* offsets) {
  return list_where(count, offsets, [&](auto ints, Index i) HWY_ATTR {
    const hn::Rebind<float, decltype(ints)> floats;
    const auto level = GatherIndex(floats, levels, LoadU(ints, labels + i));
    return RebindMask(ints, Not(LoadU(floats, keys + i) > level));
  });
}

std::size_t select_marked(const std::uint16_t* marks, int bit, int count, std::int32_t* offsets) {
  return list_where(count, offsets, [&](auto ints, Index i) HWY_ATTR {
    const hn::Rebind<std::uint16_t, decltype(ints)> narrow;
    return TestBit(PromoteTo(ints, LoadU(narrow, marks + i)), Set(ints, 1 << bit));
  });
}

// Adds `weight` times a row to `sums`. Returns the row's largest magnitude, if asked to.
template <bool Measure, class T, class Count>
HWY_INLINE double add_row(const T* row, Index stride, Count features, double weight,
                          double* HWY_RESTRICT sums) {
  double largest = 0;
  Index j = 0;
  if (stride == 1 && features >= kDoubleLanes) {
    auto magnitudes = Zero(kDoubles);
    for (; j + kDoubleLanes <= features; j += kDoubleLanes) {
      const auto cells = load_as_double(kDoubles, row + j);
      StoreU(LoadU(kDoubles, sums + j) + Set(kDoubles, weight) * cells, kDoubles, sums + j);
      if constexpr (Measure) magnitudes = Max(magnitudes, Abs(cells));
    }
    if constexpr (Measure) largest = max_of_lanes(magnitudes);
  }
  for (; j < features; ++j) {
    sums[j] += weight * row[j * stride];
    if constexpr (Measure) largest = scalar::Max<double>(largest, std::abs(row[j * stride]));
  }
  return largest;
}

void apply_moves(const BlockRows& block, std::span<const Move> moves, double* totals) {
  block.rows.visit([&](const auto rows) HWY_ATTR {
    const bool prefetch = rows.columns * Index{sizeof(*rows.data)} >= kPrefetchedBytes;
    const double* weights = block.weights;
    with_features(rows.columns, [&](auto features) HWY_ATTR {
      for (const Move& move : moves) {
        if (prefetch && &move != &moves.back()) prefetch_row(rows, (&move)[1].offset);
        const double weight = weights != nullptr ? weights[move.offset] : 1;
        if (weight == 0) continue;
        const auto* row = &rows(move.offset, 0);
        if (move.to != kNoCluster) {
          double* sums = totals + move.to * (features + total_count);
          add_row<false>(row, rows.column_stride, features, weight, sums);
          sums[features + Total::weight] += weight;
          sums[features + Total::members] += 1;
        }
        if (move.from != kNoCluster) {
          double* sums = totals + move.from * (features + total_count);
          const double largest = add_row<true>(row, rows.column_stride, features, -weight, sums);
          sums[features + Total::weight] -= weight;
          sums[features + Total::members] -= 1;
          sums[features + Total::departed_cells] += weight * largest;
          sums[features + Total::departed_weight] += weight;
        }
      }
    });
  });
}

void distances(RowsView block, std::span<const std::int32_t> offsets, const std::int32_t* labels,
               const double* centroids, double* to) {
  block.visit([&](const auto rows) HWY_ATTR {
    const Index count = std::ssize(offsets);
    const bool prefetch = rows.columns * Index{sizeof(*rows.data)} >= kPrefetchedBytes;
    const Buffer<double> spare(rows.column_stride == 1 ? 0 : rows.columns);
    with_features(rows.columns, [&](auto features) HWY_ATTR {
      for (Index i = 0; i < count; ++i) {
        if (prefetch && i + 1 < count) prefetch_row(rows, offsets[i + 1]);
        const double* centroid =
            centroids + (labels != nullptr ? labels[offsets[i]] : 0) * features;
        to[i] = squared_distance(packed_row(rows, offsets[i], spare.data()), centroid, features);
      }
    });
  });
}

double distance(const double* a, const double* b, Index features) {
  return squared_distance(a, b, features);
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

double move_to_mean(const double* sums, double weight, Index features, double* centroid) {
  const auto move = [&](auto tag, Index j) HWY_ATTR {
    const auto mean = LoadU(tag, sums + j) / Set(tag, weight);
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
  static constexpr BlockKernels kKernels = {select,   select_marked, apply_moves, distances,
                                            distance, move_to_mean,  weighted_sum};
  return kKernels;
}

}  // namespace
}  // namespace reckon::lloyd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reckon::lloyd {

const BlockKernels& block_kernels(Simd simd) { return RECKON_SIMD_DISPATCH(simd, kernels)(); }

const std::int32_t* all_offsets() {
  static constexpr auto kOffsets = [] {
    std::array<std::int32_t, kMostBlockRows + kBlockStep> offsets = {};
    std::iota(offsets.begin(), offsets.end(), 0);
    return offsets;
  }();
  return kOffsets.data();
}

}  // namespace reckon::lloyd
#endif
