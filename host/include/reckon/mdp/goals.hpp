// Questions about reaching a set of states, as probabilistic model checkers ask them. The process
// ends at a goal. A terminal state that is no goal is a dead end.
#pragma once

#include "reckon/mdp/solve.hpp"

namespace reckon {

enum class GoalMeasure {
  probability,  ///< Goals are worth 1, and nothing else is worth anything.
  reward,       ///< Goals are worth 0, and the rewards on the way count.
};

/// The model with its goals made terminal, for questions with a discount or a horizon.
[[nodiscard]] Mdp with_goals(const Context& context, const Mdp& mdp,
                             std::span<const std::int32_t> goals, GoalMeasure measure);

/// The greatest probability of ever reaching a goal, or with `minimize` the least.
/// `options.discount` must be 1 or unset.
[[nodiscard]] MdpSolution reach_probability(const Context& context, const Mdp& mdp,
                                            std::span<const std::int32_t> goals,
                                            const MdpSolveOptions& options = {});

/// The expected total reward until a goal, or with `minimize` the least expected cost. Only the
/// policies that are sure to arrive count, and a state that has none gets the worst infinity.
/// One case follows PRISM instead: when rewards that are never negative are maximized, a state from
/// which some policy can miss the goals is worth +infinity. `options.discount` must be 1 or unset.
[[nodiscard]] MdpSolution reward_to_goal(const Context& context, const Mdp& mdp,
                                         std::span<const std::int32_t> goals,
                                         const MdpSolveOptions& options = {});

}  // namespace reckon
