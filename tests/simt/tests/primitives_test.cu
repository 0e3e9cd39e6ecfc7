// CUDA's primitives against plain loops. Built for the emulator and, by nvcc, for a device, where
// it checks the emulator's model of the hardware.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/transform_reduce.h>

#include <algorithm>
#include <climits>
#include <numeric>

#include "reckon/cuda/thrust.cuh"
#include "reckon/cuda/warp.cuh"
#include "tests/simt/tests/support.cuh"

namespace reckon::test {
namespace {

using cuda::global_thread;
using cuda::group_mask;
using cuda::kFullWarp;
using cuda::lane_id;
using testing::Each;
using testing::ElementsAre;
using Primitives = DeviceTest;

// Small numbers of both signs, with repeats.
__host__ __device__ int sample(Index i) { return static_cast<int>((i * i * 7 + i * 3) % 23) - 11; }

int sum_of_samples(int first, int count) {
  int sum = 0;
  for (int i = first; i < first + count; ++i) sum += sample(i);
  return sum;
}

__global__ void write_position(int* out) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const unsigned index = block * blockDim.x * blockDim.y * blockDim.z + thread;
  out[index] = __shfl_sync(kFullWarp, static_cast<int>(index), 0) + static_cast<int>(thread % 32);
}

TEST_F(Primitives, WarpsTakeThreadsInRowMajorOrder) {
  const Buffer<int> out = unwritten<int>(24 * 96);
  ASSERT_EQ(cuda::hardware::launch<int*>(write_position, dim3(2, 3, 4), dim3(4, 8, 3), 0, nullptr,
                                         false, out.data()),
            cudaSuccess);
  EXPECT_EQ(download(out), tabulate(24 * 96, [](int i) { return i; }));
}

struct Shuffled {
  int indexed, up, down, butterfly;
  double wide;
};

__global__ void shuffle_lanes(Shuffled* out, int amount, int width) {
  const int lane = lane_id();
  out[lane] = {__shfl_sync(kFullWarp, lane, lane + amount, width),
               __shfl_up_sync(kFullWarp, lane, amount, width),
               __shfl_down_sync(kFullWarp, lane, amount, width),
               __shfl_xor_sync(kFullWarp, lane, amount, width),
               __shfl_xor_sync(kFullWarp, lane / 3.0, 1)};
}

TEST_F(Primitives, ShufflesKeepToTheirSegments) {
  for (const int width : {2, 8, 32}) {
    for (const int amount : {0, 1, 5, 8, 31}) {
      const auto got = outputs(shuffle_lanes, {.threads = 32}, amount, width);
      for (int lane = 0; lane < 32; ++lane) {
        SCOPED_TRACE(testing::Message() << width << " wide, by " << amount << ", lane " << lane);
        const int place = lane % width;
        EXPECT_EQ(got[lane].indexed, lane - place + (place + amount) % width);
        EXPECT_EQ(got[lane].up, place >= amount ? lane - amount : lane);
        EXPECT_EQ(got[lane].down, place + amount < width ? lane + amount : lane);
        EXPECT_EQ(got[lane].butterfly,
                  (lane ^ amount) / width <= lane / width ? lane ^ amount : lane);
        EXPECT_EQ(got[lane].wide, (lane ^ 1) / 3.0);
      }
    }
  }
}

struct Votes {
  unsigned positive = 0, same = 0, unsigned_max = 0;
  int any = 0, all = 1, sum = 0, min = INT_MAX, max = INT_MIN;

