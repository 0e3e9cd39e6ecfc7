// Exact nearest centroids on the CPU. A fast filter leaves a few candidates for each point, and
// direct differences in double decide among them, so every method gives the same labels.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <numeric>
#include <vector>

#include "kernels/kmeans/filter.hpp"
#include "kernels/kmeans/points.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon::lloyd {

/// The most rows in a block, the unit of work. Blocks are multiples of kBlockStep rows.
inline constexpr int kMostBlockRows = 1920;
inline constexpr int kBlockStep = 192;

inline constexpr int kMostLanes = 16;
inline constexpr Index kMostLaneFeatures = 128;
inline constexpr int kShortGroup = 4;  // Centroids in a register tile of Method::shorts.
inline constexpr int kLaneTileRows = 64;
inline constexpr int kPanelTileRows = 48;

// Scratch rows end in a spare vector, which also keeps them off each other's cache sets.
inline constexpr int kLaneStride = kLaneTileRows + kMostLanes;
constexpr Index tile_stride_for(Index words) { return round_up(words, kMostLanes) + kMostLanes; }
/// A point's scores are followed by their minima: a vector for each panel, of two or more.
constexpr Index score_stride_for(Index clusters) {
  return (round_up(clusters, 2 * kMostLanes) * 3 / 2) | kMostLanes;
}

/// Rows for a block that stays in cache.
int block_rows_for(RowsView rows);

/// A row as bytes: cell = (byte - 128) * step.
struct ByteCode : RowCode {
  float step;
};

/// Byte codes of all the points, made on first use and kept between passes.
struct StoredCodes {
  Buffer<std::uint8_t> bytes;
  Buffer<ByteCode> codes;
  std::vector<char> block_is_coded;

  /// Codes are written in whole vectors, so each block ends in some spare bytes.
  static Index offset(Index block, Index row, Index stride) {
    return row * stride + block * kMostLanes;
  }
};

/// Some rows of one block.
struct Batch {
  RowsView rows;
  Index first;  // Of the block.
  int block_rows;
  const std::int32_t* offsets;  // From `first`; readable for a vector past `count`.
  int count;
  int worker;
  StoredCodes* stored;  // May be null.
  Index block;
};

/// Room for a value for each row of a block, and for whole vectors past the last.
template <class T>
using BlockArray = T[kMostBlockRows + kBlockStep];

/// 0, 1, 2, ..., for the whole of a block.
inline const std::int32_t* all_offsets() {
  alignas(64) static constexpr auto kOffsets = [] {
    std::array<std::int32_t, kMostBlockRows + kBlockStep> offsets = {};
    std::ranges::iota(offsets, 0);
    return offsets;
  }();
  return kOffsets.data();
}

/// The first of each pair is the quicker and the coarser, and gives way to the second when it
/// leaves too much undecided.
enum class Method {
  shorts,  // Few features: points across the lanes, 16-bit dot products.
  lanes,   // The same, with float differences.
  bytes,   // Many features: centroids across the lanes, 8-bit dot products (VNNI).
  floats,  // The same in float.
};

struct ShortGrid {
  Buffer<std::int32_t> words;
  float radius = 0;
  float step = 0;
  FilterLimits limits;
};

/// Centroids across the lanes, for Method::bytes or Method::floats.
struct Panels {
  Buffer<std::uint32_t> words;  // [panel][word of a row][centroid of the panel]
  Buffer<float> squared_norms;  // Infinite for a centroid that takes no part.
  Buffer<float> steps;
  Buffer<std::int32_t> corrections;  // Cancel the 128 in the points' bytes.
  Buffer<RowCode> codes;
  bool norms_vary = false;  // Enough that it pays to tighten each point's limit.
  FilterLimits limits;
};

struct WorkerScratch {
  Buffer<float> tile;
  Buffer<float> scores;
  Buffer<float> framed;  // A vector's worth of rows.
  Buffer<std::int32_t> candidates;
  Buffer<double> gathered;  // A row whose cells are strided.
};

/// What the vector code works on.
struct SearchState {
  const Frame* frame = nullptr;
  bool has_vnni = false;
  // Both are followed by a vector of zeros.
  std::vector<double> double_center;
  std::vector<float> float_center;
  float float_center_error = 0;  // In the frame's units.
  Index features = 0;
  Index clusters = 0;
  const double* centroids = nullptr;
  std::vector<char> is_copy;  // Equal to a centroid before it, so never the nearest.

  Buffer<float> lane_centroids;         // [centroid][feature]
  Buffer<double> centroids_by_feature;  // [feature][centroid], padded to whole vectors.
  FilterLimits lane_limits;
  ShortGrid shorts;
  Panels bytes;
  Panels floats;
  std::vector<WorkerScratch> scratch;
};

class CpuSearch {
 public:
  explicit CpuSearch(const Frame& frame);

  static Index code_stride(Index features);

  /// `centroids` must stay unchanged during the searches. Returns whether the same ones as before
  /// are copies.
  bool prepare(const Context& context, MatrixView<const double> centroids);
  /// Prepares the same centroids again if `context` differs in threads or instruction set.
  void adapt(const Context& context);
  Method method() const { return method_; }
  /// Gives the coarse methods another chance.
  void restart() { too_coarse_ = false; }

  /// `gaps` are lower bounds, in the frame's units, on how much further the runner-up is.
  void nearest(const Batch& batch, std::int32_t* labels, float* gaps);

 private:
  bool find_copies();
  void equip(int worker);
  void prepare_lanes();
  void prepare_panels(const Context& context);
  void pack_floats_once(int worker);

  SearchState state_;
  Simd simd_ = Simd::automatic;
  Method method_ = Method::lanes;
  std::vector<std::int32_t> order_;
  std::atomic<bool> too_coarse_ = false;
  std::atomic<bool> floats_are_packed_ = false;
  std::mutex packing_;
};

}  // namespace reckon::lloyd
