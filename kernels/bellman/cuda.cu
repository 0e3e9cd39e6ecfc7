// Bellman sweeps on the GPU. One cooperative kernel runs many sweeps and the stop test, with one
// grid barrier a sweep (two for shared rows).
// Bound by memory: the bytes listed in cpu.cpp, and one gathered value for each transition, which
// the level-2 cache serves up to a few million states. The order of additions is fixed.
#include <algorithm>

#include "kernels/bellman/cuda_loop.cuh"

namespace reckon::bellman {
namespace {

constexpr int kLeastResidentBlocks = 3;
constexpr int kTileChoices = 2048;  // Q-values that a block holds in shared memory at a time.

struct Scratch {
  double* expected;  // For each shared row.
  int tile_states;
};

struct Sweep {
  const double* values;
  double* next;
  std::int32_t* policy;
  Operator backup;

  __device__ Change store(const ModelView& model, Index state, const Best& best) const {
    const double value = best.value + backup.bonus;
    next[state] = value;
    if (policy != nullptr) policy[state] = model.actions[best.choice];
    return Change::of(values[state], value);
  }
};

// A thread to a state. Neighbors mostly share a stencil, so its entries are broadcast and the
// values are read coalesced.
template <class Sum>
__device__ Change sweep_stencils(const ModelView& model, const Sweep& sweep) {
  Change change;
  for (Index state = cuda::global_thread(); state < model.states; state += cuda::grid_threads()) {
    const Best best = back_up<Sum>(model, state, sweep.values, sweep.backup);
    change = change + sweep.store(model, state, best);
  }
  return change;
}

// A block to a tile of states. Groups of `Width` lanes put the Q-values of consecutive choices in
// shared memory, and then a thread for each state takes their maximum.
template <int Width, class Expect>
__device__ Change sweep_tiles(const ModelView& model, const Sweep& sweep, int tile_states,
                              const Expect& expected_value) {
  __shared__ double q[kTileChoices];
  Change change;
  for (Index first = Index{blockIdx.x} * tile_states; first < model.states;
       first += Index{gridDim.x} * tile_states) {
    const auto last = scalar::Min<Index>(first + tile_states, model.states);
    const Index state = first + threadIdx.x;
    const Span own =
        state < last ? Span{model.first_choice[state], model.first_choice[state + 1]} : Span{0, 0};
    const Index tile_end = model.first_choice[last];
    Best best;
    for (Index begin = model.first_choice[first]; begin < tile_end; begin += kTileChoices) {
      const Index end = scalar::Min(begin + kTileChoices, tile_end);
      for (Index choice = begin + threadIdx.x / Width; choice < end; choice += kThreads / Width) {
        const double value = q_value(sweep.backup, model.rewards[choice], expected_value(choice));
        if (threadIdx.x % Width == 0) q[choice - begin] = value;
      }
      __syncthreads();
      for (Index choice = scalar::Max(begin, own.begin); choice < scalar::Min(end, own.end);
           ++choice) {
        best.offer(q[choice - begin], choice);
      }
      __syncthreads();
    }
    if (state < last) change = change + sweep.store(model, state, best);
  }
  return change;
}

template <Layout Form, int Width, class Sum>
__device__ Change sweep_once(const ModelView& model, const Sweep& sweep, const Scratch& scratch) {
  if constexpr (Form == Layout::stencils) {
    return sweep_stencils<Sum>(model, sweep);
  } else if constexpr (Form == Layout::direct) {
    return sweep_tiles<Width>(model, sweep, scratch.tile_states, [&](Index choice) {
      return expect<Width, Sum>(model, 0, choice, sweep.values);
    });
  } else {
    for (Index row = cuda::global_thread() / Width; row < model.rows;
         row += cuda::grid_threads() / Width) {
      const double value = expect<Width, Sum>(model, 0, row, sweep.values);
      if (threadIdx.x % Width == 0) scratch.expected[row] = value;
    }
    cuda::hardware::sync_grid();
    return sweep_tiles<1>(model, sweep, scratch.tile_states, [&](Index choice) {
      return scratch.expected[model.row_of_choice[choice]];
    });
  }
}

template <Layout Form, int Width, class Sum>
__global__ void __launch_bounds__(kThreads, kLeastResidentBlocks)
    run_sweeps(LoopState loop, ModelView model, SweepJob job, Scratch scratch) {
  loop_on_grid(loop, [&](Index i) {
    const Sweep sweep = {job.input(i), job.output(i), job.policy_of(i), job.backup};
    return sweep_once<Form, Width, Sum>(model, sweep, scratch);
  });
}

using Kernel = void (*)(LoopState, ModelView, SweepJob, Scratch);

template <Layout Form, class Sum>
Kernel kernel_for_width(int width) {
  if (width == 1) return run_sweeps<Form, 1, Sum>;
  if (width == 4) return run_sweeps<Form, 4, Sum>;
  return width == 8 ? run_sweeps<Form, 8, Sum> : run_sweeps<Form, cuda::kWarpSize, Sum>;
}

template <class Sum>
Kernel kernel_for(const ModelView& model) {
  if (model.layout == Layout::stencils) return run_sweeps<Layout::stencils, 1, Sum>;
  return model.layout == Layout::direct
             ? kernel_for_width<Layout::direct, Sum>(row_width(model))
             : kernel_for_width<Layout::shared_rows, Sum>(row_width(model));
}

struct Plan {
  Kernel kernel;
  Index blocks;
  int tile_states;
};

Plan make_plan(const Context& context, const ModelView& model, Kernel kernel) {
  const Index threads = model.layout == Layout::stencils
                            ? model.states
                            : std::max(model.choices, model.rows * row_width(model));
  const Index blocks = loop_blocks(context, kernel, threads);
  const Index fitting = kTileChoices / divide_up(model.choices, model.states);
  const Index tile_states = std::min(fitting, divide_up(model.states, blocks));
  return {kernel, blocks, static_cast<int>(std::clamp<Index>(tile_states, 1, kThreads))};
}

class CudaSweeper final : public Sweeper {
 public:
  CudaSweeper(const Context& context, const ModelView& model)
      : model_(model),
        plain_(make_plan(context, model, kernel_for<PlainSum>(model))),
        compensated_(make_plan(context, model, kernel_for<CompensatedSum>(model))),
        expected_(context, Memory::device, model.layout == Layout::shared_rows ? model.rows : 0),
        loop_(context, std::max(plain_.blocks, compensated_.blocks)) {}

  void sweep(const Context& context, const SweepJob& job, StopTest& test) override {
    const Plan& plan = test.compensated() ? compensated_ : plain_;
    loop_.run(context, plan.kernel, plan.blocks, job.sweeps, test, model_, job,
              Scratch{expected_.data(), plan.tile_states});
  }

 private:
  ModelView model_;
  Plan plain_;
  Plan compensated_;
  Buffer<double> expected_;
  GridLoop loop_;
};

}  // namespace

std::unique_ptr<Sweeper> make_cuda_sweeper(const Context& context, const ModelView& model) {
  return std::make_unique<CudaSweeper>(context, model);
}

}  // namespace reckon::bellman
