#include "reckon/io/network_file.hpp"

#include <array>
#include <charconv>

#include "host/io/cells.hpp"
#include "host/io/file_name.hpp"
#include "host/io/network_formats.hpp"
#include "host/io/scanner.hpp"

namespace reckon::io {
namespace {

// Labels are apart from the nodes' identifiers, as Graphviz unescapes only those.
void write_graphviz(OutputFile& file, const BayesNet& net) {
  file.write(message("digraph ", in_double_quotes(net.name()), " {\n"));
  for (int variable = 0; variable < net.size(); ++variable) {
    std::string label;
    for (const char c : in_double_quotes(net.variable(variable).name)) {
      label.append(1, c).append(c == '&' ? "amp;" : "");
    }
    file.write(message("  n", variable, " [label=", label, "];\n"));
  }
  for (int variable = 0; variable < net.size(); ++variable) {
    for (const int parent : net.parents(variable)) {
      file.write(message("  n", parent, " -> n", variable, ";\n"));
    }
  }
  file.write("}\n");
}

}  // namespace

BayesNet build_network(const Text& text, BayesNetBuilder& builder) {
  try {
    return builder.build();
  } catch (const InvalidInput& error) {
    throw InvalidInput(message(text.name(), ": ", error.what()));
  }
}

std::string in_double_quotes(std::string_view name) {
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' || c == '\\' ? "\\" : "") += c;
  return quoted + '"';
}

std::string join_numbers(std::span<const double> numbers, std::string_view separator) {
  std::string text;
  std::array<char, 32> digits;
  for (const double number : numbers) {
    text.append(text.empty() ? "" : separator);
    text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  }
  return text;
}

BayesNet read_network(const Context& context, const std::filesystem::path& path,
                      const std::string& encoding) {
  InputFile file(context, path);
  const Text text(file, encoding);
  Scanner start(text, {"{%", "#"});
  if (start.at('<')) return read_xmlbif(text);
  const std::string word = lower_case(start.peek_word());
  if (word == "bayes" || word == "markov") return read_uai(text);
  const bool is_hugin =
      start.at('%') || word == "net" || word == "node" || word == "class" || word == "discrete";
  return is_hugin ? read_hugin(text) : read_bif(text);
}

Evidence read_evidence(const Context& context, const std::filesystem::path& path,
                       const BayesNet& net, const std::string& encoding) {
  InputFile file(context, path);
  return read_uai_evidence(Text(file, encoding), net);
}

void write_network(const std::filesystem::path& path, const BayesNet& net) {
  const std::string extension = format_extension(path);
  const bool is_graph = extension == ".dot" || extension == ".gv";
  const bool is_xml = extension == ".xmlbif" || extension == ".bifxml" || extension == ".xml";
  if (!is_graph && !is_xml && extension != ".bif") {
    throw InvalidInput(message(path.string(), ": a network is written as .bif, .xmlbif or .dot"));
  }
  if (!is_graph && !net.normalized()) {
    throw InvalidInput(
        message(path.string(), ": the format needs rows that sum to 1, and this network's do not"));
  }
  OutputFile file(path);
  (is_graph ? write_graphviz : is_xml ? write_xmlbif : write_bif)(file, net);
  file.commit();
}

}  // namespace reckon::io
