// The optimal values and policy of an MDP with no time limit. Whatever the method, the answer comes
// with a bound on its error that includes rounding.
//
// Below a discount of 1 the bounds are MacQueen's (1966). After a sweep V' = T V,
//   V' + c * min(V' - V)  <=  V*  <=  V' + c * max(V' - V),   c = discount / (1 - discount).
// At a discount of 1, and where episodes are much shorter than c, the model is solved with a tiny
// penalty on every step and with a tiny bonus, and V* lies between the two.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "reckon/mdp/bellman.hpp"
#include "reckon/mdp/function_model.hpp"

namespace reckon {

enum class MdpMethod {
  automatic,  ///< Mixes the others, by what they cost on this model.
  value,      ///< Value iteration: full sweeps alone.
  policy,     ///< Policy iteration: each policy is evaluated closely before it is improved.
  modified,   ///< Modified policy iteration: each is evaluated as far as pays.
};

struct MdpSolveOptions {
  double discount = -1;     ///< In [0, 1]. Must be set.
  double tolerance = 1e-6;  ///< The most that any value may differ from the optimal one.
  Index max_iterations = std::numeric_limits<Index>::max();
  VectorView<const double> initial_values = {};  ///< A warm start. Default: zeros.
  MdpMethod method = MdpMethod::automatic;
  bool minimize = false;  ///< The rewards and terminal values are costs, and so are the values.
  /// At a discount of 1, gives unbounded values as infinities, where the default is to throw.
  bool allow_infinite = false;
  std::span<const std::string> state_names = {};  ///< For error messages only.
};

struct MdpSummary {
  /// No value is further than this from V*, however the run ended. It is infinite if a run that
  /// needs both solutions was stopped before it had them.
  double error_bound = 0;
  Index iterations = 0;  ///< Full sweeps, each of which improves the policy.
  StopReason stopped = StopReason::converged;
  RunReport report;
};

struct MdpSolution : MdpSummary {
  std::vector<double> values;
  /// kNoAction at terminal states. Following it loses at most twice `error_bound` in any state.
  std::vector<std::int32_t> policy;
};

/// Throws NoAnswer, naming a state, if a value is unbounded or undefined; and, naming a tolerance
/// that can be met, when rounding rules out this one.
[[nodiscard]] MdpSolution solve_mdp(const Context& context, const Mdp& mdp,
                                    const MdpSolveOptions& options);

/// The same, into the caller's host or device memory. `policy` may be empty.
MdpSummary solve_mdp_into(const Context& context, PreparedMdp& mdp, VectorView<double> values,
                          VectorView<std::int32_t> policy, const MdpSolveOptions& options);

/// By value iteration, with only the values in memory. A discount of 1, and the methods `policy`
/// and `modified`, make a table of the model first.
[[nodiscard]] MdpSolution solve_mdp(const Context& context, const FunctionMdp& mdp,
                                    const MdpSolveOptions& options);

template <class Model>
[[nodiscard]] MdpSolution value_iteration(const Context& context, const Model& mdp,
                                          MdpSolveOptions options) {
  options.method = MdpMethod::value;
  return solve_mdp(context, mdp, options);
}

template <class Model>
[[nodiscard]] MdpSolution policy_iteration(const Context& context, const Model& mdp,
                                           MdpSolveOptions options) {
  options.method = MdpMethod::policy;
  return solve_mdp(context, mdp, options);
}

template <class Model>
[[nodiscard]] MdpSolution modified_policy_iteration(const Context& context, const Model& mdp,
                                                    MdpSolveOptions options) {
  options.method = MdpMethod::modified;
  return solve_mdp(context, mdp, options);
}

struct MdpProblem {
  Mdp model;  ///< Copies share their storage, so many problems may have one model.
  MdpSolveOptions options;
};

struct MdpBatchResult {
  std::vector<MdpSolution> solutions;
  RunReport report;
};

/// Solves many small problems side by side: one to a thread, or one to a block of the GPU. An error
/// names the first problem that has one.
[[nodiscard]] MdpBatchResult solve_mdp_batch(const Context& context,
                                             std::span<const MdpProblem> problems);

/// One model at each of `discounts`.
[[nodiscard]] MdpBatchResult solve_mdp_batch(const Context& context, const Mdp& mdp,
                                             std::span<const double> discounts,
                                             const MdpSolveOptions& options = {});

}  // namespace reckon
