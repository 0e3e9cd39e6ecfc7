// Each test plants one bug and shows the emulator catching it.
#include <cmath>
#include <cstring>

#include "reckon/cuda/warp.cuh"
#include "tests/simt/control.hpp"
#include "tests/simt/tests/support.cuh"

namespace reckon::test {
namespace {

namespace hardware = cuda::hardware;
using cuda::kFullWarp;
using simt::Order;
using simt::Scenario;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::IsNan;
using PlantedBug = DeviceTest;

#ifdef RECKON_SIMT_ASAN
constexpr bool kSanitized = true;
#else
constexpr bool kSanitized = false;
#endif

// The first thread of each `group` writes, and all of the group read.
__global__ void broadcast(int* out, unsigned group, bool barrier) {
  int* slot = hardware::dynamic_shared<int>() + threadIdx.x / group;
  if (threadIdx.x % group == 0) *slot = 7;
  if (barrier) __syncthreads();
  out[threadIdx.x] = *slot;
}

TEST_F(PlantedBug, MissingBarrierShowsInReverseAndShuffledOrder) {
  for (const unsigned group : {32, 256}) {
    const auto run = [&](Order order, bool barrier) {
      const Scenario scenario({.schedule = {order}});
      return outputs(broadcast, {.shared_bytes = 32}, group, barrier);
    };
    EXPECT_THAT(run(Order::forward, false), Each(7));
    for (const Order order : {Order::reverse, Order::shuffle}) {
      EXPECT_THAT(run(order, false), Contains(-1));
      EXPECT_THAT(run(order, true), Each(7));
    }
  }
}

__global__ void write_at(int* data, int index) { data[index] = 1; }
__global__ void read_at(int* data, int index) { data[0] = data[index]; }
__global__ void write_shared_at(int index) { hardware::dynamic_shared<int>()[index] = 1; }
__global__ void load_vector(float* data, int index) {
  data[0] = reinterpret_cast<const float4*>(data + index)->w;
}

TEST_F(PlantedBug, WritePastEitherEnd) {
  for (const int index : {-1, 5}) {
    EXPECT_DEATH(outputs(write_at, {.threads = 5}, index),
                 kSanitized ? "AddressSanitizer" : "wrote outside the 20 bytes");
    EXPECT_DEATH(cuda::launch(context, write_shared_at, {.shared_bytes = 20}, index),
                 kSanitized ? "AddressSanitizer" : "wrote outside its 20 bytes of dynamic shared");
  }
}

TEST_F(PlantedBug, ReadPastTheEnd) {
  if (!kSanitized) GTEST_SKIP() << "needs the sanitize preset";
  outputs(read_at, {.threads = 5}, 4);
  EXPECT_DEATH(outputs(read_at, {.threads = 5}, 5), "AddressSanitizer");
  EXPECT_DEATH(outputs(read_at, {.threads = 5}, 5000), "AddressSanitizer");
}

TEST_F(PlantedBug, UseAfterFree) {
  if (!kSanitized) GTEST_SKIP() << "needs the sanitize preset";
  const auto kept = unwritten<int>(1);
  int* freed = unwritten<int>(1).data();
  EXPECT_DEATH(cuda::launch(context, write_at, {}, freed, 0), "AddressSanitizer");
}

TEST_F(PlantedBug, MisalignedVectorLoad) {
  if (!kSanitized) GTEST_SKIP() << "needs the sanitize preset";
  outputs(load_vector, {.threads = 8}, 4);
  EXPECT_DEATH(outputs(load_vector, {.threads = 8}, 2), "misaligned address");
}

TEST_F(PlantedBug, HostReadsDeviceMemory) {
  const auto buffer = upload<int>({1});
  EXPECT_DEATH(std::exit(buffer[0]), "the host touched device memory");
}

TEST_F(PlantedBug, UnwrittenDeviceMemoryIsPoisonEvenWhenReused) {
  upload<float>({1, 2, 3});
  EXPECT_THAT(download(unwritten<float>(3)), Each(IsNan()));
}

struct Padded {
  unsigned char tag;
  double scale;
  Index size;
  VectorView<int> view;
};

__global__ void write_through(Padded argument) { argument.view[0] = argument.tag; }

TEST_F(PlantedBug, HostPointerAsAnArgument) {
  int on_stack = 0;
  std::vector<int> on_heap(1);
  for (int* host : {&on_stack, on_heap.data()}) {
    EXPECT_DEATH(cuda::launch(context, write_at, {}, host, 0), "argument 1 holds the host pointer");
  }
}

TEST_F(PlantedBug, HostPointerInsideAStruct) {
#if !__has_builtin(__builtin_clear_padding)
  GTEST_SKIP() << "needs a compiler that can clear padding";
#endif
  std::vector<int> host(1);
  EXPECT_DEATH(cuda::launch(context, write_through, {}, Padded{0, 0, 0, host}),
               "argument 1 holds the host pointer .* at byte 24");
}

TEST_F(PlantedBug, PaddingAndNumbersAreNotTakenForHostPointers) {
  const auto out = unwritten<int>(1);
  Padded argument;
  // Leaves the address of `argument` in its first word, which is the tag and then padding.
  const void* stale = &argument;
  std::memcpy(static_cast<void*>(&argument), &stale, sizeof(stale));
  argument.view = out.view();
  for (int exponent = 0; exponent < 63; ++exponent) {
    argument.scale = std::ldexp(1.1, -17 * exponent);
    argument.size = Index{1} << exponent;
    cuda::launch(context, write_through, {.threads = 1}, argument);
  }
  EXPECT_THAT(download(out), ElementsAre(argument.tag));
}

__global__ void barrier_for_some() {
  if (threadIdx.x < 40) __syncthreads();
}

__global__ void barrier_in_each_branch() {
  if (threadIdx.x < 64) {  // NOLINT(bugprone-branch-clone): the planted bug.
    __syncthreads();
  } else {
    __syncthreads();
  }
}

__global__ void shuffle_for_some() {
  if (threadIdx.x < 16) __shfl_xor_sync(kFullWarp, 1, 1);
  __syncthreads();
}

__global__ void shuffle_in_lower_half(int* out, unsigned mask) {
  out[threadIdx.x] = threadIdx.x < 16 ? __shfl_xor_sync(mask, 1, 16) : -1;
}

__global__ void grid_barrier_below(unsigned blocks) {
  if (blockIdx.x < blocks) hardware::sync_grid();
}

TEST_F(PlantedBug, DivergentBarrier) {
  EXPECT_DEATH(cuda::launch(context, barrier_for_some, {}),
               "divergent barrier: 216 threads .* without reaching .*planted_bugs_test.cu");
  EXPECT_DEATH(cuda::launch(context, barrier_in_each_branch, {}), "divergent barrier: .* at both");
  EXPECT_DEATH(cuda::launch(context, grid_barrier_below, {.blocks = 3, .cooperative = true}, 2),
               "divergent barrier: 1 of 3 blocks");
}

TEST_F(PlantedBug, WrongShuffleMask) {
  EXPECT_DEATH(cuda::launch(context, shuffle_for_some, {}), "lanes ffff0000 of ffffffff never");
  EXPECT_DEATH(outputs(shuffle_in_lower_half, {.threads = 32}, 0xFF), "leaves out the calling");
  EXPECT_THAT(outputs(shuffle_in_lower_half, {.threads = 32}, 0xFFFF), Each(-1));
}

TEST_F(PlantedBug, GridBarrierInAPlainLaunch) {
  EXPECT_DEATH(cuda::launch(context, grid_barrier_below, {}, 1), "needs a cooperative launch");
}

__global__ void do_nothing() {}

TEST_F(PlantedBug, LaunchBeyondTheLimits) {
  const auto status = [](dim3 grid, dim3 block, std::size_t shared = 0, bool cooperative = false) {
    return hardware::launch(do_nothing, grid, block, shared, nullptr, cooperative);
  };
  EXPECT_EQ(status(1, 1024, 48 << 10), cudaSuccess);
  for (const dim3 block : {dim3(0), dim3(1025), dim3(32, 33), dim3(1, 1, 65)}) {
    EXPECT_EQ(status(1, block), cudaErrorInvalidConfiguration);
  }
  for (const dim3 grid : {dim3(0), dim3(1U << 31), dim3(1, 65536), dim3(1, 1, 65536)}) {
    EXPECT_EQ(status(grid, 1), cudaErrorInvalidConfiguration);
  }
  EXPECT_EQ(status(4, 1, 0, true), cudaSuccess);
  EXPECT_EQ(status(5, 1, 0, true), cudaErrorCooperativeLaunchTooLarge);

  EXPECT_EQ(status(1, 1, (48 << 10) + 1), cudaErrorInvalidValue);
  cuda::allow_shared_bytes(Context(), do_nothing, 49 << 10);
  EXPECT_EQ(status(1, 1, (227 << 10) + 1), cudaErrorInvalidValue);
  EXPECT_EQ(status(2, 1, 227 << 10, true), cudaSuccess);
  EXPECT_EQ(status(3, 1, 227 << 10, true), cudaErrorCooperativeLaunchTooLarge);
  cudaFuncSetAttribute(reinterpret_cast<const void*>(do_nothing),
                       cudaFuncAttributeMaxDynamicSharedMemorySize, 48 << 10);
}

// Makes two committed groups and a copy outside any, then waits.
template <int Pending>
__global__ void copy_three(float* out, const float* from) {
  __shared__ __align__(16) float staged[3][4];
  for (int i = 0; i < 3; ++i) {
    staged[i][0] = 0;
    hardware::copy_async_16(staged[i], from + 4 * i);
    if (i < 2) hardware::commit_copies();
  }
  hardware::wait_for_copies<Pending>();
  for (int i = 0; i < 3; ++i) out[i] = staged[i][0];
}

TEST_F(PlantedBug, CopiesLandOnlyAtTheirWait) {
  const auto from = upload(tabulate(13, [](int i) { return static_cast<float>(i + 1); }));
  const auto out = unwritten<float>(3);
  const auto run = [&](auto kernel, const float* first) {
    cuda::launch(context, kernel, {.threads = 1}, out.data(), first);
    return download(out);
  };
  EXPECT_THAT(run(copy_three<2>, from.data()), Each(IsNan()));
  EXPECT_THAT(run(copy_three<1>, from.data()), ElementsAre(1, IsNan(), IsNan()));
  EXPECT_THAT(run(copy_three<0>, from.data()), ElementsAre(1, 5, IsNan()));
  EXPECT_DEATH(run(copy_three<0>, from.data() + 1), "16 aligned bytes of global memory");
}

__global__ void refill_stage(float* out, const float* from, bool barrier) {
  auto* stage = hardware::dynamic_shared<float>();
  if (threadIdx.x == 0) hardware::copy_async_16(stage, from);
  hardware::commit_copies();
  hardware::wait_for_copies<0>();
  __syncthreads();
  out[threadIdx.x] = *stage;
  if (barrier) __syncthreads();
  if (threadIdx.x == 0) hardware::copy_async_16(stage, from);
}

TEST_F(PlantedBug, StageRefilledWhileOthersStillReadIt) {
  const Scenario scenario({.schedule = {Order::forward}});
  const auto from = upload<float>({1, 2, 3, 4});
  EXPECT_THAT(outputs(refill_stage, {.shared_bytes = 16}, from.data(), true), Each(1));
  EXPECT_THAT(outputs(refill_stage, {.shared_bytes = 16}, from.data(), false), Contains(IsNan()));
}

__global__ void multiply_zeros() {
  float c[4] = {};
  hardware::multiply_add_16x8x16(c, {0, 0, 0, 0}, 0, 0);
}

TEST_F(PlantedBug, MatrixProductInPartOfAWarp) {
  EXPECT_DEATH(cuda::launch(context, multiply_zeros, {.threads = 48}), "needs a whole warp");
}

}  // namespace
}  // namespace reckon::test
