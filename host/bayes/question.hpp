// A checked query, and the methods that answer it.
#pragma once

#include <string>
#include <vector>

#include "host/bayes/network.hpp"
#include "host/bayes/ordering.hpp"
#include "reckon/bayes/inference.hpp"
#include "reckon/core/run.hpp"

namespace reckon::bayes {

/// A sampler's checks failed. Unlike with impossible evidence, another method may answer.
class Untrusted : public NoAnswer {
 public:
  using NoAnswer::NoAnswer;
};

struct Question {
  /// Throws InvalidInput.
  Question(const BayesNet& model, const Query& query);

  const BayesNet& net;
  const Network& network;
  std::vector<std::int32_t> states;  // The evidence, or kUnobserved.
  std::vector<int> observed;
  std::vector<int> targets;

  /// Whether the variable can take more than one state.
  bool is_free(int variable) const {
    return states[variable] == kUnobserved && network.sizes[variable] > 1;
  }
  /// Of a variable that is not free.
  int fixed_state(int variable) const { return std::max(states[variable], 0); }
  MatrixView<const std::int32_t> as_case() const { return {states.data(), 1, network.size()}; }

  /// All zeros for a free variable.
  Posterior blank_posterior(int variable) const;
  [[noreturn]] void refuse_as_impossible() const;
};

/// The roles in a sum over the part of the network that bears on the evidence and on `more`. The
/// rest sums to 1.
std::vector<Role> relevant_roles(const Network& network, std::span<const int> observed,
                                 std::span<const int> more);

// Each leaves the result's report to its caller.
InferenceResult enumerate(Run& run, const Question& question);
InferenceResult eliminate(Run& run, const Question& question, const InferenceOptions& options);
/// Rejection is weighting too, with weights of 0 and 1.
InferenceResult weigh(Run& run, const Question& question, const InferenceOptions& options,
                      InferenceMethod method);
InferenceResult run_chains(Run& run, const Question& question, const InferenceOptions& options);

}  // namespace reckon::bayes
