#include "reckon/csp/consistency.hpp"

#include <ranges>
#include <set>

#include "host/core/message.hpp"
#include "host/csp/numbers.hpp"
#include "reckon/core/errors.hpp"
#include "reckon/core/run.hpp"

namespace reckon::csp {
namespace {

using Indices = std::vector<std::int32_t>;

// A constraint with its distinct variables.
struct Rule {
  Constraint constraint;
  Indices variables;
};

class Network {
 public:
  Network(const Context& context, const Model& model) : run_(context), rules_of_(model.size()) {
    assignment_.values.resize(model.size());
    for (const Constraint& constraint : model.constraints()) {
      const std::vector<Var>& scope = constraint.scope;
      if (constraint.kind != Kind::all_different || constraint.is_reified) {
        add(constraint);
        continue;
      }
      context.require_memory(Memory::host, 100.0 * scope.size() * scope.size(),
                             "the pairs of an all-different");
      for (std::size_t i = 0; i < scope.size(); ++i) {
        for (std::size_t j = 0; j < i; ++j) add(all_different({scope[j], scope[i]}));
      }
    }
  }

  void check(const Domains& domains, std::initializer_list<Var> variables) const {
    if (domains.size() != rules_of_.size())
      throw InvalidInput("there must be a domain for each variable");
    for (const Var x : variables) {
      if (x.index < 0 || x.index >= std::ssize(domains))
        throw InvalidInput(message("the model has no variable ", x.index));
    }
  }

  const std::vector<Rule>& rules() const { return rules_; }
  const Rule& rule(Index number) const { return rules_[number]; }
  const std::vector<Index>& rules_of(std::int32_t x) const { return rules_of_[x]; }

  // Whether some values of `variables` make `test` true.
  template <class Test>
  bool any_values(const Domains& domains, std::span<const std::int32_t> variables,
                  const Test& test) {
    if (++tries_ % 4096 == 0 && run_.interrupted())
      throw NoAnswer("the filtering was stopped before it was done");
    if (variables.empty()) return test();
    return std::ranges::any_of(domains[variables[0]], [&](Value value) {
      assignment_.values[variables[0]] = value;
      return any_values(domains, variables.subspan(1), test);
    });
  }

  bool holds(const Rule& rule) const { return assignment_.satisfies(rule.constraint); }

  bool revise(Domains& domains, std::int32_t x, const Rule& rule) {
    Indices others = rule.variables;
    std::erase(others, x);
    return std::erase_if(domains[x], [&](Value value) {
             assignment_.values[x] = value;
             return !any_values(domains, others, [&] { return holds(rule); });
           }) > 0;
  }

  // Of the rules on x that have no variable outside `assigned`.
  bool all_hold(std::int32_t x, std::span<const std::int32_t> assigned) const {
    const auto is_assigned = [&](std::int32_t y) { return std::ranges::contains(assigned, y); };
    return std::ranges::all_of(rules_of_[x], [&](Index number) {
      return !std::ranges::all_of(rules_[number].variables, is_assigned) || holds(rules_[number]);
    });
  }

 private:
  void add(const Constraint& constraint) {
    std::set distinct(std::from_range, constraint.scope | std::views::transform(&Var::index));
    distinct.erase(Var::kNone);
    for (const std::int32_t x : distinct) rules_of_[x].push_back(std::ssize(rules_));
    rules_.push_back({constraint, {std::from_range, distinct}});
  }

