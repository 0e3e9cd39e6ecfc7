// Decides who runs next, by a schedule.
#pragma once

#include <bit>
#include <cstdint>
#include <numeric>
#include <random>

#include "tests/simt/control.hpp"

namespace reckon::simt {

/// Sets of lanes, warps or resident blocks are masks of 32 bits.
constexpr unsigned bit(int index) { return 1U << index; }
constexpr unsigned first_bits(int count) { return count >= 32 ? ~0U : bit(count) - 1; }

template <class Function>
void for_each_bit(unsigned mask, const Function& function) {
  for (; mask != 0; mask &= mask - 1) function(std::countr_zero(mask));
}

class Chooser {
 public:
  explicit Chooser(const Schedule& schedule) : order_(schedule.order), random_(schedule.seed) {}

  /// One member of a set that is not empty.
  int pick(unsigned candidates) {
    if (order_ == Order::forward) return std::countr_zero(candidates);
    if (order_ == Order::reverse) return 31 - std::countl_zero(candidates);
    const auto start = static_cast<int>(random_() >> 59);
    return (start + std::countr_zero(std::rotr(candidates, start))) % 32;
  }

  /// Calls `function(i)` once for each i in [0, count).
  template <class Function>
  void visit(std::uint64_t count, const Function& function) {
    std::uint64_t index = 0;
    std::uint64_t step = 1;
    if (order_ == Order::reverse) index = step = count - 1;
    if (order_ == Order::shuffle) {
      index = (random_() >> 16) % count;
      step = (random_() >> 16) % count;
      while (std::gcd(step, count) != 1) ++step;
    }
    for (std::uint64_t done = 0; done < count; ++done, index = (index + step) % count) {
      function(index);
    }
  }

 private:
  Order order_;
  // Knuth's MMIX generator, whose high bits are the good ones.
  std::linear_congruential_engine<std::uint64_t, 6364136223846793005U, 1442695040888963407U, 0>
      random_;
};

}  // namespace reckon::simt
