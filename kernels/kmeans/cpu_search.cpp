#include "kernels/kmeans/cpu_search.hpp"

#include "reckon/simd/dispatch.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "reckon/core/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/kmeans/cpu_search.cpp"
#include <hwy/foreach_target.h>

// Each of these builds on the ones before it.
#include "kernels/kmeans/cpu_codes-inl.h"
#include "kernels/kmeans/cpu_shorts-inl.h"

#include "kernels/kmeans/cpu_lanes-inl.h"
#include "kernels/kmeans/cpu_panels-inl.h"

#include "kernels/kmeans/cpu_candidates-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reckon::lloyd::HWY_NAMESPACE {
namespace {

void pack(const SearchState& state, Method method, Index begin, Index end, int worker) {
  if (method == Method::bytes) return pack_panels<ByteDot>(state, begin, end, worker);
  pack_panels<FloatDot>(state, begin, end, worker);
}

void set_limits(SearchState& state, Method method) {
  const bool bytes = method == Method::bytes;
  Panels& panels = bytes ? state.bytes : state.floats;
  panels.limits = FloatDot::limits(state.features);
  if (bytes) panels.limits = ByteDot::limits(state.features);
  const std::span<const RowCode> codes(panels.codes.data(), state.clusters);
  for (const RowCode& code : codes) {
    if (panels.limits.admits(code)) panels.limits.include(code);
  }
  const float well_below = panels.limits.largest_norm / 1.6F;
  const Index small = std::count_if(codes.begin(), codes.end(), [&](const RowCode& code) {
    return code.squared_norm < well_below * well_below;
  });
  panels.norms_vary = bytes && 4 * small > state.clusters;
}

// Returns how many points (for shorts) or pairs (for bytes) it had to take again.
Index find_nearest(const SearchState& state, Method method, const Batch& batch,
                   std::int32_t* labels, float* gaps) {
  return batch.rows.visit([&](auto all) HWY_ATTR -> Index {
    const auto rows = all.slice(batch.first, batch.block_rows);
    if (method == Method::bytes)
      return nearest_by_panels<ByteDot>(state, rows, batch, labels, gaps);
    if (method == Method::floats) {
      return nearest_by_panels<FloatDot>(state, rows, batch, labels, gaps);
    }
    if (method == Method::shorts) return nearest_by_shorts(state, rows, batch, labels, gaps);
    nearest_by_lanes(state, rows, batch.worker, batch.offsets, batch.count, labels, gaps);
    return 0;
  });
}

}  // namespace
}  // namespace reckon::lloyd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reckon::lloyd {
namespace {

constexpr Index kBlockBytes = 1 << 20;
// With more, a centroid's index would take too many of a score's bits.
constexpr Index kMostLaneClusters = 1 << 16;
constexpr Index kMostShortClusters = 1 << 13;
constexpr Index kMostByteFeatures = 1 << 16;  // More could overflow a 32-bit dot product.
constexpr Index kPackingCells = 32 << 10;

using simd::has_vnni;

// Cycles for each point, fitted to AVX-512; infinite where the method cannot run. Only the
// comparisons between them matter.
double cost_of(Method method, Simd simd, Index features, Index clusters) {
  const auto d = static_cast<double>(features);
  const auto k = static_cast<double>(clusters);
  const bool narrow = features <= kMostLaneFeatures;
  switch (method) {
    case Method::shorts:
      if (!narrow || clusters > kMostShortClusters || simd == Simd::baseline) return kInfinity;
      return 9 + 0.75 * d + k * (has_vnni(simd) ? d / 2 + 2.5 : 0.7 * d + 3) / 29;
    case Method::lanes:
      if (!narrow || clusters > kMostLaneClusters) return kInfinity;
      return 6 + 0.6 * d + k * (2 * d + 4) / 60;
    case Method::bytes:
      if (!has_vnni(simd) || features > kMostByteFeatures) return kInfinity;
      return 100 + 0.9 * d + std::ceil(k / 16) * (d / 8 + 5);
    case Method::floats:
      return 60 + d + std::ceil(k / 16) * (d / 2 + 2.5);
  }
  return kInfinity;
}

Method choose_method(Simd simd, Index features, Index clusters, bool too_coarse) {
  const auto cheaper = [&](Method a, Method b) {
    return cost_of(a, simd, features, clusters) < cost_of(b, simd, features, clusters) ? a : b;
  };
  const Method fine = cheaper(Method::lanes, Method::floats);
  return too_coarse ? fine : cheaper(cheaper(Method::shorts, Method::bytes), fine);
}

bool uses_lanes(Method method) { return method == Method::shorts || method == Method::lanes; }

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
  std::ranges::copy(frame.center, state_.double_center.begin());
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
  std::ranges::iota(order_, 0);
  std::ranges::sort(order_, [&](Index a, Index b) {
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

bool CpuSearch::prepare(const Context& context, MatrixView<const double> centroids) {
  const Index features = state_.features;
  const Index clusters = centroids.rows;
  simd_ = context.simd();
  state_.centroids = centroids.data;
  state_.clusters = clusters;
  state_.is_copy.resize(clusters);
  const bool same_copies = find_copies();
  state_.has_vnni = has_vnni(simd_);
  state_.scratch.resize(std::max<std::size_t>(state_.scratch.size(), context.threads()));
  method_ = choose_method(simd_, features, clusters, too_coarse_);
  uses_lanes(method_) ? prepare_lanes() : prepare_panels(context);
  return same_copies;
}

void CpuSearch::prepare_lanes() {
  const Index padded = round_up(state_.clusters, kMostLanes);
  grow(state_.lane_centroids, padded * state_.features);
  grow(state_.centroids_by_feature, padded * state_.features);
  RECKON_SIMD_DISPATCH(simd_, pack_lanes)(state_);
  if (method_ != Method::shorts) return;
  grow(state_.shorts.words, padded * (state_.features / 2 + 2));
  RECKON_SIMD_DISPATCH(simd_, pack_shorts)(state_);
}

void CpuSearch::prepare_panels(const Context& context) {
  const Index features = state_.features;
  const bool bytes = method_ == Method::bytes;
  Panels& panels = bytes ? state_.bytes : state_.floats;
  grow(panels, state_.clusters, bytes ? code_stride(features) / 4 : features);
  const auto pack_share = RECKON_SIMD_DISPATCH(simd_, pack);
  // Shares of whole panels keep two threads off one cache line.
  parallel_for(context, round_up(state_.clusters, kMostLanes),
               round_up(kPackingCells / features + 1, 64), [&](const Chunk& chunk) {
                 equip(chunk.worker);
                 pack_share(state_, method_, chunk.begin, chunk.end, chunk.worker);
               });
  RECKON_SIMD_DISPATCH(simd_, set_limits)(state_, method_);
  floats_are_packed_ = !bytes;
}

void CpuSearch::pack_floats_once(int worker) {
  if (floats_are_packed_) return;
  const std::scoped_lock lock(packing_);
  if (floats_are_packed_) return;
  grow(state_.floats, state_.clusters, state_.features);
  const auto pack_all = RECKON_SIMD_DISPATCH(simd_, pack);
  pack_all(state_, Method::floats, 0, round_up(state_.clusters, kMostLanes), worker);
  RECKON_SIMD_DISPATCH(simd_, set_limits)(state_, Method::floats);
  floats_are_packed_ = true;
}

void CpuSearch::adapt(const Context& context) {
  if (context.simd() == simd_ && context.threads() <= std::ssize(state_.scratch)) return;
  prepare(context, {state_.centroids, state_.clusters, state_.features});
}

// On first use, so that a small job pays for one worker's arrays only.
void CpuSearch::equip(int worker) {
  WorkerScratch& scratch = state_.scratch[worker];
  const Index features = state_.features;
  if (uses_lanes(method_)) return grow(scratch.tile, round_up(features, 8) * kLaneStride);
  grow(scratch.tile, kPanelTileRows * tile_stride_for(features));
  grow(scratch.scores, kPanelTileRows * score_stride_for(state_.clusters));
  grow(scratch.framed, kMostLanes * tile_stride_for(features));
  grow(scratch.candidates, 2 * (kPanelTileRows * state_.clusters + kMostLanes));
  grow(scratch.gathered, features);
}

// Rows whose features differ widely in scale, or that form tight groups far apart, defeat a coarse
// method. The search then turns to the fine one, which changes no label.
void CpuSearch::nearest(const Batch& batch, std::int32_t* labels, float* gaps) {
  const auto search = RECKON_SIMD_DISPATCH(simd_, find_nearest);
  equip(batch.worker);
  const Method fine = uses_lanes(method_) ? Method::lanes : Method::floats;
  if (method_ == fine || too_coarse_) {
    if (fine == Method::floats) pack_floats_once(batch.worker);
    search(state_, fine, batch, labels, gaps);
    return;
  }
  const auto again = static_cast<double>(search(state_, method_, batch, labels, gaps));
  const auto cost = [&](Method method) {
    return cost_of(method, simd_, state_.features, state_.clusters);
  };
  const double cost_again = method_ == Method::shorts ? cost(fine) : 25 + state_.features / 6.0;
  // Late batches hold only the hardest points, so a whole block's saving is the yardstick.
  const double saving = std::max(cost(fine) - cost(method_), cost(fine) / 4);
  if (again * cost_again > (method_ == Method::shorts ? 1 : 2) * saving * batch.block_rows)
    too_coarse_ = true;
}

}  // namespace reckon::lloyd
#endif
