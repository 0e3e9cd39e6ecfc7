// Exact scores by alpha-beta with null windows: each search asks only whether the score reaches a
// target, and the answers close in on it.
#pragma once

#include <mutex>
#include <vector>

#include "reckon/core/parallel.hpp"
#include "reckon/games/detail/score_table.hpp"
#include "reckon/games/detail/search_watch.hpp"
#include "reckon/games/detail/targets.hpp"
#include "reckon/games/tree_search.hpp"

namespace reckon::games::detail {

template <class G>
[[gnu::always_inline]] inline int final_score(const G& position, int player) {
  const auto score_of = [&](int whose) -> double {
    if constexpr (HasScore<G>) {
      return position.score(whose);
    } else {
      return position.returns(whose);
    }
  };
  const double score = score_of(player);
  if (!(std::abs(score) <= kMostScore) || score != static_cast<int>(score)) {
    throw_fault(Fault::bad_score);
  }
  if (G::kPlayers > 1 && player < 2 && score_of(1 - player) != -score)
    throw_fault(Fault::not_zero_sum);
  return static_cast<int>(score);
}

/// What is known of one position. Several threads may work on it.
class Puzzle {
 public:
  Solution read() const;
  /// Records that the score is at least `least`, by `move`, and at most `most`.
  void learn(ScoreBounds bounds, Move move);
  void stop(StopReason reason);
  /// Changes whenever something is learned, which makes other threads' searches stale.
  int version() const { return version_.load(std::memory_order_relaxed); }
  bool is_open() const;

 private:
  mutable std::mutex mutex_;
  Solution solution_ = {.score = {}, .bounds = {-kMostScore, kMostScore}};
  std::atomic<int> version_ = 0;
};

/// The score to ask for next. Far from 0 the answers are cheap, so it starts there.
int next_target(ScoreBounds bounds);

/// Easy positions are done in a table that is quick to clear and stays in a core's cache. Those
/// that outlast a stage's nodes go on to a larger one.
struct SolveStage {
  int index_bits;
  Index nodes;
  bool shared;
};
std::vector<SolveStage> solve_stages(const Context& context, const SolveOptions& options);
/// Shrinks a table to the memory that is free, which is too slow to ask about for an easy position.
SolveStage fit_stage(const Context& context, SolveStage stage);

template <class G, class Target>
class Solver {
 public:
  /// `marks` is null if no other thread shares the table.
  Solver(const Run& run, const ScoreTable& table, const BusyMarks* marks)
      : watch_(run), table_(table), marks_(marks) {}

  Index nodes() const { return watch_.nodes(); }

  /// Returns when the puzzle is solved or stopped, or after `budget` nodes.
  void work_on(const G& position, Puzzle& puzzle, Index budget) {
    puzzle_ = &puzzle;
    last_node_ = nodes() + budget;
    while (nodes() < last_node_) {
      version_ = puzzle.version();
      if (!puzzle.is_open()) return;
      try {
        ask(position, puzzle.read().bounds);
      } catch (const Stale&) {
        continue;
      } catch (const SearchStopped& stop) {
        puzzle.stop(stop.reason);
      } catch (...) {
        puzzle.stop(StopReason::cancelled);
        throw;
      }
    }
  }

 private:
  struct Stale {};
  struct Child {
    G position;
    std::uint64_t key;
  };

  // Deeper subtrees are too small to be worth sharing.
  static constexpr int kSharedPlies = 14;

  // The root keeps out of the table, since a move must come with its lower bound.
  void ask(const G& position, ScoreBounds known) {
    const int target = next_target(known);
    const int mover = mover_of(position);
    MoveList<G> list(position, true);
    throw_if_faulty(list.fault());
    list.sort(position);
    int best = -kMostScore;
    for (const Move move : list) {
      const int score = score_for(mover, detail::after(position, move), target, 1);
      if (score >= target) return puzzle_->learn({score, kMostScore}, move);
      best = std::max(best, score);
    }
    puzzle_->learn({-kMostScore, best}, kNoMove);
  }

  [[gnu::always_inline]] static int mover_of(const G& position) {
    const int mover = position.to_move();
    if (mover == kChance) throw_fault(Fault::chance_in_solve);
    if (!is_valid_mover<G>(mover)) throw_fault(Fault::bad_player);
    if (mover > 1) throw_fault(Fault::not_zero_sum);
    return mover;
  }

  // At least `target` and a lower bound on the player's score, or below it and an upper bound.
  [[gnu::always_inline]] int score_for(int player, const G& position, int target, int ply) {
    if (position.is_over()) return final_score(position, player);
    const bool moves_again = position.to_move() == player;
    const int score =
        Target::template call<enter_node>(this, &position, moves_again ? target : 1 - target, ply);
    return moves_again ? score : -score;
  }

