#pragma once

#include <optional>
#include <string>

#include "reckon/csp/constraint.hpp"

namespace reckon::csp {

/// A value for each variable.
struct Assignment {
  std::vector<Value> values;

  Value operator[](Var x) const {
    return x.offset + (x.index == Var::kNone ? 0 : values.at(x.index));
  }
  bool satisfies(const Constraint& constraint) const;
};

/// Its members throw InvalidInput for a variable that it lacks, and for a bound past kLargestValue.
class Model {
 public:
  struct Preference {
    Constraint constraint;
    Value weight;
  };
  struct Objective {
    Linear sum;
    bool is_maximized = false;
  };

  /// From `least` to `most`. If there is no such value, the model has no solution.
  Var variable(Value least = -kLargestValue, Value most = kLargestValue, std::string name = {});
  Var boolean(std::string name = {}) { return variable(0, 1, std::move(name)); }
  std::vector<Var> variables(Index count, Value least, Value most);

  void add(Constraint constraint);
  /// A new Boolean that says whether the constraint holds.
  Var reify(Constraint constraint);
  /// A soft constraint. Breaking it makes the objective worse by `weight`.
  void prefer(Constraint constraint, Value weight = 1);
  void minimize(Linear sum) { set_objective({std::move(sum), false}); }
  void maximize(Linear sum) { set_objective({std::move(sum), true}); }

  Index size() const { return std::ssize(ranges_); }
  Range range(Var x) const;
  /// One that was given none is called x0, x1, ...
  std::string name(Var x) const;
  Var find(std::string_view name) const;

  const std::vector<Constraint>& constraints() const { return constraints_; }
  const std::vector<Preference>& preferences() const { return preferences_; }
  const std::optional<Objective>& objective() const { return objective_; }

 private:
  void check(const Constraint& constraint) const;
  void set_objective(Objective objective);

  std::vector<Range> ranges_;
  std::vector<std::string> names_;  // As far as the last that has one.
  std::vector<Constraint> constraints_;
  std::vector<Preference> preferences_;
  std::optional<Objective> objective_;
};

}  // namespace reckon::csp
