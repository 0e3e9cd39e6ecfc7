// The GPU's steps over whole arrays. Bound by memory: each reads and writes its arrays once.
#include <vector>

#include "kernels/bellman/cuda_loop.cuh"

namespace reckon::bellman {
namespace {

constexpr Index kMostBlocks = 1024;

__global__ void __launch_bounds__(kThreads)
    measure(const double* before, const double* after, Index count, Change* changes) {
  Change change;
  for (Index i = cuda::global_thread(); i < count; i += cuda::grid_threads()) {
    change = change + Change::of(before[i], after[i]);
  }
  change = cuda::block_reduce<kThreads>(change, cuda::Plus{});
  if (threadIdx.x == 0) changes[blockIdx.x] = change;
}

}  // namespace

void cuda_for_each(const Context& context, Index count, const Elementwise& function) {
  std::visit([&](const auto& each) { cuda::for_each(context, count, each); }, function);
}

Change cuda_measure(const Context& context, const double* before, const double* after, Index count,
                    Buffer<Change>& scratch) {
  const Index blocks = std::min(kMostBlocks, divide_up(count, kThreads));
  scratch.ensure(context, Memory::device, blocks);
  cuda::launch(context, measure, {.blocks = blocks, .threads = kThreads}, before, after, count,
               scratch.data());
  std::vector<Change> changes(blocks);
  copy(context, scratch.view().slice(0, blocks), VectorView<Change>(changes));
  Change total;
  for (const Change& change : changes) total = total + change;
  return total;
}

}  // namespace reckon::bellman
