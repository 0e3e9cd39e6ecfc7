// Runs the sweeps of a FunctionMdp on the GPU. Include it in a file that nvcc compiles.
#pragma once

#include "reckon/cuda/launch.cuh"
#include "reckon/cuda/warp.cuh"
#include "reckon/kernel/change.hpp"
#include "reckon/mdp/function_model.hpp"

namespace reckon::bellman {

inline constexpr int kFunctionThreads = 256;

// Mapping: a thread to a state, so that neighboring states read neighboring values.
// Bound by: memory, 20 bytes a state, and whatever the function reads.
template <class Function>
__global__ void __launch_bounds__(kFunctionThreads, 1)
    sweep_function(Function function, FunctionSweep sweep, DeviceQueue queue) {
  if (*queue.halted != 0) return;
  Change change;
  for (Index state = cuda::global_thread(); state < function.states();
       state += cuda::grid_threads()) {
    const double value = sweep.back_up(function, static_cast<std::int32_t>(state));
    change = change + Change::of(sweep.values[state], value);
  }
  change = cuda::block_reduce<kFunctionThreads>(change, cuda::Plus{});
  if (threadIdx.x == 0) queue.changes[blockIdx.x] = change;
}

template <class Function>
DeviceSweep device_sweep_of(const Function& function) {
  return [function](const Context& context, const FunctionSweep& sweep, const DeviceQueue& queue) {
    cuda::launch(context, sweep_function<Function>,
                 {.blocks = queue.blocks, .threads = kFunctionThreads}, function, sweep, queue);
  };
}

}  // namespace reckon::bellman

namespace reckon::cuda {

/// A model for either backend. `on_device` is the same function, with any pointers that it holds
/// pointing to device memory.
template <TransitionFunction Function>
[[nodiscard]] FunctionMdp function_mdp(const Context& context, const Function& function,
                                       const Function& on_device) {
  return FunctionMdp(context, function,
                     [on_device](Run&) { return bellman::device_sweep_of(on_device); });
}

/// The same, for a function that holds no pointers.
template <TransitionFunction Function>
[[nodiscard]] FunctionMdp function_mdp(const Context& context, const Function& function) {
  return function_mdp(context, function, function);
}

}  // namespace reckon::cuda
