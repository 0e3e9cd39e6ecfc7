// What the depth-first searches share: counting nodes, and stopping.
#pragma once

#include "reckon/core/run.hpp"
#include "reckon/games/detail/rules.hpp"

namespace reckon::games::detail {

/// Unwinds a search. It never leaves the library.
struct SearchStopped {
  StopReason reason;
};

class SearchWatch {
 public:
  explicit SearchWatch(const Run& run) : run_(run) {}

  Index nodes() const { return nodes_; }

  /// True now and then, when it is time to look at the limits.
  bool count_node() { return ++nodes_ % kNodesBetweenLooks == 0; }

  /// `deadline` is on the run's clock.
  [[gnu::noinline]] void throw_if_stopped(double deadline = kUnbounded) const {
    if (const auto reason = run_.interrupted()) throw SearchStopped{*reason};
    if (deadline < kUnbounded && run_.seconds() >= deadline) {
      throw SearchStopped{StopReason::time_limit};
    }
  }

 private:
  static constexpr std::uint64_t kNodesBetweenLooks = 1024;

  const Run& run_;
  std::uint64_t nodes_ = 0;
};

}  // namespace reckon::games::detail