  Run run_;
  std::vector<Rule> rules_;
  std::vector<std::vector<Index>> rules_of_;
  Assignment assignment_;
  Index tries_ = 0;
};

// Of the sets that start with `chosen`, and go on with `more` later variables.
bool every_set_extends(Network& network, const Domains& domains, Indices& chosen, int more) {
  const auto size = static_cast<std::int32_t>(domains.size());
  for (std::int32_t x = more == 0 || chosen.empty() ? 0 : chosen.back() + 1; x < size; ++x) {
    if (std::ranges::contains(chosen, x)) continue;
    const Indices given = chosen;
    chosen.push_back(x);
    const auto is_dead_end = [&] {
      return std::ranges::all_of(given,
                                 [&](std::int32_t y) { return network.all_hold(y, given); }) &&
             !network.any_values(domains, {&x, 1}, [&] { return network.all_hold(x, chosen); });
    };
    if (more == 0 ? network.any_values(domains, given, is_dead_end)
                  : !every_set_extends(network, domains, chosen, more - 1)) {
      return false;
    }
    chosen.pop_back();
  }
  return true;
}

}  // namespace

Domains initial_domains(const Context& context, const Model& model) {
  Domains domains(model.size());
  double bytes = 0;
  for (std::int32_t x = 0; x < model.size(); ++x)
    bytes += 8 * std::max(1.0 * model.range({x}).most - model.range({x}).least, 0.0);
  context.require_memory(Memory::host, bytes, "listing the domains");
  Network network(context, model);
  for (std::int32_t x = 0; x < model.size(); ++x) {
    const auto [least, most] = model.range({x});
    domains[x].assign_range(std::views::iota(least, std::max(least, most + 1)));
    for (const Index number : network.rules_of(x)) {
      if (network.rule(number).variables.size() == 1)
        network.revise(domains, x, network.rule(number));
    }
  }
  return domains;
}

bool revise(const Context& context, const Model& model, Domains& domains, Var x, Var y) {
  Network network(context, model);
  network.check(domains, {x, y});
  bool has_changed = false;
  for (const Index number : network.rules_of(x.index)) {
    const Rule& rule = network.rule(number);
    if (std::ranges::contains(rule.variables, y.index) && network.revise(domains, x.index, rule))
      has_changed = true;
  }
  return has_changed;
}

bool forward_check(const Context& context, const Model& model, Domains& domains, Var x,
                   Value value) {
  Network network(context, model);
  network.check(domains, {x});
  std::erase_if(domains[x.index], [&](Value each) { return each + x.offset != value; });
  const Domains before = domains;
  for (const Index number : network.rules_of(x.index)) {
    const Rule& rule = network.rule(number);
    const auto is_open = [&](std::int32_t y) { return before[y].size() > 1; };
    const Index open = std::ranges::count_if(rule.variables, is_open);
    for (const std::int32_t y : rule.variables) {
      const bool is_last =
          open == 0 ? y != x.index || rule.variables.size() == 1 : open == 1 && is_open(y);
      if (is_last) network.revise(domains, y, rule);
    }
  }
  return std::ranges::none_of(domains, &std::vector<Value>::empty);
}

bool ac3(const Context& context, const Model& model, Domains& domains) {
  Network network(context, model);
  network.check(domains, {});
  std::set<std::pair<Index, std::int32_t>> arcs;
  for (const auto [number, rule] : std::views::enumerate(network.rules())) {
    if (rule.variables.empty() && !network.holds(rule)) return false;
    for (const std::int32_t x : rule.variables) arcs.emplace(number, x);
  }
  while (!arcs.empty()) {
    const auto [number, x] = arcs.extract(arcs.begin()).value();
    if (!network.revise(domains, x, network.rule(number))) continue;
    if (domains[x].empty()) return false;
    for (const Index other : network.rules_of(x)) {
      for (const std::int32_t y : network.rule(other).variables) {
        if (other != number && y != x) arcs.emplace(other, y);
      }
    }
  }
  return std::ranges::none_of(domains, &std::vector<Value>::empty);
}

bool is_k_consistent(const Context& context, const Model& model, const Domains& domains, int k) {
  constexpr int kMostK = 64;
  if (k < 1 || k > kMostK) throw InvalidInput(message("k must be from 1 to ", kMostK, ", not ", k));
  Network network(context, model);
  network.check(domains, {});
  Indices chosen;
  return every_set_extends(network, domains, chosen, k - 1);
}

}  // namespace reckon::csp
