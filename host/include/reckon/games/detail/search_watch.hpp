// What the depth-first searches share: counting nodes, bounding the depth, and stopping.
#pragma once

#include "reckon/core/run.hpp"
#include "reckon/games/detail/rules.hpp"

namespace reckon::games::detail {

/// Unwinds a search. It never leaves the library.
struct SearchStopped {
  StopReason reason;
};

/// A worker of oneTBB has 4 MiB.
inline constexpr std::intptr_t kMostStackBytes = 3 << 20;

class SearchWatch {
 public:
  explicit SearchWatch(const Run& run) : run_(run) {}

  Index nodes() const { return nodes_; }

  /// True now and then, when it is time to look at the limits.
  bool count_node() { return ++nodes_ % kNodesBetweenLooks == 0; }

  /// Throws for a line that is too long, or that would overflow the stack in a game of large
  /// frames.
  void check_ply(int ply) {
    if (ply > deepest_ply_) reach(ply);
  }

  /// `deadline` is on the run's clock.
  [[gnu::noinline]] void throw_if_stopped(double deadline = kUnbounded) const {
    if (const auto reason = run_.interrupted()) throw SearchStopped{*reason};
    if (deadline < kUnbounded && run_.seconds() >= deadline) {
      throw SearchStopped{StopReason::time_limit};
    }
  }

 private:
  static constexpr std::uint64_t kNodesBetweenLooks = 1024;

  [[gnu::noinline]] void reach(int ply) {
    const auto frame = reinterpret_cast<std::intptr_t>(__builtin_frame_address(0));
    if (deepest_ply_ == 0) first_frame_ = frame;
    if (ply > kMostPlies || first_frame_ - frame > kMostStackBytes) throw_fault(Fault::too_deep);
    deepest_ply_ = ply;
  }

  const Run& run_;
  int deepest_ply_ = 0;
  std::intptr_t first_frame_ = 0;
  std::uint64_t nodes_ = 0;
};

}  // namespace reckon::games::detail
