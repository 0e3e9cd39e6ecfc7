// A search of a grid as SVG, with a unit to a cell.
#include <format>

#include "host/io/file_name.hpp"
#include "reckon/core/errors.hpp"
#include "reckon/io/output_file.hpp"
#include "reckon/io/search_file.hpp"

namespace reckon::io {
namespace {

using search::Cell;
using search::Terrain;

constexpr double kDrawingSize = 1024;
constexpr double kLargestCell = 32;

// Each run of cells along a row is one stroke. Rows overlap a little, or rounding leaves seams, and
// each has its own path, as XML parsers limit an attribute's length.
template <class Holds>
void draw_cells(OutputFile& file, const search::Grid& grid, std::string_view color,
                const Holds& holds) {
  file.write(std::format("<g stroke=\"{}\" stroke-width=\"1.02\" shape-rendering=\"crispEdges\">\n",
                         color));
  for (int y = 0; y < grid.height(); ++y) {
    std::string runs;
    for (int x = 0; x < grid.width(); ++x) {
      const int first = x;
      while (x < grid.width() && holds(Cell{x, y})) ++x;
      if (x > first) runs += std::format("M{} {}.5h{}", first, y, x - first);
    }
    if (!runs.empty()) file.write(std::format("<path d=\"{}\"/>\n", runs));
  }
  file.write("</g>\n");
}

}  // namespace

void write_path_svg(const std::filesystem::path& path, const search::Grid& grid, Cell from, Cell to,
                    std::span<const Cell> found, std::span<const Cell> expanded) {
  if (const std::string kind = format_extension(path); !kind.empty() && kind != ".svg") {
    throw InvalidInput(
        std::format("the picture is SVG, so its name should end in .svg, not {}", kind));
  }
  Matrix<std::uint8_t> marked(grid.height(), grid.width());
  for (const Cell cell : expanded) {
    if (!grid.contains(cell)) throw InvalidInput("an expanded cell is outside the map");
    marked(cell.y, cell.x) = 1;
  }
  const double scale = std::min(kDrawingSize / std::max(grid.width(), grid.height()), kLargestCell);
  const double pen = std::max(0.25, 2.5 / scale);

  OutputFile file(path);
  file.write(std::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{:.0f}" height="{:.0f}" viewBox="0 0 {} {}" fill="none">
<title>A path from green to purple, with the expanded cells in yellow</title>
<rect width="100%" height="100%" fill="white"/>
)",
      std::ceil(scale * grid.width()), std::ceil(scale * grid.height()), grid.width(),
      grid.height()));
  draw_cells(file, grid, "#3b3b3b", [&](Cell cell) { return grid.terrain(cell) == Terrain::wall; });
  draw_cells(file, grid, "#9cc7ee",
             [&](Cell cell) { return grid.terrain(cell) == Terrain::water; });
  draw_cells(file, grid, "#f5c842", [&](Cell cell) { return marked(cell.y, cell.x) != 0; });
  file.write(std::format(
      R"(<polyline stroke="#d0261c" stroke-linejoin="round" stroke-width="{:.3}" points=")", pen));
  for (const Cell cell : found) file.write(std::format("{}.5,{}.5 ", cell.x, cell.y));
  file.write("\"/>\n");
  for (const auto& [cell, color] : {std::pair(from, "#12893c"), std::pair(to, "#6a2bb8")}) {
    file.write(std::format("<circle cx=\"{}.5\" cy=\"{}.5\" r=\"{:.3}\" fill=\"{}\"/>\n", cell.x,
                           cell.y, std::max(0.4, 7 / scale), color));
  }
  file.write("</svg>\n");
  file.commit();
}

}  // namespace reckon::io
