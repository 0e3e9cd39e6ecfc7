// Rollouts and MCTS rounds on CPU threads.
#pragma once

#include <atomic>
#include <vector>

#include "reckon/core/parallel.hpp"
#include "reckon/games/detail/cpu_playouts.hpp"
#include "reckon/games/detail/steps.hpp"
#include "reckon/games/detail/thread_pause.hpp"

namespace reckon::games {
namespace detail {

template <class G>
class CpuRollouts final : public RolloutSteps<G> {
 public:
  explicit CpuRollouts(const Context& context) : context_(context), spares_(context.threads()) {}

  void play(const RolloutTable<G>& table, Index first_pass, Index passes) override {
    const PlayoutKernel<G> kernel = playout_kernel<G>(context_.simd(), table.heavy);
    const Index grain = std::clamp<Index>(table.columns / (4 * context_.threads()), 64, kBatch);
    parallel_for(context_, table.columns, grain, [&](const Chunk& chunk) {
      Spare& spare = spares_[chunk.worker];
      const G* positions = gather(table, chunk, spare);
      double* sums = table.sums + chunk.begin * G::kPlayers;
      for (Index pass = first_pass; pass < first_pass + passes; ++pass) {
        const Index first = pass * table.columns + chunk.begin;
        const Index count = std::min(chunk.end - chunk.begin, table.playouts - first);
        if (count <= 0) return;
        for (Index i = 0; i < count; ++i) spare.seeds[i] = playout_seed(table.key, first + i);
        double* returns = pass == 0 ? sums : spare.returns.data();
        const PlayoutBatch<G> batch = {positions, spare.seeds.data(), count, returns};
        throw_if_faulty(kernel(&batch));
        for (Index i = 0; pass > 0 && i < count * G::kPlayers; ++i) sums[i] += returns[i];
      }
    });
  }

  void average(const RolloutTable<G>& table, Index playouts, double* means) override {
    parallel_for(context_, table.position_count * G::kPlayers, 1 << 14, [&](const Chunk& chunk) {
      for (Index i = chunk.begin; i < chunk.end; ++i) {
        means[i] = sum_of_copies(table, i, 0, 1) / static_cast<double>(playouts);
      }
    });
  }

 private:
  static constexpr Index kBatch = 2048;

  struct Spare {
    Buffer<G> positions{kBatch};
    Buffer<std::uint64_t> seeds{kBatch};
    Buffer<double> returns{kBatch * G::kPlayers};
  };

  static const G* gather(const RolloutTable<G>& table, const Chunk& chunk, Spare& spare) {
    if (chunk.end <= table.position_count) return table.positions + chunk.begin;
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      spare.positions[i - chunk.begin] = table.positions[i % table.position_count];
    }
    return spare.positions.data();
  }

  const Context& context_;
  std::vector<Spare> spares_;
};

/// One thread's part of a round.
template <class G>
struct alignas(64) CpuSpace {
  Node* nodes = nullptr;
  std::atomic<std::uint32_t>* arena_end = nullptr;
  std::uint32_t slab_next = 0;
  std::uint32_t slab_end = 0;
  std::uint32_t nodes_made = 0;
  std::uint32_t visit_count = 0;
  std::uint32_t leaf_count = 0;
  Fault fault = Fault::none;
  Buffer<Visit<G>> visits;
  Buffer<G> leaves;
  Buffer<std::uint64_t> seeds;
  Buffer<double> returns_buffer;
  double* returns = nullptr;

  std::uint32_t new_nodes(int count) {
    constexpr std::uint32_t kSlab = kExpansionsInSlab * G::kMaxMoves;
    if (slab_next + count > slab_end) {
      slab_next = arena_end->fetch_add(kSlab, std::memory_order_relaxed);
      slab_end = slab_next + kSlab;
    }
    nodes_made += count;
    return std::exchange(slab_next, slab_next + count);
  }
  std::uint32_t new_visits(int count) { return std::exchange(visit_count, visit_count + count); }
  std::uint32_t new_leaves(std::uint32_t count) {
    return std::exchange(leaf_count, leaf_count + count);
  }
  void prefetch(const Node& node) const {
    __builtin_prefetch(nodes + node.first_child);
    __builtin_prefetch(nodes + node.first_child + 4);
  }

  /// Forgets the visits, and makes room for those of `simulations` to start.
  void reset(Index simulations) {
    visit_count = leaf_count = 0;
    if (simulations <= leaves.size()) return;
    leaves = Buffer<G>(2 * simulations);
    seeds = Buffer<std::uint64_t>(2 * simulations);
    returns_buffer = Buffer<double>(2 * simulations * G::kPlayers);
    returns = returns_buffer.data();
  }

