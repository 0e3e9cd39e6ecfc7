// FlatZinc models, graphs to color and sudokus. docs/csp.md describes the formats.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "reckon/csp/problems.hpp"
#include "reckon/io/reading.hpp"

namespace reckon::io {

struct FlatZincFile {
  struct Output {
    std::string name;
    std::vector<csp::Var> variables;
    std::vector<csp::Range> dimensions;  ///< None for a single variable.
    bool is_boolean = false;
  };

  csp::Model model;
  /// The search annotations, and how many variables the translation to FlatZinc brought in.
  csp::Options search;
  std::vector<Output> outputs;

  /// As FlatZinc's output protocol has it, without the line of dashes.
  std::string describe(const csp::Assignment& solution) const;
};

/// Refuses float and set variables.
[[nodiscard]] FlatZincFile read_flatzinc(const Context& context, const std::filesystem::path& path);

/// DIMACS .col, whose vertex v + 1 becomes v.
[[nodiscard]] csp::ColoringGraph read_coloring_graph(const Context& context,
                                                     const std::filesystem::path& path,
                                                     const std::string& encoding = "UTF-8");

struct SudokuFile {
  std::vector<std::string> puzzles;
  std::vector<std::string> notes;
};

/// The first field of each line.
[[nodiscard]] SudokuFile read_sudokus(const Context& context, const std::filesystem::path& path,
                                      const std::string& encoding = "UTF-8");

}  // namespace reckon::io
