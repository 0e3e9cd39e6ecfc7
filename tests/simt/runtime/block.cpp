#include "tests/simt/runtime/block.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "tests/simt/runtime/fault.hpp"

namespace reckon::simt {
namespace {

Block* running_block = nullptr;

uint3 unflatten(std::uint64_t index, dim3 size) {
  return {static_cast<unsigned>(index % size.x), static_cast<unsigned>(index / size.x % size.y),
          static_cast<unsigned>(index / size.x / size.y)};
}

bool same_line(Site a, Site b) {
  return a.line == b.line && (a.file == b.file || std::strcmp(a.file, b.file) == 0);
}

}  // namespace

void Block::prepare(const Launch& launch, Chooser& chooser, GridBarrier grid_barrier) {
  set_addressable(shared_, false);
  launch_ = &launch;
  chooser_ = &chooser;
  grid_barrier_ = std::move(grid_barrier);
  thread_count_ = static_cast<int>(volume(launch.block));
  warp_count_ = (thread_count_ + kLanes - 1) / kLanes;
  for (int i = 0; i < thread_count_; ++i) threads_[i].index = unflatten(i, launch.block);
}

void Block::run(std::uint64_t index) {
  index_ = unflatten(index, launch_->grid);
  set_guards(dynamic_shared());
  live_threads_ = thread_count_;
  for (int i = 0; i < warp_count_; ++i) warps_[i].live = first_bits(thread_count_ - i * kLanes);
  enter();
  wake_all();
  host_.switch_to(fiber_of(*choose_thread()));
  running_block = nullptr;
  if (!guards_intact(dynamic_shared())) {
    fault("block (%u, %u, %u) wrote outside its %zu bytes of dynamic shared memory", index_.x,
          index_.y, index_.z, launch_->shared_bytes);
  }
}

Block& Block::running() {
  if (running_block == nullptr) fault("device code was called outside a kernel");
  return *running_block;
}

int Block::synchronize(Scope scope, bool vote, Site site) {
  if (scope == Scope::grid && !grid_barrier_) {
    thread_fault("sync_grid needs a cooperative launch", site);
  }
  if (barrier_arrivals_ == 0) barrier_site_ = site;
  if (!same_line(site, barrier_site_)) {
    fault("divergent barrier: threads of block (%u, %u, %u) wait at both %s:%d and %s:%d", index_.x,
          index_.y, index_.z, barrier_site_.file, barrier_site_.line, site.file, site.line);
  }
  barrier_votes_ += vote ? 1 : 0;
  if (++barrier_arrivals_ == thread_count_) {
    if (scope == Scope::grid) {
      grid_barrier_(site);
      enter();
    }
    barrier_arrivals_ = 0;
    barrier_result_ = std::exchange(barrier_votes_, 0);
    wake_all();
  }
  wait();
  return barrier_result_;
}

void Block::converge(unsigned mask, WarpOperation operation, void* operands, Site site) {
  const int lane = position.lane;
  if ((mask & bit(lane)) == 0) thread_fault("the mask leaves out the calling lane", site);
  Warp& warp = warps_[warp_];
  auto meeting = std::ranges::find_if(warp.meetings, [&](const Meeting& open) {
    return open.mask == mask && open.operation == operation;
  });
  if (meeting == warp.meetings.end()) {
    meeting = warp.meetings.insert(meeting, {mask, 0, operation, site});
  }
  meeting->arrived |= bit(lane);
  warp.operands[lane] = operands;
  if (meeting->arrived == (mask & warp.live)) finish_meetings();
  wait();
}

// A fiber whose thread has ended takes the next one that has not started, so a kernel that never
// waits runs as a plain loop.
void Block::fiber_main() {
  Block& block = running();
  Fiber& self = *block.thread_->fiber;
  for (;;) {
    block.launch_->run_thread(block.launch_->closure);
    block.end_thread();
    Thread* next = block.choose_thread();
    if (next != nullptr && next->fiber == nullptr) {
      next->fiber = &self;
    } else {
      block.idle_fibers_.push_back(&self);
      self.switch_to(next != nullptr ? *next->fiber : block.host_);
    }
  }
}

void Block::enter() {
  running_block = this;
  position.block = index_;
  position.block_size = launch_->block;
  position.grid_size = launch_->grid;
}

void Block::wake_all() {
  for (int i = 0; i < warp_count_; ++i) warps_[i].ready = warps_[i].live;
  ready_warps_ = first_bits(warp_count_);
  warp_ = chooser_->pick(ready_warps_);
}

// Makes a ready thread the running one. Null once all have ended.
Block::Thread* Block::choose_thread() {
  if (warps_[warp_].ready == 0) {
    ready_warps_ &= ~bit(warp_);
    if (live_threads_ == 0) return nullptr;
    if (ready_warps_ == 0) report_deadlock();
    warp_ = chooser_->pick(ready_warps_);
  }
  const int lane = chooser_->pick(warps_[warp_].ready);
  warps_[warp_].ready &= ~bit(lane);
  thread_ = &threads_[warp_ * kLanes + lane];
  position.thread = thread_->index;
  position.lane = lane;
  return thread_;
}

Fiber& Block::fiber_of(Thread& thread) {
  if (thread.fiber == nullptr) {
    if (idle_fibers_.empty()) idle_fibers_.push_back(&fibers_.emplace_back(fiber_main));
    thread.fiber = idle_fibers_.back();
    idle_fibers_.pop_back();
  }
  return *thread.fiber;
}

void Block::wait() {
  Fiber& self = *thread_->fiber;
  Fiber& next = fiber_of(*choose_thread());
  if (&next != &self) self.switch_to(next);
}

void Block::end_thread() {
  thread_->fiber = nullptr;
  thread_->copies.abandon();
  --live_threads_;
  warps_[warp_].live &= ~bit(position.lane);
  finish_meetings();  // Lanes that have ended are not waited for.
}

void Block::finish_meetings() {
  Warp& warp = warps_[warp_];
  for (auto meeting = warp.meetings.begin(); meeting != warp.meetings.end();) {
    if (meeting->arrived == (meeting->mask & warp.live)) {
      meeting->operation(warp.operands.data(), meeting->arrived);
      warp.ready |= meeting->arrived;
      meeting = warp.meetings.erase(meeting);
    } else {
      ++meeting;
    }
  }
}

void Block::report_deadlock() const {
  for (int i = 0; i < warp_count_; ++i) {
    if (warps_[i].meetings.empty()) continue;
    const Meeting& meeting = warps_[i].meetings.front();
    fault("divergent warp: in warp %d of block (%u, %u, %u), lanes %08x of %08x never reach %s:%d",
          i, index_.x, index_.y, index_.z, meeting.mask & warps_[i].live & ~meeting.arrived,
          meeting.mask, meeting.site.file, meeting.site.line);
  }
  fault("divergent barrier: %d threads of block (%u, %u, %u) ended without reaching %s:%d",
        thread_count_ - live_threads_, index_.x, index_.y, index_.z, barrier_site_.file,
        barrier_site_.line);
}

int synchronize(Scope scope, bool vote, Site site) {
  return Block::running().synchronize(scope, vote, site);
}

void converge(unsigned mask, WarpOperation operation, void* operands, Site site) {
  Block::running().converge(mask, operation, operands, site);
}

void* dynamic_shared_memory() { return Block::running().dynamic_shared().data(); }

void start_copy(uint4* destination, const uint4& bytes) {
  Block::running().copies().start(destination, bytes);
}

void commit_copy_group() { Block::running().copies().commit(); }

void await_copies(int pending_groups) { Block::running().copies().await(pending_groups); }

void thread_fault(const char* problem, Site site) {
  const auto& [thread, block, block_size, grid_size, lane] = position;
  fault("%s, in thread (%u, %u, %u) of block (%u, %u, %u) at %s:%d", problem, thread.x, thread.y,
        thread.z, block.x, block.y, block.z, site.file, site.line);
}

}  // namespace reckon::simt
