// Sorts a stack, smallest on top, by turning over its top few pancakes.
#pragma once

#include <array>
#include <span>

#include "reckon/search/find_path.hpp"

namespace reckon::search {

enum class FlipCost {
  size,  ///< Flipping the top k costs k.
  unit,
};

class Pancakes {
 public:
  static constexpr int kMostPancakes = 63;
  using State = std::array<std::uint8_t, kMostPancakes + 1>;  ///< From the top, and then the plate.
  using Action = int;                                         ///< How many to flip.

  /// `order` has each of 1 to n once, from the top. Throws InvalidInput otherwise.
  explicit Pancakes(std::span<const int> order, FlipCost cost = FlipCost::size);

  int size() const { return size_; }
  State start() const { return start_; }
  bool is_goal(const State& stack) const { return largest_out_of_place(stack) == 0; }
  bool is_solvable() const { return true; }
  template <class Visit>
  void actions(const State& /*stack*/, const Visit& visit) const {
    for (int count = 2; count <= size_; ++count) visit(count);
  }
  int make(State& stack, int count) const {
    std::reverse(stack.begin(), stack.begin() + count);
    return cost_ == FlipCost::size ? count : 1;
  }
  void undo(State& stack, int count) const { make(stack, count); }
  bool undoes(int last, int count) const { return last == count; }

  /// 0 when the stack is sorted. Admissible only for FlipCost::size.
  int largest_out_of_place(const State& stack) const {
    int count = size_;
    while (count > 0 && stack[count - 1] == count) --count;
    return count;
  }
  /// A flip parts only one pair of neighbors, so each pair that differs by more than 1 needs one.
  /// By size, one flip costs as much as the largest that is out of place, and each other 2 or more.
  int heuristic(const State& stack) const {
    int gaps = 0;
    for (int i = 0; i < size_; ++i) gaps += std::abs(stack[i] - stack[i + 1]) > 1 ? 1 : 0;
    if (cost_ == FlipCost::unit) return gaps;
    return largest_out_of_place(stack) + 2 * std::max(gaps - 1, 0);
  }
  Method preferred_method() const {
    return cost_ == FlipCost::unit ? Method::idastar : Method::astar;
  }

 private:
  int size_;
  FlipCost cost_;
  State start_ = {};
};

RECKON_SEARCHES_OF(extern, Pancakes);

}  // namespace reckon::search
