// An MDP that ends after a fixed number of steps, by backward induction. The best action then
// depends on the step as well as the state.
#pragma once

#include "reckon/mdp/solve.hpp"

namespace reckon {

struct HorizonOptions {
  Index horizon = 0;  ///< The number of decisions. Must be set.
  double discount = 1;
  bool minimize = false;
  /// What each state is worth when time is up. Default: its value if it is terminal, and else 0.
  VectorView<const double> final_values = {};
  bool keep_policies = true;  ///< False saves horizon x states x 4 bytes.
};

/// `values` and `policy` are the first step's, and `error_bound` is rounding alone. An interrupted
/// run has solved the last `iterations` steps, and gives the first of those.
struct HorizonSolution : MdpSolution {
  Matrix<std::int32_t> policies;  ///< Row t holds the best actions after t steps have passed.
};

[[nodiscard]] HorizonSolution solve_horizon(const Context& context, const Mdp& mdp,
                                            const HorizonOptions& options);
[[nodiscard]] HorizonSolution solve_horizon(const Context& context, const FunctionMdp& mdp,
                                            const HorizonOptions& options);

}  // namespace reckon
