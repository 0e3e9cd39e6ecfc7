// FlatZinc's integer and Boolean builtins. Each has a reified form by one more argument.
#include <ranges>
#include <unordered_map>

#include "host/io/cells.hpp"
#include "host/io/flatzinc_syntax.hpp"

namespace reckon::io::flatzinc {
namespace {

using namespace csp;
using Given = const Arguments&;

Linear weighted_sum(Given given) {
  const std::vector<Value> factors = given.numbers(0);
  const std::vector<Var> variables = given.variables(1);
  if (factors.size() != variables.size())
    throw InvalidInput("the factors and the variables differ in number");
  Linear total;
  for (const auto [factor, x] : std::views::zip(factors, variables)) total += factor * x;
  return total;
}

std::array<Var, 2> first_two(Given given) { return {given.variable(0), given.variable(1)}; }

template <Constraint (*Function)(Var, Var, Var)>
Constraint result_last(Given given) {
  return Function(given.variable(2), given.variable(0), given.variable(1));
}

struct Builtin {
  std::size_t arguments;
  Constraint (*make)(Given);
  bool has_truth = false;  // Whether one more argument may follow without the name saying so.
};

const std::unordered_map<std::string_view, Builtin>& builtins() {
  constexpr Builtin kEqual = {2, [](Given a) { return a.variable(0) == a.variable(1); }};
  constexpr Builtin kNotEqual = {2, [](Given a) { return a.variable(0) != a.variable(1); }, true};
  constexpr Builtin kAtMost = {2, [](Given a) { return a.variable(0) <= a.variable(1); }};
  constexpr Builtin kLess = {2, [](Given a) { return a.variable(0) < a.variable(1); }};
  constexpr Builtin kSumEqual = {3, [](Given a) { return weighted_sum(a) == a.variable(2); }};
  constexpr Builtin kSumAtMost = {3, [](Given a) { return weighted_sum(a) <= a.variable(2); }};
  constexpr Builtin kElement = {
      3, [](Given a) { return element(a.variable(2), a.variable(0) - 1, a.variables(1)); }};
  constexpr Builtin kAllDifferent = {1, [](Given a) { return all_different(a.variables(0)); }};
  constexpr Builtin kTable = {2, [](Given a) { return table(a.variables(0), a.numbers(1)); }};
  static const std::unordered_map<std::string_view, Builtin> all = {
      {"int_eq", kEqual},
      {"bool_eq", kEqual},
      {"bool2int", kEqual},
      {"int_ne", kNotEqual},
      {"bool_ne", kNotEqual},
      {"bool_not", kNotEqual},
      {"bool_xor", kNotEqual},
      {"int_le", kAtMost},
      {"bool_le", kAtMost},
      {"int_lt", kLess},
      {"bool_lt", kLess},
      {"int_lin_eq", kSumEqual},
      {"bool_lin_eq", kSumEqual},
      {"int_lin_le", kSumAtMost},
      {"bool_lin_le", kSumAtMost},
      {"int_lin_ne", {3, [](Given a) { return weighted_sum(a) != a.variable(2); }}},
      {"int_plus", {3, [](Given a) { return sum(first_two(a)) == a.variable(2); }}},
      {"int_times", {3, result_last<product>}},
      {"int_div", {3, result_last<quotient>}},
      {"int_mod", {3, result_last<csp::remainder>}},
      {"int_pow", {3, result_last<power>}},
      {"int_pow_fixed", {3, result_last<power>}},
      {"int_abs", {2, [](Given a) { return absolute(a.variable(1), a.variable(0)); }}},
      {"int_max", {3, [](Given a) { return maximum(a.variable(2), first_two(a)); }}},
      {"int_min", {3, [](Given a) { return minimum(a.variable(2), first_two(a)); }}},
      {"array_int_maximum", {2, [](Given a) { return maximum(a.variable(0), a.variables(1)); }}},
      {"array_int_minimum", {2, [](Given a) { return minimum(a.variable(0), a.variables(1)); }}},
      {"array_int_element", kElement},
      {"array_bool_element", kElement},
      {"array_var_int_element", kElement},
      {"array_var_bool_element", kElement},
      {"set_in", {2, [](Given a) { return member(a.variable(0), a.set(1)); }}},
      {"bool_and", {2, [](Given a) { return all_of(first_two(a)); }, true}},
      {"bool_or", {2, [](Given a) { return any_of(first_two(a)); }, true}},
      {"array_bool_and", {1, [](Given a) { return all_of(a.variables(0)); }, true}},
      {"array_bool_or", {1, [](Given a) { return any_of(a.variables(0)); }, true}},
      {"array_bool_xor", {1, [](Given a) { return odd_number_of(a.variables(0)); }, true}},
      {"bool_clause", {2, [](Given a) { return any_of(a.variables(0), a.variables(1)); }}},
      {"fzn_all_different_int", kAllDifferent},
      {"all_different_int", kAllDifferent},
      {"fzn_table_int", kTable},
      {"fzn_table_bool", kTable},
  };
  return all;
}

}  // namespace

Constraint make_builtin(std::string_view name, std::size_t count, const Arguments& arguments) {
  constexpr std::string_view kReified = "_reif";
  const bool says_reified = name.ends_with(kReified);
  const auto found =
      builtins().find(says_reified ? name.substr(0, name.size() - kReified.size()) : name);
  if (found == builtins().end()) {
    throw InvalidInput(message("there is no constraint ", quote(name),
                               name.contains("float")
                                   ? ", as reckon has only integers and Booleans"
                                   : "; compile the model with --solver reckon"));
  }
  const Builtin& builtin = found->second;
  const bool is_reified = says_reified || (builtin.has_truth && count == builtin.arguments + 1);
  const std::size_t wanted = builtin.arguments + (is_reified ? 1 : 0);
  if (count != wanted)
    throw InvalidInput(message(name, " takes ", wanted, " arguments, not ", count));
  Constraint constraint = builtin.make(arguments);
  if (!is_reified) return constraint;
  const Var truth = arguments.variable(count - 1);
  return truth.index == Var::kNone && truth.offset == 1 ? constraint
                                                        : iff(truth, std::move(constraint));
}

}  // namespace reckon::io::flatzinc
