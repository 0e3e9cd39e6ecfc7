// Graphs as DIMACS files or as tables, and tables about their vertices.
#include <algorithm>
#include <array>
#include <cmath>

#include "host/io/column_plan.hpp"
#include "host/io/dimacs.hpp"
#include "host/io/file_name.hpp"
#include "host/io/names.hpp"
#include "reckon/io/search_file.hpp"

namespace reckon::io {
namespace {

using search::Arc;
using search::Point;
using search::Vertex;
using Spellings = std::span<const char* const>;

constexpr std::array kFromNames = {"from", "source", "start", "tail", "origin"};
constexpr std::array kToNames = {"to", "target", "goal", "head", "destination", "end"};
constexpr std::array kCostNames = {"cost", "weight", "length", "distance"};

bool is_dimacs(InputFile& file) {
  std::string start = lower_case(file.peek(1 << 16));
  std::erase_if(start, [](char c) { return c == '\0' || static_cast<unsigned char>(c) > 127; });
  for (std::string_view rest = start; !rest.empty();) {
    const std::string_view line = trim(take_line(rest));
    if (line.size() < 2 || !is_padding(line[1]) || line[0] != 'p') continue;
    const std::string_view kind = trim(line.substr(1)).substr(0, 3);
    if ((trim(kind) == "sp" || kind == "aux") && is_digit(line.back())) return true;
  }
  return false;
}

std::vector<Arc> read_dimacs_arcs(InputFile& file, const std::string& encoding,
                                  VertexNames& vertices) {
  const Text text(file, encoding);
  std::vector<Arc> arcs;
  const auto on_problem = [&](Words& words) {
    if (lower_case(words.word()) != "sp") words.fail("a graph's line p is 'p sp VERTICES ARCS'");
    vertices.count = read_vertex_count(text, words);
    const Index lines = count_lines(text);
    file.context().require_memory(Memory::host, 1.0 * lines * sizeof(Arc),
                                  "reading " + file.name());
    arcs.reserve(lines);
  };
  read_dimacs(text, 'a', on_problem, [&](Words& words) {
    arcs.push_back({numbered_vertex(words, vertices.count), numbered_vertex(words, vertices.count),
                    words.number("the cost")});
    if (arcs.back().cost < 0) words.fail("a cost must be 0 or more, not ", arcs.back().cost);
  });
  return arcs;
}

std::optional<Index> find_any(const Header& header, Spellings spellings) {
  for (const char* name : spellings) {
    if (const std::optional<Index> column = header.find(name)) return column;
  }
  return std::nullopt;
}

// The column for each role: by name where the header has it, and else the next one that is free.
std::vector<Index> find_columns(const Layout& layout, const std::vector<Spellings>& roles,
                                std::string_view needed, bool allows_more) {
  const Header header(layout.names);
  std::vector<Index> free(std::from_range, std::views::iota(Index{0}, layout.columns));
  if (!layout.names.empty() && names_row_index(layout.names[0]) && free.size() > roles.size()) {
    free.erase(free.begin());
  }
  const bool has_more = free.size() > roles.size();
  std::vector<Index> columns;
  for (const Spellings role : roles) {
    columns.push_back(find_any(header, role).value_or(-1));
    std::erase(free, columns.back());
  }
  for (Index& column : columns) {
    if (column >= 0) continue;
    if (free.empty() || (has_more && !allows_more)) {
      throw InvalidInput(message("line ", layout.data_line, ": the table's width is ",
                                 layout.columns, ", but it needs the columns ", needed));
    }
    column = free.front();
    free.erase(free.begin());
  }
  return columns;
}

std::vector<Arc> read_arc_table(InputFile& file, const TextOptions& options, VertexNames& vertices,
                                std::vector<std::string>& notes) {
  DelimitedText text(file, options);
  notes = text.layout().notes;
  const std::vector<Index> columns = file.blame([&] {
    return find_columns(text.layout(), {kFromNames, kToNames, kCostNames}, "from, to and cost",
                        false);
  });
  file.context().require_memory(Memory::host, 1.0 * text.slots() * sizeof(Arc),
                                "reading " + file.name());
  std::vector<Arc> arcs(text.slots());
  NameColumn tails(text);
  NameColumn heads(text);
  const Index rows = text.read_rows([&](RowCursor& cursor, Index slot, Index piece) {
    for (Index column = 0; column < text.layout().columns; ++column) {
      if (column == columns[0]) {
        arcs[slot].from = tails.read(cursor, piece);
      } else if (column == columns[1]) {
        arcs[slot].to = heads.read(cursor, piece);
      } else if (column == columns[2]) {
        arcs[slot].cost = cursor.number();
        if (arcs[slot].cost < 0)
          cursor.fail(message("a cost must be 0 or more, not ", arcs[slot].cost));
      } else {
        cursor.text();
      }
    }
  });
  NameIndex names;
  tails.merge_into(names, [&](Index slot) -> Vertex& { return arcs[slot].from; });
  heads.merge_into(names, [&](Index slot) -> Vertex& { return arcs[slot].to; });
  text.close_gaps(arcs.data());
  arcs.resize(rows);
  vertices = {names.size(), names.names()};
  return arcs;
}

// For many lookups, where VertexNames::find would scan.
class VertexFinder {
 public:
  explicit VertexFinder(const VertexNames& vertices) : vertices_(vertices) {
    for (const std::string& name : vertices.names) index_.add(name);
  }

