// Small random models, each with a statement of its rules that owes nothing to the library.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <ranges>
#include <set>

#include "reckon/csp.hpp"

namespace reckon::test {

using Values = std::vector<csp::Value>;

struct Rule {
  csp::Constraint constraint;
  std::function<bool(const csp::Assignment&)> holds;
};

class RandomModel {
 public:
  static constexpr int kKinds = 18;

  /// The first rule is of the given kind. Every variable has a few values, which lie `spread` apart
  /// at most, so that each form of domain can be met.
  RandomModel(std::uint64_t seed, int kind, csp::Value spread) : random_(seed, kind) {
    for (Index i = 3 + random_.below(3); i > 0; --i) add_variable(spread);
    for (Index i = 1 + random_.below(3); i > 0; --i) {
      Rule& rule = rules_.emplace_back(maybe_reified(draw_rule(kind)));
      model.add(rule.constraint);
      kind = static_cast<int>(random_.below(kKinds));
    }
  }

  std::set<Values> solutions() const {
    std::set<Values> found;
    csp::Assignment assignment;
    extend(assignment, found);
    return found;
  }

  csp::Value number(csp::Value reach) { return random_.below(2 * reach + 1) - reach; }

  /// With repeats, offsets and constants.
  csp::Var variable() {
    if (random_.below(10) == 0) return csp::constant(number(3));
    return csp::Var{static_cast<std::int32_t>(random_.below(model.size()))} +
           (random_.below(4) == 0 ? number(2) : 0);
  }

  Rule draw_rule(int kind) {
    using namespace csp;
    const Var x = variable();
    const Var y = variable();
    const Var z = variable();
    std::vector<Var> list(1 + random_.below(4));
    std::ranges::generate(list, [&] { return variable(); });
    const auto read = [list](const Assignment& a) {
      return Values(std::from_range, list | std::views::transform([&](Var v) { return a[v]; }));
    };
    switch (kind) {
      case 0:
      case 1:
      case 2:
        return linear(kind, list);
      case 3:
        return {x != y, [=](auto& a) { return a[x] != a[y]; }};
      case 4:
        return {x == y, [=](auto& a) { return a[x] == a[y]; }};
      case 5: {
        const Values allowed = {number(4), number(4), number(4), number(4)};
        return {one_of(x, allowed), [=](auto& a) { return std::ranges::contains(allowed, a[x]); }};
      }
      case 6:
        return {all_different(list),
                [=](auto& a) { return std::set(std::from_range, read(a)).size() == list.size(); }};
      case 7: {
        std::vector rows(random_.below(list.size() * list.size() * 12), Values(list.size()));
        for (Value& cell : rows | std::views::join) cell = number(3);
        return {table(list, {std::from_range, rows | std::views::join}),
                [=](auto& a) { return std::ranges::contains(rows, read(a)); }};
      }
      case 8: {
        const auto test = [](std::span<const Value> v) {
          return (v.front() + 2 * v.back()) % 3 != 0;
        };
        return {satisfies(list, test), [=](auto& a) { return test(read(a)); }};
      }
      case 9:
        return {odd_number_of(list),
                [=](auto& a) { return std::ranges::count(read(a), 1) % 2 == 1; }};
      case 10:
        return {element(x, y, list), [=](auto& a) {
                  return a[y] >= 0 && a[y] < std::ssize(list) && a[x] == a[list[a[y]]];
                }};
      case 11:
        return {maximum(x, list), [=](auto& a) { return a[x] == std::ranges::max(read(a)); }};
      case 12:
        return {minimum(x, list), [=](auto& a) { return a[x] == std::ranges::min(read(a)); }};
      case 13:
        return {absolute(x, y), [=](auto& a) { return a[x] == std::abs(a[y]); }};
      case 14:
        return {product(x, y, z), [=](auto& a) { return a[x] == a[y] * a[z]; }};
      case 15:
        return {quotient(x, y, z), [=](auto& a) { return a[z] != 0 && a[x] == a[y] / a[z]; }};
      case 16:
        return {csp::remainder(x, y, z), [=](auto& a) { return a[z] != 0 && a[x] == a[y] % a[z]; }};
      default:
        return {power(x, y, z), [=](auto& a) {
                  return std::trunc(std::pow(a[y], a[z])) == static_cast<double>(a[x]);
                }};
    }
  }

  csp::Model model;

 private:
  void add_variable(csp::Value spread) {
    const csp::Value least = number(2) - 1;
    std::set<csp::Value> values(std::from_range,
                                std::views::iota(least, least + 1 + random_.below(5)));
    if (spread > 0) values.insert({number(spread), number(spread)});
    const Values& domain = domains_.emplace_back(std::from_range, values);
    const csp::Var x = model.variable(domain.front(), domain.back());
    if (spread > 0) model.add(one_of(x, domain));
  }

  Rule linear(int kind, const std::vector<csp::Var>& list) {
    csp::Linear sum = number(4);
    std::function<csp::Value(const csp::Assignment&)> total = [start = sum.constant](auto&) {
      return start;
    };
    for (const csp::Var x : list) {
      const csp::Value factor = number(3);
      sum += factor * x;
      total = [=](auto& a) { return total(a) + factor * a[x]; };
    }
    if (kind == 0) return {sum == 0, [=](auto& a) { return total(a) == 0; }};
    if (kind == 1) return {sum != 0, [=](auto& a) { return total(a) != 0; }};
    return {sum <= 0, [=](auto& a) { return total(a) <= 0; }};
  }

  Rule maybe_reified(Rule rule) {
    while (random_.below(3) == 0) {
      const csp::Var truth = random_.below(3) == 0 ? csp::constant(0) : variable();
      rule = {iff(truth, rule.constraint),
              [truth, holds = rule.holds](auto& a) { return a[truth] == (holds(a) ? 1 : 0); }};
    }
    return rule;
  }

  void extend(csp::Assignment& assignment, std::set<Values>& found) const {
    if (assignment.values.size() == domains_.size()) {
      if (std::ranges::all_of(rules_, [&](const Rule& rule) { return rule.holds(assignment); }))
        found.insert(assignment.values);
      return;
    }
    for (const csp::Value value : domains_[assignment.values.size()]) {
      assignment.values.push_back(value);
      extend(assignment, found);
      assignment.values.pop_back();
    }
  }

  RandomStream random_;
  std::vector<Values> domains_;
  std::vector<Rule> rules_;
};

/// Keeps repeats, so that a comparison shows them.
inline std::vector<Values> all_solutions(const Context& context, const csp::Model& model,
                                         const csp::Options& options = {}) {
  std::vector<Values> found;
  const auto keep = [&](const csp::Assignment& solution) {
    found.push_back(solution.values);
    return true;
  };
  for_each_solution(context, model, keep, options);
  std::ranges::sort(found);
  return found;
}

}  // namespace reckon::test
