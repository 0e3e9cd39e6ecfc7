// Makes misuse of device and shared memory visible: poison inside a region, guards around it.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>

#include "tests/simt/runtime/thread.hpp"

#ifdef RECKON_SIMT_ASAN
#include <sanitizer/asan_interface.h>
#endif

namespace reckon::simt {

using Bytes = std::span<std::byte>;

inline constexpr std::size_t kGuardBytes = 256;

/// Under ASan, says whether kernels may touch `bytes`.
inline void set_addressable([[maybe_unused]] Bytes bytes, [[maybe_unused]] bool addressable) {
#ifdef RECKON_SIMT_ASAN
  (addressable ? __asan_unpoison_memory_region : __asan_poison_memory_region)(bytes.data(),
                                                                              bytes.size());
#endif
}

inline void poison(Bytes bytes) { std::memset(bytes.data(), kPoison, bytes.size()); }

/// Poisons `region` and a guard on either side, and leaves only `region` addressable.
inline void set_guards(Bytes region) {
  const Bytes whole(region.data() - kGuardBytes, region.size() + 2 * kGuardBytes);
  set_addressable(whole, true);
  poison(whole);
  set_addressable(whole, false);
  set_addressable(region, true);
}

/// Finds stray writes after the fact, which is all that a build without ASan can do.
inline bool guards_intact(Bytes region) {
  const std::byte* before = region.data() - kGuardBytes;
  const std::byte* after = region.data() + region.size();
  std::byte changed{};
  for (std::size_t i = 0; i < kGuardBytes; ++i) {
    changed |= (before[i] ^ std::byte{kPoison}) | (after[i] ^ std::byte{kPoison});
  }
  return changed == std::byte{};
}

}  // namespace reckon::simt
