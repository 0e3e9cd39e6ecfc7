// The context's threads, for the library's algorithms and for users' templates alike. Callers need
// neither OpenMP nor oneTBB at compile time.
#pragma once

#include <algorithm>
#include <type_traits>

#include "reckon/core/context.hpp"

namespace reckon {

/// The items [begin, end) of a loop.
struct Chunk {
  Index begin = 0;
  Index end = 0;
  Index index = 0;  ///< begin / grain. The same at any thread count, so key partial sums by it.
  int worker = 0;   ///< Below context.threads(), and not shared while the chunk runs.
};

constexpr Index divide_up(Index count, Index size) { return (count + size - 1) / size; }
constexpr Index round_up(Index count, Index size) { return divide_up(count, size) * size; }

namespace detail {

// A borrowed callable: std::function could allocate.
struct ChunkFunction {
  const void* object;
  void (*call)(const void*, const Chunk&);

  template <class Function>
  static ChunkFunction borrow(const Function& function) {
    return {&function, [](const void* self, const Chunk& chunk) {
              (*static_cast<const Function*>(self))(chunk);
            }};
  }
};

void run_chunks(const Context& context, Index count, Index grain, ChunkFunction function);
void run_tasks(const Context& context, Index count, ChunkFunction function);

}  // namespace detail

/// Calls `function(chunk)` for each `grain` items of [0, count), on OpenMP threads. One chunk, one
/// thread, or a caller inside an OpenMP region runs in place. If chunks throw, the exception of the
/// lowest one is rethrown, and later ones may not have run.
template <class Function>
void parallel_for(const Context& context, Index count, Index grain, const Function& function) {
  if (count <= 0) return;
  if (count <= grain) return function(Chunk{0, count, 0, 0});
  detail::run_chunks(context, count, grain, detail::ChunkFunction::borrow(function));
}

/// The same, in at most 256 chunks whose bounds depend on `count` alone.
template <class Function>
void parallel_for(const Context& context, Index count, const Function& function) {
  parallel_for(context, count, std::max<Index>(1, divide_up(count, 256)), function);
}

/// Calls `function(i)` for each i in [0, count) as oneTBB tasks, for few or uneven pieces of work.
/// Exceptions are treated as in parallel_for.
template <class Function>
void parallel_tasks(const Context& context, Index count, const Function& function) {
  const auto task = [&](const Chunk& chunk) { function(chunk.index); };
  detail::run_tasks(context, count, detail::ChunkFunction::borrow(task));
}

}  // namespace reckon
