// A list of positions is not a table: its lines may be ragged, and its first field is text that
// looks like a number. So it is read line by line, and the game tells data from titles.
#include "reckon/io/game_file.hpp"

#include <algorithm>
#include <array>

#include "host/io/cells.hpp"
#include "host/io/text.hpp"
#include "reckon/io/csv_writer.hpp"

namespace reckon::io {
namespace {

using Check = std::function<void(std::string_view)>;

constexpr std::string_view kSeparators = ",;|\t";

bool passes(const Check& check, std::string_view text) {
  try {
    check(text);
    return true;
  } catch (const InvalidInput&) {
    return false;
  }
}

// Moves start like 4 or d3, so a mistyped position does not pass for a title.
bool could_be_title(std::string_view field) {
  return std::ranges::none_of(field.substr(0, 2), is_digit);
}

// A spreadsheet's error starts like a comment, but it stands for a position that was lost.
bool is_comment(std::string_view line) {
  constexpr std::array kErrors = {"#N/A",  "#VALUE!", "#REF!", "#NAME?",
                                  "#NUM!", "#DIV/0!", "#NULL!"};
  return line.starts_with('#') &&
         std::ranges::none_of(kErrors, [&](const char* error) { return line.starts_with(error); });
}

// The field, from 1, that a header names as the positions; 0 if there is none.
int positions_column(std::string_view line) {
  for (int column = 1;; ++column) {
    const std::size_t end = line.find_first_of(kSeparators);
    std::string name = lower_case(trim(line.substr(0, end)));
    std::erase(name, '"');
    if (name == "moves" || name == "position") return column;
    if (end == std::string_view::npos) return 0;
    line.remove_prefix(end + 1);
  }
}

// Spaces end the field only in a line that has no other separator. More moves after a space are
// then an error, as reading the first of them alone would be silently wrong.
std::string_view first_field(std::string_view line, const Check& check) {
  line.remove_prefix(line.find_first_not_of(' '));
  if (line[0] == '"') {
    const std::size_t end = line.find('"', 1);
    if (end == std::string_view::npos) throw InvalidInput("a quote is not closed");
    return trim(line.substr(1, end - 1));
  }
  if (const std::size_t end = line.find_first_of(kSeparators); end != std::string_view::npos) {
    return trim(line.substr(0, end));
  }
  const std::string_view field = line.substr(0, line.find(' '));
  const std::string_view rest = trim(line.substr(field.size()));
  const std::string_view second = rest.substr(0, rest.find(' '));
  const bool digits_apart = field.size() == 1 && second.size() == 1 && rest.size() > 1;
  if (!rest.empty() && (digits_apart || !is_number(second)) && passes(check, line)) {
    throw InvalidInput("a space ends the position; run its moves together, or put it in quotes");
  }
  return field;
}

}  // namespace

PositionTexts read_position_texts(const Context& context, const std::filesystem::path& path,
                                  const Check& check, const std::string& encoding) {
  InputFile input(context, path);
  const Text text(input, encoding);
  PositionTexts file;
  std::string_view rest = text.chars();
  bool past_header = false;
  for (Index number = 1; !rest.empty(); ++number) {
    throw_if_cancelled(context);
    const std::string_view line = take_line(rest);
    if (line.find_first_not_of(",;|\t \"") == std::string_view::npos || is_comment(trim(line))) {
      continue;
    }
    try {
      std::string_view field = first_field(line, check);
      if (field.starts_with('\'')) field.remove_prefix(1);  // How a spreadsheet marks text.
      if (field.empty()) throw InvalidInput("the first field is empty; the opening is written -");
      if (!past_header && file.texts.empty() && could_be_title(field) && !passes(check, field)) {
        // Scores and row numbers can pass for positions of Connect Four.
        const int column = positions_column(line);
        if (column > 1) {
          throw InvalidInput(message("the positions are in field ", column, ", and must be first"));
        }
        past_header = column == 1;
        file.notes.push_back(message(text.name(), ": line ", number, ", ", quote(field),
                                     ", is taken as a title or header and left out"));
        continue;
      }
      check(field);
      file.texts.emplace_back(field);
    } catch (const InvalidInput& error) {
      text.fail(number, error.what());
    }
  }
  if (file.texts.empty()) input.fail("there is no position of this game in the file");
  return file;
}

void write_positions(const std::filesystem::path& path, std::span<const std::string> texts) {
  CsvWriter csv(path, std::array<std::string, 1>{"moves"});
  for (const std::string& text : texts) csv.text(text.empty() ? "-" : text).end_row();
  csv.commit();
}

GameTreeFile read_game_tree(const Context& context, const std::filesystem::path& path,
                            const std::string& encoding) {
  InputFile input(context, path);
  const Text text(input, encoding);
  return {input.blame([&] { return games::GameTree(text.chars()); }), {}};
}

}  // namespace reckon::io
