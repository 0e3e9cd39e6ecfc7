#pragma once

#include <functional>
#include <stop_token>

namespace reckon::cli {

/// Turns SIGINT and SIGTERM into a stop request. If the program is still there a moment later,
/// waiting on a pipe perhaps, it is ended. Call this once, before any thread starts.
std::stop_token watch_for_interrupts();

/// Holds that ending off while `write` runs, so that it leaves no temporary file behind.
void finish_despite_interrupts(const std::function<void()>& write);

/// Says so, and exits with 128 plus the number of the signal.
[[noreturn]] void exit_as_interrupted();

}  // namespace reckon::cli
