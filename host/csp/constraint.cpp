#include "reckon/csp/constraint.hpp"

#include <numeric>
#include <ranges>

#include "host/core/message.hpp"
#include "host/csp/numbers.hpp"
#include "reckon/core/errors.hpp"

namespace reckon::csp {
namespace {

Value checked(Wide number) {
  if (number >= -INT64_MAX && number <= INT64_MAX) return static_cast<Value>(number);
  throw InvalidInput("a factor or a constant of a sum does not fit 64 bits");
}

// Each variable once, and with no factor common to all.
Constraint compare(Kind kind, const Linear& a, const Linear& b) {
  Linear difference = a - b;
  std::ranges::sort(difference.terms, {}, &Linear::Term::index);
  Constraint constraint = {.kind = kind, .bound = -difference.constant};
  Value common = 0;
  const auto same_variable = [](const auto& x, const auto& y) { return x.index == y.index; };
  for (const auto terms : difference.terms | std::views::chunk_by(same_variable)) {
    Wide factor = 0;
    for (const Linear::Term& term : terms) factor += term.factor;
    if (factor == 0) continue;
    constraint.scope.push_back({terms.front().index});
    constraint.numbers.push_back(checked(factor));
    common = std::gcd(common, constraint.numbers.back());
  }
  if (common <= 1) return constraint;
  if (kind != Kind::at_most && constraint.bound % common != 0) return {.kind = kind, .bound = 1};
  for (Value& factor : constraint.numbers) factor /= common;
  constraint.bound = floor_divide(constraint.bound, common);
  return constraint;
}

Constraint function_of(Kind kind, std::vector<Var> first, std::span<const Var> more = {}) {
  first.append_range(more);
  return {kind, std::move(first)};
}

bool are_distinct(std::span<const Value> values) {
  if (values.size() == 2) return values[0] != values[1];
  std::vector sorted(std::from_range, values);
  std::ranges::sort(sorted);
  return std::ranges::adjacent_find(sorted) == sorted.end();
}

bool holds_plainly(const Constraint& constraint, std::span<const Value> values) {
  using enum Kind;
  const std::span<const Value> numbers = constraint.numbers;
  switch (constraint.kind) {
    case equal:
    case not_equal:
    case at_most: {
      Wide excess = -Wide{constraint.bound};
      for (const auto [factor, value] : std::views::zip(numbers, values))
        excess += Wide{factor} * value;
      return constraint.kind == at_most ? excess <= 0 : (excess == 0) == (constraint.kind == equal);
    }
    case member: {
      const auto end = std::ranges::lower_bound(numbers, values[0]);
      return end != numbers.end() && (*end == values[0] || (end - numbers.begin()) % 2 == 1);
    }
    case all_different:
      return are_distinct(values);
    case table:
      return std::ranges::any_of(
          numbers | std::views::chunk(values.size()),
          [&](const auto& tuple) { return std::ranges::equal(tuple, values); });
    case predicate:
      return constraint.predicate(values);
    case parity:
      return std::ranges::count(values, 1) % 2 == 1;
    case element:
      return values[1] >= 0 && values[1] < std::ssize(values) - 2 &&
             values[0] == values[2 + values[1]];
    case maximum:
      return values[0] == std::ranges::max(values.subspan(1));
    case minimum:
      return values[0] == std::ranges::min(values.subspan(1));
    case absolute:
      return values[0] == std::abs(values[1]);
    default:
      return evaluate(constraint.kind, values[1], values[2]) == values[0];
  }
}

}  // namespace

std::optional<Wide> evaluate(Kind kind, Value x, Value y) {
  if (kind == Kind::product) return Wide{x} * y;
  if (kind != Kind::power) {
    if (y == 0) return std::nullopt;
    return kind == Kind::quotient ? x / y : x % y;
  }
  if (x == 0 && y < 0) return std::nullopt;
  if (y == 0) return 1;
  if (std::abs(x) <= 1) return y % 2 == 0 ? x * x : x;
  if (y < 0) return 0;
  Wide result = 1;
  for (Value left = y; left > 0 && result == narrow(result); --left) result *= std::abs(x);
  return x < 0 && y % 2 == 1 ? -result : result;
}

bool Constraint::holds(std::span<const Value> values) const {
  if (!is_reified) return holds_plainly(*this, values);
  return values.back() == (holds_plainly(*this, values.first(values.size() - 1)) ? 1 : 0);
}

Var Var::shifted(Value by) const {
  const Wide total = Wide{offset} + by;
  if (total >= -kLargestValue && total <= kLargestValue) return {index, static_cast<Value>(total)};
  throw InvalidInput(
      message("a constant or an offset must be within 2^60 of 0, and ", by, " takes it past that"));
}

Linear::Linear(Var x) : constant(x.offset) {
  if (x.index != Var::kNone) terms.push_back({1, x.index});
}

Linear& Linear::operator+=(const Linear& other) {
  if (&other == this) return *this *= 2;
  terms.append_range(other.terms);
  constant = checked(Wide{constant} + other.constant);
  return *this;
}

Linear& Linear::operator*=(Value factor) {
  for (Term& term : terms) term.factor = checked(Wide{term.factor} * factor);
  constant = checked(Wide{constant} * factor);
  return *this;
}

Linear sum(std::span<const Var> variables) {
  Linear total;
  for (const Var x : variables) total += x;
  return total;
}

Constraint operator==(const Linear& a, const Linear& b) { return compare(Kind::equal, a, b); }
Constraint operator!=(const Linear& a, const Linear& b) { return compare(Kind::not_equal, a, b); }
Constraint operator<=(const Linear& a, const Linear& b) { return compare(Kind::at_most, a, b); }

Constraint iff(Var truth, Constraint constraint) {
  if (constraint.is_reified) {
    const Var inner = constraint.scope.back();
    if (inner.index == Var::kNone && inner.offset == 0 && is_linear(constraint.kind)) {
      constraint.scope.pop_back();  // The negation of a comparison is another.
      if (constraint.kind == Kind::at_most) {
        for (Value& factor : constraint.numbers) factor = -factor;
        constraint.bound = checked(-Wide{constraint.bound} - 1);
      } else {
        constraint.kind = constraint.kind == Kind::equal ? Kind::not_equal : Kind::equal;
      }
    } else {
      constraint = satisfies(constraint.scope, std::bind_front(&Constraint::holds, constraint));
    }
  }
  constraint.scope.push_back(truth);
  constraint.is_reified = true;
  return constraint;
}

Constraint member(Var x, std::vector<Range> ranges) {
  std::ranges::sort(ranges, {}, &Range::least);
  Constraint constraint = {Kind::member, {x}};
  std::vector<Value>& ends = constraint.numbers;
  for (const Range& range : ranges) {
    if (range.least > range.most) continue;
    if (ends.empty() || narrow(range.least) > ends.back() + 1)
      ends.insert(ends.end(), 2, narrow(range.least));
    ends.back() = std::max(ends.back(), narrow(range.most));
  }
  return constraint;
}

Constraint one_of(Var x, std::span<const Value> values) {
  return member(
      x, {std::from_range, values | std::views::transform([](Value v) { return Range{v, v}; })});
}

Constraint all_different(std::vector<Var> variables) {
  return {Kind::all_different, std::move(variables)};
}

Constraint table(std::vector<Var> variables, std::vector<Value> tuples) {
  if (variables.empty() || tuples.size() % variables.size() != 0) {
    throw InvalidInput(
        message("a table of ", tuples.size(), " values is not tuples of ", variables.size()));
  }
  for (Value& value : tuples) value = narrow(value);
  return {Kind::table, std::move(variables), std::move(tuples)};
}

Constraint satisfies(std::vector<Var> variables, Predicate predicate) {
  if (!predicate) throw InvalidInput("a constraint's predicate is empty");
  return {
      .kind = Kind::predicate, .scope = std::move(variables), .predicate = std::move(predicate)};
}

Constraint satisfies(Var x, std::function<bool(Value)> predicate) {
  return satisfies(std::vector{x},
                   [test = std::move(predicate)](auto values) { return test(values[0]); });
}

Constraint satisfies(Var x, Var y, std::function<bool(Value, Value)> predicate) {
  return satisfies(
      {x, y}, [test = std::move(predicate)](auto values) { return test(values[0], values[1]); });
}

Constraint any_of(std::span<const Var> positive, std::span<const Var> negative) {
  return sum(positive) - sum(negative) > -std::ssize(negative);
}

Constraint all_of(std::span<const Var> booleans) { return sum(booleans) >= std::ssize(booleans); }
Constraint odd_number_of(std::vector<Var> booleans) { return {Kind::parity, std::move(booleans)}; }

Constraint element(Var result, Var index, std::span<const Var> array) {
  return function_of(Kind::element, {result, index}, array);
}

Constraint maximum(Var result, std::span<const Var> variables) {
  if (variables.empty()) throw InvalidInput("there is no maximum or minimum of no variables");
  return function_of(Kind::maximum, {result}, variables);
}

Constraint minimum(Var result, std::span<const Var> variables) {
  return {Kind::minimum, maximum(result, variables).scope};
}

Constraint absolute(Var result, Var x) { return {Kind::absolute, {result, x}}; }
Constraint product(Var result, Var x, Var y) { return {Kind::product, {result, x, y}}; }
Constraint quotient(Var result, Var x, Var y) { return {Kind::quotient, {result, x, y}}; }
Constraint remainder(Var result, Var x, Var y) { return {Kind::remainder, {result, x, y}}; }
Constraint power(Var result, Var x, Var y) { return {Kind::power, {result, x, y}}; }

}  // namespace reckon::csp
