#include "host/io/names.hpp"

#include <cstring>
#include <limits>
#include <utility>

#include "reckon/core/memory.hpp"

namespace reckon::io {
namespace {

template <class Word>
std::uint64_t load(const char* from) {
  Word word;
  std::memcpy(&word, from, sizeof(word));
  return word;
}

// Names are short, so they are read as whole words that may overlap, with no loop over bytes.
std::uint64_t last_word(std::string_view name) {
  const std::size_t size = name.size();
  if (size >= 8) return load<std::uint64_t>(name.data() + size - 8);
  if (size >= 4)
    return load<std::uint32_t>(name.data()) << 32 | load<std::uint32_t>(name.data() + size - 4);
  if (size == 0) return 0;
  return load<std::uint8_t>(name.data()) << 16 | load<std::uint8_t>(name.data() + size / 2) << 8 |
         load<std::uint8_t>(name.data() + size - 1);
}

std::uint32_t hash_of(std::string_view name) {
  const auto mix = [](std::uint64_t word) {
    word *= 0x9E3779B97F4A7C15;
    return word ^ word >> 32;
  };
  std::uint64_t hash = name.size();
  for (std::size_t at = 0; at + 8 < name.size(); at += 8) {
    hash = mix(hash ^ load<std::uint64_t>(name.data() + at));
  }
  return static_cast<std::uint32_t>(mix(mix(hash ^ last_word(name))));
}

bool same(std::string_view a, std::string_view b) {
  return a.size() == b.size() && last_word(a) == last_word(b) &&
         (a.size() <= 8 ||
          (a.size() <= 16 ? load<std::uint64_t>(a.data()) == load<std::uint64_t>(b.data())
                          : a == b));
}

}  // namespace

std::int32_t NameIndex::add(std::string_view name) {
  // Sorted files repeat a name many times in a row.
  if (latest_ < 0 || !same((*this)[latest_], name)) latest_ = find_or_insert(name, hash_of(name));
  return latest_;
}

// A large table is not in cache, so each name's slot is asked for well before it is needed.
template <class Function>
void NameIndex::look_ahead(const NameIndex& other, const Function& function) const {
  constexpr std::int32_t kAhead = 16;
  std::vector<std::uint32_t> hashes(other.size() + kAhead);
  for (std::int32_t i = 0; i < other.size(); ++i) hashes[i] = hash_of(other[i]);
  for (std::int32_t i = 0; i < other.size(); ++i) {
    function(i, hashes[i]);
    __builtin_prefetch(&slots_[hashes[i + kAhead] & (slots_.size() - 1)]);
  }
}

std::vector<std::int32_t> NameIndex::find_all(const NameIndex& other) const {
  std::vector<std::int32_t> numbers(other.size(), -1);
  if (slots_.empty()) return numbers;
  look_ahead(other, [&](std::int32_t i, std::uint32_t hash) {
    numbers[i] = slots_[slot_of(other[i], hash)].number;
  });
  return numbers;
}

void NameIndex::add_missing(const NameIndex& other, std::vector<std::int32_t>& numbers) {
  if (std::ranges::find(numbers, -1) == numbers.end()) return;
  look_ahead(other, [&](std::int32_t i, std::uint32_t hash) {
    if (numbers[i] < 0) numbers[i] = find_or_insert(other[i], hash);
  });
}

std::optional<std::int32_t> NameIndex::find(std::string_view name) const {
  const std::int32_t number = slots_.empty() ? -1 : slots_[slot_of(name, hash_of(name))].number;
  return number < 0 ? std::nullopt : std::optional(number);
}

std::size_t NameIndex::slot_of(std::string_view name, std::uint32_t hash) const {
  const std::size_t mask = slots_.size() - 1;
  std::size_t at = hash & mask;
  for (; slots_[at].number >= 0; at = (at + 1) & mask) {
    if (slots_[at].hash == hash && same((*this)[slots_[at].number], name)) break;
  }
  return at;
}

std::int32_t NameIndex::find_or_insert(std::string_view name, std::uint32_t hash) {
  if (2 * ends_.size() >= slots_.size()) grow();
  const std::size_t at = slot_of(name, hash);
  if (slots_[at].number >= 0) return slots_[at].number;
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
  const std::size_t count = std::max(kFirstSlots, 4 * slots_.size());
  for (const Slot& slot : std::exchange(slots_, make_vector<Slot>(static_cast<Index>(count)))) {
    if (slot.number < 0) continue;
    std::size_t at = slot.hash & (count - 1);
    while (slots_[at].number >= 0) at = (at + 1) & (count - 1);
    slots_[at] = slot;
  }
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

// Only new names need be added in order. A model's next states are nearly all known by then.
std::vector<std::vector<std::int32_t>> NameColumn::merge_pieces(NameIndex& all) {
  std::vector<std::vector<std::int32_t>> numbers(pieces_.size());
  parallel_for(text_.context(), std::ssize(pieces_), 1, [&](const Chunk& piece) {
    throw_if_cancelled(text_.context());
    numbers[piece.index] = all.find_all(pieces_[piece.index]);
  });
  for (std::size_t piece = 0; piece < pieces_.size(); ++piece) {
    throw_if_cancelled(text_.context());
    all.add_missing(std::exchange(pieces_[piece], {}), numbers[piece]);
  }
  return numbers;
}

}  // namespace reckon::io
