// Splits a model into the parts that share no variable, and puts their answers together.
#include "reckon/csp/solve.hpp"

#include <numeric>
#include <ranges>
#include <utility>

#include "host/core/message.hpp"
#include "host/csp/numbers.hpp"
#include "host/csp/tree_search.hpp"
#include "reckon/core/errors.hpp"

namespace reckon::csp {
namespace {

struct Part {
  Model model;
  Options options;
  Linear cost;
  std::vector<std::int32_t> originals;
};

// A variable with one value links nothing.
class Partition {
 public:
  explicit Partition(const Model& model) : model_(model), leaders_(model.size()) {
    std::ranges::iota(leaders_, 0);
    for (const Constraint& constraint : model.constraints()) {
      std::int32_t first = Var::kNone;
      for (const Var x : constraint.scope) {
        if (is_constant(x)) continue;
        if (first == Var::kNone) first = leader(x.index);
        leaders_[leader(x.index)] = first;
      }
    }
  }

  bool is_whole() {
    Index parts = 0;
    for (std::int32_t i = 0; i < model_.size(); ++i)
      parts += leaders_[i] == i && !is_constant({i}) ? 1 : 0;
    return parts <= 1;
  }

  // Constraints on constants alone go to the first part.
  std::vector<Part> split(const Options& options, const Linear& cost) {
    Options plain = options;
    plain.auxiliary = 0;
    plain.phases.clear();
    std::vector<Part> parts;
    std::vector<std::int32_t> numbers(model_.size(), -1);
    std::vector<Var> moved(model_.size());
    for (std::int32_t i = 0; i < model_.size(); ++i) {
      const auto [least, most] = model_.range({i});
      moved[i] = {Var::kNone, least};
      if (is_constant({i})) continue;
      std::int32_t& number = numbers[leader(i)];
      if (number < 0) {
        number = static_cast<std::int32_t>(parts.size());
        parts.push_back({{}, plain, {}, {}});
      }
      Part& part = parts[number];
      moved[i] = part.model.variable(least, most);
      part.originals.push_back(i);
      part.options.auxiliary += i >= model_.size() - options.auxiliary ? 1 : 0;
    }
    const auto number_of = [&](Var x) { return numbers[leader(x.index)]; };
    const auto move = [&](Var x) { return x.index == Var::kNone ? x : moved[x.index] + x.offset; };

    for (Constraint constraint : model_.constraints()) {
      const auto open =
          std::ranges::find_if_not(constraint.scope, [&](Var x) { return is_constant(x); });
      Part& part = parts[open == constraint.scope.end() ? 0 : number_of(*open)];
      std::ranges::transform(constraint.scope, constraint.scope.begin(), move);
      part.model.add(std::move(constraint));
    }
    for (const auto& [factor, index] : cost.terms) {
      if (!is_constant({index})) parts[number_of({index})].cost += factor * moved[index];
    }
    std::vector<const Phase*> latest(parts.size());
    for (const Phase& phase : options.phases) {
      for (const Var x : phase.variables) {
        if (is_constant(x)) continue;
        std::vector<Phase>& phases = parts[number_of(x)].options.phases;
        if (std::exchange(latest[number_of(x)], &phase) != &phase)
          phases.push_back({{}, phase.variable_order, phase.value_order});
        phases.back().variables.push_back(move(x));
      }
    }
    return parts;
  }

 private:
  bool is_constant(Var x) const {
    const Range range = model_.range({x.index});
    return range.least == range.most && std::abs(range.least) <= INT32_MAX;
  }

  std::int32_t leader(std::int32_t i) {
    while (leaders_[i] != i) i = leaders_[i] = leaders_[leaders_[i]];
    return i;
  }

