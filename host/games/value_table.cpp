#include <algorithm>
#include <bit>

#include "reckon/core/memory.hpp"
#include "reckon/games/detail/alpha_beta.hpp"

namespace reckon::games::detail {

// For each entry. While the table doubles, the old half is there too.
constexpr std::size_t kBytesToGrow = sizeof(ValueTable::Entry) * 3 / 2;

ValueTable::ValueTable(const Context& context, std::size_t most_bytes, Index tables)
    : context_(context),
      tables_(tables),
      most_entries_(std::bit_floor(std::max(1UZ, most_bytes / kBytesToGrow))),
      entries_(std::min(most_entries_, 256UZ)) {}

// Asking for the free memory takes longer than a small search, so it waits until now.
void ValueTable::grow() {
  const Index size = 2 * std::ssize(entries_);
  if (!context_.fits(Memory::host, static_cast<double>(tables_ * size) * kBytesToGrow)) {
    most_entries_ = entries_.size();
    return;
  }
  std::vector<Entry> larger = make_vector<Entry>(size);
  for (const Entry& old : entries_) {
    if (old.depth > 0) larger[old.key & (larger.size() - 1)] = old;
  }
  entries_ = std::move(larger);
}

void ValueTable::store(const Entry& entry) {
  if (2 * used_ > entries_.size() && entries_.size() < most_entries_) grow();
  Entry& place = entries_[entry.key & (entries_.size() - 1)];
  used_ += place.depth == 0;
  place = entry;
}

}  // namespace reckon::games::detail
