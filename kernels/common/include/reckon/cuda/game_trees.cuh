// Monte Carlo trees that live on the device. Include reckon/cuda/games.cuh, not this.
#pragma once

#include "reckon/cuda/launch.cuh"
#include "reckon/games/detail/steps.hpp"

namespace reckon::games::detail {

inline constexpr int kTreeThreads = 128;
inline constexpr int kMostLevels = 512;

/// The threads that work on one tree: a block, where there are many trees.
struct BlockTeam {
  __device__ static Index index() { return blockIdx.x; }
  __device__ static Index count() { return gridDim.x; }
  __device__ static std::uint32_t rank() { return threadIdx.x; }
  __device__ static std::uint32_t size() { return blockDim.x; }
  __device__ static void sync() { __syncthreads(); }
};

/// Or the whole grid, for one position.
struct GridTeam {
  __device__ static Index index() { return 0; }
  __device__ static Index count() { return 1; }
  __device__ static std::uint32_t rank() { return blockIdx.x * blockDim.x + threadIdx.x; }
  __device__ static std::uint32_t size() { return gridDim.x * blockDim.x; }
  __device__ static void sync() { cuda::hardware::sync_grid(); }
};

struct RoundCounters {
  std::uint32_t leaves;
  std::uint32_t widths[kMostLevels];  ///< The visits at each depth.
};

/// The working memory of every team.
template <class G>
struct RoundMemory {
  Visit<G>* visits;
  G* leaves;
  std::uint64_t* seeds;
  double* returns;
  RoundCounters* counters;
  Index most_visits;
  Index most_leaves;
};

/// One team's. Atomics hand out places in any order, on which no result depends.
template <class G>
struct DeviceSpace {
  Node* nodes;
  Visit<G>* visits;
  G* leaves;
  std::uint64_t* seeds;
  double* returns;
  RoundCounters* counters;
  Tree<G>* tree;
  int depth = 0;  ///< Of the level that is being worked on, which is [begin, end) of the visits.
  std::uint32_t begin = 0;
  std::uint32_t end = 1;
  Fault fault = Fault::none;

  __device__ std::uint32_t new_nodes(int count) { return atomicAdd(&tree->nodes, count); }
  __device__ std::uint32_t new_visits(int count) {
    return end + atomicAdd(&counters->widths[depth + 1], count);
  }
  __device__ std::uint32_t new_leaves(std::uint32_t count) {
    return atomicAdd(&counters->leaves, count);
  }
  __device__ void prefetch(const Node& /*node*/) const {}  // Other warps hide the latency.
};

template <class G, class Team>
__device__ void descend_levels(DeviceSpace<G>& space, const Round& round, Index most_visits) {
  while (space.begin < space.end) {
    const bool may_branch = space.end + round.size <= most_visits && space.depth + 2 < kMostLevels;
    for (std::uint32_t i = space.begin + Team::rank(); i < space.end; i += Team::size()) {
      descend(space.visits[i], round, space, may_branch);
    }
    Team::sync();
    space.begin = space.end;
    space.end += space.counters->widths[++space.depth];
  }
}

template <class G, class Team, bool Heavy>
__device__ void play_leaves(DeviceSpace<G>& space) {
  const std::uint32_t count = space.counters->leaves;
  std::uint32_t i = Team::rank();
  if (i >= count) return;
  Playout<G, Heavy> playout = {space.leaves[i], {space.seeds[i]}};
  while (true) {
    if (playout.step(space.fault)) continue;
    playout.finish(space.returns + Index{i} * G::kPlayers, space.fault);
    i += Team::size();
    if (i >= count) return;
    playout = {space.leaves[i], {space.seeds[i]}};
  }
}

template <class G, class Team>
__device__ void back_up_levels(DeviceSpace<G>& space, const Round& round) {
  while (space.depth > 0) {
    space.end = space.begin;
    space.begin -= space.counters->widths[--space.depth];
    for (std::uint32_t i = space.begin + Team::rank(); i < space.end; i += Team::size()) {
      back_up(space.visits[i], round, space);
    }
    if (space.fault != Fault::none) space.tree->fault = space.fault;
    Team::sync();
  }
}

// Plays rounds on each tree until the step's budget is spent; the host sees only the roots.
// Mapping: a team to a tree. A round goes down a level at a time with a thread to each node, plays
// out with a thread to each leaf, and comes back up. The statistics need no atomics.
// Bound by: memory latency, for about three visits (a position, and 16 bytes a child) to each
// simulation; and by the barriers while the rounds are still small.
// Barriers: two for each level of a round, and three more.
template <class G, class Team, bool Heavy>
__global__ void __launch_bounds__(kTreeThreads, 3)
    grow_trees(ForestView<G> forest, RoundMemory<G> memory, TreeRules rules, StepBudget budget) {
  const Index team = Team::index();
  for (Index t = team; t < forest.tree_count; t += Team::count()) {
    DeviceSpace<G> space = {forest.nodes + t * forest.arena_size,
                            memory.visits + team * memory.most_visits,
                            memory.leaves + team * memory.most_leaves,
                            memory.seeds + team * memory.most_leaves,
                            memory.returns + team * memory.most_leaves * G::kPlayers,
                            memory.counters + team,
                            forest.trees + t};
    while (true) {
      const Round round = plan_round(*space.tree, space.nodes[0], rules, budget);
      if (round.size == 0) break;
      for (std::uint32_t depth = Team::rank(); depth < kMostLevels; depth += Team::size()) {
        space.counters->widths[depth] = depth == 0 ? 1 : 0;
      }
      if (Team::rank() == 0) {
        space.counters->leaves = 0;
        start_round(space.visits[0], *space.tree, round);
      }
      Team::sync();
      descend_levels<G, Team>(space, round, memory.most_visits);
      play_leaves<G, Team, Heavy>(space);
      Team::sync();
      back_up_levels<G, Team>(space, round);
      if (Team::rank() == 0) finish_round(*space.tree, space.nodes[0], space.visits[0]);
      Team::sync();
    }
  }
}

/// One level of the copy of a kept tree, a thread to each node.
struct AdoptChildren {
  const Node* from;
  Node* to;
  std::uint32_t first;
  std::uint32_t* count;

