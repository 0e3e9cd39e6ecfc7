// The parts of the exact solver that do not depend on the game.
#include <algorithm>
#include <bit>

#include "reckon/games/tree_search.hpp"

namespace reckon::games::detail {

Solution Puzzle::read() const {
  const std::scoped_lock lock(mutex_);
  return solution_;
}

bool Puzzle::is_open() const {
  const Solution solution = read();
  return !solution.score && solution.stopped == StopReason::converged;
}

void Puzzle::learn(ScoreBounds bounds, Move move) {
  const std::scoped_lock lock(mutex_);
  ScoreBounds& known = solution_.bounds;
  const bool first_move =
      solution_.move == kNoMove && move != kNoMove && bounds.least == known.least;
  if (bounds.least <= known.least && bounds.most >= known.most && !first_move) return;
  if (bounds.least > known.least || first_move) solution_.move = move;
  known = {std::max(known.least, bounds.least), std::min(known.most, bounds.most)};
  if (known.least >= known.most && solution_.move != kNoMove) {
    solution_.score = known.least;
    solution_.stopped = StopReason::converged;
  }
  ++version_;
}

void Puzzle::stop(StopReason reason) {
  const std::scoped_lock lock(mutex_);
  if (!solution_.score) solution_.stopped = reason;
  ++version_;
}

int next_target(ScoreBounds bounds) {
  if (bounds.least >= bounds.most) return bounds.least;  // Only the move is still wanted.
  int middle = bounds.least + (bounds.most - bounds.least) / 2;
  if (middle <= 0) {
    middle = std::min(middle, bounds.least / 2);
  } else {
    middle = std::max(middle, bounds.most / 2);
  }
  return middle + 1;
}

std::vector<SolveStage> solve_stages(const Context& context, const SolveOptions& options) {
  constexpr Index kNoLimit = Index{1} << 62;
  constexpr int kMostIndexBits = 40;
  const auto bytes_of = [&](const SolveStage& stage) {
    return (ScoreTable::kBucketBytes << stage.index_bits) * (stage.shared ? 1 : context.threads());
  };
  SolveStage last = {ScoreTable::kLeastIndexBits, kNoLimit, true};
  context.require_memory(Memory::host, static_cast<double>(bytes_of(last)), "the solver's table");
  const std::size_t budget = context.options().memory_budget;
  const std::size_t most_bytes =
      budget != 0 ? std::min(budget, options.table_bytes) : options.table_bytes;
  last.index_bits = std::clamp<int>(std::bit_width(most_bytes / ScoreTable::kBucketBytes) - 1,
                                    ScoreTable::kLeastIndexBits, kMostIndexBits);

  std::vector<SolveStage> stages;
  for (const SolveStage& stage : {SolveStage{14, 1 << 11, false}, SolveStage{17, 1 << 19, false},
                                  SolveStage{21, 1 << 24, true}}) {
    if (bytes_of(stage) < bytes_of(last)) stages.push_back(stage);
  }
  stages.push_back(last);
  return stages;
}

SolveStage fit_stage(const Context& context, SolveStage stage) {
  while (stage.shared && stage.index_bits > ScoreTable::kLeastIndexBits &&
         !context.fits(Memory::host,
                       static_cast<double>(ScoreTable::kBucketBytes << stage.index_bits))) {
    --stage.index_bits;
  }
  return stage;
}

}  // namespace reckon::games::detail
