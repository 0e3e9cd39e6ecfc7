// Checked kernel launches on a context's stream. The context's device must be current, which it is
// while a Run that was placed on CUDA lives.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>

#include "reckon/core/context.hpp"
#include "reckon/core/errors.hpp"
#include "reckon/core/parallel.hpp"
#include "reckon/cuda/hardware.cuh"

namespace reckon::cuda {

/// Throws OutOfMemory or BackendError unless `status` is success.
inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Reported here, so it must not resurface in the caller's next check.
  const std::string text = std::string("CUDA failed ") + doing + ": " + cudaGetErrorString(status);
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory(text);
  throw BackendError(text);
}

struct LaunchShape {
  Index blocks = 1;
  int threads = 256;
  std::size_t shared_bytes = 0;
  bool cooperative = false;  ///< Needed for sync_grid(); at most resident_blocks() blocks.
};

/// Lifts a kernel's limit of 48 KiB, which also counts its static shared memory, as far as the
/// device goes. A limit that followed each launch could be lowered by another host thread.
template <class... Parameters>
void allow_shared_bytes(const Context& context, void (*kernel)(Parameters...), std::size_t bytes) {
  if (bytes == 0) return;
  const auto* entry = reinterpret_cast<const void*>(kernel);
  cudaFuncAttributes attributes = {};
  check(cudaFuncGetAttributes(&attributes, entry), "to describe a kernel");
  if (bytes <= static_cast<std::size_t>(attributes.maxDynamicSharedSizeBytes)) return;
  int most = 0;
  check(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin,
                               context.options().device),
        "to find the limit on shared memory");
  check(cudaFuncSetAttribute(entry, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             most - static_cast<int>(attributes.sharedSizeBytes)),
        "to allow a kernel more shared memory");
}

/// Queues `kernel`. A shape of no blocks does nothing.
template <class... Parameters, class... Arguments>
void launch(const Context& context, void (*kernel)(Parameters...), const LaunchShape& shape,
            const Arguments&... arguments) {
  if (shape.blocks == 0) return;
  if (shape.blocks > 0x7fffffff) throw BackendError("a kernel was launched with too many blocks");
  allow_shared_bytes(context, kernel, shape.shared_bytes);
  check(hardware::launch<Parameters...>(kernel, dim3(static_cast<unsigned>(shape.blocks)),
                                        dim3(static_cast<unsigned>(shape.threads)),
                                        shape.shared_bytes, context.options().stream,
                                        shape.cooperative, arguments...),
        "to launch a kernel");
}

/// How many blocks of `kernel` the device runs at once: the grid for a persistent kernel.
template <class... Parameters>
Index resident_blocks(const Context& context, void (*kernel)(Parameters...), int threads,
                      std::size_t shared_bytes = 0) {
  allow_shared_bytes(context, kernel, shared_bytes);
  int multiprocessors = 0;
  int each = 0;
  check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount,
                               context.options().device),
        "to count multiprocessors");
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, reinterpret_cast<const void*>(kernel),
                                                      threads, shared_bytes),
        "to find a kernel's occupancy");
  return Index{multiprocessors} * std::max(each, 1);
}

/// Queues a fill of every byte of `count` elements.
template <class T>
void fill_bytes(const Context& context, T* data, Index count, int byte) {
  if (count == 0) return;
  check(cudaMemsetAsync(data, byte, count * sizeof(T), context.options().stream), "to fill memory");
}

__device__ inline Index global_thread() { return Index{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline Index grid_threads() { return Index{gridDim.x} * blockDim.x; }

template <class Function>
__global__ void __launch_bounds__(256) for_each_kernel(Index count, Function function) {
  for (Index i = global_thread(); i < count; i += grid_threads()) function(i);
}

/// Queues `function(i)` for each i in [0, count), one to a thread.
template <class Function>
void for_each(const Context& context, Index count, const Function& function) {
  constexpr Index kMostBlocks = 1 << 20;
  launch(context, for_each_kernel<Function>,
         {.blocks = std::min(divide_up(count, 256), kMostBlocks)}, count, function);
}

}  // namespace reckon::cuda
