// How a node of the Monte Carlo tree shares a round's simulations among its children.
#pragma once

#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>

#include "reckon/games/detail/rules.hpp"

namespace reckon::games::detail {

/// The root is node 0. A node's children lie side by side.
struct alignas(16) Node {
  float value = 0;  ///< The mean return of the player who chose `move`, or its proven value.
  std::uint32_t visits = 0;
  std::uint32_t first_child = 0;
  std::uint16_t move = 0;
  std::uint16_t children : 15 = 0;
  std::uint16_t proven : 1 = 0;
};

/// The children that got simulations, and how many each child got.
template <class G>
struct Shares {
  std::uint32_t of[G::kMaxMoves];
  std::uint16_t chosen[G::kMaxMoves + 1];
  int count = 0;

  RECKON_INLINE void give(int child, std::uint32_t simulations) {
    chosen[count] = static_cast<std::uint16_t>(child);
    count += of[child] == 0 && simulations > 0;
    of[child] += simulations;
  }
};

template <class To, class From>
RECKON_INLINE To same_bits(const From& from) {
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

/// Within 0.002 of ln x, and exact at 1.
RECKON_INLINE float rough_log(float x) {
  const auto bits = same_bits<std::int32_t>(x);
  const float part = static_cast<float>(bits & 0x7fffff) * 0x1p-23F;
  const float bend = part * (1 - part) * (0.4229F - 0.1592F * part);
  return std::numbers::ln2_v<float> * (static_cast<float>((bits >> 23) - 127) + part + bend);
}

/// Ranks children by UCT's q/n + c sqrt(ln N / n), one at a time or across lanes. A rank is an
/// integer with the child's index in its lowest bits, so the best child is a plain maximum.
template <class G>
struct Ranking {
  static constexpr std::int32_t kIndexMask = std::bit_ceil<unsigned>(G::kMaxMoves + 3) - 1;

  float bonus;  ///< c sqrt(ln N).
  float loss;

  /// `total` is n: the visits, and the `pending` simulations of this round. Those also count as
  /// losses, by the square of their part of n: enough to keep a crowd away from one lucky playout,
  /// and next to nothing for a move that is well known.
  template <class Float, class Int>
  RECKON_INLINE Int rank(Float value, Float total, Float pending, Int proven, Int index) const {
    // 1 / sqrt(n) to three digits, by a guess from its bits and a step of Newton's method.
    auto root = same_bits<Float>(0x5f1ffff9 - (same_bits<Int>(total) >> 1));
    root = 0.703952253F * root * (2.38924456F - total * root * root);
    const Float crowd = pending * root * root;
    Float urgency = value + bonus * root - loss * crowd * crowd;
    urgency = total > pending ? urgency : pending > 0 ? -1e28F * pending : 1e38F;
    urgency = proven == 0 ? urgency : value > static_cast<float>(kLeastOf<G>) ? value : -1e38F;
    const auto bits = same_bits<Int>(urgency);
    return ((bits ^ ((bits >> 31) & 0x7fffffff)) | kIndexMask) - index;
  }

  RECKON_INLINE std::int32_t rank(const Node* children, int i, std::uint32_t pending) const {
    const Node& child = children[i];
    return rank<float, std::int32_t>(child.value, static_cast<float>(child.visits + pending),
                                     static_cast<float>(pending), child.proven, i);
  }

  /// With nothing pending. Places past the last child get the lowest rank.
  RECKON_INLINE void rank_four(const Node* children, int count, int first,
                               std::int32_t* ranks) const {
    const auto child = [&](int lane) { return first + lane < count ? first + lane : count - 1; };
#if defined(__CUDACC__) || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
    for (int lane = 0; lane < 4; ++lane) {
      ranks[first + lane] = first + lane < count ? rank(children, child(lane), 0) : INT32_MIN;
    }
#else
    using Floats = float __attribute__((vector_size(16)));
    using Ints = std::int32_t __attribute__((vector_size(16)));
    Ints rows[4];
    for (int lane = 0; lane < 4; ++lane) rows[lane] = same_bits<Ints>(children[child(lane)]);
    const Ints low01 = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5);
    const Ints low23 = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5);
    const Ints high01 = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
    const Ints high23 = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);
    const Ints visits = __builtin_shufflevector(low01, low23, 2, 3, 6, 7);
    const Ints four =
        rank(same_bits<Floats>(__builtin_shufflevector(low01, low23, 0, 1, 4, 5)),
             __builtin_convertvector(visits, Floats), Floats{},
             __builtin_shufflevector(high01, high23, 2, 3, 6, 7) >> 31, Ints{0, 1, 2, 3} + first);
    const Ints kept = Ints{0, 1, 2, 3} + first < count ? four : INT32_MIN;
    memcpy(ranks + first, &kept, sizeof(kept));
#endif
  }
};

/// `count` is a multiple of 4.
RECKON_INLINE std::int32_t highest_of(const std::int32_t* ranks, int count) {
  const auto higher = [](std::int32_t a, std::int32_t b) { return a > b ? a : b; };
  std::int32_t highest = INT32_MIN;
  for (int i = 0; i < count; i += 4) {
    highest =
        higher(highest, higher(higher(ranks[i], ranks[i + 1]), higher(ranks[i + 2], ranks[i + 3])));
  }
  return highest;
}

/// Hands `quota` to the best children, a piece at a time. Large quotas go in large pieces, which is
/// why the top of the tree costs almost nothing.
template <class G>
RECKON_INLINE void share_by_rank(const Node& node, const Node* children, std::uint32_t quota,
                                 float exploration, float loss, Shares<G>& shares) {
  constexpr std::uint32_t kPieces = 2;
  constexpr std::uint32_t kPiecesOfVisits = 4;
  constexpr int kPadded = (G::kMaxMoves + 3) / 4 * 4;
  const auto visits = static_cast<float>(node.visits > 0 ? node.visits : 1);
  const Ranking<G> ranking = {exploration * std::sqrt(rough_log(visits)), loss};
  const int count = node.children;
  const int padded = kPadded <= 8 ? kPadded : (count + 3) / 4 * 4;  // Fixed loops are predicted.
  std::int32_t ranks[kPadded];
  for (int first = 0; first < padded; first += 4) ranking.rank_four(children, count, first, ranks);
  for (int i = 0; i < (kPadded <= 8 ? G::kMaxMoves : count); ++i) shares.of[i] = 0;

  const std::uint32_t piece = 1 + quota / kPieces;
  std::int32_t highest = highest_of(ranks, padded);
  for (std::uint32_t left = quota;;) {
    const int best = ~highest & Ranking<G>::kIndexMask;
    std::uint32_t given = 1 + (children[best].visits + shares.of[best]) / kPiecesOfVisits;
    given = given > piece || children[best].proven ? piece : given;
    given = given > left ? left : given;
    shares.give(best, given);
    left -= given;
    if (left == 0) return;
    // The runner-up does not wait for the new rank, so the processor finds both at once.
    ranks[best] = INT32_MIN;
    const std::int32_t runner_up = highest_of(ranks, padded);
    ranks[best] = ranking.rank(children, best, shares.of[best]);
    highest = ranks[best] > runner_up ? ranks[best] : runner_up;
  }
}

}  // namespace reckon::games::detail
