// When the rounds of a Monte Carlo tree are better played by one thread.
#pragma once

#include <algorithm>
#include <chrono>

namespace reckon::games::detail {

/// A round lasts microseconds, and waits for all its threads. One that has no core to itself holds
/// it up for a time slice. So after such a wait the caller goes on alone for as long again, and for
/// ever longer while the waits keep coming.
class ThreadPause {
 public:
  static double now() {
    const auto since = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double>(since).count();
  }

  /// A short search ends sooner than threads start.
  explicit ThreadPause(double start) : end_(start + kFirstPauseSeconds) {}

  bool is_over(double time) const { return time >= end_; }

  /// Of a round on threads, in which the caller itself worked for `own_seconds`.
  void record(double start, double end, double own_seconds) {
    const double waited = end - start - own_seconds;
    if (waited < std::max(kLeastStallSeconds, 3 * own_seconds)) return;
    const bool again = start - end_ < 2 * waited;
    patience_ = again ? std::min(2 * patience_, kMostPatience) : 1;
    end_ = end + patience_ * waited;
  }

 private:
  static constexpr double kFirstPauseSeconds = 2e-3;
  static constexpr double kLeastStallSeconds = 1e-3;
  static constexpr double kMostPatience = 32;

  double end_;
  double patience_ = 1;
};

}  // namespace reckon::games::detail
