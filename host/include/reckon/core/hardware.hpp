// What this machine offers.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace reckon {

/// The instructions that the CPU kernels use. `baseline` is NEON on Arm and scalar elsewhere.
enum class Simd { automatic, baseline, avx2, avx2_vnni, avx512, avx512_vnni };

struct DeviceInfo {
  int index = 0;
  std::string name;
  int compute_capability = 0;  ///< 90 stands for 9.0.
  int multiprocessors = 0;
  std::size_t memory_bytes = 0;
};

struct DeviceList {
  std::vector<DeviceInfo> devices;
  std::string why_none;  ///< Set when there are none: no CUDA in this build, no driver, ...
};

[[nodiscard]] std::string_view version();
[[nodiscard]] std::string_view to_string(Simd simd);

/// The instruction sets that run here, the best one last.
[[nodiscard]] std::vector<Simd> supported_simd();

/// The CUDA devices. Loads the driver, where there is one.
[[nodiscard]] DeviceList list_devices();

/// Bytes of host memory that this process could still take, cgroup limits included.
[[nodiscard]] std::size_t available_memory();

}  // namespace reckon
