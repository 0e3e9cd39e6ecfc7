// The few CUDA runtime services that host code needs. kernels/common/device.cu provides them, or
// no_cuda.cpp in a build without CUDA. Failures throw BackendError or OutOfMemory.
#pragma once

#include <cstddef>

#include "reckon/core/context.hpp"

namespace reckon::device {

DeviceList list();

/// Makes the context's device current on this thread, and returns the one that was.
int enter(const Context& context);
void leave(int previous_device) noexcept;

std::size_t free_bytes(const Context& context);
void* allocate(const Context& context, std::size_t bytes);
void release(void* data) noexcept;

/// Queues a copy of `rows` pieces of `row_bytes` each. Either side may be host memory.
void copy_rows(const Context& context, const void* from, std::size_t from_pitch, void* to,
               std::size_t to_pitch, std::size_t row_bytes, std::size_t rows);
void synchronize(const Context& context);

}  // namespace reckon::device
