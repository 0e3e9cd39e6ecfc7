#pragma once

#include <algorithm>

#include "reckon/core/run.hpp"

namespace reckon {

/// For a step of `run` that keeps a clock of its own.
inline ContextOptions options_with_time_left(const Run& run) {
  ContextOptions options = run.context().options();
  options.time_limit = std::max(0.0, options.time_limit - run.seconds());
  return options;
}

inline Context with_time_left(const Run& run) { return Context(options_with_time_left(run)); }

}  // namespace reckon
