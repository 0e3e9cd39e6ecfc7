// Where and how algorithms run. The library has no other state: it never changes the process's
// OpenMP or TBB settings, prints, or exits.
#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <stop_token>
#include <string_view>

#include "reckon/core/hardware.hpp"
#include "reckon/core/view.hpp"

struct CUstream_st;  // NOLINT(readability-identifier-naming): what cudaStream_t points to.

namespace reckon {

enum class Backend { automatic, cpu, cuda };

[[nodiscard]] std::string_view to_string(Backend backend);

struct Progress {
  std::string_view stage;  ///< Such as "seeding" or "sweeps".
  Index done = 0;
  Index total = 0;  ///< The most there will be, or 0 when that is not known.
  /// The number that the stage drives down, such as an error bound; NaN when it has none.
  double measure = std::numeric_limits<double>::quiet_NaN();
};

struct ContextOptions {
  Backend backend = Backend::automatic;
  int threads = 0;              ///< 0: OpenMP's default. With 1, no thread is started.
  Simd simd = Simd::automatic;  ///< Holds the CPU kernels to one of supported_simd().
  int device = 0;
  CUstream_st* stream = nullptr;  ///< All device work is queued here.
  /// Working bytes that one call may take on the host or the device. 0: half of what is available.
  std::size_t memory_budget = 0;
  /// Seconds for each call. A call that runs out returns what it has, flagged.
  double time_limit = std::numeric_limits<double>::infinity();
  /// Called between steps, on the calling thread.
  std::function<void(const Progress&)> progress = {};
  /// A call that is asked to stop returns what it has, flagged.
  std::stop_token stop = {};
};

namespace detail {
struct DeviceRecord;
}

/// Immutable, and safe to share between threads. Making one does not start CUDA.
class Context {
 public:
  Context() : Context(ContextOptions{}) {}
  /// Throws InvalidInput for a bad option, and BackendError for a `simd` that this CPU lacks.
  explicit Context(ContextOptions options);

  /// The options, with `threads` and `simd` resolved.
  const ContextOptions& options() const { return options_; }
  int threads() const { return options_.threads; }
  Simd simd() const { return options_.simd; }

  /// The working bytes that a call may take in `memory` now.
  std::size_t memory_budget(Memory memory) const;
  bool fits(Memory memory, double bytes) const;
  /// Throws OutOfMemory, naming `what`, unless `bytes` fit the budget.
  void require_memory(Memory memory, double bytes, std::string_view what) const;

 private:
  friend struct detail::DeviceRecord;

  ContextOptions options_;
  std::shared_ptr<detail::DeviceRecord> device_record_;
};

}  // namespace reckon