  const Model& model_;
  std::vector<std::int32_t> leaders_;
};

Wide value_of(const Linear& sum, const Assignment& solution) {
  Wide total = sum.constant;
  for (const auto& [factor, index] : sum.terms) total += Wide{factor} * solution.values[index];
  return total;
}

// Every part must have a solution before any is worth counting or improving.
Result search_parts(const Run& run, const Task& task, std::vector<Part> parts) {
  Result whole;
  const auto search = [&](Part& part, Goal goal) {
    part.options.max_nodes = std::max<Index>(task.options.max_nodes - whole.nodes, 0);
    Result result = search_tree(run, {part.model, goal, part.options, task.on_solution, part.cost});
    whole.nodes += result.nodes;
    whole.failures += result.failures;
    whole.setup_seconds += result.setup_seconds;
    whole.stopped = result.stopped;
    return result;
  };
  std::vector<Assignment> solutions;
  for (Part& part : parts) {
    Result result = search(part, Goal::first);
    whole.status = result.status;
    if (!result.solution) return whole;
    solutions.push_back(*std::move(result.solution));
  }
  whole.count = 1;
  for (auto&& [part, solution] : std::views::zip(parts, solutions)) {
    if (whole.stopped != StopReason::converged) break;
    if (task.goal == Goal::all) {
      const Range range = part.model.range({0});
      const std::uint64_t count = part.options.auxiliary == part.model.size() ? 1
                                  : part.model.constraints().empty()
                                      ? range.most - range.least + 1
                                      : std::max<std::uint64_t>(search(part, Goal::all).count, 1);
      if (__builtin_mul_overflow(whole.count, count, &whole.count))
        throw NoAnswer("there are 2^64 solutions or more");
    } else if (!part.cost.terms.empty()) {
      const std::optional<Assignment> best = search(part, Goal::least_cost).solution;
      if (best && value_of(part.cost, *best) < value_of(part.cost, solution)) solution = *best;
    }
  }
  if (task.goal == Goal::all) return whole;
  if (task.goal == Goal::least_cost && whole.stopped == StopReason::converged)
    whole.status = Status::optimal;
  std::vector<Value>& values = whole.solution.emplace().values;
  for (std::int32_t i = 0; i < task.model.size(); ++i)
    values.push_back(task.model.range({i}).least);
  for (const auto& [part, solution] : std::views::zip(parts, solutions)) {
    for (const auto [original, value] : std::views::zip(part.originals, solution.values))
      values[original] = value;
  }
  return whole;
}

void check(const Model& model, const Options& options) {
  if (options.max_nodes < 0)
    throw InvalidInput(message("max_nodes must be 0 or more, not ", options.max_nodes));
  if (options.auxiliary < 0 || options.auxiliary > model.size()) {
    throw InvalidInput(
        message("auxiliary must be from 0 to ", model.size(), ", not ", options.auxiliary));
  }
  for (const Phase& phase : options.phases) {
    for (const Var x : phase.variables) model.range(x);
  }
}

Result search(Run& run, const Task& task) {
  const auto is_empty = [&](std::int32_t i) {
    return task.model.range({i}).least > task.model.range({i}).most;
  };
  Result result;
  if (std::ranges::any_of(std::views::iota(0, static_cast<std::int32_t>(task.model.size())),
                          is_empty)) {
    result.status = Status::unsatisfiable;
  } else if (Partition partition(task.model); task.on_solution || partition.is_whole()) {
    result = search_tree(run, task);
  } else {
    result = search_parts(run, task, partition.split(task.options, task.cost));
  }
  result.report = run.report();
  return result;
}

}  // namespace

std::string_view to_string(Status status) {
  constexpr std::array kNames = {"unknown", "unsatisfiable", "satisfied", "optimal"};
  return kNames.at(std::to_underlying(status));
}

Result solve(const Context& context, const Model& model, const Options& options,
             const OnSolution& on_improvement) {
  Run run(context);
  check(model, options);
  if (!model.objective() && model.preferences().empty())
    return search(run, {model, Goal::first, options, on_improvement});

  const Model::Objective objective = model.objective().value_or(Model::Objective());
  const Value sign = objective.is_maximized ? -1 : 1;
  Linear cost = sign * objective.sum;
  std::optional<Model> penalized;
  if (!model.preferences().empty()) penalized = model;
  for (const auto& [constraint, weight] : model.preferences())
    cost += weight * (1 - Linear(penalized->reify(constraint)));

  Options extended = options;
  extended.auxiliary = 0;
  OnSolution show;
  if (on_improvement) {
    show = [&](const Assignment& solution) {
      return on_improvement({{std::from_range, solution.values | std::views::take(model.size())}});
    };
  }
  Result result =
      search(run, {penalized ? *penalized : model, Goal::least_cost, extended, show, cost});
  if (!result.solution) return result;
  const Wide value = sign * value_of(cost, *result.solution);
  if (value != narrow(value)) throw InvalidInput("the objective passes 2^62");
  result.objective = static_cast<Value>(value);
  result.solution->values.resize(model.size());
  return result;
}

Result for_each_solution(const Context& context, const Model& model, const OnSolution& on_solution,
                         const Options& options) {
  Run run(context);
  check(model, options);
  return search(run, {model, Goal::all, options, on_solution});
}

Result count_solutions(const Context& context, const Model& model, const Options& options) {
  return for_each_solution(context, model, {}, options);
}

}  // namespace reckon::csp
