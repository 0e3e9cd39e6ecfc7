// reckon bench and reckon generate, over the workloads that the Google Benchmark suite also uses.

#include <algorithm>
#include <format>
#include <memory>

#include "bench/compare.hpp"
#include "host/cli/command.hpp"
#include "reckon/io.hpp"

namespace reckon::cli {
namespace {

struct Settings {
  std::vector<std::string> names;
  bench::Size size = bench::Size::medium;
  bench::Settings overrides;
  int rounds = 3;
  std::string output;
};

struct Row {
  const bench::Workload* workload;
  bench::Settings settings;
  std::vector<bench::Timing> timings;
};

std::vector<Option> sizing_options(const std::shared_ptr<Settings>& settings) {
  const auto set_size = [settings](std::size_t index) {
    settings->size = static_cast<bench::Size>(index);
  };
  const auto set_parameter = [settings](const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos) throw InvalidInput("'" + text + "' is not NAME=VALUE");
    parse_value(text.substr(equals + 1), settings->overrides[text.substr(0, equals)]);
  };
  return {one_of("--size", {bench::kSizeNames.begin(), bench::kSizeNames.end()}, set_size,
                 "The workloads' sizes (default: medium)"),
          {.names = "--set",
           .value_name = "NAME=VALUE",
           .help = "Change a parameter, such as side=2000 or points=1e6; may be repeated",
           .set = set_parameter,
           .repeats = true}};
}

std::string workload_names() {
  std::string names;
  for (const bench::Workload& workload : bench::workloads()) {
    names += std::format("{}{}", names.empty() ? "" : ", ", workload.name);
  }
  return names;
}

std::string describe_rate(double rate) {
  constexpr std::string_view kPrefixes = " kMGTP";
  std::size_t prefix = 0;
  for (; rate >= 1000 && prefix + 1 < kPrefixes.size(); ++prefix) rate /= 1000;
  return std::format("{:.1f} {}", rate, kPrefixes[prefix]);
}

bool agrees(const Row& row) {
  return std::ranges::all_of(row.timings, [](const auto& t) { return t.agrees; });
}

void print_table(const bench::Lineup& lineup, const std::vector<Row>& rows) {
  const bool has_gpu = lineup.why_no_gpu.empty();
  Line header = {"family", "workload", "per second"};
  for (const Context& context : lineup.contexts) {
    const bool is_gpu = context.options().backend == Backend::cuda;
    header.push_back(is_gpu ? "GPU" : counted(context.threads(), "thread"));
  }
  header.insert(header.end(), {has_gpu ? "GPU/CPU" : "GPU", "answers"});
  std::vector<Line> lines = {header};
  for (const Row& row : rows) {
    Line line = {std::string(row.workload->family), std::string(row.workload->name),
                 std::string(row.workload->unit)};
    for (const bench::Timing& timing : row.timings)
      line.push_back(describe_rate(timing.throughput));
    const auto last = row.timings.rbegin();
    line.push_back(has_gpu ? std::format("{:.1f}x", last[0].throughput / last[1].throughput)
                           : "none");
    line.emplace_back(agrees(row) ? "agree" : "DIFFER");
    lines.push_back(line);
  }
  print_columns(lines, {Align::left, Align::left, Align::left, Align::right});
  print(std::format(
      "\nThe CPU ran with {}. {}.\n", to_string(lineup.contexts.front().simd()),
      has_gpu ? "Prepared MDPs and K-means' points were on the GPU before the clock started"
              : "No GPU was measured: " + lineup.why_no_gpu));
}

void write_rows(JsonWriter& json, const bench::Lineup& lineup, const std::vector<Row>& rows) {
  const Index each = std::ssize(lineup.contexts);
  json.key("rows").array(std::ssize(rows) * each, [&](Index i) {
    const Row& row = rows[i / each];
    const bench::Timing& timing = row.timings[i % each];
    json.object([&] {
      json.field("family", row.workload->family);
      json.field("workload", row.workload->name);
      json.field("backend", to_string(timing.report.backend));
      json.field("threads", timing.report.threads);
      json.field("seconds", timing.report.seconds);
      json.field("throughput", timing.throughput);
      json.field("unit", std::format("{}/s", row.workload->unit));
      json.field("agrees", timing.agrees);
      json.key("settings").object([&] {
        for (const auto& [name, value] : row.settings) json.field(name, value);
      });
    });
  });
  if (!lineup.why_no_gpu.empty()) json.field("no_gpu", lineup.why_no_gpu);
}

void run_bench(Invocation& invocation, const Settings& settings) {
  if (settings.rounds < 1) throw InvalidInput("--rounds must be 1 or more");
  Run run(invocation.context());
  const auto workloads = bench::select_workloads(settings.names, settings.overrides);
  const bench::Lineup lineup(invocation.context().options());
  std::vector<Row> rows;
  for (const bench::Workload* workload : workloads) {
    if (!rows.empty() && run.interrupted() == StopReason::time_limit) {
      print_message("note: the time limit left out " +
                    counted(std::ssize(workloads) - std::ssize(rows), "workload"));
      break;
    }
    run.progress({"workloads", std::ssize(rows), std::ssize(workloads)});
    const bench::Settings sizes = workload->settings(settings.size, settings.overrides);
    const auto timings = compare(lineup, *workload, sizes, invocation.seed(), settings.rounds);
    invocation.throw_if_interrupted();
    rows.push_back({workload, sizes, timings.value()});
  }
  if (invocation.wants_json()) {
    invocation.print_json(run.report(), [&](JsonWriter& json) { write_rows(json, lineup, rows); });
  } else {
    print_table(lineup, rows);
  }
  if (const auto row = std::ranges::find_if_not(rows, agrees); row != rows.end()) {
    throw NoAnswer(std::format("the backends' answers differ on {}", row->workload->name));
  }
}

Matrix<float> with_labels_last(const datasets::LabeledRows& data) {
  const Index features = data.rows.columns();
  Matrix<float> table(data.rows.rows(), features + 1);
  for (Index i = 0; i < table.rows(); ++i) {
    std::copy_n(&data.rows(i, 0), features, &table(i, 0));
    table(i, features) = static_cast<float>(data.labels[i]);
  }
  return table;
}

void run_generate(Invocation& invocation, const Settings& settings) {
  Run run(invocation.context());
  const auto workloads = bench::select_workloads(settings.names, settings.overrides);
  if (workloads.front()->name != settings.names.front()) {
    throw InvalidInput("name one workload, not a family; there are " + workload_names());
  }
  const bench::Workload& workload = *workloads.front();
  const bench::Settings sizes = workload.settings(settings.size, settings.overrides);
  const bench::Input input = workload.generate(invocation.context(), sizes, invocation.seed());
  const RunReport report = run.report();
  std::string contents;
  invocation.save(settings.output, [&] {
    if (const auto* mdp = std::get_if<Mdp>(&input)) {
      io::write_mdp(settings.output, *mdp);
      contents = counted(mdp->states(), "state") + ", " + counted(mdp->transitions(), "transition");
    } else if (const auto* net = std::get_if<BayesNet>(&input)) {
      io::write_network(settings.output, *net);
      contents = counted(net->size(), "variable");
    } else if (const auto* data = std::get_if<datasets::LabeledRows>(&input)) {
      io::write_table(settings.output, with_labels_last(*data));
      contents = counted(data->rows.rows(), "row") + ", " +
                 counted(data->rows.columns(), "feature") + " and a label";
    } else if (const auto* openings = std::get_if<bench::Openings>(&input)) {
      io::write_positions(settings.output, *openings);
      contents = counted(std::ssize(*openings), "position");
    } else {
      const auto& points = std::get<Matrix<float>>(input);
      io::write_table(settings.output, points);
      contents = counted(points.rows(), "row") + ", " + counted(points.columns(), "column");
    }
  });
  if (!invocation.wants_json()) {
    return invocation.print_summary(report, {{"wrote", settings.output + ": " + contents}});
  }
  invocation.print_json(report, [&](JsonWriter& json) {
    json.field("workload", workload.name);
    json.field("output", settings.output);
  });
}

}  // namespace

