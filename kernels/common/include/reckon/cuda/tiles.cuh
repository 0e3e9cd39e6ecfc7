// Dot products of 128 points with 128 centroids at a time, in half precision on tensor cores.
// Points are gathered from anywhere; centroids are the side that is packed, whatever they stand
// for. Mapping: 8 warps as 4 x 2, each with 32 points x 64 centroids in registers. Rows reach
// shared memory 32 features at a time through a three-stage cp.async pipeline, with one barrier a
// stage.
#pragma once

#include <cuda_fp16.h>

#include "reckon/core/view.hpp"
#include "reckon/cuda/warp.cuh"

namespace reckon::cuda::tiles {

inline constexpr int kThreads = 256;
inline constexpr int kRows = 128;
inline constexpr int kDepth = 32;
inline constexpr int kWarpRows = 32;
inline constexpr int kWarpColumns = 64;
inline constexpr int kWarpsAcross = kRows / kWarpColumns;
inline constexpr int kStages = 3;
inline constexpr int kPieceHalves = 8;  // 16 bytes.
// The extra piece puts the eight rows of an ldmatrix in different banks.
inline constexpr int kSharedStride = kDepth + kPieceHalves;
inline constexpr int kOperandHalves = kRows * kSharedStride;
inline constexpr std::size_t kSharedBytes = kStages * 2 * kOperandHalves * sizeof(__half);

/// The products that one thread holds: 4 points x 16 centroids.
struct Products {
  static constexpr int kPoints = 4;
  static constexpr int kCentroids = 16;

  float cells[2][8][4];

  __device__ float at(int p, int c) const { return cells[p / 2][c / 2][p % 2 * 2 + c % 2]; }
  /// Within the block's tile.
  __device__ static int point(int p) {
    return warp_id() / kWarpsAcross * kWarpRows + 8 * p + lane_id() / 4;
  }
  /// Within the warp's 64.
  __device__ static int centroid(int c) { return c / 2 * 8 + lane_id() % 4 * 2 + c % 2; }
  __device__ static int warp_column() { return warp_id() % kWarpsAcross; }
};

/// Rows of `stride` halves, where the stride is a multiple of kDepth.
struct Operand {
  const __half* halves;
  int stride;
};

__device__ inline void multiply_stage(const __half* stage, Products& products) {
  const int lane = lane_id();
  const __half* points = stage +
                         (warp_id() / kWarpsAcross * kWarpRows + lane % 16) * kSharedStride +
                         lane / 16 * kPieceHalves;
  const __half* centroids =
      stage + kOperandHalves +
      (Products::warp_column() * kWarpColumns + lane / 16 * 8 + lane % 8) * kSharedStride +
      lane / 8 % 2 * kPieceHalves;
#pragma unroll
  for (int depth = 0; depth < kDepth; depth += 16) {
    std::uint32_t a[2][4];
    hardware::load_matrices(a[0], points + depth);
    hardware::load_matrices(a[1], points + 16 * kSharedStride + depth);
#pragma unroll
    for (int n = 0; n < 8; n += 2) {
      std::uint32_t b[4];  // Two words for each of two groups of 8 centroids.
      hardware::load_matrices(b, centroids + n * 8 * kSharedStride + depth);
#pragma unroll
      for (int m = 0; m < 2; ++m) {
        hardware::multiply_add_16x8x16(products.cells[m][n], a[m], b[0], b[1]);
        hardware::multiply_add_16x8x16(products.cells[m][n + 1], a[m], b[2], b[3]);
      }
    }
  }
}

/// Calls `finish(tile, products)` for each tile of centroids in [first_tile, end_tile), which are
/// padded to whole tiles. Point r of the block is row `row_of(r)`. The whole block must call it.
template <class RowOf, class Finish>
__device__ void multiply(Operand points, const RowOf& row_of, const __half* centroids,
                         int first_tile, int end_tile, const Finish& finish) {
  constexpr int kPiecesInRow = kDepth / kPieceHalves;
  constexpr int kRowsAtOnce = kThreads / kPiecesInRow;
  auto* shared = hardware::dynamic_shared<__half>();
  const int row = threadIdx.x / kPiecesInRow;
  const int piece = threadIdx.x % kPiecesInRow * kPieceHalves;
  const __half* upper = points.halves + Index{row_of(row)} * points.stride + piece;
  const __half* lower = points.halves + Index{row_of(row + kRowsAtOnce)} * points.stride + piece;

  int fetched_tile = first_tile;
  int fetched_depth = 0;
  const auto fetch = [&](int stage) {
    if (fetched_tile < end_tile) {
      __half* to = shared + stage * 2 * kOperandHalves + row * kSharedStride + piece;
      const __half* from =
          centroids + (Index{fetched_tile} * kRows + row) * points.stride + piece + fetched_depth;
      hardware::copy_async_16(to, upper + fetched_depth);
      hardware::copy_async_16(to + kRowsAtOnce * kSharedStride, lower + fetched_depth);
      hardware::copy_async_16(to + kOperandHalves, from);
      hardware::copy_async_16(to + kOperandHalves + kRowsAtOnce * kSharedStride,
                              from + kRowsAtOnce * points.stride);
      fetched_depth += kDepth;
      if (fetched_depth == points.stride) {
        fetched_depth = 0;
        ++fetched_tile;
      }
    }
    hardware::commit_copies();
  };

  for (int stage = 0; stage < kStages - 1; ++stage) fetch(stage);
  int stage = 0;
  for (int tile = first_tile; tile < end_tile; ++tile) {
    Products products = {};
    for (int depth = 0; depth < points.stride; depth += kDepth) {
      hardware::wait_for_copies<kStages - 2>();
      __syncthreads();  // This stage has arrived, and every warp has left the one before.
      fetch((stage + kStages - 1) % kStages);
      multiply_stage(shared + stage * 2 * kOperandHalves, products);
      stage = (stage + 1) % kStages;
    }
    finish(tile, products);
  }
  __syncthreads();  // The caller may start another tile of points.
}

}  // namespace reckon::cuda::tiles
