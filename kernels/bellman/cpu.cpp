// Bellman sweeps on the CPU: OpenMP over blocks of states, with Highway inside a block.
// Bound by memory, in bytes for each sweep:
//   direct        8, 10 or 12 a transition (runs, narrow, wide), up to 24 a choice, 28 a state
//   shared rows   the same for each distinct row, and 16 a choice
//   stencils      22 a state, and 8 a choice if the rewards do not repeat
// A state's result does not depend on its block, so the thread count changes no bit.
#include "reckon/simd/dispatch.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "kernels/bellman/steps.hpp"
#include "reckon/core/parallel.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/bellman/cpu.cpp"
#include <hwy/foreach_target.h>

#include "kernels/bellman/cpu_blocks-inl.h"

#if HWY_ONCE
namespace reckon::bellman {
namespace {

// Multiply-adds in a block: enough to hide the cost of handing it to a thread.
constexpr Index kLeastBlockWork = 16 << 10;
constexpr Index kMostBlockWork = 128 << 10;
constexpr Index kBlocksPerThread = 8;

Index block_size(const Context& context, Index items, Index work) {
  const Index block_work =
      std::clamp(work / (kBlocksPerThread * context.threads()), kLeastBlockWork, kMostBlockWork);
  return divide_up(items, divide_up(std::max<Index>(work, 1), block_work));
}

class CpuSteps final : public StepsOf<CpuSteps> {
 public:
  explicit CpuSteps(const ModelView& model)
      : model_(model), expected_(model.layout == Layout::shared_rows ? model.rows : 0) {}

  void sweep(Run& run, const SweepJob& job, StopTest& test) override {
    for (Index i = 0; i < job.sweeps && test.verdict() == Verdict::go_on; ++i) {
      test.observe(sweep_once(run.context(), {model_, job.input(i), job.output(i), job.policy,
                                              expected_.data(), job.discount, test.compensated()}));
    }
  }

  template <class Function>
  static void apply(Run& run, const Function& function) {
    const ModelView& model = function.model;
    parallel_for(run.context(), model.states,
                 block_size(run.context(), model.states, model.transitions),
                 [&](const Chunk& chunk) {
                   for (Index state = chunk.begin; state < chunk.end; ++state) function(state);
                 });
  }

 private:
  struct alignas(64) WorkerChange {
    Change change;
  };

  Change sweep_once(const Context& context, const Sweep& sweep) {
    Index work = model_.transitions + 2 * model_.choices;
    if (model_.layout == Layout::shared_rows) {
      const auto expect = RECKON_SIMD_DISPATCH(context.simd(), expect_rows);
      for_each_block(context, model_.rows, model_.entries,
                     [&](Span rows, int) { expect(sweep, rows); });
      work = 2 * model_.choices;
    } else if (model_.layout == Layout::stencils) {
      work /= 4;
    }

    const auto sweep_block = RECKON_SIMD_DISPATCH(context.simd(), sweep_states);
    changes_.assign(context.threads(), {});
    for_each_block(context, model_.states, work, [&](Span states, int worker) {
      changes_[worker].change = changes_[worker].change + sweep_block(sweep, states);
    });
    backward_ = !backward_;

    Change total;
    for (const WorkerChange& part : changes_) total = total + part.change;
    return total;
  }

  // Sweeps alternate direction, so each starts on the part of the model that is still in cache.
  template <class Function>
  void for_each_block(const Context& context, Index items, Index work, const Function& function) {
    parallel_for(context, items, block_size(context, items, work), [&](const Chunk& chunk) {
      function(
          backward_ ? Span{items - chunk.end, items - chunk.begin} : Span{chunk.begin, chunk.end},
          chunk.worker);
    });
  }

  ModelView model_;
  Buffer<double> expected_;
  std::vector<WorkerChange> changes_;
  bool backward_ = false;
};

}  // namespace

std::unique_ptr<Steps> make_cpu_steps(const ModelView& model) {
  return std::make_unique<CpuSteps>(model);
}

}  // namespace reckon::bellman
#endif
