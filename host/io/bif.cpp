// The Bayesian Interchange Format, as bnlearn, pgmpy, aGrUM and JavaBayes write it.
#include <algorithm>
#include <unordered_map>

#include "host/io/cells.hpp"
#include "host/io/network_formats.hpp"
#include "host/io/scanner.hpp"

namespace reckon::io {
namespace {

constexpr Syntax kSyntax = {"{}()[],;|", "//", true};

// The length of a name such as (1,5] at the start of `chars`, or 0.
std::size_t interval_length(std::string_view chars) {
  constexpr std::size_t kLongest = 80;
  if (!chars.starts_with('(') && !chars.starts_with('[')) return 0;
  const std::size_t end = chars.substr(0, kLongest).find_first_of("()[]{};\"\r\n", 1);
  return end != std::string_view::npos && (chars[end] == ')' || chars[end] == ']') ? end + 1 : 0;
}

class BifReader {
 public:
  explicit BifReader(const Text& text) : text_(text), in_(text, kSyntax) {}

  // Tables come last, since a file may declare a parent after its child's table.
  BayesNet read() {
    std::vector<std::size_t> tables;
    if (in_.take_keyword("network")) {
      std::string name;
      while (!in_.at('{')) name.append(name.empty() ? "" : " ").append(in_.name("'{'"));
      builder_ = BayesNetBuilder(name);
      skip_block();
    }
    while (!in_.at_end()) {
      throw_if_cancelled(text_.context());
      if (in_.take_keyword("variable")) {
        read_variable();
      } else if (in_.take_keyword("probability")) {
        tables.push_back(in_.place());
        skip_block();
      } else if (!in_.take(';')) {
        in_.fail_expecting("BIF's 'variable' or 'probability', or an XMLBIF, NET or UAI file");
      }
    }
    for (const std::size_t place : tables) {
      throw_if_cancelled(text_.context());
      in_.move_to(place);
      read_table(place);
    }
    return build_network(text_, builder_);
  }

 private:
  void skip_word() {
    if (in_.at('"')) {
      in_.name("a name");
    } else {
      in_.take_chars(std::max<std::size_t>(in_.peek_word().size(), 1));
    }
  }

  // Its text is free, and may hold what would elsewhere start a comment.
  bool skip_property() {
    const std::size_t start = in_.place();
    if (!in_.take_keyword("property")) return false;
    const std::string_view left = in_.rest();
    bool quoted = false;
    for (std::size_t i = 0; i < left.size(); ++i) {
      if (left[i] == '"' && (i == 0 || left[i - 1] != '\\')) quoted = !quoted;
      if (left[i] != ';' || quoted) continue;
      in_.take_chars(i + 1);
      return true;
    }
    in_.fail_at(start, "this property has no ';' at its end");
  }

  void skip_block() {
    const std::size_t start = in_.place();
    for (bool statement_starts = false; !in_.take('}');) {
      if (in_.at_end()) in_.fail_at(start, "this block has no '}' at its end");
      if (statement_starts && skip_property()) continue;
      statement_starts = in_.at('{') || in_.at(';');
      skip_word();
    }
  }

  // Bare names may hold brackets. They may hold spaces too, if commas separate them.
  Names read_states(std::size_t declared) {
    Names words;
    Names phrases;
    for (bool joins = false; !in_.take('}');) {
      if (in_.take(',')) {
        joins = false;
        continue;
      }
      const std::string_view left = in_.rest();
      const auto ends_name = [](char c) { return is_space(c) || c == ',' || c == '}' || c == ';'; };
      const auto end = std::find_if(left.begin() + interval_length(left), left.end(), ends_name);
      if (end == left.begin()) in_.fail_expecting("a state or '}'");
      words.push_back(in_.at('"') ? in_.name("a state")
                                  : std::string(in_.take_chars(end - left.begin())));
      if (std::exchange(joins, true)) {
        phrases.back().append(" ").append(words.back());
      } else {
        phrases.push_back(words.back());
      }
    }
    return phrases.size() == declared ? phrases : words;
  }

  void read_variable() {
    const std::size_t start = in_.place();
    Variable variable = {in_.name("a variable's name"), {}};
    in_.expect('{');
    while (!in_.take('}')) {
      if (skip_property() || in_.take(';')) continue;
      if (!in_.take_keyword("type")) in_.fail_expecting("'type', 'property' or '}'");
      if (!in_.take_keyword("discrete")) in_.fail_expecting("'discrete'");
      in_.expect('[');
      const std::size_t declared = in_.count("the number of states");
      in_.expect(']');
      in_.expect('{');
      variable.states = read_states(declared);
      if (variable.states.size() != declared) {
        in_.fail_at(start, quote(variable.name), " declares ", declared, " states, but lists ",
                    variable.states.size());
      }
    }
    const int number = in_.blame(start, [&] { return builder_.add_variable(std::move(variable)); });
    StateIndex& index = states_.emplace_back();
    for (const std::string& state : builder_.variable(number).states) {
      index.numbers.emplace(state, index.numbers.size());
      index.longest = std::max(index.longest, state.size());
    }
  }

  // The longest of the parent's states that the text starts with.
  int read_label(int parent) {
    const StateIndex& index = states_[parent];
    const std::size_t start = in_.place();
    std::string label;
    if (in_.at('"')) {
      label = in_.name("a state");
    } else {
      const std::string_view left = in_.rest().substr(0, index.longest + 1);
      for (Index end = std::ssize(left) - 1; end > 0 && label.empty(); --end) {
        const bool ends = left[end] == ',' || left[end] == ')' || is_space(left[end]);
        if (ends && index.numbers.contains(std::string(left.substr(0, end)))) {
          label = in_.take_chars(end);
        }
      }
      if (label.empty())
        label = in_.name(message("a state of ", quote(builder_.variable(parent).name)));
    }
    const auto found = index.numbers.find(label);
    if (found != index.numbers.end()) return found->second;
    return in_.blame(start, [&] { return builder_.variable(parent).state(label); });
  }

