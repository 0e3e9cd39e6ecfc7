// What a test can set and observe in the CUDA emulator. Needs no CUDA header.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace reckon::simt {

/// Which lane, warp and block goes next, of those that can.
enum class Order { forward, reverse, shuffle };

struct Schedule {
  Order order = Order::forward;
  std::uint64_t seed = 0;  ///< Fixes a shuffle, whatever launches came before.

  bool operator==(const Schedule&) const = default;
};

/// Reads "forward", "reverse", "shuffle" or "shuffle:SEED".
[[nodiscard]] std::optional<Schedule> parse_schedule(std::string_view text);

/// The schedule that RECKON_SIMT_ORDER names, or forward. Aborts on a misspelling.
[[nodiscard]] Schedule default_schedule();

/// The values are those of cudaError_t.
enum class Error { out_of_memory = 2, illegal_address = 700, launch_failure = 719 };

struct Failure {
  std::int64_t nth = 0;  ///< Which call fails, counting from 1; with 0, none does.
  Error error = Error::out_of_memory;
};

struct Settings {
  Schedule schedule = default_schedule();
  std::size_t memory_bytes = std::size_t{4} << 30;
  Failure failing_allocation = {};
  Failure failing_launch = {};
  bool device_hidden = false;
  bool launches_do_nothing = false;  ///< They still report success. Thrust still runs.
};

struct Counts {
  std::int64_t launches = 0;     ///< Failed ones included.
  std::int64_t allocations = 0;  ///< Failed ones included.
  std::int64_t releases = 0;
  std::int64_t copies = 0;
};

/// Applies `settings` to the whole process while it lives. Scenarios may nest.
class Scenario {
 public:
  explicit Scenario(const Settings& settings = {});
  Scenario(const Scenario&) = delete;
  Scenario& operator=(const Scenario&) = delete;
  ~Scenario();

  /// The calls since this scenario began.
  [[nodiscard]] Counts counts() const;

 private:
  Settings previous_;
  Counts start_;
};

}  // namespace reckon::simt
