// Method::bytes and Method::floats: a small matrix product with centroids across the lanes. A tile
// of points is scored against every centroid, and only then are its candidates rechecked.
// Bound by arithmetic, k d multiply-adds a point at 64 (VNNI) or 16 (float) to an AVX-512
// instruction; for few centroids, by the d bytes of a point's stored code.
#include "kernels/kmeans/cpu_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reckon::lloyd::HWY_NAMESPACE {
namespace {

// The register tile: 24 sums of 32 registers, or 12 of 16.
constexpr int kRegisterRows = 6;
constexpr int kPanelVectors = kFloatLanes == 16 ? 4 : 2;
constexpr int kPanelWidth = kPanelVectors * kFloatLanes;
constexpr int kTileLanes = kPanelTileRows + kFloatLanes;

// Points in their filter format. Slots past the count repeat the last point.
struct Tile {
  const std::uint32_t* words[kPanelTileRows];
  HWY_ALIGN float squared_norms[kTileLanes] = {};
  HWY_ALIGN float errors[kTileLanes] = {};
  HWY_ALIGN float factors[kTileLanes] = {};  // -2 times the step.
  Vector<float> least[kPanelTileRows];       // Each lane's lowest score.
};

struct FloatDot {
  using Sum = Vector<float>;
  static Index words(Index features) { return features; }
  static const Panels& panels(const SearchState& state) { return state.floats; }
  static FilterLimits limits(Index features) {
    return FilterLimits::expanded(kFloatRange, static_cast<float>(features + 8));
  }

  static HWY_INLINE Sum start(const Panels& /*panels*/, Index /*centroid*/) {
    return Zero(kFloats);
  }
  static HWY_INLINE Sum load(const std::uint32_t* words) {
    return BitCast(kFloats, Load(Tag<std::uint32_t>(), words));
  }
  static HWY_INLINE Sum broadcast(const std::uint32_t* word) {
    return Set(kFloats, *reinterpret_cast<const float*>(word));
  }
  static HWY_INLINE Sum add(Sum sum, Sum point, Sum centroids) {
    return MulAdd(point, centroids, sum);
  }
  static HWY_INLINE Vector<float> finish(Sum sum, const Panels& /*panels*/, Index /*centroid*/) {
    return sum;
  }

  template <class T>
  static HWY_INLINE ByteCode encode(const SearchState& state, const T* row, float* /*spare*/,
                                    int /*bias*/, void* to) {
    frame_row(state, row, static_cast<float*>(to));
    return {float_code(static_cast<float*>(to), state.features, center_error<T>(state)), 1};
  }
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
struct ByteDot {
  using Sum = Vector<std::int32_t>;
  static Index words(Index features) { return divide_up(features, 4); }
  static const Panels& panels(const SearchState& state) { return state.bytes; }
  static FilterLimits limits(Index /*features*/) { return FilterLimits::expanded(kFloatRange, 12); }

  static HWY_INLINE Sum start(const Panels& panels, Index centroid) {
    return Load(kInts, panels.corrections.data() + centroid);
  }
  static HWY_INLINE Sum load(const std::uint32_t* words) {
    return Load(kInts, reinterpret_cast<const std::int32_t*>(words));
  }
  static HWY_INLINE Sum broadcast(const std::uint32_t* word) {
    return Set(kInts, static_cast<std::int32_t>(*word));
  }
  // As assembly, the instruction needs no target attribute: CpuSearch has checked the processor.
  static HWY_INLINE Sum add(Sum sum, Sum point, Sum centroids) {
#if HWY_TARGET == HWY_AVX2
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(point.raw), "x"(centroids.raw));
#else
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(point.raw), "v"(centroids.raw));
#endif
    return sum;
  }
  static HWY_INLINE Vector<float> finish(Sum sum, const Panels& panels, Index centroid) {
    return ConvertTo(kFloats, sum) * Load(kFloats, panels.steps.data() + centroid);
  }

  template <class T>
  static HWY_INLINE ByteCode encode(const SearchState& state, const T* row, float* spare, int bias,
                                    void* to) {
    frame_row(state, row, spare);
    return byte_code(spare, state.features, center_error<T>(state), bias,
                     static_cast<std::uint8_t*>(to));
  }
};
#else
using ByteDot = FloatDot;  // Never chosen without VNNI.
#endif

