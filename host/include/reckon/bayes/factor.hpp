// Tables of non-negative numbers over named discrete variables: joint distributions, conditional
// tables and their products. These are plain doubles; the inference calls guard against underflow.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reckon {

struct Variable {
  std::string name;
  std::vector<std::string> states;

  int size() const { return static_cast<int>(states.size()); }
  /// The position of a state, whose name is never taken as a number. Throws InvalidInput.
  int state(std::string_view state_name) const;

  bool operator==(const Variable&) const = default;
};

using Names = std::vector<std::string>;

/// A variable in one of its states, both by name.
struct NamedState {
  std::string_view variable;
  std::string_view state;
};
using NamedStates = std::vector<NamedState>;

/// Calls throw InvalidInput for an unknown or repeated name.
class Factor {
 public:
  /// One cell of a factor, as an event sees it.
  class Cell {
   public:
    bool is(std::string_view variable, std::string_view state) const;

   private:
    friend Factor;
    explicit Cell(const Factor& factor) : factor_(factor) {}

    const Factor& factor_;
    std::size_t index_ = 0;
  };

  /// The number 1, over no variables.
  Factor() = default;
  /// The last variable changes fastest in `values`.
  Factor(std::vector<Variable> scope, std::vector<double> values);

  const std::vector<Variable>& scope() const { return scope_; }
  const std::vector<double>& values() const { return values_; }
  double total() const;
  /// The value where every variable has the given state.
  double at(const NamedStates& assignment) const;

  /// Over this factor's variables, and then the other's new ones.
  Factor operator*(const Factor& other) const;
  /// Sums out all but `kept`, which come in the order given.
  Factor marginal(const Names& kept) const;
  Factor sum_out(const Names& dropped) const;
  /// The cells that agree with `assignment`, without its variables.
  Factor slice(const NamedStates& assignment) const;
  /// Scaled to a total of 1. Throws NoAnswer if every value is 0.
  Factor normalized() const;
  Factor condition(const NamedStates& assignment) const { return slice(assignment).normalized(); }

  /// The share of the total in the cells where `event` holds.
  double probability(const std::function<bool(const Cell&)>& event) const;
  /// Whether P(x, y | given) is within `tolerance` of P(x | given) P(y | given) in every cell.
  bool independent(const Names& x, const Names& y, const Names& given = {},
                   double tolerance = 1e-9) const;

 private:
  std::vector<Variable> scope_;
  std::vector<double> values_ = {1};
};

}  // namespace reckon
