// From a table to a classifier's input.
#include <algorithm>
#include <cmath>

#include "host/core/message.hpp"
#include "reckon/io/model_file.hpp"

namespace reckon::io {

Schema make_schema(const Table& table, bool standardize) {
  Schema schema = {table.column_count, table.column_names, table.label_names, table.first_index};
  if (!standardize) return schema;
  const SamplesView rows = table.samples();
  const auto count = static_cast<double>(rows.rows());
  // Sums about each column's first cell keep a far offset out, and are 0 for a constant column.
  std::vector<double> origins(schema.columns);
  std::vector<double> sums(schema.columns);
  std::vector<double> squares(schema.columns);
  std::vector<double> absent(schema.columns, count);
  rows.for_each_cell(0, [&](Index j, double cell) { origins[j] = cell; });
  for (Index i = 0; i < rows.rows(); ++i) {
    rows.for_each_cell(i, [&](Index j, double cell) {
      sums[j] += cell - origins[j];
      squares[j] += (cell - origins[j]) * (cell - origins[j]);
      --absent[j];
    });
  }
  for (Index j = 0; j < schema.columns; ++j) {
    const double mean = (sums[j] - absent[j] * origins[j]) / count;
    const double variance =
        (squares[j] + absent[j] * origins[j] * origins[j]) / count - mean * mean;
    if (!std::isfinite(variance))
      throw InvalidInput(message("column ", j + 1, " is too large to standardize"));
    schema.offsets.push_back(rows.is_sparse() ? 0 : origins[j] + mean);
    schema.scales.push_back(variance > 0 ? std::sqrt(variance) : 1);
  }
  return schema;
}

SamplesView apply_schema(const Schema& schema, const Table& table, Samples& spare) {
  const Index scaled = std::ssize(schema.scales);
  const auto convert = [&](Index j, double cell) {
    return j < scaled ? (cell - schema.offsets[j]) / schema.scales[j] : cell;
  };
  if (table.sparse) {
    if (scaled == 0) return *table.sparse;
    SparseMatrix& rows = spare.emplace<SparseMatrix>();
    rows.columns = std::max(table.column_count, scaled);
    const bool fills =
        std::ranges::any_of(schema.offsets, [](double offset) { return offset != 0; });
    const auto add = [&](Index j, double cell) {
      rows.indices.push_back(static_cast<std::int32_t>(j));
      rows.values.push_back(convert(j, cell));
    };
    for (Index i = 0; i < table.row_count; ++i) {
      Index next = fills ? 0 : scaled;
      table.samples().for_each_cell(i, [&](Index j, double cell) {
        for (; next < std::min(j, scaled); ++next) add(next, 0);
        add(j, cell);
        next = std::max(next, j + 1);
      });
      for (; next < scaled; ++next) add(next, 0);
      rows.offsets.push_back(std::ssize(rows.values));
    }
    return spare;
  }

  const bool same_order = table.column_names.empty() || schema.column_names.empty() ||
                          table.column_names == schema.column_names;
  if (schema.columns == 0 || (scaled == 0 && same_order && table.column_count == schema.columns)) {
    return table.rows();
  }
  Table trained;
  trained.column_count = schema.columns;
  trained.column_names = schema.column_names;
  Matrix<double>& rows = spare.emplace<Matrix<double>>(match_columns(table, trained));
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index j = 0; j < scaled; ++j) rows(i, j) = convert(j, rows(i, j));
  }
  return spare;
}

}  // namespace reckon::io
