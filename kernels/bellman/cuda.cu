// Bellman sweeps on the GPU. One cooperative kernel runs many sweeps and the stop test, with one
// grid barrier a sweep (two for shared rows).
// Bound by memory: the bytes listed in cpu.cpp, and one gathered value for each transition, which
// the level-2 cache serves up to a few million states. The order of additions is fixed.
#include <algorithm>

#include "kernels/bellman/steps.hpp"
#include "reckon/cuda/launch.cuh"
#include "reckon/cuda/warp.cuh"

namespace reckon::bellman {
namespace {

constexpr int kThreads = 256;
constexpr int kLeastResidentBlocks = 3;
constexpr int kTileChoices = 2048;  // Q-values that a block holds in shared memory at a time.

struct Scratch {
  double* expected;  // For each shared row.
  Change* changes;   // [sweep % 2][block]: a fast block may write while a slow one still reads.
  StopTest* test;
  int tile_states;
};

struct Sweep {
  const double* values;
  double* next;
  std::int32_t* policy;
  double discount;

  __device__ Change store(const ModelView& model, Index state, const Best& best) const {
    next[state] = best.value;
    if (policy != nullptr) policy[state] = model.actions[best.choice];
    return Change::of(values[state], best.value);
  }
};

// `Width` lanes stride over one row, so consecutive groups read consecutive memory.
template <int Width, class Sum>
__device__ double expect(const ModelView& model, Index row, const double* values) {
  const Sum share = model.expectation<Sum>(0, row, values, threadIdx.x % Width, Width);
  return cuda::group_sum<Width>(share).value();
}

// A thread to a state. Neighbors mostly share a stencil, so its entries are broadcast and the
// values are read coalesced.
template <class Sum>
__device__ Change sweep_stencils(const ModelView& model, const Sweep& sweep) {
  Change change;
  for (Index state = cuda::global_thread(); state < model.states; state += cuda::grid_threads()) {
    const Best best = back_up<Sum>(model, state, sweep.values, sweep.discount);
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
        const double value = model.rewards[choice] + sweep.discount * expected_value(choice);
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
      return expect<Width, Sum>(model, choice, sweep.values);
    });
  } else {
    for (Index row = cuda::global_thread() / Width; row < model.rows;
         row += cuda::grid_threads() / Width) {
      const double value = expect<Width, Sum>(model, row, sweep.values);
      if (threadIdx.x % Width == 0) scratch.expected[row] = value;
    }
    cuda::hardware::sync_grid();
    return sweep_tiles<1>(model, sweep, scratch.tile_states, [&](Index choice) {
      return scratch.expected[model.row_of_choice[choice]];
    });
  }
}

// Every block reduces all the blocks' changes and runs its own copy of the stop test. They reach
// the same verdict, which saves a barrier.
template <Layout Form, int Width, class Sum>
__global__ void __launch_bounds__(kThreads, kLeastResidentBlocks)
    run_sweeps(ModelView model, SweepJob job, StopTest initial, Scratch scratch) {
  __shared__ __align__(8) unsigned char test_bytes[sizeof(StopTest)];
  auto& test = *reinterpret_cast<StopTest*>(test_bytes);
  if (threadIdx.x == 0) test = initial;
  __syncthreads();

  for (Index i = 0; i < job.sweeps && test.verdict() == Verdict::go_on; ++i) {
    const Sweep sweep = {job.input(i), job.output(i), job.policy, job.discount};
    Change change = sweep_once<Form, Width, Sum>(model, sweep, scratch);
    change = cuda::block_reduce<kThreads>(change, cuda::Plus{});
    Change* changes = scratch.changes + i % 2 * gridDim.x;
    if (threadIdx.x == 0) changes[blockIdx.x] = change;
    cuda::hardware::sync_grid();

    change = {};
    for (unsigned block = threadIdx.x; block < gridDim.x; block += kThreads) {
      change = change + changes[block];
    }
    change = cuda::block_reduce<kThreads>(change, cuda::Plus{});
    if (threadIdx.x == 0) test.observe(change);
    __syncthreads();
  }
  if (cuda::global_thread() == 0) *scratch.test = test;
}

using Kernel = void (*)(ModelView, SweepJob, StopTest, Scratch);

// The lanes for a row: about one for each two to four entries.
int row_width(const ModelView& model) {
  if (model.layout == Layout::stencils) return 1;
  const Index mean = model.entries / model.rows;
  if (mean < 6) return 1;
  if (mean < 16) return 4;
  return mean < 48 ? 8 : cuda::kWarpSize;
}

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
  // A small model takes few blocks, since each one lengthens the grid barrier.
  const Index threads = model.layout == Layout::stencils
                            ? model.states
                            : std::max(model.choices, model.rows * row_width(model));
  const Index blocks =
      std::min(cuda::resident_blocks(context, kernel, kThreads), divide_up(threads, kThreads));
  const Index fitting = kTileChoices / divide_up(model.choices, model.states);
  const Index tile_states = std::min(fitting, divide_up(model.states, blocks));
  return {kernel, blocks, static_cast<int>(std::clamp<Index>(tile_states, 1, kThreads))};
}

class CudaSteps final : public StepsOf<CudaSteps> {
 public:
  CudaSteps(const Context& context, const ModelView& model)
      : model_(model),
        plain_(make_plan(context, model, kernel_for<PlainSum>(model))),
        compensated_(make_plan(context, model, kernel_for<CompensatedSum>(model))),
        expected_(context, Memory::device, model.layout == Layout::shared_rows ? model.rows : 0),
        changes_(context, Memory::device, 2 * std::max(plain_.blocks, compensated_.blocks)),
        test_(context, Memory::device, 1) {}

  void sweep(Run& run, const SweepJob& job, StopTest& test) override {
    const Plan& plan = test.compensated() ? compensated_ : plain_;
    cuda::launch(run.context(), plan.kernel,
                 {.blocks = plan.blocks, .threads = kThreads, .cooperative = true}, model_, job,
                 test, Scratch{expected_.data(), changes_.data(), test_.data(), plan.tile_states});
    copy(run.context(), test_.view(), VectorView<StopTest>(&test, 1));
  }

  template <class Function>
  static void apply(Run& run, const Function& function) {
    cuda::for_each(run.context(), function.model.states, function);
  }

 private:
  ModelView model_;
  Plan plain_;
  Plan compensated_;
  Buffer<double> expected_;
  Buffer<Change> changes_;
  Buffer<StopTest> test_;
};

}  // namespace

std::unique_ptr<Steps> make_cuda_steps(const Context& context, const ModelView& model) {
  return std::make_unique<CudaSteps>(context, model);
}

}  // namespace reckon::bellman
