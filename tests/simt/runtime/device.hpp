// The one emulated device: its limits, and the state behind the CUDA runtime's calls.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <list>
#include <map>
#include <mutex>

#include "tests/simt/control.hpp"
#include "tests/simt/runtime/arena.hpp"

namespace reckon::simt {

inline constexpr int kMultiprocessors = 2;
inline constexpr int kBlocksPerMultiprocessor = 2;
inline constexpr int kMostBlockThreads = 1024;
inline constexpr int kDefaultSharedBytes = 48 << 10;
inline constexpr int kMostSharedBytes = 227 << 10;

struct Device {
  std::recursive_mutex mutex;
  Settings settings;
  Counts counts;
  Arena arena;
  std::list<char> streams;                    ///< A stream is the address of an element.
  std::map<const void*, int> shared_allowed;  ///< For the kernels that changed the default.

  bool has_stream(cudaStream_t stream) const;
};

/// The device, for this host thread alone.
class LockedDevice {
 public:
  LockedDevice();
  Device* operator->() const { return &device_; }
  Device& operator*() const { return device_; }

 private:
  Device& device_;
  std::scoped_lock<std::recursive_mutex> lock_;
};

/// Makes device memory readable and writable while it lives.
class DeviceAccess {
 public:
  DeviceAccess() { device_->arena.open(); }
  ~DeviceAccess() { device_->arena.close(); }

 private:
  LockedDevice device_;
};

/// What cudaGetLastError will return on this host thread.
cudaError_t& last_error();

/// Runs `body(device)` as one call of the runtime, and returns its status.
template <class Body>
cudaError_t runtime_call(const Body& body) {
  const LockedDevice device;
  const cudaError_t status = device->settings.device_hidden ? cudaErrorNoDevice : body(*device);
  if (status != cudaSuccess) last_error() = status;
  return status;
}

/// Counts a call, and returns the error that a test has planted on it, if any.
inline cudaError_t count_call(std::int64_t& count, const Failure& failure) {
  return ++count == failure.nth ? static_cast<cudaError_t>(failure.error) : cudaSuccess;
}

}  // namespace reckon::simt
