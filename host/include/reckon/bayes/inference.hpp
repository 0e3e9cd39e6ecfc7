// Posteriors of a Bayesian network, exact or sampled. docs/bayes.md gives each method's guarantee.
// Every call throws NoAnswer for impossible evidence, and a sampler does so whenever its own checks
// show that its estimate cannot be trusted.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "reckon/bayes/network.hpp"
#include "reckon/core/matrix.hpp"
#include "reckon/core/report.hpp"

namespace reckon {

enum class InferenceMethod {
  automatic,  ///< Elimination if its plan fits the memory budget; else weighting; else Gibbs.
  enumeration,
  elimination,
  rejection,
  weighting,
  gibbs,
};

[[nodiscard]] std::string_view to_string(InferenceMethod method);

struct Query {
  std::vector<int> targets = {};  ///< None: every unobserved variable.
  Evidence evidence = {};
};

struct InferenceOptions {
  InferenceMethod method = InferenceMethod::automatic;
  /// Variables to eliminate first, in this order. Weighted min-fill orders the rest.
  std::vector<int> order = {};
  /// For Gibbs: the sweeps that are kept, over all chains, and at least 128 for each.
  Index samples = 1'000'000;
  std::uint64_t seed = 0;  ///< Fixes the result on one backend, whatever the thread count.
  Index chains = 0;        ///< Gibbs; rounded up to a multiple of 128. 0: suits the backend.
  /// Gibbs: sweeps between moves of all variables at once. 0 gives plain single-site chains.
  std::optional<int> jump_every = {};
};

struct Posterior {
  int variable = 0;
  std::vector<double> probabilities;
  std::vector<double> standard_errors = {};  ///< Empty for an exact method.
};

struct InferenceResult {
  /// In the targets' order. Empty if the call was stopped before it had a trustworthy answer.
  std::vector<Posterior> posteriors;
  InferenceMethod method = InferenceMethod::elimination;  ///< The one that answered.
  std::optional<double> log_evidence;  ///< ln P(evidence). Gibbs does not estimate it.
  double log_evidence_error = 0;       ///< Its standard error.
  Index samples = 0;
  double effective_samples = 0;  ///< Independent draws that would be as precise.
  Index chains = 0;              ///< Gibbs, as are the next two.
  Index updates = 0;             ///< Single-variable draws in sweeps, burn-in included.
  double r_hat = 0;              ///< The largest over all sampled variables.
  StopReason stopped = StopReason::converged;
  RunReport report;
};

/// The posterior of each target. Exact methods run on the CPU, and elimination throws OutOfMemory,
/// before it allocates, if its plan does not fit.
[[nodiscard]] InferenceResult infer(const Context& context, const BayesNet& net, const Query& query,
                                    const InferenceOptions& options = {});

struct JointResult {
  Factor posterior;  ///< Over the targets, in their order; over nothing if the call was stopped.
  double log_evidence = 0;
  StopReason stopped = StopReason::converged;
  RunReport report;
};

/// The joint posterior of `targets`, by elimination. With no targets it gives just ln P(evidence).
[[nodiscard]] JointResult joint_posterior(const Context& context, const BayesNet& net,
                                          const std::vector<int>& targets,
                                          const Evidence& evidence = {},
                                          const std::vector<int>& order = {});

struct Explanation {
  std::vector<std::int32_t> states;  ///< Of every variable; empty if the call was stopped.
  double log_probability = 0;        ///< Of all those states together, the evidence included.
  StopReason stopped = StopReason::converged;
  RunReport report;
};

/// A most probable state of the whole network that agrees with the evidence, by elimination.
[[nodiscard]] Explanation most_probable_explanation(const Context& context, const BayesNet& net,
                                                    const Evidence& evidence = {},
                                                    const std::vector<int>& order = {});

struct ForwardOptions {
  std::uint64_t seed = 0;
  Index first = 0;  ///< The number of the first sample, so that a long run can be drawn in parts.
};

struct ForwardSummary {
  Index samples = 0;  ///< The rows that were filled: all, unless the call was stopped.
  StopReason stopped = StopReason::converged;
  RunReport report;
};

struct ForwardResult : ForwardSummary {
  Matrix<std::int32_t> states;  ///< A row for each sample, and a column for each variable.
};

/// Independent draws from the network. Throws NoAnswer unless it is normalized.
[[nodiscard]] ForwardResult forward_sample(const Context& context, const BayesNet& net,
                                           Index samples, const ForwardOptions& options = {});
/// The same, into host or device memory.
ForwardSummary forward_sample_into(const Context& context, const BayesNet& net,
                                   MatrixView<std::int32_t> states,
                                   const ForwardOptions& options = {});

}  // namespace reckon
