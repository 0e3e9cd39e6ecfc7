// Runs the threads of one block on fibers. A lane runs until it must wait, and a warp until all its
// lanes must, so threads drift as far apart as the kernel's barriers allow.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <vector>

#include "tests/simt/runtime/async_copies.hpp"
#include "tests/simt/runtime/chooser.hpp"
#include "tests/simt/runtime/device.hpp"
#include "tests/simt/runtime/fiber.hpp"
#include "tests/simt/runtime/launch.hpp"
#include "tests/simt/runtime/thread.hpp"

namespace reckon::simt {

inline std::uint64_t volume(dim3 size) { return std::uint64_t{size.x} * size.y * size.z; }

/// One place on the device for a block. It keeps its fibers from launch to launch.
class Block {
 public:
  /// Called when the whole block has come to a grid barrier; empty in a plain launch.
  using GridBarrier = std::function<void(Site)>;

  void prepare(const Launch& launch, Chooser& chooser, GridBarrier grid_barrier = {});
  /// Runs block number `index` of the prepared launch to its end.
  void run(std::uint64_t index);

  /// The block of the running thread.
  static Block& running();

  int synchronize(Scope scope, bool vote, Site site);
  void converge(unsigned mask, WarpOperation operation, void* operands, Site site);
  Bytes dynamic_shared() { return {shared_ + kGuardBytes, launch_->shared_bytes}; }
  AsyncCopies& copies() { return thread_->copies; }

 private:
  struct Thread {
    uint3 index = {};
    Fiber* fiber = nullptr;  // Null unless the thread has started and not ended.
    AsyncCopies copies;
  };

  struct Meeting {
    unsigned mask = 0;
    unsigned arrived = 0;
    WarpOperation operation = nullptr;
    Site site;
  };

  struct Warp {
    unsigned live = 0;
    unsigned ready = 0;
    std::vector<Meeting> meetings;  // One for each group of lanes that waits for more.
    std::array<void*, kLanes> operands = {};
  };

  [[noreturn]] static void fiber_main();
  void enter();
  void wake_all();
  Thread* choose_thread();
  Fiber& fiber_of(Thread& thread);
  void wait();
  void end_thread();
  void finish_meetings();
  [[noreturn]] void report_deadlock() const;

  const Launch* launch_ = nullptr;
  Chooser* chooser_ = nullptr;
  GridBarrier grid_barrier_;
  uint3 index_ = {};
  int thread_count_ = 0;
  int warp_count_ = 0;

  Thread* thread_ = nullptr;
  int warp_ = 0;
  unsigned ready_warps_ = 0;
  int live_threads_ = 0;

  Site barrier_site_;
  int barrier_arrivals_ = 0;
  int barrier_votes_ = 0;
  int barrier_result_ = 0;

  std::array<Thread, kMostBlockThreads> threads_;
  std::array<Warp, kMostBlockThreads / kLanes> warps_;
  Fiber host_;
  std::deque<Fiber> fibers_;
  std::vector<Fiber*> idle_fibers_;
  alignas(16) std::byte shared_[kMostSharedBytes + 2 * kGuardBytes] = {};
};

}  // namespace reckon::simt