  bool operator==(const Votes&) const = default;
};

__global__ void vote_in_fours(Votes* out) {
  const unsigned mask = group_mask<4>();
  const int value = sample(threadIdx.x);
  out[threadIdx.x] = {__ballot_sync(mask, value > 0) & mask,
                      __match_any_sync(mask, value / 4),
                      __reduce_max_sync(mask, static_cast<unsigned>(value)),
                      __any_sync(mask, value > 7) != 0,
                      __all_sync(mask, value > -9) != 0,
                      __reduce_add_sync(mask, value),
                      __reduce_min_sync(mask, value),
                      __reduce_max_sync(mask, value)};
}

TEST_F(Primitives, VotesAndReductionsCoverTheirMask) {
  const auto expected = tabulate(76, [](int thread) {
    Votes votes;
    for (int other = thread / 4 * 4; other < thread / 4 * 4 + 4; ++other) {
      const int value = sample(other);
      if (value > 0) votes.positive |= 1U << other % 32;
      if (value / 4 == sample(thread) / 4) votes.same |= 1U << other % 32;
      votes.unsigned_max = std::max(votes.unsigned_max, static_cast<unsigned>(value));
      votes.any |= value > 7;
      votes.all &= value > -9;
      votes.sum += value;
      votes.min = std::min(votes.min, value);
      votes.max = std::max(votes.max, value);
    }
    return votes;
  });
  EXPECT_EQ(outputs(vote_in_fours, {.threads = 76}), expected);
}

// Group g loops g % 5 times, so some groups wait for the whole warp while others still shuffle.
template <int Width>
__global__ void sum_in_diverging_groups(int* out) {
  const int thread = static_cast<int>(threadIdx.x);
  int total = 0;
  for (int round = 0; round < thread / Width % 5; ++round) {
    total += cuda::group_sum<Width>(sample(thread + round));
  }
  out[thread] = cuda::shuffle_xor(total, 16);
}

TEST_F(Primitives, GroupsOfOneWarpDiverge) {
  const auto expected = [](int width) {
    return tabulate(96, [&](int thread) {
      const int group = (thread ^ 16) / width;
      int total = 0;
      for (int round = 0; round < group % 5; ++round) {
        total += sum_of_samples(group * width + round, width);
      }
      return total;
    });
  };
  EXPECT_EQ(outputs(sum_in_diverging_groups<4>, {.threads = 96}), expected(4));
  EXPECT_EQ(outputs(sum_in_diverging_groups<8>, {.threads = 96}), expected(8));
  EXPECT_EQ(outputs(sum_in_diverging_groups<16>, {.threads = 96}), expected(16));
  EXPECT_EQ(outputs(sum_in_diverging_groups<32>, {.threads = 96}), expected(32));
}

__global__ void ballot_after_exits(unsigned* out) {
  out[threadIdx.x] = 0x55555555;
  if (threadIdx.x % 2 == 1) return;
  out[threadIdx.x] = __ballot_sync(kFullWarp, 1);
}

TEST_F(Primitives, LanesThatHaveEndedAreNotWaitedFor) {
  EXPECT_THAT(outputs(ballot_after_exits, {.threads = 64}), Each(0x55555555U));
}

__global__ void vote_at_barriers(int* out) {
  const int count = __syncthreads_count(threadIdx.x % 3 == 0);
  const bool one = __syncthreads_or(threadIdx.x == 70) && !__syncthreads_or(0);
  const bool all = __syncthreads_and(1) && !__syncthreads_and(threadIdx.x != 70);
  out[threadIdx.x] = one && all ? count : -1;
}

TEST_F(Primitives, BarriersCountVotes) {
  EXPECT_THAT(outputs(vote_at_barriers, {.threads = 100}), Each(34));
}

template <int Threads>
__global__ void __launch_bounds__(Threads) sum_block_twice(double* out) {
  const double sum = cuda::block_reduce<Threads>(double(sample(global_thread())), cuda::Plus{});
  out[global_thread()] = cuda::block_reduce<Threads>(sum, cuda::Plus{}) / Threads;
}

TEST_F(Primitives, BlockReductionReachesEveryThread) {
  const auto expected = [](int threads) {
    return tabulate(5 * threads, [&](int i) -> double {
      return sum_of_samples(i / threads * threads, threads);
    });
  };
  EXPECT_EQ(outputs(sum_block_twice<32>, {.blocks = 5, .threads = 32}), expected(32));
  EXPECT_EQ(outputs(sum_block_twice<1024>, {.blocks = 5, .threads = 1024}), expected(1024));
}

__global__ void apply_atomics(unsigned long long* totals, double* sum) {
  __shared__ int arrivals;
  if (threadIdx.x == 0) atomicExch(&arrivals, 0);
  __syncthreads();
  const unsigned long long ticket = atomicAdd(&arrivals, 1);
  atomicAdd(&totals[0], ticket);
  atomicMin(&totals[1], ticket + 5);
  atomicMax(&totals[2], ticket << 40);
  atomicOr(&totals[3], 1ULL << ticket);
  atomicAnd(&totals[4], ~(1ULL << ticket));
  if (atomicCAS(&totals[5], 0ULL, 9ULL) == 0) atomicAdd(&totals[6], 1ULL);
  atomicAdd(sum, 0.5);
}

TEST_F(Primitives, AtomicsCountEachThreadOnce) {
  const auto totals = upload<unsigned long long>({0, 99, 0, 0, ~0ULL, 0, 0});
  const auto sum = upload<double>({0});
  cuda::launch(context, apply_atomics, {.blocks = 3, .threads = 40}, totals.data(), sum.data());
  EXPECT_THAT(download(totals),
              ElementsAre(3 * 780, 5, 39ULL << 40, (1ULL << 40) - 1, ~0ULL << 40, 9, 1));
  EXPECT_THAT(download(sum), ElementsAre(60.0));
}

__global__ void apply_scalar_intrinsics(long long* out, int twelve, float not_a_number) {
  out[0] = __popc(twelve) + __popcll(~0ULL);
  out[1] = __ffs(twelve) + __ffs(0) + __ffsll(1LL << 40);
  out[2] = __clz(twelve) + __clz(0);
  out[3] = __float_as_uint(min(not_a_number, 1.0F));
  out[4] = __double_as_longlong(max(2.0, -3.0));
  out[5] = min(twelve, -1) + max(twelve, -1);
}

TEST_F(Primitives, ScalarIntrinsicsGiveKnownValues) {
  const auto out = unwritten<long long>(6);
  cuda::launch(context, apply_scalar_intrinsics, {.threads = 1}, out.data(), 12, NAN);
  EXPECT_THAT(download(out), ElementsAre(66, 44, 60, 0x3F800000, 1LL << 62, 11));
}

// Each round, a block takes the next block's number and adds its own step, kept in shared memory.
__global__ void pass_around_grid(int* out, int* mailboxes, int rounds) {
  __shared__ int step;
  int* value = cuda::hardware::dynamic_shared<int>();
  if (threadIdx.x == 0) {
    step = static_cast<int>(blockIdx.x) + 1;
    *value = 0;
  }
  for (int round = 0; round < rounds; ++round) {
    int* current = mailboxes + round % 2 * gridDim.x;
    if (threadIdx.x == 0) current[blockIdx.x] = *value;
    cuda::hardware::sync_grid();
    if (threadIdx.x == 0) *value = current[(blockIdx.x + 1) % gridDim.x] + step;
  }
  __syncthreads();
  out[global_thread()] = *value;
}

TEST_F(Primitives, GridBarrierOrdersBlocks) {
  constexpr int kRounds = 2001;
  const int blocks = static_cast<int>(cuda::resident_blocks(context, pass_around_grid, 256, 4));
  const auto mailboxes = unwritten<int>(2 * blocks);
  const auto totals = tabulate(blocks, [&](int block) {
    int total = 0;
    for (int round = 0; round < kRounds; ++round) total += (block + round) % blocks + 1;
    return total;
  });
  EXPECT_EQ(outputs(pass_around_grid, {.blocks = blocks, .shared_bytes = 4, .cooperative = true},
                    mailboxes.data(), kRounds),
            tabulate(blocks * 256, [&](int thread) { return totals[thread / 256]; }));
}

struct DeviceAllocator {
  using value_type = char;

