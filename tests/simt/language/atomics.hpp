// CUDA's atomics and fences. No thread is ever preempted, so plain reads and writes will do.
#pragma once

#include <algorithm>
#include <concepts>
#include <type_traits>
#include <utility>

namespace reckon::simt {

template <class T>
concept AtomicInteger = std::same_as<T, int> || std::same_as<T, unsigned> ||
                        std::same_as<T, long long> || std::same_as<T, unsigned long long>;

}  // namespace reckon::simt

template <reckon::simt::AtomicInteger T>
T atomicAdd(T* address, std::type_identity_t<T> value) {
  using Wrapping = std::make_unsigned_t<T>;
  return std::exchange(*address, static_cast<T>(Wrapping(*address) + Wrapping(value)));
}

template <std::floating_point T>
T atomicAdd(T* address, std::type_identity_t<T> value) {
  return std::exchange(*address, *address + value);
}

template <reckon::simt::AtomicInteger T>
T atomicMin(T* address, std::type_identity_t<T> value) {
  return std::exchange(*address, T{std::min(*address, value)});
}

template <reckon::simt::AtomicInteger T>
T atomicMax(T* address, std::type_identity_t<T> value) {
  return std::exchange(*address, T{std::max(*address, value)});
}

template <reckon::simt::AtomicInteger T>
T atomicOr(T* address, std::type_identity_t<T> value) {
  return std::exchange(*address, *address | value);
}

template <reckon::simt::AtomicInteger T>
T atomicAnd(T* address, std::type_identity_t<T> value) {
  return std::exchange(*address, *address & value);
}

template <reckon::simt::AtomicInteger T>
T atomicExch(T* address, std::type_identity_t<T> value) {
  return std::exchange(*address, value);
}

template <reckon::simt::AtomicInteger T>
T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return *address == expected ? std::exchange(*address, value) : *address;
}

// NOLINTBEGIN(bugprone-reserved-identifier): CUDA's names.
inline void __threadfence() {}
inline void __threadfence_block() {}
// NOLINTEND(bugprone-reserved-identifier)
