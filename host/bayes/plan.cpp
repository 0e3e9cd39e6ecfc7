#include "host/bayes/plan.hpp"

#include <algorithm>
#include <cmath>

#include "host/bayes/question.hpp"
#include "host/core/message.hpp"
#include "reckon/kernel/scalar.hpp"

namespace reckon::bayes {
namespace {

constexpr std::string_view kPurpose = "exact inference";
// Orderings with a larger table than this are given up, whatever the budget.
constexpr double kMostCells = 0x1p36;
// Splitting is tried while the tables would take this many times as long as their planning.
constexpr double kWorthSplitting = 12;
constexpr int kMostSplitDepth = 10;

Circuit compile_within_budget(const Context& context, const Network& network,
                              const std::vector<Role>& roles, const Ordering& ordering,
                              const CircuitOptions& options) {
  if (!ordering.complete) {
    throw OutOfMemory(message(kPurpose, " needs a table of more than ",
                              describe_bytes(sizeof(double) * kMostCells)));
  }
  Circuit circuit = compile_circuit(network, roles, ordering, options);
  const double bytes = sizeof(double) * static_cast<double>(circuit.arena_cells);
  if (circuit.arena_cells >= kMostArenaCells) {
    throw OutOfMemory(message(kPurpose, " needs more than ", describe_bytes(bytes)));
  }
  context.require_memory(Memory::host, bytes, kPurpose);
  return circuit;
}

// One target needs only its own ancestors and the evidence's, and that part of a network can be far
// simpler than the whole. So the targets are halved for as long as it makes the tables smaller.
class Splitter {
 public:
  struct Part {
    std::vector<Role> roles;
    Ordering ordering;
  };

  Splitter(const Network& network, const PlanOptions& options, std::vector<int> evidence)
      : network_(network), options_(options), evidence_(std::move(evidence)) {}

  std::vector<Part> split(const std::vector<int>& targets) {
    Part whole = part_for(targets);
    std::vector<Part> parts;
    if (worth_splitting(whole)) {
      core_cost_ = cost(part_for({}));
      add_cheapest(std::move(whole), last_targets(targets), 0, parts);
    } else {
      parts.push_back(std::move(whole));
    }
    return parts;
  }

 private:
  static double cost(const Part& part) {
    return part.ordering.complete ? part.ordering.total_cells + part.ordering.effort : kInfinity;
  }
  static bool worth_splitting(const Part& part) {
    return cost(part) > kWorthSplitting * part.ordering.effort;
  }

  Part part_for(std::span<const int> targets) const {
    std::vector<int> more = evidence_;
    more.insert(more.end(), targets.begin(), targets.end());
    Part part = {relevant_roles(network_, options_.observed, more), {}};
    part.ordering = find_ordering(network_, part.roles, {kMostCells, options_.order});
    return part;
  }

  // The targets that are no ancestor of another, or of the evidence.
  std::vector<int> last_targets(const std::vector<int>& targets) const {
    std::vector<int> above = evidence_;
    for (const int target : targets) {
      const std::span<const int> parents = network_.nodes[target].parents();
      above.insert(above.end(), parents.begin(), parents.end());
    }
    const std::vector<Role> covered = relevant_roles(network_, options_.observed, above);
    std::vector<int> last = targets;
    std::erase_if(last, [&](int target) { return covered[target] != Role::absent; });
    return last;
  }

  // Returns the cost of the parts that it adds.
  double add_cheapest(Part whole, std::span<const int> targets, int depth,
                      std::vector<Part>& parts) {
    const double whole_cost = cost(whole);
    // Every part repeats the work for the evidence.
    if (targets.size() > 1 && worth_splitting(whole) && whole_cost > 3 * core_cost_ &&
        depth < kMostSplitDepth) {
      const std::size_t before = parts.size();
      const std::size_t half = targets.size() / 2;
      double sum = 0;
      for (const std::span<const int> some : {targets.first(half), targets.subspan(half)}) {
        if (sum < whole_cost) sum += add_cheapest(part_for(some), some, depth + 1, parts);
      }
      if (sum < whole_cost) return sum;
      parts.resize(before);
    }
    parts.push_back(std::move(whole));
    return whole_cost;
  }