  [[gnu::always_inline]] static int enter_node(Solver* self, const G* position, int target,
                                               int ply) {
    return self->node(*position, target, ply);
  }

  [[gnu::noinline]] void throw_if_stale() const {
    watch_.throw_if_stopped();
    if (nodes() >= last_node_ || puzzle_->version() != version_) throw Stale{};
  }

  [[gnu::always_inline]] static std::uint64_t key_of(const G& position) {
    if constexpr (HasHash<G>) return ScoreTable::key_of(position.hash());
    return 0;
  }

  [[gnu::always_inline]] int node(const G position, int target, int ply) {
    if (watch_.count_node()) throw_if_stale();
    watch_.check_ply(ply);
    const int mover = mover_of(position);
    if constexpr (HasScoreBounds<G>) {
      const ScoreBounds plain = position.score_bounds();
      if (plain.least >= target) return plain.least;
      if (plain.most < target) return plain.most;
    }
    const std::uint64_t key = key_of(position);
    if constexpr (HasHash<G>) {
      const ScoreBounds known = table_.find(key);
      if (known.least >= target) return known.least;
      if (known.most < target) return known.most;
    }

    MoveList<G> list(position, true);
    throw_if_faulty(list.fault());
    const Index nodes_before = nodes();
    const int score = best_score(position, mover, list, target, ply);
    if constexpr (HasHash<G>) table_.store(key, score, score < target, nodes() - nodes_before + 1);
    return score;
  }

  [[gnu::always_inline]] int best_score(const G& position, int mover, MoveList<G>& list, int target,
                                        int ply) {
    if constexpr (HasHash<G>) {
      for (const Move move : list) table_.prefetch(key_of(detail::after(position, move)));
    }
    list.sort(position);
    if constexpr (HasHash<G>) {
      // Any child that the table already shows to be good enough saves a search.
      for (const Move move : list) {
        const G child = detail::after(position, move);
        const ScoreBounds known = table_.find(key_of(child));
        const int least = child.to_move() == mover ? known.least : -known.most;
        if (least >= target) return least;
      }
    }

    const bool sharing = HasHash<G> && marks_ != nullptr && ply < kSharedPlies;
    int best = -kMostScore;
    int deferred = 0;
    for (int i = 0; i < list.count + deferred; ++i) {
      const Move move = list.moves[i < list.count ? i : i - list.count];
      const G child = detail::after(position, move);
      const bool marks = sharing && i > 0 && i < list.count;
      if (marks) {
        if (marks_->is_marked(key_of(child))) {
          list.moves[deferred++] = move;
          continue;
        }
        marks_->mark(key_of(child));
      }
      const int score = score_for(mover, child, target, ply + 1);
      if (marks) marks_->unmark(key_of(child));
      if (score >= target) return score;
      best = std::max(best, score);
    }
    return best;
  }

  SearchWatch watch_;
  const ScoreTable& table_;
  const BusyMarks* marks_;
  Puzzle* puzzle_ = nullptr;
  int version_ = 0;
  Index last_node_ = 0;
};

/// Works on the `open` puzzles, and returns the nodes that it took.
template <class G, class Target>
Index solve_stage(const Run& run, const SolveStage& stage, const std::vector<G>& positions,
                  std::vector<Puzzle>& puzzles, const std::vector<Index>& open) {
  const Context& context = run.context();
  const Index count = std::ssize(open);
  const bool shared = stage.shared && HasHash<G>;
  const Index workers = shared ? context.threads() : std::min<Index>(context.threads(), count);
  const auto table_for_all = shared ? std::make_unique<ScoreTable>(stage.index_bits) : nullptr;
  const auto marks = shared && workers > 1 ? std::make_unique<BusyMarks>() : nullptr;
  if (shared)
    parallel_for(context, 64, 1, [&](const Chunk& part) { table_for_all->clear(part.index, 64); });

  std::atomic<Index> next = 0;
  std::atomic<Index> nodes = 0;
  parallel_for(context, workers, 1, [&](const Chunk&) {
    const ScoreTable own_table(shared || !HasHash<G> ? 1 : stage.index_bits);
    own_table.clear(0, 1);
    Solver<G, Target> solver(run, shared ? *table_for_all : own_table, marks.get());
    for (Index i = 0; (i = next++) < count;) {
      if (const auto reason = run.interrupted()) puzzles[open[i]].stop(*reason);
      solver.work_on(positions[open[i]], puzzles[open[i]], stage.nodes);
    }
    // Only the last few can still be in other threads' hands.
    for (Index i = std::max<Index>(0, count - 4 * workers); marks && i < count; ++i) {
      solver.work_on(positions[open[i]], puzzles[open[i]], stage.nodes);
    }
    nodes += solver.nodes();
  });
  return nodes;
}

}  // namespace reckon::games::detail
