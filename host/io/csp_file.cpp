#include "reckon/io/csp_file.hpp"

#include <algorithm>

#include "host/io/dimacs.hpp"

namespace reckon::io {

csp::ColoringGraph read_coloring_graph(const Context& context, const std::filesystem::path& path,
                                       const std::string& encoding) {
  InputFile file(context, path);
  const Text text(file, encoding);
  csp::ColoringGraph graph;
  const auto on_problem = [&](Words& words) {
    const std::string kind = lower_case(words.word());
    if (kind != "edge" && kind != "edges" && kind != "col")
      words.fail("the line p should be 'p edge VERTICES EDGES'");
    graph.vertices = read_vertex_count(text, words);
  };
  const auto on_edge = [&](Words& words) {
    const std::int32_t first = numbered_vertex(words, graph.vertices);
    graph.edges.emplace_back(first, numbered_vertex(words, graph.vertices));
  };
  // Published files differ on whether an edge counts once or in each direction.
  read_dimacs(text, 'e', on_problem, on_edge, true);
  return graph;
}

SudokuFile read_sudokus(const Context& context, const std::filesystem::path& path,
                        const std::string& encoding) {
  constexpr std::string_view kSeparators = " \t,;|\"'";
  InputFile file(context, path);
  const Text text(file, encoding);
  SudokuFile sudokus;
  for_each_filled_line(text, [&](Index number, std::string_view line) {
    const std::size_t start = line.find_first_not_of(kSeparators);
    if (start == line.npos || trim(line).starts_with("# ")) return;
    const std::string_view field =
        line.substr(start, line.find_first_of(kSeparators, start) - start);
    try {
      sudokus.puzzles.emplace_back(field);
      csp::check_sudoku(field);
    } catch (const InvalidInput& error) {
      const Index cells =
          std::ranges::count_if(line, [](char c) { return is_digit(c) || c == '.'; });
      const bool is_title =
          sudokus.puzzles.size() == 1 && cells < 14 && 2 * cells < std::ssize(trim(line));
      if (!is_title) text.fail(number, error.what());
      sudokus.puzzles.clear();
      sudokus.notes.push_back(message(text.name(), ": line ", number, ", ", quote(line),
                                      ", is taken as a title or header and left out"));
    }
  });
  if (sudokus.puzzles.empty()) file.fail("there is no sudoku in the file");
  return sudokus;
}

}  // namespace reckon::io