  const Network& network_;
  const PlanOptions& options_;
  std::vector<int> evidence_;  // The variables that are sometimes observed.
  double core_cost_ = 0;
};

}  // namespace

Circuit plan_circuit(const Context& context, const Network& network, const std::vector<Role>& roles,
                     std::span<const int> order, const CircuitOptions& options) {
  for (const int variable : order) network.at(variable);
  Ordering ordering = find_ordering(network, roles, {kMostCells, order});
  improve_ordering(network, roles, {kMostCells, order}, ordering);
  return compile_within_budget(context, network, roles, ordering, options);
}

Plan::Plan(const Context& context, BayesNet model, const PlanOptions& options)
    : net(std::move(model)),
      presence(net.size(), options.sometimes_observed ? Presence::never : Presence::sometimes),
      column_of(net.size(), kNoColumn) {
  const Network& network = net.network();
  const auto mark = [&](const std::vector<int>& variables, Presence as) {
    for (const int variable : variables) {
      network.at(variable);
      presence[variable] = as;
    }
  };
  if (options.sometimes_observed) mark(*options.sometimes_observed, Presence::sometimes);
  mark(options.observed, Presence::always);
  for (const int variable : options.order) network.at(variable);

  std::vector<int> waiting;
  const auto add_target = [&](int target) {
    const int size = network.at(target).variable.size();
    if (column_of[target] != kNoColumn) return;
    column_of[target] = std::exchange(columns, columns + size);
    (size == 1 || presence[target] == Presence::always ? fixed_targets : waiting).push_back(target);
  };
  for (const int target : options.targets) add_target(target);
  std::vector<int> sometimes;
  for (int variable = 0; variable < network.size(); ++variable) {
    if (options.targets.empty()) add_target(variable);
    if (presence[variable] == Presence::sometimes) sometimes.push_back(variable);
  }

  for (Splitter::Part& part : Splitter(network, options, std::move(sometimes)).split(waiting)) {
    const auto left_out = [&](int target) { return part.roles[target] == Role::absent; };
    const auto answered = std::ranges::partition(waiting, left_out).begin();
    improve_ordering(network, part.roles, {kMostCells, options.order}, part.ordering);
    circuits.push_back(compile_within_budget(context, network, part.roles, part.ordering,
                                             {.marginals = {answered, waiting.end()}}));
    waiting.erase(answered, waiting.end());
    bytes = std::max(bytes, sizeof(double) * static_cast<double>(circuits.back().arena_cells));
    operations += circuits.back().operations;
  }
}

bool Plan::evaluate(const Run& run, Scratch& scratch, MatrixView<const std::int32_t> cases,
                    MatrixView<double> posteriors, double* log_evidence) const {
  const Network& network = net.network();
  const auto states_of = [&](Index row, int variable) {
    return posteriors.row(row).slice(column_of[variable], network.sizes[variable]);
  };
  scratch.arena.ensure(run.context(), Memory::host, static_cast<Index>(bytes / sizeof(double)));
  for (const Circuit& circuit : circuits) {
    Evaluation evaluation(run, network, circuit, scratch, cases);
    if (cases.rows == 1) {
      if (!evaluation.sum()) return false;
    } else if (evaluation.evaluate(elimination::Arithmetic::batch) != Evaluation::Outcome::done) {
      for (Index row = 0; row < cases.rows; ++row) {
        const bool done = evaluate(run, scratch, cases.slice(row, 1), posteriors.slice(row, 1),
                                   log_evidence + row);
        if (!done) return false;
      }
      return true;
    }
    for (int row = 0; row < cases.rows; ++row) {
      if (&circuit == circuits.data()) log_evidence[row] = evaluation.log_evidence(row);
      for (const Output& output : circuit.outputs) {
        evaluation.read_posterior(output.tensor, row, states_of(row, output.variable));
      }
    }
  }
  for (Index row = 0; row < cases.rows; ++row) {
    for (const int target : fixed_targets) {
      const VectorView<double> states = states_of(row, target);
      for (Index i = 0; i < states.size; ++i) states[i] = i == std::max(cases(row, target), 0);
    }
  }
  return true;
}

}  // namespace reckon::bayes