  char* allocate(std::ptrdiff_t bytes) {
    void* data = nullptr;
    cuda::check(cudaMalloc(&data, bytes), "to allocate scratch memory");
    return static_cast<char*>(data);
  }
  void deallocate(char* data, std::size_t /*bytes*/) { cudaFree(data); }
};

struct Lookup {
  const int* values;

  __host__ __device__ int operator()(int i) const { return values[i]; }
};

TEST_F(Primitives, ThrustWorksOnDeviceMemory) {
  constexpr int kCount = 1000;
  std::vector<int> expected = tabulate(kCount, sample);
  const auto values = upload(expected);
  int* first = values.data();
  DeviceAllocator allocator;
  const int sum = cuda::with_thrust(context, allocator, [&](auto policy) {
    thrust::sort(policy, first, first + kCount);
    thrust::inclusive_scan(policy, first, first + kCount, first);
    const thrust::counting_iterator<int> zero(0);
    return thrust::transform_reduce(policy, zero, zero + kCount, Lookup{first}, 0, cuda::Plus{});
  });
  std::ranges::sort(expected);
  std::partial_sum(expected.begin(), expected.end(), expected.begin());
  EXPECT_EQ(download(values), expected);
  EXPECT_EQ(sum, std::accumulate(expected.begin(), expected.end(), 0));
}

}  // namespace
}  // namespace reckon::test
