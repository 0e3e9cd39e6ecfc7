// The first filter of Method::lanes when there are many centroids: points and centroids as 16-bit
// whole numbers on one grid, two features to a lane. Its scores are exact integers.
// Bound by arithmetic: d / 2 + 4 vector operations for each centroid and vector of points with
// VNNI, and d + 4 without.
#include "kernels/kmeans/cpu_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reckon::lloyd::HWY_NAMESPACE {
namespace {

// The low bits of a score give way to its centroid's index, so one minimum finds both.
std::int32_t index_mask_for(Index clusters) {
  return static_cast<std::int32_t>(std::bit_ceil(static_cast<std::uint64_t>(clusters)) - 1);
}

// Points lie within kGridRadius steps of the center and centroids within 4/5 of that, so neither a
// score |c|^2 / 2 - x.c nor half a squared distance overflows.
constexpr float kGridRadius = 32000;
constexpr std::int32_t kAboveAnyScore = 1'200'000'000;

// Works from the float centroids, which are packed first.
void pack_shorts(SearchState& state) {
  const Index features = state.features;
  const Index words = divide_up(features, 2);
  ShortGrid& grid = state.shorts;
  grid.radius = std::max(1.25F * state.lane_limits.largest_norm, 2 * state.frame->typical_norm);
  grid.step = grid.radius / kGridRadius;
  grid.limits = FilterLimits::direct(kFloatRange, 4);
  const float inverse = 1 / grid.step;
  for (Index c = 0; c < round_up(state.clusters, kShortGroup); ++c) {
    // [group][norm, then each word][centroid of the group]
    std::int32_t* to = &grid.words[c / kShortGroup * kShortGroup * (words + 1) + c % kShortGroup];
    const float* cells = state.lane_centroids.data() + c * features;
    const bool takes_part = c < state.clusters && cells[0] != kFloatInfinity;
    std::int32_t squared_norm = 0;
    float lost = 0;
    for (Index w = 0; w < words; ++w) {
      std::uint32_t pair = 0;
      for (Index j = 2 * w; takes_part && j < std::min(2 * w + 2, features); ++j) {
        const float whole = std::rint(cells[j] * inverse);
        const float rest = cells[j] - whole * grid.step;
        lost += rest * rest;
        squared_norm += static_cast<std::int32_t>(whole) * static_cast<std::int32_t>(whole);
        pair |= (static_cast<std::uint32_t>(static_cast<std::int32_t>(-whole)) & 0xffff)
                << (j % 2 * 16);
      }
      to[(w + 1) * kShortGroup] = static_cast<std::int32_t>(pair);
    }
    to[0] = takes_part ? squared_norm / 2 : INT32_MAX;
    if (!takes_part) continue;
    grid.limits.include(
        RowCode::of_rounded(static_cast<float>(squared_norm) * grid.step * grid.step, lost,
                            static_cast<float>(features)));
  }
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2

constexpr int kShortVectors = kFloatLanes == 16 ? 4 : 2;

// Keeps the two lowest scores of each point, with their centroids' indices in the low bits.
template <int Vectors, bool Vnni>
HWY_NOINLINE void score_shorts(const SearchState& state, const std::int32_t* points,
                               RowPrefetcher ahead, Vector<std::int32_t>* HWY_RESTRICT leaders) {
  const Index words = divide_up(state.features, 2);
  const auto keep = Set(kInts, ~index_mask_for(state.clusters));
  Vector<std::int32_t> best[Vectors];
  Vector<std::int32_t> second[Vectors];
  RECKON_UNROLL for (int v = 0; v < Vectors; ++v) best[v] = second[v] = Set(kInts, INT32_MAX);

  const std::int32_t* group = state.shorts.words.data();
  for (std::int32_t first = 0; first < state.clusters; first += kShortGroup) {
    ahead.step();
    Vector<std::int32_t> sums[kShortGroup][Vectors];
    RECKON_UNROLL for (int c = 0; c < kShortGroup; ++c) {
      RECKON_UNROLL for (int v = 0; v < Vectors; ++v) sums[c][v] = Set(kInts, group[c]);
    }
    group += kShortGroup;
    const std::int32_t* point = points;
    const std::int32_t* const end = group + words * kShortGroup;
    do {
      Vector<std::int32_t> pairs[Vectors];
      RECKON_UNROLL for (int v = 0; v < Vectors; ++v) pairs[v] =
          Load(kInts, point + v * kFloatLanes);
      RECKON_UNROLL for (int c = 0; c < kShortGroup; ++c) {
        const auto pair = Set(kInts, group[c]);
        RECKON_UNROLL for (int v = 0; v < Vectors; ++v) {
          sums[c][v] = add_pairs<Vnni>(sums[c][v], pairs[v], pair);
        }
      }
      point += Vectors * kFloatLanes;
      group += kShortGroup;
    } while (group != end);

    RECKON_UNROLL for (int c = 0; c < kShortGroup; ++c) {
      const auto index = Set(kInts, first + c);
      RECKON_UNROLL for (int v = 0; v < Vectors; ++v) {
        const auto packed = OrAnd(index, sums[c][v], keep);
        second[v] = Min(second[v], Max(best[v], packed));
        best[v] = Min(best[v], packed);
      }
    }
  }
  RECKON_UNROLL for (int v = 0; v < Vectors; ++v) {
    leaders[2 * v] = best[v];
    leaders[2 * v + 1] = second[v];
  }
}

// Returns a bit for each point that the filter could not decide.
template <int Vectors>
HWY_NOINLINE std::uint64_t filter_shorts(const SearchState& state, const float* tile,
                                         float center_error, RowPrefetcher ahead,
                                         std::int32_t* labels, float* gaps) {
  const ShortGrid& grid = state.shorts;
  const Index features = state.features;
  HWY_ALIGN std::int32_t points[kMostLaneFeatures / 2 * Vectors * kFloatLanes];
  Vector<float> squared_norms[Vectors];
  Vector<float> lost[Vectors];
  Vector<std::int32_t> whole_norms[Vectors];
  // Adding 1.5 * 2^23 rounds to a whole number and leaves it in the low bits.
  const auto rounder = Set(kFloats, 0x1.8p23F);
  const auto inverse = Set(kFloats, 1 / grid.step);
  const auto step = Set(kFloats, grid.step);
  RECKON_UNROLL for (int v = 0; v < Vectors; ++v) {
    squared_norms[v] = lost[v] = Zero(kFloats);
    whole_norms[v] = Zero(kInts);
  }
  for (Index j = 0; j < features; j += 2) {
    if (j % 16 == 0) ahead.step();
    RECKON_UNROLL for (int v = 0; v < Vectors; ++v) {
      const auto round = [&](Index feature) HWY_ATTR {
        const auto cells = Load(kFloats, tile + feature * kLaneStride + v * kFloatLanes);
        const auto shifted = MulAdd(cells, inverse, rounder);
        const auto rest = NegMulAdd(shifted - rounder, step, cells);
        lost[v] = MulAdd(rest, rest, lost[v]);
        squared_norms[v] = MulAdd(cells, cells, squared_norms[v]);
        return BitCast(kInts, shifted);
      };
      auto pair = And(round(j), Set(kInts, 0xffff));
      if (j + 1 < features) pair = Or(pair, hn::ShiftLeft<16>(round(j + 1)));
      whole_norms[v] = add_pairs<false>(whole_norms[v], pair, pair);
      Store(pair, kInts, points + (j / 2 * Vectors + v) * kFloatLanes);
    }
  }

  Vector<std::int32_t> leaders[2 * Vectors];
  (state.has_vnni ? score_shorts<Vectors, true> : score_shorts<Vectors, false>)(state, points,
                                                                                ahead, leaders);

  const auto mask = Set(kInts, index_mask_for(state.clusters));
  std::uint64_t undecided = 0;
  for (int v = 0; v < Vectors; ++v) {
    const auto squared_distance = [&](Vector<std::int32_t> score) HWY_ATTR {
      const auto half = Min(score, Set(kInts, kAboveAnyScore)) + hn::ShiftRight<1>(whole_norms[v]);
      return ConvertTo(kFloats, half) * Set(kFloats, 2 * grid.step * grid.step);
    };
    const auto rounding = Sqrt(lost[v]) * Set(kFloats, 1 + kMostLaneFeatures * kBoundRounding);
    const auto error = MulAdd(Sqrt(squared_norms[v]), Set(kFloats, kFramingError), rounding);
    const PointFilter<Vector<float>> filter(grid.limits, squared_norms[v],
                                            error + Set(kFloats, center_error));
    // Halving the two norms dropped at most 1 from a score.
    const auto best = Min(leaders[2 * v], Set(kInts, kAboveAnyScore));
    const auto near = filter.at_most(squared_distance(Or(best, mask) + Set(kInts, 1)));
    const auto gap = filter.at_least(squared_distance(AndNot(mask, leaders[2 * v + 1]))) - near;
    StoreU(And(best, mask), kInts, labels + v * kFloatLanes);
    StoreU(gap, kFloats, gaps + v * kFloatLanes);
    const auto on_grid = squared_norms[v] < Set(kFloats, grid.radius * grid.radius);
    const auto decided = And(And(on_grid, filter.in_range(near)), gap > Zero(kFloats));
    undecided |= mask_bits(kFloats, Not(decided)) << (v * kFloatLanes);
  }
  return undecided;
}

#else

// Never chosen on other targets; it would decide nothing.
constexpr int kShortVectors = 1;
template <int Vectors>
std::uint64_t filter_shorts(const SearchState& /*state*/, const float* /*tile*/,
                            float /*center_error*/, RowPrefetcher /*ahead*/,
                            std::int32_t* /*labels*/, float* /*gaps*/) {
  return (std::uint64_t{1} << Vectors * kFloatLanes) - 1;
}

#endif

}  // namespace
}  // namespace reckon::lloyd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
