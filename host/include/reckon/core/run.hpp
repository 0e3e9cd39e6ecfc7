// The dispatch layer. Each algorithm, the library's or a user's, makes one Run for each call. It
// picks the backend, keeps the clock, and carries progress and cancellation.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "reckon/core/context.hpp"
#include "reckon/core/memory.hpp"
#include "reckon/core/report.hpp"

namespace reckon {

/// A group of kernels that exist for both backends.
struct KernelFamily {
  std::string_view name;  ///< A string literal.
  /// Runs one small multi-block case on each context and compares the answers. A context calls it
  /// once, before it first picks CUDA for this family by itself. May be null.
  bool (*backends_agree)(const Context& cpu, const Context& cuda) = nullptr;
};

/// The rough cost of a call; a factor of three either way does little harm.
struct WorkEstimate {
  double cpu_seconds = 0;     ///< On one thread.
  double device_seconds = 0;  ///< Without transfers.
  double transfer_bytes = 0;  ///< To and from the device, if the work runs there.
  double device_bytes = 0;    ///< The least device memory that the work needs.
  Memory input = Memory::host;
};

/// A choice of backend. Prepared models keep theirs.
struct Placement {
  Backend backend = Backend::cpu;
  std::string_view reason = "this algorithm runs on the CPU";
  int device = 0;

  Memory memory() const { return backend == Backend::cuda ? Memory::device : Memory::host; }
};

class Run {
 public:
  /// Starts the clock. Until it is placed, a run is on the CPU.
  explicit Run(const Context& context) : context_(context) {}
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run();

  /// Picks the backend. Throws BackendError if the context asks for CUDA and there is none, and
  /// OutOfMemory if it asks for CUDA and the work does not fit.
  Placement place(const KernelFamily& family, const WorkEstimate& work);
  /// Runs where a model was prepared. Throws InvalidInput if the context insists on the other
  /// backend.
  void resume(const Placement& placement);

  const Context& context() const { return context_; }
  const Placement& placement() const { return placement_; }
  double seconds() const;

  /// Whether the caller has asked to stop, or the time limit has passed.
  std::optional<StopReason> interrupted() const;
  void progress(const Progress& progress) const {
    if (context_.options().progress) context_.options().progress(progress);
  }

  /// reckon::copy, counted as transfer time when it crosses between host and device.
  template <class From, class To>
  void transfer(const From& from, const To& to) {
    if (from.memory == to.memory) return copy(context_, from, to);
    const double start = seconds_when_idle();
    copy(context_, from, to);
    transfer_seconds_ += seconds() - start;
  }

  /// Waits for the device, if the run is there, and accounts for the time so far.
  RunReport report();

 private:
  double seconds_when_idle();
  void enter_device();

  const Context& context_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Placement placement_;
  double startup_seconds_ = 0;
  double transfer_seconds_ = 0;
  int callers_device_ = -1;  // Made current again when the run ends.
};

}  // namespace reckon
