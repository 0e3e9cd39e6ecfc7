// Stands in for the library's header of this name, which says what each function does. Memory is
// touched here and not in the runtime, so that the sanitizers see the access.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "tests/simt/runtime/arena.hpp"
#include "tests/simt/runtime/launch.hpp"
#include "tests/simt/runtime/thread.hpp"
#include "tests/simt/runtime/warp.hpp"

namespace reckon::simt {

// Padding holds stale stack contents, often addresses, so a struct is searched only where the
// compiler can clear it.
template <class T>
void check_argument([[maybe_unused]] T argument, [[maybe_unused]] int number) {
  if constexpr (std::is_pointer_v<T>) reject_host_pointers(&argument, sizeof(void*), number);
#if __has_builtin(__builtin_clear_padding)
  if constexpr (std::is_class_v<T> && std::is_trivially_copyable_v<T> &&
                alignof(T) >= alignof(void*)) {
    __builtin_clear_padding(&argument);
    reject_host_pointers(&argument, sizeof(T), number);
  }
#endif
}

inline bool is_aligned_16(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) % 16 == 0;
}

inline void check_shared_row(const void* address, Site site) {
  if (!is_aligned_16(address) || Arena::contains(address)) {
    thread_fault("expected 16 aligned bytes of shared memory", site);
  }
}

}  // namespace reckon::simt

namespace reckon::cuda::hardware {

template <class... Parameters>
cudaError_t launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t shared_bytes,
                   cudaStream_t stream, bool cooperative, Parameters... arguments) {
  [[maybe_unused]] int number = 0;
  (simt::check_argument(arguments, ++number), ...);
  const auto call = [&] { kernel(arguments...); };
  return simt::run_launch(
      {.kernel = reinterpret_cast<const void*>(kernel),
       .grid = grid,
       .block = block,
       .shared_bytes = shared_bytes,
       .stream = stream,
       .cooperative = cooperative,
       .run_thread = [](const void* closure) { (*static_cast<decltype(&call)>(closure))(); },
       .closure = &call});
}

template <class T>
T* dynamic_shared() {
  return static_cast<T*>(simt::dynamic_shared_memory());
}

inline void sync_grid(simt::Site site = simt::Site()) {
  simt::synchronize(simt::Scope::grid, false, site);
}

inline void copy_async_16(void* shared, const void* global, simt::Site site = simt::Site()) {
  simt::check_shared_row(shared, site);
  if (!simt::is_aligned_16(global) || !simt::Arena::contains(global)) {
    simt::thread_fault("expected 16 aligned bytes of global memory", site);
  }
  uint4 bytes;
  std::memcpy(&bytes, global, sizeof(bytes));
  std::memset(shared, simt::kPoison, sizeof(bytes));
  simt::start_copy(static_cast<uint4*>(shared), bytes);
}

inline void commit_copies() { simt::commit_copy_group(); }

template <int Pending>
void wait_for_copies() {
  simt::await_copies(Pending);
}

inline void load_matrices(std::uint32_t (&words)[4], const void* row,
                          simt::Site site = simt::Site()) {
  simt::check_shared_row(row, site);
  simt::MatrixLoad load;
  std::memcpy(load.row, row, sizeof(load.row));
  simt::distribute_rows(load, site);
  std::memcpy(words, load.words, sizeof(words));
}

inline void multiply_add_16x8x16(float (&c)[4], const std::uint32_t (&a)[4], std::uint32_t b0,
                                 std::uint32_t b1, simt::Site site = simt::Site()) {
  simt::MatrixProduct product = {{a[0], a[1], a[2], a[3]}, {b0, b1}, {c[0], c[1], c[2], c[3]}};
  simt::multiply_add(product, site);
  std::memcpy(c, product.c, sizeof(c));
}

}  // namespace reckon::cuda::hardware
