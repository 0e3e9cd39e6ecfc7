// Single queries by variable elimination: marginals, a joint, and the most probable explanation.
#include <algorithm>
#include <cmath>

#include "host/bayes/plan.hpp"
#include "host/bayes/question.hpp"
#include "host/core/message.hpp"
#include "reckon/kernel/scalar.hpp"

namespace reckon {
namespace bayes {
namespace {

std::vector<int> variables_of(const Circuit& circuit, int tensor) {
  std::vector<int> variables;
  for (const int rank : circuit.tensors[tensor].scope.of(circuit.ranks)) {
    variables.push_back(circuit.variable_of[rank]);
  }
  return variables;
}

// Gives the variables that a step maximized out their best states. Later steps have set the others.
void trace_back(const Network& network, const Circuit& circuit, const Evaluation& evaluation,
                const Step& step, std::vector<std::int32_t>& states) {
  const std::array scopes = {variables_of(circuit, step.a), variables_of(circuit, step.b)};
  std::vector<int> open;
  for (const std::vector<int>& scope : scopes) {
    for (const int variable : scope) {
      if (states[variable] != kUnobserved) continue;
      states[variable] = 0;
      open.push_back(variable);
    }
  }
  std::vector<double> scores(static_cast<std::size_t>(count_cells(open, network.sizes)));
  for (int side = 0; side < 2; ++side) {
    const double* cells = evaluation.cells(side == 0 ? step.a : step.b);
    for (const int variable : scopes[side]) {
      cells += states[variable] * stride_in(scopes[side], variable, network.sizes);
    }
    for_each_cell(axes_between(open, scopes[side], network.sizes),
                  [&](Index cell, Index offset) { scores[cell] += cells[offset]; });
  }
  Index best = std::ranges::max_element(scores) - scores.begin();
  for (auto each = open.rbegin(); each != open.rend(); best /= network.sizes[*each++]) {
    states[*each] = static_cast<std::int32_t>(best % network.sizes[*each]);
  }
}

// In the targets' order, with zeros where an observed target has another state.
Factor joint_factor(const Question& question, const std::vector<int>& targets,
                    const Circuit& circuit, const Evaluation& evaluation) {
  const Network& network = question.network;
  std::vector<double> posterior = make_vector<double>(circuit.tensors[circuit.joint].cells);
  evaluation.read_posterior(circuit.joint, 0, posterior);
  auto values = make_vector<double>(static_cast<Index>(count_cells(targets, network.sizes)));
  std::vector<Variable> scope;
  double* start = values.data();
  for (const int target : targets) {
    scope.push_back(network.nodes[target].variable);
    start += question.fixed_state(target) * stride_in(targets, target, network.sizes);
  }
  for_each_cell(axes_between(variables_of(circuit, circuit.joint), targets, network.sizes),
                [&](Index cell, Index offset) { start[offset] = posterior[cell]; });
  return {std::move(scope), std::move(values)};
}

// A variable that its fixed parents leave one possible state is as good as observed.
Question with_certain_states(Question question) {
  const Network& network = question.network;
  for (const int variable : network.order) {
    const auto is_free = [&](int each) { return question.is_free(each); };
    const Node& node = network.nodes[variable];
    if (!is_free(variable) || std::ranges::any_of(node.parents(), is_free)) continue;
    Index row = 0;
    for (const int parent : node.parents())
      row = row * network.sizes[parent] + question.fixed_state(parent);
    const auto entries =
        std::span(node.table).subspan(row * node.variable.size(), node.variable.size());
    if (std::ranges::count(entries, 0) + 1 != std::ssize(entries)) continue;
    question.states[variable] =
        static_cast<int>(std::ranges::max_element(entries) - entries.begin());
    question.observed.push_back(variable);
  }
  return question;
}

}  // namespace

InferenceResult eliminate(Run& run, const Question& question, const InferenceOptions& options) {
  const Question narrowed = with_certain_states(question);
  const Plan plan(run.context(), question.net,
                  {question.targets, narrowed.observed, std::vector<int>(), options.order});
  InferenceResult result;
  Scratch scratch;
  Matrix<double> row(1, plan.columns);
  double log_evidence = 0;
  if (!plan.evaluate(run, scratch, narrowed.as_case(), row.view(), &log_evidence)) {
    result.stopped = *run.interrupted();
    return result;
  }
  if (log_evidence == -kInfinity) question.refuse_as_impossible();
  const bool certain = question.observed.empty() && question.net.normalized();
  result.log_evidence = certain ? 0 : log_evidence;
  result.posteriors.reserve(question.targets.size());
  for (const int target : question.targets) {
    const double* first = &row(0, plan.column_of[target]);
    result.posteriors.push_back({target, {first, first + question.network.sizes[target]}});
  }
  return result;
}

}  // namespace bayes

JointResult joint_posterior(const Context& context, const BayesNet& net,
                            const std::vector<int>& targets, const Evidence& evidence,
                            const std::vector<int>& order) {
  using namespace bayes;
  Run run(context);
  const Question question(net, {targets, evidence});
  if (!targets.empty() && question.targets.size() < targets.size()) {
    throw InvalidInput("a variable is named twice among the targets");
  }
  const Network& network = net.network();
  const double cells = count_cells(targets, network.sizes);
  context.require_memory(Memory::host, 3 * sizeof(double) * cells,
                         message("a joint of ", cells, " cells"));
  std::vector<Role> roles = relevant_roles(network, question.observed, targets);
  for (const int target : targets) {
    if (question.is_free(target)) roles[target] = Role::kept;
  }
  const Circuit circuit = plan_circuit(context, network, roles, order, {});
  Scratch scratch;
  Evaluation evaluation(run, network, circuit, scratch, question.as_case());
  if (!evaluation.sum()) return {{}, std::nan(""), *run.interrupted(), run.report()};
  if (evaluation.log_evidence() == -kInfinity) question.refuse_as_impossible();
  return {joint_factor(question, targets, circuit, evaluation), evaluation.log_evidence(),
          StopReason::converged, run.report()};
}

Explanation most_probable_explanation(const Context& context, const BayesNet& net,
                                      const Evidence& evidence, const std::vector<int>& order) {
  using namespace bayes;
  Run run(context);
  const Question question(net, {.evidence = evidence});
  const Network& network = net.network();
  const Circuit circuit =
      plan_circuit(context, network, relevant_roles(network, question.observed, question.targets),
                   order, {.keep_all = true});
  Scratch scratch;
  Evaluation evaluation(run, network, circuit, scratch, question.as_case());
  if (evaluation.evaluate(elimination::Arithmetic::log_max) != Evaluation::Outcome::done) {
    return {{}, std::nan(""), *run.interrupted(), run.report()};
  }
  if (evaluation.log_evidence() == -kInfinity) question.refuse_as_impossible();
  std::vector<std::int32_t> states = question.states;
  for (auto step = circuit.steps.rbegin(); step != circuit.steps.rend(); ++step) {
    trace_back(network, circuit, evaluation, *step, states);
  }
  std::ranges::replace(states, kUnobserved, 0);  // Variables with one state.
  return {std::move(states), evaluation.log_evidence(), StopReason::converged, run.report()};
}

}  // namespace reckon