constexpr int kPointBias = 128;  // VNNI takes one operand without a sign.

Index padded_clusters(const SearchState& state) { return round_up(state.clusters, kFloatLanes); }

// Packs the centroids [begin, end), which may run into the padding.
template <class Dot>
void pack_panels(const SearchState& state, Index begin, Index end, int worker) {
  const Panels& panels = Dot::panels(state);
  const WorkerScratch& scratch = state.scratch[worker];
  const FilterLimits limits = Dot::limits(state.features);
  const Index words = Dot::words(state.features);
  const Index padded = padded_clusters(state);
  auto* encoded = reinterpret_cast<std::uint8_t*>(scratch.tile.data());
  for (Index c = begin; c < std::min(end, padded); ++c) {
    ByteCode code = {{kFloatInfinity, 0}, 0};
    if (c < state.clusters && state.is_copy[c] == 0) {
      code =
          Dot::encode(state, state.centroids + c * state.features, scratch.row.data(), 0, encoded);
    }
    if (!limits.admits(code)) {
      code = {{kFloatInfinity, 0}, 0};
      std::fill_n(encoded, 4 * words, 0);
    }
    panels.codes[c] = code;
    panels.squared_norms[c] = code.squared_norm;
    panels.steps[c] = code.step;
    if constexpr (!std::is_same_v<Dot, FloatDot>) {
      const auto* cells = reinterpret_cast<const std::int8_t*>(encoded);
      panels.corrections[c] = -kPointBias * std::accumulate(cells, cells + 4 * words, 0);
    }
    const Index panel = c / kPanelWidth * kPanelWidth;
    const Index width = std::min<Index>(kPanelWidth, padded - panel);
    std::uint32_t* to = panels.words.data() + panel * words + (c - panel);
    for (Index w = 0; w < words; ++w) std::memcpy(to + w * width, encoded + 4 * w, 4);
  }
}

// score = |c|^2 - 2 x.c, for kRegisterRows points from `row` and the panel that starts at `first`.
template <class Dot, int Vectors>
HWY_NOINLINE void score_panel(const Panels& panels, Index first, Index words, Tile& tile, int row,
                              float* HWY_RESTRICT scores, Index score_stride) {
  typename Dot::Sum sums[kRegisterRows][Vectors];
  const std::uint32_t* points[kRegisterRows];
  RECKON_UNROLL for (int r = 0; r < kRegisterRows; ++r) {
    points[r] = tile.words[row + r];
    RECKON_UNROLL for (int v = 0; v < Vectors; ++v) {
      sums[r][v] = Dot::start(panels, first + v * kFloatLanes);
    }
  }
  const std::uint32_t* panel = panels.words.data() + first * words;
  Index w = 0;
  do {
    typename Dot::Sum centroids[Vectors];
    RECKON_UNROLL for (int v = 0; v < Vectors; ++v) centroids[v] =
        Dot::load(panel + v * kFloatLanes);
    RECKON_UNROLL for (int r = 0; r < kRegisterRows; ++r) {
      const auto point = Dot::broadcast(points[r] + w);
      RECKON_UNROLL for (int v = 0; v < Vectors; ++v) {
        sums[r][v] = Dot::add(sums[r][v], point, centroids[v]);
      }
    }
    panel += Vectors * kFloatLanes;
  } while (++w < words);

  RECKON_UNROLL for (int r = 0; r < kRegisterRows; ++r) {
    const auto factor = Set(kFloats, tile.factors[row + r]);
    auto least = tile.least[row + r];
    RECKON_UNROLL for (int v = 0; v < Vectors; ++v) {
      const Index centroid = first + v * kFloatLanes;
      const auto score = MulAdd(Dot::finish(sums[r][v], panels, centroid), factor,
                                Load(kFloats, panels.squared_norms.data() + centroid));
      Store(score, kFloats, scores + (row + r) * score_stride + centroid);
      least = Min(least, score);
    }
    tile.least[row + r] = least;
  }
}

