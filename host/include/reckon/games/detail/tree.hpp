// The Monte Carlo tree, and the steps of one round on it, as both backends run them.
//
// A round sends a quota of simulations down from the root. Each node that it reaches is visited
// once: it shares its quota among its children, and later adds up what they found. So a node has
// one writer, the order of the visits does not matter, and no virtual loss is ever stored.
#pragma once

#include <cmath>

#include "reckon/games/detail/playout.hpp"
#include "reckon/games/detail/selection.hpp"

namespace reckon::games::detail {

/// The sums of some simulations' returns. Without bounds, their squares tell the scale.
template <class G>
struct Tally {
  static constexpr int kSums = HasReturnBounds<G> ? G::kPlayers : 2 * G::kPlayers;

  double sums[kSums];

  RECKON_INLINE void add(const double* returns, double times) {
    for (int player = 0; player < G::kPlayers; ++player) {
      sums[player] += times * returns[player];
      if constexpr (!HasReturnBounds<G>) {
        sums[G::kPlayers + player] += times * returns[player] * returns[player];
      }
    }
  }
  RECKON_INLINE void add(const Tally& other) {
    for (int i = 0; i < kSums; ++i) sums[i] += other.sums[i];
  }
};

/// One search of one position.
template <class G>
struct Tree {
  G position;
  std::uint64_t key = 0;
  std::uint32_t nodes = 0;
  std::uint32_t simulations = 0;
  Tally<G> tally = {};
  Fault fault = Fault::none;
  bool finished = false;  ///< More simulations would change nothing, or cannot be counted.
};

struct TreeRules {
  double exploration = 0;
  double round_fraction = 0;
  std::uint32_t largest_round = 0;
  std::uint32_t most_nodes = 0;
  std::uint32_t expand_after = 0;
  bool prove = false;
  bool heavy = false;
};

/// A step plays whole rounds until a tree has `goal` simulations, and cuts one short at `limit`.
struct StepBudget {
  std::uint32_t goal = 0;
  std::uint32_t limit = 0;
};

/// The simulations of a round are numbered by slots, and a visit holds a run of them.
struct Round {
  std::uint64_t key = 0;
  std::uint32_t size = 0;
  std::uint32_t first_slot = 0;
  std::uint32_t growing_end = 0;  ///< Slots below this have room to expand a node.
  std::uint32_t expand_after = 0;
  float exploration = 0;  ///< In the units of the returns, as is the next.
  float virtual_loss = 0;
  bool prove = false;
};

enum class Outcome : std::uint8_t { skipped, shared, played_out, settled };

template <class G>
struct Visit {
  G position;
  std::uint32_t node;
  std::uint32_t slot;
  std::uint32_t quota;  ///< After the backup, the simulations that were played.
  std::uint32_t first;  ///< Of the visits that it was shared among, or of its playouts.
  std::uint16_t branches;
  std::uint16_t depth;
  std::uint8_t chooser;
  Outcome outcome;
  bool proven;
  Tally<G> tally;
};

/// Half the range of the returns, or else the largest standard deviation of a player's so far.
template <class G>
RECKON_INLINE double return_scale(const Tree<G>& tree) {
  if constexpr (HasReturnBounds<G>) {
    return (kMostOf<G> - kLeastOf<G>) / 2;
  } else {
    double variance = 0;
    for (int player = 0; player < G::kPlayers && tree.simulations > 0; ++player) {
      const double mean = tree.tally.sums[player] / tree.simulations;
      const double own = tree.tally.sums[G::kPlayers + player] / tree.simulations - mean * mean;
      if (own > variance) variance = own;
    }
    return variance > 0 ? std::sqrt(variance) : 1;
  }
}

/// Its size is 0 when the step is done.
template <class G>
RECKON_INLINE Round plan_round(const Tree<G>& tree, const Node& root, const TreeRules& rules,
                               StepBudget budget) {
  if (tree.finished || tree.simulations >= budget.goal) return {};
  auto size = 1 + static_cast<std::uint32_t>(rules.round_fraction * root.visits);
  if (root.visits == 0) size = root.children;
  if (size > rules.largest_round) size = rules.largest_round;
  if (size > budget.limit - tree.simulations) size = budget.limit - tree.simulations;
  // A kept tree can be over its limit, as its new root gets all moves and not just the candidates.
  const std::uint32_t room =
      tree.nodes < rules.most_nodes ? (rules.most_nodes - tree.nodes) / G::kMaxMoves : 0;
  const double scale = return_scale(tree);
  return {tree.key,
          size,
          tree.simulations,
          tree.simulations + (room < size ? room : size),
          rules.expand_after,
          static_cast<float>(rules.exploration * scale),
          static_cast<float>(2 * scale),
          rules.prove};
}

template <class G>
RECKON_INLINE void start_visit(Visit<G>& visit, const G& position, std::uint32_t node,
                               std::uint32_t slot, std::uint32_t quota, int depth, int chooser) {
  visit.position = position;
  visit.node = node;
  visit.slot = slot;
  visit.quota = quota;
  visit.depth = static_cast<std::uint16_t>(depth);
  visit.chooser = static_cast<std::uint8_t>(chooser);
  visit.outcome = Outcome::skipped;
}

template <class G>
RECKON_INLINE void start_round(Visit<G>& visit, const Tree<G>& tree, const Round& round) {
  start_visit(visit, tree.position, 0, round.first_slot, round.size, 0,
              detail::viewer(tree.position));
}

template <class G>
RECKON_INLINE void finish_round(Tree<G>& tree, const Node& root, const Visit<G>& visit) {
  constexpr std::uint32_t kMostVisits = 0x7f000000;
  tree.simulations += visit.quota;
  tree.tally.add(visit.tally);
  tree.finished = root.proven || root.visits > kMostVisits || tree.fault != Fault::none;
}

template <class G>
RECKON_INLINE Fault expansion_fault(const G& position, const MoveList<G>& list) {
  if (list.fault() != Fault::none) return list.fault();
  if (!is_valid_mover<G>(position.to_move())) return Fault::bad_player;
  Move all = 0;
  for (const Move move : list) all |= move;
  if ((all & ~kLargestMove) != 0) return Fault::bad_move;
  return position.to_move() == kChance ? probabilities_fault(position, list) : Fault::none;
}

template <class G>
RECKON_INLINE void attach_children(Node& node, Node* nodes, std::uint32_t first,
                                   const MoveList<G>& list) {
  for (int i = 0; i < list.count; ++i) {
    nodes[first + i] = {.move = static_cast<std::uint16_t>(list.moves[i])};
  }
  node.first_child = first;
  node.children = list.count;
}

/// The end of the line that proves `node`.
template <class G>
RECKON_INLINE G end_of_proof(G position, const Node* nodes, Node node) {
  while (node.children > 0) {
    const Node* children = nodes + node.first_child;
    int best = -1;
    for (int i = 0; i < node.children; ++i) {
      if (children[i].proven && (best < 0 || children[i].value > children[best].value)) best = i;
    }
    node = children[best];
    position.apply(node.move);
  }
  return position;
}

/// Systematic sampling: each outcome gets its expected share, rounded up or down without bias.
template <class G>
RECKON_INLINE void share_by_chance(const Visit<G>& visit, const Node& node, const Node* children,
                                   const Round& round, Shares<G>& shares) {
  Dice dice = {playout_seed(mix_bits(round.key + visit.depth), visit.slot)};
  double reach = dice.uniform();
  std::uint32_t given = 0;
  for (int i = 0; i < node.children; ++i) {
    reach += visit.quota * detail::probability(visit.position, children[i].move, node.children);
    const bool last = i + 1 == node.children || reach >= visit.quota;
    shares.of[i] = 0;
    shares.give(i, (last ? visit.quota : static_cast<std::uint32_t>(reach)) - given);
    given += shares.of[i];
  }
}

// A `Space` is a backend's working memory: the arrays nodes, visits, leaves, seeds and returns, a
// fault, and new_nodes(count), new_visits(count) and new_leaves(count), which give an index.

template <class G, class Space>
RECKON_INLINE void branch(Visit<G>& visit, const Node& node, const Round& round, Space& space) {
  const Node* children = space.nodes + node.first_child;
  const int mover = visit.position.to_move();
  Shares<G> shares;
  if (mover == kChance) {
    share_by_chance(visit, node, children, round, shares);
  } else {
    share_by_rank(node, children, visit.quota, round.exploration, round.virtual_loss, shares);
  }

  visit.outcome = Outcome::shared;
  visit.first = space.new_visits(shares.count);
  visit.branches = static_cast<std::uint16_t>(shares.count);
  std::uint32_t slot = visit.slot;
  for (int b = 0; b < shares.count; ++b) {
    const int i = shares.chosen[b];
    space.prefetch(children[i]);
    start_visit(space.visits[visit.first + b], detail::after(visit.position, children[i].move),
                node.first_child + i, slot, shares.of[i], visit.depth + 1,
                mover == kChance ? 0 : mover);
    slot += shares.of[i];
  }
}

/// The way down. Without `may_branch`, the visit ends in playouts even if the node has children.
template <class G, class Space>
RECKON_INLINE void descend(Visit<G>& visit, const Round& round, Space& space, bool may_branch) {
  Node& node = space.nodes[visit.node];
  if (node.proven || (node.children == 0 && visit.position.is_over())) {
    visit.outcome = Outcome::settled;
    return;
  }
  if (node.children == 0 && node.visits >= round.expand_after && visit.slot < round.growing_end) {
    const MoveList<G> list(visit.position, round.prove && visit.position.to_move() != kChance);
    if (const Fault fault = expansion_fault(visit.position, list); fault != Fault::none) {
      space.fault = fault;
      return;
    }
    attach_children(node, space.nodes, space.new_nodes(list.count), list);
  }
  if (node.children > 0 && may_branch) return branch(visit, node, round, space);

  visit.outcome = Outcome::played_out;
  visit.first = space.new_leaves(visit.quota);
  for (std::uint32_t i = 0; i < visit.quota; ++i) {
    space.leaves[visit.first + i] = visit.position;
    space.seeds[visit.first + i] = playout_seed(round.key, visit.slot + i);
  }
}

/// A player's node is proven by a child with the best return there is, or by all its children.
template <class G>
RECKON_INLINE bool children_prove(const Node& node, const Node* nodes) {
  bool all = true;
  for (int i = 0; i < node.children; ++i) {
    const Node& child = nodes[node.first_child + i];
    if (child.proven && child.value >= static_cast<float>(kMostOf<G>)) return true;
    all = all && child.proven;
  }
  return all;
}

/// The way up, after the playouts and after the visits that this one was shared among.
template <class G, class Space>
RECKON_INLINE void back_up(Visit<G>& visit, const Round& round, Space& space) {
  Node& node = space.nodes[visit.node];
  Tally<G> tally = {};
  bool proven = false;
  if (visit.outcome == Outcome::played_out) {
    for (std::uint32_t i = 0; i < visit.quota; ++i) {
      tally.add(space.returns + Index{visit.first + i} * G::kPlayers, 1);
    }
  } else if (visit.outcome == Outcome::shared) {
    std::uint32_t played = 0;
    for (int b = 0; b < visit.branches; ++b) {
      const Visit<G>& below = space.visits[visit.first + b];
      tally.add(below.tally);
      played += below.quota;
      proven |= below.proven;
    }
    visit.quota = played;
    proven = proven && visit.position.to_move() != kChance && children_prove<G>(node, space.nodes);
  } else if (visit.outcome == Outcome::skipped) {
    visit.quota = 0;
  }

  if (proven || visit.outcome == Outcome::settled) {
    double returns[G::kPlayers];
    write_returns(end_of_proof(visit.position, space.nodes, node), returns, space.fault);
    if (!proven) tally.add(returns, visit.quota);
    node.value = static_cast<float>(returns[visit.chooser]);
    node.proven = proven = round.prove;
  } else if (visit.quota > 0) {
    const double mean = node.value;
    const double surplus = tally.sums[visit.chooser] - mean * visit.quota;
    node.value = static_cast<float>(mean + surplus / (node.visits + visit.quota));
  }
  node.visits += visit.quota;
  visit.tally = tally;
  visit.proven = proven;
}

/// A step of Cheney's copy: brings the children of a copied node from the old arena to `first`.
RECKON_INLINE void adopt_children(Node& node, const Node* from, Node* to, std::uint32_t first) {
  for (int i = 0; i < node.children; ++i) to[first + i] = from[node.first_child + i];
  node.first_child = first;
}

}  // namespace reckon::games::detail