  bool has(std::string_view name) const { return index_.find(name).has_value(); }

  Vertex read(RowCursor& cursor) const {
    const std::string_view name = cursor.text();
    if (const std::optional<Vertex> vertex = index_.find(name)) return *vertex;
    try {
      return vertices_.find(name);
    } catch (const InvalidInput& error) {
      cursor.fail(error.what());
    }
  }

 private:
  const VertexNames& vertices_;
  NameIndex index_;
};

// Columns of names have no numbers by which to tell the separator or a header.
TextOptions options_for_pairs(InputFile& file, const VertexNames& vertices,
                              const VertexFinder& finder, const std::string& encoding) {
  TextOptions options = {encoding};
  if (vertices.names.empty()) return options;
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string start(file.peek(1 << 16));
  std::erase_if(start, [](char c) { return c == '\0' || c == '"' || c == '\xFF' || c == '\xFE'; });
  if (start.starts_with(kByteOrderMark)) start.erase(0, kByteOrderMark.size());
  if (start.find_first_of(",;|\t") == start.npos) options.separator = ' ';
  const std::size_t end = start.find_first_of(options.separator ? " \r\n" : ",;|\t\r\n");
  const auto is_there = [&](const char* word) { return starts_with_word(file, word); };
  if (finder.has(trim(std::string_view(start).substr(0, end)))) {
    options.header = false;
  } else if (!std::ranges::all_of(vertices.names, is_number)) {
    options.header =
        std::ranges::any_of(kFromNames, is_there) && std::ranges::any_of(kToNames, is_there);
  }
  return options;
}

Matrix<double> unset_values(const VertexNames& vertices, Index columns) {
  return {vertices.count, columns, std::vector<double>(vertices.count * columns, NAN)};
}

void require_every_vertex(const InputFile& file, const VertexNames& vertices,
                          const Matrix<double>& values) {
  for (Vertex vertex = 0; vertex < vertices.count; ++vertex) {
    if (std::isnan(values(vertex, 0)))
      file.fail("the vertex ", quote(vertices.name_of(vertex)), " is missing");
  }
}

VertexValues read_value_table(InputFile& file, const VertexNames& vertices, Index columns,
                              const std::string& encoding) {
  DelimitedText text(file, {encoding});
  if (text.layout().columns != columns + 1) {
    file.fail("the table's width is ", text.layout().columns, ", but it needs ", columns + 1,
              " columns, the first for the vertex");
  }
  const VertexFinder finder(vertices);
  std::vector<Vertex> owners(text.slots(), -1);
  Matrix<double> rows(text.slots(), columns);
  text.read_rows([&](RowCursor& cursor, Index slot, Index /*piece*/) {
    owners[slot] = finder.read(cursor);
    for (Index j = 0; j < columns; ++j) rows(slot, j) = cursor.number();
  });
  Matrix<double> values = unset_values(vertices, columns);
  for (const auto [slot, owner] : std::views::enumerate(owners)) {
    if (owner < 0) continue;
    if (!std::isnan(values(owner, 0)))
      file.fail("the vertex ", quote(vertices.name_of(owner)), " is there twice");
    std::copy_n(&rows(slot, 0), columns, &values(owner, 0));
  }
  require_every_vertex(file, vertices, values);
  return {std::move(values), text.layout().notes};
}

VertexValues read_coordinates(InputFile& file, const VertexNames& vertices,
                              const std::string& encoding) {
  if (!vertices.names.empty() || !is_dimacs(file))
    return read_value_table(file, vertices, 2, encoding);
  Matrix<double> values = unset_values(vertices, 2);
  read_dimacs(Text(file, encoding), 'v', search::Ignore(), [&](Words& words) {
    const Vertex vertex = numbered_vertex(words, vertices.count);
    if (!std::isnan(values(vertex, 0))) words.fail("the vertex ", vertex + 1, " is there twice");
    values(vertex, 0) = words.number("x");
    values(vertex, 1) = words.number("y");
  });
  require_every_vertex(file, vertices, values);
  return {std::move(values), {}};
}

}  // namespace

std::string VertexNames::name_of(Vertex vertex) const {
  return names.empty() ? std::to_string(vertex + 1) : names.at(vertex);
}

Vertex VertexNames::find(std::string_view name) const {
  if (names.empty()) {
    const std::optional<Index> number = parse_digits(name);
    if (number && *number >= 1 && *number <= count) return static_cast<Vertex>(*number - 1);
    throw InvalidInput(
        message("a vertex must be a number from 1 to ", count, ", not ", quote(name)));
  }
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Vertex>(found - names.begin());
  const auto alike = std::ranges::find(names, lower_case(name), lower_case);
  throw InvalidInput(message("there is no vertex ", quote(name),
                             alike == names.end() ? "" : ", but there is " + quote(*alike)));
}

GraphFile read_graph(const Context& context, const std::filesystem::path& path,
                     const GraphFileOptions& options) {
  InputFile file(context, path);
  VertexNames vertices;
  std::vector<std::string> notes;
  std::vector<Arc> arcs = format_extension(path) == ".gr" || is_dimacs(file)
                              ? read_dimacs_arcs(file, options.text.encoding, vertices)
                              : read_arc_table(file, options.text, vertices, notes);
  if (vertices.count == 0) file.fail("the graph has no vertices");
  for (std::size_t i = 0, count = options.undirected ? arcs.size() : 0; i < count; ++i) {
    arcs.push_back({arcs[i].to, arcs[i].from, arcs[i].cost});
  }
  std::vector<Point> points;
  if (!options.coordinates.empty()) {
    InputFile places(context, options.coordinates);
    const auto [values, more_notes] = read_coordinates(places, vertices, options.text.encoding);
    for (Index i = 0; i < values.rows(); ++i) points.push_back({values(i, 0), values(i, 1)});
    notes.append_range(more_notes);
  }
  return {file.blame([&] { return search::Graph(context, vertices.count, arcs, points); }),
          std::move(vertices), std::move(notes)};
}

VertexPairs read_vertex_pairs(const Context& context, const std::filesystem::path& path,
                              const VertexNames& vertices, const std::string& encoding) {
  InputFile file(context, path);
  VertexPairs result;
  if (vertices.names.empty() && is_dimacs(file)) {
    read_dimacs(Text(file, encoding), 'q', search::Ignore(), [&](Words& words) {
      const Vertex from = numbered_vertex(words, vertices.count);
      result.pairs.emplace_back(from, numbered_vertex(words, vertices.count));
    });
    return result;
  }
  const VertexFinder finder(vertices);
  DelimitedText text(file, options_for_pairs(file, vertices, finder, encoding));
  const std::vector<Index> columns = file.blame(
      [&] { return find_columns(text.layout(), {kFromNames, kToNames}, "from and to", true); });
  const std::vector<std::string>& names = text.layout().names;
  if (!names.empty() && finder.has(names[columns[0]]) && finder.has(names[columns[1]])) {
    file.fail("line ", text.layout().header_line,
              " could be a header or a query; write from,to above the queries");
  }
  result.pairs.resize(text.slots());
  const Index rows = text.read_rows([&](RowCursor& cursor, Index slot, Index /*piece*/) {
    for (Index column = 0; column < text.layout().columns; ++column) {
      if (column == columns[0]) {
        result.pairs[slot].first = finder.read(cursor);
      } else if (column == columns[1]) {
        result.pairs[slot].second = finder.read(cursor);
      } else {
        cursor.text();
      }
    }
  });
  text.close_gaps(result.pairs.data());
  result.pairs.resize(rows);
  result.notes = text.layout().notes;
  return result;
}

VertexValues read_vertex_values(const Context& context, const std::filesystem::path& path,
                                const VertexNames& vertices, Index columns,
                                const std::string& encoding) {
  if (columns < 1) throw InvalidInput("there must be a column of values");
  InputFile file(context, path);
  return read_value_table(file, vertices, columns, encoding);
}

}  // namespace reckon::io
