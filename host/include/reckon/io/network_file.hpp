// Bayesian networks in files. docs/bayes.md describes the formats.
#pragma once

#include <filesystem>
#include <string>

#include "reckon/bayes/network.hpp"
#include "reckon/core/context.hpp"
#include "reckon/io/reading.hpp"

namespace reckon::io {

/// Reads BIF, XMLBIF, Hugin NET or UAI, which it tells apart by their content.
[[nodiscard]] BayesNet read_network(const Context& context, const std::filesystem::path& path,
                                    const std::string& encoding = "UTF-8");

/// Reads a UAI evidence file: a count, and then that many pairs of a variable's and a state's
/// number.
[[nodiscard]] Evidence read_evidence(const Context& context, const std::filesystem::path& path,
                                     const BayesNet& net, const std::string& encoding = "UTF-8");

/// Writes BIF (.bif), XMLBIF (.xmlbif, .bifxml, .xml) or the graph for Graphviz (.dot, .gv). Throws
/// InvalidInput for another extension, and for a network that the format cannot hold.
void write_network(const std::filesystem::path& path, const BayesNet& net);

}  // namespace reckon::io
