// The lines that DIMACS's graph formats share.
#pragma once

#include "host/io/words.hpp"

namespace reckon::io {

/// Calls `on_problem(words)` for the line p, and `on_item(words)` for each line that starts with
/// `letter`. The last number of the line p counts those, or with `may_double` half or twice as
/// many.
template <class OnProblem, class OnItem>
void read_dimacs(const Text& text, char letter, const OnProblem& on_problem, const OnItem& on_item,
                 bool may_double = false) {
  std::optional<Index> promised;
  Index count = 0;
  for_each_filled_line(text, [&](Index number, std::string_view line) {
    Words words(text, number, line);
    const std::string_view key = words.word();
    const int kind = key.size() == 1 ? key[0] | 0x20 : 0;
    if (key.starts_with('c') || kind == 'c') return;  // A comment needs no space after its c.
    if (kind == 'p' && !promised) {
      on_problem(words);
      while (words.count() > 1) words.word();
      promised = words.index("the count");
    } else if (kind == letter && promised) {
      on_item(words);
      words.end();
      ++count;
    } else {
      words.fail("the line should start with c or ", promised ? letter : 'p', ", not ", quote(key));
    }
  });
  if (!promised) throw InvalidInput(text.name() + ": there is no line that starts with p");
  if (count != promised && !(may_double && (2 * count == promised || count == 2 * *promised))) {
    throw InvalidInput(message(text.name(), ": the line p promises ", *promised,
                               " lines that start with ", letter, ", but there are ", count));
  }
}

inline std::int32_t numbered_vertex(Words& words, std::int32_t count) {
  const std::string_view word = words.word();
  const std::optional<Index> number = parse_digits(word);
  if (!number || *number < 1 || *number > count) {
    words.fail("a vertex must be a number from 1 to ", count, ", not ", quote(word));
  }
  return static_cast<std::int32_t>(*number - 1);
}

inline Index count_lines(const Text& text) {
  return text.pieces().back().first_line + text.pieces().back().lines;
}

inline std::int32_t read_vertex_count(const Text& text, Words& words) {
  const std::int32_t count = words.index("the number of vertices");
  if (count > most_numbers_for(count_lines(text)))
    words.fail(count, " vertices are too many for a file of so few lines");
  return count;
}

}  // namespace reckon::io