template <class Dot, int Vectors = kPanelVectors>
HWY_INLINE auto panel_scorer(Index width) {
  if constexpr (Vectors > 1) {
    if (width < Vectors * kFloatLanes) return panel_scorer<Dot, Vectors - 1>(width);
  }
  return &score_panel<Dot, Vectors>;
}

template <class T>
void store_codes(const SearchState& state, const MatrixView<const T>& rows, const Batch& batch) {
  const WorkerScratch& scratch = state.scratch[batch.worker];
  const Index stride = CpuSearch::code_stride(state.features);
  for (Index i = 0; i < batch.block_rows; ++i) {
    // Whole vectors spill into the next row, which is another thread's after the last.
    std::uint8_t* to = batch.stored->bytes.data() + (batch.first + i) * stride;
    void* target = i + 1 < batch.block_rows ? static_cast<void*>(to) : scratch.tile.data();
    if (i + 2 < batch.block_rows) prefetch_row(rows, i + 2);
    batch.stored->codes[batch.first + i] =
        ByteDot::encode(state, packed_row(rows, i, scratch.gathered.data()), scratch.row.data(),
                        kPointBias, target);
    if (target != to) std::memcpy(to, target, stride);
  }
  batch.stored->block_is_coded[batch.block] = 1;
}

// Calls `visit(tile, first, count, scores, score_stride)` for each scored tile of the batch.
template <class Dot, class T, class Visit>
HWY_INLINE void for_each_scored_tile(const SearchState& state, const MatrixView<const T>& rows,
                                     const Batch& batch, const Visit& visit) {
  const WorkerScratch& scratch = state.scratch[batch.worker];
  const Index words = Dot::words(state.features);
  const Index padded = padded_clusters(state);
  const Index score_stride = score_stride_for(state.clusters);
  const StoredCodes* stored = std::is_same_v<Dot, FloatDot> ? nullptr : batch.stored;
  if (stored != nullptr && stored->block_is_coded[batch.block] == 0)
    store_codes(state, rows, batch);
  const auto stored_bytes = [&](int point) {
    return stored->bytes.data() + (batch.first + batch.offsets[point]) * 4 * words;
  };

  Tile tile;
  for (int first = 0; first < batch.count; first += kPanelTileRows) {
    const int count = std::min(kPanelTileRows, batch.count - first);
    for (int r = 0; r < count; ++r) {
      const Index offset = batch.offsets[first + r];
      ByteCode code;
      if (stored != nullptr) {
        tile.words[r] = reinterpret_cast<const std::uint32_t*>(stored_bytes(first + r));
        code = stored->codes[batch.first + offset];
      } else {
        if (first + r + 2 < batch.count) prefetch_row(rows, batch.offsets[first + r + 2]);
        float* to = scratch.tile.data() + r * tile_stride_for(words);
        tile.words[r] = reinterpret_cast<const std::uint32_t*>(to);
        code = Dot::encode(state, packed_row(rows, offset, scratch.gathered.data()),
                           scratch.row.data(), kPointBias, to);
      }
      tile.squared_norms[r] = code.squared_norm;
      tile.errors[r] = code.error;
      tile.factors[r] = -2 * code.step;
    }
    for (int r = 0; r < round_up(count, kRegisterRows); ++r) {
      tile.words[r] = tile.words[std::min(r, count - 1)];
      tile.least[r] = Set(kFloats, kFloatInfinity);
    }
    for (Index panel = 0; panel < padded; panel += kPanelWidth) {
      const auto score = panel_scorer<Dot>(padded - panel);
      for (int r = 0; r < count; r += kRegisterRows) {
        if (stored != nullptr && panel == 0) {
          const int ahead = first + r + kRegisterRows;
          for (int p = ahead; p < std::min(ahead + kRegisterRows, batch.count); ++p) {
            prefetch_bytes(stored_bytes(p), 4 * words);
          }
        }
        score(Dot::panels(state), panel, words, tile, r, scratch.scores.data(), score_stride);
      }
    }
    visit(tile, first, count, scratch.scores.data(), score_stride);
  }
}