  __device__ void operator()(Index i) const {
    Node& node = to[first + i];
    const std::uint32_t children = node.children;
    if (children > 0) adopt_children(node, from, to, atomicAdd(count, children));
  }
};

template <class G>
class CudaTrees final : public TreeSteps<G> {
 public:
  CudaTrees(const Context& context, const TreeRules& rules, Index trees)
      : context_(context),
        rules_(rules),
        one_team_(trees == 1 && rules.largest_round > 4 * kTreeThreads),
        kernel_(with_weight<G>(rules.heavy,
                               [&](auto heavy) -> Kernel {
                                 constexpr bool kHeavy = decltype(heavy)::value;
                                 if (one_team_) return grow_trees<G, GridTeam, kHeavy>;
                                 return grow_trees<G, BlockTeam, kHeavy>;
                               })),
        blocks_(std::min(cuda::resident_blocks(context, kernel_, kTreeThreads),
                         one_team_ ? divide_up(rules.largest_round, kTreeThreads) : trees)),
        teams_(one_team_ ? 1 : blocks_),
        most_visits_(kDeviceVisitsPerSimulation * rules.largest_round + kMostLevels),
        visits_(context, Memory::device, teams_ * most_visits_),
        leaves_(context, Memory::device, teams_ * rules.largest_round),
        seeds_(context, Memory::device, leaves_.size()),
        returns_(context, Memory::device, leaves_.size() * G::kPlayers),
        counters_(context, Memory::device, teams_) {}

  void plant(const ForestView<G>& forest, const Node* old_nodes) override {
    if (old_nodes == nullptr) return;
    std::uint32_t* count = &forest.trees->nodes;
    for (std::uint32_t begin = 1, end = 0;; begin = end) {
      copy(context_, device_view(count, 1), VectorView<std::uint32_t>(&end, 1));
      if (end == begin) return;
      cuda::for_each(context_, end - begin, AdoptChildren{old_nodes, forest.nodes, begin, count});
    }
  }

  void grow(const Run& /*run*/, const ForestView<G>& forest, StepBudget budget) override {
    const RoundMemory<G> memory = {visits_.data(),      leaves_.data(),   seeds_.data(),
                                   returns_.data(),     counters_.data(), most_visits_,
                                   rules_.largest_round};
    cuda::launch(context_, kernel_,
                 {.blocks = blocks_, .threads = kTreeThreads, .cooperative = one_team_}, forest,
                 memory, rules_, budget);
    // Else the wait would count as the transfer that follows it.
    cuda::check(cudaStreamSynchronize(context_.options().stream), "to grow a tree");
  }

 private:
  using Kernel = void (*)(ForestView<G>, RoundMemory<G>, TreeRules, StepBudget);

  const Context& context_;
  TreeRules rules_;
  bool one_team_;
  Kernel kernel_;
  Index blocks_;
  Index teams_;
  Index most_visits_;
  Buffer<Visit<G>> visits_;
  Buffer<G> leaves_;
  Buffer<std::uint64_t> seeds_;
  Buffer<double> returns_;
  Buffer<RoundCounters> counters_;
};

}  // namespace reckon::games::detail
