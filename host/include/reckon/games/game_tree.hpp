// A game that is written out node by node, as in a textbook:
//
//   max(min(3, 12), chance(0.5: 8, 1/2: min(2, 4)), player3([1, 2, 6], [4, 3, 3]))
//
// `max` is player 0 and `min` player 1; `player1` to `player4` count from 1. A leaf is player 0's
// return, whose negative is player 1's, or a list with one for each player. Chance's outcomes are
// equally likely unless all have probabilities. A # starts a comment.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reckon/core/memory.hpp"
#include "reckon/games/built_in.hpp"

namespace reckon::games {

/// A node of a GameTree, which must outlive it. A move is a child's number, from 0.
class TreePosition {
 public:
  static constexpr int kPlayers = 4;
  static constexpr int kMaxMoves = 64;
  static constexpr bool kCuda = true;

  struct Node {
    int mover = 0;
    int first_child = 0;
    int children = 0;
    double probability = 0;
    double returns[kPlayers] = {};
  };

  RECKON_HD int to_move() const { return node().mover; }
  RECKON_HD int legal_moves(Move* moves) const {
    const int count = node().children;
    for (int i = 0; i < count; ++i) moves[i] = i;
    return count;
  }
  RECKON_HD double probability(Move move) const {
    return at(node().first_child + move).probability;
  }
  RECKON_HD void apply(Move move) { index_ = node().first_child + move; }
  RECKON_HD bool is_over() const { return node().children == 0; }
  RECKON_HD double returns(int player) const { return node().returns[player]; }

  bool ready_for_cuda() const { return on_device_ != nullptr; }

  /// The child's number, from 1.
  std::string move_name(Move move) const;
  std::string picture() const;

 private:
  friend class GameTree;

  RECKON_HD const Node& at(int index) const {
#ifdef __CUDA_ARCH__
    return on_device_[index];
#else
    return on_host_[index];
#endif
  }
  RECKON_HD const Node& node() const { return at(index_); }

  const Node* on_host_ = nullptr;
  const Node* on_device_ = nullptr;
  int index_ = 0;
};

RECKON_BUILT_IN_GAME(TreePosition);

class GameTree {
 public:
  /// Throws InvalidInput, naming the line and the cause. Nesting is limited to kMostPlies.
  explicit GameTree(std::string_view text);

  TreePosition root() const;
  /// Copies the tree to the context's device, so that later roots can be searched there.
  void upload(const Context& context);

 private:
  std::vector<TreePosition::Node> nodes_;  // Children before their parent.
  Buffer<TreePosition::Node> on_device_;
};

}  // namespace reckon::games
