#include "host/cli/labeled_table.hpp"

#include <cmath>
#include <cstdlib>
#include <format>

#include "host/cli/input_options.hpp"

namespace reckon::cli {

void add_labeled_input(std::vector<Option>& options, LabeledInput& input) {
  options.insert(options.begin(), required(option("TABLE", "FILE", input.table,
                                                  "The rows: CSV, TSV, .npy, IDX or LIBSVM")));
  options.push_back(
      option("--labels", "FILE", input.labels, "The labels, as a table of one column"));
  add_table_options(options, input.reading);
}

io::Table load_labeled(Invocation& invocation, const LabeledInput& input) {
  if (!input.labels.empty() && !input.reading.label.empty()) {
    throw InvalidInput("give either --label or --labels, not both");
  }
  io::TableOptions reading = input.reading;
  reading.keep_sparse = true;
  io::Table table =
      invocation.load([&] { return io::read_table(invocation.context(), input.table, reading); });
  if (input.labels.empty()) return table;

  io::Table labels = invocation.load([&] {
    return io::read_labels(invocation.context(), input.labels, table.row_count,
                           {.encoding = reading.text.encoding});
  });
  table.labels = std::move(labels.labels);
  table.label_names = std::move(labels.label_names);
  return table;
}

std::string label_text(const std::vector<std::string>& names, double label) {
  return names.empty() ? std::format("{}", label + 0.0) : names[static_cast<std::size_t>(label)];
}

void write_label(JsonWriter& json, const std::vector<std::string>& names, double label) {
  if (names.empty()) return json.value(label);
  json.value(names[static_cast<std::size_t>(label)]);
}

Index count_correct(const io::Table& table, const io::Schema& schema,
                    std::span<const double> predictions) {
  // A column of labels is read as numbers only if all of them are, so "01" may meet 1.
  const auto as_number = [](const std::vector<std::string>& names, double label) {
    if (names.empty()) return label;
    const std::string& name = names[static_cast<std::size_t>(label)];
    char* end = nullptr;
    const double number = std::strtod(name.c_str(), &end);
    return *end == '\0' ? number : std::nan("");
  };
  const bool both_text = !table.label_names.empty() && !schema.label_names.empty();
  Index correct = 0;
  for (Index i = 0; i < table.row_count; ++i) {
    correct += both_text ? label_text(table.label_names, table.labels[i]) ==
                               label_text(schema.label_names, predictions[i])
                         : as_number(table.label_names, table.labels[i]) ==
                               as_number(schema.label_names, predictions[i]);
  }
  return correct;
}

}  // namespace reckon::cli
