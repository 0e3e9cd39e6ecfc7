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
constexpr Index kLongRow = 256;  // Only a few such rows can be on their way from memory at once.
static_assert(kPanelTileRows % kFloatLanes == 0 && kPanelTileRows % kRegisterRows == 0);

// Points in their filter format. Slots past the count repeat a point.
struct Tile {
  const std::uint32_t* words[kPanelTileRows];
  HWY_ALIGN float squared_norms[kPanelTileRows] = {};
  HWY_ALIGN float errors[kPanelTileRows] = {};
  HWY_ALIGN float factors[kPanelTileRows] = {};  // -2 times the step.
  Vector<float> least[kPanelTileRows];           // Each lane's lowest score.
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
  static HWY_INLINE Vector<float> finish(Sum sum, const float* /*steps*/) { return sum; }
  static void code(const FramedRows& rows, int /*bias*/, std::uint8_t* /*bytes*/,
                   Index /*byte_stride*/, ByteCode* codes) {
    code_as_floats(rows, codes);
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
  static HWY_INLINE Sum add(Sum sum, Sum point, Sum centroids) {
    return add_quads(sum, point, centroids);
  }
  static HWY_INLINE Vector<float> finish(Sum sum, const float* steps) {
    return ConvertTo(kFloats, sum) * Load(kFloats, steps);
  }
  static constexpr auto code = code_as_bytes;
};
#else
using ByteDot = FloatDot;  // Never chosen without VNNI.
#endif

constexpr int kPointBias = 128;  // VNNI takes one operand without a sign.

Index padded_clusters(const SearchState& state) { return round_up(state.clusters, kFloatLanes); }

// Writes `row_of(0)` to `row_of(count - 1)`, a vector's worth at most, in the format of Dot.
template <class Dot, class T, class RowOf>
HWY_INLINE void encode(const SearchState& state, int worker, const RowOf& row_of, int count,
                       int bias, std::uint8_t* to, Index byte_stride, ByteCode* codes) {
  constexpr bool kInPlace = std::is_same_v<Dot, FloatDot>;
  const Index features = state.features;
  float* framed = kInPlace ? reinterpret_cast<float*>(to) : state.scratch[worker].framed.data();
  const Index stride = tile_stride_for(features);
  const Framer<T> framer(state);
  for (int r = 0; r < count; ++r) frame_row(framer, row_of(r), features, framed + r * stride);
  Dot::code({framed, stride, features, count, center_error<T>(state)}, bias, to, byte_stride,
            codes);
}

// Packs the centroids [begin, end), which are whole vectors and may run into the padding.
template <class Dot>
void pack_panels(const SearchState& state, Index begin, Index end, int worker) {
  const Panels& panels = Dot::panels(state);
  const FilterLimits limits = Dot::limits(state.features);
  const Index words = Dot::words(state.features);
  const Index padded = padded_clusters(state);
  const Index byte_stride = 4 * tile_stride_for(words);
  auto* group = reinterpret_cast<std::uint8_t*>(state.scratch[worker].tile.data());
  ByteCode codes[kFloatLanes];
  for (Index c = begin; c < std::min(end, padded); ++c) {
    if (c % kFloatLanes == 0) {
      encode<Dot, double>(
          state, worker, [&](int r) { return state.centroids + (c + r) * state.features; },
          static_cast<int>(std::min<Index>(kFloatLanes, state.clusters - c)), 0, group, byte_stride,
          codes);
    }
    std::uint8_t* encoded = group + c % kFloatLanes * byte_stride;
    ByteCode code = codes[c % kFloatLanes];
    if (c >= state.clusters || state.is_copy[c] != 0 || !limits.admits(code)) {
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
                              float* HWY_RESTRICT scores, Index score_stride, Index padded) {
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

  // Locals, since a vector store may alias anything.
  const float* squared_norms = panels.squared_norms.data() + first;
  const float* steps = panels.steps.data() + first;
  float* minima = scores + padded + first / kPanelVectors;
  RECKON_UNROLL for (int r = 0; r < kRegisterRows; ++r) {
    const auto factor = Set(kFloats, tile.factors[row + r]);
    const Index at = (row + r) * score_stride;
    Vector<float> least;
    RECKON_UNROLL for (int v = 0; v < Vectors; ++v) {
      const auto score = MulAdd(Dot::finish(sums[r][v], steps + v * kFloatLanes), factor,
                                Load(kFloats, squared_norms + v * kFloatLanes));
      Store(score, kFloats, scores + at + first + v * kFloatLanes);
      least = v == 0 ? score : Min(least, score);
    }
    Store(least, kFloats, minima + at);
    tile.least[row + r] = Min(tile.least[row + r], least);
  }
}

template <class Dot, int Vectors = kPanelVectors>
HWY_INLINE auto panel_scorer(Index width) {
  if constexpr (Vectors > 1) {
    if (width < Vectors * kFloatLanes) return panel_scorer<Dot, Vectors - 1>(width);
  }
  return &score_panel<Dot, Vectors>;
}

// `offsets` holds `count` rows, of which this codes the first vector's worth.
template <class Dot, class T>
HWY_INLINE void encode_points(const SearchState& state, int worker, const MatrixView<const T>& rows,
                              const std::int32_t* offsets, int count, std::uint8_t* to,
                              Index byte_stride, ByteCode* codes) {
  const int ahead = rows.columns >= kLongRow ? 2 : kFloatLanes;
  double* spare = state.scratch[worker].gathered.data();
  const auto row_of = [&](int r) HWY_ATTR {
    if (r + ahead < count) prefetch_row(rows, offsets[r + ahead]);
    return packed_row(rows, offsets[r], spare);
  };
  encode<Dot, T>(state, worker, row_of, std::min(count, kFloatLanes), kPointBias, to, byte_stride,
                 codes);
}

template <class T>
void store_codes(const SearchState& state, const MatrixView<const T>& rows, const Batch& batch) {
  const Index stride = CpuSearch::code_stride(state.features);
  StoredCodes& stored = *batch.stored;
  ByteCode codes[kFloatLanes];
  for (int i = 0; i < batch.block_rows; i += kFloatLanes) {
    const int left = batch.block_rows - i;
    encode_points<ByteDot>(state, batch.worker, rows, all_offsets() + i, left,
                           &stored.bytes[StoredCodes::offset(batch.block, batch.first + i, stride)],
                           stride, codes);
    std::copy_n(codes, std::min(left, kFloatLanes), &stored.codes[batch.first + i]);
  }
  stored.block_is_coded[batch.block] = 1;
}

// Calls `visit(tile, first, count, scores)` for each scored tile of the batch. It returns the
// offsets of the rows that it will soon read, which are prefetched while the next tile is scored.
template <class Dot, class T, class Visit>
HWY_INLINE void for_each_scored_tile(const SearchState& state, const MatrixView<const T>& rows,
                                     const Batch& batch, const Visit& visit) {
  const WorkerScratch& scratch = state.scratch[batch.worker];
  const Index words = Dot::words(state.features);
  const Index padded = padded_clusters(state);
  const Index score_stride = score_stride_for(state.clusters);
  const Index byte_stride = 4 * tile_stride_for(words);
  const StoredCodes* stored = std::is_same_v<Dot, FloatDot> ? nullptr : batch.stored;
  if (stored != nullptr && stored->block_is_coded[batch.block] == 0)
    store_codes(state, rows, batch);
  const MatrixView<std::uint8_t> stored_rows(
      stored != nullptr ? &stored->bytes[StoredCodes::offset(batch.block, batch.first, 4 * words)]
                        : nullptr,
      batch.block_rows, 4 * words);

  std::span<const std::int32_t> wanted;
  Tile tile;
  for (int first = 0; first < batch.count; first += kPanelTileRows) {
    const int count = std::min(kPanelTileRows, batch.count - first);
    ByteCode codes[kPanelTileRows];
    for (int r = 0; r < count; ++r) {
      std::uint8_t* bytes = reinterpret_cast<std::uint8_t*>(scratch.tile.data()) + r * byte_stride;
      if (stored != nullptr) {
        bytes = &stored_rows(batch.offsets[first + r], 0);
        codes[r] = stored->codes[batch.first + batch.offsets[first + r]];
      } else if (r % kFloatLanes == 0) {
        encode_points<Dot>(state, batch.worker, rows, batch.offsets + first + r,
                           batch.count - first - r, bytes, byte_stride, codes + r);
      }
      tile.words[r] = reinterpret_cast<const std::uint32_t*>(bytes);
      tile.squared_norms[r] = codes[r].squared_norm;
      tile.errors[r] = codes[r].error;
      tile.factors[r] = -2 * codes[r].step;
    }
    for (int r = count; r < round_up(count, kRegisterRows); ++r) tile.words[r] = tile.words[0];
    for (auto& least : tile.least) least = Set(kFloats, kFloatInfinity);
    const Index steps = divide_up(padded, kPanelWidth) * divide_up(count, kRegisterRows);
    const int next_end = std::min(first + count + kPanelTileRows, batch.count);
    RowPrefetcher rechecked(rows, wanted.data(), 0, static_cast<int>(wanted.size()), steps);
    RowPrefetcher next =
        stored != nullptr
            ? RowPrefetcher(stored_rows, batch.offsets, first + count, next_end, steps)
            : RowPrefetcher(rows, batch.offsets, first + count, next_end, steps);
    for (Index panel = 0; panel < padded; panel += kPanelWidth) {
      const auto score = panel_scorer<Dot>(padded - panel);
      for (int r = 0; r < count; r += kRegisterRows) {
        next.step();
        if (stored != nullptr) rechecked.step();
        score(Dot::panels(state), panel, words, tile, r, scratch.scores.data(), score_stride,
              padded);
      }
    }
    wanted = visit(tile, first, count, scratch.scores.data());
  }
  RowPrefetcher(rows, wanted.data(), 0, static_cast<int>(wanted.size()), 1).step();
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

}  // namespace
}  // namespace reckon::lloyd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
