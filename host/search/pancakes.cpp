#include "reckon/search/pancakes.hpp"

#include "host/search/arrangement.hpp"

namespace reckon::search {

Pancakes::Pancakes(std::span<const int> order, FlipCost cost)
    : size_(static_cast<int>(order.size())), cost_(cost) {
  if (order.empty() || order.size() > kMostPancakes) {
    throw InvalidInput(
        message("there must be 1 to ", kMostPancakes, " pancakes, not ", order.size()));
  }
  require_arrangement(order, 1, "pancake");
  std::ranges::copy(order, start_.begin());
  start_[size_] = static_cast<std::uint8_t>(size_ + 1);
}

RECKON_SEARCHES_OF(, Pancakes);

}  // namespace reckon::search
