#pragma once

/// Marks a function that both the CPU and CUDA kernels call.
#ifdef __CUDACC__
#define RECKON_HD __host__ __device__
#else
#define RECKON_HD
#endif
