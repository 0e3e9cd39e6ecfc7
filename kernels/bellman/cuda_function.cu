// Sweeps of a function model on the GPU. The function's kernel is compiled in its owner's file, so
// the stop test is a second, one-block kernel. Many pairs are queued before the host looks.
#include "kernels/bellman/cuda_loop.cuh"
#include "reckon/cuda/function_mdp.cuh"

namespace reckon::bellman {
namespace {

constexpr Index kMostBlocks = 4096;

__global__ void __launch_bounds__(kThreads, 1)
    judge_sweep(const Change* changes, Index blocks, StopTest* test, int* halted) {
  if (*halted != 0) return;
  const Change change = sum_changes(changes, blocks);
  if (threadIdx.x != 0) return;
  test->observe(change);
  *halted = test->verdict() == Verdict::go_on ? 0 : 1;
}

class FunctionSweeper final : public Sweeper {
 public:
  FunctionSweeper(const Context& context, const ModelFacts& facts, DeviceSweep sweep)
      : sweep_(std::move(sweep)),
        rescale_(needs_rescaling(facts)),
        changes_(context, Memory::device,
                 std::min(kMostBlocks, divide_up(facts.states, kFunctionThreads))),
        test_(context, Memory::device, 1),
        halted_(context, Memory::device, 1) {}

  void sweep(const Context& context, const SweepJob& job, StopTest& test) override {
    const VectorView<StopTest> on_host(&test, 1);
    copy(context, on_host, test_.view());
    cuda::fill_bytes(context, halted_.data(), 1, 0);
    const DeviceQueue queue = {changes_.size(), changes_.data(), halted_.data()};
    for (Index i = 0; i < job.sweeps; ++i) {
      sweep_(context, job.function_sweep(i, rescale_), queue);
      cuda::launch(context, judge_sweep, {.threads = kThreads}, queue.changes, queue.blocks,
                   test_.data(), halted_.data());
    }
    copy(context, test_.view(), on_host);
  }

 private:
  DeviceSweep sweep_;
  bool rescale_;
  Buffer<Change> changes_;
  Buffer<StopTest> test_;
  Buffer<int> halted_;
};

}  // namespace

std::unique_ptr<Sweeper> make_cuda_sweeper(const Context& context, const ModelFacts& facts,
                                           const DeviceSweep& sweep) {
  return std::make_unique<FunctionSweeper>(context, facts, sweep);
}

DeviceSweep cuda_grid_sweep(const GridMoves& moves) { return device_sweep_of(moves); }

}  // namespace reckon::bellman
