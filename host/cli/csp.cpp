// reckon csp: sudokus, graph coloring and queens.
#include "reckon/csp.hpp"

#include <format>
#include <ranges>

#include "host/cli/command.hpp"
#include "host/cli/input_options.hpp"
#include "host/core/time_left.hpp"
#include "reckon/io/csp_file.hpp"

namespace reckon::cli {
namespace {

using namespace csp;

constexpr double kUsualColoringSeconds = 10;
constexpr Index kMostQueensByBacktracking = 50;
constexpr Index kPuzzlesShown = 20;

enum class QueensMethod { automatic, backtrack, min_conflicts };

struct Settings {
  std::string input;
  std::string encoding = "UTF-8";
  std::optional<Index> colors;
  Index queens = 0;
  bool count = false;
  QueensMethod method = QueensMethod::automatic;
};

void write_status(JsonWriter& json, Status status, StopReason stopped) {
  json.field("status", to_string(status));
  json.field("stopped", to_string(stopped));
}

std::string listed(const std::vector<Value>& values) {
  return abridged(std::ssize(values), [&](Index i) { return std::to_string(values[i]); });
}

std::string describe_absence(Status status, StopReason stopped) {
  return status == Status::unsatisfiable
             ? "there is none"
             : std::format("none was found before the {}", to_string(stopped));
}

void solve_sudokus(Invocation& invocation, const Settings& settings) {
  const Context& context = invocation.context();
  const io::SudokuFile file =
      invocation.load([&] { return io::read_sudokus(context, settings.input, settings.encoding); });
  struct Answer {
    std::string solution;
    Status status;
    StopReason stopped;
    Index nodes;
  };
  Run run(context);
  std::vector<Answer> answers(file.puzzles.size());
  parallel_tasks(context, std::ssize(answers), [&](Index i) {
    ContextOptions own = options_with_time_left(run);
    if (answers.size() > 1) own.threads = 1;
    own.progress = {};
    const Result result = solve(Context(own), sudoku(file.puzzles[i]), {.seed = invocation.seed()});
    answers[i] = {result.solution ? spell_sudoku(*result.solution) : "", result.status,
                  result.stopped, result.nodes};
  });
  if (invocation.wants_json()) {
    return invocation.print_json(run.report(), [&](JsonWriter& json) {
      json.key("results").array(std::ssize(answers), [&](Index i) {
        json.object([&] {
          answers[i].solution.empty() ? json.key("solution").null()
                                      : json.field("solution", answers[i].solution);
          write_status(json, answers[i].status, answers[i].stopped);
          json.field("nodes", answers[i].nodes);
        });
      });
    });
  }
  const Index solved = std::ranges::count(answers, Status::satisfied, &Answer::status);
  invocation.print_summary(run.report(),
                           {{"solved", std::format("{} of {}", solved, answers.size())}});
  std::vector<Line> lines = {{}, {"puzzle", "solution"}};
  for (const auto [i, answer] : std::views::enumerate(answers) | std::views::take(kPuzzlesShown)) {
    lines.push_back({std::to_string(i + 1), answer.solution.empty()
                                                ? describe_absence(answer.status, answer.stopped)
                                                : answer.solution});
  }
  print_columns(lines, {Align::right, Align::left});
  if (std::ssize(answers) > kPuzzlesShown)
    print(std::format("... and {} more; --json gives all\n", answers.size() - kPuzzlesShown));
}

void color(Invocation& invocation, const Settings& settings) {
  const ColoringGraph graph = invocation.load([&] {
    return io::read_coloring_graph(invocation.context(), settings.input, settings.encoding);
  });
  ContextOptions limited = invocation.context().options();
  if (std::isinf(limited.time_limit) && !settings.colors)
    limited.time_limit = kUsualColoringSeconds;
  const ColoringResult result =
      color_graph(Context(limited), graph, settings.colors, invocation.seed());
  const bool is_colored = result.status == Status::satisfied || result.status == Status::optimal;
  if (invocation.wants_json()) {
    return invocation.print_json(result.report, [&](JsonWriter& json) {
      is_colored ? json.field("colors", result.color_count) : json.key("colors").null();
      is_colored ? json.key("assignment").array(result.colors) : json.key("assignment").null();
      json.field("optimal", result.status == Status::optimal);
      json.field("lower_bound", result.lower_bound);
      write_status(json, result.status, result.stopped);
    });
  }
  if (!is_colored)
    return invocation.print_summary(
        result.report, {{"coloring", describe_absence(result.status, result.stopped)}});
  const std::string proof = result.status == Status::optimal
                                ? "the fewest"
                                : std::format("at least {} are needed", result.lower_bound);
  invocation.print_summary(result.report,
                           {{"colors", std::format("{} ({})", result.color_count, proof)},
                            {"assignment", listed(result.colors)}});
}

Result place_queens(const Invocation& invocation, const Run& run, const Settings& settings) {
  const Index n = settings.queens;
  invocation.context().require_memory(Memory::host, 80.0 * n, "the queens");
  const Model model = queens(n);
  if (settings.count) {
    if (settings.method == QueensMethod::min_conflicts)
      throw InvalidInput("min-conflicts cannot --count");
    return count_solutions(
        with_time_left(run), model,
        {.variable_order = VariableOrder::fewest_values, .value_order = ValueOrder::least});
  }
  if (settings.method == QueensMethod::min_conflicts ||
      (settings.method == QueensMethod::automatic && n > kMostQueensByBacktracking)) {
    return min_conflicts(with_time_left(run), model, {.seed = invocation.seed()});
  }
  return solve(with_time_left(run), model,
               {.value_order = ValueOrder::random, .seed = invocation.seed()});
}

void solve_queens(Invocation& invocation, const Settings& settings) {
  Run run(invocation.context());
  const Result result = place_queens(invocation, run, settings);
  if (result.status == Status::unknown && result.stopped == StopReason::iteration_limit) {
    throw NoAnswer(
        "min-conflicts found no placement, and cannot tell whether there is one; --method "
        "backtrack can");
  }
  if (invocation.wants_json()) {
    return invocation.print_json(run.report(), [&](JsonWriter& json) {
      if (settings.count) {
        json.field("count", result.count);
      } else {
        result.solution ? json.key("assignment").array(result.solution->values)
                        : json.key("assignment").null();
      }
      write_status(json, result.status, result.stopped);
      json.field("nodes", result.nodes);
    });
  }
  Line answer = {"assignment", result.solution ? listed(result.solution->values)
                                               : describe_absence(result.status, result.stopped)};
  if (settings.count)
    answer = {"count",
              std::format("{}{}", result.stopped == StopReason::converged ? "" : "at least ",
                          result.count)};
  invocation.print_summary(run.report(), {answer, {"nodes", std::to_string(result.nodes)}});
}

}  // namespace

Command csp_command() {
  const auto settings = std::make_shared<Settings>();
  const auto with_settings = [settings](auto function) {
    return [settings, function](Invocation& invocation) { function(invocation, *settings); };
  };
  const Option encoding = encoding_option(settings->encoding);
  return {
      .name = "csp",
      .summary = "Solve sudokus, color graphs and place queens.",
      .example = "reckon csp queens 8 --count",
      .subcommands = {{"sudoku",
                       "Solve the sudoku in the first field of each line.",
                       "reckon csp sudoku datasets/sudoku.txt",
                       {required(option("PUZZLES", "FILE", settings->input,
                                        "Row by row, with . or 0 for an empty cell")),
                        encoding},
                       with_settings(solve_sudokus)},
                      {"color",
                       "Color a graph, by default with the fewest colors that 10 seconds find.",
                       "reckon csp color datasets/australia.col",
                       {required(option("GRAPH", "FILE", settings->input, "DIMACS .col")),
                        option("--colors", "K", settings->colors,
                               "Any coloring with at most this many, with no default time limit"),
                        encoding},
                       with_settings(color)},
                      {"queens",
                       "Place queens so that none attacks another.",
                       "reckon csp queens 1000000",
                       {required(option("N", "N", settings->queens, "The side of the board")),
                        flag("--count", settings->count, "Count all the ways"),
                        choice("--method", settings->method,
                               {{"auto", QueensMethod::automatic},
                                {"backtrack", QueensMethod::backtrack},
                                {"min-conflicts", QueensMethod::min_conflicts}},
                               "(default: auto, which is min-conflicts above 50)")},
                       with_settings(solve_queens)}}};
}

}  // namespace reckon::cli
