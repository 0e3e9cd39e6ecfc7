#pragma once

#include <string_view>

#include "reckon/core/context.hpp"

namespace reckon {

enum class StopReason { converged, iteration_limit, time_limit, cancelled };

[[nodiscard]] std::string_view to_string(StopReason reason);

/// Where a call ran, why, and where its time went.
struct RunReport {
  Backend backend = Backend::cpu;
  std::string_view reason;  ///< A string literal.
  int threads = 1;
  double seconds = 0;           ///< Wall time: the sum of the next three.
  double startup_seconds = 0;   ///< Starting CUDA, and the first check of a family's kernels.
  double transfer_seconds = 0;  ///< Moving inputs and results between host and device.
  double compute_seconds = 0;   ///< The rest, with planning and preparation.
};

}  // namespace reckon
