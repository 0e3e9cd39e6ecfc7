#include "reckon/io/table.hpp"

#include <algorithm>
#include <numeric>

#include "host/io/cells.hpp"
#include "host/io/column_plan.hpp"
#include "host/io/file_name.hpp"
#include "host/io/table_formats.hpp"
#include "reckon/io/csv_writer.hpp"

namespace reckon::io {
namespace {

TableFormat find_format(InputFile& file) {
  if (starts_like_npy(file) || has_npy_extension(file.name())) return TableFormat::npy;
  if (starts_like_idx(file)) return TableFormat::idx;
  if (file.peek(4) == "PK\3\4") {
    file.fail("this is a zip archive, such as .xlsx or .npz; save the table as CSV or .npy");
  }
  const std::string extension = format_extension(file.name());
  return extension == ".svm" || extension == ".libsvm" ? TableFormat::libsvm : TableFormat::csv;
}

// For each column of `model`, the column of `table` that holds it.
std::vector<Index> find_sources(const Table& table, const Table& model) {
  std::vector<Index> sources(model.column_count);
  std::ranges::iota(sources, 0);
  if (!table.column_names.empty() && !model.column_names.empty() &&
      table.column_names != model.column_names) {
    const Header header(table.column_names);
    std::vector<bool> taken(table.column_count);
    for (Index column = 0; column < model.column_count; ++column) {
      const std::string& name = model.column_names[column];
      const std::optional<Index> source = header.find(name);
      if (!source || taken[*source]) {
        throw InvalidInput(message("it lacks the column ", quote(name), "; ", header.describe()));
      }
      taken[*source] = true;
      sources[column] = *source;
    }
    for (Index column = 0; column < table.column_count; ++column) {
      if (taken[column]) continue;
      throw InvalidInput(message("it has the extra column ", quote(table.column_names[column])));
    }
  }
  if (table.column_count != model.column_count) {
    throw InvalidInput(message("its width is ", table.column_count, ", not ", model.column_count));
  }
  return sources;
}

template <class T, class WriteCell>
void write_one_column(const std::filesystem::path& path, std::span<const T> values,
                      const std::string& name, WriteCell write_cell) {
  if (has_npy_extension(path)) return write_npy(path, values);
  CsvWriter csv(path, {&name, 1});
  for (const T value : values) (csv.*write_cell)(value).end_row();
  csv.commit();
}

}  // namespace

RowsView Table::rows() const {
  if (sparse) throw InvalidInput("the table is sparse, so it has no dense rows");
  return std::visit(
      [&](const auto& buffer) -> RowsView {
        return MatrixView(buffer.data(), row_count, column_count);
      },
      cells);
}

bool has_npy_extension(const std::filesystem::path& path) {
  return format_extension(path) == ".npy";
}

Table read_table(const Context& context, const std::filesystem::path& path,
                 const TableOptions& options) {
  InputFile file(context, path);
  switch (options.format == TableFormat::automatic ? find_format(file) : options.format) {
    case TableFormat::npy:
      return read_npy(file, options);
    case TableFormat::idx:
      return read_idx(file, options);
    case TableFormat::libsvm:
      return read_libsvm(file, options);
    default:
      return read_csv_table(file, options);
  }
}

Table read_labels(const Context& context, const std::filesystem::path& path, Index rows,
                  const TextOptions& text) {
  TableOptions options = {.label = "-1", .text = text, .labels_only = true};
  Table table = read_table(context, path, options);
  if (std::abs(table.row_count - rows) == 1 && !text.header &&
      std::filesystem::is_regular_file(path)) {
    options.text.header = table.row_count > rows;
    Table again = read_table(context, path, options);
    // A first line that is a number, or that recurs, is a label.
    const auto& names = again.label_names;
    const bool is_label =
        table.row_count > rows &&
        (table.label_names.empty() || std::ranges::count(names, table.label_names[0]) > 0);
    if (again.row_count == rows && !is_label) table = std::move(again);
  }
  if (table.column_count != 0 || table.row_count != rows) {
    throw InvalidInput(message(path.string(), ": the labels must be 1 column of ", rows,
                               " rows, not ", table.column_count + 1, " of ", table.row_count));
  }
  return table;
}

Matrix<double> match_columns(const Table& table, const Table& model) {
  const std::vector<Index> sources = find_sources(table, model);
  Matrix<double> matched(table.row_count, model.column_count);
  table.rows().visit([&](auto cells) {
    for (Index i = 0; i < matched.rows(); ++i) {
      for (Index j = 0; j < matched.columns(); ++j) matched(i, j) = cells(i, sources[j]);
    }
  });
  return matched;
}

void write_table(const std::filesystem::path& path, RowsView rows,
                 std::span<const std::string> column_names) {
  if (rows.memory() != Memory::host) throw InvalidInput("write_table needs rows in host memory");
  if (!column_names.empty() && std::ssize(column_names) != rows.columns()) {
    throw InvalidInput(message("write_table has ", column_names.size(), " names for ",
                               rows.columns(), " columns"));
  }
  if (has_npy_extension(path)) return write_npy(path, rows);
  CsvWriter csv(path, column_names);
  rows.visit([&](auto cells) {
    for (Index i = 0; i < cells.rows; ++i) {
      for (Index j = 0; j < cells.columns; ++j) csv.number(cells(i, j));
      csv.end_row();
    }
  });
  csv.commit();
}

void write_column(const std::filesystem::path& path, std::span<const double> values,
                  const std::string& name) {
  write_one_column(path, values, name, &CsvWriter::number);
}

void write_column(const std::filesystem::path& path, std::span<const std::int32_t> values,
                  const std::string& name) {
  write_one_column(path, values, name, &CsvWriter::integer);
}

}  // namespace reckon::io
