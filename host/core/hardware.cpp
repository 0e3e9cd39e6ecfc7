#include "reckon/core/hardware.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "host/core/device.hpp"
#include "host/core/system_memory.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace reckon {

std::string_view version() { return RECKON_VERSION; }

std::string_view to_string(Simd simd) {
  constexpr std::array kNames = {"auto", "baseline", "avx2", "avx2-vnni", "avx512", "avx512-vnni"};
  return kNames.at(static_cast<std::size_t>(simd));
}

std::vector<Simd> supported_simd() {
  std::vector<Simd> supported = {Simd::baseline};
#ifdef __x86_64__
  // Each level needs what Highway's target of that name is compiled with.
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2")) {
    return supported;
  }
  supported.push_back(Simd::avx2);
  std::array<unsigned, 4> leaf = {};
  constexpr unsigned kAvxVnniBit = 1U << 4;
  __get_cpuid_count(7, 1, leaf.data(), &leaf[1], &leaf[2], &leaf[3]);
  if ((leaf[0] & kAvxVnniBit) != 0) supported.push_back(Simd::avx2_vnni);
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512vl") ||
      !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512bw")) {
    return supported;
  }
  supported.push_back(Simd::avx512);
  if (__builtin_cpu_supports("avx512vnni")) supported.push_back(Simd::avx512_vnni);
#endif
  return supported;
}

DeviceList list_devices() { return device::list(); }

std::size_t available_memory() {
  const auto physical = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return std::min(physical, memory_headroom("/"));
}

}  // namespace reckon
