// Variables, sums of them, and constraints as plain values. A Boolean is a variable from 0 to 1.
// What would overflow throws InvalidInput.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "reckon/core/view.hpp"

namespace reckon::csp {

using Value = std::int64_t;
/// No variable's value, and no offset, is further from 0.
inline constexpr Value kLargestValue = Value{1} << 60;

/// A model's variable plus an offset, which costs nothing; or a constant.
struct Var {
  static constexpr std::int32_t kNone = -1;

  std::int32_t index = kNone;
  Value offset = 0;

  [[nodiscard]] Var shifted(Value by) const;
};

[[nodiscard]] inline Var constant(Value value) { return Var().shifted(value); }
[[nodiscard]] Var operator+(Var x, std::integral auto by) { return x.shifted(by); }
[[nodiscard]] Var operator-(Var x, std::integral auto by) { return x.shifted(-Value{by}); }

struct Linear {
  struct Term {
    Value factor;
    std::int32_t index;
  };

  Linear(Value number = 0) : constant(number) {}
  Linear(Var x);

  Linear& operator+=(const Linear& other);
  Linear& operator*=(Value factor);

  std::vector<Term> terms;
  Value constant = 0;
};

[[nodiscard]] inline Linear operator*(Linear sum, Value factor) { return std::move(sum *= factor); }
[[nodiscard]] inline Linear operator*(Value factor, Linear sum) { return std::move(sum *= factor); }
[[nodiscard]] inline Linear operator+(Linear a, const Linear& b) { return std::move(a += b); }
[[nodiscard]] inline Linear operator-(Linear a) { return std::move(a *= -1); }
[[nodiscard]] inline Linear operator-(Linear a, const Linear& b) { return std::move(a += -b); }
[[nodiscard]] Linear sum(std::span<const Var> variables);

/// Gets the values of a constraint's variables, in order. It may be called on several threads.
using Predicate = std::function<bool(std::span<const Value>)>;

/// Make one with the functions below.
struct Constraint {
  enum class Kind {
    equal,      // Of the sum of numbers[i] x scope[i] to `bound`,
    not_equal,  // like this
    at_most,    // and this.
    member,     // Of the ranges in `numbers`, which rise.
    all_different,
    table,
    predicate,
    parity,
    // For the rest, scope[0] is the result.
    element,
    maximum,
    minimum,
    absolute,
    product,
    quotient,
    remainder,
    power,
  };

  Kind kind = Kind::predicate;
  std::vector<Var> scope = {};
  std::vector<Value> numbers = {};
  Value bound = 0;
  Predicate predicate = {};
  bool is_reified = false;  ///< If so, the scope's last is 1 just when the rest holds.

  /// `values` are those of the scope, offsets included.
  bool holds(std::span<const Value> values) const;
};

[[nodiscard]] Constraint operator==(const Linear& a, const Linear& b);
[[nodiscard]] Constraint operator!=(const Linear& a, const Linear& b);
[[nodiscard]] Constraint operator<=(const Linear& a, const Linear& b);
[[nodiscard]] inline Constraint operator>=(const Linear& a, const Linear& b) { return b <= a; }
[[nodiscard]] inline Constraint operator<(const Linear& a, const Linear& b) { return a + 1 <= b; }
[[nodiscard]] inline Constraint operator>(const Linear& a, const Linear& b) { return b < a; }

/// `truth` is 1 if the constraint holds, and else 0.
[[nodiscard]] Constraint iff(Var truth, Constraint constraint);
[[nodiscard]] inline Constraint operator!(Constraint constraint) {
  return iff(constant(0), std::move(constraint));
}

struct Range {
  Value least;
  Value most;
};

[[nodiscard]] Constraint member(Var x, std::vector<Range> ranges);
[[nodiscard]] Constraint one_of(Var x, std::span<const Value> values);
[[nodiscard]] Constraint all_different(std::vector<Var> variables);
/// The allowed tuples, end to end.
[[nodiscard]] Constraint table(std::vector<Var> variables, std::vector<Value> tuples);
[[nodiscard]] Constraint satisfies(std::vector<Var> variables, Predicate predicate);
[[nodiscard]] Constraint satisfies(Var x, std::function<bool(Value)> predicate);
[[nodiscard]] Constraint satisfies(Var x, Var y, std::function<bool(Value, Value)> predicate);

/// One of the Booleans `positive` is 1, or one of `negative` is 0.
[[nodiscard]] Constraint any_of(std::span<const Var> positive, std::span<const Var> negative = {});
[[nodiscard]] Constraint all_of(std::span<const Var> booleans);
[[nodiscard]] Constraint odd_number_of(std::vector<Var> booleans);

/// result = array[index], counting from 0.
[[nodiscard]] Constraint element(Var result, Var index, std::span<const Var> array);
[[nodiscard]] Constraint maximum(Var result, std::span<const Var> variables);
[[nodiscard]] Constraint minimum(Var result, std::span<const Var> variables);
[[nodiscard]] Constraint absolute(Var result, Var x);
[[nodiscard]] Constraint product(Var result, Var x, Var y);
/// These two round toward 0 as C++ does, and fail for a y of 0.
[[nodiscard]] Constraint quotient(Var result, Var x, Var y);
[[nodiscard]] Constraint remainder(Var result, Var x, Var y);
/// For a negative y, the quotient of 1 and x to the -y.
[[nodiscard]] Constraint power(Var result, Var x, Var y);

}  // namespace reckon::csp
