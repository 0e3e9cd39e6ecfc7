// Maps, graphs and puzzles. docs/search.md describes the formats.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "reckon/core/matrix.hpp"
#include "reckon/io/reading.hpp"
#include "reckon/search/graph.hpp"
#include "reckon/search/grid.hpp"

namespace reckon::io {

/// A Moving AI .map, or its rows alone.
[[nodiscard]] Matrix<search::Terrain> read_map(const Context& context,
                                               const std::filesystem::path& path,
                                               const std::string& encoding = "UTF-8");

struct Scenario {
  search::Cell from;
  search::Cell to;
  double cost = 0;  ///< As the file gives it, for eight moves.
};

/// A Moving AI .scen, which must be for a map of this size.
[[nodiscard]] std::vector<Scenario> read_scenarios(const Context& context,
                                                   const std::filesystem::path& path, Index width,
                                                   Index height,
                                                   const std::string& encoding = "UTF-8");

struct MazeFile {
  Matrix<search::Terrain> terrain;
  search::Cell start;
  std::vector<search::Cell> dots;
};

[[nodiscard]] MazeFile read_maze(const Context& context, const std::filesystem::path& path,
                                 const std::string& encoding = "UTF-8");

/// Draws the map, the expanded cells and the path from `from` to `to`, which may be empty.
void write_path_svg(const std::filesystem::path& path, const search::Grid& grid, search::Cell from,
                    search::Cell to, std::span<const search::Cell> found,
                    std::span<const search::Cell> expanded);

struct GraphFileOptions {
  std::filesystem::path coordinates = {};  ///< DIMACS .co, or a table of a vertex, x and y.
  bool undirected = false;                 ///< Whether each arc goes both ways.
  TextOptions text = {};
};

struct VertexNames {
  search::Vertex count = 0;
  std::vector<std::string> names;  ///< Empty for DIMACS, whose vertex v is called v + 1.

  std::string name_of(search::Vertex vertex) const;
  /// Throws InvalidInput if there is none.
  search::Vertex find(std::string_view name) const;
};

struct GraphFile {
  search::Graph graph;
  VertexNames vertices;
  std::vector<std::string> notes;
};

/// DIMACS .gr, or a table with the columns from, to and cost.
[[nodiscard]] GraphFile read_graph(const Context& context, const std::filesystem::path& path,
                                   const GraphFileOptions& options = {});

struct VertexPairs {
  std::vector<std::pair<search::Vertex, search::Vertex>> pairs;
  std::vector<std::string> notes;
};

/// The first two columns of a table, or DIMACS .p2p.
[[nodiscard]] VertexPairs read_vertex_pairs(const Context& context,
                                            const std::filesystem::path& path,
                                            const VertexNames& vertices,
                                            const std::string& encoding = "UTF-8");

struct VertexValues {
  Matrix<double> values;  ///< A row for each vertex.
  std::vector<std::string> notes;
};

/// A table with each vertex once, and then `columns` numbers.
[[nodiscard]] VertexValues read_vertex_values(const Context& context,
                                              const std::filesystem::path& path,
                                              const VertexNames& vertices, Index columns,
                                              const std::string& encoding = "UTF-8");

struct TilesFile {
  std::vector<std::vector<int>> puzzles;  ///< All of one size.
  std::vector<std::string> notes;
};

/// A puzzle to a line, perhaps after its number and before its length. With `cells` 0 it is square.
[[nodiscard]] TilesFile read_tiles(const Context& context, const std::filesystem::path& path,
                                   int cells = 0, const std::string& encoding = "UTF-8");

/// Whole numbers between spaces, commas, semicolons or bars. Throws InvalidInput for anything else.
[[nodiscard]] std::vector<int> parse_whole_numbers(std::string_view text);

}  // namespace reckon::io