  void make_room_to_branch() {
    if (visit_count + G::kMaxMoves > visits.size()) enlarge_visits();
  }

  [[gnu::noinline]] void enlarge_visits() {
    Buffer<Visit<G>> larger(2 * (visits.size() + G::kMaxMoves));
    std::copy_n(visits.data(), visit_count, larger.data());
    visits = std::move(larger);
  }
};

/// The calling thread shares a round's quota out until the pieces are small. Threads then take
/// bundles of those subtrees through the whole round, in memory that stays in their caches.
template <class G, class Target>
class CpuTree final : public TreeSteps<G> {
 public:
  CpuTree(const Context& context, const TreeRules& rules, int threads)
      : context_(context),
        rules_(rules),
        kernel_(playout_kernel<G>(context.simd(), rules.heavy)),
        workers_(threads) {}

  void plant(const ForestView<G>& forest, const Node* old_nodes) override {
    std::uint32_t& count = forest.trees->nodes;
    for (std::uint32_t i = 1; old_nodes != nullptr && i < count; ++i) {
      adopt_children(forest.nodes[i], old_nodes, forest.nodes, count);
      count += forest.nodes[i].children;
    }
    arena_end_ = count;
    for_each_space([&](CpuSpace<G>& space) {
      space.nodes = forest.nodes;
      space.arena_end = &arena_end_;
      space.slab_next = space.slab_end = 0;
    });
  }

  void grow(const Run& run, const ForestView<G>& forest, StepBudget budget) override {
    Tree<G>& tree = *forest.trees;
    const double start = run.seconds();
    const std::uint32_t before = tree.simulations;
    for (Round round; (round = plan_round(tree, forest.nodes[0], rules_, budget)).size > 0;) {
      play_round(run, tree, round);
      for_each_space([&](CpuSpace<G>& space) {
        tree.nodes += std::exchange(space.nodes_made, 0);
        if (space.fault != Fault::none) tree.fault = std::exchange(space.fault, Fault::none);
      });
      finish_round(tree, forest.nodes[0], top_.visits[0]);
      if (top_.visits[0].quota < round.size) break;
    }
    if (tree.simulations > before) {
      simulation_seconds_ = (run.seconds() - start) / (tree.simulations - before);
    }
  }

 private:
  struct Cuts {
    std::uint32_t subtree;  // A larger quota is shared out further.
    std::uint32_t bundle;
  };

  static constexpr double kPartsOfShare = 4;
  static constexpr double kFullBundle =
      256;  // Below this, many lanes idle while the last games end.
  static constexpr std::uint32_t kLargestBundle = 1024;
  static constexpr double kShortestBundleSeconds = 4e-6;  // Less is not worth a thread's while.
  static constexpr double kLongestBundleSeconds = 5e-3;   // Limits are noticed between bundles.

  template <class Function>
  void for_each_space(const Function& function) {
    function(top_);
    for (CpuSpace<G>& space : workers_) function(space);
  }

  // Small rounds give each thread one bundle, which keeps its lanes full, of several subtrees,
  // which keeps the bundles even. The sizes follow the clock. They change no result.
  Cuts cuts_for(const Round& round, bool threaded) const {
    const double share = round.size / (threaded ? static_cast<double>(workers_.size()) : 1);
    const double part = threaded ? share / kPartsOfShare : share;
    const double wanted = std::clamp(std::max(part, std::min(share, kFullBundle)),
                                     kShortestBundleSeconds / simulation_seconds_,
                                     kLongestBundleSeconds / simulation_seconds_);
    const double bundle = std::clamp<double>(wanted, 1, kLargestBundle);
    return {static_cast<std::uint32_t>(std::clamp(part, bundle / kPartsOfShare, bundle)),
            static_cast<std::uint32_t>(bundle)};
  }

