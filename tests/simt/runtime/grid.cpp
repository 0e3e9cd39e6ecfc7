#include "tests/simt/runtime/grid.hpp"

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "tests/simt/runtime/fault.hpp"

namespace reckon::simt {
namespace {

constexpr int kResidentBlocks = kMultiprocessors * kBlocksPerMultiprocessor;

// Never destroyed, like the device.
Block& resident_block(int index) {
  static auto* const blocks = new std::array<Block, kResidentBlocks>;
  return (*blocks)[index];
}

// `__shared__` variables are thread_local, so blocks that are alive together need a host thread
// each. They take turns from one grid barrier to the next, which keeps a run repeatable.
class CooperativeGrid {
 public:
  CooperativeGrid(const Launch& launch, Chooser& chooser)
      : launch_(launch), chooser_(chooser), count_(static_cast<int>(volume(launch.grid))) {}

  void run() {
    pass_turn();
    std::vector<std::jthread> others;
    for (int index = 1; index < count_; ++index)
      others.emplace_back([=, this] { run_block(index); });
    run_block(0);
  }

 private:
  void run_block(int index) {
    wait_for_turn(index);
    Block& block = resident_block(index);
    block.prepare(launch_, chooser_, [=, this](Site site) {
      barrier_site_ = site;
      pass_turn();
      wait_for_turn(index);
    });
    block.run(index);
    ++ended_;
    if (ended_ < count_) pass_turn();
  }

  void pass_turn() {
    if (yet_to_run_ == 0) {
      if (ended_ > 0) {
        fault("divergent barrier: %d of %d blocks ended without reaching %s:%d", ended_, count_,
              barrier_site_.file, barrier_site_.line);
      }
      yet_to_run_ = first_bits(count_);
    }
    const int next = chooser_.pick(yet_to_run_);
    yet_to_run_ &= ~bit(next);
    {
      const std::scoped_lock lock(mutex_);
      turn_ = next;
    }
    wakeups_[next].notify_one();
  }

  void wait_for_turn(int index) {
    std::unique_lock lock(mutex_);
    wakeups_[index].wait(lock, [&] { return turn_ == index; });
  }

  const Launch& launch_;
  Chooser& chooser_;
  const int count_;

  // Only the block whose turn it is touches these.
  unsigned yet_to_run_ = 0;
  int ended_ = 0;
  Site barrier_site_;

  std::mutex mutex_;
  std::array<std::condition_variable, kResidentBlocks> wakeups_;
  int turn_ = 0;
};

}  // namespace

void run_grid(const Launch& launch, const Schedule& schedule) {
  Chooser chooser(schedule);
  if (launch.cooperative) return CooperativeGrid(launch, chooser).run();
  Block& block = resident_block(0);
  block.prepare(launch, chooser);
  chooser.visit(volume(launch.grid), [&](std::uint64_t index) { block.run(index); });
}

}  // namespace reckon::simt
