#include "host/io/cells.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "host/core/message.hpp"

namespace reckon::io {
namespace {

std::string_view without_sign(std::string_view cell) {
  return cell.substr(cell.starts_with('-') || cell.starts_with('+') ? 1 : 0);
}

// With NaN and the infinities.
std::optional<double> parse_any_number(std::string_view cell, char decimal) {
  if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
  const char* end = cell.data() + cell.size();
  double value = 0;
  const auto [stop, error] = fast_float::from_chars_advanced(
      cell.data(), end, value,
      fast_float::parse_options(fast_float::chars_format::general, decimal));
  if (error != std::errc() || stop != end || cell.ends_with(',')) return std::nullopt;
  return value;
}

bool marks_missing_value(std::string_view cell) {
  constexpr std::array kMarks = {"", "?", "-", "na", "n/a", "#n/a", "null", "none"};
  const bool spreadsheet_error =
      cell.starts_with('#') && (cell.back() == '!' || cell.back() == '?');
  return spreadsheet_error || std::count(kMarks.begin(), kMarks.end(), lower_case(cell)) > 0;
}

bool has_thousands_marks(std::string_view cell) {
  constexpr std::string_view kMarkBytes = ".,' \u00A0\u202F";
  std::string digits(cell);
  std::erase_if(digits, [&](char c) { return kMarkBytes.contains(c); });
  return parse_number(digits).has_value();
}

bool is_libsvm_entry(std::string_view word) {
  const std::size_t colon = word.find(':');
  return colon != std::string_view::npos && parse_number(word.substr(0, colon)) &&
         parse_number(word.substr(colon + 1));
}

}  // namespace

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_padding(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_padding(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lower;
}

std::string quote(std::string_view cell) {
  constexpr std::size_t kMostBytes = 40;
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  std::string quoted = "'";
  for (const unsigned char byte : cell) {
    const bool continues_character = (byte & 0xC0) == 0x80;
    if (quoted.size() > kMostBytes && !continues_character) return quoted + "...'";
    if (byte < ' ' || byte == 0x7F) {
      quoted += {'\\', 'x', kHexDigits[byte / 16], kHexDigits[byte % 16]};
    } else {
      quoted += static_cast<char>(byte);
    }
  }
  return quoted + "'";
}

std::optional<double> parse_number(std::string_view cell, char decimal) {
  const std::optional<double> value = parse_any_number(cell, decimal);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

bool is_number(std::string_view cell) { return parse_number(cell, '.') || parse_number(cell, ','); }

bool resembles_number(std::string_view cell) {
  if (marks_missing_value(cell) || parse_any_number(cell, '.')) return true;
  // Digits with no letter before them: 1.5x, (3), $4, or a typographic minus sign and a number.
  const std::string lower = lower_case(cell);
  const auto first =
      std::ranges::find_if(lower, [](char c) { return is_digit(c) || (c >= 'a' && c <= 'z'); });
  const std::string_view before(lower.begin(), first);
  const bool ascii = std::ranges::all_of(before, [](char c) { return (c & 0x80) == 0; });
  return first != lower.end() && is_digit(*first) &&
         (before == "\u2212" || (ascii && !before.starts_with('\'')));
}

bool could_group_thousands(std::string_view cell, char mark) {
  cell = without_sign(cell);
  const std::size_t at = cell.find(mark);
  return at >= 1 && at <= 3 && cell.size() == at + 4 && cell[0] != '0' &&
         std::count_if(cell.begin(), cell.end(), is_digit) == std::ssize(cell) - 1;
}

std::string explain_bad_number(std::string_view cell, char decimal) {
  if (cell.empty()) return "the cell is empty";
  const std::string shown = quote(cell);
  if (parse_any_number(cell, decimal)) return shown + " is not a finite number";
  if (marks_missing_value(cell)) return shown + " is a missing value, and a number is needed";
  if (const char other = decimal == '.' ? ',' : '.'; parse_number(cell, other)) {
    return message(shown, " is not a number with the decimal mark '", decimal, "'; ",
                   could_group_thousands(cell, other) ? "remove any thousands marks, or " : "",
                   "give --decimal ", other == ',' ? "comma" : "point",
                   " if that is the file's mark");
  }
  if (has_thousands_marks(cell)) return shown + " is not a number; remove any thousands marks";
  if (is_libsvm_entry(cell))
    return shown + " is not a number; for LIBSVM text give --format libsvm";
  if (cell.contains('\0')) {
    return shown + " is not a number; if the file is UTF-16, give --encoding";
  }
  return shown + " is not a number";
}

}  // namespace reckon::io
