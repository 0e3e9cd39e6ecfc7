// Value iteration for discounted MDPs, stopped by MacQueen's bounds (1966). After a sweep V' = T V,
//   V' + c * min(V' - V)  <=  V*  <=  V' + c * max(V' - V),   c = discount / (1 - discount).
// The answer is the middle of that band, and its error bound includes rounding.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "reckon/mdp/bellman.hpp"

namespace reckon {

struct ValueIterationOptions {
  double discount = -1;     ///< In [0, 1). Must be set.
  double tolerance = 1e-6;  ///< The most that any value may differ from the optimal one.
  Index max_iterations = std::numeric_limits<Index>::max();
  VectorView<const double> initial_values = {};  ///< A warm start. Default: Mdp::initial_values().
};

struct MdpSummary {
  double error_bound = 0;  ///< No value is further than this from V*, however the run ended.
  Index iterations = 0;    ///< Full sweeps.
  StopReason stopped = StopReason::converged;
  RunReport report;
};

struct MdpSolution : MdpSummary {
  std::vector<double> values;
  /// The last sweep's best actions, with kNoAction at terminal states. Following them loses at most
  /// twice `error_bound` in any state.
  std::vector<std::int32_t> policy;
};

/// Throws NoAnswer, naming a tolerance that can be met, when rounding rules out this one.
[[nodiscard]] MdpSolution value_iteration(const Context& context, const Mdp& mdp,
                                          const ValueIterationOptions& options);

/// The same, into the caller's host or device memory. `policy` may be empty.
MdpSummary value_iteration_into(const Context& context, PreparedMdp& mdp, VectorView<double> values,
                                VectorView<std::int32_t> policy,
                                const ValueIterationOptions& options);

}  // namespace reckon
