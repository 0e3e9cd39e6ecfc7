// Thrust's execution policy. The emulator in the tests replaces this header.
#pragma once

#include <thrust/system/cuda/execution_policy.h>

#include "reckon/core/context.hpp"

namespace reckon::cuda {

/// Calls `function(policy)` with a policy that runs Thrust on the context's stream and takes its
/// scratch memory from `allocator`.
template <class Allocator, class Function>
auto with_thrust(const Context& context, Allocator& allocator, const Function& function) {
  return function(thrust::cuda::par_nosync(allocator).on(context.options().stream));
}

}  // namespace reckon::cuda
