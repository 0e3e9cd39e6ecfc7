// The loop of a cooperative kernel that runs many sweeps and the stop test without the host.
#pragma once

#include "kernels/bellman/steps.hpp"
#include "reckon/cuda/launch.cuh"
#include "reckon/cuda/warp.cuh"

namespace reckon::bellman {

inline constexpr int kThreads = 256;

/// The block's own copy of a stop test. Thread 0 writes it.
__device__ inline StopTest& share_test(const StopTest& initial) {
  __shared__ __align__(8) unsigned char bytes[sizeof(StopTest)];
  auto& test = *reinterpret_cast<StopTest*>(bytes);
  if (threadIdx.x == 0) test = initial;
  __syncthreads();
  return test;
}

/// Every thread of the block gets the sum.
__device__ inline Change sum_changes(const Change* changes, Index count) {
  Change change;
  for (Index i = threadIdx.x; i < count; i += kThreads) change = change + changes[i];
  return cuda::block_reduce<kThreads>(change, cuda::Plus{});
}

struct LoopState {
  StopTest initial;
  Index sweeps;
  Change* changes;  // [sweep % 2][block]: a fast block may write while a slow one still reads.
  StopTest* result;
};

/// `sweep(i)` returns the thread's Change. Every block reduces all the blocks' changes and runs its
/// own test. They reach the same verdict, so one grid barrier a sweep is enough.
template <class Sweep>
__device__ void loop_on_grid(const LoopState& loop, const Sweep& sweep) {
  StopTest& test = share_test(loop.initial);
  for (Index i = 0; i < loop.sweeps && test.verdict() == Verdict::go_on; ++i) {
    Change change = cuda::block_reduce<kThreads>(sweep(i), cuda::Plus{});
    Change* changes = loop.changes + i % 2 * gridDim.x;
    if (threadIdx.x == 0) changes[blockIdx.x] = change;
    cuda::hardware::sync_grid();

    change = sum_changes(changes, gridDim.x);
    if (threadIdx.x == 0) test.observe(change);
    __syncthreads();
  }
  if (cuda::global_thread() == 0) *loop.result = test;
}

/// The host's side of that loop.
class GridLoop {
 public:
  GridLoop(const Context& context, Index most_blocks)
      : changes_(context, Memory::device, 2 * most_blocks), result_(context, Memory::device, 1) {}

  template <class Kernel, class... Arguments>
  void run(const Context& context, Kernel kernel, Index blocks, Index sweeps, StopTest& test,
           const Arguments&... arguments) {
    cuda::launch(context, kernel, {.blocks = blocks, .threads = kThreads, .cooperative = true},
                 LoopState{test, sweeps, changes_.data(), result_.data()}, arguments...);
    copy(context, result_.view(), VectorView<StopTest>(&test, 1));
  }

 private:
  Buffer<Change> changes_;
  Buffer<StopTest> result_;
};

/// A small model takes few blocks, since each one lengthens the grid barrier.
template <class Kernel>
Index loop_blocks(const Context& context, Kernel kernel, Index threads) {
  return std::min(cuda::resident_blocks(context, kernel, kThreads), divide_up(threads, kThreads));
}

/// The lanes for a row: about one for each two to four entries.
inline int row_width(const ModelView& model) {
  if (model.layout == Layout::stencils) return 1;
  const Index mean = model.entries / model.rows;
  if (mean < 6) return 1;
  if (mean < 16) return 4;
  return mean < 48 ? 8 : cuda::kWarpSize;
}

/// `Width` lanes stride over one row, so consecutive groups read consecutive memory.
template <int Width, class Sum>
__device__ double expect(const ModelView& model, Index state, Index row, const double* values) {
  const Sum share = model.expectation<Sum>(state, row, values, threadIdx.x % Width, Width);
  return cuda::group_sum<Width>(share).value();
}

}  // namespace reckon::bellman