  std::vector<double> read_numbers(Index count, std::string_view what) {
    const std::size_t start = in_.place();
    std::vector<double> numbers;
    while (!in_.take(';') && !in_.at('}')) {
      if (!in_.take(',')) numbers.push_back(in_.number());
    }
    if (std::ssize(numbers) == count) return numbers;
    in_.fail_at(start, what, " needs ", count, " numbers, not ", numbers.size());
  }

  std::vector<int> read_family() {
    std::vector<int> family;
    in_.expect('(');
    while (family.empty() || !in_.take(')')) {
      if (in_.take(',') || in_.take('|')) continue;
      const std::size_t place = in_.place();
      const std::string name = in_.name("a variable's name");
      family.push_back(in_.blame(place, [&] { return builder_.find(name); }));
    }
    return family;
  }

  void read_table(std::size_t start) {
    std::vector<int> parents = read_family();
    const int child = parents.front();
    parents.erase(parents.begin());
    const Index cells = in_.blame(start, [&] { return builder_.table_cells(child, parents); });
    const Index width = builder_.variable(child).size();
    const auto describe = [&](Index row) { return builder_.describe_row(child, parents, row); };

    std::unordered_map<Index, std::vector<double>> labeled;
    std::vector<double> whole;
    std::vector<double> fallback;
    for (in_.expect('{'); !in_.take('}');) {
      const std::size_t place = in_.place();
      if (skip_property() || in_.take(';')) continue;
      if (in_.take_keyword("table")) {
        if (!whole.empty()) in_.fail_at(place, "the table is given twice");
        whole = read_numbers(cells, "the table");
      } else if (in_.take_keyword("default")) {
        fallback = read_numbers(width, "the default row");
      } else if (in_.take('(')) {
        Index row = 0;
        for (const int parent : parents) {
          row = row * builder_.variable(parent).size() + read_label(parent);
          in_.take(',');
        }
        in_.expect(')');
        if (!labeled.emplace(row, read_numbers(width, "the row")).second) {
          in_.fail_at(place, describe(row), " is given twice");
        }
      } else {
        in_.fail_expecting("'table', 'default', a row such as (yes), or '}'");
      }
    }

    const Index rows = cells / width;
    for (Index row = 0; row < rows && whole.empty() && fallback.empty(); ++row) {
      if (!labeled.contains(row)) in_.fail_at(start, describe(row), " is missing");
    }
    text_.context().require_memory(Memory::host, 8.0 * (all_cells_ += cells), text_.name());
    std::vector<double> table(cells);
    for (Index cell = 0; cell < cells && !(whole.empty() && fallback.empty()); ++cell) {
      // After `table`, the child changes slowest.
      table[cell] =
          whole.empty() ? fallback[cell % width] : whole[cell % width * rows + cell / width];
    }
    for (const auto& [row, numbers] : labeled) std::ranges::copy(numbers, &table[row * width]);
    in_.blame(start, [&] { builder_.set_table(child, parents, std::move(table)); });
  }

  struct StateIndex {
    std::unordered_map<std::string, int> numbers;
    std::size_t longest = 0;
  };

  const Text& text_;
  Scanner in_;
  BayesNetBuilder builder_;
  std::vector<StateIndex> states_;
  Index all_cells_ = 0;
};

std::string spelled(const std::string& name) {
  const auto special = [](char c) {
    return static_cast<unsigned char>(c) <= ' ' || c == '"' || kSyntax.punctuation.contains(c);
  };
  const bool bare = !name.empty() && !name.starts_with('/') && std::ranges::none_of(name, special);
  return bare ? name : in_double_quotes(name);
}

void write_table(OutputFile& file, const BayesNet& net, int variable) {
  const std::span<const int> parents = net.parents(variable);
  file.write("probability ( " + spelled(net.variable(variable).name));
  for (const int parent : parents) {
    file.write(parent == parents.front() ? " | " : ", ");
    file.write(spelled(net.variable(parent).name));
  }
  file.write(" ) {\n");
  const std::span<const double> table = net.table(variable);
  const std::size_t width = net.variable(variable).size();
  for (std::size_t first = 0; first < table.size(); first += width) {
    file.write(parents.empty() ? "  table " : "  (");
    std::size_t stride = table.size();
    for (const int parent : parents) {
      const Names& states = net.variable(parent).states;
      stride /= states.size();
      file.write(spelled(states[first / stride % states.size()]));
      file.write(parent == parents.back() ? ") " : ", ");
    }
    file.write(join_numbers(table.subspan(first, width), ", "));
    file.write(";\n");
  }
  file.write("}\n");
}

}  // namespace

BayesNet read_bif(const Text& text) { return BifReader(text).read(); }

void write_bif(OutputFile& file, const BayesNet& net) {
  file.write(message("network ", spelled(net.name()), " {\n}\n"));
  for (int variable = 0; variable < net.size(); ++variable) {
    const Variable& each = net.variable(variable);
    file.write(
        message("variable ", spelled(each.name), " {\n  type discrete [ ", each.size(), " ]"));
    for (const std::string& state : each.states) {
      file.write(&state == each.states.data() ? " { " : ", ");
      file.write(spelled(state));
    }
    file.write(" };\n}\n");
  }
  for (int variable = 0; variable < net.size(); ++variable) write_table(file, net, variable);
}

}  // namespace reckon::io
