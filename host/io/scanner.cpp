#include "host/io/scanner.hpp"

#include <algorithm>
#include <cmath>

#include "host/io/cells.hpp"

namespace reckon::io {

std::string_view Scanner::rest() {
  while (true) {
    while (position_ < chars_.size() && is_space(chars_[position_])) ++position_;
    const std::string_view left = chars_.substr(position_);
    // The first character spares nearly every token a call to memcmp.
    const std::string_view mark = syntax_.line_comment;
    if (!mark.empty() && left.starts_with(mark.front()) && left.starts_with(mark)) {
      position_ += std::ranges::find_if(left, is_line_end) - left.begin();
    } else if (syntax_.block_comments && left.starts_with("/*")) {
      const std::size_t end = left.find("*/", 2);
      if (end == std::string_view::npos) fail_at(position_, "this comment never ends");
      position_ += end + 2;
    } else {
      return left;
    }
  }
}

bool Scanner::take(char mark) {
  if (!at(mark)) return false;
  ++position_;
  return true;
}

void Scanner::expect(char mark) {
  if (!take(mark)) fail_expecting(quote({&mark, 1}));
}

std::string_view Scanner::take_chars(std::size_t count) {
  const std::string_view taken = rest().substr(0, count);
  position_ += taken.size();
  return taken;
}

std::string_view Scanner::peek_word() {
  const std::string_view left = rest();
  const auto ends_word = [&](char c) {
    return !is_digit(c) && (is_space(c) || syntax_.punctuation.contains(c));
  };
  return {left.begin(), std::ranges::find_if(left, ends_word)};
}

bool Scanner::take_keyword(std::string_view keyword) {
  const std::string_view word = peek_word();
  if (word.size() != keyword.size() || lower_case(word) != keyword) return false;
  position_ += word.size();
  return true;
}

std::string Scanner::name(std::string_view what) {
  if (!at('"')) {
    if (peek_word().empty()) fail_expecting(what);
    return std::string(take_chars(peek_word().size()));
  }
  std::string name;
  for (std::size_t i = position_ + 1; i < chars_.size(); ++i) {
    if (chars_[i] == '"') {
      position_ = i + 1;
      return name;
    }
    const std::string_view pair = chars_.substr(i, 2);
    if (pair == "\\\"" || pair == "\\\\") ++i;
    name += chars_[i];
  }
  fail("this quote is never closed");
}

double Scanner::number() {
  const std::string_view word = peek_word();
  const std::optional<double> value = parse_number(word);
  if (!value) fail_expecting("a number");
  position_ += word.size();
  return *value;
}

int Scanner::count(std::string_view what) {
  const double value = parse_number(peek_word()).value_or(-1);
  if (value < 0 || value > INT32_MAX || value != std::floor(value)) fail_expecting(what);
  return static_cast<int>(number());
}

void Scanner::fail_expecting(std::string_view what) {
  if (at_end()) fail("expected ", what, ", but the file ends");
  fail("expected ", what, ", not ", quote(peek_word().empty() ? rest().substr(0, 1) : peek_word()));
}

}  // namespace reckon::io
