// The options that say how to read a subcommand's input.
#pragma once

#include <vector>

#include "host/cli/option.hpp"
#include "reckon/io/table.hpp"

namespace reckon::cli {

Option encoding_option(std::string& encoding);

/// --encoding, --separator, --decimal and --header.
void add_text_options(std::vector<Option>& options, io::TextOptions& text);

/// Those, and --format, --label and --ignore.
void add_table_options(std::vector<Option>& options, io::TableOptions& table);

}  // namespace reckon::cli
