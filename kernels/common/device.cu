#include "host/core/device.hpp"
#include "reckon/cuda/launch.cuh"

namespace reckon::device {
namespace {

using cuda::check;

class DeviceScope {
 public:
  explicit DeviceScope(const Context& context) : previous_(enter(context)) {}
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() { leave(previous_); }

 private:
  int previous_;
};

}  // namespace

DeviceList list() {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    cudaGetLastError();
    if (status == cudaErrorInsufficientDriver) {
      return {{}, "no NVIDIA driver was found, or it is too old for this build's CUDA"};
    }
    return {{}, cudaGetErrorString(status)};
  }
  DeviceList result;
  if (count == 0) result.why_none = "no CUDA device was found";
  for (int index = 0; index < count; ++index) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, index), "to describe a device");
    result.devices.push_back({index, properties.name, 10 * properties.major + properties.minor,
                              properties.multiProcessorCount, properties.totalGlobalMem});
  }
  return result;
}

int enter(const Context& context) {
  int previous = 0;
  check(cudaGetDevice(&previous), "to find the current device");
  if (previous != context.options().device) {
    check(cudaSetDevice(context.options().device), "to select the device");
  }
  return previous;
}

void leave(int previous_device) noexcept {
  int current = 0;
  if (cudaGetDevice(&current) == cudaSuccess && current != previous_device) {
    cudaSetDevice(previous_device);
  }
}

std::size_t free_bytes(const Context& context) {
  const DeviceScope scope(context);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "to measure free memory");
  return free;
}

void* allocate(const Context& context, std::size_t bytes) {
  const DeviceScope scope(context);
  void* data = nullptr;
  check(cudaMalloc(&data, bytes), "to allocate device memory");
  return data;
}

// With unified addressing, cudaFree finds the owning device by itself.
void release(void* data) noexcept { cudaFree(data); }

void copy_rows(const Context& context, const void* from, std::size_t from_pitch, void* to,
               std::size_t to_pitch, std::size_t row_bytes, std::size_t rows) {
  const DeviceScope scope(context);
  cudaStream_t stream = context.options().stream;
  // A pitch is limited to 2 GiB, so single pieces take the plain call.
  check(rows == 1 ? cudaMemcpyAsync(to, from, row_bytes, cudaMemcpyDefault, stream)
                  : cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, row_bytes, rows,
                                      cudaMemcpyDefault, stream),
        "to copy memory");
}

void synchronize(const Context& context) {
  const DeviceScope scope(context);
  check(cudaStreamSynchronize(context.options().stream), "while running queued work");
}

}  // namespace reckon::device
