#include "reckon/mdp/policy.hpp"

#include <algorithm>
#include <cmath>

#include "host/core/staging.hpp"
#include "host/mdp/build.hpp"
#include "host/mdp/solver.hpp"

namespace reckon {
namespace {

using bellman::Episode;
using bellman::ModelView;

// A copy that is checked against the model, with its rows rescaled to sum to 1.
class CheckedPolicy {
 public:
  CheckedPolicy(const ModelView& model, const PolicyView& policy,
                std::span<const std::string> state_names = {})
      : model_(model), state_names_(state_names) {
    if (policy.actions.memory != Memory::host || policy.probabilities.memory != Memory::host) {
      throw InvalidInput("a policy is read from host memory");
    }
    if (policy.probabilities.empty()) {
      require_size(policy.actions, model.states, "the policy");
      actions = make_vector<std::int32_t>(model.states);
    } else {
      require_shape(policy.probabilities, model.states, model.action_count, "the policy");
      chances = make_vector<double>(Index{model.states} * model.action_count);
    }
    for (std::int32_t state = 0; state < model.states; ++state) {
      if (model.is_terminal(state)) continue;
      if (actions.empty()) {
        copy_chances(state, policy.probabilities.row(state));
      } else {
        require_available(state, actions[state] = policy.actions[state]);
      }
    }
  }

  double chance(Index state, std::int32_t action) const {
    if (actions.empty()) return chances[state * model_.action_count + action];
    return actions[state] == action ? 1 : 0;
  }

  std::vector<std::int32_t> actions;
  std::vector<double> chances;

 private:
  template <class... Parts>
  [[noreturn]] void refuse(std::int32_t state, const Parts&... parts) const {
    throw InvalidInput(
        message("the policy in state ", bellman::name_of(state_names_, state), " ", parts...));
  }

  void require_available(std::int32_t state, std::int32_t action) const {
    if (action == kNoAction) refuse(state, "has no action, but the state is not terminal");
    if (model_.actions[model_.choice_of(state, action)] == action) return;
    refuse(state, "takes action ", action, ", which is not available there");
  }

  void copy_chances(std::int32_t state, VectorView<const double> row) {
    CompensatedSum sum;
    for (std::int32_t action = 0; action < row.size; ++action) {
      if (!(row[action] >= 0)) refuse(state, "has the probability ", row[action]);
      if (row[action] > 0) require_available(state, action);
      sum.add(row[action]);
    }
    if (!(std::abs(sum.value() - 1) <= MdpOptions().sum_tolerance)) {
      refuse(state, "has probabilities that sum to ", sum.value(), ", not 1");
    }
    for (Index action = 0; action < row.size; ++action) {
      chances[state * row.size + action] = row[action] / sum.value();
    }
  }

