// reckon mdp solve: the optimal values and policy of a discounted MDP.
#include <algorithm>
#include <array>
#include <memory>

#include "host/cli/command.hpp"
#include "host/cli/input_options.hpp"
#include "host/core/message.hpp"
#include "reckon/io.hpp"
#include "reckon/mdp/value_iteration.hpp"

namespace reckon::cli {
namespace {

constexpr Index kStatesShown = 20;
constexpr Index kTerminalsShown = 12;

using Solver = MdpSolution (*)(const Context&, const Mdp&, const ValueIterationOptions&);

struct Settings {
  std::string model;
  std::string output;
  io::MdpFileOptions reading;
  ValueIterationOptions solving;
  Solver solver = value_iteration;
};

// At the last '=', since a name may hold one.
io::NamedTerminal parse_terminal(const std::string& text) {
  const std::size_t equals = text.rfind('=');
  if (equals == std::string::npos) throw InvalidInput("'" + text + "' is not STATE=VALUE");
  io::NamedTerminal terminal = {.state = text.substr(0, equals)};
  parse_value(text.substr(equals + 1), terminal.value);
  return terminal;
}

// States and actions go by their names if they have them, and else by their numbers.
std::string name_of(const std::vector<std::string>& names, Index number) {
  return names.empty() ? std::to_string(number) : names[number];
}

void write_name(JsonWriter& json, const std::vector<std::string>& names, Index number) {
  if (number == kNoAction) return json.null();
  if (names.empty()) return json.value(number);
  json.value(names[number]);
}

io::CsvWriter& write_name(io::CsvWriter& csv, const std::vector<std::string>& names, Index number) {
  if (number == kNoAction) return csv.text("");
  return names.empty() ? csv.integer(number) : csv.text(names[number]);
}

void save(const std::string& path, const io::MdpFile& file, const MdpSolution& solution) {
  if (io::has_npy_extension(path)) return io::write_column(path, solution.values, "value");
  io::CsvWriter csv(path, std::array<std::string, 3>{"state", "value", "action"});
  for (Index state = 0; state < file.model.states(); ++state) {
    write_name(csv, file.state_names, state).number(solution.values[state]);
    write_name(csv, file.action_names, solution.policy[state]).end_row();
  }
  csv.commit();
}

void write_fields(JsonWriter& json, const io::MdpFile& file, const MdpSolution& solution) {
  const Index states = file.model.states();
  json.key("states").array(states, [&](Index state) { write_name(json, file.state_names, state); });
  json.key("values").array(solution.values);
  json.key("policy").array(
      states, [&](Index state) { write_name(json, file.action_names, solution.policy[state]); });
  json.key("terminal_states").array(std::ssize(file.terminal_states), [&](Index i) {
    write_name(json, file.state_names, file.terminal_states[i]);
  });
  json.field("error_bound", solution.error_bound);
  write_outcome(json, solution.iterations, solution.stopped);
}

std::string describe_terminals(const io::MdpFile& file) {
  const Index count = std::ssize(file.terminal_states);
  if (count == 0) return "none";
  std::string text;
  for (Index i = 0; i < std::min(count, kTerminalsShown); ++i) {
    text += (i == 0 ? "" : ", ") + name_of(file.state_names, file.terminal_states[i]);
  }
  return count > kTerminalsShown ? message(text, " and ", count - kTerminalsShown, " more") : text;
}

void print_for_person(const Invocation& invocation, const io::MdpFile& file,
                      const MdpSolution& solution) {
  const Mdp& model = file.model;
  invocation.print_summary(solution.report,
                           {
                               {"model", message(counted(model.states(), "state"), ", ",
                                                 counted(model.actions(), "action"), ", ",
                                                 counted(model.transitions(), "transition"))},
                               {"terminal", describe_terminals(file)},
                               describe_outcome(solution.iterations, solution.stopped),
                               {"error bound", rounded(solution.error_bound, 3)},
                           });
  std::vector<Line> lines = {{}, {"state", "value", "action"}};
  for (Index state = 0; state < std::min<Index>(model.states(), kStatesShown); ++state) {
    const std::int32_t action = solution.policy[state];
    lines.push_back({name_of(file.state_names, state), rounded(solution.values[state]),
                     action == kNoAction ? "(terminal)" : name_of(file.action_names, action)});
  }
  print_columns(lines, {Align::left, Align::right, Align::left});
  if (model.states() > kStatesShown) {
    print(message("... and ", model.states() - kStatesShown,
                  " more; --output or --json gives all\n"));
  }
}

void solve(Invocation& invocation, const Settings& settings) {
  const Context& context = invocation.context();
  const io::MdpFile file =
      invocation.load([&] { return io::read_mdp(context, settings.model, settings.reading); });
  const MdpSolution solution = settings.solver(context, file.model, settings.solving);
  invocation.save(settings.output, [&] { save(settings.output, file, solution); });
  if (!invocation.wants_json()) return print_for_person(invocation, file, solution);
  invocation.print_json(solution.report,
                        [&](JsonWriter& json) { write_fields(json, file, solution); });
}

Command solve_command() {
  const auto settings = std::make_shared<Settings>();
  ValueIterationOptions& solving = settings->solving;
  std::vector<Option> options = {
      required(option("MODEL", "FILE", settings->model,
                      "A table of state,action,next_state,probability,reward")),
      required(option("--discount", "G", solving.discount, "At least 0 and below 1 (required)")),
      choice("--method", settings->solver, {{"auto", value_iteration}, {"value", value_iteration}},
             "Both mean value iteration"),
      option("--tolerance", "E", solving.tolerance,
             message("The most that any value may be off (default: ", solving.tolerance, ")")),
      option("--max-iterations", "N", solving.max_iterations, "Stop after this many sweeps"),
      {.names = "--terminal",
       .value_name = "STATE=VALUE",
       .help = "End the process there, at this value; may be repeated",
       .set =
           [settings](const std::string& text) {
             settings->reading.terminals.push_back(parse_terminal(text));
           },
       .repeats = true},
      output_option("--output", settings->output,
                    "Write state,value,action as CSV, or the values as .npy"),
  };
  add_text_options(options, settings->reading.text);
  return {.name = "solve",
          .summary = "Find the optimal values and policy, with a bound on the error.",
          .example = "reckon mdp solve datasets/three_states.csv --discount 0.9",
          .options = std::move(options),
          .run = [settings](Invocation& invocation) { solve(invocation, *settings); }};
}

}  // namespace

Command mdp_command() {
  const Command solve = solve_command();
  return {.name = "mdp",
          .summary = "Markov decision processes.",
          .example = solve.example,
          .subcommands = {solve}};
}

}  // namespace reckon::cli
