// LIBSVM text: a label and then index:value pairs on each line, with the indices rising.
// Indices count from 1, unless the file has an index 0.
#include <algorithm>
#include <charconv>

#include "host/io/cells.hpp"
#include "host/io/column_plan.hpp"
#include "host/io/table_formats.hpp"
#include "host/io/text.hpp"

namespace reckon::io {
namespace {

std::string_view take_word(std::string_view& line) {
  const auto first = std::find_if_not(line.begin(), line.end(), is_padding);
  const auto last = std::find_if(first, line.end(), is_padding);
  line = {last, line.end()};
  return {first, last};
}

// Calls on_row(label) for each row of the piece, and then on_entry(index, value) for its entries.
template <class OnRow, class OnEntry>
void parse(const Text& text, const Piece& piece, const OnRow& on_row, const OnEntry& on_entry) {
  std::string_view rest = piece.chars;
  for (Index line = piece.first_line; !rest.empty(); ++line) {
    std::string_view words = take_line(rest);
    words = words.substr(0, words.find('#'));
    std::string_view word = take_word(words);
    if (word.empty()) continue;
    const std::optional<double> label = parse_number(word);
    if (!label) text.fail(line, "the label ", quote(word), " is not a finite number");
    on_row(*label);

    std::int32_t previous = -1;
    while (!(word = take_word(words)).empty()) {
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
}

struct Extent {
  Index rows = 0;
  Index lowest_index = 1;
  Index highest_index = 0;
};

}  // namespace

Table read_libsvm(InputFile& file, const TableOptions& options) {
  if (!options.label.empty()) {
    file.fail("LIBSVM text has its labels in the first field, so no label column can be chosen");
  }
  const Text text(file, options.text.encoding);
  const std::vector<Piece>& pieces = text.pieces();

  // Parsing twice, first for the shape, needs no memory beside the table.
  std::vector<Extent> extents(pieces.size());
  text.visit(pieces, [&](Index piece) {
    Extent extent;
    const auto count_row = [&](double) { ++extent.rows; };
    parse(text, pieces[piece], count_row, [&](Index index, double) {
      extent.lowest_index = std::min(extent.lowest_index, index);
      extent.highest_index = std::max(extent.highest_index, index);
    });
    extents[piece] = extent;
  });
  Extent whole;
  std::vector<Index> first_rows;
  for (const Extent& extent : extents) {
    first_rows.push_back(whole.rows);
    whole = {whole.rows + extent.rows, std::min(whole.lowest_index, extent.lowest_index),
             std::max(whole.highest_index, extent.highest_index)};
  }
  if (whole.rows == 0) file.fail("the file is empty");

  const Index columns =
      std::max(whole.highest_index - whole.lowest_index + 1, options.least_columns);
  file.context().require_memory(
      Memory::host, static_cast<double>(whole.rows) * static_cast<double>(columns) * sizeof(double),
      message("reading ", file.name(), " as a dense table of ", whole.rows, " x ", columns));
  const ColumnPlan plan(file, columns, {}, options);
  Table table = plan.make_table<double>(file.context(), whole.rows);
  table.labels = make_vector<double>(whole.rows);
  double* cells = std::get<Buffer<double>>(table.cells).data();
  text.visit(pieces, [&](Index piece) {
    Index row = first_rows[piece] - 1;
    const auto start_row = [&](double label) {
      table.labels[++row] = label;
      std::fill_n(cells + row * table.column_count, table.column_count, 0.0);
    };
    parse(text, pieces[piece], start_row, [&](Index index, double value) {
      plan.store(table, cells, row, index - whole.lowest_index, value);
    });
  });
  return table;
}

}  // namespace reckon::io
