// Turns the text cells of a column into numbers, in order of first appearance.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/delimited_text.hpp"
#include "reckon/core/parallel.hpp"

namespace reckon::io {

/// Numbers distinct names from 0. A flat table, as a model can have millions of states.
class NameIndex {
 public:
  /// The name's number, new or old.
  std::int32_t add(std::string_view name);
  /// The number of each of `other`'s names, in its order, or -1.
  std::vector<std::int32_t> find_all(const NameIndex& other) const;
  /// Adds those that find_all did not find, and fills in their numbers.
  void add_missing(const NameIndex& other, std::vector<std::int32_t>& numbers);
  std::optional<std::int32_t> find(std::string_view name) const;

  std::int32_t size() const { return static_cast<std::int32_t>(ends_.size()); }
  std::string_view operator[](std::int32_t number) const {
    return {chars_.data() + (number == 0 ? 0 : ends_[number - 1]), chars_.data() + ends_[number]};
  }
  std::vector<std::string> names() const;

 private:
  struct Slot {
    std::uint32_t hash = 0;
    std::int32_t number = -1;
  };

  std::size_t slot_of(std::string_view name, std::uint32_t hash) const;
  std::int32_t find_or_insert(std::string_view name, std::uint32_t hash);
  template <class Function>
  void look_ahead(const NameIndex& other, const Function& function) const;
  void grow();

  std::string chars_;              // All the names, end to end.
  std::vector<std::size_t> ends_;  // Where each stops in chars_.
  std::vector<Slot> slots_;        // Linear probing; a power of two, and at most half full.
  std::int32_t latest_ = -1;
};

/// A column of names. Each piece of the text numbers its own, so that threads share nothing.
class NameColumn {
 public:
  explicit NameColumn(const DelimitedText& text) : text_(text), pieces_(text.slot_runs().size()) {}

  /// Reads the next cell, which must not be empty, and returns its number within the piece.
  std::int32_t read(RowCursor& cursor, Index piece);

  /// Adds the names to `all`, and changes each row's `number_in(slot)` to its number there.
  template <class NumberIn>
  void merge_into(NameIndex& all, const NumberIn& number_in) {
    const std::vector<std::vector<std::int32_t>> numbers = merge_pieces(all);
    parallel_for(text_.context(), std::ssize(numbers), 1, [&](const Chunk& piece) {
      const auto [first, used] = text_.slot_runs()[piece.index];
      for (Index slot = first; slot < first + used; ++slot) {
        number_in(slot) = numbers[piece.index][static_cast<Index>(number_in(slot))];
      }
    });
  }

 private:
  std::vector<std::vector<std::int32_t>> merge_pieces(NameIndex& all);

  struct alignas(64) PieceNames : NameIndex {};  // Threads fill neighbors at once.

  const DelimitedText& text_;
  std::vector<PieceNames> pieces_;
};

}  // namespace reckon::io
