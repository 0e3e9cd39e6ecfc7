// The CUDA runtime's calls for devices, streams and errors.
#include "tests/simt/runtime/device.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace reckon::simt {
namespace {

// Never destroyed, since static objects may still release device memory at exit.
Device& the_device() {
  static auto* const device = new Device;
  return *device;
}

auto find_stream(const Device& device, cudaStream_t stream) {
  return std::ranges::find_if(device.streams, [&](const char& element) {
    return static_cast<const void*>(&element) == stream;
  });
}

}  // namespace

bool Device::has_stream(cudaStream_t stream) const {
  return stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread ||
         find_stream(*this, stream) != streams.end();
}

LockedDevice::LockedDevice() : device_(the_device()), lock_(device_.mutex) {}

cudaError_t& last_error() {
  thread_local cudaError_t error = cudaSuccess;
  return error;
}

}  // namespace reckon::simt

using namespace reckon::simt;

cudaError_t cudaGetDeviceCount(int* count) {
  return runtime_call([&](Device&) {
    *count = 1;
    return cudaSuccess;
  });
}

cudaError_t cudaGetDevice(int* index) {
  return runtime_call([&](Device&) {
    *index = 0;
    return cudaSuccess;
  });
}

cudaError_t cudaSetDevice(int index) {
  return runtime_call([&](Device&) { return index == 0 ? cudaSuccess : cudaErrorInvalidDevice; });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int index) {
  return runtime_call([&](Device& device) {
    if (index != 0) return cudaErrorInvalidDevice;
    *properties = {};
    std::strcpy(properties->name, "reckon emulator");
    properties->major = 9;
    properties->totalGlobalMem = device.settings.memory_bytes;
    properties->multiProcessorCount = kMultiprocessors;
    properties->maxBlocksPerMultiProcessor = kBlocksPerMultiprocessor;
    properties->maxThreadsPerBlock = kMostBlockThreads;
    properties->warpSize = kLanes;
    properties->sharedMemPerBlock = kDefaultSharedBytes;
    properties->sharedMemPerBlockOptin = kMostSharedBytes;
    properties->cooperativeLaunch = 1;
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int index) {
  static constexpr std::pair<cudaDeviceAttr, int> kValues[] = {
      {cudaDevAttrComputeCapabilityMajor, 9},
      {cudaDevAttrComputeCapabilityMinor, 0},
      {cudaDevAttrMultiProcessorCount, kMultiprocessors},
      {cudaDevAttrMaxBlocksPerMultiprocessor, kBlocksPerMultiprocessor},
      {cudaDevAttrMaxThreadsPerBlock, kMostBlockThreads},
      {cudaDevAttrWarpSize, kLanes},
      {cudaDevAttrMaxSharedMemoryPerBlock, kDefaultSharedBytes},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, kMostSharedBytes},
      {cudaDevAttrCooperativeLaunch, 1}};
  return runtime_call([&](Device&) {
    if (index != 0) return cudaErrorInvalidDevice;
    for (const auto& [known, known_value] : kValues) {
      if (known != attribute) continue;
      *value = known_value;
      return cudaSuccess;
    }
    return cudaErrorNotSupported;
  });
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return runtime_call([&](Device& device) {
    *stream = reinterpret_cast<cudaStream_t>(&device.streams.emplace_back());
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return runtime_call([&](Device& device) {
    const auto found = find_stream(device, stream);
    if (found == device.streams.end()) return cudaErrorInvalidResourceHandle;
    device.streams.erase(found);
    return cudaSuccess;
  });
}

// Work is done when the call that queued it returns, so there is nothing to wait for.
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return runtime_call([&](Device& device) {
    return device.has_stream(stream) ? cudaSuccess : cudaErrorInvalidResourceHandle;
  });
}

cudaError_t cudaDeviceSynchronize() { return cudaStreamSynchronize(nullptr); }

cudaError_t cudaGetLastError() { return std::exchange(last_error(), cudaSuccess); }

const char* cudaGetErrorString(cudaError_t error) {
  static constexpr std::pair<cudaError_t, const char*> kTexts[] = {
      {cudaSuccess, "no error"},
      {cudaErrorInvalidValue, "invalid argument"},
      {cudaErrorMemoryAllocation, "out of memory"},
      {cudaErrorInvalidConfiguration, "invalid configuration argument"},
      {cudaErrorInvalidPitchValue, "invalid pitch argument"},
      {cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"},
      {cudaErrorNoDevice, "no CUDA-capable device is detected"},
      {cudaErrorInvalidDevice, "invalid device ordinal"},
      {cudaErrorInvalidResourceHandle, "invalid resource handle"},
      {cudaErrorIllegalAddress, "an illegal memory access was encountered"},
      {cudaErrorLaunchFailure, "unspecified launch failure"},
      {cudaErrorCooperativeLaunchTooLarge, "too many blocks in cooperative launch"},
      {cudaErrorNotSupported, "operation not supported"}};
  for (const auto& [known, text] : kTexts) {
    if (known == error) return text;
  }
  return "unrecognized error code";
}
