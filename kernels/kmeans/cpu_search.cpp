#include "kernels/kmeans/cpu_search.hpp"

#include "reckon/simd/dispatch.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "kernels/kmeans/cpu_block_kernels.hpp"
#include "reckon/core/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/kmeans/cpu_search.cpp"
#include <hwy/foreach_target.h>

// Each of these builds on the ones before it.
#include "kernels/kmeans/cpu_codes-inl.h"

#include "kernels/kmeans/cpu_lanes-inl.h"
#include "kernels/kmeans/cpu_panels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reckon::lloyd::HWY_NAMESPACE {
namespace {

void pack(const SearchState& state, Method method, Index begin, Index end, int worker) {
  if (method == Method::bytes) return pack_panels<ByteDot>(state, begin, end, worker);
  pack_panels<FloatDot>(state, begin, end, worker);
}

FilterLimits panel_limits(const SearchState& state, Method method) {
  const bool bytes = method == Method::bytes;
  FilterLimits limits = bytes ? ByteDot::limits(state.features) : FloatDot::limits(state.features);
  for (Index c = 0; c < state.clusters; ++c) {
    const RowCode& code = (bytes ? state.bytes : state.floats).codes[c];
    if (limits.admits(code)) limits.include(code);
  }
  return limits;
}

Index find_nearest(const SearchState& state, Method method, const Batch& batch,
                   std::int32_t* labels, float* gaps) {
  return batch.rows.visit([&](auto all) HWY_ATTR -> Index {
    const auto rows = all.slice(batch.first, batch.block_rows);
    if (method == Method::bytes)
      return nearest_by_panels<ByteDot>(state, rows, batch, labels, gaps);
    if (method == Method::floats) {
      return nearest_by_panels<FloatDot>(state, rows, batch, labels, gaps);
    }
    nearest_by_lanes(state, rows, batch, labels, gaps);
    return 0;
  });
}

Index mark_nearer(const SearchState& state, Method method, const Batch& batch,
                  const NearerQuery& query) {
  return batch.rows.visit([&](auto all) HWY_ATTR -> Index {
    const auto rows = all.slice(batch.first, batch.block_rows);
    if (method == Method::bytes) return find_nearer_by_panels<ByteDot>(state, rows, batch, query);
    if (method == Method::floats) return find_nearer_by_panels<FloatDot>(state, rows, batch, query);
    find_nearer_by_lanes(state, rows, batch, query);
    return 0;
  });
}

}  // namespace
}  // namespace reckon::lloyd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reckon::lloyd {
namespace {

constexpr Index kBlockBytes = 384 << 10;
constexpr Index kMostLaneClusters = 1 << 16;  // More would leave too few bits for the distance.
constexpr Index kMostByteFeatures = 1 << 16;  // More could overflow a 32-bit dot product.
constexpr Index kPackingCells = 32 << 10;

// Cycles for each point, fitted to AVX-512. Only the comparisons between them matter.
double lane_cost(double d, double k) { return 6 + 1.2 * d + k * (2 * d + 4) / 56; }
double byte_cost(double d, double k) { return 45 + d / 2 + std::ceil(k / 16) * (d / 8 + 3); }
double float_cost(double d, double k) { return 35 + d / 4 + std::ceil(k / 16) * (d / 2 + 2); }
double recheck_cost(double d) { return 25 + d / 6; }

bool has_vnni(Simd simd) { return simd == Simd::avx2_vnni || simd == Simd::avx512_vnni; }

Method choose_method(Simd simd, Index features, Index clusters) {
  const auto d = static_cast<double>(features);
  const auto k = static_cast<double>(clusters);
  const bool bytes = has_vnni(simd) && features <= kMostByteFeatures && features > 8;
  const double panels = bytes ? byte_cost(d, k) : float_cost(d, k);
  if (clusters <= kMostLaneClusters && features <= kMostLaneFeatures && lane_cost(d, k) < panels) {
    return Method::lanes;
  }
  return bytes ? Method::bytes : Method::floats;
}

template <class T>
void grow(Buffer<T>& buffer, Index size) {
  if (buffer.size() < size) buffer = Buffer<T>(size);
}

void grow(Panels& panels, Index clusters, Index words) {
  const Index padded = round_up(clusters, kMostLanes);
  grow(panels.words, padded * words);
  grow(panels.squared_norms, padded);
  grow(panels.steps, padded);
  grow(panels.corrections, padded);
  grow(panels.codes, padded);
}

}  // namespace

int block_rows_for(RowsView rows) {
  const Index fitting = kBlockBytes / (rows.columns() * rows.cell_bytes());
  return static_cast<int>(
      std::clamp<Index>(fitting / kBlockStep * kBlockStep, kBlockStep, kMostBlockRows));
}

CpuSearch::CpuSearch(const Frame& frame) {
  state_.frame = &frame;
  state_.features = std::ssize(frame.center);
  state_.double_center.resize(state_.features + kMostLanes);
  std::copy(frame.center.begin(), frame.center.end(), state_.double_center.begin());
  state_.float_center.assign(state_.double_center.begin(), state_.double_center.end());
  double lost = 0;
  for (const double cell : frame.center) lost += std::pow(cell - static_cast<float>(cell), 2);
  state_.float_center_error =
      static_cast<float>(std::sqrt(lost) * frame.scale * (1 + kBoundRounding));
}

Index CpuSearch::code_stride(Index features) { return round_up(features, 4); }

