// What the subcommands of `reckon search` share: the options of a search, and its answer.
#pragma once

#include "host/cli/invocation.hpp"
#include "reckon/search/find_path.hpp"

namespace reckon::cli {

/// Appends --method, --weight, --depth, --mode and --max-expansions.
void add_search_options(std::vector<Option>& options, search::Options& search);

struct SearchAnswer {
  std::vector<search::Outcome> outcomes;
  RunReport report;
  // For a single query.
  std::function<void(JsonWriter&)> write_path;  ///< Writes the fields `path` and `actions`.
  std::vector<Line> path_lines;
};

/// `preparing` has been running since before the tables were made that the searches need.
void print_answer(const Invocation& invocation, const Run& preparing, const SearchAnswer& answer);

/// `notation` has json(writer, state or action), and lines(path) for a person.
template <class P, class Notation>
SearchAnswer answer_of(search::BatchResult<P> batch, const Notation& notation) {
  SearchAnswer answer = {{batch.paths.begin(), batch.paths.end()}, batch.report, {}, {}};
  if (batch.paths.size() != 1) return answer;
  const search::Path<P>& path = batch.paths.front();
  answer.write_path = [path, notation](JsonWriter& json) {
    if (path.status != search::Status::found) return json.key("path").null();
    json.key("path").array(std::ssize(path.states),
                           [&](Index i) { notation.json(json, path.states[i]); });
    json.key("actions").array(std::ssize(path.actions),
                              [&](Index i) { notation.json(json, path.actions[i]); });
  };
  if (path.status == search::Status::found) answer.path_lines = notation.lines(path);
  return answer;
}

}  // namespace reckon::cli
