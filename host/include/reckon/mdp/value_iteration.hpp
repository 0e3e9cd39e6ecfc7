// value_iteration itself is in solve.hpp, beside the other methods.
#pragma once

#include "reckon/mdp/solve.hpp"

namespace reckon {

using ValueIterationOptions = MdpSolveOptions;

/// solve_mdp_into, by value iteration.
inline MdpSummary value_iteration_into(const Context& context, PreparedMdp& mdp,
                                       VectorView<double> values, VectorView<std::int32_t> policy,
                                       const MdpSolveOptions& options) {
  return solve_mdp_into(context, mdp, values, policy, with_method(options, MdpMethod::value));
}

}  // namespace reckon
