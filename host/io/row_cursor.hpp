#pragma once

#include <fast_float/fast_float.h>

#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>

#include "host/io/cells.hpp"
#include "host/io/layout.hpp"

namespace reckon::io {

/// Walks the rows of a piece of delimited text, and the cells of each from left to right. A bare
/// number is parsed where it lies; any other cell is first cut out and unquoted.
class RowCursor {
 public:
  RowCursor(const Layout& layout, const Piece& piece)
      : layout_(layout),
        at_(piece.chars.data()),
        end_(at_ + piece.chars.size()),
        separator_(layout.separator),
        line_(piece.first_line) {}

  /// Moves to the next row that has more than separators and padding. False at the end.
  bool next_row() {
    if (at_ == end_ || (!is_digit(*at_) && !skip_blank_rows())) return false;
    row_line_ = line_;
    cells_read_ = 0;
    has_cell_ = true;
    return true;
  }

  /// Throws if the rest of the row holds anything.
  void end_row() {
    if (has_cell_) skip_empty_cells();
    skip_line_end();
  }

  bool has_cell() const { return has_cell_; }
  Index line() const { return row_line_; }
  const char* position() const { return at_; }

  /// The next cell, without quotes or padding. Valid until the next call.
  std::string_view text();

  /// The next cell, which must be a finite number. `advice` ends the message if the first row of
  /// data has a word there, as the whole column then may.
  double number(std::string_view advice = {}) {
    if (has_cell_ && layout_.decimal != separator_) {
      while (at_ != end_ && *at_ == ' ') ++at_;
      double value = 0;
      const auto [stop, error] = fast_float::from_chars_advanced(
          at_, end_, value,
          fast_float::parse_options(fast_float::chars_format::general, layout_.decimal));
      if (error == std::errc() && std::isfinite(value) && end_cell_at(stop)) return value;
    }
    return number_from_text(advice);
  }

  /// The next cell, if it is a whole number from 0 to 2^31 - 2, however it is spelled, and else
  /// -1. An optional would go through the stack here, which doubles the time of a row.
  std::int32_t whole_number() {
    constexpr int kSafeDigits = 9;
    const char* stop = at_;
    std::uint32_t value = 0;
    for (; stop != end_ && is_digit(*stop); ++stop) value = value * 10 + (*stop - '0');
    if (has_cell_ && stop != at_ && stop - at_ <= kSafeDigits && end_cell_at(stop)) {
      return static_cast<std::int32_t>(value);
    }
    return whole_number_from_text();
  }

  /// The file, line and column of the cell that was read last.
  std::string where() const;
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  // Moves past the cell, if it does end at `stop`.
  bool end_cell_at(const char* stop) {
    if (stop != end_ && *stop == separator_) {
      at_ = stop + 1;
    } else if (stop == end_ || is_line_end(*stop)) {
      at_ = stop;
      has_cell_ = false;
    } else {
      return false;
    }
    ++cells_read_;
    return true;
  }

  void skip_line_end() {
    if (at_ == end_) return;
    const char first = *at_++;
    if (first == '\r' && at_ != end_ && *at_ == '\n') ++at_;
    ++line_;
  }

  bool skip_blank_rows();
  void skip_empty_cells();
  const char* skip_padding(const char* from) const;
  bool end_cell_after_padding(const char* stop);
  bool read_quoted_cell();
  double number_from_text(std::string_view advice);
  std::int32_t whole_number_from_text();
  [[noreturn]] void fail_on_width(Index cells) const;

  const Layout& layout_;
  const char* at_;
  const char* end_;
  char separator_;
  bool has_cell_ = false;
  Index cells_read_ = 0;
  Index line_;
  Index row_line_ = 0;  // Behind line_ once a quoted cell has held a line end.
  std::string unquoted_;
};

}  // namespace reckon::io
