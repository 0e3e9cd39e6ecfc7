#include "host/cli/search_answer.hpp"

#include <format>

namespace reckon::cli {
namespace {

using search::Outcome;
using search::Status;

constexpr Index kQueriesShown = 20;

std::string describe_cost(const Outcome& outcome) {
  if (outcome.status == Status::found) return rounded(outcome.cost, 10);
  if (outcome.status == Status::no_path) return "no path";
  return std::format("unknown: cut off by the limit on {}", to_string(outcome.limit));
}

void write_results(JsonWriter& json, const SearchAnswer& answer) {
  json.key("results").array(std::ssize(answer.outcomes), [&](Index i) {
    const Outcome& outcome = answer.outcomes[i];
    json.object([&] {
      json.field("cost", outcome.cost);
      json.field("status", to_string(outcome.status));
      if (outcome.status == Status::cut_off) json.field("limit", to_string(outcome.limit));
      json.field("method", to_string(outcome.method));
      json.field("expanded", outcome.expanded);
      json.field("generated", outcome.generated);
      if (answer.write_path) answer.write_path(json);
    });
  });
}

void print_one(const Invocation& invocation, const RunReport& report, const SearchAnswer& answer) {
  const Outcome& outcome = answer.outcomes.front();
  std::vector<Line> lines = {{"cost", describe_cost(outcome)}};
  lines.append_range(answer.path_lines);
  lines.push_back({"method", std::string(to_string(outcome.method))});
  lines.push_back(
      {"expanded", std::format("{}, of {} generated", outcome.expanded, outcome.generated)});
  invocation.print_summary(report, lines);
}

void print_many(const Invocation& invocation, const RunReport& report, const SearchAnswer& answer) {
  const auto count = [&](Status status) {
    return std::ranges::count(answer.outcomes, status, &Outcome::status);
  };
  Index expanded = 0;
  std::vector<Line> table = {{}, {"query", "cost", "expanded"}};
  for (const auto& [i, outcome] : std::views::enumerate(answer.outcomes)) {
    expanded += outcome.expanded;
    if (i >= kQueriesShown) continue;
    table.push_back(
        {std::to_string(i + 1), describe_cost(outcome), std::to_string(outcome.expanded)});
  }
  invocation.print_summary(
      report,
      {{"queries", std::format("{} found, {} with no path, {} cut off", count(Status::found),
                               count(Status::no_path), count(Status::cut_off))},
       {"expanded", std::to_string(expanded)}});
  print_columns(table, {Align::right});
  if (std::ssize(answer.outcomes) > kQueriesShown) {
    print(
        std::format("... and {} more; --json gives all\n", answer.outcomes.size() - kQueriesShown));
  }
}

}  // namespace

void add_search_options(std::vector<Option>& options, search::Options& search) {
  add_group(
      options, "Search options",
      {choice("--method", search.method, choices_up_to(search::Method::jps),
              "The strategy (default: auto, the quickest that is optimal)"),
       option("--weight", "W", search.weight, "Of the heuristic, in weighted-astar (default: 2)"),
       option("--depth", "D", search.depth_limit, "The most steps, for dls and ids"),
       choice("--mode", search.mode,
              {{"auto", search::Mode::automatic},
               {"graph", search::Mode::graph},
               {"tree", search::Mode::tree}},
              "Whether to remember the states that were met (default: auto)"),
       option("--max-expansions", "N", search.max_expansions,
              "Cut each search off after this many")});
}

void print_answer(const Invocation& invocation, const Run& preparing, const SearchAnswer& answer) {
  RunReport report = answer.report;
  report.seconds = report.compute_seconds = preparing.seconds();
  if (invocation.wants_json()) {
    return invocation.print_json(report, [&](JsonWriter& json) { write_results(json, answer); });
  }
  (answer.outcomes.size() == 1 ? print_one : print_many)(invocation, report, answer);
}

}  // namespace reckon::cli
