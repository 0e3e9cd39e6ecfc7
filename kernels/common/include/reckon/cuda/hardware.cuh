// All that a plain C++ compiler cannot take: launches, dynamic shared memory, grid barriers and
// inline PTX. The emulator in the tests replaces this header, so keep logic out of it.
#pragma once

#include <cooperative_groups.h>
#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

namespace reckon::cuda::hardware {

template <class... Parameters>
cudaError_t launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t shared_bytes,
                   cudaStream_t stream, bool cooperative, Parameters... arguments) {
  void* pointers[] = {&arguments..., nullptr};
  const auto* entry = reinterpret_cast<const void*>(kernel);
  return cooperative
             ? cudaLaunchCooperativeKernel(entry, grid, block, pointers, shared_bytes, stream)
             : cudaLaunchKernel(entry, grid, block, pointers, shared_bytes, stream);
}

/// The launch's dynamic shared memory, aligned to 16 bytes.
template <class T>
__device__ T* dynamic_shared() {
  extern __shared__ __align__(16) unsigned char dynamic_shared_bytes[];
  return reinterpret_cast<T*>(dynamic_shared_bytes);
}

/// A barrier and memory fence for the whole grid. Only in a cooperative launch.
__device__ inline void sync_grid() { cooperative_groups::this_grid().sync(); }

/// Starts a copy of 16 aligned bytes from global to shared memory.
__device__ inline void copy_async_16(void* shared, const void* global) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                   static_cast<std::uint32_t>(__cvta_generic_to_shared(shared))),
               "l"(global)
               : "memory");
}

/// Closes a group of this thread's copies; the group may be empty.
__device__ inline void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

/// Waits until at most the `Pending` newest groups of this thread are still in flight.
template <int Pending>
__device__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

/// ldmatrix.x4, by a whole warp. Lane 8m + r points at row r (16 aligned bytes of shared memory) of
/// matrix m. Lane l receives, in words[m], the 32-bit word l % 4 of row l / 4 of matrix m.
__device__ inline void load_matrices(std::uint32_t (&words)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(static_cast<std::uint32_t>(__cvta_generic_to_shared(row)))
               : "memory");
}

/// mma.m16n8k16, by a whole warp: C (16 x 8, float) += A (16 x 16, half) * B (16 x 8, half).
/// With g = lane / 4 and t = 2 * (lane % 4), and two halves to a word, the lower first:
///   a[0] = A(g, t..)   a[1] = A(g + 8, t..)   a[2] = A(g, t + 8..)   a[3] = A(g + 8, t + 8..)
///   b0 = B(t.., g)     b1 = B(t + 8.., g)     c[0], c[1] = C(g, t..)   c[2], c[3] = C(g + 8, t..)
__device__ inline void multiply_add_16x8x16(float (&c)[4], const std::uint32_t (&a)[4],
                                            std::uint32_t b0, std::uint32_t b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

}  // namespace reckon::cuda::hardware
