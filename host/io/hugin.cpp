// Hugin's NET language, for discrete chance nodes. As in Hugin, rows may be counts.
#include <algorithm>

#include "host/io/cells.hpp"
#include "host/io/network_formats.hpp"
#include "host/io/scanner.hpp"

namespace reckon::io {
namespace {

constexpr Syntax kSyntax = {"{}(),;|=%\"", "%"};

class HuginReader {
 public:
  explicit HuginReader(const Text& text) : text_(text), in_(text, kSyntax) {}

  BayesNet read() {
    const bool is_class = in_.take_keyword("class");
    BayesNetBuilder builder(is_class ? in_.name("the class's name") : "network", RowSums::counts);
    if (is_class) in_.expect('{');
    while (!(is_class ? in_.take('}') : in_.at_end())) {
      throw_if_cancelled(text_.context());
      read_item(builder, is_class);
    }
    if (!in_.at_end()) in_.fail("only one class is supported");
    for (Potential& each : potentials_) {
      in_.blame(each.place, [&] {
        std::vector<int> parents;
        for (const std::string& parent : each.parents) parents.push_back(builder.find(parent));
        builder.set_table(builder.find(each.child), std::move(parents), std::move(each.data));
      });
    }
    return build_network(text_, builder);
  }

 private:
  struct Potential {
    std::size_t place;
    std::string child;
    Names parents = {};
    std::vector<double> data = {};
  };

  void read_item(BayesNetBuilder& builder, bool in_class) {
    const std::size_t start = in_.place();
    in_.take_keyword("discrete");
    for (const char* kind : {"continuous", "decision", "utility", "function", "instance"}) {
      if (!in_.take_keyword(kind)) continue;
      in_.fail_at(start, "only discrete chance nodes are supported, and this one is '", kind, "'");
    }
    if (in_.take_keyword("net")) {
      read_block("", [] {});
    } else if (in_.take_keyword("node")) {
      Variable variable = read_node();
      in_.blame(start, [&] { builder.add_variable(std::move(variable)); });
    } else if (in_.take_keyword("potential")) {
      read_potential(start);
    } else if (in_class) {
      read_attribute("", [] {});
    } else {
      in_.fail_expecting("'net', 'node' or 'potential'");
    }
  }

  // Calls `read_item` for each item of the attribute `wanted`, however its lists are nested.
  template <class ReadItem>
  void read_attribute(std::string_view wanted, const ReadItem& read_item) {
    const bool matches = lower_case(in_.name("an attribute or '}'")) == wanted;
    in_.expect('=');
    while (!in_.take(';')) {
      if (in_.at_end() || in_.at('}')) in_.fail_expecting("';'");
      if (in_.take('(') || in_.take(')') || in_.take(',')) continue;
      if (matches) {
        read_item();
      } else if (in_.at('"') || !in_.peek_word().empty()) {
        in_.name("a value");
      } else {
        in_.take_chars(1);
      }
    }
  }

  template <class ReadItem>
  void read_block(std::string_view wanted, const ReadItem& read_item) {
    for (in_.expect('{'); !in_.take('}');) read_attribute(wanted, read_item);
  }

  Variable read_node() {
    Variable variable = {in_.name("the node's name"), {}};
    read_block("states", [&] { variable.states.push_back(in_.name("a state")); });
    if (std::ranges::all_of(variable.states, &std::string::empty)) {
      for (int state = 0; state < variable.size(); ++state) {
        variable.states[state] = std::to_string(state);
      }
    }
    return variable;
  }

  void read_potential(std::size_t start) {
    in_.expect('(');
    Potential potential = {start, in_.name("a node's name")};
    if (!in_.at(')')) in_.expect('|');
    while (!in_.take(')')) {
      if (!in_.take(',')) potential.parents.push_back(in_.name("a parent or ')'"));
    }
    read_block("data", [&] { potential.data.push_back(in_.number()); });
    if (potential.data.empty()) {
      in_.fail_at(start, "the potential of ", quote(potential.child),
                  " has no data; tables made by expressions are not supported");
    }
    potentials_.push_back(std::move(potential));
  }

  const Text& text_;
  Scanner in_;
  std::vector<Potential> potentials_;
};

}  // namespace

BayesNet read_hugin(const Text& text) { return HuginReader(text).read(); }

}  // namespace reckon::io