Command bench_command() {
  const auto settings = std::make_shared<Settings>();
  std::vector<Option> options = sizing_options(settings);
  options.push_back(repeated("FAMILY", "NAME", settings->names,
                             "Families, or workloads: " + workload_names() + " (default: all)"));
  options.push_back(option("--rounds", "N", settings->rounds,
                           "Timed runs, of which the best counts (default: 3)"));
  return {.name = "bench",
          .summary = "Compare the throughput of one CPU thread, all threads and the GPU.",
          .example = "reckon bench kmeans --size small",
          .options = std::move(options),
          .run = [settings](Invocation& invocation) { run_bench(invocation, *settings); }};
}

Command generate_command() {
  const auto settings = std::make_shared<Settings>();
  settings->names.resize(1);
  std::vector<Option> options = sizing_options(settings);
  options.push_back(
      required(option("WORKLOAD", "NAME", settings->names.front(), "One of " + workload_names())));
  options.push_back(required(output_option(
      "--output", settings->output, "CSV, .npy for points, or .bif for a network (required)")));
  return {.name = "generate",
          .summary = "Write a benchmark's seeded input to a file.",
          .example = "reckon generate grid --set side=300 --output grid.csv",
          .options = std::move(options),
          .run = [settings](Invocation& invocation) { run_generate(invocation, *settings); }};
}

}  // namespace reckon::cli
