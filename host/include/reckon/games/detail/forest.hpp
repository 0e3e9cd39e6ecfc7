// The host side of MCTS, for both backends: the trees' memory, their roots, and the budget.
// Included by mcts.hpp.
#pragma once

#include <atomic>
#include <span>

#include "reckon/games/mcts.hpp"

namespace reckon::games {
namespace detail {

/// What the plan of a search needs to know of a game.
struct GameShape {
  int players;
  int max_moves;
  std::size_t position_bytes;
  std::size_t visit_bytes;
  double playout_seconds;
  bool has_policy;
};

/// How a call's positions are laid out on its backend.
struct ForestPlan {
  Placement placement;
  TreeRules rules;
  Index forests = 1;  ///< CPU threads that take positions in turn.
  Index trees = 1;    ///< In each forest.
  int threads = 1;    ///< For each tree.
  Index arena_size = 0;
};

/// Checks the options and places the run. A tree that is `kept` needs two arenas.
ForestPlan plan_forest(Run& run, const MctsOptions& options, const GameShape& game, Index positions,
                       bool kept, const char* why_not_cuda);

/// Cuts a search into steps of about kStepSeconds.
class SearchClock {
 public:
  SearchClock(const Run& run, const MctsOptions& options);
  /// After `done` simulations. Nothing once the budget is spent, or the run is interrupted.
  std::optional<StepBudget> next(std::uint32_t done);
  Index budget() const { return budget_; }
  StopReason stopped() const { return stopped_; }

 private:
  const Run& run_;
  Index budget_;
  double deadline_;
  double step_start_;
  std::uint32_t done_before_ = 0;
  StopReason stopped_ = StopReason::converged;
};

/// `top` is a root and its children.
MctsChoice choose_move(std::span<const Node> top, bool chance_moves, double least_return);

[[noreturn]] void throw_illegal_move(Move move);

template <class G>
void require_legal(const G& position, Move move) {
  if (position.is_over()) throw_illegal_move(move);
  const MoveList<G> list(position);
  throw_if_faulty(list.fault());
  if (std::find(list.begin(), list.end(), move) == list.end()) throw_illegal_move(move);
}

/// Trees that grow together: one on the CPU, or as many as fit on a device.
template <class G>
class Forest {
 public:
  static ForestPlan plan(Run& run, const MctsOptions& options, std::span<const G> positions,
                         bool kept);
  static MctsBatchResult search_all(const Context& context, std::span<const G> positions,
                                    const MctsOptions& options);

  Forest(const Context& context, const ForestPlan& plan);

  const Placement& placement() const { return plan_.placement; }

  /// Position i draws from the stream first_stream + i. With `path`, the one position is those
  /// moves on from the last one, and starts from what is known of it.
  void search(Run& run, std::span<const G> positions, const MctsOptions& options,
              std::uint64_t first_stream, const std::vector<Move>* path, MctsChoice* choices);

 private:
  static constexpr Index kTop = 1 + G::kMaxMoves;

  ForestView<G> view() const {
    return {trees_.data(), nodes_.data(), std::ssize(host_trees_), plan_.arena_size};
  }
  VectorView<Tree<G>> used_trees() const { return trees_.view().slice(0, std::ssize(host_trees_)); }
  MatrixView<Node> tops_in_arenas() const {
    return {nodes_.data(), std::ssize(host_trees_), kTop, plan_.arena_size, 1, nodes_.memory()};
  }
  MatrixView<Node> tops_on_host() { return {tops_.data(), std::ssize(host_trees_), kTop}; }

  std::vector<Node> read_children(Run& run, const Node& node) const {
    std::vector<Node> children(node.children);
    run.transfer(nodes_.view().slice(node.first_child, node.children), VectorView<Node>(children));
    return children;
  }

  // Gives the new root's children what the old tree knew of them.
  void inherit(Run& run, Node old_root, const std::vector<Move>& path) {
    const auto find = [](const std::vector<Node>& nodes, Move move) {
      const auto found =
          std::find_if(nodes.begin(), nodes.end(), [&](const Node& n) { return n.move == move; });
      return found != nodes.end() ? *found : Node{.move = static_cast<std::uint16_t>(move)};
    };
    for (const Move move : path) old_root = find(read_children(run, old_root), move);
    const std::vector<Node> known = read_children(run, old_root);
    for (int i = 1; i <= tops_[0].children; ++i) {
      tops_[i] = find(known, tops_[i].move);
      tops_[0].visits += tops_[i].visits;
    }
  }

  void plant(Run& run, std::span<const G> positions, std::uint64_t seed, std::uint64_t first_stream,
             const std::vector<Move>* path) {
    const Node old_root = tops_[0];
    std::ranges::fill(tops_, Node{});
    host_trees_.clear();
    for (const G& position : positions) {
      Node* top = &tops_[host_trees_.size() * kTop];
      if (!position.is_over()) {
        const MoveList<G> list(position);
        throw_if_faulty(expansion_fault(position, list));
        attach_children(*top, top, 1, list);
      }
      host_trees_.push_back({.position = position,
                             .key = stream_key(seed, first_stream + host_trees_.size()),
                             .nodes = 1U + top->children,
                             .finished = top->children == 0});
    }
    if (path != nullptr) {
      inherit(run, old_root, *path);
      old_nodes_.ensure(run.context(), nodes_.memory(), nodes_.size());
      std::swap(nodes_, old_nodes_);
    }
    run.transfer(VectorView<Tree<G>>(host_trees_), used_trees());
    run.transfer(tops_on_host(), tops_in_arenas());
    steps_->plant(view(), path != nullptr ? old_nodes_.data() : nullptr);
  }

