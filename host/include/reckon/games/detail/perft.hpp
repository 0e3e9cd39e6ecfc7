// Counts move sequences. The last ply is counted from the length of the move list.
#pragma once

#include <atomic>
#include <vector>

#include "reckon/core/parallel.hpp"
#include "reckon/games/detail/search_watch.hpp"
#include "reckon/games/tree_search.hpp"

namespace reckon::games::detail {

template <class G, class Target>
struct SequenceCounter {
  static std::uint64_t count(SearchWatch& watch, const G& position, int depth, int ply) {
    return depth == 0 ? 1 : Target::template call<node>(&watch, &position, depth, ply);
  }

  [[gnu::always_inline]] static std::uint64_t node(SearchWatch* watch, const G* position, int depth,
                                                   int ply) {
    if (watch->count_node()) watch->throw_if_stopped();
    if (position->is_over()) return 0;
    const MoveList<G> list(*position);
    throw_if_faulty(list.fault());
    if (depth == 1) return list.count;
    watch->check_ply(ply);
    std::uint64_t total = 0;
    for (const Move move : list) {
      total += count(*watch, detail::after(*position, move), depth - 1, ply + 1);
    }
    return total;
  }
};

template <class G, class Target>
PerftResult count_sequences(Run& run, const G& position, int depth) {
  constexpr std::size_t kEnoughPieces = 256;
  std::vector<G> level = {position};
  for (; depth > 0 && level.size() < kEnoughPieces; --depth) {
    std::vector<G> next;
    for (const G& parent : level) {
      if (parent.is_over()) continue;
      const MoveList<G> list(parent);
      throw_if_faulty(list.fault());
      for (const Move move : list) next.push_back(detail::after(parent, move));
    }
    level = std::move(next);
  }

  std::atomic<std::uint64_t> count = 0;
  StopReason stopped = StopReason::converged;
  try {
    parallel_for(run.context(), std::ssize(level), [&](const Chunk& chunk) {
      SearchWatch watch(run);
      for (Index i = chunk.begin; i < chunk.end; ++i) {
        count += SequenceCounter<G, Target>::count(watch, level[i], depth, 1);
      }
    });
  } catch (const SearchStopped& stop) {
    stopped = stop.reason;
  }
  return {count, stopped, run.report()};
}

}  // namespace reckon::games::detail
