// Takes free-form text apart: words, quoted names and numbers between punctuation and comments.
#pragma once

#include <string>
#include <string_view>

#include "host/io/text.hpp"

namespace reckon::io {

struct Syntax {
  std::string_view punctuation = {};  ///< The characters that end a word, as white space does.
  std::string_view line_comment = {};
  bool block_comments = false;
};

/// Calls skip white space and comments first. Failures name the line.
class Scanner {
 public:
  /// `chars` may be a copy of a part of the text, whose first character is at `offset` there.
  Scanner(const Text& text, const Syntax& syntax) : Scanner(text, syntax, text.chars(), 0) {}
  Scanner(const Text& text, const Syntax& syntax, std::string_view chars, std::size_t offset)
      : text_(text), syntax_(syntax), chars_(chars), offset_(offset) {}

  std::string_view rest();
  bool at_end() { return rest().empty(); }
  bool at(char mark) { return rest().starts_with(mark); }
  bool take(char mark);
  void expect(char mark);
  std::string_view take_chars(std::size_t count);

  /// The next word, which is empty before punctuation, without taking it.
  std::string_view peek_word();
  /// Whatever its letter case. `keyword` is in lower case.
  bool take_keyword(std::string_view keyword);
  /// A word, or anything in double quotes.
  std::string name(std::string_view what);
  double number();
  /// A whole number below 2^31.
  int count(std::string_view what);

  /// The place of the next word, to fail at later.
  std::size_t place() {
    rest();
    return position_;
  }
  void move_to(std::size_t place) { position_ = place; }

  template <class... Parts>
  [[noreturn]] void fail_at(std::size_t place, const Parts&... cause) const {
    text_.fail(1 + count_line_ends(text_.chars().substr(0, offset_ + place)), cause...);
  }
  template <class... Parts>
  [[noreturn]] void fail(const Parts&... cause) {
    fail_at(place(), cause...);
  }
  [[noreturn]] void fail_expecting(std::string_view what);

  /// Calls `function`, and puts the file and the line before the message of an InvalidInput.
  template <class Function>
  auto blame(std::size_t place, const Function& function) const {
    try {
      return function();
    } catch (const InvalidInput& error) {
      fail_at(place, error.what());
    }
  }

 private:
  const Text& text_;
  Syntax syntax_;
  std::string_view chars_;
  std::size_t offset_;
  std::size_t position_ = 0;
};

constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

}  // namespace reckon::io
