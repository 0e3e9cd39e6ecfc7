// What nvcc gives every .cu file without being asked. The build includes this ahead of each one.
#pragma once

// Outside nvcc, these headers define __global__, __device__ and the like as nothing.
#include <cuda_runtime.h>
#include <math.h>    // NOLINT(modernize-deprecated-headers): kernels use the global names.
#include <string.h>  // NOLINT(modernize-deprecated-headers)

#include "tests/simt/language/atomics.hpp"
#include "tests/simt/language/collectives.hpp"
#include "tests/simt/language/scalars.hpp"
#include "tests/simt/runtime/thread.hpp"

#ifndef __clang__
// GCC takes a .cu file for a header, because a wrapper includes it.
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

// NOLINTBEGIN(bugprone-reserved-identifier): CUDA's names.
// All the threads of a block run on one host thread, which runs no other block meanwhile.
#undef __shared__
#define __shared__ thread_local

#undef __launch_bounds__
#define __launch_bounds__(...)
// NOLINTEND(bugprone-reserved-identifier)

inline constexpr const uint3& threadIdx = reckon::simt::position.thread;
inline constexpr const uint3& blockIdx = reckon::simt::position.block;
inline constexpr const dim3& blockDim = reckon::simt::position.block_size;
inline constexpr const dim3& gridDim = reckon::simt::position.grid_size;
inline constexpr int warpSize = reckon::simt::kLanes;
