// reckon svm train and predict.
#include "reckon/learn/svm.hpp"

#include <algorithm>
#include <memory>

#include "host/cli/command.hpp"
#include "host/cli/labeled_table.hpp"
#include "host/core/message.hpp"
#include "reckon/io.hpp"

namespace reckon::cli {
namespace {

constexpr Index kRowsShown = 10;

struct TrainSettings {
  LabeledInput input;
  std::string model;
  std::vector<std::string> class_weights;
  bool standardize = false;
  bool hard_margin = false;
  std::optional<double> c;
  SvmOptions options;
};

struct PredictSettings {
  LabeledInput input;
  std::string model;
  std::string output;
  std::string decisions;
  bool extra_features = false;
};

// LIBSVM starts each row of a precomputed kernel with its own number, at index 0.
void drop_row_numbers(io::Table& table) {
  if (!table.sparse || table.first_index != 0) return;
  SparseMatrix rest = {.columns = --table.column_count};
  for (Index i = 0; i < table.row_count; ++i) {
    table.samples().for_each_cell(i, [&](Index j, double cell) {
      if (j == 0) return;
      rest.indices.push_back(static_cast<std::int32_t>(j - 1));
      rest.values.push_back(cell);
    });
    rest.offsets.push_back(std::ssize(rest.values));
  }
  table.sparse = std::move(rest);
}

void require_rows_in_order(const io::Table& table, const std::string& path) {
  for (Index i = 0; table.sparse && table.first_index == 0 && i < table.row_count; ++i) {
    double number = 0;
    table.samples().for_each_cell(i,
                                  [&](Index j, double cell) { number = j == 0 ? cell : number; });
    if (number == static_cast<double>(i + 1)) continue;
    throw InvalidInput(
        message(path, ": row ", i + 1, " of a precomputed kernel must start with 0:", i + 1));
  }
}

std::map<double, double> parse_class_weights(const std::vector<std::string>& texts,
                                             const io::Table& table) {
  std::map<double, double> weights;
  for (const std::string& text : texts) {
    const std::size_t mark = text.rfind('=');
    try {
      if (mark == std::string::npos) throw InvalidInput("'" + text + "' is not LABEL=WEIGHT");
      const std::string name = text.substr(0, mark);
      const auto& names = table.label_names;
      auto label = static_cast<double>(std::ranges::find(names, name) - names.begin());
      if (names.empty()) {
        parse_value(name.substr(name.starts_with('+') ? 1 : 0), label);
      } else if (label == static_cast<double>(names.size())) {
        throw InvalidInput("no row has the label '" + name + "'");
      }
      parse_value(text.substr(mark + 1), weights[label]);
    } catch (const InvalidInput& error) {
      throw InvalidInput(message("--class-weight: ", error.what()));
    }
  }
  return weights;
}

void write_fields(JsonWriter& json, const io::Table& table, const SvmResult& result) {
  const SvmModel& model = result.model;
  const auto write_class = [&](Index i) { write_label(json, table.label_names, model.classes[i]); };
  json.field("objective", result.objective);
  json.field("support_vectors", model.coefficients.rows());
  json.field("gap", result.gap);
  json.field("gamma", model.kernel.gamma.value_or(0));
  json.key("classes").array(std::ssize(model.classes), write_class);
  json.key("support_counts").array(model.support_counts);
  json.key("pairs").array(std::ssize(result.pairs), [&](Index p) {
    const SvmPair& pair = result.pairs[p];
    json.object([&] {
      json.key("classes").array(
          2, [&](Index side) { write_class(side == 0 ? pair.first : pair.second); });
      json.field("objective", pair.objective);
      json.field("bias", model.biases[p]);
      json.field("margin", pair.margin);
      if (result.w.rows() == 0) return;
      json.key("w").array(result.w.columns(), [&](Index j) { json.value(result.w(p, j)); });
    });
  });
  write_outcome(json, result.iterations, result.stopped);
}

void train(Invocation& invocation, const TrainSettings& settings) {
  SvmOptions options = settings.options;
  const bool precomputed = options.kernel.type == KernelType::precomputed;
  if (settings.hard_margin && settings.c)
    throw InvalidInput("give either -C or --hard-margin, not both");
  if (settings.standardize && precomputed)
    throw InvalidInput("a precomputed kernel cannot be standardized");
  options.c = settings.hard_margin ? kHardMargin : settings.c.value_or(options.c);

  io::Table table = load_labeled(invocation, settings.input);
  if (table.labels.empty()) {
    throw InvalidInput(settings.input.table +
                       " has no labels; give --label COLUMN or --labels FILE");
  }
  if (precomputed) {
    require_rows_in_order(table, settings.input.table);
    drop_row_numbers(table);
  }
  options.class_weights = parse_class_weights(settings.class_weights, table);
  const io::Schema schema = io::make_schema(table, settings.standardize);
  io::require_svm_format_holds(settings.model, schema, table.labels);
  Samples spare;
  const SvmResult result =
      svm_train(invocation.context(),
                {io::apply_schema(schema, table, spare), table.labels, table.weights}, options);
  invocation.save(settings.model, [&] { io::write_svm(settings.model, result.model, schema); });
  if (!settings.model.empty() && io::libsvm_would_misjudge(settings.model, result.model)) {
    print_message(message("note: reckon can evaluate ", settings.model,
                          ", but svm-predict would lose too many digits; center and scale the "
                          "features to use it there"));
  }

  if (invocation.wants_json()) {
    return invocation.print_json(result.report,
                                 [&](JsonWriter& json) { write_fields(json, table, result); });
  }
  invocation.print_summary(result.report,
                           {{"data", message(counted(table.row_count, "row"), ", ",
                                             counted(table.column_count, "feature"), ", ",
                                             result.model.classes.size(), " classes")},
                            describe_outcome(result.iterations, result.stopped),
                            {"objective", rounded(result.objective, 10)},
                            {"KKT gap", rounded(result.gap, 3)},
                            {"support vectors", message(result.model.coefficients.rows())}});
}

// LIBSVM's models leave out zeros, so a table may rightly be wider. But its extra column may also
// be a label that has pushed the features aside.
void check_width(const PredictSettings& settings, const SvmModel& model, const io::Table& table) {
  const Index known = SamplesView(model.support_vectors).columns();
  bool fits = table.column_count >= known;
  if (!settings.extra_features && model.kernel.type != KernelType::precomputed) {
    table.rows().visit([&](auto cells) {
      for (Index i = 0; i < cells.rows; ++i) {
        for (Index j = known; j < cells.columns; ++j) fits = fits && cells(i, j) == 0;
      }
    });
  }
  if (!fits) throw InvalidInput(message("its width is ", table.column_count, ", not ", known));
}

SamplesView match_model(const PredictSettings& settings, const io::SvmFile& file,
                        const io::Table& table, Samples& spare) {
  const bool knows_width = file.schema.columns > 0;
  try {
    if (!table.sparse && !knows_width) check_width(settings, file.model, table);
    return io::apply_schema(file.schema, table, spare);
  } catch (const InvalidInput& error) {
    std::string advice;
    if (table.column_count > SamplesView(file.model.support_vectors).columns()) {
      advice = "; name the columns that are no features with --weights, --label or --ignore";
      if (!knows_width) advice += ", or give --extra-features if all are features";
    }
    throw InvalidInput(message(settings.input.table, " does not match the features of ",
                               settings.model, ": ", error.what(), advice));
  }
}

void write_predictions(const std::string& path, const io::Schema& schema,
                       const std::vector<double>& labels) {
  const std::string name = "prediction";
  if (schema.label_names.empty()) return io::write_column(path, labels, name);
  if (io::has_npy_extension(path)) throw InvalidInput(path + ": text labels need CSV, not .npy");
  io::CsvWriter csv(path, {&name, 1});
  for (const double label : labels) csv.text(label_text(schema.label_names, label)).end_row();
  csv.commit();
}

void write_decisions(const std::string& path, const io::SvmFile& file,
                     const Matrix<double>& decisions) {
  std::vector<std::string> names;
  const std::vector<double>& classes = file.model.classes;
  for (std::size_t first = 0; first < classes.size(); ++first) {
    for (std::size_t second = first + 1; second < classes.size(); ++second) {
      names.push_back(message("class ", label_text(file.schema.label_names, classes[first]),
                              " against ", label_text(file.schema.label_names, classes[second])));
    }
  }
  io::write_table(path, decisions, names);
}

void predict(Invocation& invocation, const PredictSettings& settings) {
  const io::SvmFile file =
      invocation.load([&] { return io::read_svm(invocation.context(), settings.model); });
  const bool precomputed = file.model.kernel.type == KernelType::precomputed;
  LabeledInput input = settings.input;
  if (!precomputed) input.reading.first_index = file.schema.first_index;
  io::Table table = load_labeled(invocation, input);
  if (precomputed) drop_row_numbers(table);
  Samples spare;
  const SvmPrediction prediction =
      svm_predict(invocation.context(), file.model, match_model(settings, file, table, spare));
  invocation.throw_if_interrupted();
  if (prediction.stopped != StopReason::converged)
    throw NoAnswer("the time limit passed before the last row");
  invocation.save(settings.output,
                  [&] { write_predictions(settings.output, file.schema, prediction.labels); });
  invocation.save(settings.decisions,
                  [&] { write_decisions(settings.decisions, file, prediction.decisions); });

  const auto& names = file.schema.label_names;
  const bool labeled = !table.labels.empty();
  const Index correct = labeled ? count_correct(table, file.schema, prediction.labels) : 0;
  const double accuracy = static_cast<double>(correct) / static_cast<double>(table.row_count);
  if (invocation.wants_json()) {
    return invocation.print_json(prediction.report, [&](JsonWriter& json) {
      json.key("predictions").array(table.row_count, [&](Index i) {
        write_label(json, names, prediction.labels[i]);
      });
      if (labeled) json.field("accuracy", accuracy);
    });
  }
  std::string shown;
  for (Index i = 0; i < std::min(table.row_count, kRowsShown); ++i) {
    shown += (i == 0 ? "" : ", ") + label_text(names, prediction.labels[i]);
  }
  if (table.row_count > kRowsShown) shown += ", ...; --output or --json gives all";
  std::vector<Line> lines = {{"data", counted(table.row_count, "row")}, {"predictions", shown}};
  if (labeled)
    lines.push_back({"accuracy", message(rounded(accuracy, 4), " (", correct, " right)")});
  invocation.print_summary(prediction.report, std::move(lines));
}

Command train_command() {
  using enum KernelType;
  const auto settings = std::make_shared<TrainSettings>();
  SvmOptions& training = settings->options;
  Kernel& kernel = training.kernel;
  std::vector<Option> options = {
      output_option("--model", settings->model,
                    "Write the model: LIBSVM's format if the name ends in .model, else reckon's"),
      choice("--kernel", kernel.type,
             {{"linear", linear},
              {"poly", polynomial},
              {"rbf", rbf},
              {"sigmoid", sigmoid},
              {"precomputed", precomputed}},
             "The kernel function (default: rbf)"),
      option("-C,--cost", "C", settings->c,
             message("The cost of a margin error (default: ", training.c, ")")),
      flag("--hard-margin", settings->hard_margin, "Allow no margin errors"),
      option("--gamma", "G", kernel.gamma,
             "The kernel's scale (default: 1 / (features x variance))"),
      option("--degree", "D", kernel.degree,
             message("Of the polynomial (default: ", kernel.degree, ")")),
      option("--coef0", "R", kernel.coef0,
             message("The constant in poly and sigmoid (default: ", kernel.coef0, ")")),
      option("--tolerance", "E", training.tolerance,
             message("The KKT gap to reach (default: ", training.tolerance, ")")),
      option("--max-iterations", "N", training.max_iterations,
             "Stop a pair of classes soon after this many steps"),
      repeated("--class-weight", "LABEL=WEIGHT", settings->class_weights,
               "Multiply C for a class; may be repeated"),
      option("--weights", "COLUMN", settings->input.reading.weight, "Multiply C for each row"),
      flag("--standardize", settings->standardize,
           "Scale each column to deviation 1, here and in prediction"),
  };
  add_labeled_input(options, settings->input);
  return {.name = "train",
          .summary = "Fit a support vector classifier.",
          .example = "reckon svm train datasets/rings.csv --label ring --model rings.reckon",
          .options = std::move(options),
          .run = [settings](Invocation& invocation) { train(invocation, *settings); }};
}

Command predict_command() {
  const auto settings = std::make_shared<PredictSettings>();
  std::vector<Option> options = {
      required(option("--model", "FILE", settings->model, "From reckon or from LIBSVM (required)")),
      output_option("--output", settings->output, "Write the predictions, as CSV or .npy"),
      output_option("--decisions", settings->decisions,
                    "Write the decision values of each pair of classes, as CSV or .npy"),
      option("--weights", "COLUMN", settings->input.reading.weight,
             "Leave out the weights of training; the accuracy is unweighted"),
      flag("--extra-features", settings->extra_features,
           "Columns past a LIBSVM model's last are features, and 0 in its support vectors"),
  };
  add_labeled_input(options, settings->input);
  return {.name = "predict",
          .summary = "Classify rows, and find the accuracy if they have labels.",
          .example = "reckon svm predict datasets/rings.csv --label ring --model rings.reckon",
          .options = std::move(options),
          .run = [settings](Invocation& invocation) { predict(invocation, *settings); }};
}

}  // namespace

Command svm_command() {
  const Command training = train_command();
  return {.name = "svm",
          .summary = "Support vector classifiers, with LIBSVM's solutions and files.",
          .example = training.example,
          .subcommands = {training, predict_command()}};
}

}  // namespace reckon::cli