// Calls `body(filter, p)` for each vector of a tile's points.
template <class Body>
HWY_INLINE void for_each_filter(const Panels& panels, const Tile& tile, int count,
                                const Body& body) {
  for (int p = 0; p < count; p += kFloatLanes) {
    body(PointFilter<Vector<float>>(panels.limits, Load(kFloats, tile.squared_norms + p),
                                    Load(kFloats, tile.errors + p)),
         p);
  }
}

struct Candidates {
  int count = 0;
  float least_other = 0;  // The lowest score that was ruled out.
};

// Lists the centroids with a score of at most `limit`, over the scores that it has already read.
HWY_INLINE Candidates list_candidates(float* scores, Index padded, float limit) {
  const auto bound = Set(kFloats, limit);
  const auto infinite = Set(kFloats, kFloatInfinity);
  auto others = infinite;
  int count = 0;
  const auto test = [&](Index c) HWY_ATTR {
    const auto score = Load(kFloats, scores + c);
    const auto ruled_out = score > bound;
    others = IfThenElse(ruled_out, Min(others, score), others);
    return mask_bits(kFloats, Not(ruled_out));
  };
  const auto list = [&](Index c, std::uint64_t bits) {
    for (; bits != 0; bits &= bits - 1) {
      const auto centroid = static_cast<std::int32_t>(c + std::countr_zero(bits));
      std::memcpy(scores + count++, &centroid, sizeof centroid);
    }
  };
  Index c = 0;
  for (; c + 64 <= padded; c += 64) {
    std::uint64_t bits = 0;
    RECKON_UNROLL for (int v = 0; v < 64; v += kFloatLanes) bits |= test(c + v) << v;
    list(c, bits);
  }
  std::uint64_t bits = 0;
  for (int v = 0; c + v < padded; v += kFloatLanes) bits |= test(c + v) << v;
  list(c, bits);
  return {count, min_of_lanes(others)};
}

HWY_INLINE std::int32_t listed(const float* scores, int i) {
  return std::bit_cast<std::int32_t>(scores[i]);
}

// Returns the number of exact distances that it took.
template <class Dot, class T>
Index nearest_by_panels(const SearchState& state, const MatrixView<const T>& rows,
                        const Batch& batch, std::int32_t* labels, float* gaps) {
  const Panels& panels = Dot::panels(state);
  double* spare = state.scratch[batch.worker].gathered.data();
  Index rechecks = 0;
  HWY_ALIGN float best[kTileLanes] = {};
  HWY_ALIGN float limits[kTileLanes];  // -infinity for a point that is out of range.
  HWY_ALIGN float others[kTileLanes] = {};
  int counts[kPanelTileRows];
  int undecided[kPanelTileRows];

  for_each_scored_tile<Dot>(
      state, rows, batch,
      [&](const Tile& tile, int first, int count, float* scores, Index stride) HWY_ATTR {
        for (int r = 0; r < count; ++r)
          best[r] = min_of_lanes(tile.least[r]) + tile.squared_norms[r];
        for_each_filter(panels, tile, count, [&](const auto& filter, int p) HWY_ATTR {
          const auto near = filter.at_most(Load(kFloats, best + p));
          const auto limit =
              filter.limit_to_beat(Load(kFloats, best + p)) - Load(kFloats, tile.squared_norms + p);
          Store(IfThenElse(filter.in_range(near), limit, Set(kFloats, -kFloatInfinity)), kFloats,
                limits + p);
          Store(near, kFloats, best + p);
        });

        int undecided_count = 0;
        for (int r = 0; r < count; ++r) {
          const Candidates found =
              list_candidates(scores + r * stride, padded_clusters(state), limits[r]);
          counts[r] = limits[r] == -kFloatInfinity ? 0 : found.count;
          others[r] = found.least_other + tile.squared_norms[r];
          labels[first + r] = listed(scores + r * stride, 0);
          undecided[undecided_count] = r;
          undecided_count += counts[r] != 1 ? 1 : 0;
        }
        constexpr int kAhead = 2;
        for (int i = 0; i < std::min(kAhead, undecided_count); ++i) {
          prefetch_row(rows, batch.offsets[first + undecided[i]]);
        }
        for_each_filter(panels, tile, count, [&](const auto& filter, int p) HWY_ATTR {
          const auto far = filter.at_least(Load(kFloats, others + p));
          Store(far, kFloats, others + p);
          StoreU(far - Load(kFloats, best + p), kFloats, gaps + first + p);
        });

        for (int i = 0; i < undecided_count; ++i) {
          if (i + kAhead < undecided_count) {
            prefetch_row(rows, batch.offsets[first + undecided[i + kAhead]]);
          }
          const int r = undecided[i];
          const T* row = packed_row(rows, batch.offsets[first + r], spare);
          const bool filtered = counts[r] > 0;
          if (!filtered) require_usable(row, state.features);
          const Index candidates = filtered ? counts[r] : state.clusters;
          NearestTwo nearest;
          for (int n = 0; n < candidates; ++n) {
            const Index c = filtered ? listed(scores + r * stride, n) : n;
            nearest.offer(
                squared_distance(row, state.centroids + c * state.features, state.features), c);
          }
          labels[first + r] = nearest.label;
          gaps[first + r] = nearest.gap(state.frame->scale, filtered ? others[r] : kFloatInfinity);
          rechecks += counts[r];
        }
      });
  return rechecks;
}

