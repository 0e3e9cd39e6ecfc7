// The checks before a launch, and the CUDA runtime's calls about kernels.
#include "tests/simt/runtime/launch.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstring>

#include "tests/simt/runtime/device.hpp"
#include "tests/simt/runtime/fault.hpp"
#include "tests/simt/runtime/grid.hpp"

namespace reckon::simt {
namespace {

bool within(dim3 size, dim3 most) {
  return volume(size) > 0 && size.x <= most.x && size.y <= most.y && size.z <= most.z;
}

int shared_limit(const Device& device, const void* kernel) {
  const auto changed = device.shared_allowed.find(kernel);
  return changed == device.shared_allowed.end() ? kDefaultSharedBytes : changed->second;
}

bool shared_bytes_allowed(const Device& device, const void* kernel, std::size_t bytes) {
  return bytes <= static_cast<std::size_t>(shared_limit(device, kernel));
}

int blocks_per_multiprocessor(std::size_t shared_bytes) {
  constexpr std::size_t kReservedPerBlock = 1 << 10;
  const std::size_t fit =
      (kMostSharedBytes + kReservedPerBlock) / (shared_bytes + kReservedPerBlock);
  return std::min(kBlocksPerMultiprocessor, static_cast<int>(fit));
}

cudaError_t check_limits(const Device& device, const Launch& launch) {
  if (!device.has_stream(launch.stream)) return cudaErrorInvalidResourceHandle;
  if (!within(launch.grid, {INT_MAX, 65535, 65535}) ||
      !within(launch.block, {kMostBlockThreads, kMostBlockThreads, 64}) ||
      volume(launch.block) > kMostBlockThreads) {
    return cudaErrorInvalidConfiguration;
  }
  if (!shared_bytes_allowed(device, launch.kernel, launch.shared_bytes)) {
    return cudaErrorInvalidValue;
  }
  const unsigned resident = kMultiprocessors * blocks_per_multiprocessor(launch.shared_bytes);
  if (launch.cooperative && volume(launch.grid) > resident) {
    return cudaErrorCooperativeLaunchTooLarge;
  }
  return cudaSuccess;
}

// Linux puts the heap, the stacks and position-independent programs in this range. Sizes and ASan's
// shadow memory lie below it; doubles, but for subnormal ones, lie above.
bool could_be_host_address(const void* word) {
  const auto value = reinterpret_cast<std::uintptr_t>(word);
  return value >= std::uintptr_t{1} << 46 && value < std::uintptr_t{1} << 48;
}

// Writing from an unreadable address is an error and not a signal. ASan would intercept write().
bool is_readable(const void* address) {
  int ends[2];
  if (pipe(ends) != 0) fault("could not open a pipe to probe an address");
  const bool readable = syscall(SYS_write, ends[1], address, 1) == 1;
  for (const int end : ends) close(end);
  return readable;
}

}  // namespace

cudaError_t run_launch(const Launch& launch) {
  return runtime_call([&](Device& device) {
    cudaError_t status = count_call(device.counts.launches, device.settings.failing_launch);
    if (status == cudaSuccess) status = check_limits(device, launch);
    if (status != cudaSuccess || device.settings.launches_do_nothing) return status;
    const DeviceAccess access;
    run_grid(launch, device.settings.schedule);
    return cudaSuccess;
  });
}

void reject_host_pointers(const void* argument, std::size_t bytes, int number) {
  for (std::size_t offset = 0; offset + sizeof(void*) <= bytes; offset += sizeof(void*)) {
    const void* word = nullptr;
    std::memcpy(&word, static_cast<const std::byte*>(argument) + offset, sizeof(void*));
    if (could_be_host_address(word) && !Arena::contains(word) && is_readable(word)) {
      fault("kernel argument %d holds the host pointer %p at byte %zu", number, word, offset);
    }
  }
}

}  // namespace reckon::simt

using namespace reckon::simt;

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  return runtime_call([&](Device& device) {
    *attributes = {};
    attributes->maxDynamicSharedSizeBytes = shared_limit(device, kernel);
    return cudaSuccess;
  });
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return runtime_call([&](Device& device) {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaErrorNotSupported;
    if (value < 0 || value > kMostSharedBytes) return cudaErrorInvalidValue;
    device.shared_allowed[kernel] = value;
    return cudaSuccess;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel,
                                                          int threads, std::size_t shared_bytes) {
  return runtime_call([&](Device& device) {
    if (threads <= 0) return cudaErrorInvalidValue;
    const bool fits =
        threads <= kMostBlockThreads && shared_bytes_allowed(device, kernel, shared_bytes);
    *blocks = fits ? blocks_per_multiprocessor(shared_bytes) : 0;
    return cudaSuccess;
  });
}
