#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "host/core/message.hpp"
#include "reckon/core/errors.hpp"

namespace reckon::search {

/// Throws InvalidInput unless the items are `first`, `first` + 1, ... in some order.
inline void require_arrangement(std::span<const int> items, int first, std::string_view noun) {
  const auto last = first + std::ssize(items) - 1;
  std::vector<bool> seen(items.size());
  for (const int item : items) {
    if (item < first || item > last) {
      throw InvalidInput(message("the ", noun, "s must be ", first, " to ", last, ", not ", item));
    }
    if (seen[item - first]) throw InvalidInput(message(noun, " ", item, " is there twice"));
    seen[item - first] = true;
  }
}

}  // namespace reckon::search
