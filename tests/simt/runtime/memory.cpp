// The CUDA runtime's calls that allocate, copy and fill memory.
#include <algorithm>
#include <climits>
#include <cstring>

#include "tests/simt/runtime/device.hpp"

using namespace reckon::simt;

namespace {

constexpr std::size_t kMostPitch = INT_MAX;

std::size_t free_bytes(const Device& device) {
  const std::size_t total = device.settings.memory_bytes;
  return total - std::min(total, device.arena.used_bytes());
}

bool matches_direction(cudaMemcpyKind kind, const void* to, const void* from) {
  if (kind == cudaMemcpyDefault) return true;
  if (Arena::contains(from)) {
    return kind == (Arena::contains(to) ? cudaMemcpyDeviceToDevice : cudaMemcpyDeviceToHost);
  }
  return kind == (Arena::contains(to) ? cudaMemcpyHostToDevice : cudaMemcpyHostToHost);
}

cudaError_t copy_rows(Device& device, void* to, std::size_t to_pitch, const void* from,
                      std::size_t from_pitch, std::size_t row_bytes, std::size_t rows,
                      cudaMemcpyKind kind, cudaStream_t stream) {
  ++device.counts.copies;
  if (!device.has_stream(stream)) return cudaErrorInvalidResourceHandle;
  if (row_bytes == 0 || rows == 0) return cudaSuccess;
  const auto is_valid = [&](const void* first, std::size_t pitch) {
    if (!Arena::contains(first)) return first != nullptr;
    return device.arena.is_allocated(first, (rows - 1) * pitch + row_bytes);
  };
  if (!is_valid(to, to_pitch) || !is_valid(from, from_pitch)) return cudaErrorInvalidValue;
  if (!matches_direction(kind, to, from)) return cudaErrorInvalidMemcpyDirection;
  const DeviceAccess access;
  for (std::size_t row = 0; row < rows; ++row) {
    std::memcpy(static_cast<std::byte*>(to) + row * to_pitch,
                static_cast<const std::byte*>(from) + row * from_pitch, row_bytes);
  }
  return cudaSuccess;
}

}  // namespace

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return runtime_call([&](Device& device) {
    *free = free_bytes(device);
    *total = device.settings.memory_bytes;
    return cudaSuccess;
  });
}

cudaError_t cudaMalloc(void** data, std::size_t bytes) {
  return runtime_call([&](Device& device) {
    *data = nullptr;
    const cudaError_t planted =
        count_call(device.counts.allocations, device.settings.failing_allocation);
    if (planted != cudaSuccess || bytes == 0) return planted;
    if (bytes <= free_bytes(device)) *data = device.arena.allocate(bytes);
    return *data != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
  });
}

// Works while the device is hidden too, so that older buffers do not leak.
cudaError_t cudaFree(void* data) {
  if (data == nullptr) return cudaSuccess;
  const LockedDevice device;
  ++device->counts.releases;
  device->arena.release(data);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return runtime_call([&](Device& device) {
    return copy_rows(device, to, bytes, from, bytes, bytes, 1, kind, stream);
  });
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  return cudaMemcpyAsync(to, from, bytes, kind, nullptr);
}

cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from,
                              std::size_t from_pitch, std::size_t row_bytes, std::size_t rows,
                              cudaMemcpyKind kind, cudaStream_t stream) {
  return runtime_call([&](Device& device) {
    if (std::min(to_pitch, from_pitch) < row_bytes || std::max(to_pitch, from_pitch) > kMostPitch) {
      return cudaErrorInvalidPitchValue;
    }
    return copy_rows(device, to, to_pitch, from, from_pitch, row_bytes, rows, kind, stream);
  });
}

cudaError_t cudaMemsetAsync(void* data, int byte, std::size_t bytes, cudaStream_t stream) {
  return runtime_call([&](Device& device) {
    if (!device.has_stream(stream)) return cudaErrorInvalidResourceHandle;
    if (bytes == 0) return cudaSuccess;
    if (!device.arena.is_allocated(data, bytes)) return cudaErrorInvalidValue;
    const DeviceAccess access;
    std::memset(data, byte, bytes);
    return cudaSuccess;
  });
}
