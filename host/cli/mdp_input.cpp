#include "host/cli/mdp_input.hpp"

#include <algorithm>
#include <cmath>

#include "host/cli/input_options.hpp"
#include "host/core/message.hpp"

namespace reckon::cli {
namespace {

constexpr Index kStatesShown = 20;
constexpr Index kTerminalsShown = 12;

// At the last '=', since a name may hold one.
io::NamedTerminal parse_terminal(const std::string& text) {
  const std::size_t equals = text.rfind('=');
  if (equals == std::string::npos) throw InvalidInput("'" + text + "' is not STATE=VALUE");
  io::NamedTerminal terminal = {.state = text.substr(0, equals)};
  parse_value(text.substr(equals + 1), terminal.value);
  return terminal;
}

bool is_picture(const std::string& path) {
  return path.ends_with(".svg") || path.ends_with(".SVG");
}

// States and actions go by their names if they have them, and else by their numbers.
std::string name_of(const std::vector<std::string>& names, Index number) {
  return names.empty() ? std::to_string(number) : names[number];
}

void write_names(JsonWriter& json, const std::vector<std::string>& names,
                 std::span<const std::int32_t> numbers) {
  json.array(std::ssize(numbers), [&](Index i) {
    if (numbers[i] == kNoAction) return json.null();
    if (names.empty()) return json.value(numbers[i]);
    json.value(names[numbers[i]]);
  });
}

void write_fields(JsonWriter& json, const ShownValues& shown) {
  const io::MdpDescription& file = shown.file;
  if (file.state_names.empty()) {
    json.key("states").array(file.states, [&](Index state) { json.value(state); });
  } else {
    json.key("states").array(file.state_names);
  }
  json.key("values").array(shown.values);
  if (!shown.policy.empty()) write_names(json.key("policy"), file.action_names, shown.policy);
  write_names(json.key("terminal_states"), file.state_names, file.terminal_states);

  // JSON writes either infinity as null.
  std::vector<std::int32_t> infinite[2];
  for (std::int32_t state = 0; state < file.states; ++state) {
    if (std::isinf(shown.values[state])) infinite[shown.values[state] < 0].push_back(state);
  }
  write_names(json.key("unbounded_above"), file.state_names, infinite[0]);
  write_names(json.key("unbounded_below"), file.state_names, infinite[1]);
  json.field("error_bound", shown.summary.error_bound);
  write_outcome(json, shown.summary.iterations, shown.summary.stopped);
}

std::string describe_terminals(const io::MdpDescription& file) {
  const Index count = std::ssize(file.terminal_states);
  if (count == 0) return "none";
  std::string text;
  for (Index i = 0; i < std::min(count, kTerminalsShown); ++i) {
    text += (i == 0 ? "" : ", ") + name_of(file.state_names, file.terminal_states[i]);
  }
  return count > kTerminalsShown ? message(text, " and ", count - kTerminalsShown, " more") : text;
}

void print_for_person(const Invocation& invocation, const ShownValues& shown) {
  const io::MdpDescription& file = shown.file;
  std::vector<Line> summary = {
      {"model", message(counted(file.states, "state"), ", ", counted(shown.actions, "action"), ", ",
                        counted(shown.transitions, "transition"))},
      {"terminal", describe_terminals(file)},
      describe_outcome(shown.summary.iterations, shown.summary.stopped),
      {"error bound", rounded(shown.summary.error_bound, 3)}};
  if (const auto start = file.labels.find("init");
      start != file.labels.end() && start->second.size() == 1) {
    const std::int32_t state = start->second.front();
    summary.push_back({"start", message("state ", name_of(file.state_names, state), ", worth ",
                                        rounded(shown.values[state]))});
  }
  invocation.print_summary(shown.summary.report, summary);

  std::vector<Line> lines = {{}, {"state", "value"}};
  if (!shown.policy.empty()) lines.back().emplace_back("action");
  for (Index state = 0; state < std::min<Index>(file.states, kStatesShown); ++state) {
    lines.push_back({name_of(file.state_names, state), rounded(shown.values[state])});
    if (shown.policy.empty()) continue;
    const std::int32_t action = shown.policy[state];
    lines.back().push_back(action == kNoAction ? "(terminal)" : name_of(file.action_names, action));
  }
  print_columns(lines, {Align::left, Align::right, Align::left});
  if (file.states > kStatesShown) {
    print(message("... and ", file.states - kStatesShown, " more; --output or --json gives all\n"));
  }
}

Option repeating(Option option) {
  option.repeats = true;
  return option;
}

}  // namespace

std::vector<Option> ModelSettings::options(std::vector<Option> own) {
  std::vector<Option> all = {
      required(option("MODEL", "FILE", path,
                      "A table of state,action,next_state,probability,reward; or a .npy, .mdp, "
                      ".pomdp, .tra or .grid file")),
      option("--discount", "G", discount, "From 0 to 1 (required, unless the file has one)")};
  all.insert(all.end(), own.begin(), own.end());
  using io::ArrayLayout;
  using io::MdpFormat;
  add_group(all, "The model",
            {repeating({"--terminal", "STATE=VALUE",
                        "End the process there, at this value; may be repeated",
                        [this](const std::string& text) {
                          reading.terminals.push_back(parse_terminal(text));
                        }}),
             repeating({"--rewards", "FILE", "The rewards of a .npy or .tra model; may be repeated",
                        [this](const std::string& text) { reading.rewards.emplace_back(text); }}),
             {"--labels", "FILE", "The labels of a .tra model (default: the .lab file beside it)",
              [this](const std::string& text) { reading.labels = text; }},
             choice("--layout", reading.layout,
                    {{"auto", ArrayLayout::automatic},
                     {"pymdptoolbox", ArrayLayout::pymdptoolbox},
                     {"quantecon", ArrayLayout::quantecon}},
                    "Whether a .npy model has its actions or its states first"),
             choice("--format", reading.format,
                    {{"auto", MdpFormat::automatic},
                     {"table", MdpFormat::table},
                     {"npy", MdpFormat::arrays},
                     {"cassandra", MdpFormat::cassandra},
                     {"tra", MdpFormat::prism},
                     {"grid", MdpFormat::grid}},
                    "The model's format (default: by its name)")});
  add_text_options(all, reading.text);
  return all;
}

double ModelSettings::discount_for(const io::MdpDescription& file,
                                   std::optional<double> fallback) const {
  if (discount) return *discount;
  if (file.discount) return *file.discount;
  if (fallback) return *fallback;
  throw InvalidInput("--discount is required, as " + path + " does not give one");
}

std::vector<Option> accuracy_options(MdpSolveOptions& solving) {
  return {choice("--method", solving.method,
                 {{"auto", MdpMethod::automatic},
                  {"value", MdpMethod::value},
                  {"policy", MdpMethod::policy},
                  {"modified", MdpMethod::modified}},
                 "The kind of iteration; all give the same guarantee (default: auto)"),
          option("--tolerance", "E", solving.tolerance,
                 message("The most that any value may be off (default: ", solving.tolerance, ")")),
          option("--max-iterations", "N", solving.max_iterations, "Stop after this many sweeps"),
          flag("--allow-infinite", solving.allow_infinite,
               "At a discount of 1, answer even if some values are unbounded")};
}

Option outputs_option(std::vector<std::string>& paths) {
  return repeating({"--output", "FILE",
                    "Write the answer as CSV, the values as .npy, or a grid's picture as .svg; may "
                    "be repeated",
                    [&paths](const std::string& text) {
                      io::OutputFile::require_writable(text);
                      paths.push_back(text);
                    }});
}

void require_drawable(const std::vector<std::string>& paths, bool has_grid) {
  if (has_grid || std::ranges::none_of(paths, is_picture)) return;
  throw InvalidInput("--output: only a grid world can be drawn as SVG");
}

void ShownValues::save(const Invocation& invocation, const std::vector<std::string>& paths) const {
  for (const std::string& path : paths) {
    invocation.save(path, [&] {
      if (is_picture(path)) return io::write_grid_svg(path, *grid, values, policy);
      io::write_solution(path, file, values, policy);
    });
  }
}

void ShownValues::print(const Invocation& invocation) const {
  if (!invocation.wants_json()) return print_for_person(invocation, *this);
  invocation.print_json(summary.report, [&](JsonWriter& json) { write_fields(json, *this); });
}

}  // namespace reckon::cli
