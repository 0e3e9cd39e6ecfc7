#pragma once

#include <span>

#include "host/cli/command.hpp"

namespace reckon::cli {

/// Sets the options that the arguments give, and returns the subcommand of `program` that they
/// name. Returns null if it printed the help or the version instead. Throws InvalidInput for bad
/// usage.
const Command* parse_arguments(const Command& program, std::span<const Option> common_options,
                               int argc, const char* const* argv);

}  // namespace reckon::cli
