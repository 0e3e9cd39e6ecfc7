#pragma once

#include <functional>

namespace reckon::cli {

/// Runs the program. What it throws becomes one message and its exit status.
int exit_status_of(const std::function<void()>& program);

}  // namespace reckon::cli
