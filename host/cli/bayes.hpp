// What the subcommands of `reckon bayes` share.
#pragma once

#include "host/cli/command.hpp"
#include "reckon/io/network_file.hpp"

namespace reckon::cli {

struct NetworkSource {
  std::string path;
  std::string encoding = "UTF-8";

  /// NET, then `options`, then --encoding.
  std::vector<Option> with_source_options(std::vector<Option> options);
  BayesNet load(Invocation& invocation) const;
};

Command bayes_query_command();

}  // namespace reckon::cli
