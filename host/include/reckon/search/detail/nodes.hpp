// The states that a search has met, numbered in that order. Beside itself, a state takes 16 bytes
// for its Link and at most 12 of the hash table.
#pragma once

#include <deque>
#include <functional>
#include <ranges>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "reckon/search/detail/arrays.hpp"
#include "reckon/search/problem.hpp"

namespace reckon::search::detail {

using Node = std::uint32_t;
inline constexpr Node kNoNode = UINT32_MAX;
inline constexpr Node kMostNodes = 1U << 31;

[[noreturn]] void throw_too_many_states();
[[noreturn]] void throw_bad_index(Index index, Index count);

struct Link {
  double cost = kUnreachable;
  Node parent = kNoNode;
  std::uint32_t mark = kNoNode;  ///< A place in the heap, or the number of an iteration.
};

/// Users' hashes are often the identity.
inline std::uint64_t scramble(std::uint64_t hash) {
  hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
  return (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9;
}

template <class T>
std::uint64_t hash_value(const T& value) {
  std::uint64_t hash = 0;
  [[maybe_unused]] const auto add = [&](const auto&... parts) {
    ((hash = scramble(hash + 1) + hash_value(parts)), ...);
  };
  if constexpr (requires { std::hash<T>()(value); }) {
    hash = std::hash<T>()(value);
  } else if constexpr (std::has_unique_object_representations_v<T>) {
    hash = std::hash<std::string_view>()({reinterpret_cast<const char*>(&value), sizeof(value)});
  } else if constexpr (std::ranges::range<T> && !requires { typename T::hasher; }) {
    for (const auto& part : value) add(part);
  } else {
    static_assert(
        requires { std::tuple_size<T>(); },
        "give the problem a hash(state), or an index(state) and a state_count()");
    std::apply(add, value);
  }
  return hash;
}

template <class P>
std::uint64_t hash_of(const P& problem, const StateOf<P>& state) {
  if constexpr (HasIndex<P>) {
    return scramble(static_cast<std::uint64_t>(problem.index(state)));
  } else if constexpr (requires { problem.hash(state); }) {
    return scramble(problem.hash(state));
  } else {
    return scramble(hash_value(state));
  }
}

template <class P>
class Nodes {
 public:
  using State = StateOf<P>;

  /// Takes constant time. Unless `merges`, each state that is offered is a new node. An index whose
  /// array would take more than `index_bytes` is hashed, as each state could touch a page of it.
  void reset(const P& problem, bool merges, double index_bytes) {
    merges_ = merges;
    index_count_ = 0;
    if constexpr (HasIndex<P>) {
      const auto count = static_cast<std::size_t>(problem.state_count());
      if (merges && 1.0 * count * sizeof(Node) <= index_bytes) index_count_ = count;
      first_ += size();
      if (index_count_ > by_index_.size() || first_ >= kMostNodes) {
        by_index_.renew(index_count_);
        first_ = 1;
      }
    }
    slots_.assign(index_count_ == 0 ? kFirstSlots : 0, 0);
    states_.clear();
    links.clear();
  }

  /// The state's node, and whether it is new.
  std::pair<Node, bool> offer(const P& problem, const State& state) {
    if constexpr (HasIndex<P>) {
      if (index_count_ > 0) [[likely]] {
        const auto index = static_cast<std::size_t>(problem.index(state));
        if (index >= index_count_) throw_bad_index(index, index_count_);
        Node& slot = by_index_[index];
        if (slot >= first_) return {slot - first_, false};
        const Node node = add(state);
        slot = first_ + node;
        return {node, true};
      }
    }
    if (merges_) {
      if (3 * links.size() >= 2 * slots_.size()) rehash(problem);
      const auto [slot, tag] =
          probe(hash_of(problem, state), [&](Node node) { return states_[node] == state; });
      if (*slot != 0) return {(*slot ^ tag) - 1, false};
      *slot = tag | (size() + 1);
    }
    return {add(state), true};
  }

  Node size() const { return static_cast<Node>(links.size()); }
  /// Safe to hold while more are offered.
  decltype(auto) state(Node node) const {
    if constexpr (kPlain) {
      return State(states_[node]);
    } else {
      return states_[node];
    }
  }
  /// Without what a state holds on the heap.
  std::size_t bytes() const {
    return size() * (sizeof(State) + sizeof(Link) + (index_count_ > 0 ? sizeof(Node) : 0)) +
           slots_.size() * sizeof(Node);
  }

  void trace(Node goal, std::vector<State>& path) const {
    for (Node node = goal; node != kNoNode; node = links[node].parent) path.push_back(state(node));
    std::ranges::reverse(path);
  }

  Growing<Link> links;

 private:
  static constexpr std::size_t kFirstSlots = 256;
  static constexpr bool kPlain =
      std::is_trivially_copyable_v<State> && alignof(State) <= alignof(std::max_align_t);

  Node add(const State& state) {
    if (size() + 1 == kMostNodes) throw_too_many_states();
    states_.push_back(state);
    links.push_back({});
    return size() - 1;
  }

  // A slot is a node + 1, under as many bits of the hash as that leaves. Those spare most compares.
  template <class Matches>
  std::pair<Node*, Node> probe(std::uint64_t hash, const Matches& matches) {
    const auto mask = static_cast<Node>(slots_.size() - 1);
    const Node tag = static_cast<Node>(hash) & ~mask;
    for (Node at = hash >> 32 & mask;; at = (at + 1) & mask) {
      const Node slot = slots_[at];
      if (slot == 0 || ((slot & ~mask) == tag && matches((slot & mask) - 1))) {
        return {&slots_[at], tag};
      }
    }
  }

  void rehash(const P& problem) {
    const std::size_t count = 2 * slots_.size();
    if (count > slots_.capacity()) slots_ = std::vector<Node>();  // So as not to hold both.
    slots_.assign(count, 0);
    for (Node node = 0; node < size(); ++node) {
      const auto [slot, tag] = probe(hash_of(problem, states_[node]), [](Node) { return false; });
      *slot = tag | (node + 1);
    }
  }

  bool merges_ = true;
  std::conditional_t<kPlain, Growing<State>, std::deque<State>> states_;
  std::vector<Node> slots_;
  // Each search counts its nodes from first_, above those of all earlier ones, so nothing is
  // erased.
  Zeroed<Node> by_index_;
  std::size_t index_count_ = 0;  // 0 if the states are hashed.
  Node first_ = 1;
};

}  // namespace reckon::search::detail
