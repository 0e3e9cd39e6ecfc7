#include "host/cli/progress_line.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdio>

#include "host/cli/printing.hpp"
#include "host/core/message.hpp"

namespace reckon::cli {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kInterval(200);
constexpr const char* kClearLine = "\r\033[K";

std::atomic<bool> is_shown = false;

}  // namespace

std::function<void(const Progress&)> progress_on_terminal() {
  if (isatty(STDERR_FILENO) == 0) return {};
  return [due = Clock::now() + kInterval](const Progress& progress) mutable {
    if (Clock::now() < due) return;
    due = Clock::now() + kInterval;
    std::string line = message(kClearLine, progress.stage, " ", progress.done);
    if (progress.total > 0) line += message("/", progress.total);
    if (!std::isnan(progress.measure)) line += "  " + rounded(progress.measure);
    is_shown = true;
    std::fputs(line.c_str(), stderr);
  };
}

void clear_progress_line() {
  if (is_shown.exchange(false)) std::fputs(kClearLine, stderr);
}

}  // namespace reckon::cli
