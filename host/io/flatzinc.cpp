// From FlatZinc to a model. Variables that differ by a constant become offsets of one, which spares
// both the constraint between them and the holes that it would not pass on.
#include <algorithm>
#include <charconv>
#include <format>
#include <ranges>
#include <unordered_map>

#include "host/io/cells.hpp"
#include "host/io/flatzinc_syntax.hpp"
#include "reckon/io/csp_file.hpp"

namespace reckon::io {
namespace flatzinc {
namespace {

using namespace csp;
using Kind = Expression::Kind;

constexpr int kLongestChain = 16;

template <class Order, std::size_t Size>
Order order_named(const std::array<std::pair<std::string_view, Order>, Size>& orders,
                  std::string_view name) {
  const auto found = std::ranges::find(orders, name, &std::pair<std::string_view, Order>::first);
  return found != orders.end() ? found->second : Order::automatic;
}

constexpr auto kVariableOrders = std::to_array<std::pair<std::string_view, VariableOrder>>({
    {"input_order", VariableOrder::input},
    {"first_fail", VariableOrder::fewest_values},
    {"anti_first_fail", VariableOrder::most_values},
    {"occurrence", VariableOrder::degree},
    {"most_constrained", VariableOrder::fewest_values_then_degree},
    {"dom_w_deg", VariableOrder::weighted},
    {"smallest", VariableOrder::least_value},
    {"largest", VariableOrder::greatest_value},
    {"max_regret", VariableOrder::regret},
});

constexpr auto kValueOrders = std::to_array<std::pair<std::string_view, ValueOrder>>({
    {"indomain", ValueOrder::least},
    {"indomain_min", ValueOrder::least},
    {"indomain_max", ValueOrder::greatest},
    {"indomain_median", ValueOrder::median},
    {"indomain_middle", ValueOrder::middle},
    {"indomain_random", ValueOrder::random},
    {"indomain_split", ValueOrder::lower_half},
    {"indomain_interval", ValueOrder::lower_half},
    {"indomain_reverse_split", ValueOrder::upper_half},
});

const Expression* find_annotation(const Declaration& declared, std::string_view name) {
  const auto found = std::ranges::find(declared.annotations, name, &Expression::name);
  return found != declared.annotations.end() ? &*found : nullptr;
}

class Translator final : Arguments {
 public:
  Translator(const Scanner& scanner, const Program& program)
      : scanner_(scanner), program_(program) {}

  FlatZincFile translate(const Context& context) {
    for_each_declaration([&](const Declaration& declared) { declare(declared); });
    std::vector<const Call*> left;
    for (const Call& call : program_.constraints) {
      if (!with_arguments(call, [&] { return merge_if_offset(call.expression); }))
        left.push_back(&call);
    }
    make_variables();
    for_each_declaration([&](const Declaration& declared) { finish(declared); });
    for (const Call* call : left) {
      throw_if_cancelled(context);
      with_arguments(*call, [&] {
        file_.model.add(make_builtin(call->expression.name, items_.size(), *this));
      });
    }
    with_arguments(program_.goal, [&] { set_goal(program_.goal.expression.name); });
    return std::move(file_);
  }

 private:
  // Until the variables are made, a Var's index is that of its declaration.
  struct Symbol {
    Var leader;
    Range range = {-kLargestValue, kLargestValue};
    bool is_main = false;
    int depth = 0;  // Of the longest chain of leaders that ends here.
    Var made = {};
  };

  template <class Function>
  void for_each_declaration(const Function& function) {
    for (const Declaration& declared : program_.declarations)
      scanner_.blame(declared.place, [&] { function(declared); });
  }

  template <class Function>
  std::invoke_result_t<Function> with_arguments(const Call& call, const Function& function) {
    items_ = call.expression.items;
    return scanner_.blame(call.place, function);
  }

  std::int32_t number_of(std::string_view name) const {
    const auto found = numbers_.find(name);
    if (found == numbers_.end()) throw InvalidInput(quote(name) + " is not declared");
    return found->second;
  }

  // Follows names to a literal, or to a variable that has no value.
  const Expression& resolve(const Expression& expression) const {
    const bool is_named = expression.kind == Kind::name || expression.kind == Kind::entry;
    const Expression* value = is_named ? values_[number_of(expression.name)] : nullptr;
    if (expression.kind != Kind::entry) return *(value != nullptr ? value : &expression);
    if (value == nullptr || value->kind != Kind::array || expression.number < 1 ||
        expression.number > std::ssize(value->items)) {
      throw InvalidInput(message(quote(expression.name), " has no entry ", expression.number));
    }
    const Expression& item = value->items[expression.number - 1];
    return item.kind == Kind::entry ? *entries_.at(&item) : resolve(item);
  }

  const std::vector<Expression>& array_of(const Expression& expression) const {
    const Expression& array = resolve(expression);
    if (array.kind != Kind::array) throw InvalidInput("expected an array");
    return array.items;
  }

  Value number_in(const Expression& expression) const {
    const Expression& number = resolve(expression);
    if (number.kind != Kind::number) throw InvalidInput("expected a whole number");
    return number.number;
  }

