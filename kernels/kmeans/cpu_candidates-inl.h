// From a tile's scores to exact answers: lists the centroids that the filter cannot rule out, and
// compares them in double.
#include "kernels/kmeans/cpu_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reckon::lloyd::HWY_NAMESPACE {
namespace {

// Calls `function(first centroid, scores, possible)` for vectors of a point's scores that hold all
// those of at most `limit`, and `passed(minima, possible)` for what stands for the others. Which
// are possible cannot be predicted, so only the choice of panels takes a branch.
template <class Function, class Passed>
HWY_INLINE void for_each_possible(const float* scores, Index padded, float limit,
                                  const Function& function, const Passed& passed) {
  const auto bound = Set(kFloats, limit);
  const auto open = [&](Index begin, Index end) HWY_ATTR {
    for (Index c = begin; c < end; c += kFloatLanes) {
      const auto score = Load(kFloats, scores + c);
      function(c, score, score <= bound);
    }
  };
  constexpr Index kMostPanelsToOpen = 3;
  const Index panels = divide_up(padded, kPanelWidth);
  if (panels <= kMostPanelsToOpen) return open(0, padded);
  for (Index first = 0; first < panels; first += 64) {
    std::uint64_t hits = 0;
    for (Index panel = std::min(first + 64, panels) - 1; panel >= first; --panel) {
      const auto minima = Load(kFloats, scores + padded + panel * kFloatLanes);
      passed(minima, minima <= bound);
      hits = 2 * hits + (AllFalse(kFloats, minima <= bound) ? 0 : 1);
    }
    for (; hits != 0; hits &= hits - 1) {
      const Index begin = (first + std::countr_zero(hits)) * kPanelWidth;
      open(begin, std::min(begin + kPanelWidth, padded));
    }
  }
}

// Each lane's largest squared norm among the centroids with a score of at most `limit`.
HWY_INLINE Vector<float> largest_possible(const float* scores, Index padded, float limit,
                                          const float* squared_norms) {
  auto largest = Zero(kFloats);
  for_each_possible(
      scores, padded, limit,
      [&](Index c, Vector<float>, auto possible) HWY_ATTR {
        largest = Max(largest, IfThenElseZero(possible, Load(kFloats, squared_norms + c)));
      },
      [](Vector<float>, auto) HWY_ATTR {});
  return largest;
}

// The points of a tile that the filter left undecided, with their candidates. They wait while the
// next tile is scored, which gives their rows time to arrive from memory.
struct Undecided {
  int first = 0;  // Of the tile, in the batch.
  int count = 0;
  int points[kPanelTileRows];
  HWY_ALIGN float others[kPanelTileRows];  // A bound on the distance to what was ruled out.

