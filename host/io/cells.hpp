// What the text of one cell means.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace reckon::io {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_padding(char c) { return c == ' ' || c == '\t'; }
constexpr bool is_line_end(char c) { return c == '\n' || c == '\r'; }

std::string_view trim(std::string_view text);
/// ASCII letters only, whatever the locale.
std::string lower_case(std::string_view text);
/// In quotes for a message: cut short, and with control characters spelled out.
std::string quote(std::string_view cell);

/// The finite number that the whole cell spells, if it does.
std::optional<double> parse_number(std::string_view cell, char decimal = '.');
/// Whether the cell is a number with either decimal mark.
bool is_number(std::string_view cell);
/// Whether the cell is more like a number, a mistyped one or a missing one than like a name.
bool resembles_number(std::string_view cell);
/// Whether `mark` could be grouping thousands, as in 1,234 but not in 0,234 or 1,23.
bool could_group_thousands(std::string_view cell, char mark);
/// Why parse_number refused the cell, and what to do about it.
std::string explain_bad_number(std::string_view cell, char decimal = '.');

}  // namespace reckon::io
