#include "host/cli/invocation.hpp"

#include <chrono>

#include "host/cli/interrupts.hpp"
#include "host/cli/progress_line.hpp"
#include "host/core/message.hpp"
#include "reckon/io/output_file.hpp"
#include "reckon/io/reading.hpp"

namespace reckon::cli {
namespace {

Context make_context(ContextOptions options) {
  options.stop = watch_for_interrupts();
  options.progress = progress_on_terminal();
  return Context(std::move(options));
}

}  // namespace

std::vector<Option> common_options(CommonSettings& settings) {
  ContextOptions& context = settings.context;
  const auto set_memory = [&context](const std::string& text) {
    context.memory_budget = parse_bytes(text);
  };
  std::vector<Option> options;
  add_group(options, "Common options",
            {
                choice("--backend", context.backend, choices_up_to(Backend::cuda),
                       "Where to run (default: auto)"),
                option("--threads", "N", context.threads, "CPU threads (default: all)"),
                choice("--simd", context.simd, choices_up_to(Simd::avx512_vnni),
                       "Vector instructions (default: the best here)"),
                option("--device", "N", context.device, "CUDA device (default: 0)"),
                {"--memory", "SIZE",
                 "Memory budget, such as 4G (default: half of what is available)", set_memory},
                option("--time-limit", "SECONDS", context.time_limit,
                       "Stop computing then, with the answer so far"),
                option("--seed", "N", settings.seed, "Seed for random choices (default: 0)"),
                flag("--json", settings.json, "Print the whole answer as one JSON object"),
            });
  return options;
}

Option output_option(std::string names, std::string& path, std::string help) {
  return {std::move(names), "FILE", std::move(help), [&path](const std::string& text) {
            parse_value(text, path);
            io::OutputFile::require_writable(path);
          }};
}

Invocation::Invocation(const CommonSettings& settings)
    : context_(make_context(settings.context)), seed_(settings.seed), json_(settings.json) {}

double Invocation::now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Invocation::throw_if_interrupted() const {
  if (context_.options().stop.stop_requested()) throw io::Cancelled();
}

void Invocation::save(const std::string& path, const std::function<void()>& write) const {
  if (path.empty()) return;
  clear_progress_line();
  finish_despite_interrupts([&] {
    throw_if_interrupted();
    write();
  });
}

void Invocation::print_json(const RunReport& report,
                            const std::function<void(JsonWriter&)>& write_fields) const {
  throw_if_interrupted();
  JsonWriter json;
  json.object([&] {
    write_fields(json);
    json.key("report").object([&] {
      json.field("backend", to_string(report.backend));
      json.field("reason", report.reason);
      json.field("threads", report.threads);
      json.field("seconds", report.seconds);
      json.field("startup_seconds", report.startup_seconds);
      json.field("transfer_seconds", report.transfer_seconds);
      json.field("compute_seconds", report.compute_seconds);
      json.field("load_seconds", load_seconds_);
    });
  });
  json.finish();
}

void Invocation::print_summary(const RunReport& report, std::vector<Line> lines) const {
  throw_if_interrupted();
  const std::string threads =
      report.backend == Backend::cpu ? ", " + counted(report.threads, "thread") : "";
  lines.push_back(
      {"backend", message(to_string(report.backend), threads, " (", report.reason, ")")});
  lines.push_back({"time", message(describe_seconds(report.seconds), ", after ",
                                   describe_seconds(load_seconds_), " of loading")});
  print_columns(lines);
}

void write_outcome(JsonWriter& json, Index iterations, StopReason stopped) {
  json.field("iterations", iterations);
  json.field("converged", stopped == StopReason::converged);
  json.field("stopped", to_string(stopped));
}

Line describe_outcome(Index iterations, StopReason stopped) {
  if (stopped == StopReason::converged) return {"iterations", message(iterations, ", converged")};
  return {"iterations",
          message(iterations, ", NOT converged: stopped at the ", to_string(stopped))};
}

}  // namespace reckon::cli
