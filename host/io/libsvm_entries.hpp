// The words of a line of LIBSVM text, in data and in models.
#pragma once

#include <algorithm>
#include <charconv>

#include "host/io/cells.hpp"
#include "host/io/text.hpp"

namespace reckon::io {

inline std::string_view take_word(std::string_view& line) {
  const auto first = std::ranges::find_if_not(line, is_padding);
  const auto last = std::find_if(first, line.end(), is_padding);
  line = {last, line.end()};
  return {first, last};
}

/// Calls on_entry(index, value) for each index:value in `words`.
template <class OnEntry>
void parse_entries(const Text& text, Index line, std::string_view words, const OnEntry& on_entry) {
  std::int32_t previous = -1;
  for (std::string_view word; !(word = take_word(words)).empty();) {
    if (word.starts_with("qid:")) continue;
    const char* end = word.data() + word.size();
    std::int32_t index = -1;
    const char* colon = std::from_chars(word.data(), end, index).ptr;
    if (index < 0 || colon == end || *colon != ':') {
      text.fail(line, quote(word), " is not index:value with an index from 0 to 2^31 - 1");
    }
    if (index <= previous)
      text.fail(line, "index ", index, " follows ", previous, ", but indices must rise");
    const std::optional<double> value = parse_number({colon + 1, end});
    if (!value) text.fail(line, "the value in ", quote(word), " is not a finite number");
    on_entry(index, *value);
    previous = index;
  }
}

}  // namespace reckon::io
