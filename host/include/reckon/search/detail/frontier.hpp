#pragma once

#include <bit>

#include "reckon/search/detail/nodes.hpp"

namespace reckon::search::detail {

/// A four-way heap of nodes, 16 bytes each. A node's `mark` is its place here, or kNoNode.
class Frontier {
 public:
  bool empty() const { return keys_.size() == 0; }
  std::size_t bytes() const { return keys_.size() * sizeof(Key); }
  void clear() { keys_.clear(); }

  /// Adds a node, or lowers its priority. Ties go to the lower estimate, then to the older node.
  void put(Node node, double priority, double estimate, const Growing<Link>& links) {
    // Numbers of 0 or more are in the order of their bits.
    const Key key = Key{std::bit_cast<std::uint64_t>(priority)} << 64 |
                    (std::bit_cast<std::uint64_t>(estimate) >> 32 << 32 | node);
    std::size_t place = links[node].mark;
    if (place == kNoNode) {
      place = keys_.size();
      keys_.push_back(key);
    }
    rise(key, place, links);
  }

  Node pop(const Growing<Link>& links) {
    const auto top = static_cast<Node>(keys_[0]);
    const std::size_t count = keys_.size() - 1;
    const Key last = keys_[count];
    keys_.pop_back();
    // The hole sinks to the bottom with no branch on the keys, as the last key belongs near there.
    std::size_t hole = 0;
    for (std::size_t first = 1; first < count; first = 4 * hole + 1) {
      const auto lesser = [&](std::size_t a, std::size_t b) {
        return a + (b - a) * static_cast<std::size_t>(keys_[b] < keys_[a]);
      };
      const auto child = [&](std::size_t i) { return std::min(first + i, count - 1); };
      const std::size_t least = lesser(lesser(first, child(1)), lesser(child(2), child(3)));
      settle(keys_[least], hole, links);
      hole = least;
    }
    if (count > 0) rise(last, hole, links);
    links[top].mark = kNoNode;
    return top;
  }

 private:
  __extension__ using Key = unsigned __int128;

  void settle(Key key, std::size_t place, const Growing<Link>& links) {
    keys_[place] = key;
    links[static_cast<Node>(key)].mark = static_cast<std::uint32_t>(place);
  }

  void rise(Key key, std::size_t place, const Growing<Link>& links) {
    for (; place > 0 && key < keys_[(place - 1) / 4]; place = (place - 1) / 4) {
      settle(keys_[(place - 1) / 4], place, links);
    }
    settle(key, place, links);
  }

  Growing<Key> keys_;
};

}  // namespace reckon::search::detail
