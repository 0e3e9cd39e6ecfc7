// Small games, random trees and plain brute force for the games' tests.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "reckon/games.hpp"
#include "tests/support/backends.hpp"

namespace reckon::test {

using games::Move;

template <class G>
G at(std::string_view moves) {
  return games::parse_position(G(), moves);
}

template <class G>
std::vector<Move> moves_of(const G& position) {
  std::vector<Move> moves(G::kMaxMoves);
  moves.resize(position.legal_moves(moves.data()));
  return moves;
}

template <class G>
G after(G position, Move move) {
  position.apply(move);
  return position;
}

/// `plies` random moves in, or the last position before the end of a shorter game.
template <class G>
G random_position(std::uint64_t seed, int plies) {
  RandomStream random(seed, 0);
  G position;
  for (int ply = 0; ply < plies; ++ply) {
    const G next = after(position, games::random_move(position, random));
    if (next.is_over()) break;
    position = next;
  }
  return position;
}

/// Player 0's score with perfect play, by looking at everything.
template <class G>
int brute_score(const G& position) {
  if (position.is_over()) return position.score(0);
  std::vector<int> scores;
  for (const Move move : moves_of(position)) scores.push_back(brute_score(after(position, move)));
  return position.to_move() == 0 ? *std::ranges::max_element(scores)
                                 : *std::ranges::min_element(scores);
}

/// A tree's text, and what it is worth to `max`. Players move in any order.
struct RandomTree {
  std::string text;
  double value = 0;
  std::vector<double> children = {};
};

inline RandomTree random_tree(RandomStream& random, int depth, bool with_chance,
                              const std::string& kind = "max") {
  if (depth == 0) {
    const Index leaf = random.below(9) - 4;
    return {std::to_string(leaf), static_cast<double>(leaf)};
  }
  constexpr std::array kKinds = {"max", "min", "chance"};
  RandomTree tree = {kind + "("};
  const Index count = 1 + random.below(3);
  double mean = 0;
  for (Index i = 0; i < count; ++i) {
    const char* next = kKinds.at(random.below(with_chance ? 3 : 2));
    const RandomTree child =
        random_tree(random, random.below(6) == 0 ? 0 : depth - 1, with_chance, next);
    const Index weights = count * (count + 1) / 2;
    if (kind == "chance") tree.text += std::to_string(i + 1) + "/" + std::to_string(weights) + ":";
    tree.text += child.text + (i + 1 < count ? "," : ")");
    tree.children.push_back(child.value);
    mean += child.value * static_cast<double>(i + 1) / static_cast<double>(weights);
  }
  const auto [least, most] = std::ranges::minmax_element(tree.children);
  tree.value = kind == "max" ? *most : kind == "min" ? *least : mean;
  return tree;
}

/// A race to a few moves that breaks one rule of the contract after its second.
struct Broken {
  enum class Flaw { no_moves, endless, bad_return, bad_player, bad_move, bad_probabilities };

  static constexpr int kPlayers = 2;
  static constexpr int kMaxMoves = 2;
  static constexpr double kLeastReturn = -1;
  static constexpr double kMostReturn = 1;

  Flaw flaw = Flaw::no_moves;
  int plies = 0;

  RECKON_HD bool shows(Flaw which) const { return flaw == which && plies >= 2; }
  RECKON_HD int to_move() const {
    if (shows(Flaw::bad_probabilities)) return games::kChance;
    return shows(Flaw::bad_player) ? 2 : plies % 2;
  }
  RECKON_HD int legal_moves(Move* moves) const {
    moves[0] = 0;
    moves[1] = shows(Flaw::bad_move) ? 70'000 : 1;
    return shows(Flaw::no_moves) ? 0 : 2;
  }
  RECKON_HD double probability(Move /*move*/) const { return 0.4; }
  RECKON_HD void apply(Move /*move*/) { ++plies; }
  RECKON_HD bool is_over() const { return plies == 4 && flaw != Flaw::endless; }
  RECKON_HD double returns(int /*player*/) const { return shows(Flaw::bad_return) ? 2 : 0; }
};

}  // namespace reckon::test
