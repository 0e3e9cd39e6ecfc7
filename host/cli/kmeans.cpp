// reckon kmeans: clusters the rows of a table, or assigns them to given centroids.
#include "reckon/learn/kmeans.hpp"

#include <algorithm>
#include <filesystem>
#include <memory>

#include "host/cli/command.hpp"
#include "host/cli/input_options.hpp"
#include "host/core/message.hpp"
#include "reckon/io.hpp"

namespace reckon::cli {
namespace {

constexpr Index kClustersShown = 20;
constexpr Index kFeaturesShown = 6;

struct Settings {
  std::string table;
  std::optional<int> clusters;
  std::string init = "kmeans++";
  std::string weights;
  std::string output;
  std::string assignments;
  io::TableOptions reading;
  KMeansOptions fitting;

  bool init_is_file() const { return init != "kmeans++" && init != "random"; }
};

struct Input {
  io::Table data;
  Matrix<double> centroids;  // Empty unless --init names a file.
};

bool names_file(const std::string& text) {
  std::error_code error;
  return std::filesystem::exists(text, error) && !std::filesystem::is_directory(text, error);
}

io::Table load_table(Invocation& invocation, const std::string& path,
                     const io::TableOptions& options = {}) {
  return invocation.load([&] { return io::read_table(invocation.context(), path, options); });
}

std::vector<double> load_weights(Invocation& invocation, const Settings& settings, Index points) {
  io::TextOptions text = settings.reading.text;
  text.header.reset();
  const io::Table table = load_table(invocation, settings.weights, {.text = text});
  if (table.column_count != 1 || table.row_count != points) {
    throw InvalidInput(message(settings.weights, ": the weights must be one column of ",
                               counted(points, "row"), ", not ",
                               counted(table.column_count, "column"), " of ", table.row_count));
  }
  return table.rows().visit(
      [](auto cells) { return std::vector<double>(cells.data, cells.data + cells.rows); });
}

Input load(Invocation& invocation, const Settings& settings) {
  io::Table init;
  if (settings.init_is_file()) {
    if (!names_file(settings.init)) {
      throw InvalidInput("--init: '" + settings.init + "' is not kmeans++, random or a file");
    }
    init = load_table(invocation, settings.init);
    if (settings.clusters && *settings.clusters != init.row_count) {
      throw InvalidInput(message("-k is ", *settings.clusters, ", but ", settings.init, " has ",
                                 counted(init.row_count, "row")));
    }
  } else if (!settings.clusters) {
    throw InvalidInput("-k is required, unless --init names a file of centroids");
  }

  io::TableOptions reading = settings.reading;
  reading.least_columns = init.column_count;
  const bool weights_in_file = names_file(settings.weights);
  if (!weights_in_file) reading.weight = settings.weights;
  Input input = {.data = load_table(invocation, settings.table, reading), .centroids = {}};
  if (weights_in_file)
    input.data.weights = load_weights(invocation, settings, input.data.row_count);

  const std::vector<double>& weights = input.data.weights;
  const auto negative = std::ranges::find_if(weights, [](double weight) { return weight < 0; });
  if (negative != weights.end()) {
    throw InvalidInput(message(weights_in_file ? settings.weights : settings.table, ": row ",
                               negative - weights.begin() + 1,
                               " of the data has the negative weight ", *negative));
  }
  try {
    if (settings.init_is_file()) input.centroids = io::match_columns(init, input.data);
  } catch (const InvalidInput& error) {
    throw InvalidInput(message(settings.init, " does not match the features of ", settings.table,
                               ": ", error.what()));
  }
  return input;
}

// What a fit of no iterations gives, for points too few to fit.
KMeansResult assign(const Context& context, const Input& input) {
  Assignment assignment = assign_clusters(context, input.centroids, input.data.rows());
  KMeansResult result;
  result.stopped = StopReason::iteration_limit;
  result.report = assignment.report;
  result.centroids = input.centroids;
  result.labels = std::move(assignment.labels);
  result.sizes.resize(input.centroids.rows());
  for (Index i = 0; i < input.data.row_count; ++i) {
    ++result.sizes[result.labels[i]];
    result.inertia +=
        assignment.squared_distances[i] * (input.data.weights.empty() ? 1 : input.data.weights[i]);
  }
  return result;
}

KMeansResult fit(const Invocation& invocation, const Settings& settings, const Input& input) {
  KMeansOptions options = settings.fitting;
  if (options.max_iterations == 0 && input.data.row_count < input.centroids.rows()) {
    return assign(invocation.context(), input);
  }
  options.clusters = settings.clusters.value_or(0);
  options.init = settings.init == "random" ? KMeansInit::random : KMeansInit::plus_plus;
  options.initial_centroids = input.centroids;
  options.seed = invocation.seed();
  return kmeans(invocation.context(), {input.data.rows(), input.data.weights}, options);
}

void write_fields(JsonWriter& json, const io::Table& data, const KMeansResult& result) {
  const Matrix<double>& centroids = result.centroids;
  json.field("points", data.row_count);
  if (!data.column_names.empty()) json.key("columns").array(data.column_names);
  json.key("centroids").array(centroids.rows(), [&](Index i) {
    json.array(centroids.columns(), [&](Index j) { json.value(centroids(i, j)); });
  });
  json.key("sizes").array(result.sizes);
  json.field("inertia", result.inertia);
  write_outcome(json, result.iterations, result.stopped);
}

void print_for_person(const Invocation& invocation, const io::Table& data,
                      const KMeansResult& result) {
  const Index clusters = result.centroids.rows();
  invocation.print_summary(result.report, {
                                              {"data", counted(data.row_count, "point") + ", " +
                                                           counted(data.column_count, "feature")},
                                              describe_outcome(result.iterations, result.stopped),
                                              {"inertia", rounded(result.inertia, 10)},
                                          });
  const Index features = std::min(data.column_count, kFeaturesShown);
  std::vector<Line> lines = {{}, {"cluster", "size"}};
  for (Index j = 0; j < features; ++j) {
    lines.back().push_back(data.column_names.empty() ? message("feature ", j + 1)
                                                     : data.column_names[j]);
  }
  for (Index i = 0; i < std::min(clusters, kClustersShown); ++i) {
    lines.push_back({message(i), message(result.sizes[i])});
    for (Index j = 0; j < features; ++j) lines.back().push_back(rounded(result.centroids(i, j)));
  }
  print_columns(lines, {Align::right});
  if (clusters > kClustersShown || data.column_count > features) {
    print(message("... of ", counted(clusters, "centroid"), " with ",
                  counted(data.column_count, "feature"), "; --output or --json gives all\n"));
  }
}

void cluster(Invocation& invocation, const Settings& settings) {
  const Input input = load(invocation, settings);
  const KMeansResult result = fit(invocation, settings, input);
  invocation.save(settings.output, [&] {
    io::write_table(settings.output, result.centroids, input.data.column_names);
  });
  invocation.save(settings.assignments,
                  [&] { io::write_column(settings.assignments, result.labels, "cluster"); });
  if (!invocation.wants_json()) return print_for_person(invocation, input.data, result);
  invocation.print_json(result.report,
                        [&](JsonWriter& json) { write_fields(json, input.data, result); });
}

}  // namespace

Command kmeans_command() {
  const auto settings = std::make_shared<Settings>();
  KMeansOptions& fitting = settings->fitting;
  std::vector<Option> options = {
      required(option("TABLE", "FILE", settings->table,
                      "The points, one to a row: CSV, TSV, .npy, IDX or LIBSVM")),
      option("-k,--clusters", "K", settings->clusters,
             "How many clusters (required, unless --init names a file)"),
      option("--init", "kmeans++|random|FILE", settings->init,
             "The first centroids (default: kmeans++)"),
      option("--max-iterations", "N", fitting.max_iterations,
             message("Most centroid updates; 0 keeps the first (default: ", fitting.max_iterations,
                     ")")),
      option("--tolerance", "E", fitting.tolerance,
             message("Stop when the inertia falls by less than this fraction; 0 runs until no "
                     "label changes (default: ",
                     fitting.tolerance, ")")),
      option("--restarts", "N", fitting.restarts,
             message("Keep the best of N runs (default: ", fitting.restarts, ")")),
      option("--weights", "COLUMN|FILE", settings->weights, "A weight for each point"),
      output_option("--output", settings->output, "Write the centroids, as CSV or .npy"),
      output_option("--assignments", settings->assignments,
                    "Write each row's cluster, as CSV or .npy"),
  };
  add_table_options(options, settings->reading);
  return {.name = "kmeans",
          .summary = "Cluster the rows of a table by exact K-means.",
          .example =
              "reckon kmeans datasets/blobs.csv -k 3 --output centroids.csv\n"
              "  reckon kmeans new.csv --init centroids.csv --max-iterations 0 --assignments "
              "clusters.csv",
          .options = std::move(options),
          .run = [settings](Invocation& invocation) { cluster(invocation, *settings); }};
}

}  // namespace reckon::cli
