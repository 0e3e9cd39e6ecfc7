#include "host/io/row_cursor.hpp"

#include <algorithm>
#include <limits>

namespace reckon::io {

bool RowCursor::skip_blank_rows() {
  while (at_ != end_) {
    const char* stop = at_;
    bool quotes = false;
    bool separators = false;
    for (; stop != end_; ++stop) {
      if (*stop == '"' && stop + 1 != end_ && stop[1] == '"') {
        quotes = true;
        ++stop;
      } else if (*stop == separator_) {
        separators = true;
      } else if (!is_padding(*stop)) {
        break;
      }
    }
    // A lone "" is how a table of one column spells a missing value.
    if ((stop != end_ && !is_line_end(*stop)) || (quotes && !separators)) return true;
    at_ = stop;
    skip_line_end();
  }
  return false;
}

void RowCursor::skip_empty_cells() {
  Index cells = 0;
  while (has_cell_) {
    if (!text().empty()) cells = cells_read_;
  }
  if (cells > 0) fail_on_width(cells);
}

const char* RowCursor::skip_padding(const char* from) const {
  const bool tabs_separate = separator_ == '\t';
  while (from != end_ && (*from == ' ' || (*from == '\t' && !tabs_separate))) ++from;
  return from;
}

bool RowCursor::end_cell_after_padding(const char* stop) {
  const char* next = skip_padding(stop);
  if (end_cell_at(next)) return true;
  if (separator_ != ' ' || next == stop) return false;
  at_ = next;
  ++cells_read_;
  return true;
}

// False if the quotes do not enclose the whole cell. They are then ordinary characters.
bool RowCursor::read_quoted_cell() {
  unquoted_.clear();
  for (const char* from = at_ + 1;;) {
    const char* mark = std::find(from, end_, '"');
    if (mark == end_) return false;
    unquoted_.append(from, mark);
    if (mark + 1 == end_ || mark[1] != '"') {
      if (!end_cell_after_padding(mark + 1)) return false;
      line_ += count_line_ends(unquoted_);
      return true;
    }
    unquoted_ += '"';
    from = mark + 2;
  }
}

std::string_view RowCursor::text() {
  if (!has_cell_) fail_on_width(cells_read_);
  at_ = skip_padding(at_);
  if (at_ != end_ && *at_ == '"' && read_quoted_cell()) return trim(unquoted_);
  const char also_separates = separator_ == ' ' ? '\t' : separator_;
  const char* first = at_;
  const char* stop = std::find_if(first, end_, [&](char c) {
    return c == separator_ || c == also_separates || is_line_end(c);
  });
  end_cell_after_padding(stop);
  return trim({first, stop});
}

double RowCursor::number_from_text(std::string_view advice) {
  const std::string_view cell = text();
  if (const std::optional<double> value = parse_number(cell, layout_.decimal)) return *value;
  std::string cause = explain_bad_number(cell, layout_.decimal);
  if (row_line_ == layout_.data_line) {
    if (layout_.names.empty()) cause += "; if this row names the columns, give --header yes";
    if (!resembles_number(cell)) cause += advice;
  }
  fail(cause);
}

std::int32_t RowCursor::whole_number_from_text() {
  const double value = parse_number(text(), layout_.decimal).value_or(-1);
  if (value < 0 || value >= std::numeric_limits<std::int32_t>::max() ||
      value != std::floor(value)) {
    return -1;
  }
  return static_cast<std::int32_t>(value);
}

std::string RowCursor::where() const {
  const bool named = !layout_.names.empty() && !layout_.names[cells_read_ - 1].empty();
  return message(layout_.file, ": line ", row_line_, ", column ", cells_read_,
                 named ? message(" (", quote(layout_.names[cells_read_ - 1]), ")") : "");
}

void RowCursor::fail(std::string_view cause) const {
  throw InvalidInput(message(where(), ": ", cause));
}

void RowCursor::fail_on_width(Index cells) const {
  const bool extra_commas = separator_ == ',' && cells > layout_.columns;
  throw InvalidInput(message(
      layout_.file, ": line ", row_line_, ": the row has ", cells, cells == 1 ? " cell" : " cells",
      ", but ",
      layout_.names.empty() ? "the table" : message("the header on line ", layout_.header_line),
      " has ", layout_.columns, layout_.columns == 1 ? " column" : " columns",
      extra_commas ? "; if commas mark decimals and not cells, give --separator ';'" : ""));
}

}  // namespace reckon::io
