#include "host/bayes/question.hpp"

#include <array>

#include "host/core/message.hpp"

namespace reckon {
namespace bayes {

Question::Question(const BayesNet& model, const Query& query)
    : net(model), network(model.network()), states(network.states_of(query.evidence)) {
  for (int variable = 0; variable < network.size(); ++variable) {
    if (states[variable] != kUnobserved) {
      observed.push_back(variable);
    } else if (query.targets.empty()) {
      targets.push_back(variable);
    }
  }
  std::vector<char> listed(query.targets.empty() ? 0 : network.size());
  for (const int target : query.targets) {
    network.at(target);
    if (!std::exchange(listed[target], 1)) targets.push_back(target);
  }
}

Posterior Question::blank_posterior(int variable) const {
  Posterior posterior = {variable, std::vector<double>(network.sizes[variable])};
  if (!is_free(variable)) posterior.probabilities[fixed_state(variable)] = 1;
  return posterior;
}

void Question::refuse_as_impossible() const {
  if (observed.empty()) throw NoAnswer("the product of the network's tables is 0 everywhere");
  Names facts;
  for (const int variable : observed) {
    const Variable& named = network.nodes[variable].variable;
    facts.push_back(message(named.name, "=", named.states[states[variable]]));
  }
  throw NoAnswer(
      message("impossible evidence: the network gives ", list_names(facts), " a probability of 0"));
}

std::vector<Role> relevant_roles(const Network& network, std::span<const int> observed,
                                 std::span<const int> more) {
  std::vector<int> seeds = network.unnormalized;
  seeds.insert(seeds.end(), observed.begin(), observed.end());
  seeds.insert(seeds.end(), more.begin(), more.end());
  const std::vector<char> relevant = network.with_ancestors(std::move(seeds));
  std::vector<Role> roles(network.size(), Role::absent);
  for (int variable = 0; variable < network.size(); ++variable) {
    if (!relevant[variable]) continue;
    roles[variable] = network.sizes[variable] == 1 ? Role::observed : Role::summed;
  }
  for (const int variable : observed) roles[variable] = Role::observed;
  return roles;
}

namespace {

InferenceResult first_that_answers(Run& run, const Question& question,
                                   const InferenceOptions& options) {
  std::string reasons;
  try {
    return eliminate(run, question, options);
  } catch (const OutOfMemory& error) {
    reasons = error.what();
  }
  try {
    return weigh(run, question, options, InferenceMethod::weighting);
  } catch (const Untrusted& error) {
    reasons += message("; ", error.what());
  }
  try {
    return run_chains(run, question, options);
  } catch (const Untrusted& error) {
    throw NoAnswer(message("no method gives a trustworthy answer: ", reasons, "; ", error.what()));
  }
}

InferenceResult answer(Run& run, const Question& question, const InferenceOptions& options) {
  switch (options.method) {
    case InferenceMethod::enumeration:
      return enumerate(run, question);
    case InferenceMethod::elimination:
      return eliminate(run, question, options);
    case InferenceMethod::rejection:
    case InferenceMethod::weighting:
      return weigh(run, question, options, options.method);
    case InferenceMethod::gibbs:
      return run_chains(run, question, options);
    default:
      return first_that_answers(run, question, options);
  }
}

}  // namespace
}  // namespace bayes

std::string_view to_string(InferenceMethod method) {
  constexpr std::array kNames = {"auto",      "enumeration", "elimination",
                                 "rejection", "weighting",   "gibbs"};
  return kNames.at(std::to_underlying(method));
}

InferenceResult infer(const Context& context, const BayesNet& net, const Query& query,
                      const InferenceOptions& options) {
  constexpr Index kMostSamples = 1'000'000'000'000'000;
  constexpr Index kMostChains = 1 << 24;
  Run run(context);
  if (options.samples < 1 || options.samples > kMostSamples) {
    throw InvalidInput(message("samples must be from 1 to 1e15, not ", options.samples));
  }
  if (options.chains < 0 || options.chains > kMostChains) {
    throw InvalidInput(message("chains must be from 0 to ", kMostChains, ", not ", options.chains));
  }
  if (options.jump_every.value_or(0) < 0) throw InvalidInput("jump_every must not be negative");
  InferenceResult result = bayes::answer(run, bayes::Question(net, query), options);
  result.report = run.report();
  return result;
}

}  // namespace reckon
