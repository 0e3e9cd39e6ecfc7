// One line on standard error that rewrites itself. Any other output clears it first.
#pragma once

#include <functional>

#include "reckon/core/context.hpp"

namespace reckon::cli {

/// A callback for ContextOptions::progress, or none if standard error is not a terminal.
std::function<void(const Progress&)> progress_on_terminal();

void clear_progress_line();

}  // namespace reckon::cli
