#include "reckon/io/mdp_file.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "host/io/cells.hpp"
#include "host/io/file_name.hpp"
#include "host/io/mdp_formats.hpp"
#include "host/io/table_formats.hpp"

namespace reckon::io {
namespace {

constexpr Index kSniffedBytes = 4096;

// Only the first line that is no comment counts, so that a pipe need not be read far ahead.
std::string_view take_first_statement(std::string_view& start) {
  if (start.starts_with("\xEF\xBB\xBF")) start.remove_prefix(3);
  while (!start.empty()) {
    const std::string_view line = trim(take_line(start));
    if (!line.empty() && !line.starts_with('#')) return line;
  }
  return {};
}

MdpFormat sniff(InputFile& file) {
  if (starts_like_npy(file)) return MdpFormat::arrays;
  std::string_view start = file.peek(kSniffedBytes);
  if (start.starts_with("PK\3\4")) {
    file.fail("this is a zip archive, such as .xlsx or .npz; save the model as CSV or .npy");
  }
  const std::string_view line = take_first_statement(start);
  const std::size_t colon = line.find(':');
  const std::string_view key = trim(line.substr(0, colon));
  const bool declares = key == "discount" || key == "values" || key == "states" ||
                        key == "actions" || key == "observations";
  const bool has_entries = start.contains(':');
  return declares && colon != line.npos && has_entries ? MdpFormat::cassandra : MdpFormat::table;
}

// People call tables .mdp too. Every statement of Cassandra's has a colon.
bool starts_like_table(InputFile& file) {
  std::string_view start = file.peek(kSniffedBytes);
  const std::string_view line = take_first_statement(start);
  return !line.contains(':') && line.find_first_of(",;\t") < line.find('#');
}

std::optional<std::int32_t> state_numbered(std::string_view text, std::int32_t states) {
  const double number = parse_number(text).value_or(-1);
  if (number < 0 || number >= states || number != std::floor(number)) return std::nullopt;
  return static_cast<std::int32_t>(number);
}

std::vector<TerminalState> find_terminals(std::span<const NamedTerminal> given,
                                          const MdpDescription& model) {
  std::unordered_map<std::string_view, std::optional<std::int32_t>> numbers;
  for (const NamedTerminal& terminal : given) {
    numbers[terminal.state] =
        model.state_names.empty() ? state_numbered(terminal.state, model.states) : std::nullopt;
  }
  for (std::int32_t state = 0; !given.empty() && state < std::ssize(model.state_names); ++state) {
    if (const auto found = numbers.find(model.state_names[state]); found != numbers.end()) {
      found->second = state;
    }
  }
  std::vector<TerminalState> terminals;
  for (const NamedTerminal& terminal : given) {
    const std::optional<std::int32_t> number = numbers[terminal.state];
    if (!number) {
      throw InvalidInput(message("there is no state ", quote(terminal.state), " to make terminal"));
    }
    terminals.push_back({*number, terminal.value});
  }
  return terminals;
}

MdpFile tabulate_grid(InputFile& file, const MdpFileOptions& options) {
  const GridFile map = read_grid(file, options.text);
  MdpFile result = finish_mdp(file, map, options, [&](const MdpOptions& building) {
    return map.grid.model().tabulate(file.context(), building);
  });
  result.grid = map.grid;
  return result;
}

}  // namespace

std::vector<std::int32_t> MdpDescription::find_states(const std::string& name) const {
  if (const auto label = labels.find(name); label != labels.end()) return label->second;
  if (state_names.empty()) {
    if (const auto number = state_numbered(name, states)) return {*number};
  } else if (const auto found = std::ranges::find(state_names, name); found != state_names.end()) {
    return {static_cast<std::int32_t>(found - state_names.begin())};
  }
  constexpr std::size_t kLongestList = 200;
  std::string known;
  for (const auto& label : labels) {
    if (known.size() > kLongestList) break;
    known += (known.empty() ? "; the labels include " : ", ") + quote(label.first);
  }
  throw InvalidInput(message("there is no state or label ", quote(name), known));
}

MdpFile finish_mdp(const InputFile& file, MdpDescription description, const MdpFileOptions& options,
                   const std::function<Mdp(const MdpOptions&)>& build) {
  throw_if_cancelled(file.context());
  const Mdp model = file.blame([&] {
    const std::vector<TerminalState> terminals = find_terminals(options.terminals, description);
    return build({.states = description.states,
                  .terminals = terminals,
                  .state_names = description.state_names,
                  .action_names = description.action_names});
  });
  description.terminal_states = model.terminal_states();
  return {std::move(description), model};
}

MdpFormat mdp_format_of(const std::filesystem::path& path) {
  const std::string extension = format_extension(path);
  if (extension == ".csv" || extension == ".tsv") return MdpFormat::table;
  if (extension == ".npy") return MdpFormat::arrays;
  if (extension == ".mdp" || extension == ".pomdp") return MdpFormat::cassandra;
  if (extension == ".tra") return MdpFormat::prism;
  return extension == ".grid" ? MdpFormat::grid : MdpFormat::automatic;
}

MdpFile read_mdp(const Context& context, const std::filesystem::path& path,
                 const MdpFileOptions& options) {
  InputFile file(context, path);
  MdpFormat format = options.format;
  if (format == MdpFormat::automatic) {
    format = mdp_format_of(path);
    if (format == MdpFormat::cassandra && starts_like_table(file)) format = MdpFormat::table;
  }
  if (format == MdpFormat::automatic) format = sniff(file);
  if (!options.labels.empty() && format != MdpFormat::prism) {
    file.fail("only a .tra file has a file of labels");
  }
  if (format == MdpFormat::prism) return read_prism(file, options);
  if (format == MdpFormat::arrays) return read_mdp_arrays(file, options);
  if (!options.rewards.empty()) file.fail("this format holds its own rewards, and takes no others");
  if (format == MdpFormat::cassandra) return read_cassandra(file, options);
  return format == MdpFormat::grid ? tabulate_grid(file, options) : read_mdp_table(file, options);
}

GridFile read_grid_world(const Context& context, const std::filesystem::path& path,
                         const TextOptions& text) {
  InputFile file(context, path);
  return read_grid(file, text);
}

}  // namespace reckon::io
