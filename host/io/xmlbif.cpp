// XMLBIF 0.3. A table lists a row for each combination of the parents, as BayesNet::table does.
#include <algorithm>
#include <pugixml.hpp>
#include <sstream>

#include "host/io/cells.hpp"
#include "host/io/network_formats.hpp"
#include "host/io/scanner.hpp"

namespace reckon::io {
namespace {

using pugi::xml_node;

// The elements with either name, in any letter case. The second is that of earlier versions.
std::vector<xml_node> elements(xml_node parent, std::string_view name,
                               std::string_view older = "") {
  std::vector<xml_node> found;
  for (const xml_node child : parent.children()) {
    const std::string tag = lower_case(child.name());
    if (child.type() == pugi::node_element && (tag == name || tag == older)) found.push_back(child);
  }
  return found;
}

// A comment splits an element's text into pieces.
std::string text_of(xml_node element) {
  std::string text;
  for (const xml_node piece : element.children()) {
    text.append(text.empty() ? "" : " ").append(piece.value());
  }
  return text;
}

class XmlReader {
 public:
  explicit XmlReader(const Text& text) : text_(text), places_(text, {}) {}

  BayesNet read() {
    pugi::xml_document document;
    const pugi::xml_parse_result parsed =
        document.load_buffer(text_.chars().data(), text_.chars().size(),
                             pugi::parse_default | pugi::parse_trim_pcdata, pugi::encoding_utf8);
    if (parsed.status == pugi::status_out_of_memory) throw std::bad_alloc();
    if (!parsed) places_.fail_at(parsed.offset, "bad XML: ", lower_case(parsed.description()));
    const xml_node network = only(only(document, "bif", "BIF"), "network", "NETWORK");
    const std::vector<xml_node> names = elements(network, "name");
    if (!names.empty()) builder_ = BayesNetBuilder(text_of(names.front()));
    for (const xml_node variable : elements(network, "variable")) read_variable(variable);
    for (const xml_node table : elements(network, "definition", "probability")) read_table(table);
    return build_network(text_, builder_);
  }

 private:
  static std::size_t place(xml_node node) {
    return std::max<std::ptrdiff_t>(node.offset_debug(), 0);
  }

  xml_node only(xml_node parent, std::string_view name, std::string_view shown) const {
    const std::vector<xml_node> found = elements(parent, name);
    if (found.size() == 1) return found.front();
    places_.fail_at(place(parent), "XMLBIF needs one <", shown, "> here, not ", found.size());
  }

  void read_variable(xml_node element) {
    Variable variable = {text_of(only(element, "name", "NAME")), {}};
    for (const pugi::xml_attribute attribute : element.attributes()) {
      const std::string kind = lower_case(attribute.value());
      if (lower_case(attribute.name()) != "type" || (kind != "decision" && kind != "utility"))
        continue;
      places_.fail_at(place(element), quote(variable.name), " is a ", kind,
                      " variable; only chance variables are supported");
    }
    for (const xml_node state : elements(element, "outcome", "value")) {
      variable.states.push_back(text_of(state));
    }
    places_.blame(place(element), [&] { builder_.add_variable(std::move(variable)); });
  }

  int find(xml_node name) const {
    return places_.blame(place(name), [&] { return builder_.find(text_of(name)); });
  }

  void read_table(xml_node element) {
    throw_if_cancelled(text_.context());
    const int child = find(only(element, "for", "FOR"));
    std::vector<int> parents;
    for (const xml_node parent : elements(element, "given")) parents.push_back(find(parent));
    std::vector<double> rows;
    for (const xml_node piece : only(element, "table", "TABLE").children()) {
      Scanner numbers(text_, {","}, piece.value(), place(piece));
      while (!numbers.at_end()) {
        if (!numbers.take(',')) rows.push_back(numbers.number());
      }
    }
    places_.blame(place(element), [&] { builder_.set_table(child, parents, std::move(rows)); });
  }

  const Text& text_;
  Scanner places_;
  BayesNetBuilder builder_;
};

void add_text(xml_node parent, const char* tag, const std::string& text) {
  const auto is_control = [](unsigned char c) { return c < ' '; };
  if (trim(text) != text || std::ranges::any_of(text, is_control)) {
    throw InvalidInput(message("XMLBIF cannot keep the outer spaces or control characters of ",
                               quote(text), "; BIF can"));
  }
  parent.append_child(tag).text() = text.c_str();
}

}  // namespace

BayesNet read_xmlbif(const Text& text) { return XmlReader(text).read(); }

void write_xmlbif(OutputFile& file, const BayesNet& net) {
  pugi::xml_document document;
  xml_node root = document.append_child("BIF");
  root.append_attribute("VERSION") = "0.3";
  xml_node network = root.append_child("NETWORK");
  add_text(network, "NAME", net.name());
  for (int variable = 0; variable < net.size(); ++variable) {
    xml_node element = network.append_child("VARIABLE");
    element.append_attribute("TYPE") = "nature";
    add_text(element, "NAME", net.variable(variable).name);
    for (const std::string& state : net.variable(variable).states)
      add_text(element, "OUTCOME", state);
  }
  for (int variable = 0; variable < net.size(); ++variable) {
    const xml_node element = network.append_child("DEFINITION");
    add_text(element, "FOR", net.variable(variable).name);
    for (const int parent : net.parents(variable))
      add_text(element, "GIVEN", net.variable(parent).name);
    add_text(element, "TABLE", join_numbers(net.table(variable), " "));
  }
  std::ostringstream xml;
  document.save(xml, "  ");
  file.write(xml.view());
}

}  // namespace reckon::io
