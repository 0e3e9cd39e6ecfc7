#include "host/io/words.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "host/io/cells.hpp"
#include "host/io/libsvm_entries.hpp"

namespace reckon::io {

std::optional<Index> parse_digits(std::string_view word) {
  Index value = 0;
  const auto [stop, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || stop != word.data() + word.size() || value < 0) return std::nullopt;
  return value;
}

bool starts_with_word(InputFile& file, std::string_view word) {
  std::string start = lower_case(file.peek(1024));
  std::erase(start, '\0');  // As in UTF-16.
  std::ranges::replace_if(
      start, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_' && c != '-'; }, ' ');
  return message(" ", start, " ").contains(message(" ", word, " "));
}

bool Words::empty() const { return trim(rest_).empty(); }

Index Words::count() const {
  Index count = 0;
  for (Words copy = *this; !copy.word().empty();) ++count;
  return count;
}

std::string_view Words::word() { return take_word(rest_); }

double Words::number(std::string_view what) {
  const std::string_view text = word();
  if (const std::optional<double> value = parse_number(text)) return *value;
  if (text.empty()) fail(what, " is missing");
  fail(what, " must be a finite number with a decimal point, not ", quote(text));
}

std::int32_t Words::index(std::string_view what, Index limit) {
  const std::string_view text = word();
  const std::optional<Index> value = parse_digits(text);
  if (value && *value < limit) return static_cast<std::int32_t>(*value);
  if (text.empty()) fail(what, " is missing");
  fail(what, " must be a whole number from 0 to ", limit - 1, ", not ", quote(text));
}

void Words::end() {
  if (const std::string_view extra = word(); !extra.empty()) {
    fail("the line should end before ", quote(extra));
  }
}

}  // namespace reckon::io