  void play_round(const Run& run, const Tree<G>& tree, const Round& round) {
    const bool threaded = workers_.size() > 1 && pause_.is_over(ThreadPause::now());
    top_.reset(0);
    top_.make_room_to_branch();
    start_round(top_.visits[top_.new_visits(1)], tree, round);
    split_top(round, cuts_for(round, threaded));

    alignas(64) double own_seconds = 0;
    const auto play_bundle = [&](const Chunk& chunk) {
      const bool timed = threaded && chunk.worker == 0;
      if (timed) own_seconds -= ThreadPause::now();
      for (Index b = chunk.begin; b < chunk.end; ++b) {
        const bool skip = b > 0 && round.first_slot > 0 && run.interrupted();
        play_subtrees(bundle_ends_[b], bundle_ends_[b + 1], round, skip, workers_[chunk.worker]);
      }
      if (timed) own_seconds += ThreadPause::now();
    };
    const Index bundles = std::ssize(bundle_ends_) - 1;
    const double start = threaded ? ThreadPause::now() : 0;
    parallel_for(context_, bundles, threaded ? 1 : bundles, play_bundle);
    if (threaded) pause_.record(start, ThreadPause::now(), own_seconds);
    for (std::size_t i = split_.size(); i-- > 0;) back_up(top_.visits[split_[i]], round, top_);
  }

  void split_top(const Round& round, Cuts cuts) {
    split_.clear();
    subtrees_.clear();
    bundle_ends_.assign(1, 0);
    std::uint32_t filled = 0;
    for (std::uint32_t i = 0; i < top_.visit_count; ++i) {
      top_.make_room_to_branch();
      Visit<G>& visit = top_.visits[i];
      const Node& node = top_.nodes[visit.node];
      if (visit.quota > cuts.subtree && node.children > 0 && !node.proven) {
        branch(visit, node, round, top_);
        split_.push_back(i);
        continue;
      }
      subtrees_.push_back(i);
      filled += visit.quota;
      if (filled < cuts.bundle) continue;
      bundle_ends_.push_back(subtrees_.size());
      filled = 0;
    }
    if (filled > 0) bundle_ends_.push_back(subtrees_.size());
  }

  void play_subtrees(std::size_t begin, std::size_t end, const Round& round, bool skip,
                     CpuSpace<G>& space) {
    Index simulations = 0;
    for (std::size_t i = begin; i < end; ++i) simulations += top_.visits[subtrees_[i]].quota;
    space.reset(simulations);
    for (std::size_t i = begin; i < end; ++i) {
      space.make_room_to_branch();
      space.visits[space.new_visits(1)] = top_.visits[subtrees_[i]];
    }
    if (!skip) Target::template call<descend_all>(&space, &round);
    const PlayoutBatch<G> batch = {space.leaves.data(), space.seeds.data(), space.leaf_count,
                                   space.returns};
    if (const Fault fault = kernel_(&batch); fault != Fault::none) {
      space.fault = fault;
      std::fill_n(space.returns, batch.count * G::kPlayers, 0.0);
    }
    Target::template call<back_up_all>(&space, &round);
    for (std::size_t i = begin; i < end; ++i) top_.visits[subtrees_[i]] = space.visits[i - begin];
  }

  // Breadth first, so that a node's children arrive from memory while others are worked on.
  [[gnu::always_inline]] static void descend_all(CpuSpace<G>* space, const Round* given) {
    const Round round = *given;
    for (std::uint32_t i = 0; i < space->visit_count; ++i) {
      space->make_room_to_branch();
      descend(space->visits[i], round, *space, true);
    }
  }

  [[gnu::always_inline]] static void back_up_all(CpuSpace<G>* space, const Round* round) {
    for (std::uint32_t i = space->visit_count; i-- > 0;) back_up(space->visits[i], *round, *space);
  }

  const Context& context_;
  TreeRules rules_;
  PlayoutKernel<G> kernel_;
  double simulation_seconds_ = 1e-7;
  ThreadPause pause_{ThreadPause::now()};
  std::vector<std::uint32_t> split_;     // The visits of top_ that were shared out there,
  std::vector<std::uint32_t> subtrees_;  // and the others, which bundle_ends_ cuts into bundles.
  std::vector<std::size_t> bundle_ends_;
  std::vector<CpuSpace<G>> workers_;
  CpuSpace<G> top_;
  alignas(64) std::atomic<std::uint32_t> arena_end_ = 0;
};

}  // namespace detail

template <class G>
std::unique_ptr<detail::RolloutSteps<G>> CpuKernels<G>::rollout_steps(const Context& context) {
  return std::make_unique<detail::CpuRollouts<G>>(context);
}

template <class G>
std::unique_ptr<detail::TreeSteps<G>> CpuKernels<G>::tree_steps(const Context& context,
                                                                const detail::TreeRules& rules,
                                                                int threads) {
  using Steps = std::unique_ptr<detail::TreeSteps<G>>;
  return detail::with_scalar_target(context.simd(), [&]<class Target>(Target) -> Steps {
    return std::make_unique<detail::CpuTree<G, Target>>(context, rules, threads);
  });
}

}  // namespace reckon::games
