// Method::lanes: a tile of points is transposed, so that a vector holds one feature of many points.
// Bound by arithmetic: 2 d + 4 vector operations for each centroid and vector of points.
#include "kernels/kmeans/cpu_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reckon::lloyd::HWY_NAMESPACE {
namespace {

constexpr int kLaneVectors = 4;  // Independent sums, to cover the latency of an addition.
constexpr Tag<std::uint32_t> kWords;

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

// `convert(tag, cells, feature)` turns a piece of a row into lanes of Cell.
template <int Width, class T, class Cell, class Convert>
HWY_INLINE void transpose_in_pieces(const MatrixView<const T>& rows, const std::int32_t* offsets,
                                    int count, Cell* HWY_RESTRICT tile, const Convert& convert) {
  const hn::CappedTag<T, Width> piece_tag;
  const T* const data = rows.data;
  const Index row_stride = rows.row_stride;
  const Index features = rows.columns;
  for (int p = 0; p < count; p += kLanes<Cell>) {
    for (Index j = 0; j < features; j += Width) {
      const auto piece = [&](int lane) HWY_ATTR {
        return convert(piece_tag, LoadU(piece_tag, data + offsets[p + lane] * row_stride + j), j);
      };
      Vector<Cell> columns[Width];
      transpose_pieces(Tag<Cell>(), piece, columns);
      RECKON_UNROLL for (int c = 0; c < Width; ++c) {
        Store(columns[c], Tag<Cell>(), tile + (j + c) * kLaneStride + p);
      }
    }
  }
}

// Fills tile[feature][point] for whole vectors of points; surplus lanes repeat a point.
template <class T, class Cell, class Convert>
HWY_NOINLINE void transpose(const MatrixView<const T>& rows, const std::int32_t* offsets, int count,
                            Cell* HWY_RESTRICT tile, const Convert& convert) {
  // A piece may run on into the next row, so the last row goes cell by cell, as do strided rows.
  const bool packed = rows.column_stride == 1 && rows.row_stride >= rows.columns;
  const int whole = packed ? count - (offsets[count - 1] == rows.rows - 1 ? 1 : 0) : 0;
  if (whole > 0) {
    std::int32_t padded[kLaneTileRows + kMostLanes];
    std::copy_n(offsets, whole, padded);
    std::fill_n(padded + whole, kMostLanes, offsets[0]);
    if (rows.columns <= 2) {
      transpose_in_pieces<std::min(2, kDoubleLanes)>(rows, padded, count, tile, convert);
    } else if (rows.columns <= 4) {
      transpose_in_pieces<std::min(4, kDoubleLanes)>(rows, padded, count, tile, convert);
    } else {
      transpose_in_pieces<kDoubleLanes>(rows, padded, count, tile, convert);
    }
  }
  const hn::CappedTag<T, 1> one;
  for (int p = whole; p < (whole > 0 ? count : round_up(count, kLanes<Cell>)); ++p) {
    for (Index j = 0; j < rows.columns; ++j) {
      const T cell = rows(offsets[std::min(p, count - 1)], j);
      tile[j * kLaneStride + p] = GetLane(convert(one, Set(one, cell), j));
    }
  }
}

// Squared distances in double from the points of a tile to one centroid, or the other way round.
template <class Other>
HWY_INLINE Vector<double> lane_distances(const double* by_feature, Index stride, Index features,
                                         const Other& other) {
  auto sum = Zero(kDoubles);
  for (Index j = 0; j < features; ++j) {
    const auto difference = LoadU(kDoubles, by_feature + j * stride) - Set(kDoubles, other[j]);
    sum = sum + difference * difference;
  }
  return sum;
}

template <class T>
HWY_NOINLINE NearestTwo search_all(const SearchState& state, VectorView<const T> row) {
  for (Index j = 0; j < row.size; ++j) require_usable(&row[j], 1);
  const Index padded = round_up(state.clusters, kDoubleLanes);
  NearestTwo nearest;
  for (Index c = 0; c < padded; c += kDoubleLanes) {
    const auto distances =
        lane_distances(state.centroids_by_feature.data() + c, padded, state.features, row);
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
    const auto near = filter.at_most(BitCast(kFloats, Or(best[v], Not(keep))));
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
  int undecided_count = 0;
  for (int first = 0; first < total; first += kLaneTileRows) {
    const int end = std::min(first + kLaneTileRows, total);
    transpose(rows, offsets + first, end - first, tile, Framer<T>(state));
    for (int p = first, next = 0; p < end; p = next) {
      const bool full = end - p > (Vectors - 1) * kFloatLanes;
      next = p + (full ? Vectors : 1) * kFloatLanes;
      const RowPrefetcher ahead(rows, offsets, p + kLaneTileRows,
                                std::min(next + kLaneTileRows, total), steps);
      const float* part = tile + (p - first);
      std::uint64_t bits =
          full ? filter(std::integral_constant<int, Vectors>(), part, ahead, labels + p, gaps + p)
               : filter(std::integral_constant<int, 1>(), part, ahead, labels + p, gaps + p);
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

// Seeding has so few trials that a filter would cost more than the doubles themselves.
template <class T>
void find_nearer_by_lanes(const SearchState& state, const MatrixView<const T>& rows,
                          const Batch& batch, const NearerQuery& query) {
  constexpr Tag<std::uint64_t> kMarks;
  auto* tile = reinterpret_cast<double*>(state.scratch[batch.worker].tile.data());
  HWY_ALIGN double closest[kLaneTileRows];
  HWY_ALIGN double weights[kLaneTileRows];
  HWY_ALIGN std::uint64_t marks[kLaneTileRows];
  for (int first = 0; first < batch.count; first += kLaneTileRows) {
    const int count = std::min(kLaneTileRows, batch.count - first);
    const int padded = static_cast<int>(round_up(count, kDoubleLanes));
    const std::int32_t* offsets = batch.offsets + first;
    transpose(rows, offsets, count, tile, [](auto tag, auto cells, Index) HWY_ATTR {
      return resize_lanes<double>(tag, cells);
    });
    RowPrefetcher ahead(rows, batch.offsets, first + count,
                        std::min(first + 2 * count, batch.count), state.clusters);
    for (int p = 0; p < count; ++p) closest[p] = query.closest[offsets[p]];
    for (int p = 0; p < count; ++p) weights[p] = query.weights ? query.weights[offsets[p]] : 1;
    for (int p = count; p < padded; ++p) closest[p] = weights[p] = 0;
    std::fill_n(marks, padded, 0);

    with_features(state.features, [&](auto features) HWY_ATTR {
      for (Index trial = 0; trial < state.clusters; ++trial) {
        const double* centroid = state.centroids + trial * features;
        ahead.step();
        const auto bit = Set(kMarks, std::uint64_t{1} << trial);
        auto gain = Zero(kDoubles);
        for (int p = 0; p < padded; p += kDoubleLanes) {
          const auto saved = Load(kDoubles, closest + p) -
                             lane_distances(tile + p, kLaneStride, features, centroid);
          const auto nearer = saved > Zero(kDoubles);
          gain = MulAdd(IfThenElseZero(nearer, saved), Load(kDoubles, weights + p), gain);
          Store(Or(Load(kMarks, marks + p), IfThenElseZero(RebindMask(kMarks, nearer), bit)),
                kMarks, marks + p);
        }
        query.gains[trial] += sum_of_lanes(gain);
      }
    });
    for (int p = 0; p < count; ++p) query.marks[offsets[p]] = static_cast<std::uint16_t>(marks[p]);
  }
}

}  // namespace
}  // namespace reckon::lloyd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
