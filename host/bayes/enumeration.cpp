// Inference by listing every state of the variables that matter, depth first and on logarithms.
#include <algorithm>
#include <cmath>

#include "host/bayes/question.hpp"
#include "host/core/message.hpp"
#include "reckon/kernel/scalar.hpp"

namespace reckon::bayes {
namespace {

constexpr double kMostStates = 0x1p34;
constexpr Index kVisitsBetweenChecks = 1 << 16;

// Sums of weights that are given as logarithms, in units of about the largest so far.
struct Sums {
  std::vector<Posterior> posteriors;
  double total = 0;
  double log_unit = -kInfinity;

  void add(double log_weight, const std::vector<std::int32_t>& states) {
    if (log_weight > log_unit + 100) {
      const double scale = std::exp(std::exchange(log_unit, log_weight) - log_weight);
      rescale([&](double sum) { return sum * scale; });
    }
    const double weight = std::exp(log_weight - log_unit);
    total += weight;
    for (Posterior& each : posteriors) each.probabilities[states[each.variable]] += weight;
  }

  template <class Function>
  void rescale(const Function& function) {
    for (Posterior& each : posteriors) {
      for (double& sum : each.probabilities) sum = function(sum);
    }
    total = function(total);
  }
};

}  // namespace

InferenceResult enumerate(Run& run, const Question& question) {
  const Network& network = question.network;
  const std::vector<Role> roles = relevant_roles(network, question.observed, question.targets);
  std::vector<int> order;
  double count = 1;
  for (const int variable : network.order) {
    if (roles[variable] != Role::absent) order.push_back(variable);
    if (roles[variable] == Role::summed) count *= network.sizes[variable];
  }
  if (count > kMostStates) {
    throw NoAnswer(message("enumeration would list ", count, " states, and its limit is ",
                           kMostStates, "; use elimination"));
  }

  InferenceResult result;
  result.method = InferenceMethod::enumeration;
  Sums sums;
  for (const int target : question.targets)
    sums.posteriors.push_back(question.blank_posterior(target));
  std::vector<std::int32_t> states(network.size(), kUnobserved);
  std::vector<double> log_weights(order.size() + 1);  // Of the states chosen before each depth.
  for (Index depth = 0, visits = 1; depth >= 0; ++visits) {
    if (visits % kVisitsBetweenChecks == 0 && run.interrupted()) {
      result.stopped = *run.interrupted();
      return result;
    }
    if (depth == std::ssize(order)) {
      sums.add(log_weights[depth--], states);
      continue;
    }
    const int variable = order[depth];
    std::int32_t& state = states[variable];
    const bool free = question.is_free(variable);
    if (state == (free ? network.sizes[variable] - 1 : question.fixed_state(variable))) {
      state = kUnobserved;
      --depth;
      continue;
    }
    state = free ? state + 1 : question.fixed_state(variable);
    const double entry = network.entry(variable, states);
    if (entry == 0) continue;
    log_weights[depth + 1] = log_weights[depth] + std::log(entry);
    ++depth;
  }

  if (sums.total == 0) question.refuse_as_impossible();
  result.log_evidence = sums.log_unit + std::log(sums.total);
  sums.rescale([total = sums.total](double sum) { return sum / total; });
  result.posteriors = std::move(sums.posteriors);
  return result;
}

}  // namespace reckon::bayes
