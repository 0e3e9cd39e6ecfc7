#include "host/io/column_plan.hpp"
#include "host/io/delimited_text.hpp"
#include "host/io/names.hpp"
#include "host/io/table_formats.hpp"

namespace reckon::io {
namespace {

constexpr std::string_view kTextColumnAdvice =
    "; if this column is no feature, give --label or --ignore";

// Labels are read as names. If all of them spell numbers, they are those numbers.
void settle_labels(const NameIndex& names, char decimal, Table& table) {
  std::vector<double> numbers;
  for (std::int32_t i = 0; i < names.size(); ++i) {
    const std::optional<double> number = parse_number(names[i], decimal);
    if (!number) {
      table.label_names = names.names();
      return;
    }
    numbers.push_back(*number);
  }
  for (double& label : table.labels) label = numbers[static_cast<Index>(label)];
}

}  // namespace

Table read_csv_table(InputFile& file, const TableOptions& options) {
  DelimitedText text(file, options.text);
  const Layout& layout = text.layout();
  const ColumnPlan plan(file, layout.columns, layout.names, options);
  Table table = plan.make_table<double>(file.context(), text.slots());
  table.notes.insert(table.notes.begin(), layout.notes.begin(), layout.notes.end());

  double* cells = std::get<Buffer<double>>(table.cells).data();
  NameColumn labels(text);
  table.row_count = text.read_rows([&](RowCursor& cursor, Index slot, Index piece) {
    for (Index column = 0; column < layout.columns; ++column) {
      const Index to = plan.destination(column);
      if (to == ColumnPlan::kIgnored) {
        cursor.text();
      } else if (to == ColumnPlan::kLabel) {
        table.labels[slot] = labels.read(cursor, piece);
      } else {
        plan.store(table, cells, slot, column, cursor.number(kTextColumnAdvice));
      }
    }
  });

  text.close_gaps(cells, table.column_count);
  if (plan.has_weights()) {
    text.close_gaps(table.weights.data());
    table.weights.resize(table.row_count);
  }
  if (plan.has_labels()) {
    NameIndex names;
    labels.merge_into(names, [&](Index slot) -> double& { return table.labels[slot]; });
    text.close_gaps(table.labels.data());
    table.labels.resize(table.row_count);
    settle_labels(names, layout.decimal, table);
  }
  return table;
}

}  // namespace reckon::io
