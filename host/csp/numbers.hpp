// Arithmetic that cannot overflow.
#pragma once

#include <algorithm>
#include <optional>

#include "reckon/csp/constraint.hpp"

namespace reckon::csp {

__extension__ using Wide = __int128;
using Kind = Constraint::Kind;

/// Beyond every value, with room for an offset.
inline constexpr Value kBeyond = 4 * kLargestValue;

constexpr Value narrow(Wide number) {
  return static_cast<Value>(std::clamp<Wide>(number, -kBeyond, kBeyond));
}

template <class T>
constexpr T floor_divide(T a, T b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

constexpr bool is_linear(Kind kind) { return kind <= Kind::at_most; }

/// The result of a product, quotient, remainder or power, if it has one.
std::optional<Wide> evaluate(Kind kind, Value x, Value y);

}  // namespace reckon::csp
