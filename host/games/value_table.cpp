#include <algorithm>
#include <bit>

#include "reckon/core/memory.hpp"
#include "reckon/games/detail/alpha_beta.hpp"

namespace reckon::games::detail {

ValueTable::ValueTable(std::size_t most_bytes)
    // While it doubles, the old half is there too.
    : most_entries_(std::bit_floor(std::max<std::size_t>(1, most_bytes / 3 * 2 / sizeof(Entry)))),
      entries_(std::min<std::size_t>(most_entries_, 256)) {}

void ValueTable::store(const Entry& entry) {
  if (2 * used_ > entries_.size() && entries_.size() < most_entries_) {
    std::vector<Entry> larger = make_vector<Entry>(2 * std::ssize(entries_));
    for (const Entry& old : entries_) {
      if (old.depth > 0) larger[old.key & (larger.size() - 1)] = old;
    }
    entries_ = std::move(larger);
  }
  Entry& place = entries_[entry.key & (entries_.size() - 1)];
  used_ += place.depth == 0;
  place = entry;
}

}  // namespace reckon::games::detail
