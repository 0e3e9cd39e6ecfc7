// The terms of a policy's series on the GPU, in one cooperative kernel.
// Bound by memory: 8 bytes and one gathered float for each packed entry, and 12 bytes a state. Rows
// that are not packed are read from the model, as in a sweep.
#include "kernels/bellman/cuda_loop.cuh"

namespace reckon::bellman {
namespace {

// A thread to a state. A warp's entries are interleaved, so each of its loads is 256 bytes in a
// row.
__global__ void __launch_bounds__(kThreads, 4)
    relax_packed(LoopState loop, ModelView model, RelaxJob job) {
  loop_on_grid(loop, [&](Index sweep) {
    const Series<float> series = job.narrow.at(sweep);
    Change change;
    for (Index state = cuda::global_thread(); state < model.states; state += cuda::grid_threads()) {
      const float term = job.packed.product<PackedRows::kDeviceSlice>(state, series.last);
      change = change + Change::of(0, series.add(state, term));
    }
    return change;
  });
}

// `Width` lanes to a state.
template <int Width>
__global__ void __launch_bounds__(kThreads, 3)
    relax_in_place(LoopState loop, ModelView model, RelaxJob job) {
  loop_on_grid(loop, [&](Index sweep) {
    const Series<double> series = job.wide.at(sweep);
    Change change;
    for (Index state = cuda::global_thread() / Width; state < model.states;
         state += cuda::grid_threads() / Width) {
      const Index row = model.row_of(model.choice_of(state, job.policy[state]));
      const double term = job.discount * expect<Width, PlainSum>(model, state, row, series.last);
      if (threadIdx.x % Width == 0) change = change + Change::of(0, series.add(state, term));
    }
    return change;
  });
}

class CudaRelaxer final : public Relaxer {
 public:
  CudaRelaxer(const Context& context, const ModelView& model)
      : model_(model),
        width_(row_width(model) > 4 ? cuda::kWarpSize : 1),
        in_place_(width_ == 1 ? relax_in_place<1> : relax_in_place<cuda::kWarpSize>),
        in_place_blocks_(loop_blocks(context, in_place_, Index{model.states} * width_)),
        packed_blocks_(loop_blocks(context, relax_packed, model.states)),
        loop_(context, std::max(in_place_blocks_, packed_blocks_)) {}

  void relax(const Context& context, const RelaxJob& job, StopTest& test) override {
    const bool packed = job.packed.entries != nullptr;
    loop_.run(context, packed ? relax_packed : in_place_,
              packed ? packed_blocks_ : in_place_blocks_, job.sweeps, test, model_, job);
  }

 private:
  ModelView model_;
  int width_;
  void (*in_place_)(LoopState, ModelView, RelaxJob);
  Index in_place_blocks_;
  Index packed_blocks_;
  GridLoop loop_;
};

}  // namespace

std::unique_ptr<Relaxer> make_cuda_relaxer(const Context& context, const ModelView& model) {
  return std::make_unique<CudaRelaxer>(context, model);
}

}  // namespace reckon::bellman