  Var leader_of(std::int32_t symbol) const {
    Var x = {symbol};
    while (symbols_[x.index].leader.index != x.index) x = symbols_[x.index].leader + x.offset;
    return x;
  }

  Var variable_in(const Expression& expression) const {
    const Expression& resolved = resolve(expression);
    if (resolved.kind == Kind::number) return constant(resolved.number);
    if (resolved.kind != Kind::name) throw InvalidInput("expected an integer or a Boolean");
    const Var x = leader_of(number_of(resolved.name));
    return are_made_ ? symbols_[x.index].made + x.offset : x;
  }

  std::vector<Var> variables_in(const Expression& expression) const {
    return {std::from_range,
            array_of(expression) |
                std::views::transform([&](const Expression& each) { return variable_in(each); })};
  }

  std::vector<Range> ranges_in(const Expression& expression) const {
    const Expression& set = resolve(expression);
    if (set.kind == Kind::range) return {{number_in(set.items[0]), number_in(set.items[1])}};
    if (set.kind != Kind::set) throw InvalidInput("expected a set of integers");
    return {std::from_range, set.items | std::views::transform([&](const Expression& each) {
                               return Range{number_in(each), number_in(each)};
                             })};
  }

  Var variable(std::size_t i) const override { return variable_in(items_[i]); }
  std::vector<Var> variables(std::size_t i) const override { return variables_in(items_[i]); }
  std::vector<Range> set(std::size_t i) const override { return ranges_in(items_[i]); }
  std::vector<Value> numbers(std::size_t i) const override {
    return {std::from_range,
            array_of(items_[i]) |
                std::views::transform([&](const Expression& each) { return number_in(each); })};
  }

  // A value may only name what was declared before it, and is resolved now, so no chain is long.
  void declare(const Declaration& declared) {
    const auto number = static_cast<std::int32_t>(symbols_.size());
    if (!declared.value && (declared.is_array || !declared.is_variable))
      throw InvalidInput(quote(declared.name) + " has no value");
    values_.push_back(declared.value ? &resolve(*declared.value) : nullptr);
    if (declared.value && declared.value->kind == Kind::array) {
      for (const Expression& item : declared.value->items) {
        const Expression& resolved = resolve(item);
        if (item.kind == Kind::entry) entries_[&item] = &resolved;
      }
    }
    if (!numbers_.emplace(declared.name, number).second)
      throw InvalidInput(quote(declared.name) + " is declared twice");
    symbols_.push_back({{number}});
    if (!declared.is_variable) return;
    const bool is_shown =
        find_annotation(declared, "output_var") || find_annotation(declared, "output_array");
    const bool is_introduced = find_annotation(declared, "var_is_introduced") ||
                               find_annotation(declared, "is_defined_var");
    for (const Var x : variables_of(declared)) {
      if (x.index == Var::kNone) continue;
      symbols_[x.index].is_main |= is_shown || (!is_introduced && !declared.is_array);
      if (declared.is_boolean) confine(symbols_[x.index].range, {0, 1});
      if (declared.domain) confine(symbols_[x.index].range, hull_of(ranges_in(*declared.domain)));
    }
  }

  std::vector<Var> variables_of(const Declaration& declared) const {
    const Expression name = {.kind = Kind::name, .name = declared.name};
    return declared.is_array ? variables_in(name) : std::vector{variable_in(name)};
  }

  static Range hull_of(const std::vector<Range>& ranges) {
    if (ranges.empty()) return {1, 0};
    const Range hull = {std::ranges::min(ranges, {}, &Range::least).least,
                        std::ranges::max(ranges, {}, &Range::most).most};
    if (std::max(-hull.least, hull.most) > kLargestValue)
      throw InvalidInput("a domain must be within 2^60 of 0");
    return hull;
  }

  static void confine(Range& range, const Range& to) {
    range.least = std::clamp(to.least, range.least, kLargestValue);
    range.most = std::clamp(to.most, -kLargestValue, range.most);
  }

  // Returns whether the constraint was x = y + c, and is now part of the variables.
  bool merge_if_offset(const Expression& call) {
    const bool is_sum =
        call.name == "int_lin_eq" && items_.size() == 3 && array_of(items_[0]).size() == 2;
    const bool is_plain =
        (call.name == "int_eq" || call.name == "bool_eq" || call.name == "bool2int") &&
        items_.size() == 2;
    if (!is_sum && !is_plain) return false;
    const Constraint equation = make_builtin(call.name, items_.size(), *this);
    if (equation.scope.size() != 2 || equation.numbers[0] != -equation.numbers[1] ||
        std::abs(equation.bound) > INT32_MAX)
      return false;
    // The earlier leads, and the later is the earlier plus `offset`.
    const Value offset = equation.bound * equation.numbers[1];
    Symbol& leader = symbols_[equation.scope[0].index];
    Symbol& follower = symbols_[equation.scope[1].index];
    if (follower.depth >= kLongestChain) return false;
    leader.depth = std::max(leader.depth, follower.depth + 1);
    follower.leader = equation.scope[0] + offset;
    leader.is_main |= follower.is_main;
    confine(leader.range, {follower.range.least - offset, follower.range.most - offset});
    return true;
  }