  const ModelView& model_;
  std::span<const std::string> state_names_;
};

// The Markov chain that the policy makes, as a model with one action.
Mdp follow(const Context& context, const ModelView& model, const CheckedPolicy& policy) {
  const auto append = [&](std::int32_t state, std::vector<Transition>& to) {
    if (model.is_terminal(state)) return;
    const bellman::Span choices = model.choices_of(state);
    for (Index choice = choices.begin; choice < choices.end; ++choice) {
      const double chance = policy.chance(state, model.actions[choice]);
      if (chance == 0) continue;
      const double reward = model.reward(state, choices.begin, choice);
      model.for_each_entry(state, model.row_of(choice), 0, 1, [&](double probability, Index next) {
        to.push_back({state, 0, static_cast<std::int32_t>(next), chance * probability, reward});
      });
    }
  };
  return bellman::derive(context, model, model.states, append,
                         [&](std::int32_t state) { return model.fixed_value(state); });
}

void check(const Mdp& mdp, const SimulationOptions& options) {
  bellman::check_discount(options.discount);
  if (options.start < 0 || options.start >= mdp.states()) {
    throw InvalidInput(
        message("the start, ", options.start, ", is not one of the ", mdp.states(), " states"));
  }
  if (options.episodes < 1 || options.max_steps < 1) {
    throw InvalidInput("episodes and max_steps must be 1 or more");
  }
}

Index likely_steps(const SimulationOptions& options) {
  return static_cast<Index>(std::min<double>(options.max_steps, 37 / (1.001 - options.discount)));
}

WorkEstimate estimate(const bellman::PackedModel& model, const SimulationOptions& options) {
  constexpr double kStepSeconds = 30e-9;
  constexpr double kDeviceSpeedup = 300;
  WorkEstimate work = bellman::estimate_sweeps(model, 1);
  work.cpu_seconds = kStepSeconds * options.episodes * likely_steps(options);
  work.device_seconds =
      work.cpu_seconds / std::min<double>(kDeviceSpeedup, options.episodes / 20.0);
  return work;
}

void summarize(SimulationResult& result, double steps) {
  const auto count = static_cast<double>(result.returns.size());
  CompensatedSum sum;
  for (const double value : result.returns) sum.add(value);
  result.mean = sum.value() / count;
  double squares = 0;
  for (const double value : result.returns)
    squares += (value - result.mean) * (value - result.mean);
  result.standard_error = count > 1 ? std::sqrt(squares / (count - 1) / count) : kInfinity;
  result.mean_steps = steps / count;
}

}  // namespace

PolicyValues evaluate_policy(const Context& context, const Mdp& mdp, const PolicyView& policy,
                             const MdpSolveOptions& options) {
  Run run(context);
  bellman::check(options, mdp.states());
  const ModelView model = mdp.packed().view();
  const Mdp chain = follow(context, model, CheckedPolicy(model, policy, options.state_names));
  MdpSolution solution = bellman::solve(run, chain, options);
  return {static_cast<const MdpSummary&>(solution), std::move(solution.values)};
}

std::vector<double> discounted_returns(std::span<const double> rewards, double discount) {
  bellman::check_discount(discount);
  std::vector<double> returns = make_vector<double>(std::ssize(rewards));
  double later = 0;
  for (Index step = std::ssize(rewards) - 1; step >= 0; --step) {
    if (!std::isfinite(rewards[step])) {
      throw InvalidInput(message("reward ", step, " is ", rewards[step]));
    }
    returns[step] = later = rewards[step] + discount * later;
  }
  return returns;
}

double discounted_return(std::span<const double> rewards, double discount) {
  const std::vector<double> returns = discounted_returns(rewards, discount);
  return returns.empty() ? 0 : returns.front();
}

SimulationResult simulate_policy(const Context& context, const Mdp& mdp, const PolicyView& policy,
                                 const SimulationOptions& options) {
  constexpr Index kMostAtOnce = 1 << 20;
  Run run(context);
  check(mdp, options);
  context.require_memory(Memory::host, 8.0 * options.episodes, "the episodes' returns");
  const ModelView model = mdp.packed().view();
  const CheckedPolicy checked(model, policy, options.state_names);
  const bool on_device =
      bellman::place(run, estimate(mdp.packed(), options)).backend == Backend::cuda;
  bellman::Workspace workspace(run, mdp);
  const bellman::Player player = {
      workspace.model(),
      stage_input<std::int32_t>(run, checked.actions, workspace.spare_policies[0]),
      stage_input<double>(run, checked.chances, workspace.spare_q),
      options.discount,
      options.start,
      options.max_steps,
      options.seed};

  SimulationResult result;
  std::vector<Episode> episodes;
  Buffer<Episode> spare;
  double steps = 0;
  for (Index at_once = on_device ? 16 << 10 : 64; std::ssize(result.returns) < options.episodes;) {
    const double started = run.seconds();
    const Index first = std::ssize(result.returns);
    episodes.resize(std::min(at_once, options.episodes - first));
    const VectorView<Episode> view(episodes);
    Episode* played = stage_output(run, view, spare);
    workspace.for_each(run, view.size, 16 * view.size * likely_steps(options),
                       bellman::PlayEpisode{player, first, played});
    deliver(run, played, view);
    for (const Episode& episode : episodes) {
      result.returns.push_back(episode.value);
      result.truncated += episode.truncated ? 1 : 0;
      steps += static_cast<double>(episode.steps);
    }
    run.progress({.stage = "episodes", .done = first + view.size, .total = options.episodes});
    if (const auto reason = run.interrupted(); reason && first + view.size < options.episodes) {
      result.stopped = *reason;
      break;
    }
    if (run.seconds() - started < bellman::kShortStepSeconds) {
      at_once = std::min(4 * at_once, kMostAtOnce);
    }
  }
  summarize(result, steps);
  result.report = run.report();
  return result;
}

std::vector<Transition> sample_episode(const Context& context, const Mdp& mdp,
                                       const PolicyView& policy, const SimulationOptions& options,
                                       Index episode) {
  check(mdp, options);
  const ModelView model = mdp.packed().view();
  const CheckedPolicy checked(model, policy, options.state_names);
  const bellman::Player player = {model,
                                  checked.actions.empty() ? nullptr : checked.actions.data(),
                                  checked.chances.data(),
                                  options.discount,
                                  options.start,
                                  options.max_steps,
                                  options.seed};
  std::vector<Transition> steps;
  player.play(episode, [&](const Transition& step) {
    if (steps.size() == steps.capacity()) {
      context.require_memory(Memory::host, 3.0 * sizeof(step) * steps.size(), "the episode");
    }
    steps.push_back(step);
  });
  return steps;
}

}  // namespace reckon