// Returns the number of exact distances that it took in vain.
template <class Dot, class T>
Index find_nearer_by_panels(const SearchState& state, const MatrixView<const T>& rows,
                            const Batch& batch, const NearerQuery& query) {
  const Panels& panels = Dot::panels(state);
  double* spare = state.scratch[batch.worker].gathered.data();
  const std::uint64_t trials = (std::uint64_t{1} << state.clusters) - 1;
  const double squared_scale = state.frame->scale * state.frame->scale;
  Index wasted = 0;
  HWY_ALIGN float limits[kTileLanes] = {};
  struct {
    std::int32_t offset;
    std::uint32_t trials;
  } pending[kPanelTileRows];

  for_each_scored_tile<Dot>(
      state, rows, batch,
      [&](const Tile& tile, int first, int count, const float* scores, Index stride) HWY_ATTR {
        for (int r = 0; r < count; ++r) {
          limits[r] = static_cast<float>(query.closest[batch.offsets[first + r]] * squared_scale);
        }
        for_each_filter(panels, tile, count, [&](const auto& filter, int p) HWY_ATTR {
          const auto distance = Sqrt(Load(kFloats, limits + p));
          const auto limit = filter.limit_within(distance) - Load(kFloats, tile.squared_norms + p);
          Store(IfThenElse(filter.in_range(distance), limit, Set(kFloats, kFloatInfinity)), kFloats,
                limits + p);
        });

        int pending_count = 0;
        for (int r = 0; r < count; ++r) {
          std::uint64_t ruled_out = 0;
          for (int c = 0; c < state.clusters; c += kFloatLanes) {
            const auto score = Load(kFloats, scores + r * stride + c);
            ruled_out |= mask_bits(kFloats, score > Set(kFloats, limits[r])) << c;
          }
          pending[pending_count] = {batch.offsets[first + r],
                                    static_cast<std::uint32_t>(trials & ~ruled_out)};
          pending_count += pending[pending_count].trials != 0 ? 1 : 0;
        }
        for (int i = 0; i < pending_count; ++i) {
          if (i == 0) prefetch_row(rows, pending[0].offset);
          if (i + 1 < pending_count) prefetch_row(rows, pending[i + 1].offset);
          const Index offset = pending[i].offset;
          const T* row = packed_row(rows, offset, spare);
          const double weight = query.weights != nullptr ? query.weights[offset] : 1;
          for (std::uint32_t bits = pending[i].trials; bits != 0; bits &= bits - 1) {
            const int trial = std::countr_zero(bits);
            const double saved =
                query.closest[offset] -
                squared_distance(row, state.centroids + trial * state.features, state.features);
            query.gains[trial] += weight * std::max(saved, 0.0);
            query.marks[offset] |= (saved > 0 ? 1U : 0U) << trial;
            wasted += saved > 0 ? 0 : 1;
          }
        }
      });
  return wasted;
}

}  // namespace
}  // namespace reckon::lloyd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
