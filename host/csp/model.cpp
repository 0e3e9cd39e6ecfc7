#include "reckon/csp/model.hpp"

#include <cmath>
#include <ranges>

#include "host/core/message.hpp"
#include "host/csp/numbers.hpp"
#include "reckon/csp/local_search.hpp"

namespace reckon::csp {

void detail::require(bool holds, const char* rule) {
  if (!holds) throw InvalidInput(rule);
}

bool Assignment::satisfies(const Constraint& constraint) const {
  const auto value_of = [this](Var x) { return (*this)[x]; };
  return constraint.holds(
      std::vector(std::from_range, constraint.scope | std::views::transform(value_of)));
}

Var Model::variable(Value least, Value most, std::string name) {
  if (std::min(least, most) < -kLargestValue || std::max(least, most) > kLargestValue) {
    throw InvalidInput(
        message("a variable's bounds must be within 2^60 of 0, not ", least, " and ", most));
  }
  detail::require(size() < INT32_MAX - 2, "a model can have 2^31 - 3 variables at most");
  if (!name.empty()) {
    names_.resize(size());
    names_.push_back(std::move(name));
  }
  ranges_.push_back({least, most});
  return {static_cast<std::int32_t>(size() - 1)};
}

std::vector<Var> Model::variables(Index count, Value least, Value most) {
  detail::require(count >= 0 && count < INT32_MAX,
                  "the number of variables must be from 0 to 2^31");
  std::vector<Var> made(count);
  for (Var& x : made) x = variable(least, most);
  return made;
}

void Model::check(const Constraint& constraint) const {
  double reach = 0;
  for (const auto [i, x] : std::views::enumerate(constraint.scope)) {
    const auto [least, most] = range(x);
    if (!is_linear(constraint.kind) || i >= std::ssize(constraint.numbers)) continue;
    reach += std::abs(static_cast<double>(constraint.numbers[i])) *
             static_cast<double>(std::max(-least, most));
  }
  detail::require(reach < 0x1p124, "a sum could pass 2^124; give its variables narrower bounds");
}

void Model::add(Constraint constraint) {
  check(constraint);
  constraints_.push_back(std::move(constraint));
}

Var Model::reify(Constraint constraint) {
  check(constraint);
  const Var truth = boolean();
  constraints_.push_back(iff(truth, std::move(constraint)));
  return truth;
}

void Model::prefer(Constraint constraint, Value weight) {
  detail::require(weight >= 0, "a preference's weight must be 0 or more");
  check(constraint);
  preferences_.push_back({std::move(constraint), weight});
}

void Model::set_objective(Objective objective) {
  check(objective.sum <= 0);
  objective_ = std::move(objective);
}

Range Model::range(Var x) const {
  if (x.index < Var::kNone || x.index >= size() || std::abs(narrow(x.offset)) > kLargestValue) {
    throw InvalidInput(
        message("the model has no variable ", x.index, " with the offset ", x.offset));
  }
  const Range own = x.index == Var::kNone ? Range{0, 0} : ranges_[x.index];
  return {own.least + x.offset, own.most + x.offset};
}

std::string Model::name(Var x) const {
  range(x);
  if (x.index == Var::kNone) return message(x.offset);
  return x.index < std::ssize(names_) && !names_[x.index].empty() ? names_[x.index]
                                                                  : message("x", x.index);
}

Var Model::find(std::string_view name) const {
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end() || name.empty())
    throw InvalidInput(message("the model has no variable '", name, "'"));
  return {static_cast<std::int32_t>(found - names_.begin())};
}

}  // namespace reckon::csp
