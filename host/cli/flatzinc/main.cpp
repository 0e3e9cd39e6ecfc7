// fzn-reckon: the constraint solver behind MiniZinc's interface for solvers.
#include <algorithm>
#include <format>

#include "host/cli/exit_status.hpp"
#include "host/cli/interrupts.hpp"
#include "host/cli/option.hpp"
#include "host/cli/printing.hpp"
#include "host/core/time_left.hpp"
#include "reckon/io/csp_file.hpp"

namespace reckon::cli {
namespace {

constexpr std::string_view kUsage = R"(Usage: fzn-reckon [OPTION...] MODEL.fzn
Solves a FlatZinc model. For a MiniZinc one: minizinc --solver reckon MODEL.mzn

  -a       all solutions, or each better one
  -i       each better solution
  -n N     stop after N solutions
  -f       ignore the search annotations
  -s       print statistics
  -p N     threads (default: 1)
  -r SEED  seed for random choices (default: 0)
  -t MS    stop after this many milliseconds
)";

struct Settings {
  std::string path;
  bool all = false;
  bool intermediate = false;
  bool free_search = false;
  bool statistics = false;
  bool help = false;
  std::int64_t solutions = 0;
  std::int64_t milliseconds = 0;
  std::int64_t seed = 0;
  int threads = 1;
};

Settings parse(std::span<char*> arguments) {
  Settings settings;
  const std::array options = {flag("-a", settings.all, ""),
                              flag("-i", settings.intermediate, ""),
                              flag("-f", settings.free_search, ""),
                              flag("-s", settings.statistics, ""),
                              flag("--help", settings.help, ""),
                              flag("-h", settings.help, ""),
                              option("-n", "N", settings.solutions, ""),
                              option("-p", "N", settings.threads, ""),
                              option("-r", "SEED", settings.seed, ""),
                              option("-t", "MS", settings.milliseconds, "")};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string word = arguments[i];
    const auto* found = std::ranges::find(options, word, &Option::names);
    if (found != options.end()) {
      if (!found->value_name.empty() && ++i == arguments.size())
        throw InvalidInput(word + " needs a value");
      found->set(arguments[i]);
    } else if (word.starts_with('-') || !settings.path.empty()) {
      throw InvalidInput(std::format("'{}' was not expected; see 'fzn-reckon --help'", word));
    } else {
      settings.path = word;
    }
  }
  if (std::min(settings.solutions, settings.milliseconds) < 0)
    throw InvalidInput("-n and -t must be 0 or more");
  if (settings.path.empty() && !settings.help)
    throw InvalidInput("a FlatZinc file is needed; see 'fzn-reckon --help'");
  return settings;
}

csp::Result solve(const Context& context, const io::FlatZincFile& file, const Settings& settings) {
  csp::Options options = settings.free_search ? csp::Options() : file.search;
  options.seed = static_cast<std::uint64_t>(settings.seed);
  std::int64_t shown = 0;
  const csp::OnSolution show = [&](const csp::Assignment& solution) {
    print(file.describe(solution) + "----------\n");
    return ++shown != settings.solutions;
  };
  const bool optimizes = file.model.objective().has_value();
  const bool wants_several = settings.all || settings.solutions > (optimizes ? 0 : 1);
  options.auxiliary = wants_several ? file.search.auxiliary : 0;
  if (wants_several && !optimizes) return for_each_solution(context, file.model, show, options);

  const bool shows_each = optimizes && (wants_several || settings.intermediate);
  csp::Result result = csp::solve(context, file.model, options, shows_each ? show : nullptr);
  if (result.solution && !shows_each) show(*result.solution);
  if (result.status == csp::Status::satisfied && !optimizes)
    result.stopped = StopReason::iteration_limit;
  return result;
}

// An objective that only the width of our integers stopped has no known optimum.
bool has_run_away(const csp::Model& model, const csp::Result& result) {
  if (std::abs(result.objective) <= csp::kLargestValue / 1024) return false;
  return std::ranges::any_of(model.objective()->sum.terms, [&](const csp::Linear::Term& term) {
    const auto [least, most] = model.range({term.index});
    return (result.objective > 0 ? most : -least) > csp::kLargestValue / 2;
  });
}

std::string_view verdict_of(const csp::Model& model, const csp::Result& result) {
  if (result.status == csp::Status::unsatisfiable) return "=====UNSATISFIABLE=====\n";
  if (result.status == csp::Status::unknown) return "=====UNKNOWN=====\n";
  return result.stopped == StopReason::converged && !has_run_away(model, result) ? "==========\n"
                                                                                 : "";
}

void run(const Settings& settings) {
  if (settings.help) return print(kUsage);
  ContextOptions options = {
      .backend = Backend::cpu, .threads = settings.threads, .stop = watch_for_interrupts()};
  if (settings.milliseconds > 0) options.time_limit = 1e-3 * settings.milliseconds;
  const Context reading(options);
  const Run clock(reading);
  const io::FlatZincFile file = io::read_flatzinc(reading, settings.path);
  const double read_seconds = clock.seconds();
  const csp::Result result = solve(with_time_left(clock), file, settings);
  print(verdict_of(file.model, result));
  if (!settings.statistics) return;
  const auto statistic = [](std::string_view name, auto value) {
    print(std::format("%%%mzn-stat: {}={}\n", name, value));
  };
  // Making the propagators is part of initTime, as it is for Gecode.
  statistic("initTime", std::format("{:.6f}", read_seconds + result.setup_seconds));
  statistic("solveTime", std::format("{:.6f}", result.report.seconds - result.setup_seconds));
  statistic("solutions", result.count);
  statistic("variables", file.model.size());
  statistic("nodes", result.nodes);
  statistic("failures", result.failures);
  if (result.solution && file.model.objective()) statistic("objective", result.objective);
  print("%%%mzn-stat-end\n");
}

}  // namespace
}  // namespace reckon::cli

int main(int argc, char** argv) {
  return reckon::cli::exit_status_of(
      [&] { reckon::cli::run(reckon::cli::parse({argv + 1, argv + argc})); });
}
