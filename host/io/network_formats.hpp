#pragma once

#include <string>

#include "host/io/text.hpp"
#include "reckon/bayes/network.hpp"
#include "reckon/io/output_file.hpp"

namespace reckon::io {

BayesNet read_bif(const Text& text);
BayesNet read_xmlbif(const Text& text);
BayesNet read_hugin(const Text& text);
BayesNet read_uai(const Text& text);
Evidence read_uai_evidence(const Text& text, const BayesNet& net);

/// Puts the file's name before any complaint.
BayesNet build_network(const Text& text, BayesNetBuilder& builder);

void write_bif(OutputFile& file, const BayesNet& net);
void write_xmlbif(OutputFile& file, const BayesNet& net);

/// In double quotes, with a backslash before each quote and backslash.
std::string in_double_quotes(std::string_view name);
/// In the fewest digits that read back the same.
std::string join_numbers(std::span<const double> numbers, std::string_view separator);

}  // namespace reckon::io
