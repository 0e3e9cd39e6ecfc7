#include "host/io/names.hpp"

#include <functional>
#include <limits>
#include <utility>

namespace reckon::io {

std::int32_t NameIndex::add(std::string_view name) {
  // Sorted files repeat a name many times in a row.
  if (latest_ < 0 || (*this)[latest_] != name) latest_ = find_or_insert(name);
  return latest_;
}

std::int32_t NameIndex::find_or_insert(std::string_view name) {
  if (2 * ends_.size() >= slots_.size()) grow();
  const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>()(name));
  const std::size_t mask = slots_.size() - 1;
  std::size_t at = hash & mask;
  for (; slots_[at].number >= 0; at = (at + 1) & mask) {
    if (slots_[at].hash == hash && (*this)[slots_[at].number] == name) return slots_[at].number;
  }
  if (size() == std::numeric_limits<std::int32_t>::max()) {
    throw InvalidInput("a column has more than 2^31 - 1 different names");
  }
  slots_[at] = {hash, size()};
  chars_ += name;
  ends_.push_back(chars_.size());
  return slots_[at].number;
}

void NameIndex::grow() {
  constexpr std::size_t kFirstSlots = 16;
  const std::size_t count = std::max(kFirstSlots, 2 * slots_.size());
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(count))) {
    if (slot.number < 0) continue;
    std::size_t at = slot.hash & (count - 1);
    while (slots_[at].number >= 0) at = (at + 1) & (count - 1);
    slots_[at] = slot;
  }
}

std::string_view NameIndex::operator[](std::int32_t number) const {
  return {chars_.data() + (number == 0 ? 0 : ends_[number - 1]), chars_.data() + ends_[number]};
}

std::vector<std::string> NameIndex::names() const {
  std::vector<std::string> names;
  names.reserve(ends_.size());
  for (std::int32_t number = 0; number < size(); ++number) names.emplace_back((*this)[number]);
  return names;
}

std::int32_t NameColumn::read(RowCursor& cursor, Index piece) {
  const std::string_view name = cursor.text();
  if (name.empty()) cursor.fail("the cell is empty");
  return pieces_[piece].add(name);
}

std::vector<std::int32_t> NameColumn::merge_piece(NameIndex& all, std::size_t piece) {
  throw_if_cancelled(text_.context());
  const NameIndex names = std::exchange(pieces_[piece], {});
  std::vector<std::int32_t> numbers(names.size());
  for (std::int32_t i = 0; i < names.size(); ++i) numbers[i] = all.add(names[i]);
  return numbers;
}

}  // namespace reckon::io
