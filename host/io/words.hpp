// For formats whose lines are words and numbers.
#pragma once

#include <optional>

#include "host/io/cells.hpp"
#include "host/io/text.hpp"

namespace reckon::io {

/// A number that no row mentions still takes memory, so a small file may not ask for many.
constexpr Index most_numbers_for(Index rows) { return (1 << 20) + 16 * rows; }

/// One line of a text, as words between spaces or tabs.
class Words {
 public:
  Words(const Text& text, Index line, std::string_view chars)
      : text_(text), line_(line), rest_(chars) {}

  bool empty() const;
  Index count() const;
  /// Empty at the end of the line.
  std::string_view word();
  /// These throw InvalidInput, naming the line and `what`.
  double number(std::string_view what);
  std::int32_t index(std::string_view what, Index limit = INT32_MAX);
  void end();

  Index line() const { return line_; }
  template <class... Parts>
  [[noreturn]] void fail(const Parts&... cause) const {
    text_.fail(line_, cause...);
  }

 private:
  const Text& text_;
  Index line_;
  std::string_view rest_;
};

/// The number that the whole word spells in decimal digits, if it does.
std::optional<Index> parse_digits(std::string_view word);

/// Calls `function(number, line)` for each line that has more than padding.
template <class Function>
void for_each_filled_line(const Text& text, const Function& function) {
  std::string_view rest = text.chars();
  for (Index number = 1; !rest.empty(); ++number) {
    throw_if_cancelled(text.context());
    const std::string_view line = take_line(rest);
    if (!trim(line).empty()) function(number, line);
  }
}

/// Whether one of the words in the file's first kilobyte is `word`, which is in lower case.
bool starts_with_word(InputFile& file, std::string_view word);

}  // namespace reckon::io
