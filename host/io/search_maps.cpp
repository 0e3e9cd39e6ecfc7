// Moving AI maps and scenarios, mazes, and lists of tile puzzles.
#include <algorithm>
#include <cmath>

#include "host/io/words.hpp"
#include "reckon/io/search_file.hpp"

namespace reckon::io {
namespace {

using search::Cell;
using search::Terrain;

constexpr std::string_view kSeparators = " \t,;|\"";

struct Drawing {
  std::vector<std::pair<Index, std::string_view>> rows;  // With their line numbers.

  // Calls `terrain_of(letter, cell)`, which gives nothing for a letter that it does not know.
  template <class TerrainOf>
  Matrix<Terrain> to_terrain(const Text& text, Index width, std::string_view letters,
                             const TerrainOf& terrain_of) const {
    if (rows.empty()) throw InvalidInput(text.name() + ": there are no rows of cells");
    for (const auto& [line, row] : rows) {
      if (std::ssize(row) != width)
        text.fail(line, "the row's width is ", row.size(), ", not ", width);
    }
    Matrix<Terrain> terrain(std::ssize(rows), width);
    for (Cell cell; const auto& [line, row] : rows) {
      for (cell.x = 0; cell.x < width; ++cell.x) {
        const std::optional<Terrain> kind = terrain_of(row[cell.x], cell);
        if (!kind)
          text.fail(line, quote(row.substr(cell.x)), " does not start with one of ", letters);
        terrain(cell.y, cell.x) = *kind;
      }
      ++cell.y;
    }
    return terrain;
  }
};

std::optional<Terrain> map_terrain(char letter, Cell /*cell*/) {
  switch (letter >= 'a' ? letter - 'a' + 'A' : letter) {
    case '.':
    case 'G':
    case 'S':
      return Terrain::ground;
    case 'W':
      return Terrain::water;
    case '@':
    case '#':
    case 'O':
    case 'T':
      return Terrain::wall;
    default:
      return std::nullopt;
  }
}

std::string_view without_trailing_separators(std::string_view line) {
  return line.substr(0, line.find_last_not_of(kSeparators) + 1);
}

// From the right, as the map's name may hold anything.
Scenario parse_scenario(const Text& text, Index number, std::string_view line, Index width,
                        Index height) {
  const bool has_decimal_commas = line.contains('\t') || line.contains(';');
  const auto take_last = [&](std::string_view what) {
    line = without_trailing_separators(line);
    const std::size_t start = line.find_last_of(has_decimal_commas ? " \t;\"" : kSeparators) + 1;
    std::string field(line.substr(start));
    line = line.substr(0, start);
    std::ranges::replace(field, ',', '.');
    const std::optional<double> value = parse_number(field);
    if (!value) text.fail(number, what, " must be a number, not ", quote(field));
    return *value;
  };
  const auto coordinate = [&](std::string_view what, Index size) {
    const double value = take_last(what);
    if (value < 0 || value >= size || value != std::floor(value)) {
      text.fail(number, what, " must be a whole number from 0 to ", size - 1, ", not ", value);
    }
    return static_cast<std::int32_t>(value);
  };
  Scenario scenario;
  scenario.cost = take_last("the cost");
  scenario.to.y = coordinate("the goal's y", height);
  scenario.to.x = coordinate("the goal's x", width);
  scenario.from.y = coordinate("the start's y", height);
  scenario.from.x = coordinate("the start's x", width);
  const double its_height = take_last("the map's height");
  const double its_width = take_last("the map's width");
  if (its_width != width || its_height != height) {
    text.fail(number, "the scenario is for a map of ", its_width, " x ", its_height, ", not ",
              width, " x ", height);
  }
  return scenario;
}

bool starts_with_digit(std::string_view line) {
  const std::size_t first = line.find_first_not_of(kSeparators);
  return first != line.npos && is_digit(line[first]);
}

// Takes off the puzzle's number and its length, if the line has them.
std::vector<int> tiles_among(std::vector<int> numbers, int cells) {
  const bool is_guessed = cells == 0;
  if (is_guessed) {
    const auto side = static_cast<int>(std::sqrt(numbers.size()));
    cells = side * side;
  }
  const Index extra = std::ssize(numbers) - cells;
  if (cells < 4 || extra < 0 || extra > 2) {
    throw InvalidInput(
        message("there are ", numbers.size(), " numbers, which is not one whole puzzle"));
  }
  const auto run_from = [&](Index first) {
    return std::vector(numbers.begin() + first, numbers.begin() + first + cells);
  };
  const auto is_arrangement = [&](std::vector<int> tiles) {
    std::ranges::sort(tiles);
    return std::ranges::equal(tiles, std::views::iota(0, static_cast<int>(tiles.size())));
  };
  if (is_guessed && extra > 0 && is_arrangement(numbers)) {
    throw InvalidInput(message("these could be the tiles of a board of ", numbers.size(),
                               " cells; give --width and --height"));
  }
  const bool fits_first = extra < 2 && is_arrangement(run_from(0));
  const bool fits_after_number = extra > 0 && is_arrangement(run_from(1));
  if (fits_first && fits_after_number) {
    throw InvalidInput("the extra number could be the first or the last; give both, or neither");
  }
  if (!fits_first && !fits_after_number) {
    throw InvalidInput(message("the tiles must be 0 to ", cells - 1, ", each once"));
  }
  return run_from(fits_first ? 0 : 1);
}

}  // namespace

Matrix<Terrain> read_map(const Context& context, const std::filesystem::path& path,
                         const std::string& encoding) {
  InputFile file(context, path);
  const Text text(file, encoding);
  std::optional<Index> width;
  std::optional<Index> height;
  Drawing drawing;
  for_each_filled_line(text, [&](Index number, std::string_view line) {
    if (drawing.rows.empty()) {
      Words words(text, number, line);
      const std::string key = lower_case(words.word());
      if (key == "width") width = words.index("the width");
      if (key == "height") height = words.index("the height");
      if (key == "type" || key == "width" || key == "height" || key == "map") return;
    }
    drawing.rows.emplace_back(number, trim(line));
  });
  const Index first_width = drawing.rows.empty() ? 0 : std::ssize(drawing.rows.front().second);
  Matrix<Terrain> terrain =
      drawing.to_terrain(text, width.value_or(first_width), ". G S W @ O T #", map_terrain);
  if (height && *height != terrain.rows()) {
    file.fail("the height is given as ", *height, ", but there are ", terrain.rows(), " rows");
  }
  return terrain;
}

std::vector<Scenario> read_scenarios(const Context& context, const std::filesystem::path& path,
                                     Index width, Index height, const std::string& encoding) {
  InputFile file(context, path);
  const Text text(file, encoding);
  std::vector<Scenario> scenarios;
  for_each_filled_line(text, [&](Index number, std::string_view line) {
    // A version, a title or a header has no run of numbers.
    const bool is_heading =
        scenarios.empty() && !starts_with_digit(line) && std::ranges::count_if(line, is_digit) < 7;
    if (is_heading || without_trailing_separators(line).empty()) return;
    scenarios.push_back(parse_scenario(text, number, line, width, height));
  });
  if (scenarios.empty()) file.fail("there is no scenario in the file");
  return scenarios;
}

MazeFile read_maze(const Context& context, const std::filesystem::path& path,
                   const std::string& encoding) {
  InputFile file(context, path);
  const Text text(file, encoding);
  Drawing drawing;
  for_each_filled_line(text, [&](Index number, std::string_view line) {
    if (!drawing.rows.empty() && drawing.rows.back().first + 1 < number) {
      text.fail(number - 1,
                "a blank line in a maze could be a row of floor; put walls at its ends");
    }
    drawing.rows.emplace_back(number, line.substr(0, line.find_last_not_of(" \t") + 1));
  });
  MazeFile maze;
  std::vector<Cell> starts;
  const auto terrain_of = [&](char letter, Cell cell) -> std::optional<Terrain> {
    if (letter == '#' || letter == '%') return Terrain::wall;
    if (letter == '.') maze.dots.push_back(cell);
    if (letter == 'P' || letter == 'p') starts.push_back(cell);
    return std::string_view(".Pp ").contains(letter) ? std::optional(Terrain::ground)
                                                     : std::nullopt;
  };
  const Index width = drawing.rows.empty() ? 0 : std::ssize(drawing.rows.front().second);
  maze.terrain = drawing.to_terrain(text, width, "# % . P and a space", terrain_of);
  if (starts.size() != 1) file.fail("a maze needs one start P, not ", starts.size());
  maze.start = starts.front();
  return maze;
}

std::vector<int> parse_whole_numbers(std::string_view text) {
  std::vector<int> numbers;
  for (std::size_t at = 0; (at = text.find_first_not_of(kSeparators, at)) != text.npos;) {
    const std::string_view word = text.substr(at, text.find_first_of(kSeparators, at) - at);
    const std::optional<Index> number = parse_digits(word);
    if (!number || *number > INT32_MAX) {
      throw InvalidInput(quote(word) + " is not a whole number from 0 to 2^31 - 1");
    }
    numbers.push_back(static_cast<int>(*number));
    at += word.size();
  }
  return numbers;
}

TilesFile read_tiles(const Context& context, const std::filesystem::path& path, int cells,
                     const std::string& encoding) {
  InputFile file(context, path);
  const Text text(file, encoding);
  TilesFile tiles;
  for_each_filled_line(text, [&](Index number, std::string_view line) {
    if (without_trailing_separators(line).empty() || trim(line).starts_with("# ")) return;
    const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
    if (tiles.puzzles.empty() && std::ranges::count_if(line, is_letter) >= 3) {
      tiles.notes.push_back(message(text.name(), ": line ", number, ", ", quote(line),
                                    ", is taken as a title or header and left out"));
      return;
    }
    try {
      tiles.puzzles.push_back(tiles_among(parse_whole_numbers(line), cells));
      cells = static_cast<int>(tiles.puzzles.back().size());
    } catch (const InvalidInput& error) {
      text.fail(number, error.what());
    }
  });
  if (tiles.puzzles.empty()) file.fail("there is no puzzle in the file");
  return tiles;
}

}  // namespace reckon::io
