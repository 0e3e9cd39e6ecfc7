// A subcommand is a function that returns a Command. To add one, write it in a file of its own,
// declare it here, and list it in main.cpp. It gets the common options without asking.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "host/cli/invocation.hpp"
#include "host/cli/option.hpp"

namespace reckon::cli {

struct Command {
  std::string name;
  std::string summary;
  std::string example = {};
  std::vector<Option> options = {};
  /// Owns the variables that the options set. It reports failure by throwing.
  std::function<void(Invocation&)> run = {};
  std::vector<Command> subcommands = {};  ///< For a family such as `mdp`, in place of `run`.
};

Command bayes_command();
Command bench_command();
Command csp_command();
Command game_command();
Command generate_command();
Command info_command();
Command kmeans_command();
Command mdp_command();
Command search_command();
Command svm_command();

}  // namespace reckon::cli
