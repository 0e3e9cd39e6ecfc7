// A kernel launch, with the types of its arguments erased.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

namespace reckon::simt {

struct Launch {
  const void* kernel = nullptr;
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
  bool cooperative = false;
  void (*run_thread)(const void* closure) = nullptr;
  const void* closure = nullptr;
};

/// Checks the launch against the device's limits, and runs it to its end.
cudaError_t run_launch(const Launch& launch);

/// Faults if an aligned word of the argument is the address of readable host memory.
void reject_host_pointers(const void* argument, std::size_t bytes, int number);

}  // namespace reckon::simt
