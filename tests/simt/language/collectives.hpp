// CUDA's barriers, shuffles, votes and warp reductions. Each takes a last argument, never given,
// that names the caller's line in a report.
#pragma once

#include <concepts>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "tests/simt/runtime/thread.hpp"
#include "tests/simt/runtime/warp.hpp"

namespace reckon::simt {

template <class T>
concept Register = std::is_trivially_copyable_v<T> && sizeof(T) <= sizeof(std::uint64_t);

template <class T>
concept Word = std::same_as<T, int> || std::same_as<T, unsigned>;

template <Register T>
std::uint64_t bits_of(T value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  return bits;
}

template <Register T>
T shuffle(Shuffle kind, unsigned mask, T value, unsigned operand, int width, Site site) {
  const std::uint64_t bits = shuffle_bits(kind, mask, bits_of(value), operand, width, site);
  std::memcpy(static_cast<void*>(&value), &bits, sizeof(T));
  return value;
}

// Made global at the end of the file.
namespace collectives {

// NOLINTBEGIN(bugprone-reserved-identifier): CUDA's names.
inline void __syncthreads(Site site = Site()) { synchronize(Scope::block, false, site); }

inline int __syncthreads_count(int vote, Site site = Site()) {
  return synchronize(Scope::block, vote != 0, site);
}

inline int __syncthreads_or(int vote, Site site = Site()) {
  return synchronize(Scope::block, vote != 0, site) > 0;
}

inline int __syncthreads_and(int vote, Site site = Site()) {
  return synchronize(Scope::block, vote == 0, site) == 0;
}

inline void __syncwarp(unsigned mask = kAllLanes, Site site = Site()) {
  synchronize_warp(mask, site);
}

template <Register T>
T __shfl_sync(unsigned mask, T value, int source, int width = kLanes, Site site = Site()) {
  return shuffle(Shuffle::index, mask, value, source, width, site);
}

template <Register T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = kLanes, Site site = Site()) {
  return shuffle(Shuffle::up, mask, value, delta, width, site);
}

template <Register T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = kLanes, Site site = Site()) {
  return shuffle(Shuffle::down, mask, value, delta, width, site);
}

template <Register T>
T __shfl_xor_sync(unsigned mask, T value, int flipped, int width = kLanes, Site site = Site()) {
  return shuffle(Shuffle::butterfly, mask, value, flipped, width, site);
}

inline unsigned __ballot_sync(unsigned mask, int vote, Site site = Site()) {
  return ballot(mask, vote != 0, site);
}

inline int __any_sync(unsigned mask, int vote, Site site = Site()) {
  return ballot(mask, vote != 0, site) != 0;
}

inline int __all_sync(unsigned mask, int vote, Site site = Site()) {
  return ballot(mask, vote == 0, site) == 0;
}

template <Register T>
unsigned __match_any_sync(unsigned mask, T value, Site site = Site()) {
  return match_bits(mask, bits_of(value), site);
}

template <Word T>
T __reduce_add_sync(unsigned mask, T value, Site site = Site()) {
  return static_cast<T>(reduce_lanes(Reduction::add, mask, value, site));
}

template <Word T>
T __reduce_min_sync(unsigned mask, T value, Site site = Site()) {
  return static_cast<T>(reduce_lanes(Reduction::min, mask, value, site));
}

template <Word T>
T __reduce_max_sync(unsigned mask, T value, Site site = Site()) {
  return static_cast<T>(reduce_lanes(Reduction::max, mask, value, site));
}
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace collectives
}  // namespace reckon::simt

using namespace reckon::simt::collectives;
