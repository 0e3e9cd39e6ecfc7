// The tuples of a table that are still possible, as a bitset that skips its empty words.
#pragma once

#include <numeric>

#include "host/csp/store.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon::csp {

class LiveTuples {
 public:
  explicit LiveTuples(Index count)
      : bits_(divide_up(count, 64), ~Bits{0}), order_(bits_.size()), used_(bits_.size()) {
    if (count % 64 != 0) bits_.back() >>= 64 - count % 64;
    std::ranges::iota(order_, 0);
  }

  std::size_t size() const { return bits_.size(); }
  Bits operator[](std::int32_t word) const { return bits_[word]; }
  /// Those that are not 0.
  std::span<const std::int32_t> words() const { return std::span(order_).first(used_); }

  /// May visit empty words too, where that lets the loop run in vectors.
  template <class Function>
  void for_each_word(const Function& function) const {
    if (const std::size_t count = size(); 3 * used_ >= count) {
#pragma omp simd
      for (std::size_t word = 0; word < count; ++word) function(word);
    } else {
      for (const std::int32_t word : words()) function(word);
    }
  }

  template <class Mask>
  void keep(Store& store, const Mask& mask_of_word) {
    Bits used = used_;
    for (Bits i = used; i-- > 0;) {
      const std::int32_t word = order_[i];
      const Bits left = bits_[word] & mask_of_word(word);
      if (left == bits_[word]) continue;
      store.set(bits_[word], left);
      if (left == 0) std::swap(order_[i], order_[--used]);
    }
    store.set(used_, used);
  }

 private:
  std::vector<Bits> bits_;
  std::vector<std::int32_t> order_;
  Bits used_;
};

/// In order, so that whole words of them die together.
inline std::vector<const Value*> possible_tuples(const Store& store, std::span<const Var> variables,
                                                 std::span<const Value> tuples) {
  std::vector<const Value*> possible;
  possible.reserve(tuples.size() / variables.size());
  for (std::size_t first = 0; first < tuples.size(); first += variables.size()) {
    std::size_t fitting = 0;
    while (fitting < variables.size() &&
           store.contains(variables[fitting], tuples[first + fitting]))
      ++fitting;
    if (fitting == variables.size()) possible.push_back(&tuples[first]);
  }
  std::ranges::sort(possible, [count = variables.size()](const Value* a, const Value* b) {
    return std::lexicographical_compare(a, a + count, b, b + count);
  });
  return possible;
}

}  // namespace reckon::csp
