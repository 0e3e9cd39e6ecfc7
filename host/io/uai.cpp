// The UAI competition's format. Variables and states are numbers, and tables are used as written.
#include "host/io/network_formats.hpp"
#include "host/io/scanner.hpp"

namespace reckon::io {
namespace {

constexpr Syntax kSyntax = {"#", "#"};

// Everything that is counted takes two characters or more later on.
int promised_count(Scanner& in, std::string_view what, Index already = 0) {
  const std::size_t place = in.place();
  const int count = in.count(what);
  if (2 * (already + count) > std::ssize(in.rest()) + 1) {
    in.fail_at(place, what, " is ", count, ", but the file is too short to hold so many");
  }
  return count;
}

}  // namespace

BayesNet read_uai(const Text& text) {
  Scanner in(text, kSyntax);
  if (!in.take_keyword("bayes"))
    in.fail("this is a Markov network; only BAYES files are supported");
  BayesNetBuilder builder("network", RowSums::as_written);
  const int variables = promised_count(in, "the number of variables");
  for (Index variable = 0, all_states = 0; variable < variables; ++variable) {
    const std::size_t place = in.place();
    Names states(promised_count(in, "a variable's number of states", all_states));
    all_states += std::ssize(states);
    for (std::size_t state = 0; state < states.size(); ++state)
      states[state] = std::to_string(state);
    in.blame(place, [&] { builder.add_variable({std::to_string(variable), std::move(states)}); });
  }

  std::vector<std::vector<int>> scopes(promised_count(in, "the number of tables"));
  for (std::vector<int>& scope : scopes) {
    const std::size_t place = in.place();
    scope.resize(promised_count(in, "a table's number of variables"));
    if (scope.empty()) in.fail_at(place, "a table has no variable");
    for (int& member : scope) {
      member = in.count("a variable's number");
      in.blame(place, [&] { builder.variable(member); });
    }
  }
  for (std::vector<int>& scope : scopes) {
    throw_if_cancelled(text.context());
    const std::size_t place = in.place();
    std::vector<double> rows(promised_count(in, "a table's number of entries"));
    for (double& entry : rows) entry = in.number();
    const int child = scope.back();
    scope.pop_back();
    in.blame(place, [&] { builder.set_table(child, std::move(scope), std::move(rows)); });
  }
  if (!in.at_end()) in.fail_expecting("nothing after the last table");
  return build_network(text, builder);
}

Evidence read_uai_evidence(const Text& text, const BayesNet& net) {
  Scanner in(text, kSyntax);
  std::vector<int> numbers;
  std::vector<std::size_t> places;
  do {
    places.push_back(in.place());
    numbers.push_back(in.count("a whole number of a UAI evidence file"));
  } while (!in.at_end());
  // Older files start with the number of cases.
  const std::size_t first = numbers.size() % 2 == 0 && numbers.front() == 1 ? 2 : 1;
  if (numbers.size() - first != 2 * static_cast<std::size_t>(numbers[first - 1])) {
    in.fail_at(places.front(), "expected one case: a count, and that many pairs of numbers; but ",
               numbers.front(), " is followed by ", numbers.size() - 1, " numbers");
  }
  Evidence evidence;
  for (std::size_t i = first; i < numbers.size(); i += 2) {
    const int states = in.blame(places[i], [&] { return net.variable(numbers[i]).size(); });
    if (numbers[i + 1] >= states) {
      in.fail_at(places[i], "variable ", numbers[i], " has no state ", numbers[i + 1], "; it has ",
                 states);
    }
    evidence.push_back({numbers[i], numbers[i + 1]});
  }
  return evidence;
}

}  // namespace reckon::io
