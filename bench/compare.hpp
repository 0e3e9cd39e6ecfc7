// One workload on one CPU thread, on all of them and on the GPU.
#pragma once

#include <optional>

#include "bench/workloads.hpp"

namespace reckon::bench {

struct Timing {
  RunReport report;  ///< Of the quickest run.
  double throughput = 0;
  bool agrees = true;  ///< With the first context's answer, in every run.
};

/// The contexts to compare under `options`: one thread, all threads if that is more, and the GPU.
struct Lineup {
  explicit Lineup(const ContextOptions& options);

  std::vector<Context> contexts;
  std::string why_no_gpu;  ///< Empty if the last context is the GPU.
};

/// Runs the contexts in turn, `rounds` times after one round to warm up, and keeps each one's best.
/// Returns nothing if a stop was requested.
std::optional<std::vector<Timing>> compare(const Lineup& lineup, const Workload& workload,
                                           const Settings& settings, std::uint64_t seed,
                                           int rounds);

}  // namespace reckon::bench
