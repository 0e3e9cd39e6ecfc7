#include "host/cli/parser.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <map>
#include <sstream>

#include "host/cli/printing.hpp"
#include "reckon/core/errors.hpp"
#include "reckon/core/hardware.hpp"

namespace reckon::cli {
namespace {

constexpr std::size_t kHelpColumn = 32;

using CommandOfApp = std::map<const CLI::App*, const Command*>;

class HelpFormatter : public CLI::Formatter {
 public:
  HelpFormatter() { column_width(kHelpColumn); }

  std::string make_option_opts(const CLI::Option* option) const override {
    if (option->get_type_size() == 0 || option->get_positional()) return "";
    return " " + option->get_type_name();
  }
};

void declare(CLI::App& app, const Option& option) {
  if (option.value_name.empty()) {
    app.add_flag_callback(
           option.names, [&option] { option.set(""); }, option.help)
        ->group(option.group);
    return;
  }
  const auto set_all = [&option](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) option.set(value);
    } catch (const InvalidInput& error) {
      throw InvalidInput(option.names.substr(0, option.names.find(',')) + ": " + error.what());
    }
    return true;
  };
  CLI::Option* added = app.add_option(option.names, CLI::callback_t(set_all), option.help);
  added->type_name(option.value_name)->required(option.is_required)->group(option.group);
  if (!option.repeats) return;
  added->take_all();
  if (added->get_positional()) added->expected(1, -1)->allow_extra_args();
}

void declare(CLI::App& app, const Command& command, std::span<const Option> common_options,
             CommandOfApp& commands) {
  commands[&app] = &command;
  app.footer("Example:\n  " + command.example);
  app.require_subcommand(0, 1);
  for (const Command& subcommand : command.subcommands) {
    declare(*app.add_subcommand(subcommand.name, subcommand.summary), subcommand, common_options,
            commands);
  }
  if (!command.run) return;
  for (const Option& option : command.options) declare(app, option);
  for (const Option& option : common_options) declare(app, option);
}

// The deepest subcommand that the arguments named, and the words that lead to it.
std::pair<const CLI::App*, std::string> innermost(const CLI::App& root) {
  const CLI::App* app = &root;
  std::string words = root.get_name();
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands().front();
    words += " " + app->get_name();
  }
  return {app, words};
}

}  // namespace

const Command* parse_arguments(const Command& program, std::span<const Option> common_options,
                               int argc, const char* const* argv) {
  CLI::App root(program.summary, program.name);
  root.formatter(std::make_shared<HelpFormatter>());
  root.set_version_flag("--version", program.name + " " + std::string(version()));
  CommandOfApp commands;
  declare(root, program, common_options, commands);

  std::string problem;
  try {
    root.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    root.exit(request, text);
    print(text.str());
    return nullptr;
  } catch (const CLI::ParseError& error) {
    problem = error.what();
  }
  const auto [app, words] = innermost(root);
  const Command* command = commands.at(app);
  if (problem.empty() && command->run) return command;
  if (problem.empty()) {
    problem = "a subcommand is needed:";
    for (const Command& subcommand : command->subcommands) problem += " " + subcommand.name;
  }
  throw InvalidInput(problem + "; see '" + words + " --help'");
}

}  // namespace reckon::cli
