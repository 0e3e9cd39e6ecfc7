#include "tests/simt/control.hpp"

#include <charconv>
#include <cstdlib>
#include <utility>

#include "tests/simt/runtime/device.hpp"
#include "tests/simt/runtime/fault.hpp"

namespace reckon::simt {

static_assert(static_cast<int>(Error::out_of_memory) == cudaErrorMemoryAllocation);
static_assert(static_cast<int>(Error::illegal_address) == cudaErrorIllegalAddress);
static_assert(static_cast<int>(Error::launch_failure) == cudaErrorLaunchFailure);

std::optional<Schedule> parse_schedule(std::string_view text) {
  if (text == "forward") return Schedule{Order::forward};
  if (text == "reverse") return Schedule{Order::reverse};
  if (text == "shuffle") return Schedule{Order::shuffle};
  constexpr std::string_view kSeeded = "shuffle:";
  if (!text.starts_with(kSeeded)) return std::nullopt;
  Schedule schedule{Order::shuffle};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + kSeeded.size(), end, schedule.seed);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return schedule;
}

Schedule default_schedule() {
  const char* text = std::getenv("RECKON_SIMT_ORDER");
  if (text == nullptr || *text == '\0') return {};
  const std::optional<Schedule> schedule = parse_schedule(text);
  if (!schedule) fault("RECKON_SIMT_ORDER is '%s', not forward, reverse or shuffle[:seed]", text);
  return *schedule;
}

Scenario::Scenario(const Settings& settings) {
  const LockedDevice device;
  previous_ = std::exchange(device->settings, settings);
  start_ = device->counts;
  // The device counts calls from the start of the process.
  device->settings.failing_allocation.nth += start_.allocations;
  device->settings.failing_launch.nth += start_.launches;
}

Scenario::~Scenario() { LockedDevice()->settings = previous_; }

Counts Scenario::counts() const {
  const Counts now = LockedDevice()->counts;
  return {.launches = now.launches - start_.launches,
          .allocations = now.allocations - start_.allocations,
          .releases = now.releases - start_.releases,
          .copies = now.copies - start_.copies};
}

}  // namespace reckon::simt
