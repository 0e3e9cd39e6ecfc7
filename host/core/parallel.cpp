#include "reckon/core/parallel.hpp"

#include <omp.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>
#include <exception>
#include <limits>
#include <mutex>

#include "reckon/core/errors.hpp"

namespace reckon::detail {
namespace {

// Runs chunks and keeps the lowest one's exception, so that the error does not depend on timing.
class ChunkRunner {
 public:
  ChunkRunner(Index count, Index grain, ChunkFunction function)
      : count_(count), grain_(grain), function_(function) {}

  void run(Index index, int worker) noexcept {
    if (index > failed_index_.load(std::memory_order_relaxed)) return;
    try {
      const Index begin = index * grain_;
      function_.call(function_.object, {begin, std::min(count_, begin + grain_), index, worker});
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (index < failed_index_) {
        failed_index_ = index;
        failure_ = std::current_exception();
      }
    }
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  Index count_;
  Index grain_;
  ChunkFunction function_;
  std::atomic<Index> failed_index_ = std::numeric_limits<Index>::max();
  std::exception_ptr failure_;
  std::mutex mutex_;
};

int usable_threads(const Context& context, Index chunks) {
  if (omp_in_parallel() != 0) return 1;
  return static_cast<int>(std::min<Index>(context.threads(), chunks));
}

}  // namespace

void run_chunks(const Context& context, Index count, Index grain, ChunkFunction function) {
  if (grain < 1) throw InvalidInput("parallel_for needs a grain of 1 or more");
  const Index chunks = divide_up(count, grain);
  const int threads = usable_threads(context, chunks);
  ChunkRunner runner(count, grain, function);
  if (threads <= 1) {
    for (Index index = 0; index < chunks; ++index) runner.run(index, 0);
  } else {
    // Each worker starts with the chunk of its own number, so short loops keep their caches.
    std::atomic<Index> handed_out = 0;
#pragma omp parallel num_threads(threads)
    {
      const int worker = omp_get_thread_num();
      const int team = omp_get_num_threads();
      for (Index index = worker; index < chunks; index = team + handed_out++) {
        runner.run(index, worker);
      }
    }
  }
  runner.rethrow();
}

void run_tasks(const Context& context, Index count, ChunkFunction function) {
  // An arena wider than the machine makes oneTBB print a warning.
  const int threads = std::min(usable_threads(context, count), tbb::info::default_concurrency());
  ChunkRunner runner(count, 1, function);
  if (threads <= 1) {
    for (Index index = 0; index < count; ++index) runner.run(index, 0);
  } else {
    tbb::task_arena(threads).execute(
        [&] { tbb::parallel_for(Index{0}, count, [&](Index index) { runner.run(index, 0); }); });
  }
  runner.rethrow();
}

}  // namespace reckon::detail
