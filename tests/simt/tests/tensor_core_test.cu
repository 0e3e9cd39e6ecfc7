// cp.async, ldmatrix and mma against a plain matrix product, on the emulator and on a device.
#include <cuda_fp16.h>

#include <cstdint>

#include "reckon/cuda/warp.cuh"
#include "tests/simt/tests/support.cuh"

namespace reckon::test {
namespace {

namespace hardware = cuda::hardware;
using TensorCores = DeviceTest;

constexpr int kThreads = 256;
constexpr int kRows = 128;  // Of A for each block, 16 to a warp.
constexpr int kColumns = 16;
constexpr int kStep = 16;

struct Stage {
  __half a[kRows][kStep];
  __half b[kColumns][kStep];
};

__device__ void start_stage(Stage& stage, const __half* a, const __half* b, int depth) {
  const int row = static_cast<int>(threadIdx.x / 2);
  const int k = static_cast<int>(threadIdx.x % 2 * 8);
  hardware::copy_async_16(&stage.a[row][k], a + row * depth + k);
  if (row < kColumns) hardware::copy_async_16(&stage.b[row][k], b + row * depth + k);
}

// C = A * transpose(B), where the rows of A and B hold `depth` values.
__global__ void __launch_bounds__(kThreads)
    multiply(float* __restrict__ c, const __half* a, const __half* b, int depth) {
  auto* stages = hardware::dynamic_shared<Stage>();
  const int lane = cuda::lane_id();
  const int warp_row = 16 * cuda::warp_id();
  a += blockIdx.x * kRows * depth;
  float sums[2][4] = {};

  start_stage(stages[0], a, b, depth);
  hardware::commit_copies();
  for (int step = 0; step * kStep < depth; ++step) {
    const int next = (step + 1) * kStep;
    if (next < depth) start_stage(stages[(step + 1) % 2], a + next, b + next, depth);
    hardware::commit_copies();
    hardware::wait_for_copies<1>();
    __syncthreads();
    const Stage& stage = stages[step % 2];
    std::uint32_t a_words[4];
    std::uint32_t b_words[4];
    hardware::load_matrices(a_words, &stage.a[warp_row + lane % 16][lane / 16 * 8]);
    hardware::load_matrices(b_words, &stage.b[lane / 16 * 8 + lane % 8][lane / 8 % 2 * 8]);
    hardware::multiply_add_16x8x16(sums[0], a_words, b_words[0], b_words[1]);
    hardware::multiply_add_16x8x16(sums[1], a_words, b_words[2], b_words[3]);
    __syncthreads();
  }

  c += (blockIdx.x * kRows + warp_row + lane / 4) * kColumns + lane % 4 * 2;
#pragma unroll
  for (int i = 0; i < 8; ++i) c[i / 2 % 2 * 8 * kColumns + i / 4 * 8 + i % 2] = sums[i / 4][i % 4];
}

// Eighths, so that every product and sum is exact however the hardware rounds.
float sample(int i) { return static_cast<float>(i * 2654435761U >> 26) / 8 - 4; }

TEST_F(TensorCores, PipelinedProductMatchesAPlainLoop) {
  constexpr int kBlocks = 3;
  for (const int depth : {16, 32, 208}) {
    const auto a =
        tabulate(kBlocks * kRows * depth, [](int i) { return __float2half_rn(sample(i)); });
    const auto b = tabulate(kColumns * depth, [](int i) { return __float2half_rn(sample(~i)); });
    const auto expected = tabulate(kBlocks * kRows * kColumns, [&](int cell) {
      float sum = 0;
      for (int k = 0; k < depth; ++k) {
        sum += __half2float(a[cell / kColumns * depth + k]) *
               __half2float(b[cell % kColumns * depth + k]);
      }
      return sum;
    });
    const auto device_a = upload(a);
    const auto device_b = upload(b);
    const auto c = unwritten<float>(std::ssize(expected));
    cuda::launch(context, multiply,
                 {.blocks = kBlocks, .threads = kThreads, .shared_bytes = 2 * sizeof(Stage)},
                 c.data(), device_a.data(), device_b.data(), depth);
    EXPECT_EQ(download(c), expected) << "depth " << depth;
  }
}

}  // namespace
}  // namespace reckon::test
