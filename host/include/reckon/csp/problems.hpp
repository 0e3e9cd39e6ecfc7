// Classical problems as models.
#pragma once

#include <string_view>
#include <utility>

#include "reckon/csp/solve.hpp"

namespace reckon::csp {

/// Variable r is the column of the queen in row r.
[[nodiscard]] Model queens(Index n);
/// Variable r x n + c says whether that square has a queen.
[[nodiscard]] Model queens_by_square(Index n);

/// A sudoku of side 4, 9, 16 or 25, row by row: 1 to 9 and then A, B, ..., with . or 0 for an empty
/// cell. Throws InvalidInput for any other text.
void check_sudoku(std::string_view puzzle);
/// Variable i is the number in cell i.
[[nodiscard]] Model sudoku(std::string_view puzzle);
[[nodiscard]] std::string spell_sudoku(const Assignment& solution);

struct ColoringGraph {
  std::int32_t vertices = 0;
  std::vector<std::pair<std::int32_t, std::int32_t>> edges;  ///< Repeats do no harm.
};

/// Variable v is the color of vertex v, from 0.
[[nodiscard]] Model coloring(const ColoringGraph& graph, Index colors);

struct ColoringResult {
  Status status = Status::unknown;  ///< `optimal` if no fewer colors will do.
  std::vector<Value> colors;        ///< For each vertex, if there is a coloring.
  Index color_count = 0;
  Index lower_bound = 0;
  StopReason stopped = StopReason::converged;
  RunReport report;
};

/// With at most `colors`, or else with the fewest. Hard graphs need the context's time limit, which
/// leaves the best coloring so far.
[[nodiscard]] ColoringResult color_graph(const Context& context, const ColoringGraph& graph,
                                         std::optional<Index> colors = {}, std::uint64_t seed = 0);

}  // namespace reckon::csp