  // Pairs of a point and a candidate, in rising order of both.
  int pair_count = 0;
  std::int32_t* pair_points = nullptr;
  std::int32_t* pair_centroids = nullptr;
};

// Appends the centroids with a score of at most `limit`. Returns each lane's lowest other score.
HWY_INLINE Vector<float> list_candidates(const float* scores, Index padded, float limit, int point,
                                         std::int32_t* points, std::int32_t* centroids,
                                         int& count) {
  const auto infinite = Set(kFloats, kFloatInfinity);
  auto others = infinite;
  const auto note = [&](Vector<float> score, auto possible)
                        HWY_ATTR { others = Min(others, IfThenElse(possible, infinite, score)); };
  const auto append = [&](Index c, Vector<float> score, auto possible) HWY_ATTR {
    note(score, possible);
    const auto indices = LoadU(kInts, all_offsets()) + Set(kInts, static_cast<std::int32_t>(c));
    StoreU(Compress(indices, RebindMask(kInts, possible)), kInts, centroids + count);
    StoreU(Set(kInts, point), kInts, points + count);
    count += static_cast<int>(CountTrue(kFloats, possible));
  };
  for_each_possible(scores, padded, limit, append, note);
  return others;
}

// Decides what it can of a scored tile. `labels` and `gaps` start at the tile.
HWY_NOINLINE void filter_tile(const SearchState& state, const Panels& panels, Tile& tile, int count,
                              const float* scores, std::int32_t* labels, float* gaps,
                              Undecided& undecided) {
  const Index padded = padded_clusters(state);
  const Index stride = score_stride_for(state.clusters);
  HWY_ALIGN float best[kPanelTileRows];
  HWY_ALIGN float limits[kPanelTileRows];  // -infinity for a point that is out of range.
  const auto set_limits = [&](const auto& limit_of) HWY_ATTR {
    for_each_filter(panels, tile, count, [&](const auto& filter, int p) HWY_ATTR {
      const auto limit = limit_of(filter, p) - Load(kFloats, tile.squared_norms + p);
      const auto in_range = filter.in_range(filter.at_most(Load(kFloats, best + p)));
      Store(IfThenElse(in_range, limit, Set(kFloats, -kFloatInfinity)), kFloats, limits + p);
    });
  };
  set_limits([&](const auto& filter, int p) HWY_ATTR {
    Store(min_of_each(tile.least + p) + Load(kFloats, tile.squared_norms + p), kFloats, best + p);
    return filter.limit_to_beat(Load(kFloats, best + p));
  });
  if (panels.norms_vary) {
    for (int r = 0; r < count; ++r) {
      tile.least[r] =
          largest_possible(scores + r * stride, padded, limits[r], panels.squared_norms.data());
    }
    set_limits([&](const auto& filter, int p) HWY_ATTR {
      return filter.limit_to_beat(Load(kFloats, best + p), max_of_each(tile.least + p));
    });
  }

  std::int32_t* const points = undecided.pair_points;
  std::int32_t* const centroids = undecided.pair_centroids;
  int pairs = 0;
  int left = 0;
  for (int r = 0; r < count; ++r) {
    const int before = pairs;
    int decided = 0;
    if (limits[r] != -kFloatInfinity) {
      tile.least[r] =
          list_candidates(scores + r * stride, padded, limits[r], r, points, centroids, pairs);
      labels[r] = centroids[before];
      decided = pairs == before + 1 ? 1 : 0;
    } else {
      pairs += static_cast<int>(state.clusters);
      std::iota(centroids + before, centroids + pairs, 0);
      std::fill(points + before, points + pairs, r);
    }
    pairs -= decided;
    undecided.points[left] = r;
    left += 1 - decided;
  }
  undecided.pair_count = pairs;
  undecided.count = left;

  for_each_filter(panels, tile, count, [&](const auto& filter, int p) HWY_ATTR {
    const auto others =
        filter.at_least(min_of_each(tile.least + p) + Load(kFloats, tile.squared_norms + p));
    StoreU(others - filter.at_most(Load(kFloats, best + p)), kFloats, gaps + p);
    const auto filtered = Load(kFloats, limits + p) > Set(kFloats, -kFloatInfinity);
    Store(IfThenElse(filtered, others, Set(kFloats, kFloatInfinity)), kFloats,
          undecided.others + p);
  });
}

// One flat loop over the pairs, since a loop for each point would mispredict its end.
template <class T>
HWY_NOINLINE void settle(const SearchState& state, const MatrixView<const T> rows,
                         const Batch& batch, const Undecided& undecided, std::int32_t* labels,
                         float* gaps) {
  constexpr int kPairsAtOnce = 64;
  const Index features = state.features;
  const std::int32_t* offsets = batch.offsets + undecided.first;
  const std::int32_t* points = undecided.pair_points;
  const std::int32_t* centroids = undecided.pair_centroids;
  double* spare = state.scratch[batch.worker].gathered.data();
  NearestTwo nearest[kPanelTileRows];
  for (int first = 0; first < undecided.pair_count; first += kPairsAtOnce) {
    const int count = std::min(kPairsAtOnce, undecided.pair_count - first);
    double distances[kPairsAtOnce];
    for (int i = 0; i < count; ++i) {
      distances[i] = squared_distance(packed_row(rows, offsets[points[first + i]], spare),
                                      state.centroids + centroids[first + i] * features, features);
    }
    for (int i = 0; i < count; ++i)
      nearest[points[first + i]].offer(distances[i], centroids[first + i]);
  }
  for (const int r : std::span(undecided.points, undecided.count)) {
    if (undecided.others[r] == kFloatInfinity)
      require_usable(packed_row(rows, offsets[r], spare), features);
    labels[undecided.first + r] = nearest[r].label;
    gaps[undecided.first + r] = nearest[r].gap(state.frame->scale, undecided.others[r]);
  }
}

// Returns the number of exact distances that it took.
template <class Dot, class T>
Index nearest_by_panels(const SearchState& state, const MatrixView<const T>& rows,
                        const Batch& batch, std::int32_t* labels, float* gaps) {
  const Buffer<std::int32_t>& pairs = state.scratch[batch.worker].candidates;
  Undecided undecided;
  undecided.pair_points = pairs.data();
  undecided.pair_centroids = pairs.data() + pairs.size() / 2;
  std::int32_t wanted[kPanelTileRows];
  Index rechecks = 0;
  for_each_scored_tile<Dot>(state, rows, batch,
                            [&](Tile& tile, int first, int count, const float* scores) HWY_ATTR {
                              if (undecided.count > 0)
                                settle(state, rows, batch, undecided, labels, gaps);
                              undecided.first = first;
                              filter_tile(state, Dot::panels(state), tile, count, scores,
                                          labels + first, gaps + first, undecided);
                              rechecks += undecided.pair_count;
                              for (int i = 0; i < undecided.count; ++i)
                                wanted[i] = batch.offsets[first + undecided.points[i]];
                              return std::span<const std::int32_t>(wanted, undecided.count);
                            });
  if (undecided.count > 0) settle(state, rows, batch, undecided, labels, gaps);
  return rechecks;
}

}  // namespace
}  // namespace reckon::lloyd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