bool CpuSearch::find_copies() {
  const auto row = [&](Index c) { return state_.centroids + c * state_.features; };
  const auto compare = [&](Index a, Index b) {
    return std::memcmp(row(a), row(b), state_.features * sizeof(double));
  };
  order_.resize(state_.clusters);
  std::iota(order_.begin(), order_.end(), 0);
  std::sort(order_.begin(), order_.end(), [&](Index a, Index b) {
    const int order = compare(a, b);
    return order != 0 ? order < 0 : a < b;
  });
  bool unchanged = true;
  for (Index i = 0; i < state_.clusters; ++i) {
    const char is_copy = i > 0 && compare(order_[i - 1], order_[i]) == 0 ? 1 : 0;
    unchanged = unchanged && state_.is_copy[order_[i]] == is_copy;
    state_.is_copy[order_[i]] = is_copy;
  }
  return unchanged;
}

bool CpuSearch::prepare(const Context& context, MatrixView<const double> centroids,
                        bool for_seeding) {
  const Index features = state_.features;
  const Index clusters = centroids.rows;
  simd_ = context.simd();
  state_.centroids = centroids.data;
  state_.clusters = clusters;
  state_.is_copy.resize(clusters);
  // A trial that copies another never wins, so it may be left out like any other copy.
  const bool same_copies = find_copies();
  method_ = choose_method(simd_, features, clusters);
  if (for_seeding && features <= kMostLaneFeatures) method_ = Method::lanes;
  if (method_ == Method::bytes && bytes_are_too_coarse_) method_ = Method::floats;

  state_.scratch.resize(std::max<std::size_t>(state_.scratch.size(), context.threads()));
  floats_are_packed_ = false;
  if (method_ == Method::lanes) {
    if (for_seeding) return same_copies;
    grow(state_.lane_centroids, clusters * features);
    grow(state_.centroids_by_feature, round_up(clusters, kMostLanes) * features);
    RECKON_SIMD_DISPATCH(simd_, pack_lanes)(state_);
    return same_copies;
  }

  const bool bytes = method_ == Method::bytes;
  Panels& panels = bytes ? state_.bytes : state_.floats;
  grow(panels, clusters, bytes ? code_stride(features) / 4 : features);
  // Shares of whole panels keep two threads off one cache line.
  parallel_for(context, round_up(clusters, kMostLanes), round_up(kPackingCells / features + 1, 64),
               [&](const Chunk& chunk) {
                 equip(chunk.worker);
                 RECKON_SIMD_DISPATCH(simd_, pack)
                 (state_, method_, chunk.begin, chunk.end, chunk.worker);
               });
  panels.limits = RECKON_SIMD_DISPATCH(simd_, panel_limits)(state_, method_);
  return same_copies;
}

void CpuSearch::adapt(const Context& context) {
  if (context.simd() == simd_ && context.threads() <= std::ssize(state_.scratch)) return;
  prepare(context, {state_.centroids, state_.clusters, state_.features});
}

// On first use, so that a small job pays for one worker's arrays only.
void CpuSearch::equip(int worker) {
  WorkerScratch& scratch = state_.scratch[worker];
  const Index features = state_.features;
  if (method_ == Method::lanes) return grow(scratch.tile, 2 * round_up(features, 8) * kLaneStride);
  grow(scratch.tile, kPanelTileRows * tile_stride_for(features));
  grow(scratch.scores, kPanelTileRows * score_stride_for(state_.clusters));
  grow(scratch.framed, kMostLanes * tile_stride_for(features));
  grow(scratch.candidates, kPanelTileRows * round_up(state_.clusters, kMostLanes) + 1);
  grow(scratch.gathered, features);
}

// Rows whose features differ widely in scale, or that form tight groups far apart, leave many
// candidates in bytes. The search then turns to floats, which changes no label.
template <class Search>
void CpuSearch::run(const Batch& batch, const Search& search) {
  equip(batch.worker);
  if (method_ != Method::bytes) {
    search(method_);
    return;
  }
  if (!bytes_are_too_coarse_) {
    const auto d = static_cast<double>(state_.features);
    const auto k = static_cast<double>(state_.clusters);
    const auto rechecks = static_cast<double>(search(Method::bytes));
    // Late batches hold only the hardest points, and say little about the rest.
    const double allowance = float_cost(d, k) - byte_cost(d, k) + 3 * recheck_cost(d);
    if (rechecks * recheck_cost(d) > allowance * batch.block_rows) bytes_are_too_coarse_ = true;
    return;
  }
  if (!floats_are_packed_) {
    const std::lock_guard lock(packing_);
    if (!floats_are_packed_) {
      grow(state_.floats, state_.clusters, state_.features);
      RECKON_SIMD_DISPATCH(simd_, pack)
      (state_, Method::floats, 0, round_up(state_.clusters, kMostLanes), batch.worker);
      state_.floats.limits = RECKON_SIMD_DISPATCH(simd_, panel_limits)(state_, Method::floats);
      floats_are_packed_ = true;
    }
  }
  search(Method::floats);
}

void CpuSearch::nearest(const Batch& batch, std::int32_t* labels, float* gaps) {
  const auto search = RECKON_SIMD_DISPATCH(simd_, find_nearest);
  run(batch, [&](Method method) { return search(state_, method, batch, labels, gaps); });
}

void CpuSearch::find_nearer(const Batch& batch, const NearerQuery& query) {
  const auto search = RECKON_SIMD_DISPATCH(simd_, mark_nearer);
  run(batch, [&](Method method) { return search(state_, method, batch, query); });
}

}  // namespace reckon::lloyd
#endif
