// Reductions over the lanes of a warp and the threads of a block. Their order is fixed, so a
// floating-point result repeats exactly.
#pragma once

#include <cstdint>
#include <cstring>

#include "reckon/cuda/hardware.cuh"

namespace reckon::cuda {

inline constexpr int kWarpSize = 32;
inline constexpr int kWordBytes = 4;
inline constexpr unsigned kFullWarp = 0xffffffffU;

__device__ inline int lane_id() { return static_cast<int>(threadIdx.x % kWarpSize); }
__device__ inline int warp_id() { return static_cast<int>(threadIdx.x / kWarpSize); }

/// The `value` of lane `lane_id() ^ distance`, for any trivially copyable type of whole words.
template <class T>
__device__ T shuffle_xor(T value, int distance, unsigned lanes = kFullWarp) {
  static_assert(sizeof(T) % kWordBytes == 0);
  std::uint32_t words[sizeof(T) / kWordBytes];
  memcpy(words, &value, sizeof(T));
  for (std::uint32_t& word : words) word = __shfl_xor_sync(lanes, word, distance);
  memcpy(static_cast<void*>(&value), words, sizeof(T));
  return value;
}

/// The mask of the aligned group of `Width` lanes that holds this one.
template <int Width>
__device__ unsigned group_mask() {
  return (kFullWarp >> (kWarpSize - Width)) << (lane_id() / Width * Width);
}

/// Combines the values of an aligned group of `Width` lanes, all of which must call it and all of
/// which get the result. `combine` must be commutative.
template <int Width = kWarpSize, class T, class Combine>
__device__ T group_reduce(T value, Combine combine) {
  for (int distance = Width / 2; distance > 0; distance /= 2) {
    value = combine(value, shuffle_xor(value, distance, group_mask<Width>()));
  }
  return value;
}

struct Plus {
  template <class T>
  __host__ __device__ T operator()(T a, T b) const {
    return a + b;
  }
};

template <int Width = kWarpSize, class T>
__device__ T group_sum(T value) {
  return group_reduce<Width>(value, Plus{});
}

/// The same over a block of `Threads` threads. Holds two barriers, so it may be called in a loop.
template <int Threads, class T, class Combine>
__device__ T block_reduce(T value, Combine combine) {
  constexpr int kWarps = Threads / kWarpSize;
  __shared__ std::uint32_t partials[kWarps][sizeof(T) / kWordBytes];
  value = group_reduce(value, combine);
  if (lane_id() == 0) memcpy(partials[warp_id()], &value, sizeof(T));
  __syncthreads();
  memcpy(static_cast<void*>(&value), partials[0], sizeof(T));
  for (int warp = 1; warp < kWarps; ++warp) {
    T partial = value;
    memcpy(static_cast<void*>(&partial), partials[warp], sizeof(T));
    value = combine(value, partial);
  }
  __syncthreads();
  return value;
}

}  // namespace reckon::cuda
