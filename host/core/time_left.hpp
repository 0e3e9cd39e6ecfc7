#pragma once

#include <algorithm>

#include "reckon/core/run.hpp"

namespace reckon {

/// For a step of `run` that keeps a clock of its own.
inline Context with_time_left(const Run& run) {
  ContextOptions options = run.context().options();
  options.time_limit = std::max(options.time_limit - run.seconds(), 1e-9);
  return Context(options);
}

}  // namespace reckon
