// reckon bayes separated, sample and convert.
#include "host/cli/bayes.hpp"

#include <memory>

#include "host/cli/input_options.hpp"
#include "reckon/bayes/inference.hpp"
#include "reckon/core/parallel.hpp"
#include "reckon/core/run.hpp"
#include "reckon/io/csv_writer.hpp"
#include "reckon/io/table.hpp"

namespace reckon::cli {
namespace {

struct Settings : NetworkSource {
  std::string x;
  std::string y;
  Names given;
  Index samples = 1000;
  std::string output;
};

void run_separated(Invocation& invocation, const Settings& settings) {
  const BayesNet net = settings.load(invocation);
  Run run(invocation.context());
  const bool separated =
      net.d_separated({net.find(settings.x)}, {net.find(settings.y)}, net.find_all(settings.given));
  if (!invocation.wants_json()) {
    return invocation.print_summary(
        run.report(), {{"separated", separated ? "yes: independent, whatever the tables"
                                               : "no: the graph lets them depend on each other"}});
  }
  invocation.print_json(run.report(),
                        [&](JsonWriter& json) { json.field("separated", separated); });
}

// Draws the samples a part at a time, so that memory does not grow with their number.
template <class TakeRow>
RunReport draw_rows(const Invocation& invocation, const BayesNet& net, Index samples,
                    const TakeRow& take_row) {
  constexpr Index kCellsAtOnce = 1 << 21;
  if (samples < 1) throw InvalidInput("--samples must be 1 or more");
  const Run whole(invocation.context());
  Matrix<std::int32_t> part(std::min(samples, divide_up(kCellsAtOnce, net.size())), net.size());
  RunReport total;
  for (Index first = 0; first < samples; first += part.rows()) {
    const auto rows = part.view().slice(0, std::min(part.rows(), samples - first));
    const ForwardSummary drawn =
        forward_sample_into(invocation.context(), net, rows, {invocation.seed(), first});
    invocation.throw_if_interrupted();
    if (whole.interrupted()) throw NoAnswer("the time limit passed before all samples were drawn");
    for (Index row = 0; row < rows.rows; ++row) take_row(rows.row(row));
    const RunReport before = std::exchange(total, drawn.report);
    for (const auto seconds : {&RunReport::seconds, &RunReport::startup_seconds,
                               &RunReport::transfer_seconds, &RunReport::compute_seconds}) {
      total.*seconds += before.*seconds;
    }
    whole.progress({"samples", first + rows.rows, samples});
  }
  return total;
}

RunReport save_samples(const Invocation& invocation, const BayesNet& net,
                       const Settings& settings) {
  if (io::has_npy_extension(settings.output)) {
    throw InvalidInput("samples hold the names of states, so they are written as CSV or TSV");
  }
  io::CsvWriter csv(settings.output);
  std::vector<Names> cells(net.size());
  for (int i = 0; i < net.size(); ++i) {
    csv.text(net.variable(i).name);
    for (const std::string& state : net.variable(i).states) {
      cells[i].push_back(io::CsvWriter::spell_text(state));
    }
  }
  csv.end_row();
  const RunReport report = draw_rows(invocation, net, settings.samples, [&](auto states) {
    for (int i = 0; i < states.size; ++i) csv.cell(cells[i][states[i]]);
    csv.end_row();
  });
  csv.commit();
  return report;
}

void run_sample(Invocation& invocation, const Settings& settings) {
  constexpr Index kShown = 20;
  const BayesNet net = settings.load(invocation);
  if (!settings.output.empty()) {
    const RunReport report = save_samples(invocation, net, settings);
    if (!invocation.wants_json()) {
      return invocation.print_summary(
          report, {{"wrote", settings.output + ": " + counted(settings.samples, "sample")}});
    }
    return invocation.print_json(report, [&](JsonWriter& json) {
      json.field("samples", settings.samples);
      json.field("output", settings.output);
    });
  }

  const Index count =
      invocation.wants_json() ? settings.samples : std::min(settings.samples, kShown);
  invocation.context().require_memory(Memory::host, 64.0 * count * net.size(),
                                      "holding the samples, without --output,");
  std::vector<Line> lines(1);
  for (int i = 0; i < net.size(); ++i) lines[0].push_back(net.variable(i).name);
  const RunReport report = draw_rows(invocation, net, count, [&](auto states) {
    Line& line = lines.emplace_back();
    for (int i = 0; i < states.size; ++i) line.push_back(net.variable(i).states[states[i]]);
  });
  if (invocation.wants_json()) {
    return invocation.print_json(report, [&](JsonWriter& json) {
      json.field("samples", count);
      json.key("variables").array(lines[0]);
      json.key("rows").array(count, [&](Index row) { json.array(lines[row + 1]); });
    });
  }
  print_columns(lines);
  if (count < settings.samples) print("... --output or --json gives all\n");
}

void run_convert(Invocation& invocation, const Settings& settings) {
  const BayesNet net = settings.load(invocation);
  Run run(invocation.context());
  invocation.save(settings.output, [&] { io::write_network(settings.output, net); });
  if (!invocation.wants_json()) {
    return invocation.print_summary(
        run.report(), {{"wrote", settings.output + ": " + counted(net.size(), "variable")}});
  }
  invocation.print_json(run.report(),
                        [&](JsonWriter& json) { json.field("output", settings.output); });
}

}  // namespace

std::vector<Option> NetworkSource::with_source_options(std::vector<Option> options) {
  options.insert(options.begin(),
                 required(option("NET", "FILE", path, "A BIF, XMLBIF, Hugin NET or UAI file")));
  options.push_back(encoding_option(encoding));
  return options;
}

BayesNet NetworkSource::load(Invocation& invocation) const {
  return invocation.load([&] { return io::read_network(invocation.context(), path, encoding); });
}

Command bayes_command() {
  const auto settings = std::make_shared<Settings>();
  const auto running = [settings](void (*run)(Invocation&, const Settings&)) {
    return [settings, run](Invocation& invocation) { run(invocation, *settings); };
  };
  const Command query = bayes_query_command();
  const Command separated = {
      .name = "separated",
      .summary = "Say whether the graph makes two variables independent (d-separation).",
      .example = "reckon bayes separated datasets/burglary.bif Burglary Earthquake --given Alarm",
      .options = settings->with_source_options(
          {required(option("X", "VAR", settings->x, "One variable")),
           required(option("Y", "VAR", settings->y, "The other")),
           repeated("--given", "VAR", settings->given, "An observed variable; may be repeated")}),
      .run = running(run_separated)};
  const Command sample = {
      .name = "sample",
      .summary = "Draw independent samples of every variable.",
      .example = "reckon bayes sample datasets/burglary.bif --samples 100000 --output cases.csv",
      .options = settings->with_source_options(
          {option("--samples", "N", settings->samples, "How many (default: 1000)"),
           output_option("--output", settings->output, "A CSV file of the states' names")}),
      .run = running(run_sample)};
  const Command convert = {
      .name = "convert",
      .summary = "Write a network in another format.",
      .example = "reckon bayes convert datasets/burglary.bif --output burglary.dot",
      .options = settings->with_source_options({required(output_option(
          "--output", settings->output, "A .bif, .xmlbif or Graphviz .dot file (required)"))}),
      .run = running(run_convert)};
  return {.name = "bayes",
          .summary = "Discrete Bayesian networks.",
          .example = query.example,
          .subcommands = {query, separated, sample, convert}};
}

}  // namespace reckon::cli
