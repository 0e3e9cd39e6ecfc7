#include "reckon/mdp/goals.hpp"

#include <algorithm>

#include "host/core/message.hpp"
#include "host/mdp/build.hpp"
#include "host/mdp/solver.hpp"

namespace reckon {
namespace {

// With `traps_dead_ends`, a terminal state that is no goal loops instead, so that it never arrives.
Mdp aim(const Context& context, const Mdp& mdp, std::span<const std::int32_t> goals,
        GoalMeasure measure, bool traps_dead_ends) {
  if (goals.empty()) throw InvalidInput("no state is a goal");
  std::vector<bool> is_goal(mdp.states());
  for (const std::int32_t goal : goals) {
    if (goal < 0 || goal >= mdp.states()) {
      throw InvalidInput(message("goal ", goal, " is not one of the ", mdp.states(), " states"));
    }
    is_goal[goal] = true;
  }
  const bool counts_rewards = measure == GoalMeasure::reward;
  bellman::ModelView model = mdp.packed().view();
  if (!counts_rewards) model.cancelled_reward = 0;
  const auto append = [&](std::int32_t state, std::vector<Transition>& to) {
    if (is_goal[state]) return;
    bellman::append_transitions(model, state, to);
    if (to.empty() && traps_dead_ends) to.push_back({state, 0, state, 1, 0});
    if (counts_rewards) return;
    for (Transition& transition : to) transition.reward = 0;
  };
  return bellman::derive(context, model, model.states, append, [&](std::int32_t state) {
    if (counts_rewards) return is_goal[state] ? 0 : model.fixed_value(state);
    return is_goal[state] ? 1.0 : 0.0;
  });
}

MdpSolveOptions undiscounted(MdpSolveOptions options) {
  if (options.discount != 1 && options.discount != MdpSolveOptions().discount) {
    throw InvalidInput("goals are not discounted; to discount them, solve the model of with_goals");
  }
  options.discount = 1;
  options.allow_infinite = true;
  return options;
}

bool has_negative_reward(const Mdp& mdp) {
  const bellman::ModelView model = mdp.packed().view();
  for (Index state = 0; state < model.states; ++state) {
    const bellman::Span choices = model.choices_of(state);
    for (Index choice = choices.begin; choice < choices.end; ++choice) {
      if (model.reward(state, choices.begin, choice) < 0) return true;
    }
  }
  return false;
}

}  // namespace

Mdp with_goals(const Context& context, const Mdp& mdp, std::span<const std::int32_t> goals,
               GoalMeasure measure) {
  return aim(context, mdp, goals, measure, false);
}

MdpSolution reach_probability(const Context& context, const Mdp& mdp,
                              std::span<const std::int32_t> goals, const MdpSolveOptions& options) {
  Run run(context);
  MdpSolution solution = bellman::solve(
      run, with_goals(context, mdp, goals, GoalMeasure::probability), undiscounted(options));
  for (double& value : solution.values) value = std::clamp(value, 0.0, 1.0);
  return solution;
}

MdpSolution reward_to_goal(const Context& context, const Mdp& mdp,
                           std::span<const std::int32_t> goals, const MdpSolveOptions& options) {
  Run run(context);
  const Mdp aimed = aim(context, mdp, goals, GoalMeasure::reward, true);
  const bool missing_pays = !options.minimize && !has_negative_reward(aimed);
  MdpSolution solution =
      bellman::solve(run, aimed, undiscounted(options),
                     missing_pays ? bellman::Idling::unbounded : bellman::Idling::forbidden);
  const bellman::ModelView model = mdp.packed().view();
  for (Index state = 0; state < model.states; ++state) {
    if (model.is_terminal(state)) solution.policy[state] = kNoAction;
  }
  return solution;
}

}  // namespace reckon
