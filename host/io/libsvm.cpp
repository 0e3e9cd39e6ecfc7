// LIBSVM text: a label and then index:value pairs on each line, with the indices rising.
// Indices count from 1, unless the file has an index 0.
#include <algorithm>

#include "host/io/column_plan.hpp"
#include "host/io/libsvm_entries.hpp"
#include "host/io/table_formats.hpp"

namespace reckon::io {
namespace {

// Calls on_row(label) for each row of the piece, and then on_entry(index, value) for its entries.
template <class OnRow, class OnEntry>
void parse(const Text& text, const Piece& piece, const OnRow& on_row, const OnEntry& on_entry) {
  std::string_view rest = piece.chars;
  for (Index line = piece.first_line; !rest.empty(); ++line) {
    std::string_view words = take_line(rest);
    words = words.substr(0, words.find('#'));
    const std::string_view word = take_word(words);
    if (word.empty()) continue;
    const std::optional<double> label = parse_number(word);
    if (!label) text.fail(line, "the label ", quote(word), " is not a finite number");
    on_row(*label);
    parse_entries(text, line, words, on_entry);
  }
}

struct Extent {
  Index rows = 0;
  Index lowest_index = 1;
  Index highest_index = 0;
  Index entries = 0;
};

// `starts` holds what comes before each piece, and then the whole.
Table read_sparse(const Text& text, const ColumnPlan& plan, std::span<const Extent> starts,
                  Index first_index) {
  const Extent& whole = starts.back();
  text.context().require_memory(Memory::host, 12.0 * whole.entries + 24.0 * whole.rows,
                                message("the ", whole.entries, " entries of ", text.name()));
  Table table = plan.make_table<double>(text.context(), 0);
  table.row_count = whole.rows;
  table.labels = make_vector<double>(whole.rows);
  if (plan.has_weights()) table.weights = make_vector<double>(whole.rows);
  SparseMatrix& rows = table.sparse.emplace(
      SparseMatrix{table.column_count, make_vector<Index>(whole.rows + 1),
                   make_vector<std::int32_t>(whole.entries), make_vector<double>(whole.entries)});
  text.visit(text.pieces(), [&](Index piece) {
    Index row = starts[piece].rows - 1;
    Index at = starts[piece].entries;
    const auto start_row = [&](double label) {
      table.labels[++row] = label;
      rows.offsets[row + 1] = at;
    };
    parse(text, text.pieces()[piece], start_row, [&](Index index, double value) {
      const Index to = plan.destination(index - first_index);
      if (to == ColumnPlan::kWeight) table.weights[row] = value;
      rows.indices[at] = static_cast<std::int32_t>(to);
      rows.values[at] = value;
      rows.offsets[row + 1] = ++at;
    });
  });
  if (plan.keeps_all()) return table;

  Index kept = 0;
  for (Index row = 0, at = 0; row < whole.rows; rows.offsets[++row] = kept) {
    for (; at < rows.offsets[row + 1]; ++at) {
      if (rows.indices[at] < 0) continue;
      rows.indices[kept] = rows.indices[at];
      rows.values[kept++] = rows.values[at];
    }
  }
  rows.indices.resize(kept);
  rows.values.resize(kept);
  return table;
}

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
      ++extent.entries;
    });
    extents[piece] = extent;
  });
  Extent whole;
  std::vector<Extent> starts = {whole};
  for (const Extent& extent : extents) {
    whole = {whole.rows + extent.rows, std::min(whole.lowest_index, extent.lowest_index),
             std::max(whole.highest_index, extent.highest_index), whole.entries + extent.entries};
    starts.push_back(whole);
  }
  if (whole.rows == 0) file.fail("the file is empty");

  const int first_index = options.first_index.value_or(whole.lowest_index);
  if (whole.lowest_index < first_index)
    file.fail("it has an index 0, but its indices must count from 1 here");
  const Index columns = std::max(whole.highest_index - first_index + 1, options.least_columns);
  if (options.keep_sparse) {
    Table table = read_sparse(text, ColumnPlan(file, columns, {}, options), starts, first_index);
    table.first_index = first_index;
    return table;
  }
  file.context().require_memory(
      Memory::host, static_cast<double>(whole.rows) * static_cast<double>(columns) * sizeof(double),
      message("reading ", file.name(), " as a dense table of ", whole.rows, " x ", columns));
  const ColumnPlan plan(file, columns, {}, options);
  Table table = plan.make_table<double>(file.context(), whole.rows);
  table.labels = make_vector<double>(whole.rows);
  table.first_index = first_index;
  double* cells = std::get<Buffer<double>>(table.cells).data();
  text.visit(pieces, [&](Index piece) {
    Index row = starts[piece].rows - 1;
    const auto start_row = [&](double label) {
      table.labels[++row] = label;
      std::fill_n(cells + row * table.column_count, table.column_count, 0.0);
    };
    parse(text, pieces[piece], start_row, [&](Index index, double value) {
      plan.store(table, cells, row, index - first_index, value);
    });
  });
  return table;
}

}  // namespace reckon::io