  // The simulations of the trees that still grow, which keep in step; nothing if none does.
  std::optional<std::uint32_t> survey(Run& run) {
    run.transfer(used_trees(), VectorView<Tree<G>>(host_trees_));
    std::optional<std::uint32_t> least;
    for (const Tree<G>& tree : host_trees_) {
      throw_if_faulty(tree.fault);
      if (!tree.finished) least = std::min(least.value_or(tree.simulations), tree.simulations);
    }
    return least;
  }

  MctsChoice choice_of(Index t, StopReason stopped) const {
    const Tree<G>& tree = host_trees_[t];
    MctsChoice choice;
    if (tree.position.is_over()) {
      choice.value = tree.position.returns(detail::viewer(tree.position));
      choice.proven = true;
    } else {
      choice = choose_move(std::span(tops_).subspan(t * kTop, kTop),
                           tree.position.to_move() == kChance, kLeastOf<G>);
    }
    choice.simulations = tree.simulations;
    choice.nodes = tree.nodes;
    if (!tree.finished) choice.stopped = stopped;
    return choice;
  }

  ForestPlan plan_;
  Buffer<Tree<G>> trees_;
  Buffer<Node> nodes_;
  Buffer<Node> old_nodes_;
  std::vector<Tree<G>> host_trees_;
  std::vector<Node> tops_;
  std::unique_ptr<TreeSteps<G>> steps_;
};

template <class G>
ForestPlan Forest<G>::plan(Run& run, const MctsOptions& options, std::span<const G> positions,
                           bool kept) {
  const GameShape shape = {
      G::kPlayers,
      G::kMaxMoves,
      sizeof(G),
      sizeof(Visit<G>),
      playout_seconds<G>(HasRolloutPolicy<G> && options.policy != Playouts::light),
      HasRolloutPolicy<G>};
  return plan_forest(run, options, shape, std::ssize(positions), kept, why_not_cuda<G>(positions));
}

template <class G>
Forest<G>::Forest(const Context& context, const ForestPlan& plan)
    : plan_(plan),
      trees_(context, plan.placement.memory(), plan.trees),
      nodes_(context, plan.placement.memory(), plan.trees * plan.arena_size),
      tops_(plan.trees * kTop) {
  if constexpr (HasCuda<G>) {
    if (plan.placement.backend == Backend::cuda) {
      steps_ = CudaKernels<G>::tree_steps(context, plan.rules, plan.trees);
      return;
    }
  }
  steps_ = CpuKernels<G>::tree_steps(context, plan.rules, plan.threads);
}

template <class G>
void Forest<G>::search(Run& run, std::span<const G> positions, const MctsOptions& options,
                       std::uint64_t first_stream, const std::vector<Move>* path,
                       MctsChoice* choices) {
  SearchClock clock(run, options);
  plant(run, positions, options.seed, first_stream, path);
  while (const auto done = survey(run)) {
    const std::optional<StepBudget> step = clock.next(*done);
    if (!step) break;
    if (plan_.forests == 1)
      show_progress(run, "simulations", *done, options.seconds ? 0 : clock.budget());
    steps_->grow(run, view(), *step);
  }
  run.transfer(tops_in_arenas(), tops_on_host());
  for (Index t = 0; t < std::ssize(positions); ++t) choices[t] = choice_of(t, clock.stopped());
}

template <class G>
MctsBatchResult Forest<G>::search_all(const Context& context, std::span<const G> positions,
                                      const MctsOptions& options) {
  Run run(context);
  const ForestPlan layout = plan(run, options, positions, false);
  MctsBatchResult result;
  result.choices.resize(positions.size());
  std::atomic<Index> next = 0;
  parallel_tasks(context, layout.forests, [&](Index) {
    Forest forest(context, layout);
    for (Index first = 0; (first = next.fetch_add(layout.trees)) < std::ssize(positions);) {
      const Index count = std::min(layout.trees, std::ssize(positions) - first);
      forest.search(run, positions.subspan(first, count), options, first, nullptr,
                    &result.choices[first]);
    }
  });
  for (const MctsChoice& choice : result.choices) result.simulations += choice.simulations;
  result.report = run.report();
  return result;
}

}  // namespace detail

template <Game G>
MctsResult mcts(const Context& context, const G& position, const MctsOptions& options) {
  MctsBatchResult batch = detail::Forest<G>::search_all(context, {&position, 1}, options);
  return {std::move(batch.choices.front()), batch.report};
}

template <Game G>
MctsBatchResult mcts(const Context& context, const std::vector<G>& positions,
                     const MctsOptions& options) {
  return detail::Forest<G>::search_all(context, positions, options);
}

template <Game G>
MctsResult MctsPlayer<G>::search() {
  Run run(*context_);
  if (forest_) {
    run.resume(forest_->placement());
  } else {
    forest_ = std::make_unique<detail::Forest<G>>(
        *context_, detail::Forest<G>::plan(run, options_, {&position_, 1}, true));
  }
  // A search that throws leaves no tree to build on.
  const auto path = std::exchange(moves_since_search_, std::nullopt);
  MctsResult result;
  forest_->search(run, {&position_, 1}, options_, searches_++, path ? &*path : nullptr, &result);
  moves_since_search_.emplace();
  result.report = run.report();
  return result;
}

template <Game G>
void MctsPlayer<G>::play(Move move) {
  detail::require_legal(position_, move);
  position_.apply(move);
  if (moves_since_search_) moves_since_search_->push_back(move);
}

template <Game G>
void MctsPlayer<G>::restart(const G& position) {
  position_ = position;
  moves_since_search_.reset();
}

}  // namespace reckon::games
