// Value iteration on many small models at once.
// Mapping: a block to a problem and a thread to a state, so a sweep needs only block barriers, and
// a block that is done makes room for the next.
// Bound by: the latency of the caches, which hold a small model from one sweep to the next.
#include "kernels/bellman/cuda_loop.cuh"

namespace reckon::bellman {
namespace {

constexpr int kBatchThreads = 128;

__global__ void __launch_bounds__(kBatchThreads, 4)
    sweep_batch(const BatchItem* items, StopTest* tests, Index sweeps) {
  __shared__ __align__(8) unsigned char item_bytes[sizeof(BatchItem)];
  auto& item = *reinterpret_cast<BatchItem*>(item_bytes);
  if (threadIdx.x == 0) item = items[blockIdx.x];
  StopTest& test = share_test(tests[blockIdx.x]);
  const Index states = item.model.states;
  const auto written_by = [&](Index sweep) { return item.swept + (sweep & 1) * states; };
  const Index end = scalar::Min(test.sweeps() + sweeps, item.max_sweeps);
  if (test.sweeps() == 0) {
    for (Index state = threadIdx.x; state < states; state += kBatchThreads) {
      written_by(-1)[state] = 0;
    }
  }
  __syncthreads();

  while (test.sweeps() < end && test.verdict() == Verdict::go_on) {
    const double* values = written_by(test.sweeps() - 1);
    double* next = written_by(test.sweeps());
    Change change;
    for (Index state = threadIdx.x; state < states; state += kBatchThreads) {
      const Best best = back_up<PlainSum>(item.model, state, values, item.backup);
      next[state] = best.value;
      item.policy[state] = item.model.actions[best.choice];
      change = change + Change::of(values[state], best.value);
    }
    change = cuda::block_reduce<kBatchThreads>(change, cuda::Plus{});
    if (threadIdx.x == 0) test.observe(change);
    __syncthreads();
  }

  const double* last = written_by(test.sweeps() - 1);
  const Blend answer = {item.values,      last,        nullptr, 0, test.shift(),
                        item.backup.sign, item.policy, last};
  for (Index state = threadIdx.x; state < states; state += kBatchThreads) answer(state);
  if (threadIdx.x == 0) tests[blockIdx.x] = test;
}

}  // namespace

void cuda_sweep_batch(const Context& context, const BatchItem* items, StopTest* tests, Index count,
                      Index sweeps) {
  cuda::launch(context, sweep_batch, {.blocks = count, .threads = kBatchThreads}, items, tests,
               sweeps);
}

}  // namespace reckon::bellman
