// Floor: 8 bytes a point, and for each point that moved its row and 6 atomics a cell (12 with
// weights).
#include "kernels/kmeans/cuda_sums.cuh"

#include <cmath>

#include "reckon/kernel/sums.hpp"

namespace reckon::lloyd {
namespace {

constexpr int kLimbBits = 32;
constexpr int kFractionBits = 52;
constexpr int kLeastExponent = -1074;
constexpr int kLimbsInTerm = 3;
constexpr Index kCellsToSpreadOver = 16 << 10;
constexpr Index kMostReplicas = 32;

__device__ unsigned long long* limb_of(const FixedSums& sums, int replica, int limb, Index cluster,
                                       Index column) {
  const Index plane = Index{replica} * sums.limb_count + limb;
  return sums.limbs + (plane * sums.clusters + cluster) * sums.columns + column;
}

struct Move {
  std::int32_t offset;
  std::int32_t from;
  std::int32_t to;
};

__device__ void move_digit(const FixedSums& sums, const Move& move, Index column, int limb,
                           unsigned long long digit) {
  if (digit == 0) return;
  const int replica = static_cast<int>((blockIdx.x + cuda::warp_id()) % sums.replicas);
  atomicAdd(limb_of(sums, replica, limb, move.to, column), digit);
  if (move.from >= 0) atomicAdd(limb_of(sums, replica, limb, move.from, column), -digit);
}

__device__ void move_term(const FixedSums& sums, const Move& move, Index column, double term) {
  if (term == 0) return;
  const auto bits = static_cast<unsigned long long>(__double_as_longlong(term));
  const int field = static_cast<int>(bits >> kFractionBits & 0x7ff);
  const unsigned long long hidden = 1ULL << kFractionBits;
  const unsigned long long mantissa = (bits & (hidden - 1)) | (field != 0 ? hidden : 0);
  const int position = scalar::Max(field, 1) - 1 + kLeastExponent - sums.lowest_exponent;
  const int shift = position % kLimbBits;
  const unsigned long long upper = mantissa >> (kLimbBits - shift);
  const unsigned long long digits[kLimbsInTerm] = {mantissa << shift & 0xffffffff,
                                                   upper & 0xffffffff, upper >> kLimbBits};
#pragma unroll
  for (int i = 0; i < kLimbsInTerm; ++i) {
    move_digit(sums, move, column, position / kLimbBits + i, term < 0 ? -digits[i] : digits[i]);
  }
}

__device__ long long read_limb(const FixedSums& sums, int limb, Index cluster, Index column) {
  unsigned long long total = 0;
  for (int replica = 0; replica < sums.replicas; ++replica) {
    total += *limb_of(sums, replica, limb, cluster, column);
  }
  return static_cast<long long>(total);
}

// From the top down, so that limbs of opposite signs cancel before anything is rounded.
__device__ CompensatedSum read_sum(const FixedSums& sums, Index cluster, Index column) {
  CompensatedSum sum;
  for (int limb = sums.limb_count - 1; limb >= 0; --limb) {
    const long long digits = read_limb(sums, limb, cluster, column);
    const long long low = digits % (1LL << kLimbBits);  // Either part fits a double.
    const int exponent = kLimbBits * limb + sums.lowest_exponent;
    sum.add(ldexp(static_cast<double>(digits - low), exponent));
    sum.add(ldexp(static_cast<double>(low), exponent));
  }
  return sum;
}

// A block lists the moves among `tile_rows` points, and its threads then stride over their cells.
__global__ void __launch_bounds__(kThreads)
    apply_moves(DeviceRows rows, int tile_rows, const double* weights, const std::int32_t* nearest,
                std::int32_t* labels, FixedSums sums, unsigned long long* moved) {
  __shared__ Move moves[kThreads];
  __shared__ int count;
  const Index first = Index{blockIdx.x} * tile_rows;
  const int offset = static_cast<int>(threadIdx.x);
  if (offset == 0) count = 0;
  __syncthreads();
  if (offset < tile_rows && first + offset < rows.count) {
    const Move move = {offset, labels[first + offset], nearest[first + offset]};
    if (move.from != move.to) {
      moves[atomicAdd(&count, 1)] = move;
      labels[first + offset] = move.to;
    }
  }
  __syncthreads();
  if (offset == 0 && count > 0) atomicAdd(moved, static_cast<unsigned long long>(count));

  const int columns = static_cast<int>(sums.columns);
  for (int cell = offset; cell < count * columns; cell += kThreads) {
    const Move move = moves[cell / columns];
    const int column = cell % columns;
    const Index row = first + move.offset;
    const double weight = weights != nullptr ? weights[row] : 1;
    if (column <= rows.features) {
      const double value = column < rows.features ? rows(row, column) : 1;
      const double product = scalar::rounded_product(weight, value);
      move_term(sums, move, column, product);
      move_term(sums, move, column, scalar::FusedMulAdd(weight, value, -product));
    } else if (weight > 0) {
      move_digit(sums, move, column, 0, 1);
    }
  }
}

// A block to a cluster.
__global__ void __launch_bounds__(kThreads)
    move_to_means(FixedSums sums, double* centroids, double* gains) {
  const Index cluster = blockIdx.x;
  const Index features = sums.columns - 2;
  const CompensatedSum weight = read_sum(sums, cluster, features);
  double drift = 0;
  for (Index j = threadIdx.x; j < features && weight.value() > 0; j += kThreads) {
    double& cell = centroids[cluster * features + j];
    const CompensatedSum sum = read_sum(sums, cluster, j);
    const double mean = scalar::divide_carrying(sum.sum, sum.lost, weight.sum, weight.lost);
    drift += (mean - cell) * (mean - cell);
    cell = mean;
  }
  drift = cuda::block_reduce<kThreads>(drift, cuda::Plus{});
  if (threadIdx.x == 0) gains[cluster] = weight.value() * drift;
}

// One block.
__global__ void __launch_bounds__(kThreads)
    summarize_pass(FixedSums sums, const double* gains, unsigned long long* moved, Index* members,
                   Pass* pass) {
  Index empty = 0;
  double gain = 0;
  for (Index cluster = threadIdx.x; cluster < sums.clusters; cluster += kThreads) {
    members[cluster] = read_limb(sums, 0, cluster, sums.columns - 1);
    empty += members[cluster] == 0 ? 1 : 0;
    gain += gains[cluster];
  }
  empty = cuda::block_reduce<kThreads>(empty, cuda::Plus{});
  gain = cuda::block_reduce<kThreads>(gain, cuda::Plus{});
  if (threadIdx.x != 0) return;
  *pass = {static_cast<Index>(*moved), empty, gain};
  *moved = 0;
}

}  // namespace

CudaSums::CudaSums(Index features, Magnitudes cells, Magnitudes weights) {
  cells = cells + Magnitudes::of(1);  // The weight's own column.
  const int least = std::ilogb(cells.least) + std::ilogb(weights.least);
  const int greatest = std::ilogb(cells.greatest) + std::ilogb(weights.greatest) + 2;
  sums_.columns = features + 2;
  // What a product rounds away is a term too: a multiple of 2^(least - 104), with 52 bits below.
  const bool products_are_exact = weights.least == 1 && weights.greatest == 1;
  const int fraction_bits = (products_are_exact ? 1 : 3) * kFractionBits;
  sums_.lowest_exponent = std::max(kLeastExponent, least - fraction_bits);
  const int highest_position = std::max(0, greatest - kFractionBits - sums_.lowest_exponent);
  sums_.limb_count = highest_position / kLimbBits + kLimbsInTerm;
}

void CudaSums::reset(const Context& context, Index clusters) {
  const Index cells = clusters * sums_.columns;
  sums_.clusters = clusters;
  sums_.replicas =
      static_cast<int>(std::clamp<Index>(kCellsToSpreadOver / cells, 1, kMostReplicas));
  const Index limbs = cells * sums_.limb_count * sums_.replicas;
  limbs_.ensure(context, Memory::device, limbs);
  moved_.ensure(context, Memory::device, 1);
  gains_.ensure(context, Memory::device, clusters);
  members_.ensure(context, Memory::device, clusters);
  pass_.ensure(context, Memory::device, 1);
  sums_.limbs = limbs_.data();
  cuda::fill_bytes(context, limbs_.data(), limbs, 0);
  cuda::fill_bytes(context, moved_.data(), 1, 0);
  cuda::fill_bytes(context, gains_.data(), clusters, 0);
}

void CudaSums::apply(const Context& context, const DeviceRows& rows, const double* weights,
                     const std::int32_t* nearest, std::int32_t* labels) {
  const int tile_rows = rows.wants_warps() ? cuda::kWarpSize : kThreads;
  cuda::launch(context, apply_moves, {divide_up(rows.count, tile_rows), kThreads}, rows, tile_rows,
               weights, nearest, labels, sums_, moved_.data());
}

void CudaSums::move_centroids(const Context& context, double* centroids) {
  cuda::launch(context, move_to_means, {sums_.clusters, kThreads}, sums_, centroids, gains_.data());
}

Pass CudaSums::summarize(const Context& context) {
  cuda::launch(context, summarize_pass, {1, kThreads}, sums_, gains_.data(), moved_.data(),
               members_.data(), pass_.data());
  Pass pass;
  copy(context, pass_.view(), VectorView<Pass>(&pass, 1));
  return pass;
}

}  // namespace reckon::lloyd
