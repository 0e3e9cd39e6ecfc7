// Method::lanes: a tile of points is transposed, so that a vector holds one feature of many points.
// Bound by arithmetic: 2 d + 4 vector operations for each centroid and vector of points.
#include "kernels/kmeans/cpu_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reckon::lloyd::HWY_NAMESPACE {
namespace {

constexpr int kLaneVectors = 4;  // Independent sums, to cover the latency of an addition.
constexpr Tag<std::uint32_t> kWords;

// How many rows ahead of the arithmetic the prefetches run.
int prefetch_lead(const SearchState& state) {
  return state.features <= 16 ? 3 * kLaneTileRows : kLaneTileRows;
}

void pack_lanes(SearchState& state) {
  const Index features = state.features;
  const Index padded = round_up(state.clusters, kDoubleLanes);
  state.lane_limits = FilterLimits::direct(kFloatRange, static_cast<float>(features + 4));
  for (Index c = 0; c < padded; ++c) {
    for (Index j = 0; j < features; ++j) {
      state.centroids_by_feature[j * padded + c] =
          c < state.clusters ? state.centroids[c * features + j] : kInfinity;
    }
  }
  std::fill(&state.lane_centroids[state.clusters * features],
            state.lane_centroids.data() + round_up(state.clusters, kLaneVectors) * features,
            kFloatInfinity);
  for (Index c = 0; c < state.clusters; ++c) {
    float* cells = state.lane_centroids.data() + c * features;
    float squared_norm = 0;
    for (Index j = 0; j < features; ++j) {
      const double centered = state.centroids[c * features + j] - state.frame->center[j];
      cells[j] = static_cast<float>(centered * state.frame->scale);
      squared_norm += cells[j] * cells[j];
    }
    const RowCode code = RowCode::of_floats(squared_norm);
    if (state.is_copy[c] == 0 && state.lane_limits.admits(code)) {
      state.lane_limits.include(code);
    } else {
      std::fill_n(cells, features, kFloatInfinity);
    }
  }
}

template <class T>
HWY_NOINLINE NearestTwo search_all(const SearchState& state, VectorView<const T> row) {
  for (Index j = 0; j < row.size; ++j) require_usable(&row[j], 1);
  const Index padded = round_up(state.clusters, kDoubleLanes);
  NearestTwo nearest;
  for (Index c = 0; c < padded; c += kDoubleLanes) {
    auto distances = Zero(kDoubles);
    for (Index j = 0; j < state.features; ++j) {
      const auto difference =
          Load(kDoubles, &state.centroids_by_feature[j * padded + c]) - Set(kDoubles, row[j]);
      distances = distances + difference * difference;  // Fusing would break exact ties.
    }
    std::uint64_t close = mask_bits(kDoubles, distances < Set(kDoubles, nearest.second));
    if (close == 0) continue;
    HWY_ALIGN double lanes[kDoubleLanes];
    Store(distances, kDoubles, lanes);
    for (; close != 0; close &= close - 1) {
      nearest.offer(lanes[std::countr_zero(close)], c + std::countr_zero(close));
    }
  }
  return nearest;
}

// Returns a bit for each point that the filter could not decide.
template <int Vectors, class Count>
HWY_NOINLINE std::uint64_t filter_lanes(const SearchState& state, const float* tile, Count features,
                                        float center_error, RowPrefetcher ahead,
                                        std::int32_t* labels, float* gaps) {
  constexpr int kGroup = kLaneVectors / Vectors;  // Centroids at a time.
  const auto keep = BitCast(kWords, Set(kInts, ~index_mask_for(state.clusters)));
  const auto infinite = BitCast(kWords, Set(kFloats, kFloatInfinity));
  Vector<std::uint32_t> best[Vectors];
  Vector<std::uint32_t> second[Vectors];
  RECKON_UNROLL for (int v = 0; v < Vectors; ++v) best[v] = second[v] = infinite;

  const float* centroid = state.lane_centroids.data();
  auto index = Zero(kWords);
  for (Index first = 0; first < state.clusters; first += kGroup, centroid += kGroup * features) {
    ahead.step();
    const auto difference = [&](int chain, Index j) HWY_ATTR {
      return Load(kFloats, tile + j * kLaneStride + chain % Vectors * kFloatLanes) -
             Set(kFloats, centroid[chain / Vectors * features + j]);
    };
    Vector<float> sums[kLaneVectors];
    RECKON_UNROLL for (int chain = 0; chain < kLaneVectors; ++chain) {
      sums[chain] = difference(chain, 0) * difference(chain, 0);
    }
    for (Index j = 1; j < features; ++j) {
      RECKON_UNROLL for (int chain = 0; chain < kLaneVectors; ++chain) {
        sums[chain] = MulAdd(difference(chain, j), difference(chain, j), sums[chain]);
      }
    }
    // Floats that are not negative sort like their bits, with every NaN last.
    RECKON_UNROLL for (int chain = 0; chain < kLaneVectors; ++chain) {
      const int v = chain % Vectors;
      const auto packed = OrAnd(index, BitCast(kWords, sums[chain]), keep);
      second[v] = Min(second[v], Max(best[v], packed));
      best[v] = Min(best[v], packed);
      if (v == Vectors - 1) index = index + Set(kWords, 1);
    }
  }

  std::uint64_t undecided = 0;
  RECKON_UNROLL for (int v = 0; v < Vectors; ++v) {
    auto squared_norm = Zero(kFloats);
    for (Index j = 0; j < features; ++j) {
      const auto cell = Load(kFloats, tile + j * kLaneStride + v * kFloatLanes);
      squared_norm = MulAdd(cell, cell, squared_norm);
    }
    const PointFilter<Vector<float>> filter(
        state.lane_limits, squared_norm,
        MulAdd(Sqrt(squared_norm), Set(kFloats, kFramingError), Set(kFloats, center_error)));
    const auto near = filter.at_most(BitCast(kFloats, Min(Or(best[v], Not(keep)), infinite)));
    const auto gap = filter.at_least(BitCast(kFloats, And(second[v], keep))) - near;
    StoreU(BitCast(kInts, AndNot(keep, best[v])), kInts, labels + v * kFloatLanes);
    StoreU(gap, kFloats, gaps + v * kFloatLanes);
    const auto decided = And(filter.in_range(near), gap > Zero(kFloats));
    undecided |= mask_bits(kFloats, Not(decided)) << (v * kFloatLanes);
  }
  return undecided;
}

// Runs `filter(vectors, tile, ahead, labels, gaps)` over some points, with `Vectors` vectors of
// them or with one. Lists the positions of the points that it leaves undecided, and returns how
// many.
template <int Vectors, class T, class Filter>
HWY_INLINE int filter_points(const SearchState& state, const MatrixView<const T>& rows, int worker,
                             const std::int32_t* offsets, int total, std::int32_t* labels,
                             float* gaps, std::int32_t* undecided, Index steps,
                             const Filter& filter) {
  float* tile = state.scratch[worker].tile.data();
  const int lead = prefetch_lead(state);
  int undecided_count = 0;
  for (int first = 0; first < total; first += kLaneTileRows) {
    const int end = std::min(first + kLaneTileRows, total);
    transpose(rows, offsets + first, end - first, tile, Framer<T>(state));
    for (int p = first, next = 0; p < end; p = next) {
      std::uint64_t bits = 0;
      const auto run = [&](auto vectors) HWY_ATTR {
        next = p + vectors * kFloatLanes;
        const RowPrefetcher ahead(rows, offsets, p + lead, std::min(next + lead, total), steps);
        bits = filter(vectors, tile + (p - first), ahead, labels + p, gaps + p);
      };
      if (Vectors > 1 && end - p > (Vectors - 1) * kFloatLanes)
        run(std::integral_constant<int, Vectors>());
      if (next <= p) run(std::integral_constant<int, 1>());
      for (; bits != 0 && p + std::countr_zero(bits) < end; bits &= bits - 1) {
        undecided[undecided_count++] = p + std::countr_zero(bits);
      }
    }
  }
  return undecided_count;
}

template <class T>
void nearest_by_lanes(const SearchState& state, const MatrixView<const T>& rows, int worker,
                      const std::int32_t* offsets, int total, std::int32_t* labels, float* gaps) {
  const auto filter = [&](auto vectors, const float* tile, const RowPrefetcher& ahead,
                          std::int32_t* to_labels, float* to_gaps) HWY_ATTR {
    std::uint64_t bits = 0;
    with_features(state.features, [&](auto features) HWY_ATTR {
      bits = filter_lanes<decltype(vectors)::value>(state, tile, features, center_error<T>(state),
                                                    ahead, to_labels, to_gaps);
    });
    return bits;
  };
  BlockArray<std::int32_t> undecided;
  const int count = filter_points<kLaneVectors>(state, rows, worker, offsets, total, labels, gaps,
                                                undecided, state.clusters, filter);
  for (const std::int32_t point : std::span(undecided, count)) {
    const NearestTwo nearest = search_all(state, rows.row(offsets[point]));
    labels[point] = nearest.label;
    gaps[point] = nearest.gap(state.frame->scale, kFloatInfinity);
  }
}

// Floats take the points that shorts leave undecided. Returns how many those were.
template <class T>
Index nearest_by_shorts(const SearchState& state, const MatrixView<const T>& rows,
                        const Batch& batch, std::int32_t* labels, float* gaps) {
  const auto filter = [&](auto vectors, const float* tile, const RowPrefetcher& ahead,
                          std::int32_t* to_labels, float* to_gaps) HWY_ATTR {
    return filter_shorts<decltype(vectors)::value>(state, tile, center_error<T>(state), ahead,
                                                   to_labels, to_gaps);
  };
  BlockArray<std::int32_t> undecided;
  const int count = filter_points<kShortVectors>(
      state, rows, batch.worker, batch.offsets, batch.count, labels, gaps, undecided,
      state.clusters / kShortGroup + divide_up(state.features, 16), filter);
  BlockArray<std::int32_t> offsets;
  BlockArray<std::int32_t> their_labels;
  BlockArray<float> their_gaps;
  if (count == 0) return 0;
  for (int i = 0; i < count; ++i) offsets[i] = batch.offsets[undecided[i]];
  nearest_by_lanes(state, rows, batch.worker, offsets, count, their_labels, their_gaps);
  for (int i = 0; i < count; ++i) {
    labels[undecided[i]] = their_labels[i];
    gaps[undecided[i]] = their_gaps[i];
  }
  return count;
}

}  // namespace
}  // namespace reckon::lloyd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
