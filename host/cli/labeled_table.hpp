// A classifier's table, with its labels from a column or from a file of their own.
#pragma once

#include <string>
#include <vector>

#include "host/cli/invocation.hpp"
#include "reckon/io/model_file.hpp"

namespace reckon::cli {

struct LabeledInput {
  std::string table;
  std::string labels;
  io::TableOptions reading;
};

/// TABLE, --labels, and the options for reading a table.
void add_labeled_input(std::vector<Option>& options, LabeledInput& input);

/// LIBSVM text stays sparse.
io::Table load_labeled(Invocation& invocation, const LabeledInput& input);

/// A label as the user wrote it.
std::string label_text(const std::vector<std::string>& names, double label);
void write_label(JsonWriter& json, const std::vector<std::string>& names, double label);

/// How many of the table's labels equal the predictions of a model with this schema.
Index count_correct(const io::Table& table, const io::Schema& schema,
                    std::span<const double> predictions);

}  // namespace reckon::cli