  void make_variables() {
    std::vector<Phase> phases;
    scanner_.blame(program_.goal.place, [&] {
      for (const Expression& annotation : program_.search) add_search(annotation, phases);
    });
    for (const Phase& phase : phases) {
      for (const Var x : phase.variables) symbols_[x.index].is_main = true;
    }
    for (const bool is_main : {true, false}) {
      for (auto&& [number, symbol] : std::views::enumerate(symbols_)) {
        if (values_[number] != nullptr || symbol.leader.index != number ||
            symbol.is_main != is_main)
          continue;
        symbol.made = file_.model.variable(symbol.range.least, symbol.range.most,
                                           std::string(program_.declarations[number].name));
        file_.search.auxiliary += is_main ? 0 : 1;
      }
    }
    are_made_ = true;
    for (Phase& phase : phases) {
      for (Var& x : phase.variables) x = symbols_[x.index].made + x.offset;
    }
    file_.search.phases = std::move(phases);
  }

  void add_search(const Expression& annotation, std::vector<Phase>& phases) {
    const std::vector<Expression>& items = annotation.items;
    if (annotation.name == "restart_luby") file_.search.restarts = Restarts::luby;
    if (annotation.name == "restart_geometric") file_.search.restarts = Restarts::geometric;
    if (annotation.name == "restart_none") file_.search.restarts = Restarts::never;
    if (annotation.name == "seq_search" && items.size() == 1) {
      for (const Expression& each : items[0].items) add_search(each, phases);
    } else if ((annotation.name == "int_search" || annotation.name == "bool_search") &&
               items.size() >= 3) {
      phases.push_back({variables_in(items[0]), order_named(kVariableOrders, items[1].name),
                        order_named(kValueOrders, items[2].name)});
      std::erase_if(phases.back().variables, [](Var x) { return x.index == Var::kNone; });
    }
  }

  // Adds what bounds could not say of its domain, and its output.
  void finish(const Declaration& declared) {
    if (!declared.is_variable) return;
    FlatZincFile::Output output = {
        std::string(declared.name), variables_of(declared), {}, declared.is_boolean};
    for (const Var x : output.variables) {
      if (declared.domain && (declared.domain->kind == Kind::set || x.index == Var::kNone)) {
        file_.model.add(member(x, ranges_in(*declared.domain)));
      }
    }
    const Expression* shape = find_annotation(declared, "output_array");
    if (shape != nullptr && shape->items.size() == 1) {
      for (const Expression& each : array_of(shape->items[0]))
        output.dimensions.push_back(hull_of(ranges_in(each)));
    }
    if (declared.is_array ? !output.dimensions.empty()
                          : find_annotation(declared, "output_var") != nullptr) {
      file_.outputs.push_back(std::move(output));
    }
  }

  void set_goal(std::string_view goal) {
    if (goal == "minimize") return file_.model.minimize(variable(0));
    if (goal == "maximize") return file_.model.maximize(variable(0));
    if (goal != "satisfy")
      throw InvalidInput("expected satisfy, minimize or maximize, not " + quote(goal));
  }

  const Scanner& scanner_;
  const Program& program_;
  std::unordered_map<std::string_view, std::int32_t> numbers_;
  std::vector<const Expression*> values_;
  std::unordered_map<const Expression*, const Expression*> entries_;
  std::vector<Symbol> symbols_;
  std::span<const Expression> items_;  // The arguments of the call at hand.
  bool are_made_ = false;
  FlatZincFile file_;
};

}  // namespace
}  // namespace flatzinc

std::string FlatZincFile::describe(const csp::Assignment& solution) const {
  std::string text;
  const auto append_number = [&](csp::Value number) {
    std::array<char, 24> digits;
    text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  };
  for (const Output& output : outputs) {
    text.append(output.name).append(" = ");
    if (!output.dimensions.empty()) {
      std::format_to(std::back_inserter(text), "array{}d(", output.dimensions.size());
      for (const auto& [least, most] : output.dimensions)
        std::format_to(std::back_inserter(text), "{}..{}, ", least, most);
      text += '[';
    }
    for (const auto [i, x] : std::views::enumerate(output.variables)) {
      if (i > 0) text += ", ";
      if (output.is_boolean) {
        text += solution[x] != 0 ? "true" : "false";
      } else {
        append_number(solution[x]);
      }
    }
    text += output.dimensions.empty() ? ";\n" : "]);\n";
  }
  return text;
}

FlatZincFile read_flatzinc(const Context& context, const std::filesystem::path& path) {
  InputFile file(context, path);
  const Text text(file, "UTF-8");
  // A number of two characters becomes a node of 56 bytes.
  context.require_memory(Memory::host, 40.0 * text.chars().size(), "reading " + file.name());
  Scanner scanner(text, flatzinc::kSyntax);
  const flatzinc::Program program = flatzinc::parse(context, scanner);
  return flatzinc::Translator(scanner, program).translate(context);
}

}  // namespace reckon::io
